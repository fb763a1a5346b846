//! The chance that fair dice reach a total, given that one of them shows a certain face.

mod gpu;
mod join;
mod plan;
pub(crate) mod scalar;
mod simd;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Entry, Verdict};
use crate::memory;
use crate::timing::{Runs, Timing};
use crate::{Engine, Error, Progress, Result};

pub(super) const ENTRY: Entry =
    Entry { name: "dice", specialisations: |_| vec![gpu::kernel()], check };

/// The most dice in a [`Roll`].
pub const MAX_DICE: usize = 1_000_000;
/// The highest that dice × sides may be.
pub const MAX_TOTAL: usize = 1_000_000_000;

/// Some dice, the face that at least one of them shows, and the total to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Roll {
    dice: usize,
    sides: usize,
    seen: usize,
    sum: i64,
}

impl Roll {
    /// `dice` dice with faces 1 to `sides`, of which one shows `seen`, should total `sum` or more.
    pub fn new(dice: usize, sides: usize, seen: usize, sum: i64) -> Result<Self> {
        let cause = if !(1..=MAX_DICE).contains(&dice) {
            format!("N_DICE must be from 1 to {MAX_DICE}, not {dice}")
        } else if sides == 0 {
            "MAX_SIDE must be at least 1".into()
        } else if dice.saturating_mul(sides) > MAX_TOTAL {
            format!("N_DICE × MAX_SIDE must be at most {MAX_TOTAL}, not {dice} × {sides}")
        } else if !(1..=sides).contains(&seen) {
            format!("V must be a face of the dice, from 1 to MAX_SIDE ({sides}), not {seen}")
        } else {
            return Ok(Self { dice, sides, seen, sum });
        };
        Err(Error::Input(cause))
    }

    /// Whether the true probability is above 0, however little.
    pub fn is_possible(&self) -> bool {
        self.sum <= ((self.dice - 1) * self.sides + self.seen) as i64
    }

    /// A guess at the time on one CPU core.
    pub fn core_seconds(&self) -> f64 {
        let (dice, sides) = (self.dice as f64, self.sides as f64);
        let cells = dice * sides * (dice / 8.0).min(6.0 * dice.sqrt());
        cells * sides.log2() * 5e-10
    }
}

/// The probability, which has the same bytes on every back end, and the time that it took.
///
/// ```
/// use sdtw::kernels::dice::{Roll, probability};
/// use sdtw::{Engine, Progress, timing::Runs};
///
/// let roll = Roll::new(2, 3, 2, 4)?;
/// assert_eq!(probability(&Engine::cpu(), &roll, Runs::ONCE, Progress::NONE)?.0, 0.6);
/// # Ok::<(), sdtw::Error>(())
/// ```
pub fn probability(
    engine: &Engine,
    roll: &Roll,
    runs: Runs,
    progress: Progress,
) -> Result<(f64, Timing)> {
    let plan = plan::Plan::new(roll);
    match engine.gpu() {
        Some(gpu) => gpu::probability(engine, gpu, &plan, runs, progress),
        None => engine.install(|| simd::probability(engine, &plan, runs, progress)),
    }
}

fn zeros(count: usize) -> Result<Vec<f64>> {
    memory::zeros(count as u128)
        .map_err(|cause| Error::Input(format!("the table of totals is too large: {cause}")))
}

fn check(engine: &Engine, seed: u64) -> Result<Verdict> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    // One, two and three passes a die.
    for (dice, sides) in [(1..3, 1..5), (9..14, 2..17), (5..9, 17..100), (3..5, 257..400)] {
        let (dice, sides) = (rng.random_range(dice), rng.random_range(sides));
        let sum = rng.random_range(dice..=dice * sides) as i64;
        let roll = Roll::new(dice, sides, rng.random_range(1..=sides), sum)?;
        let on = |engine| probability(engine, &roll, Runs::Exactly(2), Progress::NONE);
        let host = engine.host();
        let (got, on_cpu, expected) = (on(engine)?.0, on(&host)?.0, scalar::probability(&roll));
        if got != on_cpu || (got - expected).abs() > 1e-12 * expected {
            return Ok(Verdict::Failed(format!(
                "{roll:?}: {got:e}, but {on_cpu:e} on the CPU and {expected:e} by definition"
            )));
        }
    }
    Ok(Verdict::Passed)
}
