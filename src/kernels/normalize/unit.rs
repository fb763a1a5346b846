//! Gives samples unit length, so that half their squared distance is the cosine cost.

use crate::Signals;

/// Samples that one thread takes at a time.
const TASK: usize = 1 << 13;

/// Each sample divided by its length. One that is all zeros stays so, and a gap stays a gap.
pub(crate) fn unit_samples(signals: &Signals) -> Signals<'static> {
    let channels = signals.channels();
    signals.mapped(TASK, |signal, first, output| {
        let values = signals.values(signal);
        let mut sample = vec![0.0; channels];
        for (to, at) in output.chunks_mut(channels).zip(first..) {
            for (channel, value) in sample.iter_mut().enumerate() {
                *value = values.at(at * channels + channel) + signals.origin(signal, channel);
            }
            let squares = |sample: &[f64]| sample.iter().map(|value| value * value).sum::<f64>();
            let mut sum = squares(&sample);
            if !sum.is_normal() && !sum.is_nan() {
                // The squares are past float64, or all 0.
                let largest = sample.iter().fold(f64::MIN_POSITIVE, |most, x| x.abs().max(most));
                sample.iter_mut().for_each(|value| *value /= largest);
                sum = squares(&sample);
            }
            let gain = if sum == 0.0 { 0.0 } else { sum.sqrt().recip() };
            to.iter_mut().zip(&sample).for_each(|(to, value)| *to = (value * gain) as f32);
        }
    })
}
