//! Finds where queries fit in a reference.

mod options;

pub use crate::kernels::sdtw::Cost;
pub use options::SearchOptions;

use crate::kernels::sdtw::scalar;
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
    /// The sum of cell costs and penalties along the path.
    pub cost: f32,
    /// Each `[query sample, reference sample]` that is paired, in order, if it was asked for.
    pub path: Option<Vec<[usize; 2]>>,
}

/// A guess at the seconds that one CPU core needs, for [`EngineOptions`](crate::EngineOptions).
pub fn core_seconds(query_samples: usize, reference_samples: usize) -> f64 {
    query_samples as f64 * reference_samples as f64 / 30e9
}

/// A reference, ready to be searched many times. On a GPU it stays on the device.
pub struct Searcher<'a> {
    reference: Signals<'a>,
}

impl<'a> Searcher<'a> {
    /// Prepares `reference`, which must be one signal, for values aligned as given.
    pub fn new(_engine: &Engine, reference: Signals<'a>) -> Result<Self> {
        Ok(Self { reference })
    }

    /// Like [`new`](Self::new), but z-normalizes the reference now and each query when it comes.
    pub fn normalizing(_engine: &Engine, _reference: Signals<'a>) -> Result<Self> {
        Err(Error::Input("not implemented".into()))
    }

    /// The reference as it is searched: normalized, if queries are.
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
        options.validate()?;
        progress.report(0.0)?;
        let matches = queries
            .iter()
            .enumerate()
            .flat_map(|(index, query)| scalar::search(index, query, self.reference(), options));
        Ok(matches.collect())
    }
}
