//! Remarks on a search that runs as asked, but perhaps not as meant.

use super::track::{Extent, Track};
use super::{Caller, drift};
use crate::nanopore::Reference;
use crate::{Cost, Match, Normalization, SearchOptions, Signals};

/// A best match this many times as short as its query has collapsed.
const COLLAPSE: usize = 10;

/// What is odd about `references`, whatever is searched in them.
pub(crate) fn on_references(caller: Caller, references: &Signals, flattens: bool) -> Vec<String> {
    let mut notes = Vec::from_iter(on_gaps(references.count_gaps(), references.total_length()));
    if flattens {
        notes.push(format!(
            "the reference's range is so much larger than its steps that, normalized, float32 cannot tell most \
             neighbouring samples apart; {} keeps that detail",
            caller.choice("normalize", "rolling")
        ));
    }
    notes
}

/// That `gaps` of `all` reference samples are missing, if any are.
pub(crate) fn on_gaps(gaps: usize, all: usize) -> Option<String> {
    let (verb, rest) = if gaps == 1 { ("is", "that gap") } else { ("are", "those gaps") };
    (gaps > 0).then(|| {
        format!("{gaps} of {all} reference samples {verb} missing; no match touches {rest}")
    })
}

/// A search, as far as notes need to know it.
pub(crate) struct SearchNotes<'a> {
    pub caller: Caller,
    /// Without padding.
    pub queries: &'a Signals<'a>,
    /// As they were given.
    pub references: &'a Signals<'a>,
    pub normalization: Normalization,
    pub options: &'a SearchOptions,
}

impl SearchNotes<'_> {
    /// What is odd about the input.
    pub fn before(&self) -> impl Iterator<Item = String> {
        [self.longer_queries(), self.ranges_apart(), self.drift()].into_iter().flatten()
    }

    /// What is odd about the matches.
    pub fn after(&self, matches: &[Match]) -> impl Iterator<Item = String> {
        self.unmatched(matches).into_iter().chain([self.collapsed(matches)]).flatten()
    }

    fn has_windows(&self) -> bool {
        matches!(self.normalization, Normalization::Window { .. })
    }

    fn longer_queries(&self) -> Option<String> {
        if self.has_windows() {
            return None;
        }
        let longest = lengths(self.references).max()?;
        let longer = lengths(self.queries).filter(|&length| length > longest).count();
        let subject = self.subject(longer, "is", "are")?;
        let which = if self.references.count() == 1 { "the" } else { "the longest" };
        Some(format!(
            "{subject} longer than {which} reference ({longest} samples); aligned as given, never \
             swapped"
        ))
    }

    fn ranges_apart(&self) -> Option<String> {
        if self.normalization != Normalization::None || self.options.cost == Cost::Cosine {
            return None;
        }
        let channels = self.references.channels().min(self.queries.channels());
        let (channel, [queries, references]) =
            (0..channels).find_map(|channel| Some((channel, self.ranges_if_apart(channel)?)))?;
        let place = if channels > 1 { format!("in channel {channel}, ") } else { String::new() };
        Some(format!(
            "{place}the ranges of the queries ({queries}) and the reference ({references}) do not \
             meet; {} puts them on one scale",
            self.caller.switch("normalize")
        ))
    }

    /// Where the ranges meet, as they mostly do, this ends within the first runs of samples.
    fn ranges_if_apart(&self, channel: usize) -> Option<[String; 2]> {
        let zero = self.references.origin(0, channel);
        let mut runs = [self.queries, self.references].map(|it| run_extents(it, channel, zero));
        let mut extents = [Extent::EMPTY; 2];
        while !extents[0].meets(extents[1]) {
            let next = runs.each_mut().map(Iterator::next);
            if next.iter().all(Option::is_none) {
                let text = |Extent { low, high }| {
                    format!("{} to {}", shortest(low + zero), shortest(high + zero))
                };
                return (!extents[1].is_empty()).then(|| extents.map(text));
            }
            extents = [0, 1].map(|side| extents[side].join(next[side].unwrap_or(Extent::EMPTY)));
        }
        None
    }

    fn drift(&self) -> Option<String> {
        let length = self.queries.total_length() / self.queries.count();
        let drifts =
            self.normalization == Normalization::Global && drift::drifts(self.references, length);
        drifts.then(|| {
            let [rolling, window] =
                ["rolling", "window"].map(|it| self.caller.choice("normalize", it));
            format!(
                "the reference's level or size varies along it, and {} scales it as a whole; \
                 {rolling} follows a drifting baseline, and {window} finds a copy at any level and \
                 scale",
                self.caller.switch("normalize")
            )
        })
    }

    /// A note on the queries for which there is no room, and one on those that cost too much.
    fn unmatched(&self, matches: &[Match]) -> [Option<String>; 2] {
        let unmatched = self.queries.count() - best(matches).count();
        if unmatched == 0 {
            return [None, None];
        }
        let stretch = if self.has_windows() { Some(1) } else { self.options.stretch };
        let shortest_match = |length: usize| length.div_ceil(stretch.unwrap_or(length));
        let needs = || lengths(self.queries).map(shortest_match);
        let room = longest_run(self.references, needs().max().unwrap_or(1));
        let too_long = needs().filter(|&need| need > room).count();
        let no_room = self.subject(too_long, "has", "have").zip(stretch);
        let no_room = no_room.map(|(subject, stretch)| {
            let between = if self.references.has_gaps() { " without a gap" } else { "" };
            if self.has_windows() {
                return format!(
                    "{subject} no match: a window is as long as its query, and the longest run of \
                     reference samples{between} has {room}"
                );
            }
            format!(
                "{subject} no match: with {}, a run of {room} reference samples{between}, the \
                 longest there is, fits at most {} query samples",
                self.caller.amount("stretch", stretch),
                room * stretch
            )
        });
        let too_dear = self.subject(unmatched.saturating_sub(too_long), "has", "have");
        let limit = self.caller.option("max_cost");
        [no_room, too_dear.map(|subject| format!("{subject} no match within {limit}"))]
    }

    fn collapsed(&self, matches: &[Match]) -> Option<String> {
        if self.options.penalty != 0.0 || self.options.stretch.is_some() {
            return None;
        }
        let is_collapsed = |found: &&Match| {
            (found.end - found.start) * COLLAPSE <= self.queries.length(found.query)
        };
        let subject = self.subject(best(matches).filter(is_collapsed).count(), "fits", "fit")?;
        Some(format!(
            "{subject} best on a span {COLLAPSE} or more times as short; {} rules that out, and {} \
             discourages it",
            self.caller.option("stretch"),
            self.caller.option("penalty"),
        ))
    }

    /// "3 of 5 queries are", or `None` for no query.
    fn subject(&self, count: usize, singular: &str, plural: &str) -> Option<String> {
        match (count, self.queries.count()) {
            (0, _) => None,
            (_, 1) => Some(format!("the query {singular}")),
            (1, all) => Some(format!("1 of {all} queries {singular}")),
            (_, all) => Some(format!("{count} of {all} queries {plural}")),
        }
    }
}

fn best(matches: &[Match]) -> impl Iterator<Item = &Match> {
    matches.iter().filter(|found| found.rank == 1)
}

/// The most samples in a row that have no gap, or some number that is `enough`.
fn longest_run(signals: &Signals, enough: usize) -> usize {
    if !signals.has_gaps() {
        return lengths(signals).max().unwrap_or(0);
    }
    let (channels, mut longest) = (signals.channels(), 0);
    for signal in 0..signals.count() {
        let (values, mut run) = (signals.values(signal), 0);
        for first in (0..values.len()).step_by(channels) {
            let is_gap = (first..first + channels).any(|index| values.at(index).is_nan());
            run = if is_gap { 0 } else { run + 1 };
            longest = longest.max(run);
            if longest >= enough {
                return longest;
            }
        }
    }
    longest
}

fn lengths(signals: &Signals) -> impl Iterator<Item = usize> {
    (0..signals.count()).map(|signal| signals.length(signal))
}

/// The extent of one channel in each run of samples, signal after signal.
fn run_extents(signals: &Signals, channel: usize, zero: f64) -> impl Iterator<Item = Extent> {
    const RUN: usize = 256;
    (0..signals.count()).flat_map(move |signal| {
        let track = Track::new(signals, signal, channel, zero);
        (0..track.len()).step_by(RUN).map(move |first| track.extent(first..first + RUN))
    })
}

/// A float32 is not given more digits than it has.
fn shortest(value: f64) -> String {
    let narrow = value as f32;
    if f64::from(narrow) == value { format!("{narrow:?}") } else { format!("{value:?}") }
}

/// The contigs that no read can be placed on.
pub(crate) fn skipped_contigs(reference: &Reference) -> Option<String> {
    let (count, first) = (reference.skipped().len(), reference.skipped().next()?);
    Some(format!("skipped {count} contig(s) with too few known bases, first {}", first.name))
}
