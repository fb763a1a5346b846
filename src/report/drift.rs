//! Tells whether normalizing a reference as a whole would hide even an exact excerpt of it.
//!
//! A query is normalized by its own mean and sigma, and the reference by those of all of it. If a
//! stretch has the mean `m` and the sigma `s` in the normalized reference, then an exact copy of it
//! costs `m² + (s - 1)²` a sample there, and not 0.

use super::track::Track;
use crate::Signals;

/// How many stretches are looked at, and how many samples of each.
const STRETCHES: usize = 32;
const SAMPLES: usize = 256;
const CHANNELS: usize = 4;
/// At this cost a sample, other places often beat an exact copy. Unrelated signals cost about 2
/// before warping, and far less after it.
const HARMFUL_COST: f64 = 0.03;
/// In steady noise, nine in ten stretches of `n` samples cost less than this over `n`.
const COST_BY_CHANCE: f64 = 4.0;
/// One stretch alone must cost this many times as much, as an event in a quiet recording does.
const ONE_STRETCH: f64 = 8.0;

/// Whether the level or the size of the longest reference changes between stretches of `length`.
pub(super) fn drifts(references: &Signals, length: usize) -> bool {
    let longest = (0..references.count()).max_by_key(|&at| references.length(at)).unwrap_or(0);
    if references.length(longest) < 2 * length {
        return false;
    }
    let channels = 0..references.channels().min(CHANNELS);
    let track =
        |channel| Track::new(references, longest, channel, references.origin(longest, channel));
    let total: f64 = channels.clone().filter_map(|at| excerpt_cost(track(at), length)).sum();
    total / channels.len() as f64 > HARMFUL_COST + COST_BY_CHANCE / length.min(SAMPLES) as f64
}

/// What exact excerpts cost a sample, by the upper quartile or the worst. `None` for a constant, or all gaps.
fn excerpt_cost(track: Track, length: usize) -> Option<f64> {
    let starts = (0..=track.len() - length).step_by((track.len() / STRETCHES).max(length));
    let stretches: Vec<Moments> = starts
        .map(|start| {
            let samples = (start..start + length).step_by(length.div_ceil(SAMPLES));
            Moments::of(samples.map(|sample| track.at(sample)))
        })
        .filter(|moments| moments.variance.is_finite())
        .collect();
    let between = Moments::of(stretches.iter().map(|it| it.mean));
    let variance = between.variance + Moments::of(stretches.iter().map(|it| it.variance)).mean;
    if !variance.is_normal() {
        return None;
    }
    let cost = |it: &Moments| {
        (it.mean - between.mean).powi(2) / variance
            + ((it.variance / variance).sqrt() - 1.0).powi(2)
    };
    let mut costs: Vec<f64> = stretches.iter().map(cost).collect();
    costs.sort_by(f64::total_cmp);
    Some(costs[costs.len() * 3 / 4].max(costs[costs.len() - 1] / ONE_STRETCH))
}

/// NaN for no values, or with a gap among them.
struct Moments {
    mean: f64,
    variance: f64,
}

impl Moments {
    fn of(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let count = values.len() as f64;
        let mean = values.clone().sum::<f64>() / count;
        Self { mean, variance: values.map(|value| (value - mean).powi(2)).sum::<f64>() / count }
    }
}
