//! A sweep of one query across the lanes of the CPU's vectors, as `hip/sdtw.hip` lays it across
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
use super::cell::cheaper;
use super::dispatch::{has_many_registers, without_calls};
use super::tile::{CELLS_PER_REPORT, Front, Recurrence, Strips, Tiled, Tiles};
use crate::Result;
use crate::kernels::sdtw::End;

/// With fewer rows than this in each lane, one vector is faster than several.
const SHORT_STRIP: usize = 40;

/// A sweep of an area of one channel.
pub struct Wavefront<'a> {
    pub area: Area<'a>,
    /// The ways of each cell of the column before. They become those of the last column, if the
    /// area's width is a multiple of `GRAIN`.
    pub column: &'a mut [f32],
    pub block: usize,
    /// The best end of each block, with columns counted from the area's first.
    pub minima: &'a mut [End],
}

impl Tiled for Wavefront<'_> {
    type Output = Result<()>;

    /// Tiles as measured on Zen 5: more vectors hide more latency, but leave fewer rows a lane.
    #[inline(always)]
    fn run<S: Simd, R: Recurrence, const W: usize>(self, simd: S) -> Result<()> {
        if self.area.query.len() < SHORT_STRIP * S::f32s::LEN {
            Lanes::<S, 1, 8, W>::new::<R>(simd, self).run::<R>()
        } else if const { has_many_registers::<S>() && W == 1 } {
            Lanes::<S, 3, 4, W>::new::<R>(simd, self).run::<R>()
        } else {
            Lanes::<S, 2, 4, W>::new::<R>(simd, self).run::<R>()
        }
    }
}

struct Lanes<'a, S: Simd, const V: usize, const C: usize, const W: usize> {
    simd: S,
    job: Wavefront<'a>,
    strips: Strips<S, V, W>,
    rows: usize,
    /// This many strips leave out their first row, so that the query fills the lanes exactly.
    short: usize,
    /// The column before, which `job.column` stops being when the first strip is stored.
    before: Vec<f32>,
    front: Front<S, V, C, W>,
    /// The bits of the current block's lowest cost, and its column.
    best: (u32, usize),
    block_end: usize,
}

impl<'a, S: Simd, const V: usize, const C: usize, const W: usize> Lanes<'a, S, V, C, W> {
    const STRIPS: usize = V * S::f32s::LEN;

    #[inline(always)]
    fn new<R: Recurrence>(simd: S, job: Wavefront<'a>) -> Self {
        let rows = job.area.query.len().div_ceil(Self::STRIPS);
        let short = rows * Self::STRIPS - job.area.query.len();
        let mut skipped = [S::u32s::splat(simd, 0); V];
        for (v, lane) in (0..short).map(Self::place) {
            skipped[v][lane] = 1;
        }
        Self {
            simd,
            before: job.column.to_vec(),
            job,
            strips: Strips::new(simd, rows, skipped),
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
    /// Row -1 is the zeros above the matrix.
    fn first_row(&self, strip: usize) -> isize {
        (strip * self.rows) as isize - self.short.min(strip + 1) as isize
    }

    #[inline(always)]
    fn load(&mut self, strip: usize) {
        let before =
            |row: isize, way| usize::try_from(row).map_or(0.0, |row| self.before[row * W + way]);
        let ((v, lane), first_row) = (Self::place(strip), self.first_row(strip));
        self.strips.corner[v][lane] = before(first_row - isize::from(strip >= self.short), 0);
        for (slot, row) in (0..self.rows).zip(first_row..) {
            self.strips.query[slot][v][lane] = self.job.area.query.values[row.max(0) as usize];
            for way in 0..W {
                self.strips.column[slot][v].0[way][lane] = before(row, way);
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
    fn shift(&self, front: &mut Front<S, V, C, W>, samples: &[f32; C]) {
        let simd = self.simd;
        for (c, &sample) in samples.iter().enumerate() {
            let (last, last_samples) = (front.cells[V - 1][c], front.samples[V - 1][c]);
            for v in (1..V).rev() {
                front.cells[v][c] = front.cells[v - 1][c];
                front.samples[v][c] = front.samples[v - 1][c];
            }
            for way in 0..W {
                front.cells[0][c].0[way] = last.0[way].slide::<1>(S::f32s::splat(simd, 0.0));
            }
            front.samples[0][c] = last_samples.slide::<1>(S::f32s::splat(simd, sample));
        }
    }

    #[inline(always)]
    fn run<R: Recurrence>(mut self) -> Result<()> {
        let area = self.job.area;
        let tiles = Tiles::<C>::new(area.reference.values);
        self.block_end = self.job.block.min(tiles.count * C);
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
            area.meter.add(columns * area.query.len())?;
        }
        Ok(())
    }

    /// In tick `t`, strip `s` takes tile `t - s`.
    #[inline(always)]
    fn advance<R: Recurrence>(&mut self, tiles: &Tiles<C>, ticks: Range<usize>) {
        let penalty = S::f32s::splat(self.simd, f32::from_bits(self.job.area.rule.penalty));
        let (mut front, (mut best, mut best_column), mut block_end) =
            (self.front, self.best, self.block_end);
        for tick in ticks {
            if tick < Self::STRIPS {
                self.load(tick);
            }
            self.shift(&mut front, tiles.get(tick));
            front.cross::<R>(&mut self.strips, penalty);
            if tick + 1 >= tiles.count {
                self.store(tick + 1 - tiles.count);
            }

            // Lane 0 of the last vector now holds a tile of the last row.
            let Some(step) = (tick + 1).checked_sub(Self::STRIPS) else { continue };
            let (column, row) = (step * C, &front.cells[V - 1]);
            let mut lowest = S::u32s::splat(self.simd, best);
            for cell in row {
                lowest = cheaper::<S>(R::COST, lowest, cell.0[0].to_bits());
            }
            if lowest[0] != best {
                best = lowest[0];
                for c in (0..C).rev() {
                    best_column =
                        if row[c].0[0][0].to_bits() == best { column + c } else { best_column };
                }
            }
            if column + C == block_end {
                self.job.minima[column / self.job.block] = End::of_bits(best, best_column);
                best = R::HIGHEST;
                block_end = (tiles.count * C).min(block_end + self.job.block);
            }
        }
        (self.front, self.best, self.block_end) = (front, (best, best_column), block_end);
    }
}
