//! Validated input: one or more signals, with any number of channels.

mod samples;
mod storage;
mod units;
mod value;

use std::{borrow::Cow, fmt, ops::Range, sync::Arc};

use rayon::prelude::*;

pub(crate) use samples::Samples;
pub(crate) use storage::Values;
use storage::{Float, Storage, Wide};
pub(crate) use units::Units;
pub(crate) use value::Exact;
pub use value::Value;

use crate::{Error, Result};

/// The most channels that a signal may have.
pub const MAX_CHANNELS: usize = 1024;

/// One or more signals, stored back to back. None is empty, and no value is infinite.
///
/// A *sample* is one step in time, and holds a value for each channel. NaN is a missing value: a
/// gap in a reference, or padding at the end of a query.
///
/// The values may be owned, borrowed or memory-mapped; cloning never copies them. Float64 and
/// integer values keep their precision until a search knows what to subtract from them.
#[derive(Clone)]
pub struct Signals<'a> {
    storage: Storage<'a>,
    /// Signal `i` is the values `bounds[i]..bounds[i + 1]` of the storage.
    bounds: Vec<usize>,
    channels: usize,
    common_length: Option<usize>,
    has_gaps: bool,
}

impl<'a> Signals<'a> {
    /// One signal of one channel.
    pub fn one(samples: impl AsRef<[f32]> + Send + Sync + 'a) -> Result<Self> {
        let length = samples.as_ref().len();
        Self::from_lengths(samples, [length])
    }

    /// Copies each row into a signal of its own.
    pub fn from_rows<R: AsRef<[f32]>>(rows: &[R]) -> Result<Self> {
        let rows: Vec<&[f32]> = rows.iter().map(R::as_ref).collect();
        Self::from_lengths(rows.concat(), rows.iter().map(|row| row.len()))
    }

    /// Cuts `samples` into consecutive signals of one channel, without copying.
    pub fn from_lengths(
        samples: impl AsRef<[f32]> + Send + Sync + 'a,
        lengths: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        Self::from_f32(samples, lengths, 1)
    }

    /// Cuts `values` into consecutive signals, without copying. `lengths` count samples, and the
    /// `channels` values of each sample lie side by side.
    pub fn from_f32(
        values: impl AsRef<[f32]> + Send + Sync + 'a,
        lengths: impl IntoIterator<Item = usize>,
        channels: usize,
    ) -> Result<Self> {
        let bounds = bounds(lengths, channels, values.as_ref().len())?;
        Self::checked(Storage::Narrow(Arc::new(values)), bounds, channels)
    }

    /// Like [`from_f32`](Self::from_f32), for float64.
    pub fn from_f64(
        values: impl AsRef<[f64]> + Send + Sync + 'a,
        lengths: impl IntoIterator<Item = usize>,
        channels: usize,
    ) -> Result<Self> {
        Self::from_residuals(values, Vec::new(), lengths, channels)
    }

    /// Like [`from_f32`](Self::from_f32), for integers of up to 64 bits. They are copied.
    pub fn from_integers<T: Copy + Into<i128> + Sync>(
        values: &[T],
        lengths: impl IntoIterator<Item = usize>,
        channels: usize,
    ) -> Result<Signals<'static>> {
        let bounds = bounds(lengths, channels, values.len())?;
        Signals::checked(Storage::of_integers(values, &bounds, channels), bounds, channels)
    }

    /// For values that float64 cannot hold: each is its residual plus the origin of its signal
    /// and channel, `origins[signal * channels + channel]`. With no origins, all are 0.
    pub(crate) fn from_residuals(
        residuals: impl AsRef<[f64]> + Send + Sync + 'a,
        origins: Vec<f64>,
        lengths: impl IntoIterator<Item = usize>,
        channels: usize,
    ) -> Result<Self> {
        let bounds = bounds(lengths, channels, residuals.as_ref().len())?;
        assert!(origins.is_empty() || origins.len() == (bounds.len() - 1) * channels);
        Self::checked(Storage::Wide(Arc::new(Wide::new(residuals, origins))), bounds, channels)
    }

    /// Copies the signals of all `parts`, which must have equally many channels, into one batch.
    pub fn join(parts: &[Signals]) -> Result<Signals<'static>> {
        let channels = parts.first().map_or(1, Signals::channels);
        if let Some(index) = parts.iter().position(|part| part.channels != channels) {
            return Err(Error::Input(format!(
                "input {index} (counted from 0) has {} channels, and the first has {channels}",
                parts[index].channels
            )));
        }
        let runs = parts.iter().flat_map(|part| {
            (0..part.count()).map(move |signal| (part, signal, part.length(signal)))
        });
        Signals::gather(&runs.collect::<Vec<_>>(), channels)
    }

    /// Copies the first samples of some signals. A run is a batch, a signal in it, and a length.
    fn gather(runs: &[(&Signals, usize, usize)], channels: usize) -> Result<Signals<'static>> {
        let lengths = runs.iter().map(|&(_, _, length)| length);
        let total = lengths.clone().sum::<usize>() * channels;
        if !runs.iter().any(|(batch, ..)| batch.is_wide()) {
            let mut values = Vec::with_capacity(total);
            for &(batch, signal, length) in runs {
                values.extend_from_slice(&batch.get(signal)[..length * channels]);
            }
            return Signals::from_f32(values, lengths, channels);
        }
        let (mut residuals, mut origins) = (Vec::with_capacity(total), Vec::new());
        for &(batch, signal, length) in runs {
            let values = batch.values(signal);
            residuals.extend((0..length * channels).map(|index| values.at(index)));
            origins.extend((0..channels).map(|channel| batch.origin(signal, channel)));
        }
        Signals::from_residuals(residuals, origins, lengths, channels)
    }

    fn checked(storage: Storage<'a>, bounds: Vec<usize>, channels: usize) -> Result<Self> {
        let (infinite, has_gaps) = match storage.values() {
            Values::Narrow(values) => survey(values),
            Values::Wide(values) => survey(values),
        };
        let signals = Self { has_gaps, ..Self::trusted(storage, bounds, channels) };
        match infinite {
            None => Ok(signals),
            Some(index) => Err(Error::Input(format!(
                "{} is {}; every sample must be finite, or NaN if it is missing",
                signals.name_value(index),
                signals.storage.values().at(index)
            ))),
        }
    }

    fn trusted(storage: Storage<'a>, bounds: Vec<usize>, channels: usize) -> Self {
        let size = bounds[1] - bounds[0];
        let common_length =
            bounds.windows(2).all(|pair| pair[1] - pair[0] == size).then_some(size / channels);
        Self { storage, bounds, channels, common_length, has_gaps: false }
    }

    /// The signal that value `index` of [`samples`](Self::samples) belongs to.
    fn signal_at(&self, index: usize) -> usize {
        self.bounds.partition_point(|&bound| bound - self.bounds[0] <= index) - 1
    }

    /// Says where that value lies, for a message.
    fn name_value(&self, index: usize) -> String {
        let signal = self.signal_at(index);
        let within = index - self.range(signal).start;
        let sample = format!("sample {} of signal {signal}", within / self.channels);
        match self.channels {
            1 => format!("{sample} (both counted from 0)"),
            channels => format!("channel {} of {sample} (all counted from 0)", within % channels),
        }
    }

    /// The same shape with other values, which have the same gaps and are not infinite.
    pub(crate) fn with_samples(&self, samples: Vec<f32>) -> Signals<'static> {
        assert_eq!(samples.len(), self.value_count());
        let (storage, bounds) = (Storage::Narrow(Arc::new(samples)), self.bounds().collect());
        Signals { has_gaps: self.has_gaps, ..Signals::trusted(storage, bounds, self.channels) }
    }

    /// One signal of values that may be NaN, and are known not to be infinite.
    pub(crate) fn one_with_gaps(values: Vec<f32>, channels: usize) -> Signals<'static> {
        let (bounds, storage) = (vec![0, values.len()], Storage::Narrow(Arc::new(values)));
        Signals { has_gaps: true, ..Signals::trusted(storage, bounds, channels) }
    }

    /// The same shape with the values that `fill` writes, about `task` samples at a time. It gets
    /// a signal, the first of those samples in it, and their place.
    pub(crate) fn mapped(
        &self,
        task: usize,
        fill: impl Fn(usize, usize, &mut [f32]) + Sync,
    ) -> Signals<'static> {
        self.with_samples(self.map_values(task, fill))
    }

    fn map_values(&self, task: usize, fill: impl Fn(usize, usize, &mut [f32]) + Sync) -> Vec<f32> {
        let mut output = vec![0.0; self.value_count()];
        crate::memory::ask_for_huge_pages(&mut output);
        let (mut rest, mut parts) = (&mut output[..], Vec::new());
        for signal in 0..self.count() {
            let own = rest.split_off_mut(..self.range(signal).len()).expect("all have room");
            let own = own.chunks_mut(task * self.channels).enumerate();
            parts.extend(own.map(|(number, part)| (signal, number * task, part)));
        }
        let fill = |(signal, first, part): (usize, usize, &mut [f32])| fill(signal, first, part);
        match self.total_length() > 2 * task {
            true => parts.into_par_iter().for_each(fill),
            false => parts.into_iter().for_each(fill),
        }
        output
    }

    /// How many signals there are; at least 1.
    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// How many values each sample has; at least 1.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// How many samples signal `index` has.
    ///
    /// # Panics
    ///
    /// Like indexing a slice, if there is no such signal.
    #[inline]
    pub fn length(&self, index: usize) -> usize {
        let values = self.bounds[index + 1] - self.bounds[index];
        // Planners ask for every job, and dividing is slow.
        if self.channels == 1 { values } else { values / self.channels }
    }

    /// How many samples all signals have together.
    pub fn total_length(&self) -> usize {
        self.value_count() / self.channels
    }

    fn value_count(&self) -> usize {
        self.bounds[self.count()] - self.bounds[0]
    }

    /// The length of every signal, if all have the same.
    pub fn common_length(&self) -> Option<usize> {
        self.common_length
    }

    /// Whether any value is NaN.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    /// How many samples have NaN in some channel.
    pub fn count_gaps(&self) -> usize {
        let signals = (0..self.count()).filter(|_| self.has_gaps);
        signals.map(|signal| self.values(signal).count_gaps(self.channels)).sum()
    }

    /// Every value as the nearest float32, signal after signal.
    pub fn samples(&self) -> &[f32] {
        let all = match &self.storage {
            Storage::Narrow(values) => (**values).as_ref(),
            Storage::Wide(wide) => match wide.has_origins() {
                // Storage with origins is never shared by a slice, so this is all of it.
                true => wide.nearest(|| Units::NONE.convert(self)),
                false => wide.nearest(|| wide.residuals().iter().map(|&x| x as f32).collect()),
            },
        };
        &all[self.bounds[0]..self.bounds[self.count()]]
    }

    /// Where signal `index` lies in [`samples`](Self::samples). Panics as [`length`](Self::length).
    #[inline]
    pub fn range(&self, index: usize) -> Range<usize> {
        self.bounds[index] - self.bounds[0]..self.bounds[index + 1] - self.bounds[0]
    }

    /// Where each signal begins in [`samples`](Self::samples), and then where the last one ends.
    pub fn bounds(&self) -> impl ExactSizeIterator<Item = usize> {
        self.bounds.iter().map(|bound| bound - self.bounds[0])
    }

    /// The values of signal `index`, as float32. Panics as [`length`](Self::length).
    pub fn get(&self, index: usize) -> &[f32] {
        &self.samples()[self.range(index)]
    }

    /// Each signal in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        (0..self.count()).map(|index| self.get(index))
    }

    /// The signals in `range`, sharing their values; `None` if that is no signal.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        let bounds = self.bounds.get(range.start..=range.end).filter(|bounds| bounds.len() > 1)?;
        if matches!(&self.storage, Storage::Wide(wide) if wide.has_origins()) {
            return self.pick(&Vec::from_iter(range)).ok();
        }
        let mut part = Self::trusted(self.storage.clone(), bounds.to_vec(), self.channels);
        part.has_gaps = self.has_gaps
            && (0..part.count()).any(|signal| part.values(signal).first_gap().is_some());
        Some(part)
    }

    /// Copies the signals `indices`, in that order.
    pub(crate) fn pick(&self, indices: &[usize]) -> Result<Signals<'static>> {
        let runs = indices.iter().map(|&signal| (self, signal, self.length(signal)));
        Signals::gather(&runs.collect::<Vec<_>>(), self.channels)
    }

    /// Signal `index`, for the kernels.
    #[inline]
    pub(crate) fn signal(&self, index: usize) -> Samples<'_> {
        Samples { values: self.get(index), channels: self.channels }
    }

    /// How many samples the signals before `index` have.
    #[inline]
    pub(crate) fn first_sample(&self, index: usize) -> usize {
        let values = self.bounds[index] - self.bounds[0];
        if self.channels == 1 { values } else { values / self.channels }
    }

    /// The runs of samples between the gaps of a signal.
    pub(crate) fn stretches(&self, signal: usize) -> impl Iterator<Item = Range<usize>> {
        let (values, length, mut next) = (self.values(signal), self.length(signal), 0);
        std::iter::from_fn(move || {
            while next < length {
                let rest = values.part(next * self.channels..values.len());
                let gap = if self.has_gaps { rest.first_gap() } else { None };
                let stretch = next..gap.map_or(length, |gap| next + gap / self.channels);
                next = stretch.end + 1;
                if !stretch.is_empty() {
                    return Some(stretch);
                }
            }
            None
        })
    }

    /// Refuses queries that cannot be compared with `reference`.
    pub(crate) fn require_channels_of(&self, reference: &Signals) -> Result<()> {
        match (self.channels, reference.channels) {
            (own, other) if own == other => Ok(()),
            (own, other) => Err(Error::Input(format!(
                "the query has {own} channel{} and the reference has {other}; they must have the same",
                if own == 1 { "" } else { "s" }
            ))),
        }
    }

    /// Whether the values are held more precisely than [`samples`](Self::samples) gives them.
    pub(crate) fn is_wide(&self) -> bool {
        matches!(self.storage, Storage::Wide(_))
    }

    /// The values of a signal as they are held. Add the [`origin`](Self::origin) for the true ones.
    pub(crate) fn values(&self, signal: usize) -> Values<'_> {
        self.storage.values().part(self.bounds[signal]..self.bounds[signal + 1])
    }

    /// 0, except for integers too long for float64.
    pub(crate) fn origin(&self, signal: usize, channel: usize) -> f64 {
        match &self.storage {
            Storage::Wide(wide) => wide.origin(signal * self.channels + channel),
            Storage::Narrow(_) => 0.0,
        }
    }

    /// The signals as queries: without the NaN that pads their ends. Any other NaN is an error.
    pub(crate) fn without_padding(&self) -> Result<Cow<'_, Self>> {
        if !self.has_gaps {
            return Ok(Cow::Borrowed(self));
        }
        let run = |index: usize| {
            let (values, count) = (self.values(index), self.range(index).len());
            let refuse = |cause: String| Err(Error::Query { index, cause });
            let Some(last) = (0..count).rfind(|&at| !values.at(at).is_nan()) else {
                return refuse("has no sample that is a number".into());
            };
            let length = last / self.channels + 1;
            match (0..length * self.channels).find(|&at| values.at(at).is_nan()) {
                None => Ok((self, index, length)),
                Some(at) => refuse(format!(
                    "has NaN or a missing value at sample {} (counted from 0); only a reference \
                     may have gaps, so fill it or cut the query there",
                    at / self.channels
                )),
            }
        };
        let runs = (0..self.count()).map(run).collect::<Result<Vec<_>>>()?;
        Signals::gather(&runs, self.channels).map(Cow::Owned)
    }
}

impl fmt::Debug for Signals<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} signals of {} samples in all", self.count(), self.total_length())
    }
}

/// Where each signal begins among `values` values, and where the last one ends.
fn bounds(
    lengths: impl IntoIterator<Item = usize>,
    channels: usize,
    values: usize,
) -> Result<Vec<usize>> {
    let refuse = |cause: String| Err(Error::Input(cause));
    if !(1..=MAX_CHANNELS).contains(&channels) {
        return refuse(format!("a signal has from 1 to {MAX_CHANNELS} channels, not {channels}"));
    }
    let (mut bounds, mut total) = (vec![0], 0usize);
    for length in lengths {
        if length == 0 {
            return refuse(format!("signal {} has no samples", bounds.len() - 1));
        }
        total = total.saturating_add(length.saturating_mul(channels));
        if total > values {
            return refuse(format!("the lengths need more than the {values} values there are"));
        }
        bounds.push(total);
    }
    match total {
        0 => refuse("there is no signal".into()),
        _ if total < values => refuse(format!("the lengths need {total} values, not {values}")),
        _ => Ok(bounds),
    }
}

/// The first infinite value, and whether any is NaN.
fn survey<T: Float>(values: &[T]) -> (Option<usize>, bool) {
    const CHUNK: usize = 1 << 16;
    /// Fewer values are scanned before another thread could wake.
    const SHARED_FROM: usize = 1 << 22;
    let scan = |(number, chunk): (usize, &[T])| {
        // No early exit in the first scan, so that it is vectorized.
        if chunk.iter().fold(true, |all, value| all & value.is_finite()) {
            return (None, false);
        }
        let infinite = chunk.iter().position(|&value| value.into().is_infinite());
        (infinite.map(|index| number * CHUNK + index), true)
    };
    let join = |left: (Option<usize>, bool), right: (Option<usize>, bool)| {
        (left.0.or(right.0), left.1 | right.1)
    };
    match values.len() {
        ..SHARED_FROM => values.chunks(CHUNK).enumerate().map(scan).fold((None, false), join),
        _ => values.par_chunks(CHUNK).enumerate().map(scan).reduce(|| (None, false), join),
    }
}
