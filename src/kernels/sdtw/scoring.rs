//! What a path through the matrix costs.

use std::str::FromStr;

use super::coarse;
use crate::Error;

/// The cost of pairing a query sample `q` with a reference sample `r`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cost {
    /// `(q - r)²`
    #[default]
    Squared,
    /// `|q - r|`
    Absolute,
}

impl Cost {
    /// Every value, in the order that help texts list them.
    pub const ALL: [Self; 2] = [Self::Squared, Self::Absolute];

    /// The name that `--cost` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Squared => "squared",
            Self::Absolute => "absolute",
        }
    }
}

impl FromStr for Cost {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let cost = Self::ALL.into_iter().find(|cost| cost.name() == name);
        cost.ok_or_else(|| {
            Error::Input(format!("unknown cost {name:?}; choose squared or absolute"))
        })
    }
}

/// The cell cost, and the penalty on every step that is not diagonal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scoring {
    /// The cell cost.
    pub cost: Cost,
    /// Finite and not negative.
    pub penalty: f32,
}

/// What the fast kernels compute: a [`Scoring`], or its [`coarse`] lower bound.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    pub cost: CellCost,
    pub penalty: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CellCost {
    Squared,
    Absolute,
    Coarse,
}

impl Rule {
    pub fn is_penalized(self) -> bool {
        self.penalty.to_bits() != 0
    }

    /// Every cell of the column before a sweep that has none stored.
    pub fn unreached(self) -> f32 {
        match self.cost {
            CellCost::Coarse => coarse::pack(coarse::MAX_SUM, 0),
            _ => f32::INFINITY,
        }
    }
}

impl From<Scoring> for Rule {
    fn from(Scoring { cost, penalty }: Scoring) -> Self {
        let cost = match cost {
            Cost::Squared => CellCost::Squared,
            Cost::Absolute => CellCost::Absolute,
        };
        Self { cost, penalty }
    }
}

/// A power of two in which float32 holds `amounts` of cost: 1, unless one is too small for it.
pub(crate) fn cost_unit(amounts: &[f64]) -> f64 {
    let too_small = |amount: &&f64| (f64::MIN_POSITIVE..f32::MIN_POSITIVE.into()).contains(*amount);
    amounts.iter().find(too_small).map_or(1.0, |amount| amount.log2().floor().exp2())
}
