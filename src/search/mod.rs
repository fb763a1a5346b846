//! Finds where queries fit in references.
//!
//! A sweep finds the cost of every end and keeps only minima. Starts and paths are then recovered
//! from short ranges around the ends that can win. `docs/algorithm.md` has the glossary, and the
//! arguments that each step is exact.

mod batch;
mod check;
mod concurrent;
mod ends;
mod filter;
mod options;
mod references;
mod scalar;
mod searcher;
mod selection;
mod stream;
mod throughput;
pub(crate) mod trials;
mod tuning;
mod windows;

pub use crate::kernels::sdtw::Cost;
pub(crate) use check::{ENTRY, SUITES};
pub use options::{Normalization, SearchOptions};
pub use searcher::Searcher;
use searcher::refuse_long_queries;
pub use stream::{WatchOptions, Watcher};
pub use throughput::StageTimes;
use tuning::Tuning;

use crate::kernels::sdtw::End;

/// The most samples that a query may have.
pub const MAX_QUERY_LENGTH: usize = 1 << 24;
/// The most samples that the references may have together, with one more between each two.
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

/// A match with the signals as they were compared: normalized, or less a large offset.
#[derive(Clone, Debug)]
pub struct Alignment<'a> {
    /// The values of the query, with the channels of a sample side by side.
    pub query: Vec<f32>,
    /// Those of the whole reference that the match lies in. In a window search, all but the
    /// window's are NaN.
    pub reference: &'a [f32],
    /// Each `[query sample, reference sample]` that is paired, in order.
    pub path: Vec<[usize; 2]>,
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
/// With several channels, count the values of one of the two.
pub fn core_seconds(query_samples: usize, reference_samples: usize) -> f64 {
    const CELLS_PER_SECOND: f64 = 30e9;
    query_samples as f64 * reference_samples as f64 / CELLS_PER_SECOND
}
