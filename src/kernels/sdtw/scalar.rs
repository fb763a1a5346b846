//! The definition of the recurrence, written to be read. Every other version gives these bytes.
//!
//! Row `i` is a query sample, column `j` a reference sample, and `P` the penalty:
//!
//! ```text
//! D[i][j] = cost(q[i], r[j]) + min(D[i-1][j-1], D[i-1][j] + P, D[i][j-1] + P)
//!                                  diagonal     up             left
//! ```
//!
//! With a stretch limit of 2, a step up or left must follow a diagonal one. So each cell also
//! keeps `E`, the cheapest path that has just taken that. [`Sources`] extends this to 3 and 4.
//!
//! ```text
//! E[i][j] = cost(q[i], r[j]) + D[i-1][j-1]
//! D[i][j] = cost(q[i], r[j]) + min(D[i-1][j-1], E[i-1][j] + P, E[i][j-1] + P)
//! ```

use std::hint::select_unpredictable;
use std::ops::Range;

use super::{Cost, Scoring, Sources};
use crate::signals::Samples;

const INFINITY: f32 = f32::INFINITY;

/// The neighbour that a path comes from, and which of that neighbour's ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Diagonal,
    Up(u8),
    Left(u8),
}

impl Step {
    /// The row, column and way that this step leads back to; `None` if that is above the matrix.
    pub fn back_from(self, row: usize, column: usize) -> Option<(usize, usize, usize)> {
        let row_above = row.checked_sub(1);
        Some(match self {
            Self::Diagonal => (row_above?, column - 1, 0),
            Self::Up(way) => (row_above?, column, way.into()),
            Self::Left(way) => (row, column - 1, way.into()),
        })
    }
}

/// The cheapest step into one way of a cell, and the cost so far. Among equals the diagonal wins,
/// then up. `up` and `left` give the ways of those neighbours.
#[inline(always)]
pub fn cheapest_step(
    sources: Sources,
    penalty: f32,
    diagonal: f32,
    up: impl Fn(usize) -> f32,
    left: impl Fn(usize) -> f32,
) -> (f32, Step) {
    let up = sources.up.map(|way| (up(way) + penalty, Step::Up(way as u8)));
    let left = sources.left.map(|way| (left(way) + penalty, Step::Left(way as u8)));
    let mut best = (diagonal, Step::Diagonal);
    for other in [up, left].into_iter().flatten() {
        best = select_unpredictable(other.0 < best.0, other, best);
    }
    best
}

/// `so_far` plus the cost of pairing `q` with `r`. A gap costs infinity.
#[inline(always)]
pub fn add_cost(cost: Cost, q: &[f32], r: &[f32], so_far: f32) -> f32 {
    let differences = q.iter().zip(r).map(|(q, r)| q - r);
    let add_square = |sum: f32, d: f32| d.mul_add(d, sum);
    let total = match cost {
        Cost::Squared | Cost::Cosine => differences.fold(so_far, add_square),
        Cost::Euclidean if q.len() > 1 => differences.fold(0.0, add_square).sqrt() + so_far,
        Cost::Absolute | Cost::Euclidean => differences.fold(so_far, |sum, d| d.abs() + sum),
    };
    if total.is_nan() { INFINITY } else { total }
}

/// One way of one cell.
#[derive(Clone, Copy, Debug)]
pub struct Way {
    pub cost: f32,
    pub step: Step,
    /// The column in which its path begins.
    pub start: usize,
}

/// Visits every cell, column by column, with its row, its column and its ways.
/// Cells for which `is_allowed` is false are infinite.
pub fn fill(
    query: Samples,
    reference: Samples,
    scoring: Scoring,
    is_allowed: impl Fn(usize, usize) -> bool,
    visit: impl FnMut(usize, usize, &[Way]),
) {
    match scoring.ways() {
        1 => fill_ways::<1>(query, reference, scoring, is_allowed, visit),
        2 => fill_ways::<2>(query, reference, scoring, is_allowed, visit),
        4 => fill_ways::<4>(query, reference, scoring, is_allowed, visit),
        _ => fill_ways::<6>(query, reference, scoring, is_allowed, visit),
    }
}

fn fill_ways<const WAYS: usize>(
    query: Samples,
    reference: Samples,
    scoring: Scoring,
    is_allowed: impl Fn(usize, usize) -> bool,
    mut visit: impl FnMut(usize, usize, &[Way]),
) {
    let border = |cost, start| [Way { cost, step: Step::Diagonal, start }; WAYS];
    let sources: [Sources; WAYS] = std::array::from_fn(|way| scoring.sources(way));
    let mut column = vec![border(INFINITY, 0); query.len()];
    for (j, r) in reference.iter().enumerate() {
        let mut up = border(scoring.mode.row_above(), j);
        let mut diagonal = if j == 0 { border(0.0, j)[0] } else { up[0] };
        for (i, (q, left)) in query.iter().zip(&mut column).enumerate() {
            let mut cell = border(INFINITY, j);
            for (way, sources) in cell.iter_mut().zip(sources).filter(|_| is_allowed(i, j)) {
                let (so_far, step) = cheapest_step(
                    sources,
                    scoring.penalty,
                    diagonal.cost,
                    |way| up[way].cost,
                    |way| left[way].cost,
                );
                let start = match step {
                    Step::Diagonal => diagonal.start,
                    Step::Up(way) => up[usize::from(way)].start,
                    Step::Left(way) => left[usize::from(way)].start,
                };
                *way = Way { cost: add_cost(scoring.cost, q, r, so_far), step, start };
            }
            visit(i, j, &cell);
            (diagonal, up, *left) = (left[0], cell, cell);
        }
    }
}

/// The cost and span of the cheapest path, the earliest to end among equals, if any is finite.
pub fn best(query: Samples, reference: Samples, scoring: Scoring) -> Option<(f32, Range<usize>)> {
    let (last_row, mut best) = (query.len() - 1, (INFINITY, 0..0));
    fill(
        query,
        reference,
        scoring,
        |_, _| true,
        |i, j, ways| {
            if i == last_row && ways[0].cost < best.0 {
                best = (ways[0].cost, ways[0].start..j + 1);
            }
        },
    );
    Some(best).filter(|best| best.0 < INFINITY)
}

/// The cost of every cell, row after row.
pub fn matrix(query: Samples, reference: Samples, scoring: Scoring) -> Vec<f32> {
    let columns = reference.len();
    let mut costs = vec![0.0; query.len() * columns];
    fill(
        query,
        reference,
        scoring,
        |_, _| true,
        |i, j, ways| costs[i * columns + j] = ways[0].cost,
    );
    costs
}

/// Each `[row, column]` of the cheapest path to the last cell, which must be finite.
pub fn path(
    query: Samples,
    reference: Samples,
    scoring: Scoring,
    is_allowed: impl Fn(usize, usize) -> bool,
) -> Vec<[usize; 2]> {
    let (rows, mut steps) = (query.len(), Vec::new());
    fill(query, reference, scoring, is_allowed, |_, _, ways| {
        steps.extend(ways.iter().map(|way| way.step));
    });
    let (mut path, mut at) = (Vec::new(), Some((rows - 1, reference.len() - 1, 0)));
    while let Some((i, j, way)) = at {
        path.push([i, j]);
        at = steps[(j * rows + i) * scoring.ways() + way].back_from(i, j);
    }
    path.reverse();
    path
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Tries every path on from `at`, at which the samples have been paired `uses` times so far.
    fn cheapest(q: &[f32], r: &[f32], at: [usize; 2], uses: [usize; 2], limit: usize) -> f32 {
        let [i, j] = at;
        if i == q.len() || j == r.len() || uses[0] > limit || uses[1] > limit {
            return INFINITY;
        }
        let rest = match at == [q.len() - 1, r.len() - 1] {
            true => 0.0,
            false => cheapest(q, r, [i + 1, j + 1], [1, 1], limit)
                .min(1.0 + cheapest(q, r, [i + 1, j], [1, uses[1] + 1], limit))
                .min(1.0 + cheapest(q, r, [i, j + 1], [uses[0] + 1, 1], limit)),
        };
        (q[i] - r[j]).powi(2) + rest
    }

    #[test]
    fn the_ways_find_the_cheapest_of_all_paths_within_the_stretch_limit() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        for stretch in [None, Some(1), Some(2), Some(3), Some(4)].repeat(200) {
            let [q, r] = [(); 2].map(|()| {
                Vec::from_iter((0..rng.random_range(1..8)).map(|_| rng.random_range(0..6) as f32))
            });
            let [query, reference] = [&q, &r].map(|values| Samples { values, channels: 1 });
            let costs =
                matrix(query, reference, Scoring { penalty: 1.0, stretch, ..Scoring::default() });
            let expected = cheapest(&q, &r, [0, 0], [1, 1], stretch.unwrap_or(usize::MAX));
            assert_eq!(costs.last(), Some(&expected), "{q:?} {r:?} {stretch:?}");
        }
    }
}
