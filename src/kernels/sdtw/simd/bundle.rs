//! Many short queries at once, one in each lane. A wavefront would have too few rows a lane.

use fearless_simd::{Level, prelude::*};

use super::tile::{
    CELLS_PER_REPORT, Front, Recurrence, Strips, Tiles, Vectorized, has_many_registers,
};
use crate::Result;
use crate::kernels::sdtw::{End, Task};

/// A multiple of the lanes that one pass has on any instruction set.
pub const SIZE: usize = 32;

/// Queries of similar length, each over the whole reference.
#[derive(Clone, Copy)]
pub struct Bundle<'a> {
    pub task: Task<'a>,
    pub queries: [u32; SIZE],
    pub block: usize,
}

impl Bundle<'_> {
    /// For each query, the best end in every block.
    pub fn sweep(self, level: Level) -> Result<Vec<Vec<End>>> {
        self.dispatch::<false>(level, self.task.rule)
    }

    #[inline(always)]
    fn pass<S: Simd, R: Recurrence, const V: usize, const C: usize>(
        self,
        simd: S,
        queries: &[u32],
        minima: &mut [Vec<End>],
    ) -> Result<()> {
        let task = self.task;
        let place = |member: usize| (member / S::f32s::LEN, member % S::f32s::LEN);
        let rows = queries.iter().map(|&query| task.rows(query)).max().unwrap_or(1);
        let mut skipped = [S::u32s::splat(simd, 0); V];
        for (member, &query) in queries.iter().enumerate() {
            let (v, lane) = place(member);
            skipped[v][lane] = (rows - task.rows(query)) as u32;
        }
        let mut strips = Strips::<S, V>::new::<R>(simd, rows, skipped);
        for (member, &query) in queries.iter().enumerate() {
            let (v, lane) = place(member);
            for (&sample, row) in task.query(query).iter().zip(skipped[v][lane] as usize..) {
                strips.query[row][v][lane] = sample;
                strips.costs[row][v][lane] = task.rule.unreached();
            }
        }

        let tiles = Tiles::<C>::new(task.reference);
        let penalty = S::f32s::splat(simd, task.rule.penalty);
        let cells_per_step = C * queries.iter().map(|&query| task.rows(query)).sum::<usize>();
        let mut unreported = 0;
        for first in (0..tiles.count).step_by(self.block / C) {
            let mut best = [S::u32s::splat(simd, R::HIGHEST); V];
            let mut best_column = [S::u32s::splat(simd, 0); V];
            for step in first..tiles.count.min(first + self.block / C) {
                let mut front = Front::<S, V, C>::zeros(simd);
                for (c, &sample) in tiles.get(step).iter().enumerate() {
                    for samples in &mut front.samples {
                        samples[c] = S::f32s::splat(simd, sample);
                    }
                }
                front.cross::<R>(&mut strips, penalty);
                for c in 0..C {
                    let column = S::u32s::splat(simd, (step * C + c) as u32);
                    for v in 0..V {
                        let cost = front.cells[v][c].cost.to_bits();
                        best_column[v] = cost.simd_lt(best[v]).select(column, best_column[v]);
                        best[v] = R::cheaper::<S>(best[v], cost);
                    }
                }
                unreported += cells_per_step;
                if unreported > CELLS_PER_REPORT {
                    task.meter.add(std::mem::take(&mut unreported))?;
                }
            }
            let (costs, columns) = (best, best_column);
            for (member, minima) in minima.iter_mut().enumerate() {
                let (v, lane) = place(member);
                minima.push(End::new(f32::from_bits(costs[v][lane]), columns[v][lane] as usize));
            }
        }
        task.meter.add(unreported)
    }
}

impl Vectorized for Bundle<'_> {
    type Output = Result<Vec<Vec<End>>>;

    #[inline(always)]
    fn run<S: Simd, R: Recurrence>(self, simd: S) -> Self::Output {
        let blocks = self.task.reference.len().div_ceil(self.block);
        let mut minima: Vec<_> = (0..SIZE).map(|_| Vec::with_capacity(blocks)).collect();
        let lanes = 2 * S::f32s::LEN;
        for (queries, minima) in self.queries.chunks(lanes).zip(minima.chunks_mut(lanes)) {
            if const { has_many_registers::<S>() } {
                self.pass::<S, R, 2, 6>(simd, queries, minima)?;
            } else {
                self.pass::<S, R, 2, 4>(simd, queries, minima)?;
            }
        }
        Ok(minima)
    }
}
