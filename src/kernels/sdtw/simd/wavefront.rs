//! One query across the lanes of the CPU's vectors, as `hip/sdtw.hip` lays it across a wave.
//!
//! Each lane owns a strip of consecutive rows and takes `C` columns a step, one step behind the
//! strip above it. With `V` vectors of `N` lanes, strip `s` is in vector `s % V`, lane
//! `N - 1 - s / V`, so a step's edges move down by renaming vectors and shifting just one.
//!
//! No lane is ever masked. A strip is loaded just before its first step and read just after its
//! last; what it computes outside that time reaches only strips that are outside theirs.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

use crate::Result;
use crate::kernels::sdtw::{Cost, End, Scoring, Traced};
use crate::progress::Meter;

/// A rectangle of the matrix, with what lies above it and to its left.
#[derive(Clone, Copy)]
pub struct Rectangle<'a> {
    pub query: &'a [f32],
    pub reference: &'a [f32],
    pub scoring: Scoring,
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
        let mut wanted = Wanted { block, last_column, ..Wanted::default() };
        self.run::<false>(level, &mut wanted)?;
        Ok(wanted.minima)
    }

    /// The cells of the last row in `ends`. An origin below the query's length is the row in
    /// which the path leaves the column before; the rest count the columns in which paths begin.
    pub fn trace(self, level: Level, ends: Range<usize>) -> Result<Vec<Traced>> {
        let mut wanted =
            Wanted { traced: Vec::with_capacity(ends.len()), ends, ..Wanted::default() };
        self.run::<true>(level, &mut wanted)?;
        Ok(wanted.traced)
    }

    fn run<const TRACE: bool>(self, level: Level, wanted: &mut Wanted) -> Result<()> {
        match (self.scoring.cost, self.scoring.penalty > 0.0) {
            (Cost::Squared, false) => self.run_as::<Rule<false, false, TRACE>>(level, wanted),
            (Cost::Squared, true) => self.run_as::<Rule<false, true, TRACE>>(level, wanted),
            (Cost::Absolute, false) => self.run_as::<Rule<true, false, TRACE>>(level, wanted),
            (Cost::Absolute, true) => self.run_as::<Rule<true, true, TRACE>>(level, wanted),
        }
    }

    fn run_as<R: Recurrence>(self, level: Level, wanted: &mut Wanted) -> Result<()> {
        dispatch!(level, simd => choose_tile::<_, R>(simd, self, wanted))
    }
}

#[derive(Default)]
struct Wanted<'a> {
    block: usize,
    minima: Vec<End>,
    last_column: &'a mut [f32],
    ends: Range<usize>,
    traced: Vec<Traced>,
}

/// The choices that the inner loop is compiled for.
trait Recurrence {
    const ABSOLUTE: bool;
    const PENALIZED: bool;
    const TRACE: bool;
}

struct Rule<const ABSOLUTE: bool, const PENALIZED: bool, const TRACE: bool>;

impl<const A: bool, const P: bool, const T: bool> Recurrence for Rule<A, P, T> {
    const ABSOLUTE: bool = A;
    const PENALIZED: bool = P;
    const TRACE: bool = T;
}

/// The widest tile that stays in registers: AVX-512 and NEON have 32, the others 16.
#[inline(always)]
fn choose_tile<S: Simd, R: Recurrence>(
    simd: S,
    area: Rectangle,
    wanted: &mut Wanted,
) -> Result<()> {
    if const { S::f32s::LEN == 16 || cfg!(target_arch = "aarch64") } {
        if R::TRACE {
            wavefront::<S, R, 1, 6>(simd, area, wanted)
        } else {
            wavefront::<S, R, 2, 6>(simd, area, wanted)
        }
    } else if R::TRACE {
        wavefront::<S, R, 1, 4>(simd, area, wanted)
    } else {
        wavefront::<S, R, 2, 4>(simd, area, wanted)
    }
}

/// A cell in each lane. Without `TRACE` nothing reads the origins, so they cost nothing.
#[derive(Clone, Copy)]
struct Cells<S: Simd> {
    cost: S::f32s,
    origin: S::u32s,
}

impl<S: Simd> Cells<S> {
    #[inline(always)]
    fn next<R: Recurrence>(d: S::f32s, [diagonal, up, left]: [Self; 3], penalty: S::f32s) -> Self {
        // Costs are never negative, so their bits order as they do, and integers compare faster.
        let [up_bits, left_bits] = if R::PENALIZED {
            [(up.cost + penalty).to_bits(), (left.cost + penalty).to_bits()]
        } else {
            [up.cost.to_bits(), left.cost.to_bits()]
        };
        let diagonal_bits = diagonal.cost.to_bits();
        // `left` is the last to be ready, so it comes last.
        let from_above = diagonal_bits.min(up_bits);
        let best = S::f32s::from_bits(from_above.min(left_bits));
        let origin = up_bits.simd_lt(diagonal_bits).select(up.origin, diagonal.origin);
        Self {
            cost: if R::ABSOLUTE { d.abs() + best } else { d.mul_add_precise(d, best) },
            origin: left_bits.simd_lt(from_above).select(left.origin, origin),
        }
    }
}

/// What the lanes hold of the matrix.
struct Strips<S: Simd, const V: usize> {
    query: Vec<[S::f32s; V]>,
    costs: Vec<[S::f32s; V]>,
    origins: Vec<[S::u32s; V]>,
    /// The cell above the latest column.
    corner: [Cells<S>; V],
    /// This many strips leave out their first row, so that the query fills the lanes exactly.
    short: usize,
}

impl<S: Simd, const V: usize> Strips<S, V> {
    const COUNT: usize = V * S::f32s::LEN;

    /// The vector and lane of a strip, and the query row of its first slot. A slot that is left
    /// out mirrors the row above it; row -1 is the one above the rectangle.
    #[inline(always)]
    fn locate(&self, strip: usize) -> (usize, usize, isize) {
        let first_row = (strip * self.query.len()) as isize - self.short.min(strip + 1) as isize;
        (strip % V, S::f32s::LEN - 1 - strip / V, first_row)
    }

    #[inline(always)]
    fn load<R: Recurrence>(&mut self, strip: usize, area: &Rectangle) {
        let before = |row: isize| match (usize::try_from(row), area.before) {
            (Err(_), _) => (area.above, area.query.len() as u32),
            (Ok(row), Before::All(cost)) => (cost, row as u32),
            (Ok(row), Before::Column(costs)) => (costs[row], row as u32),
        };
        let (v, lane, first_row) = self.locate(strip);
        let corner = &mut self.corner[v];
        (corner.cost[lane], corner.origin[lane]) =
            before(first_row - isize::from(strip >= self.short));
        for slot in 0..self.query.len() {
            let row = first_row + slot as isize;
            let (cost, origin) = before(row);
            self.query[slot][v][lane] = area.query[row.max(0) as usize];
            self.costs[slot][v][lane] = cost;
            if R::TRACE {
                self.origins[slot][v][lane] = origin;
            }
        }
    }

    #[inline(always)]
    fn store(&self, strip: usize, column: &mut [f32]) {
        let (v, lane, first_row) = self.locate(strip);
        for slot in usize::from(strip < self.short)..self.costs.len() {
            column[(first_row + slot as isize) as usize] = self.costs[slot][v][lane];
        }
    }
}

/// The row of a tile that is in registers, and the reference samples over it.
struct Front<S: Simd, const V: usize, const C: usize> {
    cells: [[Cells<S>; C]; V],
    samples: [[S::f32s; C]; V],
}

impl<S: Simd, const V: usize, const C: usize> Front<S, V, C> {
    /// Hands each strip's last row to the strip below, and gives the first strip new columns.
    #[inline(always)]
    fn shift(&mut self, simd: S, samples: &[f32; C], above: f32, first_origin: u32) {
        for (c, &sample) in samples.iter().enumerate() {
            let (last, last_samples) = (self.cells[V - 1][c], self.samples[V - 1][c]);
            for v in (1..V).rev() {
                self.cells[v][c] = self.cells[v - 1][c];
                self.samples[v][c] = self.samples[v - 1][c];
            }
            let origin = S::u32s::splat(simd, first_origin) + c as u32;
            self.cells[0][c].cost = last.cost.slide::<1>(S::f32s::splat(simd, above));
            self.cells[0][c].origin = last.origin.slide::<1>(origin);
            self.samples[0][c] = last_samples.slide::<1>(S::f32s::splat(simd, sample));
        }
    }

    /// Moves down by one row. `left` and `diagonal` come in as the cells before this row and the
    /// one above, and leave as this row's last cell and the one before it. Lanes in `skip` stay.
    #[inline(always)]
    fn descend<R: Recurrence>(
        &mut self,
        query: &[S::f32s; V],
        left: &mut [Cells<S>; V],
        diagonal: &mut [Cells<S>; V],
        penalty: S::f32s,
        skip: Option<&[S::mask32s; V]>,
    ) {
        let before = *left;
        for c in 0..C {
            for v in 0..V {
                let up = self.cells[v][c];
                let d = query[v] - self.samples[v][c];
                let mut cell = Cells::next::<R>(d, [diagonal[v], up, left[v]], penalty);
                if let Some(skip) = skip {
                    cell.cost = skip[v].select(up.cost, cell.cost);
                    cell.origin = skip[v].select(up.origin, cell.origin);
                }
                (diagonal[v], left[v], self.cells[v][c]) = (up, cell, cell);
            }
        }
        *diagonal = before;
    }

    /// Moves down through every row of the strips.
    #[inline(always)]
    fn cross<R: Recurrence>(
        &mut self,
        strips: &mut Strips<S, V>,
        penalty: S::f32s,
        skip: &[S::mask32s; V],
    ) {
        let mut diagonal = strips.corner;
        for v in 0..V {
            strips.corner[v] = self.cells[v][C - 1];
        }
        let rows = strips.query.len();
        let (costs, origins) =
            (&mut strips.costs[..rows], &mut strips.origins[..if R::TRACE { rows } else { 0 }]);
        // A macro, as a closure would not be inlined into the function that has the CPU features.
        macro_rules! row {
            ($row:expr, $skip:expr) => {{
                let mut left = diagonal;
                for v in 0..V {
                    left[v].cost = costs[$row][v];
                    if R::TRACE {
                        left[v].origin = origins[$row][v];
                    }
                }
                self.descend::<R>(&strips.query[$row], &mut left, &mut diagonal, penalty, $skip);
                for v in 0..V {
                    costs[$row][v] = left[v].cost;
                    if R::TRACE {
                        origins[$row][v] = left[v].origin;
                    }
                }
            }};
        }
        row!(0, Some(skip));
        for row in 1..rows {
            row!(row, None);
        }
    }
}

#[inline(always)]
fn wavefront<S: Simd, R: Recurrence, const V: usize, const C: usize>(
    simd: S,
    area: Rectangle,
    wanted: &mut Wanted,
) -> Result<()> {
    const CELLS_PER_REPORT: usize = 1 << 26;
    let (length, count) = (area.query.len(), Strips::<S, V>::COUNT);
    let rows = length.div_ceil(count);
    let zeros = S::f32s::splat(simd, 0.0);
    let blank = Cells::<S> { cost: zeros, origin: S::u32s::splat(simd, 0) };
    let mut strips = Strips::<S, V> {
        query: vec![[zeros; V]; rows],
        costs: vec![[zeros; V]; rows],
        origins: vec![[blank.origin; V]; if R::TRACE { rows } else { 0 }],
        corner: [blank; V],
        short: rows * count - length,
    };
    let mut is_short = [blank.origin; V];
    for strip in 0..strips.short {
        let (v, lane, _) = strips.locate(strip);
        is_short[v][lane] = 1;
    }
    let mut skip = [blank.origin.simd_eq(1); V];
    for v in 0..V {
        skip[v] = is_short[v].simd_eq(1);
    }

    // Infinite samples past the end cost infinity, and so never win.
    let (tiles, rest) = area.reference.as_chunks::<C>();
    let mut tail = [f32::INFINITY; C];
    tail[..rest.len()].copy_from_slice(rest);
    let steps = area.reference.len().div_ceil(C);
    let penalty = S::f32s::splat(simd, area.scoring.penalty);
    let mut front = Front::<S, V, C> { cells: [[blank; C]; V], samples: [[zeros; C]; V] };
    let (mut best, mut best_column) = (f32::INFINITY, 0);
    let mut block_end = wanted.block.min(steps * C);

    let (ticks, ticks_per_report) =
        (steps + count - 1, (CELLS_PER_REPORT / (rows * count * C)).max(1));
    for first_tick in (0..ticks).step_by(ticks_per_report) {
        let last_tick = ticks.min(first_tick + ticks_per_report);
        for tick in first_tick..last_tick {
            if tick < count {
                strips.load::<R>(tick, &area);
            }
            // Off the row above, a path begins one column further on.
            let first_origin = (length + tick * C + 1) as u32;
            front.shift(simd, tiles.get(tick).unwrap_or(&tail), area.above, first_origin);
            front.cross::<R>(&mut strips, penalty, &skip);
            if tick + 1 >= steps && !wanted.last_column.is_empty() {
                strips.store(tick + 1 - steps, wanted.last_column);
            }

            let Some(step) = (tick + 1).checked_sub(count) else { continue };
            let (column, last_row) = (step * C, &front.cells[V - 1]);
            if R::TRACE {
                if column + C > wanted.ends.start {
                    let mut traced = [Traced { cost: 0.0, origin: 0 }; C];
                    for c in 0..C {
                        traced[c] =
                            Traced { cost: last_row[c].cost[0], origin: last_row[c].origin[0] };
                    }
                    let inside =
                        wanted.ends.start.saturating_sub(column)..C.min(wanted.ends.end - column);
                    wanted.traced.extend_from_slice(&traced[inside]);
                }
                continue;
            }
            let mut lowest = last_row[0].cost.to_bits();
            for cell in &last_row[1..] {
                lowest = lowest.min(cell.cost.to_bits());
            }
            if lowest[0] < best.to_bits() {
                best = f32::from_bits(lowest[0]);
                for c in (0..C).rev() {
                    best_column =
                        if last_row[c].cost[0] == best { column + c } else { best_column };
                }
            }
            if column + C == block_end {
                wanted.minima.push(End::new(best, best_column));
                best = f32::INFINITY;
                block_end = (steps * C).min(block_end + wanted.block);
            }
        }
        let columns = last_tick.min(steps).saturating_sub(first_tick) * C;
        area.meter.add(if R::TRACE { 0 } else { columns * length })?;
    }
    Ok(())
}
