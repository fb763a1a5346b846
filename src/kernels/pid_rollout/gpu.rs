//! The host side of `hip/pid_rollout.hip`. Blocks find their own best, and the host the best of those.

use super::{MAX_DELAY, Outcome, Problem, winner};
use crate::gpu::{Gpu, Kernel, Launch};
use crate::timing::{Runs, Timing, measure};
use crate::{Engine, Progress, Result};

/// Keeps a launch short and its results small, and its loops within the limit of a grid's y axis.
const BLOCKS_PER_LAUNCH: usize = 32_768;

/// A block's shape. A longer delay leaves shared memory for fewer candidates.
#[derive(Clone, Copy)]
struct Block {
    longest_delay: u32,
    threads: usize,
    per_thread: usize,
}

const BLOCKS: [Block; 4] = [
    Block { longest_delay: 19, threads: 64, per_thread: 4 },
    Block { longest_delay: 63, threads: 64, per_thread: 2 },
    Block { longest_delay: 127, threads: 64, per_thread: 1 },
    Block { longest_delay: MAX_DELAY, threads: 32, per_thread: 1 },
];

impl Block {
    fn kernel(self) -> Kernel {
        Kernel::new("pid_rollout.hip", "pid_rollout")
            .define("THREADS", self.threads)
            .define("PER_THREAD", self.per_thread)
            .define("SLOTS", self.longest_delay + 1)
    }
}

pub fn kernels() -> Vec<Kernel> {
    BLOCKS.map(Block::kernel).into()
}

/// The longest delay of each specialisation.
pub fn longest_delays() -> [u32; 4] {
    BLOCKS.map(|block| block.longest_delay)
}

pub fn best_candidates(
    engine: &Engine,
    gpu: &Gpu,
    problem: &Problem,
    runs: Runs,
    progress: Progress,
) -> Result<(Vec<Option<Outcome>>, Timing)> {
    let Problem { loops, candidates, settings } = *problem;
    let fits = |block: &Block| loops.iter().all(|plant| plant.delay <= block.longest_delay);
    let block = BLOCKS.into_iter().find(fits).expect("delays are validated");
    let blocks_per_loop = candidates.len().div_ceil(block.threads * block.per_thread);
    let group_size = (BLOCKS_PER_LAUNCH / blocks_per_loop).clamp(1, loops.len());

    let function = gpu.function(&block.kernel())?;
    let mut device_loops = gpu.allocate(group_size)?;
    let mut device_candidates = gpu.allocate(candidates.len())?;
    let best_of_block = gpu.allocate::<Outcome>(group_size * blocks_per_loop)?;
    let count = candidates.len() as u32;
    measure(engine, runs, |stopwatch| {
        device_candidates.write(0, candidates)?;
        let mut best = Vec::with_capacity(loops.len());
        for group in loops.chunks(group_size) {
            device_loops.write(0, group)?;
            let blocks = [blocks_per_loop as u32, group.len() as u32, 1];
            let shape = Launch { blocks, threads: block.threads as u32 };
            // SAFETY: the arguments match `pid_rollout`; there is a loop for each y, an outcome for
            // each block, and a slot for each step of delay.
            stopwatch.kernel(|| unsafe {
                function.launch(
                    shape,
                    &[&device_loops, &device_candidates, &count, &settings, &best_of_block],
                )
            })?;
            let outcomes = best_of_block.to_vec(group.len() * blocks_per_loop)?;
            best.extend(outcomes.chunks(blocks_per_loop).map(|row| winner(row.iter().copied())));
            progress.report(best.len() as f64 / loops.len() as f64)?;
        }
        Ok(best)
    })
}
