//! Loops, candidates and settings, and what makes them valid. `hip/pid_rollout.hip` has the same structs.

use bytemuck::{Pod, Zeroable};
use serde::Serialize;

use crate::{Error, Result};

/// The longest delay, in steps, whose past controls fit in a GPU's shared memory.
pub const MAX_DELAY: u32 = 255;
/// The most steps that a float32 counts exactly.
pub const MAX_STEPS: u32 = 1 << 24;
/// The most candidates.
pub const MAX_CANDIDATES: usize = 1 << 26;

/// A process `y = a·y + b·u[k - delay]`, and where it should go.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Loop {
    /// 1 for an integrating process, below 1 for a first-order one.
    pub a: f32,
    /// How much the control moves the output in a step.
    pub b: f32,
    /// The output at the start.
    pub y0: f32,
    /// The output that is wanted.
    pub set_point: f32,
    /// The steps that a control takes to act, at most [`MAX_DELAY`].
    pub delay: u32,
}

/// A candidate controller.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize)]
#[repr(C)]
pub struct Gains {
    /// The proportional gain.
    pub kp: f32,
    /// The integral gain.
    pub ki: f32,
    /// The derivative gain.
    pub kd: f32,
}

/// How every pair is simulated and scored.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Settings {
    /// How many steps to simulate.
    pub steps: u32,
    /// The time that a step takes.
    pub dt: f32,
    /// The control is clamped to ± this.
    pub limit: f32,
    /// A loop has settled while its error is no larger than this.
    pub band: f32,
    /// What a unit of overshoot adds to the score.
    pub overshoot_weight: f32,
    /// What a unit of settling time adds to the score.
    pub settling_weight: f32,
    /// What a unit of control energy adds to the score.
    pub energy_weight: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            steps: 1024,
            dt: 1.0,
            limit: 10.0,
            band: 0.02,
            overshoot_weight: 50.0,
            settling_weight: 0.02,
            energy_weight: 0.001,
        }
    }
}

impl Settings {
    /// Says what is wrong with these settings, if anything.
    pub fn validate(&self) -> Result<()> {
        require((1..=MAX_STEPS).contains(&self.steps), || {
            format!("steps must be from 1 to {MAX_STEPS}, not {}", self.steps)
        })?;
        for (name, value) in [("dt", self.dt), ("the clamp", self.limit)] {
            require(value > 0.0 && value.is_finite(), || {
                format!("{name} must be finite and above 0, not {value}")
            })?;
        }
        for (name, value) in [
            ("the band", self.band),
            ("the overshoot weight", self.overshoot_weight),
            ("the settling weight", self.settling_weight),
            ("the energy weight", self.energy_weight),
        ] {
            require(value >= 0.0 && value.is_finite(), || {
                format!("{name} must be finite and not negative, not {value}")
            })?;
        }
        Ok(())
    }
}

/// Valid loops, candidates and settings.
#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    pub(super) loops: &'a [Loop],
    pub(super) candidates: &'a [Gains],
    pub(super) settings: Settings,
}

impl<'a> Problem<'a> {
    /// Checks the parts. Errors count loops and candidates from 0.
    pub fn new(loops: &'a [Loop], candidates: &'a [Gains], settings: Settings) -> Result<Self> {
        settings.validate()?;
        require(!loops.is_empty(), || "there is no loop".into())?;
        require((1..=MAX_CANDIDATES).contains(&candidates.len()), || {
            format!("there must be 1 to {MAX_CANDIDATES} candidates, not {}", candidates.len())
        })?;
        let are_finite = |values: &[f32]| values.iter().all(|value| value.is_finite());
        for (index, &Loop { a, b, y0, set_point, delay }) in loops.iter().enumerate() {
            require(are_finite(&[a, b, y0, set_point]), || {
                format!("loop {index}: a, b, y0 and the set point must be finite")
            })?;
            require(delay <= MAX_DELAY, || {
                format!("loop {index}: the delay must be at most {MAX_DELAY}, not {delay}")
            })?;
        }
        for (index, gains) in candidates.iter().enumerate() {
            require(
                are_finite(&[gains.kp, gains.ki * settings.dt, gains.kd / settings.dt]),
                || format!("candidate {index}: kp, ki·dt and kd/dt must be finite in float32"),
            )?;
        }
        Ok(Self { loops, candidates, settings })
    }

    /// A guess at the time on one CPU core.
    pub fn core_seconds(&self) -> f64 {
        let pairs = self.loops.len() as f64 * self.candidates.len().max(32) as f64;
        pairs * f64::from(self.settings.steps) * 1e-10
    }
}

fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Input(cause())) }
}
