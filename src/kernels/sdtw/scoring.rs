//! Which paths through the matrix are allowed, and what they cost.

use std::str::FromStr;

use crate::signals::Samples;
use crate::{Error, Result};

/// The highest limit on stretching.
pub const MAX_STRETCH: usize = 4;

/// The cost of pairing a query sample `q` with a reference sample `r`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cost {
    /// `(q - r)²`, summed over the channels.
    #[default]
    Squared,
    /// `|q - r|`, summed over the channels.
    Absolute,
    /// The root of the squared cost.
    Euclidean,
    /// `1 - cos` of the angle between `q` and `r`. A sample of all zeros has no angle, and costs
    /// 0 beside another and 0.5 beside any other sample.
    Cosine,
}

impl Cost {
    /// Every value, in the order that help texts list them.
    pub const ALL: [Self; 4] = [Self::Squared, Self::Absolute, Self::Euclidean, Self::Cosine];

    /// The name that `--cost` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Squared => "squared",
            Self::Absolute => "absolute",
            Self::Euclidean => "euclidean",
            Self::Cosine => "cosine",
        }
    }
}

impl FromStr for Cost {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|cost| cost.name() == name).ok_or_else(|| {
            Error::Input(format!(
                "unknown cost {name:?}; choose squared, absolute, euclidean or cosine"
            ))
        })
    }
}

/// Where a path may begin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// At the first sample of the reference.
    #[default]
    Global,
    /// At any sample of the reference.
    Subsequence,
}

impl Mode {
    /// Every value, in the order that help texts list them.
    pub const ALL: [Self; 2] = [Self::Global, Self::Subsequence];

    /// The name that `--mode` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Subsequence => "subsequence",
        }
    }

    /// Every cell of the row above the matrix. The corner is always 0, and the column infinite:
    ///
    /// ```text
    /// global    0 | inf inf ...      subsequence    0 | 0 0 ...
    ///         ----+------------                   ----+--------
    ///         inf |                               inf |
    /// ```
    pub(crate) fn row_above(self) -> f32 {
        match self {
            Self::Global => f32::INFINITY,
            Self::Subsequence => 0.0,
        }
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|mode| mode.name() == name).ok_or_else(|| {
            Error::Input(format!("unknown mode {name:?}; choose global or subsequence"))
        })
    }
}

/// Everything that defines the matrix of two signals.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scoring {
    /// [`Cost::Cosine`] is the squared cost of samples that have been given unit length.
    pub cost: Cost,
    /// Added for every step that is not diagonal.
    pub penalty: f32,
    /// The most samples of one signal that a sample of the other may be paired with.
    pub stretch: Option<usize>,
    pub mode: Mode,
}

/// The neighbours that one *way* into a cell can come from.
///
/// Under a stretch limit, a cell keeps the cheapest path of several kinds, its ways, because not
/// every path may take one more step down or right. Any way can come from way 0 of the diagonal
/// neighbour. These are the ways of the other two neighbours that it can come from, if any.
#[derive(Clone, Copy, Debug)]
pub struct Sources {
    pub up: Option<usize>,
    pub left: Option<usize>,
}

impl Sources {
    const DIAGONAL: Self = Self { up: None, left: None };

    /// The sources of way `way` in a cell of `ways` ways:
    ///
    /// | Way | The cheapest path that ends in |
    /// |---|---|
    /// | 0 | anything that is allowed: the cell's cost |
    /// | 1 | a diagonal step |
    /// | 2, 3 | a diagonal step and at most one step down (2) or right (3) |
    /// | 4, 5 | a diagonal step and at most two steps down (4) or right (5) |
    pub const fn of(way: usize, ways: usize) -> Self {
        match (way, ways) {
            (0, 1 | 2) => Self { up: Some(ways - 1), left: Some(ways - 1) },
            (0, _) => Self { up: Some(ways - 2), left: Some(ways - 1) },
            (1, _) => Self::DIAGONAL,
            (2, _) => Self { up: Some(1), left: None },
            (3, _) => Self { up: None, left: Some(1) },
            (4, _) => Self { up: Some(2), left: None },
            _ => Self { up: None, left: Some(3) },
        }
    }
}

impl Scoring {
    /// Refuses values that have no meaning.
    pub fn validate(self) -> Result<()> {
        let refuse = |cause: String| Err(Error::Input(cause));
        let Self { penalty, stretch, .. } = self;
        if !(penalty.is_finite() && penalty >= 0.0) {
            return refuse(format!("the penalty must be finite and 0 or more, not {penalty}"));
        }
        match stretch.filter(|limit| !(1..=MAX_STRETCH).contains(limit)) {
            Some(limit) => refuse(format!("stretch must be from 1 to {MAX_STRETCH}, not {limit}")),
            None => Ok(()),
        }
    }

    /// How many ways each cell has.
    pub fn ways(self) -> usize {
        self.stretch.map_or(1, |limit| (2 * limit - 2).max(1))
    }

    pub fn sources(self, way: usize) -> Sources {
        if self.stretch == Some(1) { Sources::DIAGONAL } else { Sources::of(way, self.ways()) }
    }

    /// Whether an infinite cost can be an overflow, and not just the lack of any allowed path.
    pub fn may_overflow(self, query: Samples, reference: Samples) -> bool {
        let distance = f64::from(query.largest()) + f64::from(reference.largest());
        let power = if self.cost == Cost::Absolute { 1 } else { 2 };
        let step = query.channels as f64 * distance.powi(power) + f64::from(self.penalty);
        step * (query.len() + reference.len()) as f64 > f64::from(f32::MAX) / 2.0
    }
}

/// Converts costs between the user's units and those of the signals that the kernels get.
#[derive(Clone, Copy, Debug)]
pub struct CostScale {
    /// Two powers of two, since their product can be past float64.
    factors: [f64; 2],
}

impl CostScale {
    /// For signals whose differences have been multiplied by `gain`.
    pub fn new(cost: Cost, gain: f64) -> Self {
        let factors = match cost {
            Cost::Squared => [gain, gain],
            Cost::Absolute | Cost::Euclidean => [gain, 1.0],
            // The squared distance of two unit vectors is twice `1 - cos`.
            Cost::Cosine => [2.0, 1.0],
        };
        Self { factors }
    }

    /// Refuses a unit for amounts of cost that has no meaning.
    pub fn validate_unit(unit: f64) -> Result<()> {
        match unit.is_finite() && unit > 0.0 {
            true => Ok(()),
            false => {
                Err(Error::Input(format!("the cost unit must be above 0 and finite, not {unit}")))
            }
        }
    }

    /// `amount` counts in `unit`s of the user's.
    pub fn to_kernel(self, amount: f32, unit: f64) -> f32 {
        // `abs` is for -0.
        (f64::from(amount.abs()) * unit * self.factors[0] * self.factors[1]) as f32
    }

    pub fn to_user(self, cost: f32) -> f64 {
        f64::from(cost) / self.factors[0] / self.factors[1]
    }
}

/// A power of two in which float32 holds `amounts` of cost: 1, unless one is too small for it.
pub fn cost_unit(amounts: &[f64]) -> f64 {
    let too_small = |amount: &&f64| (f64::MIN_POSITIVE..f32::MIN_POSITIVE.into()).contains(*amount);
    amounts.iter().find(too_small).map_or(1.0, |amount| amount.log2().floor().exp2())
}
