//! A banded DTW that starts at one cell and follows the cheapest path, block by block.

use fearless_simd::Level;

use super::block::{Block, Cheapest, DIAGONALS, Diagonal, LANES, STEPS};
use crate::kernels::sdtw::scalar::Step;

/// The events past their end, and the negative of the levels past theirs: no path pays for it.
const OUTSIDE: f32 = 1e6;

/// An event and a level.
pub type Cell = [usize; 2];

/// Events and levels, read from their first or from their last. Cells count from there.
#[derive(Clone, Copy)]
pub struct Course<'a> {
    pub events: &'a [f32],
    pub levels: &'a [f32],
    pub is_backward: bool,
}

/// The band between two blocks.
#[derive(Clone, Copy)]
struct Front {
    /// The event and the level of lane 0 on the next antidiagonal.
    corner: [isize; 2],
    costs: [Diagonal; 2],
}

impl Front {
    fn cell(&self, diagonal: usize, lane: usize) -> [isize; 2] {
        let [event, level] = self.corner;
        let (down, right, lane) = (diagonal.div_ceil(2), diagonal / 2, lane as isize);
        [event + down as isize + lane, level + right as isize - lane]
    }
}

/// The band on its way along a [`Course`].
pub struct Band<'a> {
    course: Course<'a>,
    level: Level,
    front: Front,
    block: Block,
    /// What has been taken off the costs so far, which keeps them precise in a read of any length.
    settled: f64,
}

impl<'a> Band<'a> {
    /// Paths begin at the first cell of `course`.
    pub fn new(course: Course<'a>) -> Self {
        let mut costs = [[f32::INFINITY; LANES]; 2];
        costs[0][LANES / 2] = 0.0;
        let front = Front { corner: [-(LANES as isize / 2), LANES as isize / 2], costs };
        Self { course, level: Level::new(), front, block: Block::new(), settled: 0.0 }
    }

    /// Gives `goes_on` the cheapest cell of each antidiagonal, with its cost, until that says no or
    /// the course ends.
    pub fn follow(mut self, mut goes_on: impl FnMut(Cell, f64) -> bool) {
        loop {
            let cheapest = self.fill();
            for (diagonal, cheapest) in cheapest.into_iter().enumerate() {
                let cell = self.front.cell(diagonal, cheapest.lane()).map(|index| index as usize);
                if cheapest.cost() > OUTSIDE / 2.0
                    || !goes_on(cell, self.settled + f64::from(cheapest.cost()))
                {
                    return;
                }
            }
            self.advance(&cheapest);
        }
    }

    /// Moves past the block just filled, and centres the band on its last cheapest cell.
    fn advance(&mut self, cheapest: &[Cheapest; DIAGONALS]) {
        let [earlier, last] = [cheapest[DIAGONALS - 2], cheapest[DIAGONALS - 1]];
        let (floor, shift) =
            (earlier.cost().min(last.cost()), last.lane() as isize - LANES as isize / 2);
        for (kept, costs) in self.front.costs.iter_mut().zip(&self.block.costs[DIAGONALS..]) {
            copy_window(costs, shift, f32::INFINITY, kept);
            kept.iter_mut().for_each(|cost| *cost -= floor);
        }
        self.front.corner[0] += STEPS as isize + shift;
        self.front.corner[1] += STEPS as isize - shift;
        self.settled += f64::from(floor);
    }

    fn fill(&mut self) -> [Cheapest; DIAGONALS] {
        let Course { events, levels, is_backward } = self.course;
        let [event, level] = self.front.corner;
        let (block, length) = (&mut self.block, (LANES + STEPS) as isize);
        let level = level + STEPS as isize - length;
        if is_backward {
            let mirrored = |first, all: &[f32]| all.len() as isize - first - length;
            copy_window(events, mirrored(event, events), OUTSIDE, &mut block.events);
            copy_window(levels, mirrored(level, levels), -OUTSIDE, &mut block.levels);
            block.events.reverse();
        } else {
            copy_window(events, event, OUTSIDE, &mut block.events);
            copy_window(levels, level, -OUTSIDE, &mut block.levels);
            block.levels.reverse();
        }
        block.costs[..2].copy_from_slice(&self.front.costs);
        block.fill(self.level)
    }

    /// The path from `last`, a cell that [`follow`](Self::follow) gives, back to the first.
    ///
    /// Only the front of each block is kept, and the block is computed again on the way back.
    pub fn path_from(mut self, last: Cell) -> Vec<Cell> {
        let mut fronts = vec![self.front];
        for _ in 0..(last[0] + last[1]) / DIAGONALS {
            let cheapest = self.fill();
            self.advance(&cheapest);
            fronts.push(self.front);
        }
        let (mut path, [mut event, mut level]) = (vec![last], last);
        for (number, front) in fronts.into_iter().enumerate().rev() {
            self.front = front;
            self.fill();
            while event + level >= (number * DIAGONALS).max(1) {
                let diagonal = event + level - number * DIAGONALS;
                let lane = event as isize - front.cell(diagonal, 0)[0];
                [event, level] = match self.block.cell(diagonal, lane as usize).1 {
                    Step::Diagonal => [event - 1, level - 1],
                    Step::Up(_) => [event - 1, level],
                    Step::Left(_) => [event, level - 1],
                };
                path.push([event, level]);
            }
        }
        path
    }
}

/// Fills `window` with `values` from index `first` on, and with `outside` where there are none.
fn copy_window<const N: usize>(values: &[f32], first: isize, outside: f32, window: &mut [f32; N]) {
    let inside = |index: isize| index.clamp(0, values.len() as isize) as usize;
    let part = &values[inside(first)..inside(first + N as isize)];
    match part.try_into() {
        Ok(whole) => *window = whole,
        Err(_) => {
            window.fill(outside);
            window[(-first).clamp(0, N as isize) as usize..][..part.len()].copy_from_slice(part);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::nanopore::seeker::PENALTY;

    #[test]
    fn the_band_follows_a_warped_copy_in_either_direction_and_its_path_has_its_cost() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        for round in 0..40 {
            let count = random.random_range(1..600);
            let levels: Vec<f32> = (0..count).map(|_| random.random_range(-2.0..2.0)).collect();
            // Half as many events again as levels, so that the band has to move.
            let repeated = |&level| vec![level + 0.01; random.random_range(1..3)];
            let events: Vec<f32> = levels.iter().flat_map(repeated).collect();
            let course = Course { events: &events, levels: &levels, is_backward: round % 2 == 1 };
            let mut last = ([0, 0], 0.0);
            Band::new(course).follow(|cell, cost| {
                last = (cell, cost);
                true
            });
            assert_eq!(last.0, [events.len() - 1, count - 1]);

            let at = |values: &[f32], index: usize| match course.is_backward {
                true => values[values.len() - 1 - index],
                false => values[index],
            };
            let path = Band::new(course).path_from(last.0);
            let distances = path.iter().map(|&[i, j]| (at(&events, i) - at(&levels, j)).abs());
            let repeats = 2 * path.len() - events.len() - count;
            let cost = distances.sum::<f32>() + PENALTY * repeats as f32;
            let ideal = 0.01 * events.len() as f32 + PENALTY * (events.len() - count) as f32;
            assert!((f64::from(cost) - last.1).abs() < 0.01 && cost < ideal + 0.01, "{round}");
        }
    }
}
