//! Finds where queries fit in a reference.
//!
//! A fast pass finds the cost of every end and keeps only minima. Starts and paths are then
//! recovered from short windows around the ends that win. `docs/algorithm.md` has the arguments
//! that each step is exact.

mod batch;
mod ends;
mod filter;
mod options;
mod overlap;
mod path;
mod selection;
mod throughput;
mod tuning;

pub use crate::kernels::sdtw::Cost;
pub use options::SearchOptions;
pub use throughput::StageTimes;
pub(crate) use tuning::Tuning;

use std::borrow::Cow;
use std::ops::Range;

use batch::{Batch, Scratch};
use filter::Filter;

use crate::kernels::normalize::normalize;
use crate::kernels::sdtw::{End, gpu::GpuAligner, simd::CpuAligner};
use crate::progress::Meter;
use crate::{Engine, Error, Progress, Result, Signals};

/// The most samples that a query may have.
pub const MAX_QUERY_LENGTH: usize = 1 << 24;
/// The most samples that a reference may have.
pub const MAX_REFERENCE_LENGTH: usize = 4_000_000_000;

/// A place where a query fits.
#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    /// Which query, from 0.
    pub query: usize,
    /// 1 for the query's best match.
    pub rank: usize,
    /// The first reference sample, from 0.
    pub start: usize,
    /// One past the last reference sample.
    pub end: usize,
    /// Which reference, from 0.
    pub reference: usize,
    /// The sum of cell costs and penalties along the path.
    pub cost: f32,
    /// The same cost. It differs only for signals so tiny that float32 cannot hold it.
    pub wide_cost: f64,
    /// Each `[query sample, reference sample]` that is paired, in order, if it was asked for.
    pub path: Option<Vec<[usize; 2]>>,
}

impl Match {
    fn new(query: u32, rank: usize, start: usize, end: End) -> Self {
        Self {
            query: query as usize,
            rank,
            start,
            end: end.column() + 1,
            reference: 0,
            cost: end.cost(),
            wide_cost: end.cost().into(),
            path: None,
        }
    }
}

/// A guess at the seconds that one CPU core needs, for [`EngineOptions`](crate::EngineOptions).
pub fn core_seconds(query_samples: usize, reference_samples: usize) -> f64 {
    query_samples as f64 * reference_samples as f64 / 30e9
}

/// A reference, ready to be searched many times. On a GPU it stays on the device, as do the
/// compiled kernels.
pub struct Searcher<'a> {
    engine: Engine,
    reference: Signals<'a>,
    normalizes: bool,
    cpu: CpuAligner,
    gpu: Option<GpuAligner>,
    /// Made when a search first wants it.
    filter: Option<Filter>,
    /// Likewise.
    helpers: Vec<Searcher<'a>>,
    scratch: Scratch,
    tuning: Tuning,
}

impl<'a> Searcher<'a> {
    /// Prepares `reference`, which must be one signal, for values aligned as given.
    pub fn new(engine: &Engine, reference: Signals<'a>) -> Result<Self> {
        Self::tuned(engine, reference, Tuning::default())
    }

    /// Like [`new`](Self::new), but z-normalizes the reference now and each query when it comes.
    pub fn normalizing(engine: &Engine, reference: Signals<'a>) -> Result<Self> {
        check_reference(&reference)?;
        let (reference, _) = normalize(&engine.host(), &reference)?;
        Ok(Searcher::new(engine, reference)?.normalizing_queries())
    }

    /// Z-normalizes each query when it comes, and leaves the reference as it is.
    pub fn normalizing_queries(self) -> Self {
        Self { normalizes: true, ..self }
    }

    pub(crate) fn tuned(engine: &Engine, reference: Signals<'a>, tuning: Tuning) -> Result<Self> {
        check_reference(&reference)?;
        let gpu = engine
            .gpu()
            .map(|gpu| GpuAligner::new(gpu, reference.samples(), tuning.reference_room));
        let cpu = CpuAligner::new(engine, tuning.level.unwrap_or_else(fearless_simd::Level::new));
        Ok(Self {
            engine: engine.clone(),
            gpu: gpu.transpose()?,
            cpu,
            reference,
            normalizes: false,
            filter: None,
            helpers: Vec::new(),
            scratch: Scratch::default(),
            tuning,
        })
    }

    /// The reference as it is searched: normalized, if it was asked to be.
    pub fn reference(&self) -> &[f32] {
        self.reference.samples()
    }

    /// The matches of every query, ordered by query and then by rank.
    pub fn search(
        &mut self,
        queries: &Signals,
        options: &SearchOptions,
        progress: Progress,
    ) -> Result<Vec<Match>> {
        let overlapping = self.overlapping_batch(queries);
        let batches = self.batches(queries, options, overlapping.unwrap_or(usize::MAX))?;
        let meter = Meter::new(progress, self.cells(queries));
        if overlapping.is_some() {
            return self.search_overlapping(queries, &batches, options, &meter);
        }
        self.search_in_turn(queries, batches, options, &meter, &mut |_| Ok(()))
    }

    fn cells(&self, queries: &Signals) -> f64 {
        queries.samples().len() as f64 * self.reference().len() as f64
    }

    fn search_in_turn(
        &mut self,
        queries: &Signals,
        batches: Vec<Range<usize>>,
        options: &SearchOptions,
        meter: &Meter,
        finished: &mut OnStage,
    ) -> Result<Vec<Match>> {
        let mut matches = Vec::new();
        for range in batches {
            let found = self.search_batch(queries, range, options, meter, finished)?;
            if matches.is_empty() { matches = found } else { matches.extend(found) }
        }
        Ok(matches)
    }

    /// Searches the queries in `range`, and calls `finished` at the end of each stage.
    fn search_batch(
        &mut self,
        queries: &Signals,
        range: Range<usize>,
        options: &SearchOptions,
        meter: &Meter,
        finished: &mut OnStage,
    ) -> Result<Vec<Match>> {
        let part = match range.len() == queries.count() {
            true => Cow::Borrowed(queries),
            false => Cow::Owned(queries.slice(range.clone()).expect("a batch has a query")),
        };
        let (normalizes, mut kept) = (self.normalizes, std::mem::take(&mut self.scratch));
        let mut batch = Batch::load(self, &part, options, meter)?;
        finished(Stage::Other)?;
        if normalizes {
            batch.normalize()?;
            finished(Stage::Normalize)?;
        }
        batch.find_ends(&mut kept)?;
        finished(Stage::Ends { float_cells: batch.float_cells })?;
        let matches = batch.find_matches(&mut kept, range.start)?;
        self.scratch = kept;
        finished(Stage::Other)?;
        Ok(matches)
    }

    /// Checks the search, and cuts its queries into runs whose samples and minima take bounded memory.
    fn batches(
        &self,
        queries: &Signals,
        options: &SearchOptions,
        max_count: usize,
    ) -> Result<Vec<Range<usize>>> {
        options.validate()?;
        let minima_per_query = batch::most_minima(options, self.reference().len());
        let memory = self.engine.gpu().map_or(usize::MAX, |gpu| gpu.info().memory);
        let max_samples = (memory / 256).min(1 << 25);
        let max_count = ((1 << 22) / minima_per_query).clamp(1, 1 << 18).min(max_count);
        let mut batches: Vec<Range<usize>> = Vec::new();
        for index in 0..queries.count() {
            let samples = queries.range(index);
            if samples.len() > MAX_QUERY_LENGTH {
                let cause = format!(
                    "has {} samples, and the limit is {MAX_QUERY_LENGTH}; are the queries and the reference swapped?",
                    samples.len()
                );
                return Err(Error::Query { index, cause });
            }
            match batches.last_mut() {
                Some(batch)
                    if batch.len() < max_count
                        && samples.end - queries.range(batch.start).start <= max_samples =>
                {
                    batch.end += 1
                }
                _ => batches.push(index..index + 1),
            }
        }
        Ok(batches)
    }
}

type OnStage<'a> = dyn FnMut(Stage) -> Result<()> + 'a;

#[derive(Clone, Copy)]
enum Stage {
    Normalize,
    Ends { float_cells: f64 },
    Other,
}

fn check_reference(reference: &Signals) -> Result<()> {
    match (reference.count(), reference.samples().len()) {
        (1, ..=MAX_REFERENCE_LENGTH) => Ok(()),
        (1, length) => Err(Error::Input(format!(
            "the reference has {length} samples, and the limit is {MAX_REFERENCE_LENGTH}"
        ))),
        (count, _) => Err(Error::Input(format!("the reference must be one signal, not {count}"))),
    }
}
