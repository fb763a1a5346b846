//! One query across the lanes of the CPU's vectors, as `hip/sdtw.hip` lays it across a wave.
//!
//! Each lane owns a strip of consecutive rows and takes `C` columns a step, one step behind the
//! strip above it. With `V` vectors of `N` lanes, strip `s` is in vector `s % V`, lane
//! `N - 1 - s / V`, so a step's edges move down by renaming vectors and shifting just one.
//!
//! No lane is ever masked. A strip is loaded just before its first step and read just after its
//! last; what it computes outside that time reaches only strips that are outside theirs.

use std::ops::Range;

use fearless_simd::{Level, prelude::*};

use super::tile::{
    CELLS_PER_REPORT, Front, Recurrence, Strips, Tiles, Vectorized, has_many_registers,
    without_calls,
};
use crate::Result;
use crate::kernels::sdtw::{End, Rule, Traced};
use crate::progress::Meter;

/// A rectangle of the matrix, with what lies above it and to its left.
#[derive(Clone, Copy)]
pub struct Rectangle<'a> {
    pub query: &'a [f32],
    pub reference: &'a [f32],
    pub rule: Rule,
    /// Every cell of the row above: 0 lets paths begin here, infinity does not.
    pub above: f32,
    pub before: Before<'a>,
    pub meter: &'a Meter<'a>,
}

/// The column before a rectangle.
#[derive(Clone, Copy)]
pub enum Before<'a> {
    All(f32),
    Column(&'a [f32]),
}

impl Rectangle<'_> {
    /// The best end in every `block` columns. Also fills `last_column`, unless that is empty;
    /// for that, the width must be a multiple of `GRAIN`.
    pub fn sweep(self, level: Level, block: usize, last_column: &mut [f32]) -> Result<Vec<End>> {
        let minima = vec![End::NONE; self.reference.len().div_ceil(block)];
        let mut wanted = Wanted { block, minima, last_column, ..Wanted::default() };
        (self, &mut wanted).dispatch::<false>(level, self.rule)?;
        Ok(wanted.minima)
    }

    /// Fills `traced` with the end of the last row. An origin below the query's length is the row in
    /// which the path leaves the column before; the rest count the columns in which paths begin.
    pub fn trace(self, level: Level, traced: &mut [Traced]) -> Result<()> {
        let mut wanted = Wanted { traced, ..Wanted::default() };
        (self, &mut wanted).dispatch::<true>(level, self.rule)
    }
}

#[derive(Default)]
struct Wanted<'a> {
    block: usize,
    minima: Vec<End>,
    last_column: &'a mut [f32],
    traced: &'a mut [Traced],
}

impl Vectorized for (Rectangle<'_>, &mut Wanted<'_>) {
    type Output = Result<()>;

    /// Tiles as measured on Zen 5: more vectors hide more latency, but leave fewer rows a lane.
    #[inline(always)]
    fn run<S: Simd, R: Recurrence>(self, simd: S) -> Result<()> {
        let (area, wanted) = self;
        if R::TRACE {
            Wavefront::<S, 1, 4>::new::<R>(simd, area).run::<R>(wanted)
        } else if area.query.len() < 40 * S::f32s::LEN {
            Wavefront::<S, 1, 8>::new::<R>(simd, area).run::<R>(wanted)
        } else if const { has_many_registers::<S>() } {
            Wavefront::<S, 3, 4>::new::<R>(simd, area).run::<R>(wanted)
        } else {
            Wavefront::<S, 2, 4>::new::<R>(simd, area).run::<R>(wanted)
        }
    }
}

struct Wavefront<'a, S: Simd, const V: usize, const C: usize> {
    simd: S,
    area: Rectangle<'a>,
    strips: Strips<S, V>,
    rows: usize,
    /// This many strips leave out their first row, so that the query fills the lanes exactly.
    short: usize,
    front: Front<S, V, C>,
    /// The bits of the current block's lowest cost, and its column.
    best: (u32, usize),
    block_end: usize,
}

impl<'a, S: Simd, const V: usize, const C: usize> Wavefront<'a, S, V, C> {
    const STRIPS: usize = V * S::f32s::LEN;

    #[inline(always)]
    fn new<R: Recurrence>(simd: S, area: Rectangle<'a>) -> Self {
        let rows = area.query.len().div_ceil(Self::STRIPS);
        let short = rows * Self::STRIPS - area.query.len();
        let mut skipped = [S::u32s::splat(simd, 0); V];
        for (v, lane) in (0..short).map(Self::place) {
            skipped[v][lane] = 1;
        }
        Self {
            simd,
            area,
            strips: Strips::new::<R>(simd, rows, skipped),
            rows,
            short,
            front: Front::zeros(simd),
            best: (R::HIGHEST, 0),
            block_end: 0,
        }
    }

    /// The vector and lane of a strip.
    fn place(strip: usize) -> (usize, usize) {
        (strip % V, S::f32s::LEN - 1 - strip / V)
    }

    /// The query row of a strip's first slot, or the row that the slot mirrors if it is left out.
    /// Row -1 is the one above the rectangle.
    fn first_row(&self, strip: usize) -> isize {
        (strip * self.rows) as isize - self.short.min(strip + 1) as isize
    }

    #[inline(always)]
    fn load<R: Recurrence>(&mut self, strip: usize) {
        let area = self.area;
        let before = |row: isize| match (usize::try_from(row), area.before) {
            (Err(_), _) => (area.above, area.query.len() as u32),
            (Ok(row), Before::All(cost)) => (cost, row as u32),
            (Ok(row), Before::Column(costs)) => (costs[row], row as u32),
        };
        let ((v, lane), first_row) = (Self::place(strip), self.first_row(strip));
        let corner = &mut self.strips.corner[v];
        (corner.cost[lane], corner.origin[lane]) =
            before(first_row - isize::from(strip >= self.short));
        for (slot, row) in (0..self.rows).zip(first_row..) {
            let (cost, origin) = before(row);
            self.strips.query[slot][v][lane] = area.query[row.max(0) as usize];
            self.strips.costs[slot][v][lane] = cost;
            if R::TRACE {
                self.strips.origins[slot][v][lane] = origin;
            }
        }
    }

    #[inline(always)]
    fn store(&self, strip: usize, column: &mut [f32]) {
        let ((v, lane), first_row) = (Self::place(strip), self.first_row(strip));
        for slot in usize::from(strip < self.short)..self.rows {
            column[(first_row + slot as isize) as usize] = self.strips.costs[slot][v][lane];
        }
    }

    /// Hands each strip's last row to the strip below, and gives the first strip its next tile.
    #[inline(always)]
    fn shift<R: Recurrence>(&self, front: &mut Front<S, V, C>, samples: &[f32; C], column: usize) {
        let simd = self.simd;
        for (c, &sample) in samples.iter().enumerate() {
            let (last, last_samples) = (front.cells[V - 1][c], front.samples[V - 1][c]);
            for v in (1..V).rev() {
                front.cells[v][c] = front.cells[v - 1][c];
                front.samples[v][c] = front.samples[v - 1][c];
            }
            front.cells[0][c].cost = last.cost.slide::<1>(S::f32s::splat(simd, self.area.above));
            front.samples[0][c] = last_samples.slide::<1>(S::f32s::splat(simd, sample));
            if R::TRACE {
                // Off the row above, a path begins one column further on.
                let origin = (self.area.query.len() + column + c + 1) as u32;
                front.cells[0][c].origin = last.origin.slide::<1>(S::u32s::splat(simd, origin));
            }
        }
    }

    #[inline(always)]
    fn run<R: Recurrence>(mut self, wanted: &mut Wanted) -> Result<()> {
        let area = self.area;
        let tiles = Tiles::<C>::new(area.reference);
        self.block_end = wanted.block.min(tiles.count * C);
        let ticks = tiles.count + Self::STRIPS - 1;
        let ticks_per_report = CELLS_PER_REPORT.div_ceil(self.rows * Self::STRIPS * C);
        for first in (0..ticks).step_by(ticks_per_report) {
            let last = ticks.min(first + ticks_per_report);
            without_calls(
                self.simd,
                #[inline(always)]
                || self.advance::<R>(&tiles, first..last, wanted),
            );
            let columns = last.min(tiles.count).saturating_sub(first) * C;
            area.meter.add(if R::TRACE { 0 } else { columns * area.query.len() })?;
        }
        Ok(())
    }

    /// In tick `t`, strip `s` takes tile `t - s`.
    #[inline(always)]
    fn advance<R: Recurrence>(
        &mut self,
        tiles: &Tiles<C>,
        ticks: Range<usize>,
        wanted: &mut Wanted,
    ) {
        let penalty = S::f32s::splat(self.simd, self.area.rule.penalty);
        let (mut front, (mut best, mut best_column), mut block_end) =
            (self.front, self.best, self.block_end);
        let first_end = self.area.reference.len() - wanted.traced.len();
        for tick in ticks {
            if tick < Self::STRIPS {
                self.load::<R>(tick);
            }
            self.shift::<R>(&mut front, tiles.get(tick), tick * C);
            front.cross::<R>(&mut self.strips, penalty);
            if tick + 1 >= tiles.count && !wanted.last_column.is_empty() {
                self.store(tick + 1 - tiles.count, wanted.last_column);
            }

            // Lane 0 of the last vector now holds a tile of the last row.
            let Some(step) = (tick + 1).checked_sub(Self::STRIPS) else { continue };
            let (column, row) = (step * C, &front.cells[V - 1]);
            if R::TRACE {
                if column + C > first_end {
                    for (cells, column) in row.iter().zip(column..) {
                        if let Some(end) = wanted.traced.get_mut(column.wrapping_sub(first_end)) {
                            *end = Traced { cost: cells.cost[0], origin: cells.origin[0] };
                        }
                    }
                }
                continue;
            }
            let mut lowest = S::u32s::splat(self.simd, best);
            for cells in row {
                lowest = R::cheaper::<S>(lowest, cells.cost.to_bits());
            }
            if lowest[0] != best {
                best = lowest[0];
                for c in (0..C).rev() {
                    best_column =
                        if row[c].cost[0].to_bits() == best { column + c } else { best_column };
                }
            }
            if column + C == block_end {
                wanted.minima[column / wanted.block] = End::new(f32::from_bits(best), best_column);
                best = R::HIGHEST;
                block_end = (tiles.count * C).min(block_end + wanted.block);
            }
        }
        (self.front, self.best, self.block_end) = (front, (best, best_column), block_end);
    }
}
