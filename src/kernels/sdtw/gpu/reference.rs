//! The reference on the device: all of it if it fits, else what each launch needs.

use std::ops::Range;

use super::COLUMNS;
use crate::Result;
use crate::gpu::{Buffer, Gpu};

/// Fills the last tile and the look-ahead after it. Infinite samples never win.
const SLACK: usize = 2 * COLUMNS;

pub struct DeviceReference {
    samples: Buffer<f32>,
    is_whole: bool,
    /// The stretches that are on the device, ascending, each with its offset there.
    stretches: Vec<(Range<usize>, usize)>,
}

impl DeviceReference {
    /// Copies `reference` to the device if it has at most `room` samples.
    pub fn new(gpu: &Gpu, reference: &[f32], room: usize) -> Result<Self> {
        let is_whole = reference.len() <= room;
        let kept = if is_whole { reference } else { &[] };
        let mut samples = gpu.allocate(kept.len() + SLACK)?;
        samples.write(0, kept)?;
        samples.fill(kept.len(), SLACK, f32::INFINITY.to_bits())?;
        Ok(Self { samples, is_whole, stretches: vec![(0..kept.len(), 0)] })
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub fn samples(&self) -> &Buffer<f32> {
        &self.samples
    }

    /// Makes sure that each of `needed`, which begin on tiles, is on the device.
    pub fn fetch(
        &mut self,
        reference: &[f32],
        needed: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        if self.is_whole {
            return Ok(());
        }
        let mut needed: Vec<_> = needed.collect();
        needed.sort_unstable_by_key(|range| range.start);
        needed.dedup_by(|next, joined| {
            let touches = next.start <= joined.end;
            if touches {
                joined.end = joined.end.max(next.end);
            }
            touches
        });
        self.stretches.clear();
        let mut gathered = Vec::with_capacity(needed.iter().map(|range| range.len() + SLACK).sum());
        for range in needed {
            self.stretches.push((range.clone(), gathered.len()));
            gathered.extend_from_slice(&reference[range]);
            gathered.resize((gathered.len() + COLUMNS).next_multiple_of(COLUMNS), f32::INFINITY);
        }
        gathered.extend([f32::INFINITY; COLUMNS]);
        self.samples.assign(&gathered)
    }

    /// Where a column that has been fetched is on the device.
    pub fn offset(&self, column: usize) -> usize {
        let index = self.stretches.partition_point(|(range, _)| range.start <= column) - 1;
        let (range, offset) = &self.stretches[index];
        offset + column - range.start
    }
}
