//! Part of one signal, as the kernels see it.

use std::ops::Range;

/// Consecutive float32 samples, with the channels of each side by side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Samples<'a> {
    pub values: &'a [f32],
    pub channels: usize,
}

impl<'a> Samples<'a> {
    #[inline]
    pub fn len(self) -> usize {
        // Dividing is slow, and the usual case needs none.
        if self.channels == 1 { self.values.len() } else { self.values.len() / self.channels }
    }

    /// The channels of sample `index`.
    #[inline]
    pub fn at(self, index: usize) -> &'a [f32] {
        &self.values[index * self.channels..][..self.channels]
    }

    #[inline]
    pub fn part(self, range: Range<usize>) -> Self {
        Self {
            values: &self.values[range.start * self.channels..range.end * self.channels],
            ..self
        }
    }

    pub fn iter(self) -> impl Iterator<Item = &'a [f32]> {
        self.values.chunks_exact(self.channels)
    }

    /// The largest magnitude of any value that is not a gap.
    pub fn largest(self) -> f32 {
        self.values.iter().fold(0.0, |largest, value| value.abs().max(largest))
    }
}
