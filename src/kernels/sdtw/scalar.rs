//! The definition of subsequence DTW, written to be read. Every other version gives these bytes.
//!
//! ```text
//! D[0][j] = cost(q[0], r[j])
//! D[i][j] = cost(q[i], r[j]) + min(D[i-1][j-1], D[i-1][j] + P, D[i][j-1] + P)
//! ```

use std::ops::Range;

use super::{Cost, Scoring};
use crate::search::{Match, SearchOptions};

/// The neighbour that a cell's best path comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// `[i-1][j-1]`
    Diagonal,
    /// `[i-1][j]`
    Up,
    /// `[i][j-1]`
    Left,
}

/// One cell from its three neighbours. Among equals the diagonal wins, then up.
#[inline]
pub fn cell(scoring: Scoring, q: f32, r: f32, diagonal: f32, up: f32, left: f32) -> (f32, Step) {
    let mut best = (diagonal, Step::Diagonal);
    for other in [(up + scoring.penalty, Step::Up), (left + scoring.penalty, Step::Left)] {
        best = std::hint::select_unpredictable(other.0 < best.0, other, best);
    }
    let d = q - r;
    let total = match scoring.cost {
        Cost::Squared => d.mul_add(d, best.0),
        Cost::Absolute => d.abs() + best.0,
    };
    (total, best.1)
}

/// Visits every cell `(i, j)` with its step, column by column, and gives the last row.
fn fill(
    query: &[f32],
    reference: &[f32],
    scoring: Scoring,
    mut visit: impl FnMut(usize, usize, Step),
) -> Vec<f32> {
    let mut column = vec![f32::INFINITY; query.len()];
    let mut last_row = Vec::with_capacity(reference.len());
    for (j, &r) in reference.iter().enumerate() {
        // A row of zeros above the matrix lets a match start anywhere.
        let (mut diagonal, mut up) = (0.0, 0.0);
        for (i, &q) in query.iter().enumerate() {
            let left = column[i];
            let (total, step) = cell(scoring, q, r, diagonal, up, left);
            visit(i, j, step);
            (diagonal, up, column[i]) = (left, total, total);
        }
        last_row.push(up);
    }
    last_row
}

/// The cost and the exclusive end of the best match: the earliest minimum of the last row.
pub fn best_end(query: &[f32], reference: &[f32], scoring: Scoring) -> (f32, usize) {
    earliest_minimum(&last_row(query, reference, scoring))
}

/// The cost of the best match that ends at each sample of the reference.
pub fn last_row(query: &[f32], reference: &[f32], scoring: Scoring) -> Vec<f32> {
    fill(query, reference, scoring, |_, _, _| ())
}

fn earliest_minimum(costs: &[f32]) -> (f32, usize) {
    let last = (1..costs.len()).fold(0, |best, j| if costs[j] < costs[best] { j } else { best });
    (costs[last], last + 1)
}

/// The cost and span of the best match.
pub fn best(query: &[f32], reference: &[f32], scoring: Scoring) -> (f32, Range<usize>) {
    // Where the best path to each cell of the latest column starts.
    let (mut starts, mut diagonal) = (vec![0; query.len()], 0);
    let mut last_starts = Vec::with_capacity(reference.len());
    let costs = fill(query, reference, scoring, |i, j, step| {
        let start = match step {
            _ if i == 0 => j,
            Step::Diagonal => diagonal,
            Step::Up => starts[i - 1],
            Step::Left => starts[i],
        };
        diagonal = std::mem::replace(&mut starts[i], start);
        if i + 1 == query.len() {
            last_starts.push(start);
        }
    });
    let (cost, end) = earliest_minimum(&costs);
    (cost, last_starts[end - 1]..end)
}

/// The matches of query number `index`, from the whole matrix of steps.
pub fn search(
    index: usize,
    query: &[f32],
    reference: &[f32],
    options: &SearchOptions,
) -> Vec<Match> {
    let rows = query.len();
    let mut steps = Vec::with_capacity(rows * reference.len());
    let costs = fill(query, reference, options.scoring(), |_, _, step| steps.push(step));
    let mut ends: Vec<usize> =
        (0..costs.len()).filter(|&j| costs[j] <= options.cost_limit()).collect();
    ends.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));

    let mut kept: Vec<Match> = Vec::new();
    for last in ends {
        if kept.len() == options.match_limit() {
            break;
        }
        let (mut i, mut j) = (rows - 1, last);
        let mut path = vec![[i, j]];
        while i > 0 {
            (i, j) = match steps[j * rows + i] {
                Step::Diagonal => (i - 1, j - 1),
                Step::Up => (i - 1, j),
                Step::Left => (i, j - 1),
            };
            path.push([i, j]);
        }
        path.reverse();
        let (start, end) = (j, last + 1);
        if kept.iter().all(|other| other.end <= start || end <= other.start) {
            let path = options.path.then_some(path);
            kept.push(Match {
                query: index,
                rank: kept.len() + 1,
                start,
                end,
                reference: 0,
                cost: costs[last],
                wide_cost: costs[last].into(),
                path,
            });
        }
    }
    kept
}
