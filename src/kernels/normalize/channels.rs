//! Brings any signals to the form that the kernels take: one channel of float32, with no gaps.

use rayon::prelude::*;

use super::Moments;
use crate::signals::{Units, Values};
use crate::{Error, Result, Signals};

/// Values that one thread takes at least.
const TASK: usize = 1 << 17;

/// Each channel of each signal as a signal of its own, in units of its own and without its gaps.
pub(super) struct Separated {
    pub signals: Signals<'static>,
    units: Vec<Units>,
}

impl Separated {
    pub fn new(batch: &Signals) -> Result<Self> {
        let channels = batch.channels();
        let separate = |index: usize| {
            let (signal, channel) = (index / channels, index % channels);
            let units = match batch.is_wide() {
                true => Units::fitting_channel(batch, signal, channel),
                false => Units::NONE,
            };
            let convert = units.converter(0, batch.origin(signal, channel));
            let narrow = |value: f64| convert(value) as f32;
            let mut values: Vec<f32> = match batch.values(signal) {
                Values::Wide(values) if channels == 1 => {
                    values.iter().map(|&x| narrow(x)).collect()
                }
                values => (channel..values.len())
                    .step_by(channels)
                    .map(|at| narrow(values.at(at)))
                    .collect(),
            };
            if batch.has_gaps() {
                values.retain(|value| !value.is_nan());
            }
            (values, units)
        };
        let count = batch.count() * channels;
        let (mut parts, units): (Vec<Vec<f32>>, _) = match batch.total_length() * channels > TASK {
            true => (0..count).into_par_iter().map(separate).unzip(),
            false => (0..count).map(separate).unzip(),
        };
        if let Some(index) = parts.iter().position(Vec::is_empty) {
            let signal = index / channels;
            return Err(Error::Input(format!("signal {signal} has no sample that is a number")));
        }
        let signals = match parts.len() {
            1 => Signals::one(parts.remove(0)),
            _ => Signals::from_rows(&parts),
        }?;
        Ok(Self { signals, units })
    }

    /// Moments of the separated signals, in the user's units.
    pub fn restore(&self, moments: &mut [Moments]) {
        for (moments, units) in moments.iter_mut().zip(&self.units) {
            *moments =
                Moments { mu: units.restore(0, moments.mu), sigma: moments.sigma / units.gain() };
        }
    }

    /// Puts values that are laid out like the separated signals in the shape of `batch` again.
    pub fn interleave(&self, batch: &Signals, separate: Vec<f32>) -> Vec<f32> {
        let channels = batch.channels();
        if channels == 1 && !batch.has_gaps() {
            return separate;
        }
        let mut output = vec![f32::NAN; batch.total_length() * channels];
        for index in 0..self.signals.count() {
            let (signal, channel) = (index / channels, index % channels);
            let (values, output) = (batch.values(signal), &mut output[batch.range(signal)]);
            let places = (channel..values.len()).step_by(channels);
            let places = places.filter(|&at| !values.at(at).is_nan());
            for (at, &value) in places.zip(&separate[self.signals.range(index)]) {
                output[at] = value;
            }
        }
        output
    }
}
