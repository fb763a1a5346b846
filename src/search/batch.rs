//! The stages that a batch of queries goes through: normalize, find ends, find starts and paths.

use std::borrow::Cow;

use super::ends::{self, Minima};
use super::selection::{self, Selection};
use super::{Match, SearchOptions, Searcher, path};
use crate::kernels::normalize::normalize;
use crate::kernels::sdtw::{Aligner, End, GRAIN, Task, Traced, Window};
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

    pub fn find_ends(&mut self) -> Result<Minima> {
        let task = task!(self);
        let aligner: &mut dyn Aligner = match &mut self.searcher.gpu {
            Some(gpu) => gpu,
            None => &mut self.searcher.cpu,
        };
        let mut plans = aligner.plan(task);
        plans.iter_mut().for_each(|plan| self.searcher.tuning.apply(plan));
        ends::find(aligner, task, &plans, block_length(self.options, task.reference.len()))
    }

    /// The matches, with queries numbered from `first_query`.
    pub fn find_matches(&mut self, minima: &Minima, first_query: usize) -> Result<Vec<Match>> {
        let overflows =
            |&query: &usize| minima.of(query).iter().all(|end| end.cost().is_infinite());
        if let Some(query) = (0..self.queries.count()).find(overflows) {
            return Err(Error::Input(format!(
                "the cost of query {} overflows float32 everywhere; scale the values down or normalize them",
                first_query + query
            )));
        }
        let mut matches = match self.options.match_limit() {
            1 => self.best_matches(minima)?,
            _ => self.many_matches(minima)?,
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
    fn best_matches(&mut self, minima: &Minima) -> Result<Vec<Match>> {
        let task = task!(self);
        let best = |query: u32| minima.of(query as usize)[0];
        let only = |end: End| end.column()..end.column() + 1;
        let windows: Vec<Window> = (0..task.queries.count() as u32)
            .filter(|&query| best(query).cost() <= self.options.cost_limit())
            .map(|query| selection::window(query, task.rows(query), only(best(query)), 0))
            .collect();
        let (mut matches, mut stragglers) = (Vec::with_capacity(windows.len()), Vec::new());
        for (window, traced) in windows.iter().zip(self.trace(&windows)?) {
            let (query, end) = (window.query, best(window.query));
            match traced.start(window) {
                Some(start) => matches.push(Match::new(query, 1, start, end)),
                None => {
                    let (rows, minima) =
                        (self.queries.range(query as usize).len(), [(end, only(end))]);
                    stragglers.push(Selection::new(
                        query,
                        rows,
                        self.options,
                        minima.into_iter(),
                        1,
                    ));
                }
            }
        }
        if !stragglers.is_empty() {
            matches.append(&mut self.select(stragglers)?);
            matches.sort_by_key(|found| found.query);
        }
        Ok(matches)
    }

    fn many_matches(&mut self, minima: &Minima) -> Result<Vec<Match>> {
        let (task, options) = (task!(self), self.options);
        let (count, columns) = (task.queries.count(), task.reference.len());
        let work = host_work(count * minima.of(0).len());
        let selections = self.searcher.cpu.map((0..count as u32).collect(), work, |query| {
            let blocks = (0..columns)
                .step_by(minima.block)
                .map(|begin| begin..columns.min(begin + minima.block));
            let minima = minima.of(query as usize).iter().copied().zip(blocks);
            Ok(Selection::new(query, task.rows(query), options, minima, 0))
        })?;
        self.select(selections)
    }

    /// Traces for the selections, round after round, until each has its matches.
    fn select(&mut self, mut selections: Vec<Selection>) -> Result<Vec<Match>> {
        // Enough ends a round to keep the back end busy, and a long reference to few rounds.
        let all_room = (self.searcher.reference.samples().len() / 16).max(1 << 24);
        let mut open: Vec<&mut Selection> = selections.iter_mut().collect();
        while !open.is_empty() {
            let (room, work) = (all_room / open.len(), host_work(open.len() * 16));
            let mut requests = self
                .searcher
                .cpu
                .map(open, work, |selection| Ok((selection.request(room), selection)))?;
            requests.retain(|(windows, _)| !windows.is_empty());
            let windows: Vec<Window> =
                requests.iter().flat_map(|(windows, _)| windows).cloned().collect();
            let traced = self.trace(&windows)?;

            let mut rest = &traced[..];
            let answers = requests.into_iter().map(|(windows, selection)| {
                let (own, after) =
                    rest.split_at(windows.iter().map(|window| window.ends.len()).sum());
                rest = after;
                (selection, windows, own)
            });
            open = self.searcher.cpu.map(
                answers.collect(),
                host_work(traced.len()),
                |(selection, windows, own)| {
                    selection.receive(&windows, own);
                    Ok(selection)
                },
            )?;
        }
        Ok(selections.into_iter().flat_map(|selection| selection.matches).collect())
    }

    fn trace(&mut self, windows: &[Window]) -> Result<Vec<Traced>> {
        // A window is serial work along its length, at which a core is about as fast as a GPU.
        let fits = self.searcher.gpu.as_ref().map_or(0, |gpu| gpu.max_columns() / 16);
        let is_for_gpu = |window: &Window| window.columns().len() <= fits;
        if !windows.iter().all(is_for_gpu) {
            self.catch_up_host()?;
        }
        let task = task!(self);
        let Some(gpu) = &mut self.searcher.gpu else {
            return self.searcher.cpu.trace(task, windows);
        };
        if windows.iter().all(is_for_gpu) {
            return gpu.trace(task, windows);
        }
        let (short, long): (Vec<Window>, Vec<Window>) =
            windows.iter().cloned().partition(is_for_gpu);
        let mut short = gpu.trace(task, &short)?.into_iter();
        let mut long = self.searcher.cpu.trace(task, &long)?.into_iter();
        let mut traced = Vec::new();
        for window in windows {
            let source = if is_for_gpu(window) { &mut short } else { &mut long };
            traced.extend(source.take(window.ends.len()));
        }
        Ok(traced)
    }
}

/// The cells that take as long as handling `ends` ends.
fn host_work(ends: usize) -> usize {
    ends.saturating_mul(256)
}
