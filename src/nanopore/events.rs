//! Cuts a trace into events: the stretches where the current holds one level.

use super::levels::{Levels, mean_and_deviation};

/// Added to each window's variance, as a share of the trace's, so that a chance run of equal
/// samples makes no boundary.
const VARIANCE_FLOOR: f32 = 0.005;

/// How a trace is cut into events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventOptions {
    /// Samples on each side of a possible boundary that the t-statistic compares.
    pub window: usize,
    /// The t-statistic that a peak must pass to be a boundary.
    pub threshold: f32,
    /// Neighbouring events closer than this many standard deviations of the trace are one.
    pub merge: f32,
}

/// The events of `samples`. A trace counts as no flatter than `least_deviation`, so that the noise
/// of a blocked pore is not taken for bases.
pub fn detect(samples: &[i16], least_deviation: f32, options: &EventOptions) -> Levels {
    if samples.len() < 4 * options.window {
        return Levels { values: Vec::new(), bounds: vec![0] };
    }
    // Neighbouring samples are so alike that a quarter of them tells as much as all.
    let (mean, deviation) = mean_and_deviation(samples.iter().step_by(4).map(|&x| f32::from(x)));
    let scale = deviation.max(least_deviation).recip();
    let trace: Vec<f32> = samples.iter().map(|&x| (f32::from(x) - mean) * scale).collect();

    let mut running_sum = Vec::with_capacity(trace.len() + 1);
    running_sum.push(0i64);
    let mut total = 0;
    running_sum.extend(samples.iter().map(|&sample| {
        total += i64::from(sample);
        total
    }));
    let bounds = boundaries(&trace, options);
    let events = bounds.windows(2).map(|event| {
        let width = event[1] - event[0];
        // The first and the last sample are on their way between levels.
        let edge = u32::from(width > 2);
        let sum = running_sum[(event[1] - edge) as usize] - running_sum[(event[0] + edge) as usize];
        (sum as f32 / (width - 2 * edge) as f32 - mean, width)
    });
    let mut merged = Levels::merged(events, options.merge / scale);
    merged.values.iter_mut().for_each(|level| *level += mean);
    merged
}

/// 0, each peak of the t-statistic, and the length of `trace`.
fn boundaries(trace: &[f32], options: &EventOptions) -> Vec<u32> {
    let statistic = squared_t(trace, options.window);
    let radius = (options.window / 3).max(2);
    let centre = &statistic[radius..statistic.len() - radius];
    let mut to_beat = vec![options.threshold * options.threshold; centre.len()];
    for offset in (0..=2 * radius).filter(|&offset| offset != radius) {
        for (highest, &neighbour) in to_beat.iter_mut().zip(&statistic[offset..]) {
            *highest = if neighbour > *highest { neighbour } else { *highest };
        }
    }
    let mut bounds = vec![0; centre.len() + 2];
    let mut count = 1;
    for ((t, to_beat), position) in centre.iter().zip(&to_beat).zip(options.window + radius..) {
        bounds[count] = position as u32;
        count += usize::from(t > to_beat);
    }
    bounds[count] = trace.len() as u32;
    bounds.truncate(count + 1);
    bounds
}

/// Element `i` is Welch's t, squared, of the windows before and after sample `i + window`.
fn squared_t(trace: &[f32], window: usize) -> Vec<f32> {
    let count = trace.len() - window + 1;
    let (mut sums, mut spreads) = (vec![0.0f32; count], vec![0.0f32; count]);
    for offset in 0..window {
        for ((sum, squares), x) in sums.iter_mut().zip(&mut spreads).zip(&trace[offset..]) {
            *sum += x;
            *squares += x * x;
        }
    }
    let width = window as f32;
    for (spread, sum) in spreads.iter_mut().zip(&sums) {
        *spread += VARIANCE_FLOOR * width - sum * sum * width.recip();
    }
    let windows = |from: usize| sums[from..].iter().zip(&spreads[from..]);
    let pairs = windows(0).zip(windows(window));
    pairs.map(|(left, right)| (right.0 - left.0).powi(2) / (left.1 + right.1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nanopore::Pore;

    #[test]
    fn a_staircase_is_cut_at_its_steps() {
        let stairs = [(100, 9), (300, 5), (200, 40), (400, 6), (100, 12)];
        let samples: Vec<i16> = stairs.iter().flat_map(|&(x, width)| vec![x; width]).collect();
        let events = detect(&samples, 1.0, &Pore::R9.events());
        assert_eq!(events.bounds, [0, 9, 14, 54, 60, 72]);
        for (event, (level, _)) in events.values.iter().zip(stairs) {
            assert!((event - events.values[0] - f32::from(level - 100)).abs() < 1e-3);
        }
    }
}
