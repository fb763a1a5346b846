//! How often the [`kernels`](crate::kernels) that time themselves run, and how long they took.

use std::time::Instant;

use serde::Serialize;

use crate::{Engine, Error, Result};

/// Runs `work` and waits for the device; gives its result and the wall-clock seconds it took.
pub(crate) fn timed<T>(engine: &Engine, work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let wait = || engine.gpu().map_or(Ok(()), |gpu| gpu.synchronize());
    wait()?;
    let start = Instant::now();
    let result = work()?;
    wait()?;
    Ok((result, start.elapsed().as_secs_f64()))
}

/// How many of `runs` runs are warm-up: 2, but one run always counts.
pub(crate) fn warm_up_runs(runs: usize) -> usize {
    runs.saturating_sub(1).min(2)
}

/// The mean and sample standard deviation of the runs after warm-up.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Summary {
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

/// How many times a kernel is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    /// From 1 to [`Runs::MAX`] times, warm-up included.
    Exactly(usize),
    /// 12 times, or as few as 2 if that many take a second.
    Enough,
}

impl Runs {
    /// For callers who want the result and not the time.
    pub const ONCE: Self = Self::Exactly(1);
    /// The most that [`Runs::Exactly`] takes.
    pub const MAX: usize = 10_000;

    fn are_done(self, runs: usize, seconds: f64) -> bool {
        match self {
            Self::Exactly(wanted) => runs == wanted,
            Self::Enough => runs == 12 || (runs >= 2 && seconds >= 1.0),
        }
    }
}

/// Lets a job tell [`measure`] which of its parts are kernels.
pub(crate) struct Stopwatch<'a> {
    engine: &'a Engine,
    kernel_s: f64,
}

impl Stopwatch<'_> {
    /// Runs `work` and counts it as kernel time, on the device's clock if there is one.
    pub fn kernel(&mut self, work: impl FnMut() -> Result<()>) -> Result<()> {
        self.kernel_s += match self.engine.gpu() {
            Some(gpu) => gpu.time(work)?,
            None => timed(self.engine, work)?.1,
        };
        Ok(())
    }
}

/// How long a kernel took, in seconds, over the runs after warm-up.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Timing {
    /// How many runs were made, warm-up included.
    pub runs: usize,
    /// The mean time in kernels.
    pub kernel_s: f64,
    /// Its sample standard deviation.
    pub kernel_spread_s: f64,
    /// The mean time from host memory to host memory.
    pub total_s: f64,
    /// Its sample standard deviation.
    pub total_spread_s: f64,
}

/// Does `job` several times; gives its last result and how long it took.
pub(crate) fn measure<T>(
    engine: &Engine,
    runs: Runs,
    mut job: impl FnMut(&mut Stopwatch) -> Result<T>,
) -> Result<(T, Timing)> {
    if matches!(runs, Runs::Exactly(count) if !(1..=Runs::MAX).contains(&count)) {
        return Err(Error::Input(format!("runs must be from 1 to {}", Runs::MAX)));
    }
    let start = Instant::now();
    let (mut kernel_times, mut total_times) = (Vec::new(), Vec::new());
    loop {
        let mut stopwatch = Stopwatch { engine, kernel_s: 0.0 };
        let (result, total_s) = timed(engine, || job(&mut stopwatch))?;
        kernel_times.push(stopwatch.kernel_s);
        total_times.push(total_s);
        let made = total_times.len();
        if runs.are_done(made, start.elapsed().as_secs_f64()) {
            let (kernel, total) = (Summary::of(kernel_times), Summary::of(total_times));
            let timing = Timing {
                runs: made,
                kernel_s: kernel.mean,
                kernel_spread_s: kernel.spread,
                total_s: total.mean,
                total_spread_s: total.spread,
            };
            return Ok((result, timing));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warm_up_is_left_out_of_the_summary() {
        let summary = Summary::of([100.0, 50.0, 1.0, 2.0, 3.0]);
        assert_eq!((summary.mean, summary.spread), (2.0, 1.0));
        assert_eq!(Summary::of([100.0, 7.0]).mean, 7.0);
        assert_eq!(Summary::of([100.0]).mean, 100.0);
    }

    #[test]
    fn a_slow_job_runs_fewer_times_but_still_warms_up() {
        assert!(!Runs::Enough.are_done(1, 60.0));
        assert!(Runs::Enough.are_done(2, 60.0));
        assert!(!Runs::Enough.are_done(11, 0.1));
        assert!(Runs::Enough.are_done(12, 0.1));
    }

    #[test]
    fn measure_gives_the_last_result() {
        let mut calls = 0;
        let mut count = |runs| {
            measure(&Engine::cpu(), runs, |_| {
                calls += 1;
                Ok(calls)
            })
        };
        let (last, timing) = count(Runs::Exactly(5)).unwrap();
        assert_eq!((last, timing.runs, timing.kernel_s), (5, 5, 0.0));
        assert!(count(Runs::Exactly(0)).is_err());
    }
}
