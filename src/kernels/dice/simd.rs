//! The plan on the CPU: neighbouring totals share a vector, and threads share long rows.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use rayon::prelude::*;

use super::join::join;
use super::plan::{ONE_WAY, Pass, Plan, TILE};
use super::zeros;
use crate::timing::{Runs, Timing, measure};
use crate::{Engine, Progress, Result};

/// Handing fewer totals to another thread costs more than it saves.
const TASK: usize = 1 << 13;

pub fn probability(
    engine: &Engine,
    plan: &Plan,
    runs: Runs,
    progress: Progress,
) -> Result<(f64, Timing)> {
    let mut workspace = zeros(plan.workspace_len())?;
    measure(engine, runs, |stopwatch| {
        workspace[..plan.tables_len()].fill(0.0);
        workspace[plan.origin()] = ONE_WAY;
        stopwatch.kernel(|| {
            plan.passes().try_for_each(|pass| {
                run_pass(&mut workspace, &plan.terms, &pass);
                progress.report(pass.share)
            })
        })?;
        Ok(join(&plan.roll, plan.halves().map(|half| half.map(|row| &workspace[row]))))
    })
}

fn run_pass(workspace: &mut [f64], terms: &[u64], pass: &Pass) {
    let level = Level::new();
    for sum in pass.sums {
        let (before, rest) = workspace.split_at_mut(sum.to as usize + pass.totals.start);
        let (to, after) = rest.split_at_mut(pass.totals.len());
        let shifted_row = |&term: &u64| {
            let start = term as usize + pass.totals.start;
            match start.checked_sub(before.len() + to.len()) {
                Some(start) => &after[start..],
                None => &before[start..],
            }
        };
        let rows: Vec<&[f64]> = terms[sum.terms()].iter().map(shifted_row).collect();
        let add = |(task, to): (usize, &mut [f64])| {
            dispatch!(level, simd => add_rows(simd, &rows, task * TASK, pass.scale, to));
        };
        if to.len() > 2 * TASK {
            to.par_chunks_mut(TASK).enumerate().for_each(add);
        } else {
            add((0, to));
        }
    }
}

#[inline(always)]
fn add_rows<S: Simd>(simd: S, rows: &[&[f64]], first_total: usize, scale: f64, to: &mut [f64]) {
    for (tile, to) in to.as_chunks_mut::<TILE>().0.iter_mut().enumerate() {
        let start = first_total + tile * TILE;
        let mut sums = [f64x8::splat(simd, 0.0); TILE / 8];
        for row in rows {
            for (sum, ways) in sums.iter_mut().zip(row[start..start + TILE].chunks_exact(8)) {
                *sum += f64x8::from_slice(simd, ways);
            }
        }
        for (sum, to) in sums.into_iter().zip(to.chunks_exact_mut(8)) {
            (sum * scale).store_slice(to);
        }
    }
}
