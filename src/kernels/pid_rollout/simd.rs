//! The simulation on the CPU: one candidate in each lane, and threads share loops and candidates.

use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;

use super::scalar::Sums;
use super::{Gains, Loop, Outcome, Problem, Settings, winner};
use crate::{Progress, Result};

/// The candidates that a thread takes at a time.
const TASK: usize = 512;
/// Two vectors advance together, which hides latency and still fits the registers.
const VECTORS: usize = 2;

pub fn best_candidates(problem: &Problem, progress: Progress) -> Result<Vec<Option<Outcome>>> {
    let Problem { loops, candidates, settings } = problem;
    let level = Level::new();
    let tasks = loops.len() as f64 * candidates.len().div_ceil(TASK) as f64;
    let done = AtomicUsize::new(0);
    let best_for = |plant| {
        let run_task = |(task, part)| {
            progress.report(done.fetch_add(1, Ordering::Relaxed) as f64 / tasks)?;
            Ok(dispatch!(level, simd => best_of(simd, plant, part, task * TASK, settings)))
        };
        let bests = candidates.par_chunks(TASK).enumerate().map(run_task);
        bests.try_reduce(|| None, |a, b| Ok(winner(a.into_iter().chain(b))))
    };
    loops.par_iter().map(best_for).collect()
}

#[inline(always)]
fn best_of<S: Simd>(
    simd: S,
    plant: &Loop,
    candidates: &[Gains],
    first: usize,
    settings: &Settings,
) -> Option<Outcome> {
    let lanes = S::f32s::LEN;
    let zeros = [S::f32s::splat(simd, 0.0); VECTORS];
    let mut ring = vec![zeros; plant.delay as usize + 1];
    let mut best: Option<Outcome> = None;
    for start in (0..candidates.len()).step_by(VECTORS * lanes) {
        let mut rollouts = [
            Rollouts::new(simd, plant, candidates, start, settings.dt),
            Rollouts::new(simd, plant, candidates, start + lanes, settings.dt),
        ];
        ring.fill(zeros);
        let (limit, mut slot) = (S::f32s::splat(simd, settings.limit), 0);
        let mut step = S::u32s::splat(simd, 0);
        for _ in 0..settings.steps {
            step += 1;
            ring[slot] = [rollouts[0].control(limit), rollouts[1].control(limit)];
            slot = if slot + 1 == ring.len() { 0 } else { slot + 1 };
            rollouts[0].respond(plant, ring[slot][0], settings.band, step);
            rollouts[1].respond(plant, ring[slot][1], settings.band, step);
        }
        // A copy, because indexing the lanes would keep the original out of registers.
        let finished = std::hint::black_box(rollouts);
        for i in 0..(candidates.len() - start).min(VECTORS * lanes) {
            let outcome = finished[i / lanes].sums(i % lanes).outcome(first + start + i, settings);
            if outcome.score < best.map_or(f32::INFINITY, |best| best.score) {
                best = Some(outcome);
            }
        }
    }
    best
}

/// The state of `scalar::simulate` for a vector of candidates.
struct Rollouts<S: Simd> {
    kp: S::f32s,
    ki_dt: S::f32s,
    kd_over_dt: S::f32s,
    y: S::f32s,
    error: S::f32s,
    error_change: S::f32s,
    error_sum: S::f32s,
    absolute_errors: S::f32s,
    squared_errors: S::f32s,
    squared_controls: S::f32s,
    lowest_error: S::f32s,
    unsettled_steps: S::u32s,
}

impl<S: Simd> Rollouts<S> {
    /// Lanes past the last candidate repeat it.
    #[inline(always)]
    fn new(simd: S, plant: &Loop, candidates: &[Gains], start: usize, dt: f32) -> Self {
        let gains = |lane: usize| candidates[(start + lane).min(candidates.len() - 1)];
        let zero = S::f32s::splat(simd, 0.0);
        let error = S::f32s::splat(simd, plant.set_point - plant.y0);
        Self {
            kp: S::f32s::from_fn(simd, |lane| gains(lane).kp),
            ki_dt: S::f32s::from_fn(simd, |lane| gains(lane).ki) * dt,
            kd_over_dt: S::f32s::from_fn(simd, |lane| gains(lane).kd) / dt,
            y: S::f32s::splat(simd, plant.y0),
            error,
            // NaN, as in the definition, if the error overflowed.
            error_change: error * 0.0,
            error_sum: zero,
            absolute_errors: zero,
            squared_errors: zero,
            squared_controls: zero,
            lowest_error: zero,
            unsettled_steps: S::u32s::splat(simd, 0),
        }
    }

    #[inline(always)]
    fn control(&mut self, limit: S::f32s) -> S::f32s {
        self.error_sum += self.error;
        let without_derivative = self.ki_dt.mul_add_precise(self.error_sum, self.kp * self.error);
        let wanted = self.kd_over_dt.mul_add_precise(self.error_change, without_derivative);
        // What a plain `max` makes of NaN depends on the instruction set.
        let control = wanted.max_precise(-limit).min(limit);
        self.squared_controls = control.mul_add_precise(control, self.squared_controls);
        control
    }

    #[inline(always)]
    fn respond(&mut self, plant: &Loop, delayed: S::f32s, band: f32, step: S::u32s) {
        self.y = self.y.mul_add_precise(plant.a, delayed * plant.b);
        let error = -self.y + plant.set_point;
        (self.error, self.error_change) = (error, error - self.error);
        self.absolute_errors += error.abs();
        self.squared_errors = error.mul_add_precise(error, self.squared_errors);
        self.lowest_error = self.lowest_error.min(error);
        self.unsettled_steps = error.abs().simd_gt(band).select(step, self.unsettled_steps);
    }

    #[inline(always)]
    fn sums(&self, lane: usize) -> Sums {
        Sums {
            absolute_errors: self.absolute_errors[lane],
            squared_errors: self.squared_errors[lane],
            squared_controls: self.squared_controls[lane],
            lowest_error: self.lowest_error[lane],
            unsettled_steps: self.unsettled_steps[lane],
        }
    }
}
