//! The ways to normalize a search, as users name them.

use std::str::FromStr;

use crate::report::Caller;
use crate::{Error, Normalization, Result};

/// A value of `--normalize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Normalize {
    Global,
    Rolling,
}

impl Normalize {
    pub const ALL: [Self; 2] = [Self::Global, Self::Rolling];

    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Rolling => "rolling",
        }
    }
}

impl FromStr for Normalize {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|way| way.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::Input(format!("unknown normalization {name:?}; choose from {names}"))
        })
    }
}

/// Joins `--normalize` and the options that belong to one of its values.
pub(crate) fn normalization(
    caller: Caller,
    way: Option<Normalize>,
    rolling_window: Option<usize>,
) -> Result<Normalization> {
    let normalization = match (way, rolling_window) {
        (Some(Normalize::Rolling), window) => Normalization::Rolling { window },
        (_, Some(_)) => {
            let rolling = caller.choice("normalize", "rolling");
            return Err(Error::Input(format!(
                "{} needs {rolling}",
                caller.option("rolling_window")
            )));
        }
        (Some(Normalize::Global), None) => Normalization::Global,
        (None, None) => Normalization::None,
    };
    normalization.validate().map(|()| normalization)
}
