//! The mean and sigma of every window of a signal, and normalization by them.
//!
//! A running sum that subtracts what leaves the window never recovers from a spike or a large
//! offset. Here nothing is subtracted. Every window holds exactly one *pivot*, a sample whose index
//! is one less than a multiple of the window's length, and its sums run outwards from there:
//!
//! ```text
//! windows of 4     a b c [d] e f g [h] i j k      c d e f  is  (c + d) + (e + f)
//!                  <-----+----->                  each value less the pivot d
//! ```
//!
//! So a window's moments depend on its own values alone, and a constant one has a sigma of 0.

use fearless_simd::{Level, dispatch};

/// The windows that share a pivot, in order. Means are measured from the pivot.
pub(crate) struct Windows<'a> {
    /// Where the first of them begins.
    pub first: usize,
    pub pivot: f64,
    pub means: &'a [f64],
    /// Population variances, never negative.
    pub variances: &'a [f64],
}

/// Gives `visit` the moments of every run of `window` values. Those that hold NaN have NaN means.
///
/// The bytes are the same for any part of `values` that begins at a multiple of `window`.
#[inline(always)]
pub(crate) fn for_each_window<T: Copy + Into<f64>>(
    values: &[T],
    window: usize,
    mut visit: impl FnMut(Windows),
) {
    let share = 1.0 / window as f64;
    let (mut means, mut variances) = (vec![0.0; window], vec![0.0; window]);
    let (mut later_sums, mut later_squares) = (vec![0.0; window], vec![0.0; window]);
    for first in (0..(values.len() + 1).saturating_sub(window)).step_by(window) {
        let (earlier, later) = values[first..].split_at(window);
        let (pivot, later) = (earlier[window - 1].into(), &later[..later.len().min(window - 1)]);
        let backwards = earlier.iter().zip(means.iter_mut().zip(&mut variances)).rev();
        accumulate(pivot, backwards);
        accumulate(pivot, later.iter().zip(later_sums.iter_mut().zip(&mut later_squares).skip(1)));

        let (means, variances) = (&mut means[..=later.len()], &mut variances[..=later.len()]);
        let later = later_sums.iter().zip(&later_squares);
        for ((mean, variance), (sum, squares)) in means.iter_mut().zip(&mut *variances).zip(later) {
            *mean = (*mean + sum) * share;
            *variance = ((*variance + squares) * share - *mean * *mean).max(0.0);
        }
        visit(Windows { first, pivot, means, variances });
    }
}

/// Writes beside each value the sums so far of its distance from `pivot`, and of its square.
#[inline(always)]
fn accumulate<'a, T: Copy + Into<f64> + 'a>(
    pivot: f64,
    steps: impl Iterator<Item = (&'a T, (&'a mut f64, &'a mut f64))>,
) {
    let (mut sum, mut squares) = (0.0, 0.0);
    for (&value, (sum_so_far, squares_so_far)) in steps {
        let distance = value.into() - pivot;
        (sum, squares) = (sum + distance, squares + distance * distance);
        (*sum_so_far, *squares_so_far) = (sum, squares);
    }
}

/// Z-normalizes each of `values`, which has no gaps, by the `window` values around it. Near an end
/// the window stays inside the signal. None counts as flatter than `least_sigma`; at 0, a constant
/// one gives zeros.
pub(crate) fn normalize_rolling<T: Copy + Into<f64>>(
    values: &[T],
    window: usize,
    least_sigma: f64,
    output: &mut [f32],
) {
    let window = window.clamp(1, values.len().max(1));
    let least = (least_sigma * least_sigma).max(f64::MIN_POSITIVE);
    dispatch!(Level::new(), _ => for_each_window(values, window, #[inline(always)] |windows| {
        let Windows { first, pivot, means, variances } = windows;
        let score = |value: T, mean: f64, variance: f64| {
            ((value.into() - pivot - mean) / variance.max(least).sqrt()) as f32
        };
        let centres = first + window / 2..first + window / 2 + means.len();
        let pairs = output[centres.clone()].iter_mut().zip(&values[centres.clone()]);
        for ((to, &value), (&mean, &variance)) in pairs.zip(means.iter().zip(variances)) {
            *to = score(value, mean, variance);
        }
        if first == 0 {
            (0..centres.start).for_each(|at| output[at] = score(values[at], means[0], variances[0]));
        }
        let last = means.len() - 1;
        if first + last + window == values.len() {
            for at in centres.end..values.len() {
                output[at] = score(values[at], means[last], variances[last]);
            }
        }
    }));
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn each_sample_is_scored_by_a_fresh_window_even_after_a_spike_and_beside_an_offset() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        for _ in 0..300 {
            let (length, window) = (rng.random_range(1..200), rng.random_range(1..60));
            let mut values: Vec<f64> =
                (0..length).map(|_| 1e9 + f64::from(rng.random_range(0..3))).collect();
            values[rng.random_range(0..length)] = 1e15;
            let mut scores = vec![f32::NAN; length];
            normalize_rolling(&values, window, 0.0, &mut scores);
            let window = window.min(length);
            for (index, score) in scores.into_iter().enumerate() {
                let first = index.saturating_sub(window / 2).min(length - window);
                let around = values[first..first + window].iter().map(|x| x - values[index]);
                let mean = around.clone().sum::<f64>() / window as f64;
                let variance = around.map(|x| (x - mean).powi(2)).sum::<f64>() / window as f64;
                let expected = if variance > 0.0 { -mean / variance.sqrt() } else { 0.0 };
                assert!((f64::from(score) - expected).abs() < 1e-5, "{index} of {length}");
            }
        }
    }
}
