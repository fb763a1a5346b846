//! Numbers as text.

use std::io::{self, Write};

use serde_json::ser::{CompactFormatter, Formatter};

/// Appends `value` with the fewest digits that read back exactly.
pub(crate) fn push_float(text: &mut Vec<u8>, value: f32) {
    push(text, value.into(), |text| CompactFormatter.write_f32(text, value));
}

/// Like [`push_float`], for float64.
#[cfg(feature = "formats")]
pub(super) fn push_wide_float(text: &mut Vec<u8>, value: f64) {
    push(text, value, |text| CompactFormatter.write_f64(text, value));
}

/// serde_json's formatter is several times as fast as `Display`, and uses exponents.
fn push(text: &mut Vec<u8>, value: f64, format: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) {
    let written = if value.is_finite() { format(text) } else { write!(text, "{value}") };
    written.expect("a Vec takes every write");
    if text.ends_with(b".0") {
        text.truncate(text.len() - 2);
    }
}
