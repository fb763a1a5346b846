//! Many short queries at once, one in each lane. A wavefront would have too few rows a lane.

use fearless_simd::prelude::*;

use super::Swept;
use super::cell::cheaper;
use super::dispatch::has_many_registers;
use super::tile::{CELLS_PER_REPORT, Carries, Front, Recurrence, Strips, Tiled, Tiles};
use crate::Result;
use crate::kernels::sdtw::{End, Rule};
use crate::progress::Meter;

/// A multiple of the lanes that one pass has on any instruction set.
pub const SIZE: usize = 32;

/// Sweeps of queries of one channel and similar length over the same columns.
#[derive(Clone, Copy)]
pub struct Bundle<'a> {
    pub queries: [&'a [f32]; SIZE],
    /// The ways of each cell of the column before; unreached if `None`.
    pub columns: [Option<&'a [f32]>; SIZE],
    /// Whether the last columns are wanted. They are right if the width is a multiple of `GRAIN`.
    pub gives_columns: bool,
    pub reference: &'a [f32],
    pub rule: Rule,
    pub block: usize,
    pub meter: &'a Meter<'a>,
}

impl Bundle<'_> {
    #[inline(always)]
    fn pass<S: Simd, R: Recurrence, const V: usize, const C: usize, const W: usize>(
        self,
        simd: S,
        first_member: usize,
        swept: &mut [Swept],
    ) -> Result<()> {
        let queries = &self.queries[first_member..][..swept.len()];
        let place = |member: usize| (member / S::f32s::LEN, member % S::f32s::LEN);
        let rows = queries.iter().map(|query| query.len()).max().unwrap_or(1);
        let mut skipped = [S::u32s::splat(simd, 0); V];
        for (member, query) in queries.iter().enumerate() {
            let (v, lane) = place(member);
            skipped[v][lane] = (rows - query.len()) as u32;
        }
        let mut strips = Strips::<S, V, W>::new(simd, rows, skipped, false);
        for (member, query) in queries.iter().enumerate() {
            let (v, lane) = place(member);
            let (before, first_row) = (self.columns[first_member + member], rows - query.len());
            for (&sample, row) in query.iter().zip(first_row..) {
                strips.query[row][v][lane] = sample;
                for (way, cell) in strips.column[row][v].0.iter_mut().enumerate() {
                    cell[lane] = match before {
                        Some(before) => before[(row - first_row) * W + way],
                        None => f32::from_bits(self.rule.unreached()),
                    };
                }
            }
        }

        let tiles = Tiles::<C>::new(self.reference);
        let penalty = S::f32s::splat(simd, f32::from_bits(self.rule.penalty));
        let cells_per_step = C * queries.iter().map(|query| query.len()).sum::<usize>();
        let mut unreported = 0;
        for first in (0..tiles.count).step_by(self.block / C) {
            let mut best = [S::u32s::splat(simd, R::HIGHEST); V];
            let mut best_column = [S::u32s::splat(simd, 0); V];
            for step in first..tiles.count.min(first + self.block / C) {
                let mut front = Front::<S, V, C, W>::zeros(simd);
                for (c, &sample) in tiles.get(step).iter().enumerate() {
                    for samples in &mut front.samples {
                        samples[c] = S::f32s::splat(simd, sample);
                    }
                }
                front.cross::<R>(&mut strips, penalty, Carries::Nothing);
                for c in 0..C {
                    let column = S::u32s::splat(simd, (step * C + c) as u32);
                    for v in 0..V {
                        let cost = front.cells[v][c].0[0].to_bits();
                        best_column[v] = cost.simd_lt(best[v]).select(column, best_column[v]);
                        best[v] = cheaper::<S>(R::COST, best[v], cost);
                    }
                }
                unreported += cells_per_step;
                if unreported > CELLS_PER_REPORT {
                    self.meter.add(std::mem::take(&mut unreported))?;
                }
            }
            let (costs, columns) = (best, best_column);
            for (member, (minima, _)) in swept.iter_mut().enumerate() {
                let (v, lane) = place(member);
                minima.push(End::of_bits(costs[v][lane], columns[v][lane] as usize));
            }
        }
        for (member, (_, last)) in swept.iter_mut().enumerate().filter(|_| self.gives_columns) {
            let ((v, lane), own) = (place(member), &strips.column[rows - queries[member].len()..]);
            last.reserve(own.len() * W);
            for cells in own {
                last.extend(cells[v].0.iter().map(|way| way[lane]));
            }
        }
        self.meter.add(unreported)
    }
}

impl Tiled for Bundle<'_> {
    type Output = Result<Vec<Swept>>;

    #[inline(always)]
    fn run<S: Simd, R: Recurrence, const W: usize>(self, simd: S) -> Self::Output {
        let blocks = self.reference.len().div_ceil(self.block);
        let mut swept: Vec<_> =
            (0..SIZE).map(|_| (Vec::with_capacity(blocks), Vec::new())).collect();
        let lanes = 2 * S::f32s::LEN;
        for (pass, swept) in swept.chunks_mut(lanes).enumerate() {
            if const { has_many_registers::<S>() && W == 1 } {
                self.pass::<S, R, 2, 6, W>(simd, pass * lanes, swept)?;
            } else {
                self.pass::<S, R, 2, 4, W>(simd, pass * lanes, swept)?;
            }
        }
        Ok(swept)
    }
}
