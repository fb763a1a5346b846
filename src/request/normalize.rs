//! The ways to normalize a search, as users name them.

use std::str::FromStr;

use crate::report::Caller;
use crate::{Band, Error, Normalization, Result};

/// A value of `--normalize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Normalize {
    Global,
    Rolling,
    Window,
}

impl Normalize {
    pub const ALL: [Self; 3] = [Self::Global, Self::Rolling, Self::Window];

    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Rolling => "rolling",
            Self::Window => "window",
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
    band: Option<Band>,
) -> Result<Normalization> {
    for (option, is_given, owner) in [
        ("rolling_window", rolling_window.is_some(), Normalize::Rolling),
        ("band", band.is_some(), Normalize::Window),
    ] {
        if is_given && way != Some(owner) {
            let (option, owner) = (caller.option(option), caller.choice("normalize", owner.name()));
            return Err(Error::Input(format!("{option} needs {owner}")));
        }
    }
    let normalization = match way {
        None => Normalization::None,
        Some(Normalize::Global) => Normalization::Global,
        Some(Normalize::Rolling) => Normalization::Rolling { window: rolling_window },
        Some(Normalize::Window) => Normalization::Window { band },
    };
    normalization.validate().map(|()| normalization)
}
