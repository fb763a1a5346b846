//! The standard loops and candidates, and a timed comparison of a back end with the CPU.

use rayon::prelude::*;
use serde::Serialize;

use super::{Gains, Loop, Outcome, Problem, best_candidates, scalar};
use crate::timing::{Runs, Timing};
use crate::{Engine, Progress, Result};

/// The scalar version checks about this many steps of the CPU back end, but at least one loop.
const SCALAR_STEPS: usize = 50_000_000;

/// `count` integrating or first-order loops of varied speed, gain and delay.
pub fn loops(count: usize, are_first_order: bool) -> Vec<Loop> {
    let plant = |index: usize| {
        let cycle = |period| (index % period) as f64;
        let decay = (-1.0 / (8.0 + 0.2 * cycle(160))).exp();
        Loop {
            a: if are_first_order { decay as f32 } else { 1.0 },
            b: ((0.6 + 0.01 * cycle(120)) * (1.0 - decay)) as f32,
            y0: (-0.1 + 0.002 * cycle(100)) as f32,
            set_point: 1.0,
            delay: 1 + (index % 16) as u32,
        }
    };
    (0..count).map(plant).collect()
}

/// `count` candidates on a line from gentle to aggressive.
pub fn candidates(count: usize) -> Vec<Gains> {
    let gains = |index: usize| {
        let t = index as f64 / (count - 1).max(1) as f64;
        Gains { kp: (0.05 + 2.95 * t) as f32, ki: (0.35 * t) as f32, kd: (0.25 * t) as f32 }
    };
    (0..count).map(gains).collect()
}

/// How far two lists of winners are apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Differences {
    /// How many loops were compared.
    pub checked_loops: usize,
    /// The largest difference in a winner's score or metrics.
    pub max_abs_err: f64,
    /// The same, relative to the expected value.
    pub max_quality_rel_err: f64,
    /// How many loops have another winner.
    pub best_idx_diff_count: usize,
}

impl Differences {
    /// Compares what was found for each loop with what was expected.
    pub fn of(pairs: impl IntoIterator<Item = (Option<Outcome>, Option<Outcome>)>) -> Self {
        let mut found = Self::default();
        for (got, expected) in pairs {
            let index = |outcome: Option<Outcome>| outcome.map(|outcome| outcome.candidate);
            found.checked_loops += 1;
            found.best_idx_diff_count += usize::from(index(got) != index(expected));
            let (Some(got), Some(expected)) = (got, expected) else { continue };
            for (got, expected) in got.figures().into_iter().zip(expected.figures()) {
                if got != expected {
                    let error = (f64::from(got) - f64::from(expected)).abs();
                    let error = if error.is_nan() { f64::INFINITY } else { error };
                    found.max_abs_err = found.max_abs_err.max(error);
                    found.max_quality_rel_err =
                        found.max_quality_rel_err.max(error / f64::from(expected));
                }
            }
        }
        found
    }

    /// Whether nothing differed.
    pub fn are_none(&self) -> bool {
        self.max_abs_err == 0.0 && self.best_idx_diff_count == 0
    }
}

/// A back end's run of one problem beside the CPU's.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The back end's winners.
    pub best: Vec<Option<Outcome>>,
    /// The back end's time.
    pub timing: Timing,
    /// The CPU back end's mean time.
    pub cpu_s: f64,
    /// A GPU against the CPU on every loop; the CPU against the scalar version on a sample.
    pub differences: Differences,
}

/// Times `problem` on `engine` and on its CPU threads.
pub fn compare(engine: &Engine, problem: &Problem, runs: Runs) -> Result<Comparison> {
    let (best, timing) = best_candidates(engine, problem, runs, Progress::NONE)?;
    let (cpu_s, pairs): (f64, Vec<_>) = if engine.gpu().is_some() {
        let (expected, on_cpu) = best_candidates(&engine.host(), problem, runs, Progress::NONE)?;
        (on_cpu.kernel_s, best.iter().copied().zip(expected).collect())
    } else {
        let Problem { loops, candidates, settings } = problem;
        let affordable = SCALAR_STEPS / (candidates.len() * settings.steps as usize);
        // Odd, so that the sample does not fall in step with the delays.
        let stride = loops.len().div_ceil(affordable.max(1)) | 1;
        let pair = |(got, plant): (&Option<Outcome>, &Loop)| {
            (*got, scalar::best_candidate(plant, candidates, settings))
        };
        let sample = best.par_iter().zip(*loops).step_by(stride);
        (timing.kernel_s, engine.install(|| sample.map(pair).collect()))
    };
    Ok(Comparison { best, timing, cpu_s, differences: Differences::of(pairs) })
}
