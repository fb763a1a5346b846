//! Decides which queries a finished read gets, round by round.

use std::{cmp::Reverse, ops::Range};

use super::findings::Findings;
use super::options::{LEAST_EVENTS, MOST_CANDIDATES, MOST_EVENTS};
use super::reference::whole_steps;
use super::trace::ADAPTER_EVENTS;
use crate::Match;

/// The shares of a read between which its first query lies. That is far from the adapters at both
/// ends, and most likely in the longer part of a chimera. A long read gets the lower share, since
/// its second half is often the complementary strand.
const FIRST_SHARES: (f64, f64) = (0.4, 0.55);
/// Between them it lies this many events in: past any usual stall, adapter, barcode or poly(A).
const FIRST_EVENT: usize = 500;
/// Where the further ones lie, for chimeras and for reads that only partly cover the reference.
const FURTHER_SHARES: [f64; 5] = [0.06, 0.22, 0.58, 0.75, 0.92];
/// The last try, for a noisy read, is this many times longer.
const LONGER: usize = 3;
/// The rest of a placed read is given up after this many rounds in a row that place no more of it.
const IDLE_ROUNDS: usize = 2;
/// Each round asks about this many of the stretches that are left, at most.
const STRETCHES_PER_ROUND: usize = 4;
const MOST_ROUNDS: usize = 12;
/// The matches of a query that are extended, unless all of them turn out to be copies.
pub const CANDIDATES: usize = 3;

/// A run of a read's events to search for.
#[derive(Clone, Debug)]
pub struct Query {
    pub events: Range<usize>,
    /// How many of its matches are wanted.
    pub top: usize,
}

impl Query {
    /// The `wanted` events that are nearest to event `centre`, or as many as the read has.
    pub fn around(centre: usize, wanted: usize, read: &Findings) -> Option<Self> {
        let (start, end) = (read.trace.start, read.trace.events.len());
        if end - start < LEAST_EVENTS {
            return None;
        }
        let length = if wanted <= end - start { wanted } else { whole_steps(end - start) };
        let first = centre.saturating_sub(length / 2).clamp(start, end - length);
        Some(Self { events: first..first + length, top: CANDIDATES })
    }
}

/// One read on its way through the rounds.
pub struct Attempts<'a> {
    pub findings: Findings<'a>,
    rounds: usize,
    tried: Vec<Range<usize>>,
    /// Queries that lie in a repeat with more copies than were asked for.
    crowded: Vec<Range<usize>>,
    /// The most events that had a place after any round, and the rounds since.
    explained: usize,
    idle_rounds: usize,
}

impl<'a> Attempts<'a> {
    pub fn new(findings: Findings<'a>) -> Self {
        Self {
            findings,
            rounds: 0,
            tried: Vec::new(),
            crowded: Vec::new(),
            explained: 0,
            idle_rounds: 0,
        }
    }

    /// The queries of the next round; none once the answer is final.
    pub fn queries(&mut self) -> Vec<Query> {
        let explained = self.findings.explained();
        let usual = self.findings.query_events();
        let longer =
            (LONGER * usual).min(self.findings.reference.longest_query()).clamp(usual, MOST_EVENTS);
        let (centres, length) = match self.rounds {
            MOST_ROUNDS.. => return Vec::new(),
            _ if !explained.is_empty() => (self.in_the_rest(explained), usual),
            0 => (vec![self.first_centre()], usual),
            1 => (FURTHER_SHARES.map(|share| self.at_share(share)).to_vec(), usual),
            2 => (vec![self.first_centre()], longer),
            _ => return Vec::new(),
        };
        self.rounds += 1;
        let crowded = self.crowded.drain(..).map(|events| Query { events, top: MOST_CANDIDATES });
        let mut queries: Vec<Query> = crowded.collect();
        for centre in centres {
            let query = Query::around(centre, length, &self.findings);
            if let Some(query) = query.filter(|query| self.is_new(&query.events)) {
                self.tried.push(query.events.clone());
                queries.push(query);
            }
        }
        if queries.is_empty() {
            // A short read may have no further short queries, and yet a longer one.
            return if self.rounds < 3 { self.queries() } else { self.give_up() };
        }
        queries
    }

    /// Takes the matches of one of those queries.
    pub fn record(&mut self, query: &Query, in_genome: &[Match], in_decoy: &[Match]) {
        let may_be_more = self.findings.record(&query.events, in_genome, in_decoy);
        if may_be_more && in_genome.len() == query.top && query.top < MOST_CANDIDATES {
            self.crowded.push(query.events.clone());
        }
    }

    fn give_up(&mut self) -> Vec<Query> {
        self.rounds = MOST_ROUNDS;
        Vec::new()
    }

    /// The middles of the longest stretches that have neither a place nor had a query.
    fn in_the_rest(&mut self, mut taken: Vec<Range<usize>>) -> Vec<usize> {
        let explained = taken.iter().map(Range::len).sum();
        self.idle_rounds = if explained > self.explained { 0 } else { self.idle_rounds + 1 };
        self.explained = self.explained.max(explained);
        if self.idle_rounds >= IDLE_ROUNDS {
            return Vec::new();
        }
        let (start, end) = (self.findings.trace.start, self.findings.trace.events.len());
        taken.extend(self.tried.iter().cloned());
        taken.push(end..end);
        taken.sort_by_key(|events| events.start);
        let (mut free, mut from) = (Vec::new(), start);
        for events in taken {
            free.push(from..events.start);
            from = from.max(events.end);
        }
        free.retain(|events| events.len() > ADAPTER_EVENTS);
        free.sort_by_key(|events| Reverse(events.len()));
        free.iter()
            .take(STRETCHES_PER_ROUND)
            .map(|events| events.start.midpoint(events.end))
            .collect()
    }

    fn first_centre(&self) -> usize {
        let (earliest, latest) = (self.at_share(FIRST_SHARES.0), self.at_share(FIRST_SHARES.1));
        (self.findings.trace.start + FIRST_EVENT).clamp(earliest, latest)
    }

    /// The event at `share` of the way from the adapter to the end.
    fn at_share(&self, share: f64) -> usize {
        let trace = &self.findings.trace;
        trace.start + ((trace.events.len() - trace.start) as f64 * share) as usize
    }

    /// Whether a quarter or more of `events` lies outside each earlier query.
    fn is_new(&self, events: &Range<usize>) -> bool {
        self.tried.iter().all(|earlier| {
            let shared = events.start.max(earlier.start)..events.end.min(earlier.end);
            4 * shared.len() <= 3 * events.len()
        })
    }
}
