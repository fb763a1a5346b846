//! Scores candidate PID gains on control loops by simulating each pair, and picks the best.

pub(crate) mod benchmark;
mod gpu;
mod problem;
pub(crate) mod scalar;
mod simd;

use bytemuck::{Pod, Zeroable};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

pub use problem::{Gains, Loop, MAX_CANDIDATES, MAX_DELAY, MAX_STEPS, Problem, Settings};

use super::{Entry, Verdict};
use crate::timing::{Runs, Timing, measure};
use crate::{Engine, Progress, Result};

pub(super) const ENTRY: Entry =
    Entry { name: "pid-rollout", specialisations: |_| gpu::kernels(), check };

/// How one candidate did on one loop.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize)]
#[repr(C)]
pub struct Outcome {
    /// The candidate's index, from 0.
    #[serde(skip)]
    pub candidate: u32,
    /// The weighted sum of `iae`, `overshoot`, `settling` and `energy`; lower is better.
    pub score: f32,
    /// The integral of the absolute error.
    pub iae: f32,
    /// The integral of the squared error.
    pub ise: f32,
    /// The most that the output rose above the set point.
    pub overshoot: f32,
    /// The last time at which the error was outside the band.
    pub settling: f32,
    /// The integral of the squared control.
    pub energy: f32,
}

impl Outcome {
    /// The score and the metrics, in the order of the fields.
    pub fn figures(&self) -> [f32; 6] {
        [self.score, self.iae, self.ise, self.overshoot, self.settling, self.energy]
    }
}

/// The first of the lowest finite scores.
fn winner(outcomes: impl IntoIterator<Item = Outcome>) -> Option<Outcome> {
    let finite = outcomes.into_iter().filter(|outcome| outcome.score.is_finite());
    finite.min_by(|a, b| a.score.total_cmp(&b.score).then(a.candidate.cmp(&b.candidate)))
}

/// Each loop's best candidate, or `None` where no score is finite, and the time that it took.
/// Every back end gives the same bytes.
pub fn best_candidates(
    engine: &Engine,
    problem: &Problem,
    runs: Runs,
    progress: Progress,
) -> Result<(Vec<Option<Outcome>>, Timing)> {
    if let Some(gpu) = engine.gpu() {
        return gpu::best_candidates(engine, gpu, problem, runs, progress);
    }
    measure(engine, runs, |stopwatch| {
        let mut best = Vec::new();
        stopwatch.kernel(|| {
            best = engine.install(|| simd::best_candidates(problem, progress))?;
            Ok(())
        })?;
        Ok(best)
    })
}

fn check(engine: &Engine, seed: u64) -> Result<Verdict> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    for longest_delay in gpu::longest_delays() {
        let delays = [0, rng.random_range(1..longest_delay), longest_delay];
        let loops = delays.map(|delay| Loop {
            a: [1.0, 0.9][rng.random_range(0..2)],
            b: rng.random_range(0.01..0.2),
            y0: rng.random_range(-1.0..1.0),
            set_point: rng.random_range(-2.0..2.0),
            delay,
        });
        let candidates: Vec<Gains> = (0..rng.random_range(257..300))
            .map(|_| [3.0, 0.3, 0.3].map(|highest| rng.random_range(0.0..highest)))
            .map(|[kp, ki, kd]| Gains { kp, ki, kd })
            .collect();
        let steps = longest_delay + rng.random_range(30..60);
        let settings = Settings { steps, dt: 0.3, limit: 2.0, band: 0.1, ..Settings::default() };
        let problem = Problem::new(&loops, &candidates, settings)?;
        let (best, _) = best_candidates(engine, &problem, Runs::ONCE, Progress::NONE)?;
        for (plant, got) in loops.iter().zip(best) {
            let expected = scalar::best_candidate(plant, &candidates, &settings);
            if got != expected {
                return Ok(Verdict::Failed(format!("{plant:?}: {got:?}, not {expected:?}")));
            }
        }
    }
    Ok(Verdict::Passed)
}
