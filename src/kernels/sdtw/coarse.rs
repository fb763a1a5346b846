//! A 16-bit recurrence whose result never exceeds the absolute cost, at twice the cells a word.
//!
//! Samples become `floor(x / step)`, clamped, with `step` a power of two. Codes that differ by `d`
//! come from samples more than `d - 1` steps apart, and clamping only brings codes closer. So each
//! cell costs at least a whole number of steps. Such numbers are exact in float32 and rounding is
//! monotonic, so their sum also bounds the rounded sum along any path. The sum is capped, which
//! only lowers it.
//!
//! Without a penalty each cell adds `max(d - 1, 0)`. With one, a cell adds `d`, which saves an
//! instruction: the penalty gives one step back, and at most one cell in each row has no penalty.
//!
//! The kernels see two codes or two sums in each 32-bit word. The low half runs along the
//! reference's first part, from its true beginning; the high half along the rest, from zeros.

pub use super::rule::{MAX_CODE, MAX_SUM};
use super::{CellCost, Rule};

pub fn pack(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

pub fn unpack(word: u32) -> [u16; 2] {
    [word as u16, (word >> 16) as u16]
}

/// Turns samples into codes, and sums back into costs.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    step: f64,
    /// `floor(x / step)` of the samples whose code is 0.
    lowest: f64,
}

impl Scale {
    /// Covers about four standard deviations on each side of most of `reference`, whatever its
    /// outliers; `None` if it has no usable spread.
    pub fn fitting(reference: &[f32]) -> Option<Self> {
        let mut sample: Vec<f32> =
            reference.iter().copied().step_by(reference.len() / 1024 + 1).collect();
        sample.retain(|value| !value.is_nan());
        sample.sort_unstable_by(f32::total_cmp);
        sample.first()?;
        let [low, middle, high] =
            [1, 2, 3].map(|quartile| f64::from(sample[sample.len() * quartile / 4]));
        let exponent = ((high - low) * 6.0 / f64::from(MAX_CODE)).log2().round();
        (exponent.abs() <= 64.0).then(|| {
            let step = 2f64.powi(exponent as i32);
            Self { step, lowest: (middle / step).floor() - f64::from(MAX_CODE / 2) }
        })
    }

    pub fn code(self, sample: f32) -> u16 {
        // Exact, unless the result is clamped anyway. The cast takes negative numbers to 0, and
        // gaps too: those cost infinity, so any code gives a lower bound.
        (((f64::from(sample) * self.step.recip()).floor() - self.lowest) as u16).min(MAX_CODE)
    }

    pub fn rule(self, penalty: f32) -> Rule {
        let steps = ((f64::from(penalty) / self.step) as u16).min(MAX_CODE).saturating_sub(1);
        Rule { cost: CellCost::Coarse, penalty: pack(steps, steps), ways: 1, channels: 1 }
    }

    /// The least that a match of `rows` samples can cost if `rule` gave it `sum`.
    pub fn lower_bound(self, rule: Rule, rows: usize, sum: u16) -> f32 {
        let owed = if rule.is_penalized() { rows } else { 0 };
        (usize::from(sum.min(MAX_SUM)).saturating_sub(owed) as f64 * self.step) as f32
    }
}

/// The definition: the last row for one half of the words, from a column that is all `before`.
#[cfg(test)]
pub fn last_row(query: &[u16], reference: &[u16], penalty: u16, before: u16) -> Vec<u16> {
    let mut column = vec![before; query.len()];
    let next_column = |&r: &u16| {
        let (mut diagonal, mut up) = (0, 0);
        for (&q, left) in query.iter().zip(&mut column) {
            let cost = q.abs_diff(r).saturating_sub(u16::from(penalty == 0));
            up = (cost + diagonal.min(up.min(*left) + penalty)).min(MAX_SUM);
            diagonal = std::mem::replace(left, up);
        }
        up
    };
    reference.iter().map(next_column).collect()
}
