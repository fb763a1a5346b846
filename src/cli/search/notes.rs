//! Remarks on a search that runs as asked, but perhaps not as meant.

use sdtw::{Match, SearchOptions, Signals};

use super::chart::extremes;
use crate::cli::common::note;

pub fn on_input(queries: &Signals, reference: &[f32], is_normalized: bool) {
    let longer = queries.iter().filter(|query| query.len() > reference.len()).count();
    if longer > 0 {
        note(format_args!(
            "note: {} longer than the reference ({} samples); aligned as given, never swapped",
            subject(longer, queries, "is", "are"),
            reference.len()
        ));
    }
    if is_normalized {
        return;
    }
    let (low, high) = extremes(queries.samples());
    // Where the ranges meet, as they mostly do, both scans end at once.
    if reference.iter().all(|&value| value < low) || reference.iter().all(|&value| value > high) {
        let (reference_low, reference_high) = extremes(reference);
        note(format_args!(
            "note: the ranges of the queries ({low:?} to {high:?}) and the reference \
             ({reference_low:?} to {reference_high:?}) do not meet; --normalize puts them on one scale"
        ));
    }
}

pub fn on_matches(queries: &Signals, matches: &[Match], options: &SearchOptions) {
    const COLLAPSE: usize = 10;
    let best = || matches.iter().filter(|found| found.rank == 1);
    let unmatched = queries.count() - best().count();
    if unmatched > 0 {
        let subject = subject(unmatched, queries, "has", "have");
        note(format_args!("note: {subject} no match within --max-cost"));
    }
    let is_collapsed =
        |found: &&Match| (found.end - found.start) * COLLAPSE <= queries.get(found.query).len();
    let collapsed = best().filter(is_collapsed).count();
    if collapsed > 0 && options.penalty == 0.0 {
        note(format_args!(
            "note: {} best on a span {COLLAPSE} or more times as short; --penalty discourages that",
            subject(collapsed, queries, "fits", "fit")
        ));
    }
}

fn subject(count: usize, queries: &Signals, singular: &str, plural: &str) -> String {
    match (count, queries.count()) {
        (_, 1) => format!("the query {singular}"),
        (1, all) => format!("1 of {all} queries {singular}"),
        (_, all) => format!("{count} of {all} queries {plural}"),
    }
}
