//! One block of a banded DTW: 32 antidiagonals of 64 cells.
//!
//! Cells of one antidiagonal do not depend on each other, so they share vectors. Lane `k` lies `k`
//! events further on than lane 0, and `k` levels further back. The band steps right, then down:
//!
//! ```text
//!            levels ->        a, b: the two antidiagonals before the block
//! events     . . . a b 0      0: a step right; its upper neighbours are one lane back in b
//!    |       . . a b 0 1      1: a step down; its left neighbours are one lane on in 0
//!    v       . a b 0 1 .
//! ```

use fearless_simd::{Level, dispatch, prelude::*};

use crate::kernels::sdtw::scalar::{Step, add_cost, cheapest_step};
use crate::kernels::sdtw::simd::cell::{Cell, Neighbours};
use crate::kernels::sdtw::{CellCost, Cost, Sources};
use crate::nanopore::seeker::PENALTY;

/// Cells on an antidiagonal.
pub const LANES: usize = 64;
/// A block moves the band this many events down, and as many levels right.
pub const STEPS: usize = 16;
/// Antidiagonals in a block.
pub const DIAGONALS: usize = 2 * STEPS;

/// The cells of one antidiagonal.
pub type Diagonal = [f32; LANES];

/// The cheapest cell of an antidiagonal: the bits of its cost, with the lane in the lowest six.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cheapest(u32);

impl Cheapest {
    const LANE_BITS: u32 = LANES as u32 - 1;

    pub fn cost(self) -> f32 {
        f32::from_bits(self.0 & !Self::LANE_BITS)
    }

    pub fn lane(self) -> usize {
        (self.0 & Self::LANE_BITS) as usize
    }
}

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Block {
    /// The two antidiagonals before the block, and then its own.
    pub costs: [Diagonal; DIAGONALS + 2],
    /// From lane 0's event on the first antidiagonal, forwards.
    pub events: [f32; LANES + STEPS],
    /// From lane 0's level on the last antidiagonal, backwards.
    pub levels: [f32; LANES + STEPS],
}

impl Block {
    pub fn new() -> Self {
        let (events, levels) = ([0.0; LANES + STEPS], [0.0; LANES + STEPS]);
        Self { costs: [[f32::INFINITY; LANES]; DIAGONALS + 2], events, levels }
    }

    /// Where lane 0 of `diagonal` finds its event and its level.
    fn offsets(diagonal: usize) -> (usize, usize) {
        (diagonal.div_ceil(2), STEPS - 1 - diagonal / 2)
    }

    /// One cell, from the two antidiagonals before it.
    pub fn cell(&self, diagonal: usize, lane: usize) -> (f32, Step) {
        let (event, level) = Self::offsets(diagonal);
        let before = |lane| self.costs[diagonal + 1].get(lane).copied().unwrap_or(f32::INFINITY);
        let left = lane + diagonal % 2;
        let (event, level) = (self.events[event + lane], self.levels[level + lane]);
        let corner = self.costs[diagonal][lane];
        let (up, left) = (before(left.wrapping_sub(1)), before(left));
        let (so_far, step) = cheapest_step(Sources::of(0, 1), PENALTY, corner, |_| up, |_| left);
        (add_cost(Cost::Absolute, &[event], &[level], so_far), step)
    }

    /// Computes every [`cell`](Self::cell).
    pub fn fill(&mut self, level: Level) -> [Cheapest; DIAGONALS] {
        dispatch!(level, simd => self.fill_with(simd))
    }

    #[inline(always)]
    fn fill_with<S: Simd>(&mut self, simd: S) -> [Cheapest; DIAGONALS] {
        let mut cheapest = [Cheapest::default(); DIAGONALS];
        for step in 0..STEPS {
            cheapest[2 * step] = self.fill_diagonal::<S, false>(simd, 2 * step);
            cheapest[2 * step + 1] = self.fill_diagonal::<S, true>(simd, 2 * step + 1);
        }
        cheapest
    }

    #[inline(always)]
    fn fill_diagonal<S: Simd, const IS_DOWN: bool>(
        &mut self,
        simd: S,
        diagonal: usize,
    ) -> Cheapest {
        let width = S::f32s::LEN;
        let (event, level) = Self::offsets(diagonal);
        let (events, levels) = (&self.events[event..][..LANES], &self.levels[level..][..LANES]);
        let [corners, before, costs] = &mut self.costs[diagonal..diagonal + 3] else {
            unreachable!()
        };
        let lanes = S::u32s::from_fn(simd, |lane| lane as u32);
        let mut cheapest = S::u32s::splat(simd, u32::MAX);
        for vector in 0..LANES / width {
            let lane = vector * width;
            let straight = load(simd, before, lane);
            // A load from the next lane would wait for both of the stores that it straddles.
            let (up, left) = match IS_DOWN {
                true => (straight, straight.slide::<1>(load(simd, before, lane + width))),
                false => (
                    shift_in_last(load(simd, before, lane.wrapping_sub(width)), straight),
                    straight,
                ),
            };
            let (diagonal, penalty) =
                (load(simd, corners, lane), Some(S::f32s::splat(simd, PENALTY)));
            let neighbours =
                Neighbours::<S, 1> { diagonal, up: Cell([up]), left: Cell([left]), penalty };
            let Cell([cost]) = neighbours.next(
                CellCost::Absolute,
                load(simd, events, lane),
                load(simd, levels, lane),
            );
            cost.store_slice(&mut costs[lane..lane + width]);
            cheapest =
                cheapest.min((cost.to_bits() & !Cheapest::LANE_BITS) | (lanes + lane as u32));
        }
        Cheapest(cheapest.reduce_min())
    }
}

/// The vector at `lane` of `values`; outside the band, unreachable cells.
#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], lane: usize) -> S::f32s {
    match lane < LANES {
        true => S::f32s::from_slice(simd, &values[lane..lane + S::f32s::LEN]),
        false => S::f32s::splat(simd, f32::INFINITY),
    }
}

/// The last lane of `earlier`, and then all but the last of `later`.
#[inline(always)]
fn shift_in_last<S: Simd, V: SimdBase<S>>(earlier: V, later: V) -> V {
    match V::LEN {
        4 => earlier.slide::<3>(later),
        8 => earlier.slide::<7>(later),
        _ => earlier.slide::<15>(later),
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn vectors_give_the_scalar_cells() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        for level in [Level::new(), Level::baseline()].into_iter().cycle().take(40) {
            let mut block = Block::new();
            let inputs = block.events.iter_mut().chain(&mut block.levels);
            inputs.for_each(|value| *value = random.random_range(-3.0..3.0));
            for cost in block.costs[..2].as_flattened_mut() {
                *cost = [random.random_range(0.0..9.0), f32::INFINITY][random.random_range(0..2)];
            }
            let cheapest = block.fill(level);
            for (diagonal, cheapest) in cheapest.into_iter().enumerate() {
                let costs: Diagonal = std::array::from_fn(|lane| block.cell(diagonal, lane).0);
                assert_eq!(block.costs[diagonal + 2], costs);
                let keys = costs.iter().zip(0..).map(|(cost, lane)| cost.to_bits() & !63 | lane);
                assert_eq!(Some(cheapest), keys.min().map(Cheapest));
            }
        }
    }
}
