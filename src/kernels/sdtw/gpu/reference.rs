//! Signals as the kernel reads them: channel after channel, and the reference with some slack.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::variant::MAX_COLUMNS;
use crate::Result;
use crate::gpu::{Buffer, Gpu};
use crate::signals::Samples;

/// Fills the last tile and the look-ahead after it. Infinite samples never win.
const SLACK: usize = 2 * MAX_COLUMNS;
/// Fewer values are laid out before another thread could wake.
const SHARED_FROM: usize = 1 << 17;

/// The distance from one channel to the next in a reference of `length` samples.
pub fn stride(length: usize) -> usize {
    (length + SLACK).next_multiple_of(MAX_COLUMNS)
}

/// Each channel of `samples` in `stride` values of its own, filled up with infinity.
pub fn planes(samples: Samples<'_>, stride: usize) -> Cow<'_, [f32]> {
    if samples.channels == 1 && stride == samples.len() {
        return Cow::Borrowed(samples.values);
    }
    let mut planes = vec![0.0; stride * samples.channels];
    let fill = |(channel, plane): (usize, &mut [f32])| {
        let (own, rest) = plane.split_at_mut(samples.len());
        own.iter_mut().zip(samples.iter()).for_each(|(to, sample)| *to = sample[channel]);
        rest.fill(f32::INFINITY);
    };
    match planes.len() {
        ..SHARED_FROM => planes.chunks_mut(stride).enumerate().for_each(fill),
        _ => planes.par_chunks_mut(stride).enumerate().for_each(fill),
    }
    Cow::Owned(planes)
}

/// Copies all of `reference` to the device, and waits, so that any queue may use it.
pub fn upload(gpu: &Gpu, reference: Samples) -> Result<Buffer<f32>> {
    let (length, stride) = (reference.len(), stride(reference.len()));
    if reference.channels > 1 {
        return gpu.upload(&planes(reference, stride));
    }
    let mut samples = gpu.allocate(stride)?;
    samples.fill(length, stride - length, f32::INFINITY.to_bits())?;
    samples.write(0, reference.values)?;
    Ok(samples)
}

/// The parts of a reference that one launch needs, if the whole is too large for the device.
pub struct Excerpts {
    pub samples: Buffer<f32>,
    pub stride: usize,
    /// The ranges that are on the device, ascending, each with its offset there.
    ranges: Vec<(Range<usize>, usize)>,
}

impl Excerpts {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { samples: gpu.allocate(0)?, stride: 0, ranges: Vec::new() })
    }

    /// Copies each of `needed` to the device. Those that begin on a tile do so there too.
    pub fn fetch(
        &mut self,
        reference: Samples,
        needed: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let mut needed: Vec<_> = needed.collect();
        needed.sort_unstable_by_key(|range| range.start);
        needed.dedup_by(|next, joined| {
            let touches = next.start <= joined.end;
            if touches {
                joined.end = joined.end.max(next.end);
            }
            touches
        });
        self.ranges.clear();
        let channels = reference.channels;
        self.stride = needed.iter().map(|range| stride(range.len())).sum();
        let mut values = Vec::with_capacity(self.stride * channels);
        for range in needed {
            let offset = values.len() / channels;
            values.extend_from_slice(reference.part(range.clone()).values);
            values.resize((offset + stride(range.len())) * channels, f32::INFINITY);
            self.ranges.push((range, offset));
        }
        self.samples.assign(&planes(Samples { values: &values, channels }, self.stride))
    }

    /// Where a column that has been fetched is on the device.
    pub fn offset(&self, column: usize) -> usize {
        let index = self.ranges.partition_point(|(range, _)| range.start <= column) - 1;
        let (range, offset) = &self.ranges[index];
        offset + column - range.start
    }
}
