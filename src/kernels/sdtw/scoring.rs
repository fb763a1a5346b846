//! What a path through the matrix costs.

use std::str::FromStr;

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
