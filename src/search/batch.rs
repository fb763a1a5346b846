//! The stages that a batch of queries goes through: normalize, find ends, find starts and paths.

use std::borrow::Cow;

use super::selection::{self, Blocks, Selection};
use super::{Match, SearchOptions, Searcher, ends, path};
use crate::kernels::normalize::normalize;
use crate::kernels::sdtw::{
    Aligner, End, GRAIN, Task, Traced, Window, count_ends, scratch, shares,
};
use crate::progress::Meter;
use crate::{Error, Result, Signals};

/// Queries that are loaded on the back end.
pub(crate) struct Batch<'s, 'r> {
    searcher: &'s mut Searcher<'r>,
    queries: Cow<'s, Signals<'s>>,
    /// Whether the device has normalized its copy, and the host has not.
    host_is_raw: bool,
    options: &'s SearchOptions,
    meter: &'s Meter<'s>,
}

/// Memory that one search leaves to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    pub minima: Vec<End>,
    pub traced: Vec<Traced>,
}

/// The columns for each minimum that the fast pass keeps. One match needs only the best end.
/// For more, this balances the number of minima against the ends that are traced for each.
pub fn block_length(options: &SearchOptions, columns: usize) -> usize {
    let block = match options.match_limit() {
        1 => columns,
        matches => (columns / (2 * matches.min(64))).isqrt().max(4 * GRAIN),
    };
    block.next_multiple_of(GRAIN)
}

/// The task of a batch, borrowing no part of the searcher but its reference.
macro_rules! task {
    ($batch:expr) => {
        Task {
            queries: &$batch.queries,
            reference: $batch.searcher.reference.samples(),
            scoring: $batch.options.scoring(),
            meter: $batch.meter,
        }
    };
}

impl<'s, 'r> Batch<'s, 'r> {
    pub fn load(
        searcher: &'s mut Searcher<'r>,
        queries: &'s Signals<'s>,
        options: &'s SearchOptions,
        meter: &'s Meter<'s>,
    ) -> Result<Self> {
        if let Some(gpu) = &mut searcher.gpu {
            gpu.load(queries)?;
        }
        Ok(Self { searcher, queries: Cow::Borrowed(queries), host_is_raw: false, options, meter })
    }

    pub fn normalize(&mut self) -> Result<()> {
        self.host_is_raw = true;
        match &mut self.searcher.gpu {
            Some(gpu) => gpu.normalize(&self.queries),
            None => self.catch_up_host(),
        }
    }

    fn catch_up_host(&mut self) -> Result<()> {
        if std::mem::take(&mut self.host_is_raw) {
            self.queries = Cow::Owned(normalize(&self.searcher.engine.host(), &self.queries)?.0);
        }
        Ok(())
    }

    /// Fills `minima` with the best end in each block, query after query.
    pub fn find_ends(&mut self, minima: &mut [End]) -> Result<()> {
        let task = task!(self);
        let aligner: &mut dyn Aligner = match &mut self.searcher.gpu {
            Some(gpu) => gpu,
            None => &mut self.searcher.cpu,
        };
        let mut plans = aligner.plan(task);
        plans.iter_mut().for_each(|plan| self.searcher.tuning.apply(plan));
        ends::find(aligner, task, &plans, block_length(self.options, task.reference.len()), minima)
    }

    /// The matches, with queries numbered from `first_query`.
    pub fn find_matches(
        &mut self,
        minima: &mut [End],
        traced: &mut Vec<Traced>,
        first_query: usize,
    ) -> Result<Vec<Match>> {
        let per_query = minima.len() / self.queries.count();
        let overflows = |ends: &[End]| ends.iter().all(|end| end.cost().is_infinite());
        if let Some(query) = minima.chunks(per_query).position(overflows) {
            return Err(Error::Input(format!(
                "the cost of query {} overflows float32 everywhere; scale the values down or normalize them",
                first_query + query
            )));
        }
        let mut matches = match self.options.match_limit() {
            1 => self.best_matches(minima, traced)?,
            _ => {
                let columns = self.searcher.reference().len();
                let blocks =
                    Blocks { length: block_length(self.options, columns), columns, failures: 0 };
                self.select((0..).zip(minima.chunks_mut(per_query)), blocks, traced)?
            }
        };
        if self.options.path {
            self.catch_up_host()?;
            let (task, cpu) = (task!(self), &self.searcher.cpu);
            let cells = matches
                .iter()
                .map(|found| task.rows(found.query as u32) * (found.end - found.start));
            // Small parts of a path are scalar work, some tens of times slower than a sweep.
            let work = cells.sum::<usize>().saturating_mul(32);
            cpu.map(matches.iter_mut().collect(), work, |found| {
                found.path = Some(path::recover(task, cpu.level(), found)?);
                Ok(())
            })?;
        }
        matches.iter_mut().for_each(|found| found.query += first_query);
        Ok(matches)
    }

    /// One window for each query settles nearly all; only the rest need a `Selection`.
    fn best_matches(&mut self, best: &mut [End], traced: &mut Vec<Traced>) -> Result<Vec<Match>> {
        let task = task!(self);
        let mut windows = Vec::with_capacity(best.len());
        for (end, query) in
            best.iter().zip(0..).filter(|(end, _)| end.cost() <= self.options.cost_limit())
        {
            windows.push(selection::window(
                query,
                task.rows(query),
                end.column()..end.column() + 1,
                0,
            ));
        }
        let (mut matches, mut stragglers) = (Vec::with_capacity(windows.len()), Vec::new());
        for (window, traced) in windows.iter().zip(self.trace(&windows, traced)?) {
            let end = best[window.query as usize];
            match traced.start(window) {
                Some(start) => matches.push(Match::new(window.query, 1, start, end)),
                None => stragglers.push((window.query, [end])),
            }
        }
        if !stragglers.is_empty() {
            let stragglers = stragglers.iter_mut().map(|(query, end)| (*query, &mut end[..]));
            let blocks =
                Blocks { length: 1, columns: self.searcher.reference().len(), failures: 1 };
            matches.append(&mut self.select(stragglers, blocks, traced)?);
            matches.sort_by_key(|found| found.query);
        }
        Ok(matches)
    }

    /// Traces round after round, until each query has its matches.
    fn select<'m>(
        &mut self,
        minima: impl Iterator<Item = (u32, &'m mut [End])>,
        blocks: Blocks,
        traced: &mut Vec<Traced>,
    ) -> Result<Vec<Match>> {
        let task = task!(self);
        let selection =
            |(query, minima)| Selection::new(query, task.rows(query), self.options, minima, blocks);
        let mut selections: Vec<Selection> = minima.map(selection).collect();
        // Enough ends a round to keep the back end busy, and a long reference to few rounds.
        let all_room = (blocks.columns / 16).max(1 << 24);
        let mut open: Vec<&mut Selection> = selections.iter_mut().collect();
        while !open.is_empty() {
            let (room, work) = (all_room / open.len(), host_work(open.len() * blocks.length));
            let mut requests = self
                .searcher
                .cpu
                .map(open, work, |selection| Ok((selection.request(room), selection)))?;
            requests.retain(|(windows, _)| !windows.is_empty());
            let (requests, asking): (Vec<Vec<Window>>, Vec<_>) = requests.into_iter().unzip();
            let traced = self.trace(&requests.concat(), traced)?;
            let work = host_work(traced.len());
            let answers = shares(traced, requests.iter().map(Vec::as_slice)).zip(asking);
            open = self.searcher.cpu.map(
                answers.collect(),
                work,
                |((windows, traced), selection)| {
                    selection.receive(windows, traced);
                    Ok(selection)
                },
            )?;
        }
        Ok(selections.into_iter().flat_map(|selection| selection.matches).collect())
    }

    fn trace<'t>(
        &mut self,
        windows: &[Window],
        traced: &'t mut Vec<Traced>,
    ) -> Result<&'t mut [Traced]> {
        let traced = scratch(traced, count_ends(windows));
        // A window is serial work along its length, at which a core is about as fast as a GPU.
        let fits = self.searcher.gpu.as_ref().map_or(0, |gpu| gpu.max_columns() / 16);
        let is_for_gpu = |window: &Window| window.columns().len() <= fits;
        if !windows.iter().all(is_for_gpu) {
            self.catch_up_host()?;
        }
        let task = task!(self);
        for (windows, traced) in
            shares(traced, windows.chunk_by(|a, b| is_for_gpu(a) == is_for_gpu(b)))
        {
            match &mut self.searcher.gpu {
                Some(gpu) if is_for_gpu(&windows[0]) => gpu.trace(task, windows, traced)?,
                _ => self.searcher.cpu.trace(task, windows, traced)?,
            }
        }
        Ok(traced)
    }
}

/// The cells that take as long as handling `ends` ends.
fn host_work(ends: usize) -> usize {
    ends.saturating_mul(256)
}
