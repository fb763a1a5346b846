//! Runs of levels laid end to end, so that one search covers them all.

use std::ops::Range;

use crate::{Result, Signals};

/// A signal in segments, with a gap between each two.
pub struct Track {
    pub signal: Signals<'static>,
    /// Where each segment begins, and where one more would.
    starts: Vec<usize>,
}

impl Track {
    pub fn new<'a>(segments: impl Iterator<Item = &'a [f32]>) -> Result<Self> {
        let segments: Vec<&[f32]> = segments.collect();
        let mut starts = vec![0];
        for segment in &segments {
            starts.push(starts[starts.len() - 1] + segment.len() + 1);
        }
        Ok(Self { signal: Signals::one(segments.join(&f32::NAN))?, starts })
    }

    pub fn levels(&self) -> &[f32] {
        self.signal.samples()
    }

    /// The number and the levels of the segment that holds `level`.
    pub fn segment_at(&self, level: usize) -> (usize, Range<usize>) {
        let number = self.starts.partition_point(|&start| start <= level) - 1;
        (number, self.starts[number]..self.starts[number + 1] - 1)
    }
}
