//! A column of one query's matrix with the start of each path, and how it moves along the stream.

use std::ops::Range;

use fearless_simd::Level;

use crate::kernels::sdtw::simd::Area;
use crate::kernels::sdtw::simd::stripes::{Edge, Rectangle};
use crate::kernels::sdtw::{Rule, settling_columns};
use crate::progress::Meter;
use crate::signals::Samples;

/// The start of a path that comes from before a window.
const UNKNOWN: usize = usize::MAX;
/// The most columns that the kernel gets at once, so that its row stays in the cache.
const RUN: usize = 4096;

/// The best path to one end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub cost: f32,
}

/// The cells of the sample before `at`. Those within the limit are exact, and the others past it.
#[derive(Clone, Default)]
pub struct Column {
    pub at: usize,
    costs: Vec<f32>,
    starts: Vec<usize>,
}

impl Column {
    /// Whether a path that overlaps `span` is open, and so far costs less.
    pub fn may_beat(&self, span: Span) -> bool {
        let cells = self.costs.iter().zip(&self.starts);
        cells.fold(false, |any, (&cost, &start)| any | (cost < span.cost) & (start < span.end))
    }
}

/// One query against the recent samples.
#[derive(Clone, Copy)]
pub struct Tracer<'a> {
    pub level: Level,
    pub query: Samples<'a>,
    pub recent: Samples<'a>,
    /// The position in the stream of the first of them.
    pub first: usize,
    pub rule: Rule,
    pub limit: f32,
    pub meter: &'a Meter<'a>,
}

impl Tracer<'_> {
    /// How many samples the stream has had.
    pub fn now(&self) -> usize {
        self.first + self.recent.len()
    }

    /// A column from which paths begin at `at` or later.
    pub fn fresh(&self, at: usize) -> Column {
        self.filled(at, f32::INFINITY)
    }

    fn filled(&self, at: usize, cost: f32) -> Column {
        let cells = self.query.len() * self.rule.ways;
        Column { at, costs: vec![cost; cells], starts: vec![UNKNOWN; cells] }
    }

    /// Moves `column` on to `to`, and visits each end within the limit on the way.
    pub fn advance(&self, column: &mut Column, to: usize, mut visit: impl FnMut(Span)) {
        while column.at < to {
            self.run(column, column.at..to.min(column.at + RUN), &mut visit);
        }
    }

    /// Like [`advance`](Self::advance), but computes only a window before `to` if that is enough.
    ///
    /// The window begins with zeros, a lower bound, so a path that begins inside it is the true one.
    pub fn skip(&self, column: &mut Column, to: usize) {
        let mut window = settling_columns(self.query.len()) * 3 / 2;
        while to - column.at > window * 3 / 2 {
            let mut guess = self.filled(to - window, 0.0);
            self.advance(&mut guess, to, |_| ());
            let mut cells = guess.costs.iter().zip(&guess.starts);
            if !cells.any(|(&cost, &start)| cost <= self.limit && start == UNKNOWN) {
                return *column = guess;
            }
            window *= 3;
        }
        self.advance(column, to, |_| ());
    }

    /// The kernel's origins have 32 bits, and a path may be longer than that. So they number the
    /// cells of the column before, and after those the columns of the run.
    fn run(&self, column: &mut Column, run: Range<usize>, visit: &mut impl FnMut(Span)) {
        let (cells, ways) = (column.costs.len(), self.rule.ways);
        let mut edge =
            Edge { costs: std::mem::take(&mut column.costs), origins: (0..cells as u32).collect() };
        // A path leaves this row diagonally, and the row begins one column early.
        let origins = cells as u32..(cells + run.len() + 1) as u32;
        let mut row = Edge {
            costs: vec![0.0; (run.len() + 1) * ways],
            origins: match ways {
                1 => origins.collect(),
                _ => origins.flat_map(|origin| std::iter::repeat_n(origin, ways)).collect(),
            },
        };
        let reference = self.recent.part(run.start - self.first..run.end - self.first);
        let area = Area { query: self.query, reference, rule: self.rule, meter: self.meter };
        Rectangle { area, row: &mut row, column: &mut edge, band: None, record: None }
            .fill(self.level);

        let start = |origin: u32| match column.starts.get(origin as usize) {
            Some(&start) => start,
            None => run.start + (origin as usize - cells),
        };
        for taken in 1..=run.len() {
            let cost = row.costs[taken * ways];
            if cost <= self.limit {
                visit(Span {
                    start: start(row.origins[taken * ways]),
                    end: run.start + taken,
                    cost,
                });
            }
        }
        let starts = edge.origins.iter().map(|&origin| start(origin)).collect();
        *column = Column { at: run.end, costs: edge.costs, starts };
    }
}
