//! Times the stages of a search, and checks a sample of its results.

use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;

use super::{Match, SearchOptions, Searcher, Stage};
use crate::kernels::{Verdict, normalize, sdtw::scalar};
use crate::progress::Meter;
use crate::{Progress, Result, Signals};

/// What the scalar version checks on each side of a match: all of the standard batch's reference.
const SCALAR_CELLS: usize = 200_000_000;

/// Wall-clock seconds of one search, with the reference already on the back end.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct StageTimes {
    /// Normalizing the queries.
    pub normalize_s: f64,
    /// Finding the cost and end of every query.
    pub sdtw_s: f64,
    /// From queries in host memory to matches in host memory.
    pub total_s: f64,
    /// Query samples × reference samples ÷ `sdtw_s`. Padding and repeated cells do not count.
    pub cells_per_s: f64,
    /// The share of those cells that was computed in float32: 1, unless the 16-bit filter ran.
    pub float32_share: f64,
}

impl Searcher<'_> {
    /// Like [`search`](Self::search), but takes one stage at a time, and times it.
    pub fn timed_search(
        &mut self,
        queries: &Signals,
        options: &SearchOptions,
    ) -> Result<(Vec<Match>, StageTimes)> {
        let gpu = self.engine.gpu().cloned();
        let cells = self.cells(queries);
        let mut times = StageTimes::default();
        let start = Instant::now();
        let (batches, meter) =
            (self.batches(queries, options, usize::MAX)?, Meter::new(Progress::NONE, cells));
        let matches = self.search_in_turn(queries, batches, options, &meter, &mut |stage| {
            gpu.iter().try_for_each(|gpu| gpu.synchronize())?;
            let seconds = start.elapsed().as_secs_f64() - times.total_s;
            times.total_s += seconds;
            match stage {
                Stage::Normalize => times.normalize_s += seconds,
                Stage::Ends { float_cells } => {
                    times.sdtw_s += seconds;
                    times.float32_share += float_cells / cells;
                }
                Stage::Other => {}
            }
            Ok(())
        })?;
        times.cells_per_s = cells / times.sdtw_s;
        Ok((matches, times))
    }

    /// Compares best matches that were found with `options` with the scalar version's. In a long
    /// reference it looks only at the surroundings of each match, about a second's work.
    pub fn verify(
        &self,
        queries: &Signals,
        options: &SearchOptions,
        matches: &[&Match],
    ) -> Verdict {
        let difference = |found: &&Match| {
            let mut query = queries.get(found.query).to_vec();
            if self.normalizes {
                query = normalize::scalar::normalize(&query).0;
            }
            let reach = SCALAR_CELLS / query.len();
            let (begin, reference) = (found.start.saturating_sub(reach), self.reference());
            let stretch = &reference[begin..reference.len().min(found.end + reach)];
            let (cost, span) = scalar::best(&query, stretch, options.scoring());
            let expected = (cost, begin + span.start..begin + span.end);
            let got = (found.cost, found.start..found.end);
            (got != expected)
                .then(|| format!("query {}: cost and span {got:?}, not {expected:?}", found.query))
        };
        self.engine
            .install(|| matches.par_iter().find_map_first(difference))
            .map_or(Verdict::Passed, Verdict::Failed)
    }
}
