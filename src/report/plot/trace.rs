//! Lines whose size does not grow with their data.

use std::ops::Range;

use rayon::prelude::*;

use crate::report::track::Extent;

/// The points of a line, as a sample and a value: all of them, or the two extremes of each pixel
/// across. NaN breaks the line.
pub struct Trace(pub Vec<(usize, f64)>);

impl Trace {
    /// Of `count` values. `extent` reads a run of them, and value `i` is drawn at `sample_of(i)`.
    pub fn new(
        count: usize,
        pixels: usize,
        extent: impl Fn(Range<usize>) -> Extent + Sync,
        sample_of: impl Fn(usize) -> usize + Sync,
    ) -> Self {
        let points = runs(count, pixels).flat_map_iter(|run| {
            let (sample, whole) = (sample_of(run.start + run.len() / 2), extent(run.clone()));
            let rises = extent(run.start..run.start + 1).low <= extent(run.end - 1..run.end).low;
            let pair = match whole {
                _ if whole.is_empty() => [f64::NAN; 2],
                Extent { low, high } if rises => [low, high],
                Extent { low, high } => [high, low],
            };
            pair.into_iter().take(run.len()).map(move |value| (sample, value))
        });
        Self(points.collect())
    }
}

/// Cuts `count` values into a run for each of `pixels`, or fewer.
pub fn runs(count: usize, pixels: usize) -> impl ParallelIterator<Item = Range<usize>> {
    let per_pixel = count.div_ceil(pixels).max(1);
    (0..count).into_par_iter().step_by(per_pixel).map(move |at| at..count.min(at + per_pixel))
}
