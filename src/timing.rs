//! The timing harness that every benchmark command shares.

use std::time::Instant;

use serde::Serialize;

use crate::{Engine, Result};

/// Runs `work` and waits for the device; gives its result and the wall-clock seconds it took.
pub fn timed<T>(engine: &Engine, work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let wait = || engine.gpu().map_or(Ok(()), |gpu| gpu.synchronize());
    wait()?;
    let start = Instant::now();
    let result = work()?;
    wait()?;
    Ok((result, start.elapsed().as_secs_f64()))
}

/// How many of `runs` runs are warm-up: 2, but one run always counts.
pub fn warm_up_runs(runs: usize) -> usize {
    runs.saturating_sub(1).min(2)
}

/// The mean and sample standard deviation of the runs after warm-up.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Summary {
    /// The mean.
    pub mean: f64,
    /// The sample standard deviation; 0 for a single run.
    pub spread: f64,
}

impl Summary {
    /// Summarizes one figure of every run, warm-up included. There must be a run.
    pub fn of(runs: impl IntoIterator<Item = f64>) -> Self {
        let runs: Vec<f64> = runs.into_iter().collect();
        let counted = &runs[warm_up_runs(runs.len())..];
        let count = counted.len() as f64;
        let mean = counted.iter().sum::<f64>() / count;
        let squares: f64 = counted.iter().map(|run| (run - mean).powi(2)).sum();
        Self { mean, spread: (squares / (count - 1.0).max(1.0)).sqrt() }
    }
}
