//! Many traces of short queries at once, one in each lane. A wavefront would spend much of a short
//! trace on filling and draining its lanes.

use fearless_simd::prelude::*;

use super::cell::{Cell, Origins};
use super::dispatch::{has_many_registers, without_calls};
use super::gather::{MAX_LANES, gather};
use super::tile::{Front, Recurrence, Strips, Tiled};
use crate::Result;
use crate::kernels::sdtw::loaded::OnHost;
use crate::kernels::sdtw::{End, GRAIN, Task, Trace, Traced};

/// A multiple of the lanes that one pass has on any instruction set.
pub const SIZE: usize = MAX_LANES;
/// The columns that are read at a time: a multiple of every vector's length and tile's width.
const CHUNK: usize = 16;

/// A trace, with room for its blocks.
pub type Job<'a> = (&'a Trace, &'a mut [Traced]);

/// Traces of one channel, whose queries have the same length.
pub struct Convoy<'a, 'j> {
    pub task: Task<'a>,
    pub queries: OnHost<'a>,
    pub jobs: &'a mut [Job<'j>],
}

impl Tiled for Convoy<'_, '_> {
    type Output = Result<()>;
    const TRACES: bool = true;

    #[inline(always)]
    fn run<S: Simd, R: Recurrence, const W: usize>(self, simd: S) -> Result<()> {
        let Self { task, queries, jobs } = self;
        for jobs in jobs.chunks_mut(S::f32s::LEN) {
            let convoy = Convoy { task, queries, jobs };
            if const { has_many_registers::<S>() && W == 1 } {
                convoy.pass::<S, R, 8, W>(simd)?;
            } else {
                convoy.pass::<S, R, 4, W>(simd)?;
            }
        }
        Ok(())
    }
}

impl Convoy<'_, '_> {
    #[inline(always)]
    fn pass<S: Simd, R: Recurrence, const C: usize, const W: usize>(self, simd: S) -> Result<()> {
        let Self { task, queries, jobs } = self;
        let (rows, zeros) = (task.rows(jobs[0].0.query), S::f32s::splat(simd, 0.0));
        let mut strips = Strips::<S, 1, W>::new(simd, rows, [zeros.to_bits()], true);
        let mut outside = zeros;
        for (lane, (trace, _)) in jobs.iter().enumerate() {
            outside[lane] = trace.outside();
            for (row, &sample) in strips.query.iter_mut().zip(queries.get(trace.query).values) {
                row[0][lane] = sample;
            }
        }
        strips.column.fill([Cell([outside; W])]);
        // Origins count from 1, and a path leaves the zeros above diagonally.
        strips.corner_origin = [S::u32s::splat(simd, 1)];

        let width = jobs.iter().map(|(trace, _)| trace.columns().len()).max().unwrap_or(0);
        let penalty = S::f32s::splat(simd, f32::from_bits(task.rule.penalty));
        let (mut reporter, mut samples) = (Reporter::new(simd, jobs), [[zeros]; CHUNK]);
        for chunk in (0..width).step_by(CHUNK) {
            let first = |lane: usize| jobs[lane].0.begin + chunk;
            gather(simd, task.reference.samples().values, (jobs.len(), first), &mut samples);
            for (samples, column) in
                samples.as_chunks::<C>().0.iter().zip((chunk..width).step_by(C))
            {
                let mut front = Front::<S, 1, C, W>::zeros(simd);
                without_calls(
                    simd,
                    #[inline(always)]
                    || {
                        let mut own = front;
                        for (c, &[sample]) in samples.iter().enumerate() {
                            own.samples[0][c] = sample;
                            own.origins[0][c] = Origins::splat(simd, (column + c + 2) as u32);
                        }
                        own.cross::<R>(&mut strips, penalty, true);
                        (front.cells, front.origins) = (own.cells, own.origins);
                    },
                );
                for c in 0..C {
                    reporter.take(
                        column + c,
                        front.cells[0][c].0[0],
                        front.origins[0][c].0[0],
                        jobs,
                    );
                }
            }
        }
        task.meter.add(0)
    }
}

/// Turns each lane's last row into the best end of each block. Columns count from the lane's first.
struct Reporter<S: Simd> {
    first_end: S::u32s,
    /// Of the current block: its last column, and its best end.
    last: S::u32s,
    cost: S::u32s,
    column: S::u32s,
    origin: S::u32s,
}

impl<S: Simd> Reporter<S> {
    const NO_COST: u32 = f32::INFINITY.to_bits();

    #[inline(always)]
    fn new(simd: S, jobs: &[Job]) -> Self {
        let (never, cost) = (S::u32s::splat(simd, u32::MAX), S::u32s::splat(simd, Self::NO_COST));
        let mut reporter =
            Self { first_end: never, last: never, cost, column: never, origin: never };
        for (lane, (trace, _)) in jobs.iter().enumerate() {
            reporter.first_end[lane] = (trace.ends.start - trace.begin) as u32;
            reporter.last[lane] = last_of_block(trace, trace.ends.start);
        }
        reporter
    }

    #[inline(always)]
    fn take(&mut self, column: usize, cost: S::f32s, origin: S::u32s, jobs: &mut [Job]) {
        let here = S::u32s::splat(cost.token(), column as u32);
        let is_better = cost.to_bits().simd_lt(self.cost) & here.simd_ge(self.first_end);
        self.cost = is_better.select(cost.to_bits(), self.cost);
        self.column = is_better.select(here, self.column);
        self.origin = is_better.select(origin, self.origin);
        let mut ending = here.simd_eq(self.last).to_bitmask();
        while ending != 0 {
            let lane = ending.trailing_zeros() as usize;
            ending &= ending - 1;
            let (trace, traced) = &mut jobs[lane];
            let end = End::of_bits(self.cost[lane], trace.begin + self.column[lane] as usize);
            traced[(trace.begin + column) / GRAIN - trace.blocks().start] = match self.cost[lane] {
                Self::NO_COST => Traced { end: End::NONE, origin: 0 },
                _ => Traced { end, origin: self.origin[lane].into() },
            };
            self.cost[lane] = Self::NO_COST;
            self.last[lane] = last_of_block(trace, trace.begin + column + 1);
        }
    }
}

/// The last column of the block that `end` is in, counted from the trace's first; never if it has
/// no such end.
fn last_of_block(trace: &Trace, end: usize) -> u32 {
    let past = trace.ends.end.min((end + 1).next_multiple_of(GRAIN));
    if end < past { (past - 1 - trace.begin) as u32 } else { u32::MAX }
}
