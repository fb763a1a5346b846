//! The host side of `hip/dice.hip`: one launch for each pass of the plan.

use super::join::join;
use super::plan::{ONE_WAY, Plan};
use super::zeros;
use crate::gpu::{Gpu, Kernel, Launch};
use crate::timing::{Runs, Timing, measure};
use crate::{Engine, Progress, Result};

const THREADS: u32 = 128;

pub fn kernel() -> Kernel {
    Kernel::new("dice.hip", "dice_pass").define("THREADS", THREADS)
}

pub fn probability(
    engine: &Engine,
    gpu: &Gpu,
    plan: &Plan,
    runs: Runs,
    progress: Progress,
) -> Result<(f64, Timing)> {
    let mut tables = zeros(plan.tables_len())?;
    let mut workspace = gpu.allocate::<f64>(plan.workspace_len())?;
    let mut terms = gpu.allocate(plan.terms.len())?;
    let function = gpu.function(&kernel())?;
    measure(engine, runs, |stopwatch| {
        terms.write(0, &plan.terms)?;
        workspace.fill(0, plan.workspace_len(), 0)?;
        workspace.write(plan.origin(), &[ONE_WAY])?;
        stopwatch.kernel(|| {
            plan.passes().try_for_each(|pass| {
                let ([unseen, seen], totals) = (pass.sums, pass.totals.len() as u32);
                let start = workspace.address(pass.totals.start);
                let shape = Launch { blocks: [totals.div_ceil(THREADS), 2, 1], threads: THREADS };
                // SAFETY: the arguments match `dice_pass`, and the plan's rows lie in the workspace.
                unsafe {
                    function.launch(shape, &[&start, &terms, &unseen, &seen, &totals, &pass.scale])
                }?;
                progress.report(pass.share)
            })
        })?;
        workspace.read(0, &mut tables)?;
        Ok(join(&plan.roll, plan.halves().map(|half| half.map(|row| &tables[row]))))
    })
}
