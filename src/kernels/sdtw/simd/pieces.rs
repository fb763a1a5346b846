//! Sweeps of one query over many pieces of the reference at once, one in each lane.
//!
//! A cell adds its channels one after another, so it takes many independent cells to keep a core
//! busy, and loading their operands is what limits it. Here all lanes share the query's values,
//! which saves a quarter of the loads or more, and none idles however short the query is.
//!
//! `V` vectors take a tile of `C` columns at a time. Each column is one row behind the one before,
//! which makes `V × C` independent cells.

use fearless_simd::{Level, prelude::*};

use super::Area;
use super::cell::{Cell, Neighbours, Operands};
use super::dispatch::{Vectorized, without_calls};
use super::gather::gather;
use super::tile::CELLS_PER_REPORT;
use crate::Result;
use crate::kernels::sdtw::End;

/// A multiple of the lanes that one pass has on any instruction set.
pub const SIZE: usize = 32;
/// With this many pieces, twice as many lanes share each of the query's values.
pub const WIDE_SIZE: usize = 2 * SIZE;

/// One sweep.
pub struct Piece {
    pub first_column: usize,
    /// The ways of each cell of the column before. They become those of the last column.
    pub column: Vec<f32>,
    /// The best end of each block, with columns counted from the first.
    pub minima: Vec<End>,
}

/// Sweeps of `width` columns each, a multiple of `GRAIN`. The area has the whole reference.
pub struct Pieces<'a> {
    pub area: Area<'a>,
    pub width: usize,
    pub block: usize,
    pub pieces: &'a mut [Piece],
}

impl Pieces<'_> {
    pub fn sweep(self, level: Level) -> Result<()> {
        // More ways are more independent sums, and take more registers.
        match self.area.rule.ways {
            1 if self.pieces.len() > SIZE => Shaped::<4, 2, 1>(self).dispatch(level),
            1 => Shaped::<2, 4, 1>(self).dispatch(level),
            2 => Shaped::<2, 2, 2>(self).dispatch(level),
            4 => Shaped::<1, 3, 4>(self).dispatch(level),
            _ => Shaped::<1, 2, 6>(self).dispatch(level),
        }
    }
}

struct Shaped<'a, const V: usize, const C: usize, const W: usize>(Pieces<'a>);

impl<const V: usize, const C: usize, const W: usize> Vectorized for Shaped<'_, V, C, W> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Result<()> {
        let Pieces { area, width, block, pieces } = self.0;
        let (lanes, rows, channels) = (S::f32s::LEN, area.query.len(), area.rule.channels);
        let zeros = S::f32s::splat(simd, 0.0);
        let mut column = vec![[Cell::<S, W>::splat(simd, 0.0); V]; rows];
        let mut samples = vec![[zeros; V]; (C * channels).next_multiple_of(lanes)];
        for pieces in pieces.chunks_mut(V * lanes) {
            for (member, piece) in pieces.iter().enumerate() {
                for (at, &cost) in piece.column.iter().enumerate() {
                    column[at / W][member / lanes].0[at % W][member % lanes] = cost;
                }
            }
            let mut unreported = 0;
            for first in (0..width).step_by(block) {
                let mut best = [S::u32s::splat(simd, f32::INFINITY.to_bits()); V];
                let mut best_column = [zeros.to_bits(); V];
                for tile in (first..width.min(first + block)).step_by(C) {
                    let first = |member: usize| (pieces[member].first_column + tile) * channels;
                    gather(simd, area.reference.values, (pieces.len(), first), &mut samples);
                    let mut last_row = [[zeros; V]; C];
                    without_calls(
                        simd,
                        #[inline(always)]
                        || last_row = descend::<S, V, C, W>(simd, area, &samples, &mut column),
                    );
                    for (costs, at) in last_row.into_iter().zip(tile as u32..) {
                        for v in 0..V {
                            let is_better = costs[v].to_bits().simd_lt(best[v]);
                            best_column[v] =
                                is_better.select(S::u32s::splat(simd, at), best_column[v]);
                            best[v] = best[v].min(costs[v].to_bits());
                        }
                    }
                    unreported += C * rows * pieces.len();
                    if unreported > CELLS_PER_REPORT / channels {
                        area.meter.add(std::mem::take(&mut unreported))?;
                    }
                }
                for (member, piece) in pieces.iter_mut().enumerate() {
                    let (v, lane) = (member / lanes, member % lanes);
                    piece.minima[first / block] =
                        End::of_bits(best[v][lane], best_column[v][lane] as usize);
                }
            }
            area.meter.add(unreported)?;
            for (member, piece) in pieces.iter_mut().enumerate() {
                for (at, cost) in piece.column.iter_mut().enumerate() {
                    *cost = column[at / W][member / lanes].0[at % W][member % lanes];
                }
            }
        }
        Ok(())
    }
}

/// Takes `column` across one tile, and gives the tile's last row.
#[inline(always)]
fn descend<S: Simd, const V: usize, const C: usize, const W: usize>(
    simd: S,
    area: Area,
    samples: &[[S::f32s; V]],
    column: &mut [[Cell<S, W>; V]],
) -> [[S::f32s; V]; C] {
    let (rows, channels, zeros) = (column.len(), area.rule.channels, Cell::splat(simd, 0.0));
    let penalty = Some(S::f32s::splat(simd, f32::from_bits(area.rule.penalty)));
    let mut tile = Tile::<S, V, C> { simd, query: [&[]; C], samples: [&[]; C] };
    for c in 0..C {
        tile.samples[c] = &samples[c * channels..][..channels];
    }
    let (mut latest, mut diagonal) = ([[zeros; V]; C], [[zeros.0[0]; V]; C]);
    let mut last_row = diagonal;
    for step in 0..rows + C - 1 {
        let mut next = latest;
        for c in 0..C {
            // Outside the query's rows, a column computes cells that are not kept.
            tile.query[c] = area.query.at(step.saturating_sub(c).min(rows - 1));
            let left = if c == 0 { column[step.min(rows - 1)] } else { latest[c - 1] };
            for v in 0..V {
                let (up, left) = (latest[c][v], left[v]);
                next[c][v] = Neighbours { diagonal: diagonal[c][v], up, left, penalty }.enter();
                diagonal[c][v] = left.0[0];
            }
        }
        tile.add_costs(area.rule.cost, channels, next.as_flattened_mut());
        latest = next;
        if step < C - 1 || step + 1 >= rows {
            for c in 0..C {
                if step < c {
                    latest[c] = [zeros; V];
                }
                for v in 0..if step + 1 == rows + c { V } else { 0 } {
                    last_row[c][v] = latest[c][v].0[0];
                }
            }
        }
        if let Some(row) = step.checked_sub(C - 1) {
            column[row] = latest[C - 1];
        }
    }
    last_row
}

/// The samples of the cells of one step: for each column, the query's and the reference's.
struct Tile<'a, S: Simd, const V: usize, const C: usize> {
    simd: S,
    query: [&'a [f32]; C],
    samples: [&'a [[S::f32s; V]]; C],
}

impl<S: Simd, const V: usize, const C: usize> Operands<S> for Tile<'_, S, V, C> {
    #[inline(always)]
    fn get(&self, channel: usize, cell: usize) -> (S::f32s, S::f32s) {
        let (c, v) = (cell / V, cell % V);
        (S::f32s::splat(self.simd, self.query[c][channel]), self.samples[c][channel][v])
    }
}
