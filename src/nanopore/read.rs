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
    /// Refuses an identifier that would break a PAF row, and a calibration that has no meaning.
    pub(super) fn validate(&self) -> Result<(), String> {
        let Self { id, offset, scale, sampling_rate, .. } = self;
        let is_positive = |value: f32| value.is_normal() && value > 0.0;
        if id.is_empty() || id.contains(char::is_control) {
            Err(format!("the identifier {id:?} is empty or holds a control character"))
        } else if !(offset.is_finite()
            && (1e-6..1e6).contains(scale)
            && is_positive(*sampling_rate))
        {
            Err(format!(
                "read {id} has no usable calibration: offset {offset}, {scale} pA a unit, {sampling_rate} Hz"
            ))
        } else {
            Ok(())
        }
    }
}
