//! How the values of signals are held: as float32, or more precisely.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

#[derive(Clone)]
pub(super) enum Storage<'a> {
    Narrow(Arc<dyn AsRef<[f32]> + Send + Sync + 'a>),
    Wide(Arc<Wide<'a>>),
}

/// Values that float32 may not hold. Each is a residual plus the origin of its signal and channel.
pub(super) struct Wide<'a> {
    residuals: Box<dyn AsRef<[f64]> + Send + Sync + 'a>,
    /// Empty if all are 0, as they are except for integers too long for float64.
    origins: Vec<f64>,
    nearest: OnceLock<Vec<f32>>,
}

impl<'a> Wide<'a> {
    pub fn new(residuals: impl AsRef<[f64]> + Send + Sync + 'a, mut origins: Vec<f64>) -> Self {
        if origins.iter().all(|&origin| origin == 0.0) {
            origins.clear();
        }
        Self { residuals: Box::new(residuals), origins, nearest: OnceLock::new() }
    }

    pub fn residuals(&self) -> &[f64] {
        (*self.residuals).as_ref()
    }

    pub fn has_origins(&self) -> bool {
        !self.origins.is_empty()
    }

    pub fn origin(&self, index: usize) -> f64 {
        self.origins.get(index).copied().unwrap_or(0.0)
    }

    /// The values as float32, which `convert` makes when they are first wanted.
    pub fn nearest(&self, convert: impl FnOnce() -> Vec<f32>) -> &[f32] {
        // Not `get_or_init`: a thread that waits in rayon may take up a task that comes here too.
        if self.nearest.get().is_none() {
            let _ = self.nearest.set(convert());
        }
        self.nearest.get().expect("it has just been set")
    }
}

impl Storage<'_> {
    /// The smallest storage that holds `values` exactly, or their differences if they are huge.
    pub fn of_integers<T: Copy + Into<i128>>(
        values: &[T],
        bounds: &[usize],
        channels: usize,
    ) -> Storage<'static> {
        let magnitudes = values.iter().fold(0, |bits, &value| bits | value.into().unsigned_abs());
        let fits = |digits: u32| magnitudes >> digits == 0;
        if fits(f32::MANTISSA_DIGITS) {
            let narrow: Vec<f32> = values.iter().map(|&value| value.into() as i32 as f32).collect();
            return Storage::Narrow(Arc::new(narrow));
        }
        let (mut residuals, mut origins) = (Vec::with_capacity(values.len()), Vec::new());
        if fits(f64::MANTISSA_DIGITS) {
            residuals.extend(values.iter().map(|&value| value.into() as i64 as f64));
            return Storage::Wide(Arc::new(Wide::new(residuals, origins)));
        }
        for signal in bounds.windows(2).map(|pair| &values[pair[0]..pair[1]]) {
            let own: Vec<i128> = (0..channels).map(|at| origin(&signal[at..], channels)).collect();
            let pairs = signal.iter().zip(own.iter().cycle());
            residuals.extend(pairs.map(|(&value, origin)| (value.into() - origin) as f64));
            origins.extend(own.into_iter().map(|origin| origin as f64));
        }
        Storage::Wide(Arc::new(Wide::new(residuals, origins)))
    }

    pub fn values(&self) -> Values<'_> {
        match self {
            Self::Narrow(values) => Values::Narrow((**values).as_ref()),
            Self::Wide(wide) => Values::Wide(wide.residuals()),
        }
    }
}

/// A float64 near most of every `stride`th value: a median, so that a dropout does not move it.
fn origin<T: Copy + Into<i128>>(values: &[T], stride: usize) -> i128 {
    const SAMPLE: usize = 63;
    let step = stride * (values.len() / stride / SAMPLE + 1);
    let mut sample: Vec<i128> = values.iter().step_by(step).map(|&value| value.into()).collect();
    let middle = sample.len() / 2;
    *sample.select_nth_unstable(middle).1 as f64 as i128
}

/// A run of values, in the type that they are held in.
#[derive(Clone, Copy)]
pub(crate) enum Values<'a> {
    Narrow(&'a [f32]),
    Wide(&'a [f64]),
}

impl Values<'_> {
    #[inline]
    pub fn at(self, index: usize) -> f64 {
        match self {
            Self::Narrow(values) => values[index].into(),
            Self::Wide(values) => values[index],
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Narrow(values) => values.len(),
            Self::Wide(values) => values.len(),
        }
    }

    pub fn part(self, range: Range<usize>) -> Self {
        match self {
            Self::Narrow(values) => Self::Narrow(&values[range]),
            Self::Wide(values) => Self::Wide(&values[range]),
        }
    }

    pub fn first_gap(self) -> Option<usize> {
        match self {
            Self::Narrow(values) => values.iter().position(|value| value.is_nan()),
            Self::Wide(values) => values.iter().position(|value| value.is_nan()),
        }
    }

    /// How many runs of `channels` values hold a NaN.
    pub fn count_gaps(self, channels: usize) -> usize {
        fn count<T: Float>(values: &[T], channels: usize) -> usize {
            match channels {
                1 => values.iter().filter(|value| !value.is_finite()).count(),
                _ => values.chunks(channels).filter(|sample| count(sample, 1) > 0).count(),
            }
        }
        match self {
            Self::Narrow(values) => count(values, channels),
            Self::Wide(values) => count(values, channels),
        }
    }
}

/// `f32` or `f64`.
pub(super) trait Float: Copy + Into<f64> + Sync {
    fn is_finite(self) -> bool;
}

impl Float for f32 {
    #[inline(always)]
    fn is_finite(self) -> bool {
        self.is_finite()
    }
}

impl Float for f64 {
    #[inline(always)]
    fn is_finite(self) -> bool {
        self.is_finite()
    }
}
