//! Keeps a GPU busy while the host prepares and picks matches, by searching batches side by side.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, panic, thread};

use super::{Match, SearchOptions, Searcher};
use crate::progress::Meter;
use crate::{Result, Signals};

/// Searchers besides the caller's own, each with a stream and a copy of the reference.
const HELPERS: usize = 2;
/// With longer queries the host's share is small, and whole batches fill the device better.
const MAX_MEAN_LENGTH: usize = 512;
/// Below these, a helper's start is not repaid.
const MIN_QUERIES: usize = 2048;
const MIN_CELLS: f64 = 2e10;

impl Searcher<'_> {
    /// The most queries in a batch if batches should overlap, or `None`.
    pub(super) fn overlapping_batch(&self, queries: &Signals) -> Option<usize> {
        let memory = self.engine.gpu()?.info().memory;
        let columns = self.reference().len();
        let pays = queries.count() >= MIN_QUERIES
            && queries.samples().len() <= queries.count() * MAX_MEAN_LENGTH
            && self.cells(queries) >= MIN_CELLS
            && columns <= (memory / 256).min(1 << 26);
        self.tuning.overlaps.unwrap_or(pays).then(|| queries.count().div_ceil(HELPERS + 1))
    }

    pub(super) fn search_overlapping(
        &mut self,
        queries: &Signals,
        batches: &[Range<usize>],
        options: &SearchOptions,
        meter: &Meter,
    ) -> Result<Vec<Match>> {
        let mut helpers = std::mem::take(&mut self.helpers);
        while helpers.len() < HELPERS {
            helpers.push(Searcher::tuned(
                &self.engine.beside()?,
                self.reference.clone(),
                self.tuning,
            )?);
        }
        helpers.iter_mut().for_each(|helper| helper.normalizes = self.normalizes);

        let next = AtomicUsize::new(0);
        let work = |searcher: &mut Searcher| {
            let taken = iter::from_fn(|| batches.get(next.fetch_add(1, Ordering::Relaxed)));
            let search = |range: &Range<usize>| {
                let found =
                    searcher.search_batch(queries, range.clone(), options, meter, &mut |_| Ok(()));
                (range.start, found.inspect_err(|_| next.store(batches.len(), Ordering::Relaxed)))
            };
            taken.map(search).collect::<Vec<_>>()
        };
        let mut results = thread::scope(|scope| {
            let threads: Vec<_> =
                helpers.iter_mut().map(|helper| scope.spawn(|| work(helper))).collect();
            let mut results = work(self);
            for thread in threads {
                results.extend(thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
            }
            results
        });
        self.helpers = helpers;

        // Every batch before one that failed has run, so the first error is always the same.
        results.sort_unstable_by_key(|&(first_query, _)| first_query);
        let mut matches =
            Vec::with_capacity(results.iter().flat_map(|(_, found)| found).map(Vec::len).sum());
        for (_, found) in results {
            matches.extend(found?);
        }
        Ok(matches)
    }
}
