//! The definition, down to the rounding: `dt` is taken out of every sum, so that a step neither
//! divides nor multiplies by it.

use super::{Gains, Loop, Outcome, Settings, winner};

/// What a simulation adds up, before `dt` is applied.
#[derive(Default)]
pub(super) struct Sums {
    pub absolute_errors: f32,
    pub squared_errors: f32,
    pub squared_controls: f32,
    /// Never above 0.
    pub lowest_error: f32,
    pub unsettled_steps: u32,
}

impl Sums {
    #[inline(always)]
    pub fn outcome(&self, candidate: usize, settings: &Settings) -> Outcome {
        let iae = self.absolute_errors * settings.dt;
        let ise = self.squared_errors * settings.dt;
        let overshoot = self.lowest_error.abs();
        let settling = self.unsettled_steps as f32 * settings.dt;
        let energy = self.squared_controls * settings.dt;
        let score = iae
            + settings.overshoot_weight * overshoot
            + settings.settling_weight * settling
            + settings.energy_weight * energy;
        Outcome { candidate: candidate as u32, score, iae, ise, overshoot, settling, energy }
    }
}

/// The first candidate with the lowest finite score.
pub fn best_candidate(plant: &Loop, candidates: &[Gains], settings: &Settings) -> Option<Outcome> {
    let outcome = |(index, gains)| simulate(plant, gains, settings).outcome(index, settings);
    winner(candidates.iter().enumerate().map(outcome))
}

fn simulate(plant: &Loop, gains: &Gains, settings: &Settings) -> Sums {
    let (ki_dt, kd_over_dt) = (gains.ki * settings.dt, gains.kd / settings.dt);
    let mut waiting_controls = std::collections::VecDeque::from(vec![0.0; plant.delay as usize]);
    let mut y = plant.y0;
    let (mut previous_error, mut error_sum) = (plant.set_point - y, 0.0);
    let mut sums = Sums::default();
    for step in 1..=settings.steps {
        let error = plant.set_point - y;
        error_sum += error;
        let wanted =
            kd_over_dt.mul_add(error - previous_error, ki_dt.mul_add(error_sum, gains.kp * error));
        previous_error = error;
        let control = wanted.max(-settings.limit).min(settings.limit);

        waiting_controls.push_back(control);
        let delayed = waiting_controls.pop_front().expect("a control was just added");
        y = plant.a.mul_add(y, plant.b * delayed);

        let rest = plant.set_point - y;
        sums.absolute_errors += rest.abs();
        sums.squared_errors = rest.mul_add(rest, sums.squared_errors);
        sums.squared_controls = control.mul_add(control, sums.squared_controls);
        sums.lowest_error = sums.lowest_error.min(rest);
        if rest.abs() > settings.band {
            sums.unsettled_steps = step;
        }
    }
    sums
}
