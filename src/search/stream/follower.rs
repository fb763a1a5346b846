//! Decides the matches of one query.
//!
//! A path that is cheaper than all that overlap it is a match under `search`'s rule, whatever comes
//! later. The *leader* is the cheapest path since the last match. Once no open path can beat it, it
//! is a match, and the stretch before it is closed and can be searched. The samples after it are
//! then computed again, without the paths that overlap it:
//!
//! ```text
//! |-- last match --|   |---- 0.9 ----|                   the first leader, until
//!                                 |---- 0.4 ----|        a cheaper path overlaps it
//!                  |<- closed --->|             |<- computed again ->| now
//! ```

use std::ops::Range;

use super::column::{Column, Span, Tracer};
use super::skim::Suspects;

/// A run of the kernel has ragged ends, so a shorter one takes nearly as long.
const SHORTEST_RUN: usize = 64;

/// A match, after how many samples of the stream it was decided.
pub type Decided = (usize, Span);

pub struct Follower {
    /// It holds no path that overlaps a match.
    column: Column,
    /// Ends up to here have been looked at. It is ahead of the column only while there is no leader.
    judged: usize,
    /// Each end since the last match that was cheaper than all before it.
    records: Vec<Span>,
    /// Which of them leads, if there are any.
    leader: usize,
    /// The earliest time at which the next match can be decided.
    clock: usize,
    /// The most samples that the first of the records waits for.
    patience: usize,
    /// Whether times must be exact. They only serve to order the matches of different queries.
    is_timed: bool,
}

impl Follower {
    pub fn new(tracer: &Tracer, patience: usize, is_timed: bool) -> Self {
        let now = tracer.now();
        let column = tracer.fresh(now);
        Self { column, judged: now, records: Vec::new(), leader: 0, clock: now, patience, is_timed }
    }

    /// Whether it must trace, if the samples before `kept_from` are to be dropped.
    pub fn has_work(&mut self, suspects: Suspects, kept_from: usize) -> bool {
        let is_idle = self.records.is_empty() && suspects.next_from(self.judged).is_none();
        if is_idle {
            self.judged = suspects.end;
        }
        !is_idle || self.column.at < kept_from
    }

    /// Looks at all the samples that have come.
    pub fn follow(&mut self, tracer: &Tracer, suspects: Suspects, decided: &mut Vec<Decided>) {
        // About as long as a match usually waits.
        let wait = (tracer.query.len() / 2).max(SHORTEST_RUN);
        while self.judged < tracer.now() {
            if self.records.is_empty() {
                let Some(next) = suspects.next_from(self.judged) else { break };
                tracer.skip(&mut self.column, next);
            }
            let at = self.column.at;
            let deadline = self.records.first().map_or(at, |first| first.end) + self.patience;
            let to = suspects.end_of_run(at..at + 2 * wait) + wait;
            self.run(tracer, to.min(deadline).min(tracer.now()), decided);
        }
        self.judged = tracer.now();
    }

    /// Decides the rest, as the stream has ended.
    pub fn finish(&mut self, tracer: &Tracer, suspects: Suspects, decided: &mut Vec<Decided>) {
        while !self.records.is_empty() {
            self.clock = usize::MAX;
            self.settle(tracer, decided);
            self.follow(tracer, suspects, decided);
        }
    }

    /// Makes sure that it needs no sample before `first`, which is past its patience.
    pub fn let_go(&mut self, tracer: &Tracer, first: usize) {
        if self.column.at < first {
            tracer.skip(&mut self.column, tracer.now());
        }
    }

    fn run(&mut self, tracer: &Tracer, to: usize, decided: &mut Vec<Decided>) {
        let before = self.is_timed.then(|| self.column.clone());
        let Self { records, leader, clock, .. } = self;
        tracer.advance(&mut self.column, to, |span| {
            let beats = |it: &Span| span.cost < it.cost && span.start < it.end;
            let takes_over = records.get(*leader).is_none_or(beats);
            keep_record(records, span);
            if takes_over {
                (*leader, *clock) = (records.len() - 1, span.end.max(*clock));
            }
        });
        self.judged = to;
        let Some(&leader) = self.records.get(self.leader) else { return };
        if !self.column.may_beat(leader) {
            self.clock = match before {
                Some(before) => first_safe_time(tracer, leader, before, self.clock..to),
                None => self.clock.max(to),
            };
        } else if to == self.records[0].end + self.patience {
            self.clock = self.clock.max(to);
        } else {
            return;
        }
        self.settle(tracer, decided);
    }

    /// Makes the leader a match, and goes back to its end.
    fn settle(&mut self, tracer: &Tracer, decided: &mut Vec<Decided>) {
        let (leader, earlier) = (self.records[self.leader], &self.records[..self.leader]);
        let matches = matches_before(tracer, earlier, leader.start).into_iter().chain([leader]);
        decided.extend(matches.map(|span| (self.clock, span)));
        self.records.clear();
        (self.column, self.judged, self.leader) = (tracer.fresh(leader.end), leader.end, 0);
    }
}

fn keep_record(records: &mut Vec<Span>, span: Span) {
    if records.last().is_none_or(|last| span.cost < last.cost) {
        records.push(span);
    }
}

/// The first of `times` from which no open path can beat `leader`. That holds at their end, and
/// once it holds it does so for good.
fn first_safe_time(
    tracer: &Tracer,
    leader: Span,
    mut column: Column,
    mut times: Range<usize>,
) -> usize {
    times.start = times.start.max(column.at + 1);
    while !times.is_empty() {
        let (middle, mut probe) = (times.start.midpoint(times.end), column.clone());
        tracer.advance(&mut probe, middle, |_| ());
        match probe.may_beat(leader) {
            true => (column, times.start) = (probe, middle + 1),
            false => times.end = middle,
        }
    }
    times.start
}

/// The matches, in order, of the closed stretch that has these `records` and ends at `end`.
fn matches_before(tracer: &Tracer, records: &[Span], end: usize) -> Vec<Span> {
    let (mut matches, mut free) = (Vec::new(), Vec::new());
    // The last record that fits is the cheapest path. The records before it still hold for what
    // lies before it, but what lies after it must be computed afresh.
    let mut take = |records: &[Span], mut end: usize, free: &mut Vec<Range<usize>>| {
        for &record in records.iter().rev() {
            if record.end <= end {
                matches.push(record);
                free.push(record.end..end);
                end = record.start;
            }
        }
    };
    take(records, end, &mut free);
    while let Some(stretch) = free.pop() {
        let mut records = Vec::new();
        let visit = |span| keep_record(&mut records, span);
        tracer.advance(&mut tracer.fresh(stretch.start), stretch.end, visit);
        take(&records, stretch.end, &mut free);
    }
    matches.sort_unstable_by_key(|span| span.start);
    matches
}
