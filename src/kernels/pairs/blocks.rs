//! One long pair on the CPU, for when there are too few pairs to fill the lanes.
//!
//! The matrix is cut into square blocks, and those outside the band are left out. The blocks of an
//! anti-diagonal do not depend on each other, so threads share them.

use fearless_simd::Level;
use rayon::prelude::*;

use super::Comparison;
use crate::kernels::sdtw::simd::Area;
use crate::kernels::sdtw::simd::stripes::{Edge, Rectangle};
use crate::progress::Meter;
use crate::{Progress, Result};

/// Fewer cells are done before another thread could wake.
const SHARED_CELLS: usize = 1 << 18;

/// The side of the blocks for a band of `radius`. Small ones follow a narrow band more closely,
/// and large ones spend less time in their corners.
pub fn side(radius: usize) -> usize {
    (radius / 2).clamp(64, 2048).next_power_of_two()
}

/// The cost of `a` against `b`. It adds the product of their lengths to the meter, bit by bit.
pub fn cost(
    [a, b]: [&[f32]; 2],
    comparison: Comparison,
    (level, side): (Level, usize),
    meter: &Meter,
) -> Result<f32> {
    let (a, b) = (comparison.samples(a), comparison.samples(b));
    let [below, above] = comparison.reach(a.len(), b.len());
    let (down, across) = (a.len().div_ceil(side), b.len().div_ceil(side));
    // What the latest block has left in each column, in each row, and on each diagonal of blocks.
    let (mut tops, mut lefts) = (vec![f32::INFINITY; b.len()], vec![f32::INFINITY; a.len()]);
    let mut corners = vec![f32::INFINITY; down + across];
    corners[down] = 0.0;

    let (steps, work, silent) =
        (down + across - 1, a.len() * b.len(), Meter::new(Progress::NONE, 1.0));
    for step in 0..steps {
        // Block `(i, step - i)` is crossed for each `i` of these.
        let first = step.saturating_sub(above.div_ceil(side)).div_ceil(2);
        let end = (step + below.div_ceil(side)) / 2 + 1;
        let crossed = first.max((step + 1).saturating_sub(across))..end.min(step + 1).min(down);
        let diagonal = |i: usize| down + step - 2 * i;
        let cross = |(i, (left, top)): (usize, (&mut [f32], &mut [f32]))| {
            let (row, column) = (i * side, (step - i) * side);
            let (query, reference) =
                (a.part(row..row + left.len()), b.part(column..column + top.len()));
            let area = Area { query, reference, rule: comparison.rule(), meter: &silent };
            let shift = row as isize - column as isize;
            let band = comparison.band.map(|_| shift - below as isize..shift + above as isize + 1);
            let mut row = Edge::of([&[corners[diagonal(i)]], &*top].concat());
            let mut column = Edge::of(left.to_vec());
            Rectangle { area, row: &mut row, column: &mut column, band, record: None }.fill(level);
            top.copy_from_slice(&row.costs[1..]);
            left.copy_from_slice(&column.costs);
            top[top.len() - 1]
        };
        if !crossed.is_empty() {
            let lefts = lefts[crossed.start * side..].chunks_mut(side);
            let tops = tops[..b.len().min((step - crossed.start + 1) * side)].chunks_mut(side);
            let blocks: Vec<_> = crossed.clone().zip(lefts.zip(tops.rev())).collect();
            let least_shared = (SHARED_CELLS / (side * side)).max(1);
            let lasts: Vec<f32> =
                blocks.into_par_iter().with_min_len(least_shared).map(cross).collect();
            crossed.zip(lasts).for_each(|(i, last)| corners[diagonal(i)] = last);
        }
        meter.add(work / steps + usize::from(step < work % steps))?;
    }
    Ok(tops[b.len() - 1])
}
