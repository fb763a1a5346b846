//! A read's raw signal, wherever it came from.

/// One strand's pass through a pore. Sample `x` is `(x + offset) * scale` picoamperes.
#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    /// The identifier.
    pub id: String,
    /// The raw samples.
    pub samples: Vec<i16>,
    /// Added to a raw sample.
    pub offset: f32,
    /// Picoamperes for each raw unit.
    pub scale: f32,
    /// Samples a second.
    pub sampling_rate: f32,
}

impl Read {
    /// Sets `offset` and `scale` so that the samples span the currents that a strand usually gives.
    ///
    /// That is enough to place a read. But a blocked pore then looks like a foreign strand.
    pub fn estimate_calibration(&mut self) {
        /// The picoamperes that a twentieth of the samples lie below, and a twentieth above.
        const USUAL: (f32, f32) = (65.0, 115.0);
        let mut samples = self.samples.clone();
        let Some(last) = samples.len().checked_sub(1) else {
            (self.offset, self.scale) = (0.0, 1.0);
            return;
        };
        let [low, high] = [last / 20, last - last / 20]
            .map(|rank| f32::from(*samples.select_nth_unstable(rank).1));
        self.scale = (USUAL.1 - USUAL.0) / (high - low).max(1.0);
        self.offset = USUAL.0 / self.scale - low;
    }

    pub(crate) fn is_calibrated(&self) -> bool {
        self.offset.is_finite() && (1e-6..1e6).contains(&self.scale)
    }

    pub(super) fn has_sampling_rate(&self) -> bool {
        self.sampling_rate.is_normal() && self.sampling_rate > 0.0
    }

    /// Refuses an identifier that would break a PAF row, and a calibration that has no meaning.
    pub(super) fn validate(&self) -> Result<(), String> {
        let Self { id, offset, scale, sampling_rate, .. } = self;
        if id.is_empty() || id.contains(char::is_control) {
            Err(format!("the identifier {id:?} is empty or holds a control character"))
        } else if !(self.is_calibrated() && self.has_sampling_rate()) {
            Err(format!(
                "read {id} has no usable calibration: offset {offset}, {scale} pA a unit, {sampling_rate} Hz"
            ))
        } else {
            Ok(())
        }
    }
}
