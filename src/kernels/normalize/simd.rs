//! The normalizer on the CPU: a tile's 32 lanes are four vectors, and threads share the tree.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*};
use rayon::prelude::*;

use super::Moments;
use super::scalar::{LANES, Scale, Sums, TILE, middle};
use crate::{Engine, Signals};

/// Handing fewer samples to another thread costs more than it saves.
const TASK: usize = 1 << 17;

/// Fills `output`, laid out like the samples, and one entry of `moments` for each signal.
pub(super) fn normalize(
    engine: &Engine,
    signals: &Signals,
    output: &mut [f32],
    moments: &mut [Moments],
) {
    let is_small = output.len() <= TASK;
    let mut work = || batch(Level::new(), signals, 0..signals.count(), output, moments);
    if is_small { work() } else { engine.install(work) }
}

fn batch(
    level: Level,
    signals: &Signals,
    which: Range<usize>,
    output: &mut [f32],
    moments: &mut [Moments],
) {
    let first = signals.range(which.start).start;
    if output.len() > TASK && which.len() > 1 {
        let half = which.start + which.len() / 2;
        let (left, right) = output.split_at_mut(signals.range(half).start - first);
        let (left_moments, right_moments) = moments.split_at_mut(which.len() / 2);
        rayon::join(
            || batch(level, signals, which.start..half, left, left_moments),
            || batch(level, signals, half..which.end, right, right_moments),
        );
        return;
    }
    let samples = signals.samples();
    for (range, moments) in which.map(|index| signals.range(index)).zip(moments) {
        let output = &mut output[range.start - first..range.end - first];
        *moments = one_signal(level, &samples[range], output);
    }
}

fn one_signal(level: Level, signal: &[f32], output: &mut [f32]) -> Moments {
    let origin = f64::from(signal[0]);
    let scale = Scale::new(origin, sums(level, signal, origin), signal.len());
    let apply = |(from, to): (&[f32], &mut [f32])| dispatch!(level, _ => apply(scale, from, to));
    if signal.len() > TASK {
        signal.par_chunks(TASK).zip(output.par_chunks_mut(TASK)).for_each(apply);
    } else {
        apply((signal, output));
    }
    scale.moments()
}

#[inline(always)]
fn apply(scale: Scale, from: &[f32], to: &mut [f32]) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = scale.apply(from);
    }
}

fn sums(level: Level, samples: &[f32], origin: f64) -> Sums {
    if samples.len() <= TILE {
        return dispatch!(level, simd => tile_sums(simd, samples, origin));
    }
    let (left, right) = samples.split_at(middle(samples.len()));
    let (left, right) = (|| sums(level, left, origin), || sums(level, right, origin));
    let (left, right) =
        if samples.len() > TASK { rayon::join(left, right) } else { (left(), right()) };
    left + right
}

#[inline(always)]
fn tile_sums<S: Simd>(simd: S, tile: &[f32], origin: f64) -> Sums {
    let (rows, rest) = tile.as_chunks::<LANES>();
    // Padding with the origin adds exact zeros.
    let mut last_row = [origin as f32; LANES];
    last_row[..rest.len()].copy_from_slice(rest);

    let mut plain = [f64x8::splat(simd, 0.0); 4];
    let mut squares = plain;
    for row in rows.iter().chain((!rest.is_empty()).then_some(&last_row)) {
        let (a, b) = f32x16::from_slice(simd, &row[..16]).widen();
        let (c, d) = f32x16::from_slice(simd, &row[16..]).widen();
        for (vector, samples) in [a, b, c, d].into_iter().enumerate() {
            let d = samples - origin;
            plain[vector] += d;
            squares[vector] = d.mul_add_precise(d, squares[vector]);
        }
    }
    Sums { plain: add_lanes(plain), squares: add_lanes(squares) }
}

#[inline(always)]
fn add_lanes<S: Simd>([a, b, c, d]: [f64x8<S>; 4]) -> f64 {
    let (low, high) = ((a + c) + (b + d)).split();
    let (low, high) = (low + high).split();
    let pair = low + high;
    pair[0] + pair[1]
}
