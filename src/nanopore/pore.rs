//! The chemistries, and what is known of each.

use std::{fmt, str::FromStr};

use super::EventOptions;
use crate::Error;

/// A pore and the molecule that goes through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pore {
    /// DNA on R9.4.1.
    R9,
    /// DNA on R10.4.1.
    R10,
    /// Direct RNA on R9.4.1.
    Rna002,
    /// Direct RNA on the RNA004 pore.
    Rna004,
}

impl Pore {
    /// Every value, in the order that help texts list them.
    pub const ALL: [Self; 4] = [Self::R9, Self::R10, Self::Rna002, Self::Rna004];

    /// The name that `--pore` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::R9 => "r9.4.1",
            Self::R10 => "r10.4.1",
            Self::Rna002 => "rna002",
            Self::Rna004 => "rna004",
        }
    }

    /// Other names that `--pore` takes.
    pub fn aliases(self) -> &'static [&'static str] {
        match self {
            Self::R9 => &["r9", "r9.4"],
            Self::R10 => &["r10"],
            Self::Rna002 | Self::Rna004 => &[],
        }
    }

    /// Whether reads pass the pore 3' first.
    pub fn is_rna(self) -> bool {
        matches!(self, Self::Rna002 | Self::Rna004)
    }

    /// The chemistry that a user's model of `k`-mers most likely describes.
    pub fn for_model(k: usize, is_rna: bool) -> Self {
        match (is_rna, k > 6) {
            (false, false) => Self::R9,
            (false, true) => Self::R10,
            (true, false) => Self::Rna002,
            (true, true) => Self::Rna004,
        }
    }

    /// The usual speed of the strand.
    pub(super) fn bases_per_second(self) -> f32 {
        match self {
            Self::R9 => 450.0,
            Self::R10 => 400.0,
            Self::Rna002 => 70.0,
            Self::Rna004 => 130.0,
        }
    }

    /// What an event usually costs where a read truly lies. Unrelated signals cost about 0.57.
    pub(super) fn event_cost(self) -> f64 {
        if self.is_rna() { 0.35 } else { 0.23 }
    }

    /// The samples a second of today's runs.
    pub fn sampling_rate(self) -> f32 {
        match self {
            Self::R9 | Self::Rna004 => 4000.0,
            Self::R10 => 5000.0,
            Self::Rna002 => 3012.0,
        }
    }

    /// The samples that a base usually takes.
    pub(super) fn samples_per_base(self, sampling_rate: f32) -> f32 {
        (sampling_rate / self.bases_per_second()).clamp(2.0, 1000.0)
    }

    /// The default event detector. Its window is about a quarter of the time that a base takes.
    pub fn events(self) -> EventOptions {
        let (window, threshold) = match self {
            Self::R9 | Self::R10 => (3, 2.5),
            Self::Rna002 => (10, 3.0),
            Self::Rna004 => (9, 3.0),
        };
        EventOptions { window, threshold, merge: 0.3 }
    }
}

impl FromStr for Pore {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.to_ascii_lowercase();
        let is_named = |pore: &Self| pore.name() == name || pore.aliases().contains(&&*name);
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            Error::Input(format!("unknown pore {text:?}; choose r9.4.1, r10.4.1, rna002 or rna004"))
        })
    }
}

impl fmt::Display for Pore {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
