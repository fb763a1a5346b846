//! What to search for, and its one validator.

use std::ops::Range;

use crate::kernels::sdtw::{Cost, CostScale, Mode, Scoring, cost_unit};
use crate::{Band, Error, Result};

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
        CostScale::validate_unit(self.cost_unit)?;
        self.scoring().validate()?;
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

    fn scoring(&self) -> Scoring {
        let Self { cost, penalty, stretch, .. } = *self;
        Scoring { cost, penalty, stretch, mode: Mode::Subsequence }
    }

    /// These options, for signals whose differences have been multiplied by `gain`.
    pub(crate) fn goal(&self, gain: f64) -> Goal {
        let scale = CostScale::new(self.cost, gain);
        let to_kernel = |amount| scale.to_kernel(amount, self.cost_unit);
        Goal {
            scoring: Scoring { penalty: to_kernel(self.penalty), ..self.scoring() },
            scale,
            most_matches: self.top.unwrap_or(if self.max_cost.is_some() { usize::MAX } else { 1 }),
            most_cost: self.max_cost.map_or(f32::MAX, to_kernel).min(f32::MAX),
            overlap: self.overlap,
            wants_paths: self.path,
        }
    }
}

/// [`SearchOptions`] with their defaults filled in, and in the units that the kernels work in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    pub scoring: Scoring,
    pub scale: CostScale,
    pub most_matches: usize,
    /// Always finite: a cost that overflowed is no match.
    pub most_cost: f32,
    pub overlap: usize,
    pub wants_paths: bool,
}

impl Goal {
    /// The columns of a match's `span` that further matches may not use.
    pub fn taken_by(&self, span: Range<usize>) -> Range<usize> {
        let middle = span.start + span.len() / 2;
        span.start.saturating_add(self.overlap).min(middle)
            ..span.end.saturating_sub(self.overlap).max(middle + 1)
    }
}

/// How signals are brought to one level and scale before they are compared. Channels are
/// normalized one by one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Normalization {
    /// Values are compared as given.
    #[default]
    None,
    /// Each query and each reference is z-normalized as a whole.
    Global,
    /// Each query as a whole, and each reference sample by the samples around it, which takes out
    /// a drifting baseline.
    Rolling {
        /// How many samples; at least 2. By default about twice the query's length.
        window: Option<usize>,
    },
    /// Each query, and each window of its length by itself. A match is then a whole window,
    /// compared by global DTW, so a copy is found at any level and scale.
    Window {
        /// How far a path may stray from the diagonal; by default [`Band::FOR_WINDOWS`].
        band: Option<Band>,
    },
}

impl Normalization {
    /// Refuses values that have no meaning.
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::Rolling { window: Some(window @ ..2) } => {
                Err(Error::Input(format!("the rolling window must be 2 or more, not {window}")))
            }
            Self::Window { band: Some(band) } => band.validate(),
            _ => Ok(()),
        }
    }
}
