//! Times the stages of a search, and checks a sample of its results.

use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;

use super::batch::Stage;
use super::{Match, SearchOptions, Searcher};
use crate::kernels::{Verdict, normalize, sdtw::scalar};
use crate::signals::Samples;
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
    pub(crate) fn timed_search(
        &mut self,
        queries: &Signals,
        options: &SearchOptions,
    ) -> Result<(Vec<Match>, StageTimes)> {
        let gpu = self.engine.gpu().cloned();
        let cells = queries.total_length() as f64 * self.references().total_length() as f64;
        let mut times = StageTimes::default();
        let start = Instant::now();
        let mut finished = |stage| {
            gpu.iter().try_for_each(|gpu| gpu.synchronize())?;
            let seconds = start.elapsed().as_secs_f64() - times.total_s;
            times.total_s += seconds;
            match stage {
                Stage::Normalize => times.normalize_s += seconds,
                Stage::Sweep { float_cells } => {
                    times.sdtw_s += seconds;
                    times.float32_share += float_cells / cells;
                }
                Stage::Other => {}
            }
            Ok(())
        };
        let matches =
            self.search_by_stage(queries, options, Progress::NONE, Some(&mut finished))?;
        times.cells_per_s = cells / times.sdtw_s;
        Ok((matches, times))
    }

    /// Compares best matches of a searcher that is [`normalizing`](Self::normalizing) one reference
    /// with the scalar version's. In a long reference it looks only at the surroundings of each
    /// match, about a second's work.
    pub(crate) fn verify(
        &self,
        queries: &Signals,
        options: &SearchOptions,
        matches: &[&Match],
    ) -> Verdict {
        let difference = |found: &&Match| {
            let values = &normalize::scalar::normalize(queries.get(found.query)).0;
            let reach = SCALAR_CELLS / values.len();
            let (begin, reference) =
                (found.start.saturating_sub(reach), self.references().signal(0));
            let around = reference.part(begin..reference.len().min(found.end + reach));
            let best =
                scalar::best(Samples { values, channels: 1 }, around, options.goal(1.0).scoring);
            let expected = best.map(|(cost, span)| (cost, begin + span.start..begin + span.end));
            let got = Some((found.cost, found.start..found.end));
            (got != expected)
                .then(|| format!("query {}: cost and span {got:?}, not {expected:?}", found.query))
        };
        self.engine
            .install(|| matches.par_iter().find_map_first(difference))
            .map_or(Verdict::Passed, Verdict::Failed)
    }
}
