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
/// Likewise for a GPU's match, which the CPU back end checks too.
const SCALAR_CELLS_FOR_A_GPU: usize = 500_000;
/// What the CPU back end checks on each side.
const SIMD_CELLS: usize = 2_000_000_000;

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

    /// Checks best matches of a searcher that is [`normalizing`](Self::normalizing) one reference:
    /// each must be the scalar version's best in its surroundings. To save time, a GPU's has
    /// narrow ones, and must also be the CPU back end's best in wide ones.
    pub(crate) fn verify(
        &self,
        queries: &Signals,
        options: &SearchOptions,
        matches: &[&Match],
    ) -> Result<Verdict> {
        let (reference, is_gpu) = (self.references().signal(0), self.engine.gpu().is_some());
        let difference = |found: &&Match| {
            let values = &normalize::scalar::normalize(queries.get(found.query)).0;
            let around = |cells: usize| {
                let reach = cells / values.len();
                found.start.saturating_sub(reach)..reference.len().min(found.end + reach)
            };
            let near = around(if is_gpu { SCALAR_CELLS_FOR_A_GPU } else { SCALAR_CELLS });
            let (query, scoring) = (Samples { values, channels: 1 }, options.goal(1.0).scoring);
            let mut bests = vec![(near.start, scalar::best(query, reference.part(near), scoring))];
            if is_gpu {
                let wide = around(SIMD_CELLS);
                let part = Signals::one(reference.part(wide.clone()).values)?;
                let mut searcher = Searcher::new(&self.engine.host(), part)?;
                let best =
                    searcher.search(&Signals::one(&values[..])?, options, Progress::NONE)?.pop();
                bests.push((wide.start, best.map(|best| (best.cost, best.start..best.end))));
            }
            let got = Some((found.cost, found.start..found.end));
            let mut expected = bests.into_iter().map(|(begin, best)| {
                best.map(|(cost, span)| (cost, begin + span.start..begin + span.end))
            });
            Ok(expected.find(|expected| *expected != got).map(|expected| {
                format!("query {}: cost and span {got:?}, not {expected:?}", found.query)
            }))
        };
        let first = self
            .engine
            .install(|| matches.par_iter().find_map_first(|it| difference(it).transpose()));
        first.map_or(Ok(Verdict::Passed), |difference| difference.map(Verdict::Failed))
    }
}
