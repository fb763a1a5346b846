//! Picks one query's matches, and traces only the parts of the last row that can still matter.
//!
//! Each match is the cheapest path that lies wholly in what better matches leave free. A sweep
//! knows nothing of those, but taking columns away only makes an end dearer, so its costs are
//! lower bounds. Runs of ends therefore wait in order of their bounds, and are traced when their
//! turn comes.
//!
//! The query `0 5 0`, with each end as a run of its own:
//!
//! ```text
//! column       0   1   2   3   4   5   6
//! reference    0   5   0   5   0   5   0
//! cost        25  25   0  25   0  25   0    after a first trace
//! start        0   0   0   0   2   2   4
//! ```
//!
//! 1. End 2 comes first. Its match [0, 3) is kept, and columns from 3 on stay free.
//! 2. End 4 is next, but its path starts at 2, which is taken. It is *stale*, and is set aside to
//!    be traced again from column 3.
//! 3. End 6 has the free path [4, 7). But end 4 might still cost 0, come first, and take column 4.
//!    So end 6 is *deferred*. Had it started further on, it would have been kept at once.
//! 4. In the next round end 4 costs 25, so [4, 7) is kept, and then [3, 4).
//!
//! Matches that cannot affect one another are thus found in the same round, not always in order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Range;

use super::options::Goal;
use crate::kernels::sdtw::{End, GRAIN, Trace, Traced};

/// A margin that has been too short grows by this factor.
const WIDENING: usize = 4;
/// Traces that overlap become one, unless that is this many times its margin already. Longer ones
/// would save little, and leave threads without work.
const MERGED_MARGINS: usize = 7;
/// The first of a sweep's minima that are put in order. Each later helping is as large as all before.
const FIRST_HELPING: usize = 24;
/// A round defers this many runs, and this many more for each that it keeps or traces. Without a
/// limit, a chain of matches that each wait for the one before would take quadratic time.
const DEFERRALS: usize = 4;

/// The columns before an end that nearly always hold its path, for a query of `rows` samples.
pub fn usual_margin(rows: usize) -> usize {
    rows + rows / 4 + 8
}

/// The margin to try after `columns` have been too few.
pub fn wider_margin(columns: usize) -> usize {
    columns.saturating_mul(WIDENING)
}

/// A trace of `ends` that takes in `margin` columns before them, or all that are free.
pub fn trace_of(query: u32, ends: Range<usize>, margin: usize, first_free: usize) -> Trace {
    let begin = ends.start.saturating_sub(margin).max(first_free);
    Trace { query, begin, is_open: begin > first_free, ends }
}

/// Consecutive ends that wait for their turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    /// None of them comes before this.
    bound: End,
    first: u32,
    last: u32,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    /// The bound is the best of them, with a path from `start`, as long as that is all free.
    Traced { start: u32 },
    /// A trace should take in `margin` columns before them.
    Untraced { margin: u32 },
}

impl Run {
    fn new(bound: End, ends: Range<usize>, state: State) -> Self {
        Self { bound, first: ends.start as u32, last: (ends.end - 1) as u32, state }
    }

    fn ends(&self) -> Range<usize> {
        self.first as usize..self.last as usize + 1
    }
}

fn untraced(margin: usize) -> State {
    State::Untraced { margin: u32::try_from(margin).unwrap_or(u32::MAX) }
}

/// What a selection begins with.
pub struct Bounds<'a> {
    /// A lower bound on each block of ends, with its column in that block. They get reordered.
    pub minima: &'a mut [End],
    /// The blocks have this length, and begin with the columns.
    pub block: usize,
    pub columns: Range<usize>,
    /// The margin that a block's first trace gets.
    pub margin: usize,
}

/// A run that is being traced.
struct Request {
    run: Run,
    margin: usize,
    first_free: usize,
}

/// What one round has done so far.
#[derive(Default)]
struct Round {
    /// The last end of every run that is set aside. Such an end may yet give a better match.
    undecided: BTreeSet<u32>,
    deferred: Vec<Reverse<Run>>,
    kept: usize,
    /// Where the runs lie that may each give a match of their own.
    places: BTreeSet<usize>,
    requested_ends: usize,
    /// The latest stale run with the ones after it that tie with it, and their cost's bits.
    tie: Option<(Range<usize>, u32)>,
}

pub struct Selection<'a> {
    pub query: u32,
    rows: usize,
    goal: &'a Goal,
    /// Of its minima, those that do not wait yet, with the best first. Most are never needed.
    bounds: Bounds<'a>,
    admitted: usize,
    waiting: BinaryHeap<Reverse<Run>>,
    /// From left to right.
    requested: Vec<Request>,
    /// The columns that matches have taken: the end of each range, by its start.
    taken: BTreeMap<usize, usize>,
    /// The best matches so far with their starts, the worst on top.
    kept: BinaryHeap<(End, u32)>,
    /// How many places a round traces for each match that is missing.
    places_per_match: usize,
    /// The columns of every trace so far.
    pub spent: usize,
}

impl<'a> Selection<'a> {
    pub fn new(query: u32, rows: usize, goal: &'a Goal, bounds: Bounds<'a>) -> Self {
        Self {
            query,
            rows,
            goal,
            bounds,
            admitted: 0,
            waiting: BinaryHeap::new(),
            requested: Vec::new(),
            taken: BTreeMap::new(),
            kept: BinaryHeap::new(),
            places_per_match: 1,
            spent: 0,
        }
    }

    /// The end and start of each match, best first, once there is nothing more to trace.
    pub fn into_matches(self) -> Vec<(End, u32)> {
        let mut matches = self.kept.into_vec();
        matches.sort_unstable();
        matches
    }

    /// Keeps every match that is sure, and gives the traces that are needed next, for about `room`
    /// ends at most. There are none when the matches are final.
    pub fn request(&mut self, room: usize) -> Vec<Trace> {
        let mut round = Round::default();
        while let Some((run, free)) = self.next_run() {
            if self.is_enough(&round, &run, &free, room) {
                self.waiting.push(Reverse(run));
                break;
            }
            self.take_turn(&mut round, run, free);
        }
        self.waiting.extend(round.deferred);
        let traces = self.merged_traces();
        self.spent += traces.iter().map(|trace| trace.columns().len()).sum::<usize>();
        traces
    }

    /// Whether the round should end before `run`'s turn.
    fn is_enough(&mut self, round: &Round, run: &Run, free: &Range<usize>, room: usize) -> bool {
        if self.requested.is_empty() {
            return false;
        }
        let missing = self.goal.most_matches - self.kept.len();
        if missing > 0 && round.places.len() >= missing.saturating_mul(self.places_per_match) {
            // Doubling keeps the rounds few.
            self.places_per_match = self.places_per_match.saturating_mul(2);
            return true;
        }
        // Among equal costs the earliest wins and makes the rest stale again, as on a flat signal.
        // So a tie is followed only as far again as it lies from the taken columns.
        let is_far_in_tie = round.tie.as_ref().is_some_and(|(tie, cost)| {
            (tie.end, *cost) == (run.first as usize, run.bound.bits())
                && tie.len() > tie.start.saturating_sub(free.start)
        });
        is_far_in_tie
            || round.requested_ends > room
            || round.deferred.len() > DEFERRALS * (1 + round.kept + self.requested.len())
    }

    /// Keeps the match of `run`, which lies in the free columns `free`, or sets the run aside.
    fn take_turn(&mut self, round: &mut Round, run: Run, free: Range<usize>) {
        let (ends, usual) = (run.ends(), usual_margin(self.rows));
        let margin = match run.state {
            State::Traced { start } if (start as usize) < free.start => {
                let follows = |(tie, cost): &(Range<usize>, u32)| {
                    (tie.end, *cost) == (ends.start, run.bound.bits())
                };
                let first =
                    round.tie.take().filter(follows).map_or(ends.start, |(tie, _)| tie.start);
                round.tie = Some((first..ends.end, run.bound.bits()));
                // Its paths reached back that far, and likely will again.
                Some(ends.start - free.start)
            }
            State::Traced { .. } if !ends.contains(&run.bound.column()) => Some(usual),
            State::Traced { start }
                if round.undecided.range(start..free.end as u32).next().is_none() =>
            {
                self.keep(run.bound, start as usize);
                round.kept += 1;
                // Whatever is left of it waits again.
                return self.waiting.push(Reverse(run));
            }
            State::Traced { .. } => {
                self.count_place(round, &ends);
                None
            }
            State::Untraced { margin } => {
                self.count_place(round, &ends);
                Some(margin as usize)
            }
        };
        round.undecided.insert(run.last);
        match margin {
            Some(margin) => {
                round.requested_ends += ends.len();
                self.requested.push(Request { run, margin, first_free: free.start });
            }
            None => round.deferred.push(Reverse(run)),
        }
    }

    /// Counts `ends` as a place, unless they are so near another that one match covers both.
    fn count_place(&self, round: &mut Round, ends: &Range<usize>) {
        let reach = self.rows + ends.len();
        let near = ends.start.saturating_sub(reach)..=ends.start + reach;
        if self.goal.most_matches < usize::MAX && round.places.range(near).next().is_none() {
            round.places.insert(ends.start);
        }
    }

    fn keep(&mut self, end: End, start: usize) {
        let taken = self.goal.taken_by(start..end.column() + 1);
        self.taken.insert(taken.start, taken.end);
        self.kept.push((end, start as u32));
        if self.kept.len() > self.goal.most_matches {
            self.kept.pop();
        }
    }

    /// No end after this one can be among the matches.
    fn last_wanted(&self) -> End {
        match self.kept.peek() {
            Some(&(worst, _)) if self.kept.len() == self.goal.most_matches => worst,
            _ => End::new(self.goal.most_cost, u32::MAX as usize),
        }
    }

    /// The free part of the run whose turn it is, and the free columns around it.
    fn next_run(&mut self) -> Option<(Run, Range<usize>)> {
        loop {
            self.admit();
            // A run at the worst match's own end is what is left of that match's run.
            let last_wanted = self.last_wanted();
            self.waiting.peek().filter(|run| run.0.bound < last_wanted)?;
            let Reverse(mut run) = self.waiting.pop()?;
            let (ends, columns) = (run.ends(), &self.bounds.columns);
            let before = self.taken.range(..=ends.start).next_back();
            let mut start = before.map_or(columns.start, |(_, &end)| end);
            let mut later = self.taken.range(ends.start + 1..).peekable();
            while let Some((_, &end)) =
                later.next_if(|&(&first, _)| first == start && first < ends.end)
            {
                start = end;
            }
            if start >= ends.end {
                continue;
            }
            let end = later.next().map_or(columns.end, |(&first, _)| first);
            run.first = run.first.max(start as u32);
            if end < ends.end {
                self.waiting.push(Reverse(Run { first: end as u32, ..run }));
                run.last = end as u32 - 1;
            }
            return Some((run, start..end));
        }
    }

    /// Lets more of the sweep's minima wait, if one of them could be next.
    fn admit(&mut self) {
        let Bounds { minima, block, columns, margin } = &mut self.bounds;
        let next = self.waiting.peek().map_or(End::NONE, |run| run.0.bound);
        if minima.first().is_none_or(|&best| self.admitted > 0 && best > next) {
            return;
        }
        let count = minima.len().min(self.admitted + FIRST_HELPING);
        self.admitted += count;
        if count < minima.len() {
            minima.select_nth_unstable(count);
        }
        let helping = minima.split_off_mut(..count).expect("no more than there are");
        let wanted = helping.iter().filter(|bound| bound.cost() <= self.goal.most_cost);
        self.waiting.extend(wanted.map(|&bound| {
            let first = bound.column() - (bound.column() - columns.start) % *block;
            Reverse(Run::new(bound, first..columns.end.min(first + *block), untraced(*margin)))
        }));
    }

    fn merged_traces(&mut self) -> Vec<Trace> {
        self.requested.sort_unstable_by_key(|request| request.run.first);
        let mut traces: Vec<Trace> = Vec::new();
        for &Request { run, margin, first_free } in &self.requested {
            let mut next = trace_of(self.query, run.ends(), margin, first_free);
            while let Some(earlier) = traces.pop_if(|earlier| {
                earlier.ends.end >= next.begin && earlier.columns().len() / MERGED_MARGINS <= margin
            }) {
                next.begin = next.begin.min(earlier.begin);
                next.is_open = next.begin > first_free;
                next.ends.start = earlier.ends.start;
            }
            traces.push(next);
        }
        traces
    }

    /// Takes in the blocks of the traces that were last requested.
    pub fn receive(&mut self, traces: &[Trace], mut traced: &[Traced]) {
        let last_wanted = self.last_wanted();
        let mut requested = self.requested.drain(..).map(|request| request.run).peekable();
        // The columns of the latest traces, if they touch and all were too short.
        let mut too_short: Option<Range<usize>> = None;
        for trace in traces {
            let own = traced.split_off(..trace.blocks().len()).expect("every block is there");
            let touching = too_short.filter(|columns| columns.end >= trace.begin);
            let tried_from = touching.map_or(trace.begin, |columns| columns.start.min(trace.begin));
            too_short =
                own[own.len() - 1].start(trace).is_none().then_some(tried_from..trace.ends.end);
            while let Some(run) = requested.next_if(|run| run.ends().end <= trace.ends.end) {
                let (ends, first_block) = (run.ends(), trace.blocks().start);
                let mut block = ends.start / GRAIN;
                let blocks = &own[block - first_block..ends.end.div_ceil(GRAIN) - first_block];
                // Paths with one start are free or stale together, so their ends wait as one.
                for alike in blocks.chunk_by(|a, b| a.origin == b.origin && a.origin > 0) {
                    let end = alike.iter().fold(End::NONE, |best, block| best.min(block.end));
                    let first = ends.start.max(block * GRAIN);
                    block += alike.len();
                    let ends = first..ends.end.min(block * GRAIN);
                    let (bound, state) = match alike[0].start(trace) {
                        Some(start) => (end, State::Traced { start: start as u32 }),
                        None => (end.max(run.bound), untraced(wider_margin(ends.end - tried_from))),
                    };
                    if bound < last_wanted {
                        self.waiting.push(Reverse(Run::new(bound, ends, state)));
                    }
                }
            }
        }
    }
}
