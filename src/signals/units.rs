//! Moves signals to where float32 keeps their detail.
//!
//! `1e9 + 1` and `1e9 + 5` are the same float32, and the square of `1e-23` is 0. Subtracting one
//! offset from both signals changes no cost, and multiplying both by a power of two changes every
//! cost by an exact factor. So that is done first, where it is needed and nowhere else.

use std::ops::Range;

use super::storage::Float;
use super::{Signals, Values};
use crate::{Error, Result};

/// An offset this many times the spread leaves under 12 of float32's 24 bits for the detail.
const OFFSET_OVER_SPREAD: f64 = (1 << 12) as f64;
/// Likewise, under 6 bits for the step from one sample to the next.
const OFFSET_OVER_STEP: f64 = (1 << 18) as f64;
/// Between two to the minus this and two to this, squared differences keep all their bits.
const SAFE_EXPONENT: i32 = 30;
/// A query's own offset leaves its detail this many bits more than the least that is accepted.
const GRID_BITS: i32 = 4;
/// How many places in a batch are looked at.
const PLACES: usize = 63;
/// Values that one thread converts at a time.
const TASK: usize = 1 << 16;

/// What is subtracted from each channel, and the power of two that all are then multiplied by.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Units {
    /// Empty if nothing is subtracted.
    offsets: Vec<Offset>,
    exponent: i32,
    /// The reference's usual step from one sample to the next, if these units may round it.
    step: Option<f64>,
    /// Whether most neighbouring samples are equal in float32 even so.
    pub flattens: bool,
}

/// `coarse + fine`, in two parts because a 64-bit integer does not fit one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Offset {
    coarse: f64,
    fine: f64,
}

impl Units {
    /// Values as they are.
    pub const NONE: Self = Self { offsets: Vec::new(), exponent: 0, step: None, flattens: false };

    /// The units for `reference`, and for whatever is compared with it.
    ///
    /// Large values are never scaled down: a cost that float32 cannot hold is an error.
    pub fn fitting(reference: &Signals) -> Self {
        Self::fit(reference, 0..reference.count(), 0..reference.channels(), false, None)
    }

    /// Whether some query might need units of its own.
    pub fn may_move(&self) -> bool {
        self.step.is_some()
    }

    /// Other units for `query`, if it lies so far from the offset that these would flatten it and
    /// the reference near it. That happens in a reference with several levels, or a vast range.
    pub fn moved_to(&self, queries: &Signals, query: usize) -> Option<Self> {
        let step = self.step.filter(|&step| step > 0.0)?;
        let (values, channels) = (queries.values(query), 0..queries.channels());
        let distance = |channel: usize| {
            self.converter(channel, queries.origin(query, channel))(values.at(channel)).abs()
        };
        let distance = channels.clone().map(distance).fold(0.0, f64::max) / self.gain();
        if distance <= OFFSET_OVER_STEP * step && self.offsets.is_empty() {
            return None;
        }
        let from_first = |at: usize| (values.at(at) - values.at(at % channels.len())).abs();
        let spread = (0..values.len()).map(from_first).fold(0.0, f64::max);
        // The offset must not take detail that is finer than the reference's usual.
        let step = if spread > 0.0 && !self.offsets.is_empty() { step.min(spread) } else { step };
        if distance <= OFFSET_OVER_STEP * step {
            return None;
        }
        // Rounded, so that queries at about one level share their units.
        let detail = step.max(spread).max(distance * f64::EPSILON);
        let grid = 2f64.powi(exponent(detail * OFFSET_OVER_SPREAD) - GRID_BITS);
        let offsets = channels.map(|channel| Offset {
            coarse: queries.origin(query, channel),
            fine: (values.at(channel) / grid).round() * grid,
        });
        (distance > OFFSET_OVER_SPREAD * spread)
            .then(|| Self { offsets: offsets.collect(), ..*self })
    }

    /// The units for one channel of one signal that is about to be normalized.
    pub fn fitting_channel(signals: &Signals, signal: usize, channel: usize) -> Self {
        Self::fit(signals, signal..signal + 1, channel..channel + 1, true, None)
    }

    /// The units for one query, and for a stream that it is compared with. `tolerance` is the
    /// distance between samples that matters, which a constant query does not show.
    pub fn fitting_query(queries: &Signals, query: usize, tolerance: f64) -> Self {
        let tolerance = Some(tolerance.max(f64::MIN_POSITIVE));
        Self::fit(queries, query..query + 1, 0..queries.channels(), false, tolerance)
    }

    /// Whether these units do as well for that query as its own would.
    pub fn suit_query(&self, queries: &Signals, query: usize, tolerance: f64) -> bool {
        let (values, channels) = (queries.values(query), queries.channels());
        let convert = |at: usize| {
            self.converter(at % channels, queries.origin(query, at % channels))(values.at(at))
        };
        let values = Vec::from_iter((0..values.len()).map(convert));
        (self.exponent == 0 || values.iter().all(|it| exponent(it.abs()) <= SAFE_EXPONENT))
            && Signals::from_f64(values, [queries.length(query)], channels)
                .is_ok_and(|it| Self::fitting_query(&it, 0, tolerance * self.gain()).is_none())
    }

    fn fit(
        batch: &Signals,
        signals: Range<usize>,
        channels: Range<usize>,
        shrinks: bool,
        tolerance: Option<f64>,
    ) -> Self {
        let views = channels.map(|channel| Channel { batch, signals: signals.clone(), channel });
        let (mut units, mut spread, mut step) = (Self::NONE, 0f64, 0f64);
        for channel in views.clone() {
            let shape = channel.shape(tolerance);
            units.offsets.push(shape.offset);
            units.flattens |= shape.flattens;
            (spread, step) = (spread.max(shape.spread), step.max(shape.step));
        }
        // Only now is it worth reading every value, for the largest.
        if exponent(spread) < -SAFE_EXPONENT || shrinks && exponent(spread) > SAFE_EXPONENT {
            let largest = views.zip(&units.offsets).map(|(channel, &at)| channel.farthest_from(at));
            let room = SAFE_EXPONENT - exponent(largest.fold(spread, f64::max));
            let lowest = if shrinks { f64::MIN_EXP } else { 0 };
            units.exponent = (-exponent(spread)).min(room).clamp(lowest, f64::MAX_EXP - 1);
        }
        if units.offsets.iter().all(|&offset| offset == Offset::default()) {
            units.offsets.clear();
        }
        units.step = (batch.is_wide() || !units.offsets.is_empty()).then_some(step);
        units
    }

    /// Whether values stay as they are.
    pub fn is_none(&self) -> bool {
        self.offsets.is_empty() && self.exponent == 0
    }

    /// What the differences between values are multiplied by.
    pub fn gain(&self) -> f64 {
        2f64.powi(self.exponent)
    }

    fn offset(&self, channel: usize) -> Offset {
        self.offsets.get(channel).copied().unwrap_or_default()
    }

    /// A value of `channel` in these units, from the residual and the origin that it is held as.
    #[inline]
    pub fn converter(&self, channel: usize, origin: f64) -> impl Fn(f64) -> f64 + Copy + use<> {
        let (Offset { coarse, fine }, gain) = (self.offset(channel), self.gain());
        // `x - 0` keeps the sign of a zero, and `x + 0` would not.
        let between_origins = coarse - origin;
        move |residual| (residual - between_origins - fine) * gain
    }

    /// A value of `channel` that is in these units, in the user's again.
    pub fn restore(&self, channel: usize, value: f64) -> f64 {
        let Offset { coarse, fine } = self.offset(channel);
        value / self.gain() + fine + coarse
    }

    /// A power of two that keeps the squares of one channel of `values` well inside float64.
    pub fn gain_for(values: Values, channel: usize, channels: usize) -> f64 {
        const SAFE: std::ops::Range<i32> = -300..300;
        let places =
            (channel..values.len()).step_by(channels * (values.len() / channels / PLACES + 1));
        let size = exponent(places.fold(0.0, |largest, at| values.at(at).abs().max(largest)));
        if SAFE.contains(&size) { 1.0 } else { 2f64.powi((-size).min(f64::MAX_EXP - 1)) }
    }

    /// Whether `signals` are float32 in these units already.
    pub fn leaves(&self, signals: &Signals) -> bool {
        self.is_none() && !signals.is_wide()
    }

    /// `signals` in these units, as float32. They are not copied if they are that already.
    pub fn apply<'a>(&self, signals: &Signals<'a>) -> Result<Signals<'a>> {
        if self.leaves(signals) {
            return Ok(signals.clone());
        }
        self.narrowed(signals).map_err(|index| {
            Error::Input(format!("{} is {}", signals.name_value(index), self.too_large()))
        })
    }

    /// Like [`apply`](Self::apply), but always copies, and blames a query.
    pub fn apply_to_queries(&self, queries: &Signals) -> Result<Signals<'static>> {
        self.narrowed(queries).map_err(|index| Error::Query {
            index: queries.signal_at(index),
            cause: format!("has a value that is {}", self.too_large()),
        })
    }

    /// The error is the first value that overflows.
    fn narrowed(&self, signals: &Signals) -> Result<Signals<'static>, usize> {
        let values = self.convert(signals);
        super::survey(&values).0.map_or_else(|| Ok(signals.with_samples(values)), Err)
    }

    fn too_large(&self) -> String {
        let scale = if self.exponent == 0 { "" } else { " on the scale of the reference" };
        format!("too large for float32{scale}; scale the values down or normalize them")
    }

    pub(super) fn convert(&self, signals: &Signals) -> Vec<f32> {
        signals.map_values(TASK.div_ceil(signals.channels()), |signal, first, to| {
            let first = first * signals.channels();
            let from = signals.values(signal).part(first..first + to.len());
            for channel in 0..signals.channels() {
                let convert = self.converter(channel, signals.origin(signal, channel));
                match from {
                    Values::Narrow(from) => convert_channel(from, to, channel, signals, convert),
                    Values::Wide(from) => convert_channel(from, to, channel, signals, convert),
                }
            }
        })
    }
}

fn convert_channel<T: Float>(
    from: &[T],
    to: &mut [f32],
    channel: usize,
    signals: &Signals,
    convert: impl Fn(f64) -> f64,
) {
    let put = |(to, &from): (&mut f32, &T)| *to = convert(from.into()) as f32;
    let pairs = to[channel..].iter_mut().zip(&from[channel..]);
    match signals.channels() {
        // Without a stride, so that it is vectorized.
        1 => pairs.for_each(put),
        channels => pairs.step_by(channels).for_each(put),
    }
}

/// The power of two at or below `value`; 0 for 0.
fn exponent(value: f64) -> i32 {
    if value == 0.0 { 0 } else { value.log2().floor().clamp(-1100.0, 1100.0) as i32 }
}

fn median(values: &mut [f64]) -> f64 {
    *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}

/// One channel of some of the signals of a batch.
struct Channel<'s> {
    batch: &'s Signals<'s>,
    signals: Range<usize>,
    channel: usize,
}

#[derive(Default)]
struct Shape {
    /// What should be subtracted.
    offset: Offset,
    /// The usual distance from the middle value.
    spread: f64,
    step: f64,
    flattens: bool,
}

impl Channel<'_> {
    /// The values of `samples`, counted over all the signals, less `origin`. Gaps are left out.
    fn values(&self, samples: Range<usize>, origin: f64) -> impl Iterator<Item = f64> {
        let Self { batch, channel, .. } = *self;
        let values = samples.start * batch.channels..samples.end * batch.channels;
        let values = values.start + batch.bounds[0]..values.end + batch.bounds[0];
        let first = batch.bounds.partition_point(|&bound| bound <= values.start) - 1;
        let signals =
            (first..self.signals.end).take_while(move |&at| batch.bounds[at] < values.end);
        let (held, between) =
            (batch.storage.values(), move |at| batch.origin(at, channel) - origin);
        signals
            .flat_map(move |signal| {
                let (from, to) = (batch.bounds[signal], batch.bounds[signal + 1]);
                let indices = from.max(values.start) + channel..to.min(values.end);
                let between = between(signal);
                indices.step_by(batch.channels).map(move |index| held.at(index) + between)
            })
            .filter(|value| !value.is_nan())
    }

    fn samples(&self) -> Range<usize> {
        let values =
            self.batch.range(self.signals.start).start..self.batch.range(self.signals.end - 1).end;
        values.start / self.batch.channels..values.end / self.batch.channels
    }

    /// Judged by places where the signal moves, since a flat stretch has no detail to lose.
    fn shape(&self, tolerance: Option<f64>) -> Shape {
        let (samples, origin) =
            (self.samples(), self.batch.origin(self.signals.start, self.channel));
        let stride = samples.len().div_ceil(PLACES).max(8);
        let (mut moves, mut flat) = (Vec::with_capacity(PLACES), None);
        for begin in samples.clone().step_by(stride) {
            let mut values = self.values(begin..samples.end.min(begin + stride + 1), origin);
            let Some(first) = values.next() else { continue };
            flat = Some(first);
            moves.extend(values.find(|&next| next != first).map(|next| [first, next]));
        }
        let mut values: Vec<f64> = moves.as_flattened().to_vec();
        let centre = if moves.is_empty() { flat.unwrap_or(0.0) } else { median(&mut values) };
        let level = (origin + centre).abs();
        // A constant has no spread. The queries are then taken to vary by about 1, or its size.
        let usual = tolerance.unwrap_or(level).min(1.0);
        let (mut spread, mut step) = (usual, usual);
        if !moves.is_empty() {
            values.retain(|&value| value != centre);
            values.iter_mut().for_each(|value| *value = (*value - centre).abs());
            spread = median(&mut values);
            values.clear();
            values.extend(moves.iter().map(|[first, next]| (next - first).abs()));
            step = median(&mut values);
        }
        let shifts = level > OFFSET_OVER_SPREAD * spread
            || level > OFFSET_OVER_STEP * step && level > 2.0 * spread;
        let offset =
            if shifts { Offset { coarse: origin, fine: centre } } else { Offset::default() };
        let size = if shifts { spread } else { spread.max(level) };
        Shape { offset, spread, step, flattens: step < size * f64::from(f32::EPSILON) }
    }

    fn farthest_from(&self, offset: Offset) -> f64 {
        let values = self.values(self.samples(), offset.coarse);
        values.fold(0.0, |farthest, value| farthest.max((value - offset.fine).abs()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wave(length: usize, level: f64, size: f64) -> Vec<f64> {
        (0..length).map(|index| level + size * (index as f64 * 0.37).sin()).collect()
    }

    fn signal(values: &[f64]) -> Signals<'_> {
        Signals::from_f64(values, [values.len()], 1).unwrap()
    }

    #[test]
    fn ordinary_signals_are_left_alone() {
        for (level, size) in [(0.0, 1.0), (90.0, 15.0), (1024.0, 1.0), (0.0, 1e-6), (5.0, 0.0)] {
            assert!(Units::fitting(&signal(&wave(5000, level, size))).is_none(), "{level} {size}");
        }
    }

    #[test]
    fn detail_survives_offsets_tiny_sizes_dropouts_and_long_flat_stretches() {
        for (level, size) in [(1e9, 1.0), (-1e7, 0.05), (0.0, 1e-23), (1e-20, 1e-26), (0.0, 1e-200)]
        {
            for flat in [level, 0.0, f64::NAN] {
                let mut values = vec![flat; 100_000];
                values[70_000..75_000].copy_from_slice(&wave(5000, level, size));
                let units = Units::fitting(&signal(&values));
                let narrow = units.apply(&signal(&values)).unwrap();
                let step = narrow.samples()[70_002] - narrow.samples()[70_001];
                let squared = f64::from(step * step).sqrt() / units.gain();
                let expected = (values[70_002] - values[70_001]).abs();
                assert!((squared / expected - 1.0).abs() < 1e-4, "{level} {size} {flat}");
            }
        }
    }

    #[test]
    fn integers_keep_their_last_bit() {
        let base = u64::MAX - 1000;
        let reference = Signals::from_integers(&[base, base + 1, base + 5, base + 2], [4], 1);
        let query = Signals::from_integers(&[3, 4, base + 999, base + 5], [2, 2], 1).unwrap();
        let units = Units::fitting(reference.as_ref().unwrap());
        let reference = units.apply(&reference.unwrap()).unwrap();
        let query = units.apply(&query.slice(1..2).unwrap()).unwrap();
        assert_eq!(query.samples()[1], reference.samples()[2]);
        assert_eq!(query.samples()[0] - reference.samples()[0], 999.0);
    }
}
