//! What the buffer holds, before and after its sweeps.

/// A whole number from 1 to 256, so that sums are exact. Indices wrap at 32 bits, as on the device.
fn initial_value(index: usize) -> u32 {
    1 + ((index as u32).wrapping_mul(2_654_435_761) >> 24)
}

/// Value `index` after `sweeps` sweeps. A sweep leaves the first `hot` values alone and adds
/// them, over and over, to the values that follow.
pub fn value(index: usize, hot: usize, sweeps: u32) -> f32 {
    let added = if index < hot { 0 } else { initial_value(index % hot) };
    (initial_value(index) + sweeps * added) as f32
}
