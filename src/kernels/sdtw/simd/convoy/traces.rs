//! A convoy of traces.

use fearless_simd::prelude::*;

use super::{CHUNK, Convoy};
use crate::kernels::sdtw::loaded::OnHost;
use crate::kernels::sdtw::simd::tile::{Recurrence, Tiled};
use crate::kernels::sdtw::{End, GRAIN, Task, Trace, Traced};

/// A trace, with room for its blocks.
type Job<'a> = (&'a Trace, &'a mut [Traced]);

pub struct Traces<'a, 'j> {
    pub task: Task<'a>,
    pub queries: OnHost<'a>,
    pub jobs: &'a mut [Job<'j>],
}

impl Tiled for Traces<'_, '_> {
    type Output = ();
    const TRACES: bool = true;

    #[inline(always)]
    fn run<S: Simd, R: Recurrence, const W: usize>(self, simd: S) {
        for jobs in self.jobs.chunks_mut(S::f32s::LEN) {
            let lanes = jobs.iter().map(|(trace, _)| (trace.query, trace.begin, trace.outside()));
            let mut convoy = Convoy::<S, W>::new(simd, self.task, self.queries, lanes);
            let width = jobs.iter().map(|(trace, _)| trace.columns().len()).max().unwrap_or(0);
            let mut reporter = Reporter::new(simd, jobs);
            for chunk in (0..width).step_by(CHUNK) {
                for (column, (cost, origin)) in (chunk..).zip(convoy.advance::<R, false>(chunk)) {
                    reporter.take(column, cost, origin, jobs);
                }
            }
        }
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
