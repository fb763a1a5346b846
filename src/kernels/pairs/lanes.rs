//! A group of signals against a shared one, on the CPU.
//!
//! The lanes' signals run down the rows. Those of unequal lengths end in the same row, because
//! infinite samples pad them in front. A *tile* of a few columns stays in registers while it moves
//! down through the band, and only the latest column of the matrix is in memory.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, prelude::*};

use super::Comparison;
use crate::kernels::sdtw::CellCost;
use crate::kernels::sdtw::simd::cell::{Cell, Neighbours};
use crate::kernels::sdtw::simd::dispatch::{Vectorized, has_many_registers, without_calls};

/// The signals in a group.
pub const LANES: usize = 32;
/// Vectors that are worked on side by side, so that one need not wait for the other's cells.
const VECTORS: usize = 2;
/// A multiple of every tile's width.
pub const COLUMN_STEP: usize = 12;

/// A value in each lane.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [f32; LANES]);

impl Row {
    pub const INFINITE: Self = Self([f32::INFINITY; LANES]);
}

/// Up to [`LANES`] signals, and how far they have come against the shared one.
pub struct Group {
    comparison: Comparison,
    level: Level,
    /// `[row][channel]`
    pub samples: Vec<Row>,
    lengths: [usize; LANES],
    rows: usize,
    /// The cell above the latest column, then that column.
    column: Vec<Row>,
    /// The band of each lane, with its padding: `-below <= column - row <= above`.
    below: [i32; LANES],
    above: [i32; LANES],
    /// The pairs' costs, once the last column has been crossed.
    pub costs: Row,
}

impl Group {
    pub fn new(comparison: Comparison, level: Level) -> Self {
        Self {
            comparison,
            level,
            samples: Vec::new(),
            lengths: [0; LANES],
            rows: 0,
            column: Vec::new(),
            below: [0; LANES],
            above: [0; LANES],
            costs: Row::INFINITE,
        }
    }

    /// Makes room for signals of `length` samples, which the caller writes to `samples`.
    pub fn resize(&mut self, length: usize) {
        (self.rows, self.lengths) = (length, [length; LANES]);
        self.samples.resize(length * self.comparison.channels, Row::INFINITE);
    }

    /// Takes `signals`, of which the first is the longest.
    pub fn load(&mut self, signals: &[&[f32]]) {
        self.samples.clear();
        self.resize(signals[0].len() / self.comparison.channels);
        for (lane, signal) in signals.iter().enumerate() {
            self.lengths[lane] = signal.len() / self.comparison.channels;
            let padding = self.samples.len() - signal.len();
            for (row, &value) in self.samples[padding..].iter_mut().zip(*signal) {
                row.0[lane] = value;
            }
        }
    }

    /// Goes back to before the first column of a shared signal that has `columns`.
    pub fn restart(&mut self, columns: usize) {
        self.column.clear();
        self.column.resize(self.rows + 1, Row::INFINITE);
        let mut reach = [0; 2];
        for (lane, &length) in self.lengths.iter().enumerate() {
            if lane == 0 || length != self.lengths[lane - 1] {
                reach = self.comparison.reach(length, columns);
            }
            let padding = self.rows - length;
            // Every path begins at a 0 in the row above the signal's first.
            self.column[padding].0[lane] = 0.0;
            self.below[lane] = (reach[0] + padding) as i32;
            self.above[lane] = reach[1] as i32 - padding as i32;
        }
    }

    /// The cells of the latest column, from row 0. Those outside the band have no meaning.
    pub fn column(&self) -> &[Row] {
        &self.column[1..]
    }

    /// Crosses the next `columns` of `shared`. They begin at a multiple of [`COLUMN_STEP`].
    pub fn advance(&mut self, shared: &[f32], columns: Range<usize>) {
        let (rule, level) = (self.comparison.rule(), self.level);
        match (rule.channels, rule.cost, rule.is_penalized()) {
            (1, CellCost::Squared, false) => {
                Advance::<SQUARED>(self, shared, columns).dispatch(level)
            }
            (1, CellCost::Squared, true) => {
                Advance::<SQUARED_PENALIZED>(self, shared, columns).dispatch(level)
            }
            (1, CellCost::Absolute, _) => {
                Advance::<ABSOLUTE>(self, shared, columns).dispatch(level)
            }
            _ => Advance::<GENERAL>(self, shared, columns).dispatch(level),
        }
    }

    #[inline(always)]
    fn cross_lanes<S: Simd, const FORM: u8, const C: usize>(
        &mut self,
        simd: S,
        first_lane: usize,
        shared: &[f32],
        columns: Range<usize>,
    ) {
        let lanes = Lanes { simd, first: first_lane.min(LANES - VECTORS * S::f32s::LEN) };
        let own = lanes.first..lanes.first + VECTORS * S::f32s::LEN;
        let (below, above) = (&self.below[own.clone()], &self.above[own]);
        let ([least_below, most_below], [least_above, most_above]) =
            (extremes(below), extremes(above));
        let is_ragged = least_below != most_below || least_above != most_above;
        let channels = if FORM == GENERAL { self.comparison.channels } else { 1 };
        let (rows, last_column) = (self.rows as isize, shared.len() / channels - 1);
        let infinite = [S::f32s::splat(simd, f32::INFINITY); VECTORS];

        for first in columns.step_by(C) {
            let row_at = |offset: isize| (first as isize + offset).clamp(0, rows) as usize;
            let (begin, end) = (row_at(-most_above), row_at(most_below + C as isize));
            // In these rows the whole tile is inside every lane's band.
            let inside = row_at(C as isize - 1 - least_above)..row_at(least_below + 1);
            let mut tile = Tile::<S, FORM, C> {
                lanes,
                cost: self.comparison.rule().cost,
                penalty: S::f32s::splat(simd, self.comparison.penalty),
                frames: [shared; C],
                samples: [infinite[0]; C],
                cells: [infinite; C],
                diagonal: lanes.load(&self.column[begin]),
            };
            for c in 0..C {
                tile.frames[c] = &shared[(first + c).min(last_column) * channels..][..channels];
                tile.samples[c] = S::f32s::splat(simd, tile.frames[c][0]);
            }
            lanes.store(infinite, &mut self.column[begin]);

            let mut row = begin;
            // The usual case in a narrow band, whose borders would else take most of the time.
            let is_whole = end - begin == (most_below + most_above) as usize + C;
            if FORM != GENERAL && is_whole && !is_ragged && inside.start <= inside.end {
                tile.cross_band(&self.samples[begin..end], &mut self.column[begin + 1..end + 1]);
                row = end;
            }
            while row < end {
                if inside.contains(&row) {
                    let samples = &self.samples[row * channels..inside.end * channels];
                    let column = &mut self.column[row + 1..inside.end + 1];
                    for (frame, latest) in samples.chunks_exact(channels).zip(column) {
                        tile.descend(frame, latest, None);
                    }
                    row = inside.end;
                    continue;
                }
                let offset = first as isize - row as isize;
                let border = Border {
                    columns: -most_below - offset..most_above + 1 - offset,
                    ragged: is_ragged.then_some((offset as i32, below, above)),
                };
                let frame = &self.samples[row * channels..][..channels];
                tile.descend(frame, &mut self.column[row + 1], Some(border));
                row += 1;
            }
            for c in 0..C {
                if first + c == last_column {
                    lanes.store(tile.cells[c], &mut self.costs);
                }
            }
        }
    }
}

/// The comparisons that have a loop of their own: one channel, by each of these costs.
const SQUARED: u8 = 0;
const SQUARED_PENALIZED: u8 = 1;
const ABSOLUTE: u8 = 2;
/// Any other.
const GENERAL: u8 = 3;

/// The arguments of [`Group::advance`].
struct Advance<'a, const FORM: u8>(&'a mut Group, &'a [f32], Range<usize>);

impl<const FORM: u8> Vectorized for Advance<'_, FORM> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(group, shared, columns) = self;
        for first in (0..LANES).step_by(VECTORS * S::f32s::LEN) {
            let columns = columns.clone();
            without_calls(
                simd,
                #[inline(always)]
                || {
                    if const { has_many_registers::<S>() && FORM != GENERAL } {
                        group.cross_lanes::<S, FORM, 6>(simd, first, shared, columns)
                    } else {
                        group.cross_lanes::<S, FORM, 4>(simd, first, shared, columns)
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn extremes(values: &[i32]) -> [isize; 2] {
    let least = values.iter().fold(i32::MAX, |least, &value| least.min(value));
    let most = values.iter().fold(i32::MIN, |most, &value| most.max(value));
    [least as isize, most as isize]
}

/// The lanes of a [`Row`] that are in registers at one time.
#[derive(Clone, Copy)]
struct Lanes<S> {
    simd: S,
    first: usize,
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    fn load(self, row: &Row) -> [S::f32s; VECTORS] {
        let (low, high) = row.0[self.first..][..2 * S::f32s::LEN].split_at(S::f32s::LEN);
        [S::f32s::from_slice(self.simd, low), S::f32s::from_slice(self.simd, high)]
    }

    #[inline(always)]
    fn store(self, vectors: [S::f32s; VECTORS], row: &mut Row) {
        let (low, high) = row.0[self.first..][..2 * S::f32s::LEN].split_at_mut(S::f32s::LEN);
        vectors[0].store_slice(low);
        vectors[1].store_slice(high);
    }
}

/// Where the band ends within a row of a tile.
struct Border<'a> {
    /// The tile's columns that are in some lane's band.
    columns: Range<isize>,
    /// If the lanes' bands differ: `column - row` of the first cell, then `below` and `above`.
    ragged: Option<(i32, &'a [i32], &'a [i32])>,
}

struct Tile<'a, S: Simd, const FORM: u8, const C: usize> {
    lanes: Lanes<S>,
    cost: CellCost,
    penalty: S::f32s,
    /// The shared signal's sample over each column, and its first channel in every lane.
    frames: [&'a [f32]; C],
    samples: [S::f32s; C],
    /// The latest row, and the cell before it.
    cells: [[S::f32s; VECTORS]; C],
    diagonal: [S::f32s; VECTORS],
}

impl<S: Simd, const FORM: u8, const C: usize> Tile<'_, S, FORM, C> {
    /// Moves through a band of one channel, from where the first column enters it to where the last
    /// leaves. The rows at both ends are unrolled, so that their borders are constants.
    #[inline(always)]
    fn cross_band(&mut self, samples: &[Row], column: &mut [Row]) {
        let (samples, last) = (samples.as_chunks::<1>().0, column.len() - (C - 1));
        macro_rules! unrolled {
            ($first:expr, $columns:expr) => { unrolled!($first, $columns, 0 1 2 3 4) };
            ($first:expr, $columns:expr, $($k:literal)+) => {$(
                if $k + 1 < C {
                    let border = Border { columns: $columns($k), ragged: None };
                    self.descend(&samples[$first + $k], &mut column[$first + $k], Some(border));
                }
            )+};
        }
        unrolled!(0, |k: isize| 0..k + 1);
        for (frame, latest) in samples[C - 1..last].iter().zip(&mut column[C - 1..last]) {
            self.descend(frame, latest, None);
        }
        unrolled!(last, |k: isize| k + 1..C as isize);
    }

    /// Moves down into the row of `frame`, whose cell before the tile `latest` holds.
    #[inline(always)]
    fn descend(&mut self, frame: &[Row], latest: &mut Row, border: Option<Border>) {
        let simd = self.lanes.simd;
        let infinite = S::f32s::splat(simd, f32::INFINITY);
        let (q, mut left) = (self.lanes.load(&frame[0]), self.lanes.load(latest));
        let mut diagonal = std::mem::replace(&mut self.diagonal, left);
        for c in 0..C {
            let up = self.cells[c];
            left = match &border {
                Some(border) if !border.columns.contains(&(c as isize)) => [infinite; VECTORS],
                _ => self.cell(c, q, frame, [diagonal, up, left]),
            };
            if let Some(Border { ragged: Some((offset, below, above)), .. }) = border {
                let offset = S::i32s::splat(simd, offset + c as i32);
                for (v, cell) in left.iter_mut().enumerate() {
                    let own = v * S::f32s::LEN..(v + 1) * S::f32s::LEN;
                    let below = S::i32s::from_slice(simd, &below[own.clone()]);
                    let above = S::i32s::from_slice(simd, &above[own]);
                    let is_outside = (offset + below).simd_lt(0) | offset.simd_gt(above);
                    *cell = is_outside.select(infinite, *cell);
                }
            }
            (diagonal, self.cells[c]) = (up, left);
        }
        self.lanes.store(left, latest);
    }

    #[inline(always)]
    fn cell(
        &self,
        c: usize,
        q: [S::f32s; VECTORS],
        frame: &[Row],
        [diagonal, up, left]: [[S::f32s; VECTORS]; 3],
    ) -> [S::f32s; VECTORS] {
        let simd = self.lanes.simd;
        let cost = match FORM {
            SQUARED | SQUARED_PENALIZED => CellCost::Squared,
            ABSOLUTE => CellCost::Absolute,
            _ => self.cost,
        };
        let penalty = (FORM != SQUARED).then_some(self.penalty);
        let (zeros, is_root) = (Cell::<S, 1>::splat(simd, 0.0), cost == CellCost::Euclidean);
        let (mut before, mut sums, mut cells) = ([zeros; VECTORS], [zeros; VECTORS], q);
        for v in 0..VECTORS {
            let (up, left) = (Cell([up[v]]), Cell([left[v]]));
            before[v] = Neighbours { diagonal: diagonal[v], up, left, penalty }.enter();
            let start = if is_root { zeros } else { before[v] };
            sums[v] = start.add_channel(cost, q[v], self.samples[c]);
        }
        if FORM == GENERAL {
            for (q, &r) in frame[1..].iter().zip(&self.frames[c][1..]) {
                let (q, r) = (self.lanes.load(q), S::f32s::splat(simd, r));
                sums = [sums[0].add_channel(cost, q[0], r), sums[1].add_channel(cost, q[1], r)];
            }
        }
        for v in 0..VECTORS {
            cells[v] = if is_root { before[v].add_root(sums[v]) } else { sums[v] }.0[0];
        }
        cells
    }
}
