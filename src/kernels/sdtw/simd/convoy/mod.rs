//! Many small jobs at once, one in each lane, whose queries have one channel and the same length.
//! A wavefront would spend much of such a job on filling and draining its lanes.

mod paths;
mod traces;

use fearless_simd::prelude::*;

pub use paths::{MOST_PATH_CELLS, Paths};
pub use traces::Traces;

use super::cell::{Cell, Origins};
use super::dispatch::{has_many_registers, without_calls};
use super::gather::{MAX_LANES, gather};
use super::tile::{Carries, Front, Recurrence, Strips};
use crate::kernels::sdtw::Task;
use crate::kernels::sdtw::loaded::OnHost;

/// A multiple of the lanes that one pass has on any instruction set.
pub const SIZE: usize = MAX_LANES;
/// The columns that are taken at a time: a multiple of every vector's length and tile's width,
/// and as many as a word has moves of.
const CHUNK: usize = 16;

/// The cost and origin of each cell of the last row over a chunk.
type LastRow<S> = [(<S as Simd>::f32s, <S as Simd>::u32s); CHUNK];

/// One pass, with a job in each lane of a vector.
struct Convoy<'a, S: Simd, const W: usize> {
    simd: S,
    task: Task<'a>,
    count: usize,
    first_columns: [usize; MAX_LANES],
    strips: Strips<S, 1, W>,
}

impl<'a, S: Simd, const W: usize> Convoy<'a, S, W> {
    /// Each job has a query, a first column, and the cost of every cell in the column before.
    #[inline(always)]
    fn new(
        simd: S,
        task: Task<'a>,
        queries: OnHost,
        jobs: impl ExactSizeIterator<Item = (u32, usize, f32)> + Clone,
    ) -> Self {
        let rows = jobs.clone().next().map_or(0, |(query, ..)| task.rows(query));
        let mut strips = Strips::new(simd, rows, [S::u32s::splat(simd, 0)], true);
        let (count, mut first_columns) = (jobs.len(), [0; MAX_LANES]);
        let mut before = S::f32s::splat(simd, 0.0);
        for (lane, (query, first_column, outside)) in jobs.enumerate() {
            (first_columns[lane], before[lane]) = (first_column, outside);
            for (row, &sample) in strips.query.iter_mut().zip(queries.get(query).values) {
                row[0][lane] = sample;
            }
        }
        strips.column.fill([Cell([before; W])]);
        // Origins count from 1, and a path leaves the zeros above diagonally.
        strips.corner_origin = [S::u32s::splat(simd, 1)];
        Self { simd, task, count, first_columns, strips }
    }

    /// Takes the chunk from `column` on, counted from each lane's first.
    #[inline(always)]
    fn advance<R: Recurrence, const MOVES: bool>(&mut self, column: usize) -> LastRow<S> {
        let (simd, zeros) = (self.simd, S::f32s::splat(self.simd, 0.0));
        let (mut samples, mut last_row) = ([[zeros]; CHUNK], [(zeros, zeros.to_bits()); CHUNK]);
        let first = |lane: usize| self.first_columns[lane] + column;
        gather(simd, self.task.reference.samples().values, (self.count, first), &mut samples);
        without_calls(
            simd,
            #[inline(always)]
            || match const { has_many_registers::<S>() && W == 1 } {
                true => self.cross::<R, MOVES, 8>(column, &samples, &mut last_row),
                false => self.cross::<R, MOVES, 4>(column, &samples, &mut last_row),
            },
        );
        last_row
    }

    #[inline(always)]
    fn cross<R: Recurrence, const MOVES: bool, const C: usize>(
        &mut self,
        column: usize,
        samples: &[[S::f32s; 1]; CHUNK],
        last_row: &mut LastRow<S>,
    ) {
        let penalty = S::f32s::splat(self.simd, f32::from_bits(self.task.rule.penalty));
        for tile in (0..CHUNK).step_by(C) {
            let mut front = Front::<S, 1, C, W>::zeros(self.simd);
            for c in 0..C {
                front.samples[0][c] = samples[tile + c][0];
                front.origins[0][c] = Origins::splat(self.simd, (column + tile + c + 2) as u32);
            }
            front.cross::<R>(
                &mut self.strips,
                penalty,
                if MOVES { Carries::Moves } else { Carries::Origins },
            );
            for c in 0..C {
                last_row[tile + c] = (front.cells[0][c].0[0], front.origins[0][c].0[0]);
            }
        }
    }
}
