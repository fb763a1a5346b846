//! What to search for, and its one validator.

use crate::kernels::sdtw::{Cost, Scoring, cost_unit};
use crate::{Error, Result};

/// Which matches to report. The default is the best match of each query, by squared cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SearchOptions {
    /// The cost of pairing two samples.
    pub cost: Cost,
    /// Added for every step that repeats a sample of either signal.
    pub penalty: f32,
    /// At most this many matches a query. By default 1, or no limit when `max_cost` is set.
    pub top: Option<usize>,
    /// Only matches that cost this much or less.
    pub max_cost: Option<f32>,
    /// Whether to recover each match's warping path.
    pub path: bool,
    /// No sample of either signal is paired with more than this many of the other; 1 to 4.
    /// By default there is no limit.
    pub stretch: Option<usize>,
    /// Further matches may use this many samples at each end of a better one, but never its middle.
    pub overlap: usize,
    /// `penalty` and `max_cost` count in units of this: 1, unless float32 cannot hold them.
    pub cost_unit: f64,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            cost: Cost::default(),
            penalty: 0.0,
            top: None,
            max_cost: None,
            path: false,
            stretch: None,
            overlap: 0,
            cost_unit: 1.0,
        }
    }
}

impl SearchOptions {
    /// Sets `penalty` and `max_cost`, with a `cost_unit` in which float32 holds them.
    pub fn with_amounts(self, penalty: f64, max_cost: Option<f64>) -> Self {
        let cost_unit = cost_unit(&[penalty, max_cost.unwrap_or(0.0)]);
        let narrow = |amount: f64| (amount / cost_unit) as f32;
        Self { penalty: narrow(penalty), max_cost: max_cost.map(narrow), cost_unit, ..self }
    }

    /// Refuses values that have no meaning.
    pub fn validate(&self) -> Result<()> {
        let refuse = |message: String| Err(Error::Input(message));
        if !(self.penalty.is_finite() && self.penalty >= 0.0) {
            return refuse(format!(
                "the penalty must be finite and 0 or more, not {}",
                self.penalty
            ));
        }
        if self.top == Some(0) {
            return refuse("top must be 1 or more".into());
        }
        match self.max_cost {
            Some(cost) if cost.is_nan() || cost < 0.0 => {
                refuse(format!("the maximum cost must be 0 or more, not {cost}"))
            }
            _ => Ok(()),
        }
    }

    /// `abs`, here and below, is for -0.
    pub(crate) fn scoring(&self) -> Scoring {
        Scoring { cost: self.cost, penalty: self.penalty.abs() }
    }

    pub(crate) fn match_limit(&self) -> usize {
        self.top.unwrap_or(if self.max_cost.is_some() { usize::MAX } else { 1 })
    }

    /// Always finite: a cost that overflowed is no match.
    pub(crate) fn cost_limit(&self) -> f32 {
        self.max_cost.map_or(f32::MAX, |cost| cost.abs().min(f32::MAX))
    }
}
