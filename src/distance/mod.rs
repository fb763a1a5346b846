//! The global DTW cost of every pair of signals, for clustering and nearest neighbours.
//!
//! ```
//! use sdtw::distance::{DistanceOptions, distance, nearest};
//! use sdtw::{Engine, Progress, Signals};
//!
//! let (engine, options) = (Engine::cpu(), DistanceOptions::default());
//! let signals = Signals::from_rows(&[&[0.0, 1.0, 2.0][..], &[0.0, 0.0, 1.0, 2.0], &[3.0]])?;
//! let matrix = distance(&engine, &signals, None, &options, Progress::NONE)?;
//! assert_eq!(matrix.values, [0.0, 0.0, 14.0, 0.0, 0.0, 23.0, 14.0, 23.0, 0.0]);
//!
//! let found = nearest(&engine, &signals, None, 1, &options, Progress::NONE)?;
//! assert_eq!(Vec::from_iter(found.iter().map(|it| it.neighbour)), [1, 0, 0]);
//! # Ok::<(), sdtw::Error>(())
//! ```

mod job;
mod levels;
mod nearest;

pub use crate::kernels::pairs::MAX_LENGTH;
pub use nearest::{Neighbour, nearest};

use job::Job;

use crate::kernels::matrix::Matrix;
use crate::kernels::sdtw::cost_unit;
use crate::{Band, Cost, Engine, Error, Progress, Result, SearchOptions, Shard, Signals, memory};

/// How signals are compared. The default is by squared cost, with no band, on the values as given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DistanceOptions {
    /// The cost of pairing two samples.
    pub cost: Cost,
    /// Added for every step that repeats a sample of either signal.
    pub penalty: f32,
    /// `penalty` counts in units of this: 1, unless float32 cannot hold it.
    pub cost_unit: f64,
    /// How far a path may stray from the diagonal.
    pub band: Option<Band>,
    /// Whether to z-normalize each channel of each signal first.
    pub normalize: bool,
    /// Whether [`nearest`] recovers each neighbour's warping path.
    pub path: bool,
    /// Which of the first batch's signals to give results for.
    pub shard: Shard,
}

impl Default for DistanceOptions {
    fn default() -> Self {
        Self {
            cost: Cost::default(),
            penalty: 0.0,
            cost_unit: 1.0,
            band: None,
            normalize: false,
            path: false,
            shard: Shard::WHOLE,
        }
    }
}

impl DistanceOptions {
    /// Sets `penalty`, with a `cost_unit` in which float32 holds it.
    pub fn with_penalty(self, penalty: f64) -> Self {
        let cost_unit = cost_unit(&[penalty]);
        Self { penalty: (penalty / cost_unit) as f32, cost_unit, ..self }
    }

    /// Refuses values that have no meaning.
    pub fn validate(&self) -> Result<()> {
        let Self { penalty, cost_unit, .. } = *self;
        SearchOptions { penalty, cost_unit, ..SearchOptions::default() }.validate()?;
        self.band.map_or(Ok(()), Band::validate)
    }

    /// A guess at the seconds that one CPU core needs, for [`EngineOptions`](crate::EngineOptions).
    ///
    /// `a` and `b` are the values in each batch, of `channels` each.
    pub fn core_seconds(&self, a: usize, b: Option<usize>, channels: usize) -> f64 {
        let share = match self.band {
            Some(Band::Share(share)) => (2.0 * share).clamp(0.02, 1.0),
            _ => 1.0,
        };
        let others = b.map_or(a as f64 / 2.0, |b| b as f64);
        share * a as f64 * others / channels.max(1) as f64 / 30e9
    }
}

/// The cost of each signal of `a`, as rows, against each signal of `b`, or else of `a`.
///
/// NaN at the end of a signal is padding. A matrix that memory cannot hold is refused before any
/// work, and a cost that overflows after it.
pub fn distance(
    engine: &Engine,
    a: &Signals,
    b: Option<&Signals>,
    options: &DistanceOptions,
    progress: Progress,
) -> Result<Matrix> {
    let advice = "`nearest` needs no matrix, and a shard only a part of it";
    distance_advising(engine, (a, b), options, advice, progress)
}

/// [`distance`], which gives `advice` with a matrix that is too large.
pub(crate) fn distance_advising(
    engine: &Engine,
    (a, b): (&Signals, Option<&Signals>),
    options: &DistanceOptions,
    advice: &str,
    progress: Progress,
) -> Result<Matrix> {
    options.validate()?;
    let (rows, columns) = (options.shard.range(a.count()).len(), b.unwrap_or(a).count());
    let mut values = memory::zeros(rows as u128 * columns as u128).map_err(|cause| {
        Error::Input(format!("a matrix of {rows} × {columns} is too large: {cause}; {advice}"))
    })?;
    let job = Job::new(engine, a, b, options)?;
    job.run(engine, &mut Vec::from_iter(values.chunks_mut(columns)), progress)?;

    if job.comparison.may_overflow(job.a.samples(), job.others().samples())
        && let Some(at) = values.iter().position(|cost| !cost.is_finite())
    {
        return Err(job::overflow(job.own.start + at / columns, at % columns));
    }
    Matrix::of_kernel(rows, columns, values, options.cost, job.scale)
}
