//! Reads a number off the front of some bytes, so that clean text takes one pass.

const POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// The finite number such as `-12.5` or `1.25e-3` that `text` starts with, and the text after it.
/// The value is that of `str::parse`.
#[inline(always)]
pub fn scan(text: &[u8], decimal_mark: u8) -> Option<(f32, &[u8])> {
    let (is_negative, mut rest) = sign(text);
    let (mut mantissa, mut power) = (0, 0);
    let whole_digits = digits(&mut rest, &mut mantissa);
    let mut decimals = 0;
    if rest.first() == Some(&decimal_mark) {
        rest = &rest[1..];
        decimals = digits(&mut rest, &mut mantissa);
    }
    if whole_digits + decimals == 0 {
        return None;
    }
    if let [b'e' | b'E', exponent @ ..] = rest {
        let (is_small, mut size);
        ((is_small, rest), size) = (sign(exponent), 0);
        if !(1..=4).contains(&digits(&mut rest, &mut size)) {
            return None;
        }
        power = if is_small { -(size as isize) } else { size as isize };
    }
    let fits_u64 = whole_digits + decimals <= 19;
    let value = match round(mantissa, power - decimals as isize).filter(|_| fits_u64) {
        Some(value) => f32::from_bits(value.to_bits() | u32::from(is_negative) << 31),
        None => parse_slowly(&text[..text.len() - rest.len()])?,
    };
    value.is_finite().then_some((value, rest))
}

#[inline(always)]
fn sign(text: &[u8]) -> (bool, &[u8]) {
    let is_negative = text.first() == Some(&b'-');
    (is_negative, &text[usize::from(is_negative | (text.first() == Some(&b'+')))..])
}

/// Moves leading digits from `text` onto the end of `number`, and counts them.
#[inline(always)]
fn digits(text: &mut &[u8], number: &mut u64) -> usize {
    let length = text.len();
    while let [digit @ b'0'..=b'9', rest @ ..] = *text {
        *number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        *text = rest;
    }
    length - text.len()
}

/// The float32 nearest to `mantissa * 10^power`, where float64 settles it.
#[inline(always)]
fn round(mantissa: u64, power: isize) -> Option<f32> {
    const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let scale = POWERS_OF_TEN.get(power.unsigned_abs())?;
    let wide = if power < 0 { mantissa as f64 / scale } else { mantissa as f64 * scale };
    // The scale is exact, so `wide` was rounded twice and is within 2 of its last places. That
    // matters only next to the midpoint of two float32 values, none of which is subnormal here.
    let dropped = wide.to_bits() % (1 << DROPPED_BITS);
    (dropped.abs_diff(1 << (DROPPED_BITS - 1)) > 4).then_some(wide as f32)
}

#[cold]
fn parse_slowly(number: &[u8]) -> Option<f32> {
    let text = str::from_utf8(number).ok()?;
    text.parse().or_else(|_| text.replace(',', ".").parse()).ok()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn assert_agrees(text: &str) {
        let expected = text.parse::<f32>().ok().filter(|value| value.is_finite());
        for (text, mark) in [(text.to_owned(), b'.'), (text.replace('.', ","), b',')] {
            let whole = scan(text.as_bytes(), mark).filter(|(_, rest)| rest.is_empty());
            assert_eq!(whole.map(|it| it.0.to_bits()), expected.map(f32::to_bits), "{text}");
        }
    }

    #[test]
    fn agrees_with_the_standard_parser() {
        let odd = ["", "-", ".", "-0", "+.5", "5.", "1e", "1e+", "e5", "1.2.3", "4e38", "1e-46"];
        odd.into_iter().chain(["16777217", "18446744073709551616"]).for_each(assert_agrees);
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..100_000 {
            let low = rng.random_range(-10f32..10.0) * 10f32.powi(rng.random_range(-12..25));
            // Cut short or not, a midpoint is the hardest number to round.
            let midpoint = (f64::from(low) + f64::from(low.next_up())) / 2.0;
            let digits = rng.random_range(0..22);
            assert_agrees(&format!("{midpoint:.digits$e}"));
            assert_agrees(&format!("{midpoint:.digits$}"));
        }
    }
}
