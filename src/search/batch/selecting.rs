//! Runs the selections of a batch side by side, so that each round's traces go out together.

use super::{Batch, minima_of};
use crate::kernels::sdtw::{End, Trace, Traced, count_blocks, scratch, shares};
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

impl Batch<'_> {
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
            for selection in selections {
                let query = selection.query;
                spent.push((query, selection.spent));
                if selection.spent <= budget {
                    let ranked = selection.into_matches().zip(1..);
                    self.matches.extend(
                        ranked.map(|((end, start), rank)| Match::new(query, rank, start, end)),
                    );
                }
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
