//! Remarks on a search that runs as asked, but perhaps not as meant.

use super::plot::extremes;
use crate::{Match, SearchOptions, Signals};

/// What is odd about searching for `queries` in `reference`.
pub fn on_input(queries: &Signals, reference: &[f32], is_normalized: bool) -> Vec<String> {
    let mut notes = Vec::new();
    let longer = queries.iter().filter(|query| query.len() > reference.len()).count();
    if longer > 0 {
        notes.push(format!(
            "{} longer than the reference ({} samples); aligned as given, never swapped",
            subject(longer, queries, "is", "are"),
            reference.len()
        ));
    }
    // Where the ranges meet, as they mostly do, this ends within a few samples.
    let all_below = |low: &[f32], high: &[f32]| {
        let (mut top, mut bottom) = (f32::NEG_INFINITY, f32::INFINITY);
        (0..low.len().max(high.len())).all(|index| {
            top = low.get(index).map_or(top, |value| value.max(top));
            bottom = high.get(index).map_or(bottom, |value| value.min(bottom));
            top < bottom
        })
    };
    let samples = queries.samples();
    if !is_normalized && (all_below(samples, reference) || all_below(reference, samples)) {
        let [queries, reference] = [samples, reference].map(|values| {
            let (low, high) = extremes(values);
            format!("{low:?} to {high:?}")
        });
        notes.push(format!(
            "the ranges of the queries ({queries}) and the reference ({reference}) do not meet; \
             --normalize puts them on one scale"
        ));
    }
    notes
}

/// What is odd about the `matches` of `queries`.
pub fn on_matches(queries: &Signals, matches: &[Match], options: &SearchOptions) -> Vec<String> {
    const COLLAPSE: usize = 10;
    let mut notes = Vec::new();
    let best = || matches.iter().filter(|found| found.rank == 1);
    let unmatched = queries.count() - best().count();
    if unmatched > 0 {
        let subject = subject(unmatched, queries, "has", "have");
        notes.push(format!("{subject} no match within --max-cost"));
    }
    let is_collapsed =
        |found: &&Match| (found.end - found.start) * COLLAPSE <= queries.get(found.query).len();
    let collapsed = best().filter(is_collapsed).count();
    if collapsed > 0 && options.penalty == 0.0 {
        notes.push(format!(
            "{} best on a span {COLLAPSE} or more times as short; --penalty discourages that",
            subject(collapsed, queries, "fits", "fit")
        ));
    }
    notes
}

fn subject(count: usize, queries: &Signals, singular: &str, plural: &str) -> String {
    match (count, queries.count()) {
        (_, 1) => format!("the query {singular}"),
        (1, all) => format!("1 of {all} queries {singular}"),
        (_, all) => format!("{count} of {all} queries {plural}"),
    }
}
