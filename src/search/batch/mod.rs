//! The stages that a batch of queries goes through: normalize, find ends, find starts and paths.

mod filtering;

use std::borrow::Cow;

use super::selection::{self, Blocks, Selection};
use super::{Match, SearchOptions, Searcher, ends, path};
use crate::kernels::normalize::normalize;
use crate::kernels::sdtw::{
    Aligner, End, GRAIN, Task, Traced, Window, count_ends, scratch, shares,
};
use crate::kernels::sdtw::{gpu::GpuAligner, simd::CpuAligner};
use crate::progress::Meter;
use crate::{Cost, Error, Result, Signals};

/// Queries that are loaded on the back end.
pub(crate) struct Batch<'s, 'r> {
    searcher: &'s mut Searcher<'r>,
    queries: Cow<'s, Signals<'s>>,
    /// Whether the device has normalized its copy, and the host has not.
    host_is_raw: bool,
    options: &'s SearchOptions,
    meter: &'s Meter<'s>,
    /// The queries whose matches are still to be found, ascending.
    open: Vec<u32>,
    /// The matches of the others.
    settled: Vec<Match>,
    /// The float32 cells that finding costs and ends has taken.
    pub float_cells: f64,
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
    match options.match_limit() {
        1 => columns.next_multiple_of(GRAIN),
        _ => balanced_block(options, columns),
    }
}

fn balanced_block(options: &SearchOptions, columns: usize) -> usize {
    (columns / (2 * options.match_limit().min(64))).isqrt().max(4 * GRAIN).next_multiple_of(GRAIN)
}

/// The most minima that any pass keeps for a query.
pub fn most_minima(options: &SearchOptions, columns: usize) -> usize {
    let may_filter = options.cost == Cost::Absolute;
    columns.div_ceil(if may_filter {
        balanced_block(options, columns)
    } else {
        block_length(options, columns)
    })
}

/// The task of a batch, borrowing no part of the searcher but its reference.
macro_rules! task {
    ($batch:expr) => {
        Task {
            queries: &$batch.queries,
            reference: $batch.searcher.reference.samples(),
            rule: $batch.options.scoring().into(),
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
        let (open, settled) = ((0..queries.count() as u32).collect(), Vec::new());
        Ok(Self {
            searcher,
            queries: Cow::Borrowed(queries),
            host_is_raw: false,
            options,
            meter,
            open,
            settled,
            float_cells: 0.0,
        })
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

    /// Leaves the best end in each block of each open query in `kept`.
    pub fn find_ends(&mut self, kept: &mut Scratch) -> Result<()> {
        self.filter(kept)?;
        if self.open.is_empty() {
            return Ok(());
        }
        let task = task!(self);
        let samples: usize = self.open.iter().map(|&query| task.rows(query)).sum();
        self.float_cells += samples as f64 * task.reference.len() as f64;
        let block = block_length(self.options, task.reference.len());
        let minima =
            scratch(&mut kept.minima, task.queries.count() * task.reference.len().div_ceil(block));
        let aligner = aligner(&mut self.searcher.gpu, &mut self.searcher.cpu);
        ends::find(aligner, task, &self.open, self.searcher.tuning, block, minima)
    }

    /// The matches, with queries numbered from `first_query`.
    pub fn find_matches(mut self, kept: &mut Scratch, first_query: usize) -> Result<Vec<Match>> {
        let columns = self.searcher.reference().len();
        let blocks = Blocks {
            length: block_length(self.options, columns),
            columns,
            have_failed: false,
            budget: usize::MAX,
        };
        let per_query = columns.div_ceil(blocks.length);
        let minima = scratch(&mut kept.minima, self.queries.count() * per_query);
        let open = std::mem::take(&mut self.open);
        let overflows =
            |(_, ends): &(u32, &mut [End])| ends.iter().all(|end| end.cost().is_infinite());
        if let Some((query, _)) = rows_of(minima, per_query, &open).find(overflows) {
            let cause = "has a cost that overflows float32 everywhere; scale the values down or normalize them";
            return Err(Error::Query { index: first_query + query as usize, cause: cause.into() });
        }
        let mut matches = match self.options.match_limit() {
            1 => self.best_matches(&open, minima, blocks, &mut kept.traced)?,
            _ => {
                let selections =
                    self.select(rows_of(minima, per_query, &open), blocks, &mut kept.traced)?;
                selections.into_iter().flat_map(|selection| selection.matches).collect()
            }
        };
        if !self.settled.is_empty() {
            matches.append(&mut self.settled);
            matches.sort_by_key(|found| found.query);
        }
        if self.options.path {
            self.catch_up_host()?;
            let (task, cpu) = (task!(self), &self.searcher.cpu);
            let cells = matches
                .iter()
                .map(|found| task.rows(found.query as u32) * (found.end - found.start));
            // Small parts of a path are scalar work, some tens of times slower than a sweep.
            let work = cells.sum::<usize>().saturating_mul(32);
            cpu.map(matches.iter_mut().collect(), work, |found| {
                found.path = Some(path::recover(task, self.options.scoring(), cpu.level(), found)?);
                Ok(())
            })?;
        }
        matches.iter_mut().for_each(|found| found.query += first_query);
        Ok(matches)
    }

    /// One window for each query settles nearly all; only the rest need a `Selection`.
    fn best_matches(
        &mut self,
        queries: &[u32],
        best: &[End],
        blocks: Blocks,
        traced: &mut Vec<Traced>,
    ) -> Result<Vec<Match>> {
        let task = task!(self);
        let mut windows = Vec::with_capacity(queries.len());
        for &query in queries {
            let end = best[query as usize];
            if end.cost() <= self.options.cost_limit() {
                let margin = selection::usual_margin(task.rows(query));
                windows.push(selection::window(query, end.column()..end.column() + 1, margin));
            }
        }
        let (mut matches, mut stragglers) = (Vec::with_capacity(windows.len()), Vec::new());
        for (window, traced) in windows.iter().zip(self.trace(&windows, traced)?) {
            let end = best[window.query as usize];
            match traced.start(window) {
                Some(start) => matches.push(Match::new(window.query, 1, start, end)),
                None => stragglers.push((window.query, [end])),
            }
        }
        let stragglers = stragglers.iter_mut().map(|(query, end)| (*query, &mut end[..]));
        let selections =
            self.select(stragglers, Blocks { length: 1, have_failed: true, ..blocks }, traced)?;
        self.settled.extend(selections.into_iter().flat_map(|selection| selection.matches));
        Ok(matches)
    }

    /// Traces round after round, until each query has its matches or gives up.
    fn select<'m>(
        &mut self,
        minima: impl Iterator<Item = (u32, &'m mut [End])>,
        blocks: Blocks,
        traced: &mut Vec<Traced>,
    ) -> Result<Vec<Selection<'m>>> {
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
        Ok(selections)
    }

    fn trace<'t>(
        &mut self,
        windows: &[Window],
        traced: &'t mut Vec<Traced>,
    ) -> Result<&'t mut [Traced]> {
        let traced = scratch(traced, count_ends(windows));
        // A long window is serial work, at which a core keeps up with a GPU unless it is also tall.
        let room = self.searcher.gpu.as_ref().map_or(0, |gpu| gpu.max_columns());
        let is_for_gpu = |queries: &Signals, window: &Window| {
            let is_tall = queries.range(window.query as usize).len() > 4096;
            window.columns().len() <= if is_tall { room } else { room / 64 }
        };
        if !windows.iter().all(|window| is_for_gpu(&self.queries, window)) {
            self.catch_up_host()?;
        }
        let task = task!(self);
        let is_for_gpu = |window: &Window| is_for_gpu(task.queries, window);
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

fn aligner<'a>(gpu: &'a mut Option<GpuAligner>, cpu: &'a mut CpuAligner) -> &'a mut dyn Aligner {
    match gpu {
        Some(gpu) => gpu,
        None => cpu,
    }
}

/// Each of `queries`, which ascend, with its `per_query` minima.
fn rows_of<'m>(
    minima: &'m mut [End],
    per_query: usize,
    queries: &[u32],
) -> impl Iterator<Item = (u32, &'m mut [End])> {
    let mut wanted = queries.iter().peekable();
    (0..)
        .zip(minima.chunks_mut(per_query))
        .filter(move |(query, _)| wanted.next_if_eq(&query).is_some())
}

/// The cells that take as long as handling `ends` ends.
fn host_work(ends: usize) -> usize {
    ends.saturating_mul(256)
}
