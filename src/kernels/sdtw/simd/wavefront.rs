//! A sweep or trace of one query across the lanes of the CPU's vectors, as `hip/sdtw.hip` lays it across
//! a wave.
//!
//! Each lane owns a strip of consecutive rows and takes `C` columns a step, one step behind the
//! strip above it. With `V` vectors of `N` lanes, strip `s` is in vector `s % V`, lane
//! `N - 1 - s / V`, so a step's edges move down by renaming vectors and shifting just one.
//!
//! No lane is ever masked. A strip is loaded just before its first step and read just after its
//! last; what it computes outside that time reaches only strips that are outside theirs.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::Area;
use super::cell::{Cell, Origins, cheaper};
use super::dispatch::{has_many_registers, without_calls};
use super::tile::{CELLS_PER_REPORT, Carries, Front, Recurrence, Strips, Tiled, Tiles};
use crate::Result;
use crate::kernels::sdtw::{End, GRAIN, Trace, Traced};

/// With fewer rows than this in each lane, one vector is faster than several.
const SHORT_STRIP: usize = 40;

/// An area of one channel, with the column before it and what is wanted of its last row.
pub struct Wavefront<'a, T> {
    pub area: Area<'a>,
    /// The ways of each cell of the column before. In a sweep they become those of the last
    /// column, if the area's width is a multiple of `GRAIN`.
    pub column: &'a mut [f32],
    pub reporter: T,
}

/// Takes in the last row, a tile at a time.
pub trait Reporter {
    const TRACES: bool;

    /// Lane 0 has the cells from `column` on, counted from the area's first.
    fn take<S: Simd, R: Recurrence, const C: usize, const W: usize>(
        &mut self,
        column: usize,
        cells: &[Cell<S, W>; C],
        origins: &[Origins<S, W>; C],
    );
}

/// The reporter of a sweep.
pub struct Minima<'a> {
    block: usize,
    width: usize,
    /// The best end of each block, with columns counted from the area's first.
    ends: &'a mut [End],
    block_end: usize,
    /// The bits of the current block's lowest cost, and its column.
    best: Option<(u32, usize)>,
}

impl<'a> Minima<'a> {
    pub fn new(area: Area, block: usize, ends: &'a mut [End]) -> Self {
        let width = area.reference.len();
        Self { block, width, ends, block_end: block.min(width), best: None }
    }
}

impl Reporter for Minima<'_> {
    const TRACES: bool = false;

    #[inline(always)]
    fn take<S: Simd, R: Recurrence, const C: usize, const W: usize>(
        &mut self,
        column: usize,
        cells: &[Cell<S, W>; C],
        _: &[Origins<S, W>; C],
    ) {
        let (best, mut best_column) = self.best.unwrap_or((R::HIGHEST, column));
        let mut lowest = S::u32s::splat(cells[0].0[0].token(), best);
        for cell in cells {
            lowest = cheaper::<S>(R::COST, lowest, cell.0[0].to_bits());
        }
        if lowest[0] != best {
            for c in (0..C).rev() {
                let is_lowest = cells[c].0[0][0].to_bits() == lowest[0];
                best_column = if is_lowest { column + c } else { best_column };
            }
        }
        self.best = Some((lowest[0], best_column));
        if column + C >= self.block_end {
            self.ends[column / self.block] = End::of_bits(lowest[0], best_column);
            (self.best, self.block_end) = (None, self.width.min(self.block_end + self.block));
        }
    }
}

/// The reporter of a trace. `traced` begins as [`End::NONE`].
pub struct Blocks<'a> {
    pub trace: &'a Trace,
    pub traced: &'a mut [Traced],
}

impl Reporter for Blocks<'_> {
    const TRACES: bool = true;

    #[inline(always)]
    fn take<S: Simd, R: Recurrence, const C: usize, const W: usize>(
        &mut self,
        column: usize,
        cells: &[Cell<S, W>; C],
        origins: &[Origins<S, W>; C],
    ) {
        let Trace { begin, ends, .. } = self.trace;
        for c in 0..C {
            if !ends.contains(&(begin + column + c)) {
                continue;
            }
            let end = End::new(cells[c].0[0][0], begin + column + c);
            let best = &mut self.traced[end.column() / GRAIN - ends.start / GRAIN];
            if end < best.end {
                *best = Traced { end, origin: origins[c].0[0][0].into() };
            }
        }
    }
}

impl<T: Reporter> Tiled for Wavefront<'_, T> {
    type Output = Result<()>;
    const TRACES: bool = T::TRACES;

    /// Tiles as measured on Zen 5: more vectors hide more latency, but leave fewer rows a lane.
    #[inline(always)]
    fn run<S: Simd, R: Recurrence, const W: usize>(self, simd: S) -> Result<()> {
        if const { T::TRACES } {
            Lanes::<S, T, 1, 4, W>::new(simd, self).run::<R>()
        } else if self.area.query.len() < SHORT_STRIP * S::f32s::LEN {
            Lanes::<S, T, 1, 8, W>::new(simd, self).run::<R>()
        } else if const { has_many_registers::<S>() && W == 1 } {
            Lanes::<S, T, 3, 4, W>::new(simd, self).run::<R>()
        } else {
            Lanes::<S, T, 2, 4, W>::new(simd, self).run::<R>()
        }
    }
}

struct Lanes<'a, S: Simd, T, const V: usize, const C: usize, const W: usize> {
    simd: S,
    job: Wavefront<'a, T>,
    strips: Strips<S, V, W>,
    rows: usize,
    /// This many strips leave out their first row, so that the query fills the lanes exactly.
    short: usize,
    /// The column before, which `job.column` stops being when the first strip is stored.
    before: Vec<f32>,
    front: Front<S, V, C, W>,
}

impl<'a, S: Simd, T: Reporter, const V: usize, const C: usize, const W: usize>
    Lanes<'a, S, T, V, C, W>
{
    const STRIPS: usize = V * S::f32s::LEN;

    #[inline(always)]
    fn new(simd: S, job: Wavefront<'a, T>) -> Self {
        let rows = job.area.query.len().div_ceil(Self::STRIPS);
        let short = rows * Self::STRIPS - job.area.query.len();
        let mut skipped = [S::u32s::splat(simd, 0); V];
        for (v, lane) in (0..short).map(Self::place) {
            skipped[v][lane] = 1;
        }
        let (strips, before) = (Strips::new(simd, rows, skipped, T::TRACES), job.column.to_vec());
        Self { simd, job, strips, rows, short, before, front: Front::zeros(simd) }
    }

    /// The vector and lane of a strip.
    fn place(strip: usize) -> (usize, usize) {
        (strip % V, S::f32s::LEN - 1 - strip / V)
    }

    /// The query row of a strip's first slot, or the row that the slot mirrors if it is left out.
    /// Row -1 is the zeros above the matrix.
    fn first_row(&self, strip: usize) -> isize {
        (strip * self.rows) as isize - self.short.min(strip + 1) as isize
    }

    #[inline(always)]
    fn load(&mut self, strip: usize) {
        let before =
            |row: isize, way| usize::try_from(row).map_or(0.0, |row| self.before[row * W + way]);
        let ((v, lane), first_row) = (Self::place(strip), self.first_row(strip));
        // A path from the zeros at the corner begins in the first column; origins count from 1.
        let origin = |row: isize| u32::from(row < 0);
        let corner = first_row - isize::from(strip >= self.short);
        self.strips.corner[v][lane] = before(corner, 0);
        self.strips.corner_origin[v][lane] = origin(corner);
        for (slot, row) in (0..self.rows).zip(first_row..) {
            self.strips.query[slot][v][lane] = self.job.area.query.values[row.max(0) as usize];
            for way in 0..W {
                self.strips.column[slot][v].0[way][lane] = before(row, way);
            }
            if T::TRACES {
                self.strips.set_origin(slot, (v, lane), origin(row));
            }
        }
    }

    #[inline(always)]
    fn store(&mut self, strip: usize) {
        let ((v, lane), first_row) = (Self::place(strip), self.first_row(strip));
        for slot in usize::from(strip < self.short)..self.rows {
            let row = (first_row + slot as isize) as usize;
            for way in 0..W {
                self.job.column[row * W + way] = self.strips.column[slot][v].0[way][lane];
            }
        }
    }

    /// Hands each strip's last row to the strip below, and gives the first strip its next tile.
    #[inline(always)]
    fn shift(&self, front: &mut Front<S, V, C, W>, samples: &[f32; C], column: usize) {
        let simd = self.simd;
        for (c, &sample) in samples.iter().enumerate() {
            let (last, last_samples) = (front.cells[V - 1][c], front.samples[V - 1][c]);
            let last_origins = front.origins[V - 1][c];
            for v in (1..V).rev() {
                front.cells[v][c] = front.cells[v - 1][c];
                front.samples[v][c] = front.samples[v - 1][c];
                if T::TRACES {
                    front.origins[v][c] = front.origins[v - 1][c];
                }
            }
            for way in 0..W {
                front.cells[0][c].0[way] = last.0[way].slide::<1>(S::f32s::splat(simd, 0.0));
                if T::TRACES {
                    // A path leaves the zeros diagonally, so it begins in the next column.
                    let origin = S::u32s::splat(simd, (column + c + 2) as u32);
                    front.origins[0][c].0[way] = last_origins.0[way].slide::<1>(origin);
                }
            }
            front.samples[0][c] = last_samples.slide::<1>(S::f32s::splat(simd, sample));
        }
    }

    #[inline(always)]
    fn run<R: Recurrence>(mut self) -> Result<()> {
        let area = self.job.area;
        let tiles = Tiles::<C>::new(area.reference.values);
        let ticks = tiles.count + Self::STRIPS - 1;
        let ticks_per_report = CELLS_PER_REPORT.div_ceil(self.rows * Self::STRIPS * C);
        for first in (0..ticks).step_by(ticks_per_report) {
            let last = ticks.min(first + ticks_per_report);
            without_calls(
                self.simd,
                #[inline(always)]
                || self.advance::<R>(&tiles, first..last),
            );
            let columns = last.min(tiles.count).saturating_sub(first) * C;
            area.meter.add(if T::TRACES { 0 } else { columns * area.query.len() })?;
        }
        Ok(())
    }

    /// In tick `t`, strip `s` takes tile `t - s`.
    #[inline(always)]
    fn advance<R: Recurrence>(&mut self, tiles: &Tiles<C>, ticks: Range<usize>) {
        let penalty = S::f32s::splat(self.simd, f32::from_bits(self.job.area.rule.penalty));
        let mut front = self.front;
        for tick in ticks {
            if tick < Self::STRIPS {
                self.load(tick);
            }
            self.shift(&mut front, tiles.get(tick), tick * C);
            let carries = if T::TRACES { Carries::Origins } else { Carries::Nothing };
            front.cross::<R>(&mut self.strips, penalty, carries);
            if !T::TRACES && tick + 1 >= tiles.count {
                self.store(tick + 1 - tiles.count);
            }
            // Lane 0 of the last vector now holds a tile of the last row.
            if let Some(step) = (tick + 1).checked_sub(Self::STRIPS) {
                let (cells, origins) = (&front.cells[V - 1], &front.origins[V - 1]);
                self.job.reporter.take::<S, R, C, W>(step * C, cells, origins);
            }
        }
        self.front = front;
    }
}
