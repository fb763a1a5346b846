//! Rolling normalization of whole references: every channel, around gaps, on all threads.

use std::ops::Range;

use super::moving::normalize_rolling;
use crate::signals::{Units, Values};
use crate::{Engine, Result, Signals};

/// Samples that one thread takes at a time, at least.
const TASK: usize = 1 << 15;
/// A value takes about as long as sweeping this many cells.
const VALUE_WEIGHT: usize = 64;

/// The default window for a query of `rows` samples: about twice that.
///
/// It is a power of two or one and a half times one, so that a batch of mixed lengths needs few
/// normalized copies of the reference.
pub(crate) fn default_window(rows: usize) -> usize {
    let below = 1 << (2 * rows).ilog2();
    let near = [below, below + below / 2, 2 * below].into_iter();
    near.min_by_key(|window: &usize| window.abs_diff(2 * rows)).unwrap_or(below)
}

/// One signal normalized by one window, and where that goes.
pub(crate) struct Rolling<'a> {
    pub signal: usize,
    pub window: usize,
    pub output: &'a mut [f32],
}

/// Z-normalizes each value by the `window` values of its channel around it. Like an end of the
/// signal, a gap bounds the windows on each side of it. Gaps stay NaN.
pub(crate) fn normalize_all(engine: &Engine, signals: &Signals, jobs: Vec<Rolling>) -> Result<()> {
    let channels = signals.channels();
    let work = jobs.iter().map(|job| job.output.len()).sum::<usize>() * VALUE_WEIGHT;
    let mut tasks = Vec::new();
    for Rolling { signal, window, mut output } in jobs {
        let mut done = 0;
        for stretch in signals.stretches(signal) {
            let gap = output.split_off_mut(..(stretch.start - done) * channels);
            gap.expect("the output is as long as the signal").fill(f32::NAN);
            let window = window.min(stretch.len());
            // Cut at multiples of the window, where the moments do not depend on the cut.
            let step = TASK.max(8 * window).next_multiple_of(window);
            for first in stretch.clone().step_by(step) {
                let own = first..stretch.end.min(first + step);
                let around = first.saturating_sub(window).max(stretch.start)
                    ..stretch.end.min(own.end + window);
                let output = output
                    .split_off_mut(..own.len() * channels)
                    .expect("the output is as long as the signal");
                tasks.push((signal, window, around, own, output));
            }
            done = stretch.end;
        }
        output.fill(f32::NAN);
    }
    engine.share(tasks, work, |(signal, window, around, own, output)| {
        normalize_part(signals, signal, window, [around, own], output);
        Ok(())
    })?;
    Ok(())
}

/// Normalizes the samples `own` of a signal, whose windows lie in `around`.
fn normalize_part(
    signals: &Signals,
    signal: usize,
    window: usize,
    [around, own]: [Range<usize>; 2],
    output: &mut [f32],
) {
    let channels = signals.channels();
    let values = signals.values(signal).part(around.start * channels..around.end * channels);
    let mut scores = vec![0.0; around.len()];
    for channel in 0..channels {
        // Squares of float64 can leave its range.
        let gain = if signals.is_wide() { Units::gain_for(values, channel, channels) } else { 1.0 };
        match values {
            Values::Narrow(values) if channels == 1 => {
                normalize_rolling(values, window, 0.0, &mut scores)
            }
            Values::Wide(values) if channels == 1 && gain == 1.0 => {
                normalize_rolling(values, window, 0.0, &mut scores)
            }
            _ => {
                let places = (channel..values.len()).step_by(channels);
                let own: Vec<f64> = places.map(|at| values.at(at) * gain).collect();
                normalize_rolling(&own, window, 0.0, &mut scores)
            }
        }
        let scores = &scores[own.start - around.start..][..own.len()];
        match channels {
            1 => output.copy_from_slice(scores),
            _ => {
                output.chunks_mut(channels).zip(scores).for_each(|(to, &score)| to[channel] = score)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_window_is_within_a_fifth_of_twice_the_query() {
        assert!((1..5000).all(|rows| default_window(rows).abs_diff(2 * rows) * 5 <= 2 * rows));
    }

    #[test]
    fn cuts_channels_gaps_and_scale_change_nothing() {
        let length = 3 * TASK + 17;
        let wave: Vec<f64> = (0..length).map(|at| (at as f64 * 0.3).sin() + at as f64).collect();
        let tiny = 2f64.powi(-600);
        let mut values: Vec<f64> = wave.iter().flat_map(|&value| [value, value * tiny]).collect();
        values[2 * 5] = f64::NAN;
        let signals = Signals::from_f64(values, [length], 2).unwrap();
        for window in [7, 384] {
            let (mut output, mut expected) = (vec![f32::NAN; 2 * length], vec![f32::NAN; length]);
            let job = Rolling { signal: 0, window, output: &mut output };
            normalize_all(&Engine::cpu(), &signals, vec![job]).unwrap();
            normalize_rolling(&wave[..5], window, 0.0, &mut expected[..5]);
            normalize_rolling(&wave[6..], window, 0.0, &mut expected[6..]);
            let expected = expected.iter().flat_map(|score| [score.to_bits(); 2]);
            assert!(output.iter().map(|score| score.to_bits()).eq(expected));
        }
    }
}
