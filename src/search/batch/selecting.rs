//! Runs the selections of a batch side by side, so that each round's traces go out together.

use super::{Batch, Search, minima_of};
use crate::kernels::sdtw::{End, GRAIN, Trace, Traced, count_blocks, scratch, shares};
use crate::search::options::Goal;
use crate::search::selection::{Bounds, Selection, trace_of, usual_margin, wider_margin};
use crate::{Match, Result};

/// How many queries select at once: enough to fill a GPU, or to keep a core's cache warm.
const QUERIES_ON_A_GPU: usize = 1 << 13;
const QUERIES_PER_THREAD: usize = 1 << 7;
/// A round traces this many ends, or this share of the reference if that is more. That keeps the
/// back end busy, and a long reference to few rounds.
const ENDS_PER_ROUND: usize = 1 << 26;
const ROUNDS_PER_REFERENCE: usize = 16;
/// Taking in a traced block, or a selection's turn, takes about as long as sweeping this many cells.
const BLOCK_WEIGHT: usize = 1 << 11;
const TURN_WEIGHT: usize = 1 << 15;
/// If the margins of the wanted matches add up to this share of the columns, a sweep takes longer
/// than the traces that it would save.
const DENSE_SHARE: f64 = 0.75;
/// Without a sweep, the first traces are this many margins long.
const DENSE_MARGINS: usize = 8;

impl Search<'_> {
    /// Whether nearly all columns will be traced for a query of `rows` samples.
    pub fn is_dense(&self, rows: usize) -> bool {
        let Goal { most_matches, most_cost, .. } = *self.goal;
        let margins = most_matches as f64 * usual_margin(rows) as f64;
        let is_ranked_only = (2..usize::MAX).contains(&most_matches) && most_cost == f32::MAX;
        is_ranked_only && margins >= DENSE_SHARE * self.references.columns as f64
    }
}

impl Batch<'_> {
    /// Finds the matches of dense queries, with 0 as the bound on every end. One that has none
    /// stays open, for a sweep to tell why.
    pub(super) fn select_dense(&mut self) -> Result<()> {
        let task = self.task;
        let is_dense = |query: &u32| self.search.is_dense(task.rows(*query));
        let block =
            |query| (DENSE_MARGINS * usual_margin(task.rows(query))).next_multiple_of(GRAIN);
        let zeros = |query| {
            Vec::from_iter(task.range(query).step_by(block(query)).map(|at| End::new(0.0, at)))
        };
        let mut dense = Vec::from_iter(
            self.open.iter().copied().filter(is_dense).map(|query| (query, zeros(query))),
        );
        let bounds = dense.iter_mut().map(|(query, minima)| {
            let (block, margin) = (block(*query), usual_margin(task.rows(*query)));
            (*query, Bounds { minima, block, columns: task.range(*query), margin })
        });
        let cells = |query| task.rows(query) * task.columns;
        for (query, _) in self.select(bounds, usize::MAX)? {
            self.float_cells += cells(query) as f64;
            task.meter.add(cells(query))?;
        }
        let has_match = |query: u32| {
            self.matches.binary_search_by_key(&query, |found| found.query as u32).is_ok()
        };
        self.open.retain(|&query| !has_match(query));
        Ok(())
    }

    /// Finds the matches of the open queries from their sweeps' minima.
    pub(super) fn select_open(&mut self, minima: &mut [End]) -> Result<()> {
        let (task, block, open) = (self.task, self.search.block(), std::mem::take(&mut self.open));
        if self.search.goal.most_matches == 1 {
            return self.select_best(&open, minima);
        }
        let bounds = minima_of(minima, task, &open).map(|(query, minima)| {
            let margin = usual_margin(task.rows(query));
            (query, Bounds { minima, block, columns: task.range(query), margin })
        });
        self.select(bounds, usize::MAX).map(drop)
    }

    /// One trace of each query's best end settles nearly all; only the rest need a `Selection`.
    fn select_best(&mut self, queries: &[u32], best: &[End]) -> Result<()> {
        let task = self.task;
        let mut traces = Vec::with_capacity(queries.len());
        for &query in queries {
            let (end, margin) = (best[query as usize], usual_margin(task.rows(query)));
            if end.cost() <= self.search.goal.most_cost {
                let ends = end.column()..end.column() + 1;
                traces.push(trace_of(query, ends, margin, task.range(query).start));
            }
        }
        let traced = scratch(self.traced, traces.len());
        self.aligner.trace(task, &traces, traced)?;
        let mut stragglers = Vec::new();
        self.matches.reserve(traces.len());
        for (trace, traced) in traces.iter().zip(traced) {
            let end = best[trace.query as usize];
            match traced.start(trace) {
                Some(start) => self.matches.push(Match::new(trace.query, 1, start, end)),
                None => stragglers.push((trace.query, [end])),
            }
        }
        let bounds = stragglers.iter_mut().map(|(query, minima)| {
            let margin = wider_margin(usual_margin(task.rows(*query)));
            (*query, Bounds { minima, block: 1, columns: task.range(*query), margin })
        });
        self.select(bounds, usize::MAX).map(drop)
    }

    /// Adds the matches of each query that needs no more than `budget` columns traced. Gives how
    /// many each has had.
    pub(super) fn select<'m>(
        &mut self,
        mut bounds: impl Iterator<Item = (u32, Bounds<'m>)>,
        budget: usize,
    ) -> Result<Vec<(u32, usize)>> {
        let (task, goal) = (self.task, self.search.goal);
        let at_once = match self.aligner.is_gpu() {
            true => QUERIES_ON_A_GPU,
            false => QUERIES_PER_THREAD * self.aligner.cpu.engine().threads(),
        };
        let mut spent = Vec::new();
        loop {
            let start = |(query, bounds)| Selection::new(query, task.rows(query), goal, bounds);
            let mut selections: Vec<Selection> = bounds.by_ref().take(at_once).map(start).collect();
            if selections.is_empty() {
                return Ok(spent);
            }
            self.run_rounds(&mut selections, budget)?;
            spent.extend(selections.iter().map(|selection| (selection.query, selection.spent)));
            selections.retain(|selection| selection.spent <= budget);
            let work = selections.iter().map(|it| TURN_WEIGHT + it.spent).sum();
            let found = self.aligner.cpu.engine().share(selections, work, |selection| {
                Ok((selection.query, selection.into_matches()))
            })?;
            self.matches.reserve(found.iter().map(|(_, found)| found.len()).sum());
            for (query, found) in found {
                let ranked = found.into_iter().zip(1..);
                self.matches.extend(
                    ranked.map(|((end, start), rank)| Match::new(query, rank, start as usize, end)),
                );
            }
        }
    }

    fn run_rounds(&mut self, selections: &mut [Selection], budget: usize) -> Result<()> {
        let (task, engine) = (self.task, self.aligner.cpu.engine().clone());
        let all_room = ENDS_PER_ROUND.max(task.columns / ROUNDS_PER_REFERENCE);
        let mut asking: Vec<&mut Selection> = selections.iter_mut().collect();
        let mut requests: Vec<Vec<Trace>> = vec![Vec::new(); asking.len()];
        let mut traced: &mut [Traced] = &mut [];
        while !asking.is_empty() {
            let room = all_room / asking.len();
            let work = asking.len() * TURN_WEIGHT + traced.len() * BLOCK_WEIGHT;
            let turns = shares(traced, requests.iter().map(Vec::as_slice)).zip(asking).collect();
            let mut next = engine.share(turns, work, |((traces, traced), selection)| {
                selection.receive(traces, traced);
                Ok((selection.request(room), selection))
            })?;
            next.retain(|(traces, selection)| !traces.is_empty() && selection.spent <= budget);
            (requests, asking) = next.into_iter().unzip();
            let traces = requests.concat();
            traced = scratch(self.traced, count_blocks(&traces));
            self.aligner.trace(task, &traces, traced)?;
        }
        Ok(())
    }
}
