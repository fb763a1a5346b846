//! The definition of a query's matches, written to be read. Every search gives these bytes.

use std::ops::Range;

use super::Match;
use super::options::Goal;
use crate::kernels::sdtw::scalar;
use crate::signals::Samples;

/// Columns of one reference that no match has taken, and the best path in them.
struct Free {
    reference: usize,
    columns: Range<usize>,
    cost: f32,
    span: Range<usize>,
}

/// The matches of query number `index`. The signals are as the kernels compare them.
pub fn search(index: usize, query: Samples, references: &[Samples], goal: &Goal) -> Vec<Match> {
    let free = |reference: usize, columns: Range<usize>| {
        let samples = references[reference].part(columns.clone());
        let (cost, span) = scalar::best(query, samples, goal.scoring)?;
        let span = columns.start + span.start..columns.start + span.end;
        (cost <= goal.most_cost).then_some(Free { reference, columns, cost, span })
    };
    let mut candidates: Vec<Free> =
        (0..references.len()).filter_map(|at| free(at, 0..references[at].len())).collect();
    let mut matches = Vec::new();
    while matches.len() < goal.most_matches {
        let order = |free: &Free| (free.cost.to_bits(), free.reference, free.span.end);
        let Some(best) = (0..candidates.len()).min_by_key(|&at| order(&candidates[at])) else {
            break;
        };
        let Free { reference, columns, cost, span } = candidates.swap_remove(best);

        let taken = goal.taken_by(span.clone());
        candidates.extend(free(reference, columns.start..taken.start));
        candidates.extend(free(reference, taken.end..columns.end));
        let path = goal.wants_paths.then(|| {
            let samples = references[reference].part(columns.start..span.end);
            let path = scalar::path(query, samples, goal.scoring, |_, _| true);
            path.into_iter().map(|[row, column]| [row, columns.start + column]).collect()
        });
        let wide_cost = goal.scale.to_user(cost);
        matches.push(Match {
            query: index,
            rank: matches.len() + 1,
            start: span.start,
            end: span.end,
            reference,
            cost: wide_cost as f32,
            wide_cost,
            path,
        });
    }
    matches
}
