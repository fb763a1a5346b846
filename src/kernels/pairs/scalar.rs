//! The definition of a pair's cost, written to be read. Every other version gives these bytes.
//!
//! ```text
//! D[-1][-1] = 0, and every other cell outside the matrix or the band is infinite
//! D[i][j] = cost(a[i], b[j]) + min(D[i-1][j-1], D[i-1][j] + P, D[i][j-1] + P)
//! ```

use super::Comparison;
use crate::kernels::sdtw::scalar::fill;

/// The cost of the cheapest path from the first samples of `a` and `b` to their last.
pub fn cost(a: &[f32], b: &[f32], comparison: Comparison) -> f32 {
    let (a, b) = (comparison.samples(a), comparison.samples(b));
    let [below, above] = comparison.reach(a.len(), b.len());
    let is_in_band = |i: usize, j: usize| i <= j + below && j <= i + above;
    let mut last = f32::INFINITY;
    fill(a, b, comparison.scoring(), is_in_band, |_, _, ways| last = ways[0].cost);
    last
}
