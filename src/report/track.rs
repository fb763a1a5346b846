//! Reads one channel of one signal at full precision, for notes and plots.

use std::ops::Range;

use crate::Signals;
use crate::signals::Values;

/// One channel of one signal, with each value measured from a chosen zero.
#[derive(Clone, Copy)]
pub(super) struct Track<'a> {
    values: Values<'a>,
    channel: usize,
    channels: usize,
    /// Added to every value as it is held.
    shift: f64,
}

impl<'a> Track<'a> {
    /// A `zero` near the values keeps the last digits of 64-bit integers.
    pub fn new(signals: &'a Signals, signal: usize, channel: usize, zero: f64) -> Self {
        let shift = signals.origin(signal, channel) - zero;
        Self { values: signals.values(signal), channel, channels: signals.channels(), shift }
    }

    /// Of values that a search has compared.
    pub fn compared(values: &'a [f32], channel: usize, channels: usize) -> Self {
        Self { values: Values::Narrow(values), channel, channels, shift: 0.0 }
    }

    pub fn len(self) -> usize {
        self.values.len() / self.channels
    }

    /// NaN in a gap.
    pub fn at(self, sample: usize) -> f64 {
        self.values.at(sample * self.channels + self.channel) + self.shift
    }

    pub fn extent(self, samples: Range<usize>) -> Extent {
        let first = samples.start * self.channels + self.channel;
        let end = (samples.end * self.channels).max(first).min(self.values.len());
        let Extent { low, high } = match self.values.part(first.min(end)..end) {
            Values::Narrow(values) => Extent::of_every(self.channels, values),
            Values::Wide(values) => Extent::of_every(self.channels, values),
        };
        Extent { low: low + self.shift, high: high + self.shift }
    }
}

/// The least and the greatest of some values, gaps left out.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    /// Of every `stride`th value.
    fn of_every<T: Copy + Into<f64>>(stride: usize, values: &[T]) -> Self {
        /// Separate extents, so that the scan of one channel is vectorized.
        const LANES: usize = 8;
        if stride > 1 || values.len() < 4 * LANES {
            return values.iter().step_by(stride).map(|&value| value.into()).collect();
        }
        let (runs, rest) = values.as_chunks::<LANES>();
        let (mut lows, mut highs) = ([Self::EMPTY.low; LANES], [Self::EMPTY.high; LANES]);
        for run in runs {
            for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(run) {
                let value: f64 = value.into();
                Self { low: *low, high: *high } =
                    Self { low: *low, high: *high }.join(Self { low: value, high: value });
            }
        }
        let lanes = lows.into_iter().zip(highs).map(|(low, high)| Self { low, high });
        lanes.fold(Self::of_every(1, rest), Self::join)
    }

    /// NaN in `other` changes nothing.
    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self {
            low: if other.low < self.low { other.low } else { self.low },
            high: if other.high > self.high { other.high } else { self.high },
        }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn meets(self, other: Self) -> bool {
        self.low <= other.high && other.low <= self.high
    }
}

impl FromIterator<f64> for Extent {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        values
            .into_iter()
            .map(|value| Self { low: value, high: value })
            .fold(Self::EMPTY, Self::join)
    }
}
