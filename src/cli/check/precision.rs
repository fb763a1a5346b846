//! How exactly a text file gives its values.

use std::{fs::File, io::read_to_string, path::Path};

use crate::{Error, Result};
use encoding_rs_io::DecodeReaderBytes;

/// What the numerals of a `.raw` file show of the format that wrote them.
///
/// It is taken from the whole file: among values of six digits, `2` means 2.00000.
#[derive(Debug)]
pub struct Precision {
    /// The power of ten of the finest last digit.
    last_place: i32,
    /// The most significant digits that a value has.
    digits: i32,
    /// Whether no value has a decimal point or an exponent.
    is_whole: bool,
    /// How far reading it as float32 moves each value.
    pub input_rounding: Vec<f64>,
}

impl Precision {
    pub fn of_file(path: &Path) -> Result<Self> {
        let text = File::open(path).and_then(|file| read_to_string(DecodeReaderBytes::new(file)));
        Ok(Self::of_text(&text.map_err(Error::io(path))?))
    }

    fn of_text(text: &str) -> Self {
        let mut precision =
            Self { last_place: i32::MAX, digits: 0, is_whole: true, input_rounding: Vec::new() };
        let lines = text.split(['\n', '\r']).map(str::trim);
        let rows = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).skip(1);
        for numeral in rows.flat_map(str::split_whitespace) {
            let Ok(value) = numeral.parse::<f64>() else { continue };
            let (mantissa, exponent) = numeral.split_once(['e', 'E']).unwrap_or((numeral, "0"));
            let decimals = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
            let last_place = exponent.parse().unwrap_or(0i32).saturating_sub(decimals as i32);
            precision.last_place = precision.last_place.min(last_place);
            precision.is_whole &= !numeral.contains(['.', 'e', 'E']);
            let significant = mantissa.trim_start_matches(['+', '-', '0', '.']);
            let digits = significant.bytes().filter(u8::is_ascii_digit).count();
            precision.digits = precision.digits.max(digits as i32);
            precision.input_rounding.push((value - f64::from(value as f32)).abs());
        }
        precision
    }

    /// Half a unit of the last digit of `value`, whether decimals or significant digits were fixed.
    ///
    /// A file of whole numbers is taken at its word.
    pub fn written_rounding(&self, value: f64) -> f64 {
        let by_digits = value.abs().log10().floor() + 1.0 - f64::from(self.digits);
        if self.is_whole { 0.0 } else { 0.5 * 10f64.powf(by_digits.max(self.last_place.into())) }
    }
}

#[cfg(test)]
mod tests {
    use super::Precision;

    #[test]
    fn rounding_follows_the_format_of_the_whole_file() {
        for (values, value, expected) in [
            ("0.0 17.0 2.5", 2.5, 0.05),
            ("0.000 1234.500", 0.0, 0.0005),
            ("2 1234.57 0.00123457", 2.0, 5e-6),
            ("2 1234.57 0.00123457", 1234.57, 0.005),
            ("1.50e+03 2.00e-02", 1500.0, 5.0),
            ("1.50e+03 2.25e+03", 1500.0, 5.0),
            ("0 17 120", 17.0, 0.0),
        ] {
            let rounding =
                Precision::of_text(&format!("1 99999999\n{values}")).written_rounding(value);
            assert!(
                (rounding - expected).abs() <= 1e-9 * expected,
                "{value} in {values}: {rounding}"
            );
        }
    }
}
