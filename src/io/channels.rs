//! Tells a batch of short signals from one signal whose columns are channels.

use crate::Signals;

/// No useful signal is this short, but many sensors have this few channels.
const TINY: usize = 7;
/// Up to this many columns, their values are looked at.
pub(super) const NARROW: usize = 64;
/// How many rows are looked at.
pub(super) const ROWS: usize = 256;

/// Whether `rows`, the rows of a 2-D array, are likely the samples of one signal with channels.
///
/// They are if they are many and tiny, or narrow and much smoother down the columns than across.
pub(crate) fn may_be_channels(rows: &Signals) -> bool {
    let (count, Some(width)) = (rows.count().min(ROWS), rows.common_length()) else { return false };
    if rows.channels() > 1 || !(2..=NARROW).contains(&width) || count <= width.max(9) {
        return false;
    }
    if width <= TINY && count >= 3 * width {
        return true;
    }
    // The sum of squared differences between values that lie so many rows and columns apart.
    let at = |row: usize, column: usize| rows.values(row).at(column) + rows.origin(row, 0);
    let change = |down: usize, across: usize| -> f64 {
        let cells = (0..count - 1).flat_map(|row| (0..width - 1).map(move |column| (row, column)));
        let steps = cells.map(|(row, col)| at((row + down) % count, col + across) - at(row, col));
        steps.filter(|step| !step.is_nan()).map(|step| step * step).sum()
    };
    // Copies of one shape also differ little down a column, but as little from afar as from near.
    let far = [2, 3, 5].map(|part| change(count / part, 0)).iter().sum::<f64>() / 3.0;
    2.0 * change(1, 0) < change(0, 1).min(far)
}
