//! The Sakoe-Chiba band.

use std::str::FromStr;

use crate::{Error, Result};

/// How far a path may stray from the diagonal: it pairs samples `i` and `j` only if `|i - j|` is at
/// most this. Between signals of unequal lengths, one side is widened by their difference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Band {
    /// This many samples. 0 allows no warping between signals of one length.
    Samples(usize),
    /// This share of the longer length, from 0 to 1, rounded down.
    Share(f64),
}

impl Band {
    /// The band of a window search that names none.
    pub const FOR_WINDOWS: Self = Self::Share(0.1);

    /// Refuses a share that has no meaning.
    pub fn validate(self) -> Result<()> {
        match self {
            Self::Share(share) if !(0.0..=1.0).contains(&share) => Err(Error::Input(format!(
                "a band that is a share of the length must be from 0% to 100%, not {}%; a whole \
                 number is a count of samples",
                (share * 100.0) as f32
            ))),
            _ => Ok(()),
        }
    }

    /// The samples that it comes to if the longer signal has `length`; never more than that.
    pub fn radius(self, length: usize) -> usize {
        // Without the nudge, 29% of 100 would be 28.
        const NUDGE: f64 = 1.0 + 4.0 * f64::EPSILON;
        match self {
            Self::Samples(samples) => samples.min(length),
            Self::Share(share) => ((share * length as f64 * NUDGE) as usize).min(length),
        }
    }
}

impl FromStr for Band {
    type Err = Error;

    /// Reads `12` or `5%`.
    fn from_str(text: &str) -> Result<Self> {
        let band = match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse().ok().map(|x: f64| Self::Share(x / 100.0)),
            None => text.parse().ok().map(Self::Samples),
        };
        let band = band.ok_or_else(|| {
            Error::Input(format!(
                "the band must be 0 or more whole samples, or a share such as 5%, not {text:?}"
            ))
        })?;
        band.validate().map(|()| band)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_whole_percentage_is_rounded_down_exactly() {
        for percent in 0..=100 {
            let band: Band = format!("{percent}%").parse().unwrap();
            for length in (1..2000).chain([1 << 28]) {
                assert_eq!(band.radius(length), length * percent / 100);
            }
        }
    }

    #[test]
    fn other_texts_are_refused() {
        for text in ["-1", "-5%", "0.05", "101%", "NaN%", "%", ""] {
            assert!(text.parse::<Band>().is_err(), "{text}");
        }
    }
}
