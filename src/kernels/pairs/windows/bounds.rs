//! Lower bounds of the windows in a [`Group`], for the whole path and for what is left of one.
//!
//! Move each sample `z` of a window to the nearest point `h` of the query's envelope. Any query
//! sample `q` in its band then lies on the far side of `h`, so `cost(z, q)` is at least
//! `cost(z, h) + cost(h, q)` (Lemire, 2009). The first part belongs to the row. The second is at
//! least the distance of `q` from the range of the `h` in its band, which belongs to the column.

use fearless_simd::{SimdInto, f32x16, prelude::*};

use super::super::lanes::{Group, LANES, Row};
use super::{Query, Question, Term};
use crate::kernels::sdtw::CellCost;

/// Gives `visit` each index below `length`, with the `join` of the items within `radius` of it.
///
/// Every such run is the end of one block of its width and the start of the next, so each item is
/// joined three times, whatever the radius (van Herk, 1992). `ends` is scratch memory.
#[inline(always)]
pub fn for_each_range<T: Copy>(
    (length, radius): (usize, usize),
    ends: &mut Vec<T>,
    item: impl Fn(usize) -> T,
    join: impl Fn(T, T) -> T,
    mut visit: impl FnMut(usize, T),
) {
    let width = 2 * radius + 1;
    ends.resize(width.min(length), item(0));
    for first in (0..length).step_by(width) {
        let (count, pivot) = (width.min(length - first), (first + radius).min(length - 1));
        let mut joined = item(pivot);
        for at in (first + count).saturating_sub(radius)..pivot {
            joined = join(joined, item(at));
        }
        for index in (0..count).rev() {
            joined = join(joined, item((first + index).saturating_sub(radius)));
            ends[index] = joined;
        }
        joined = item(pivot);
        for (index, &end) in (first..).zip(&ends[..count]) {
            joined = join(joined, item((index + radius).min(length - 1)));
            visit(index, join(end, joined));
        }
    }
}

/// `sum` plus the absolute or squared distance of `x` from the range `lower..=upper`.
#[inline(always)]
pub fn add_distance<S: Simd>(
    cost: CellCost,
    x: f32x16<S>,
    [lower, upper]: [impl SimdInto<f32x16<S>, S>; 2],
    sum: f32x16<S>,
) -> f32x16<S> {
    let d = x - x.max(lower).min(upper);
    if cost == CellCost::Absolute { d.abs() + sum } else { d.mul_add(d, sum) }
}

const HALF: usize = LANES / 2;

#[inline(always)]
pub fn load<S: Simd>(simd: S, row: &Row, half: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &row.0[half * HALF..][..HALF])
}

#[inline(always)]
fn halves<S: Simd>(simd: S, row: &Row) -> [f32x16<S>; 2] {
    [load(simd, row, 0), load(simd, row, 1)]
}

#[inline(always)]
pub fn store<S: Simd>(vector: f32x16<S>, row: &mut Row, half: usize) {
    vector.store_slice(&mut row.0[half * HALF..][..HALF]);
}

/// The least that a path pays from each row on, and besides that from each column on.
#[derive(Default)]
pub struct Remainders {
    rows: Vec<Row>,
    columns: Vec<Row>,
}

impl Remainders {
    #[inline(always)]
    pub fn compute<S: Simd>(&mut self, simd: S, question: Question, query: &Query, group: &Group) {
        let (length, channels) = (question.length, question.comparison.channels);
        let (cost, zeros) = (question.comparison.rule().cost, [f32x16::splat(simd, 0.0); 2]);
        let [rows, columns] = [&mut self.rows, &mut self.columns].map(|parts| {
            parts.resize(length + 1, Row([0.0; LANES]));
            &mut parts[..length]
        });
        let mut ends = Vec::new();
        for (channel, envelope) in query.envelope.chunks_exact(length).enumerate() {
            let (window, samples) = (&group.samples[channel..], &query.samples[channel..]);
            for_each_range(
                (length, question.radius()),
                &mut ends,
                #[inline(always)]
                |row| {
                    let Term { lower, upper, .. } = envelope[row];
                    let [low, high] = halves(simd, &window[row * channels]);
                    [[low.max(lower).min(upper), high.max(lower).min(upper)]; 2]
                },
                #[inline(always)]
                |[a, b], [c, d]| {
                    [[a[0].min(c[0]), a[1].min(c[1])], [b[0].max(d[0]), b[1].max(d[1])]]
                },
                #[inline(always)]
                |at, [least, most]| {
                    let (Term { lower, upper, .. }, z) =
                        (envelope[at], halves(simd, &window[at * channels]));
                    let q = f32x16::splat(simd, samples[at * channels]);
                    let (row, column) = (&mut rows[at], &mut columns[at]);
                    let [of_row, of_column] = match channel {
                        0 => [zeros; 2],
                        _ => [halves(simd, row), halves(simd, column)],
                    };
                    for half in 0..2 {
                        store(add_distance(cost, z[half], [lower, upper], of_row[half]), row, half);
                        let range = [least[half], most[half]];
                        store(add_distance(cost, q, range, of_column[half]), column, half);
                    }
                },
            );
        }
        let (mut of_rows, mut of_columns) = (zeros, zeros);
        for (row, column) in rows.iter_mut().zip(columns).rev() {
            for half in 0..2 {
                // Under a root the two parts do not add up, so the columns' is left out.
                if cost == CellCost::Euclidean {
                    of_rows[half] += load(simd, row, half).sqrt();
                } else {
                    of_rows[half] += load(simd, row, half);
                    of_columns[half] += load(simd, column, half);
                }
                store(of_rows[half], row, half);
                store(of_columns[half], column, half);
            }
        }
    }

    /// A bit for each lane whose bound is `limit` or less, once `group` has crossed `columns`.
    #[inline(always)]
    pub fn hopeful<S: Simd>(
        &self,
        simd: S,
        (group, radius): (&Group, usize),
        columns: usize,
        limit: f32,
    ) -> u32 {
        let mut lanes = 0;
        for half in 0..2 {
            let mut least = load(simd, &self.rows[0], half);
            if let Some(last) = columns.checked_sub(1) {
                // The path leaves the latest column from one of its cells in the band.
                least = f32x16::splat(simd, f32::INFINITY);
                for row in last.saturating_sub(radius)..group.column().len().min(columns + radius) {
                    let cell = load(simd, &group.column()[row], half);
                    least = least.min(cell + load(simd, &self.rows[row + 1], half));
                }
            }
            let bound = least + load(simd, &self.columns[columns], half);
            lanes |= (bound.simd_le(limit).to_bitmask() as u32) << (half * HALF);
        }
        lanes
    }
}
