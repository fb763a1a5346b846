//! Signals as the kernel reads them, and the reference with some slack after it.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::variant::{MAX_COLUMNS, apart};
use crate::gpu::{Buffer, Gpu};
use crate::signals::Samples;
use crate::{Result, memory};

/// Fills the last tile and the look-ahead after it. Infinite samples never win.
const SLACK: usize = 2 * MAX_COLUMNS;
/// `GROUP` in `hip/sdtw.hip`, and the channels that it reads at once.
const GROUP: usize = 32;
const QUAD: usize = 4;
/// Two excerpts become one if what lies between is at most this share of the first.
const BRIDGED_SHARE: usize = 4;
/// Values that one thread lays out at a time, at least.
const TASK: usize = 1 << 16;

/// `samples` as the kernel reads them. One channel stays as it is. Several are filled up to
/// `length` with infinite samples, and laid out as `first_quad` in the kernel describes.
pub fn grouped<const IS_QUERY: bool>(
    samples: Samples<'_>,
    length: usize,
) -> Result<Cow<'_, [f32]>> {
    if samples.channels == 1 {
        return Ok(Cow::Borrowed(samples.values));
    }
    let group_size = GROUP * samples.channels.next_multiple_of(QUAD);
    let mut values = memory::zeros((length.div_ceil(GROUP) * group_size) as u128)?;
    let (given, beyond) = (samples.len(), vec![f32::INFINITY; samples.channels]);
    let place = |channel: usize| channel ^ usize::from(IS_QUERY);
    let apart = apart(samples.channels);
    let groups = values.par_chunks_mut(group_size).with_min_len(TASK.div_ceil(group_size));
    groups.enumerate().for_each(|(number, group)| {
        let group = group.as_chunks_mut::<QUAD>().0;
        for (within, sample) in (number * GROUP..).take(GROUP).enumerate() {
            let sample = if sample < given { samples.at(sample) } else { &beyond };
            let (whole, rest) = sample.as_chunks::<QUAD>();
            let first =
                (within & (apart - 1)) * (GROUP >> apart.ilog2()) + (within >> apart.ilog2());
            for (quad, values) in whole.iter().enumerate() {
                group[first + quad * GROUP] = std::array::from_fn(|channel| values[place(channel)]);
            }
            for (channel, &value) in rest.iter().enumerate() {
                group[first + whole.len() * GROUP][place(channel)] = value;
            }
        }
    });
    Ok(Cow::Owned(values))
}

/// Copies all of `reference` to the device, and waits, so that any queue may use it.
pub fn upload(gpu: &Gpu, reference: Samples) -> Result<Buffer<f32>> {
    let mut samples = gpu.allocate(0)?;
    write(&mut samples, reference)?;
    Ok(samples)
}

fn write(buffer: &mut Buffer<f32>, reference: Samples) -> Result<()> {
    let length = reference.len();
    if reference.channels > 1 {
        return buffer.assign(&grouped::<false>(reference, length + SLACK)?);
    }
    // The samples go from where they lie.
    buffer.reserve(length + SLACK)?;
    buffer.fill(length, SLACK, f32::INFINITY.to_bits())?;
    buffer.write(0, reference.values)
}

/// The parts of a reference that one launch needs, if the whole is too large for the device.
pub struct Excerpts {
    pub samples: Buffer<f32>,
    /// The ranges that are on the device, ascending, each with its offset there.
    ranges: Vec<(Range<usize>, usize)>,
}

impl Excerpts {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { samples: gpu.allocate(0)?, ranges: Vec::new() })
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
            let touches = next.start <= joined.end + joined.len() / BRIDGED_SHARE;
            if touches {
                joined.end = joined.end.max(next.end);
            }
            touches
        });
        self.ranges.clear();
        if let [range] = &needed[..] {
            self.ranges.push((range.clone(), 0));
            return write(&mut self.samples, reference.part(range.clone()));
        }
        let (channels, room) =
            (reference.channels, |length| usize::next_multiple_of(length + SLACK, MAX_COLUMNS));
        let length = needed.iter().map(|range| room(range.len())).sum();
        let mut values = Vec::with_capacity(length * channels);
        for range in needed {
            let offset = values.len() / channels;
            values.extend_from_slice(reference.part(range.clone()).values);
            values.resize((offset + room(range.len())) * channels, f32::INFINITY);
            self.ranges.push((range, offset));
        }
        self.samples.assign(&grouped::<false>(Samples { values: &values, channels }, length)?)
    }

    /// Where a column that has been fetched is on the device.
    pub fn offset(&self, column: usize) -> usize {
        let index = self.ranges.partition_point(|(range, _)| range.start <= column) - 1;
        let (range, offset) = &self.ranges[index];
        offset + column - range.start
    }
}
