//! Picks one query's matches, tracing only the parts of the last row that can still matter.
//!
//! Ends are taken in order of cost. Each stretch that has not been traced waits with a lower
//! bound on its best end, and a traced end is judged only when nothing that waits can beat it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Range;

use super::{Match, SearchOptions};
use crate::kernels::sdtw::{End, GRAIN, Traced, Window};

/// Ends whose starts are not known yet.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    bound: End,
    first: u32,
    last: u32,
    /// The columns that their window takes in before them.
    margin: u32,
}

impl Waiting {
    fn ends(&self) -> Range<usize> {
        self.first as usize..self.last as usize + 1
    }
}

/// The margin that nearly always does for a query of `rows` samples.
pub fn usual_margin(rows: usize) -> u32 {
    (rows + rows / 4 + 8) as u32
}

/// The margin to try after `columns` have been too few.
fn wider_margin(columns: usize) -> u32 {
    u32::try_from(columns).map_or(u32::MAX, |columns| columns.saturating_mul(4))
}

pub fn window(query: u32, ends: Range<usize>, margin: u32) -> Window {
    Window { query, begin: ends.start.saturating_sub(margin as usize) / GRAIN * GRAIN, ends }
}

/// Which ends a minimum is the best of: its block of `length` columns, out of `columns`.
#[derive(Clone, Copy)]
pub struct Blocks {
    pub length: usize,
    pub columns: usize,
    /// Whether the usual margin has already been too short for them.
    pub have_failed: bool,
    /// The selection gives up rather than trace more columns than this.
    pub budget: usize,
}

pub struct Selection<'a> {
    pub query: u32,
    rows: usize,
    limit: usize,
    cost_limit: f32,
    rounds: u32,
    /// Minima that do not wait yet, the best of them first: most are never needed.
    reserve: &'a mut [End],
    admitted: usize,
    blocks: Blocks,
    waiting: BinaryHeap<Reverse<Waiting>>,
    /// What the latest windows were made for, from left to right.
    requested: Vec<Waiting>,
    /// Ends with their starts.
    traced: BinaryHeap<Reverse<(End, u32)>>,
    /// The last column of each match, by its first.
    spans: BTreeMap<usize, usize>,
    pub matches: Vec<Match>,
    /// The columns of every window so far.
    pub spent: usize,
}

impl<'a> Selection<'a> {
    /// Begins with the minima of the last row, or lower bounds on them, and reorders them.
    pub fn new(
        query: u32,
        rows: usize,
        options: &SearchOptions,
        minima: &'a mut [End],
        blocks: Blocks,
    ) -> Self {
        Self {
            query,
            rows,
            limit: options.match_limit(),
            cost_limit: options.cost_limit(),
            rounds: 0,
            reserve: minima,
            admitted: 0,
            blocks,
            waiting: BinaryHeap::new(),
            requested: Vec::new(),
            traced: BinaryHeap::new(),
            spans: BTreeMap::new(),
            matches: Vec::new(),
            spent: 0,
        }
    }

    /// The lowest bound of any end that has not been traced, with its stretch first in `waiting`.
    fn frontier(&mut self) -> End {
        let lowest = |waiting: &BinaryHeap<Reverse<Waiting>>| {
            waiting.peek().map_or(End::NONE, |waiting| waiting.0.bound)
        };
        if self
            .reserve
            .first()
            .is_some_and(|&best| self.admitted == 0 || best < lowest(&self.waiting))
        {
            let count = self.reserve.len().min(self.admitted + 24);
            self.admitted += count;
            if count < self.reserve.len() {
                self.reserve.select_nth_unstable(count);
            }
            let admitted = self.reserve.split_off_mut(..count).expect("no more than there are");
            let Blocks { length, columns, have_failed, .. } = self.blocks;
            let usual = usual_margin(self.rows);
            let margin = if have_failed { wider_margin(usual as usize) } else { usual };
            self.waiting.extend(admitted.iter().filter(|best| best.cost() <= self.cost_limit).map(
                |&bound| {
                    let first = bound.column() / length * length;
                    Reverse(Waiting {
                        bound,
                        first: first as u32,
                        last: (columns.min(first + length) - 1) as u32,
                        margin,
                    })
                },
            ));
        }
        lowest(&self.waiting)
    }

    /// The windows to trace next, for about `room` ends at most; none when the matches are final.
    pub fn request(&mut self, room: usize) -> Vec<Window> {
        // One place for each missing match is often enough. Doubling keeps the rounds few.
        let mut places =
            (self.limit - self.matches.len()).saturating_mul(2usize.saturating_pow(self.rounds));
        self.rounds += 1;
        let (mut taken, mut ends) = (BTreeSet::new(), 0);
        // The last match needs only what can beat the best end that is ready to be it.
        let ready = self.traced.peek().filter(|_| self.limit - self.matches.len() == 1);
        let to_beat = ready.map_or(End::NONE, |&Reverse((end, _))| end);
        while places > 0 && ends <= room && self.frontier() < to_beat {
            let Some(Reverse(next)) = self.waiting.pop() else { break };
            let range = next.ends();
            if self.span_up_to(range.start).is_some_and(|last| last + 1 >= range.end) {
                continue;
            }
            let reach = self.rows + range.len();
            if taken.range(range.start.saturating_sub(reach)..=range.start + reach).next().is_none()
            {
                places -= 1;
                taken.insert(range.start);
            }
            ends += range.len();
            self.requested.push(next);
        }
        self.requested.sort_unstable_by_key(|waiting| waiting.first);

        // Windows that overlap become one, so that a round passes few columns twice. One that is
        // long for its margin is left alone, so that threads can share the work.
        let mut windows: Vec<Window> = Vec::new();
        for waiting in &self.requested {
            let mut next = window(self.query, waiting.ends(), waiting.margin);
            while let Some(earlier) = windows.pop_if(|earlier| {
                earlier.ends.end >= next.begin
                    && earlier.columns().len() / 16 < waiting.margin as usize
            }) {
                next.begin = next.begin.min(earlier.begin);
                next.ends.start = earlier.ends.start;
            }
            windows.push(next);
        }
        if windows.is_empty() {
            self.judge();
        }
        self.spent += windows.iter().map(|window| window.columns().len()).sum::<usize>();
        if self.has_given_up() { Vec::new() } else { windows }
    }

    pub fn has_given_up(&self) -> bool {
        self.spent > self.blocks.budget
    }

    /// Takes in the ends of the windows last requested, and keeps every match that is now sure.
    pub fn receive(&mut self, windows: &[Window], mut traced: &[Traced]) {
        let mut requested = std::mem::take(&mut self.requested).into_iter().peekable();
        let mut found = Vec::new();
        // Where a run of windows that all fell short began, and where it ends.
        let mut short_run: Option<Range<usize>> = None;
        for window in windows {
            let run = short_run.filter(|run| run.end >= window.begin);
            let tried_from = run.map_or(window.begin, |run| run.start.min(window.begin));
            let (row, rest) = traced.split_at(window.ends.len());
            traced = rest;
            short_run =
                row[row.len() - 1].start(window).is_none().then_some(tried_from..window.ends.end);
            while let Some(waiting) =
                requested.next_if(|waiting| waiting.ends().end <= window.ends.end)
            {
                let ends = waiting.ends().map(|column| {
                    let cell = row[column - window.ends.start];
                    (End::new(cell.cost, column), cell.start(window))
                });
                self.sort_out(tried_from, &waiting, ends, &mut found);
            }
        }
        self.traced.append(&mut found.into());
        self.judge();
    }

    /// Adds the ends that are now exact to `found`, and lets the others wait again.
    fn sort_out(
        &mut self,
        tried_from: usize,
        waiting: &Waiting,
        ends: impl DoubleEndedIterator<Item = (End, Option<usize>)> + Clone,
        found: &mut Vec<Reverse<(End, u32)>>,
    ) {
        let cost_limit = self.cost_limit;
        let ends = ends.filter(|(end, _)| end.cost() <= cost_limit);
        let last_unknown =
            ends.clone().rfind(|(_, start)| start.is_none()).map(|(end, _)| end.column());
        let (mut bound, mut previous) = (End::NONE, None);
        for (end, start) in ends {
            match start.filter(|_| Some(end.column()) > last_unknown) {
                None => bound = bound.min(end),
                // A better end with the same start and a shorter span always comes first, and
                // either it or what keeps it out overlaps this one.
                Some(start) if previous.is_some_and(|(best, same)| same == start && best < end) => {
                }
                Some(start) => {
                    previous = Some((end, start));
                    found.push(Reverse((end, start as u32)));
                }
            }
        }
        if let Some(last) = last_unknown {
            let (bound, margin) = (bound.max(waiting.bound), wider_margin(last + 1 - tried_from));
            self.waiting.push(Reverse(Waiting {
                bound,
                first: waiting.first,
                last: last as u32,
                margin,
            }));
        }
    }

    fn judge(&mut self) {
        let frontier = self.frontier();
        while let Some(&Reverse((end, start))) = self.traced.peek() {
            let start = start as usize;
            let is_free = self.span_up_to(end.column()).is_none_or(|last| last < start);
            if self.matches.len() == self.limit || (is_free && end > frontier) {
                break;
            }
            self.traced.pop();
            if is_free {
                self.spans.insert(start, end.column());
                self.matches.push(Match::new(self.query, self.matches.len() + 1, start, end));
            }
        }
    }

    /// The last column of the nearest match that starts at or before `column`.
    fn span_up_to(&self, column: usize) -> Option<usize> {
        self.spans.range(..=column).next_back().map(|(_, &last)| last)
    }
}
