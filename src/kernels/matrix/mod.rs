//! The whole cumulative cost matrix of one query against one reference.

mod check;
mod gpu;
mod simd;

use std::ops::Range;

pub use super::sdtw::Mode;
pub(super) use check::ENTRY;

use super::normalize::{normalize, unit_samples};
use super::sdtw::simd::Area;
use super::sdtw::{Cost, CostScale, Rule, Scoring, cost_unit};
use crate::memory;
use crate::progress::Meter;
use crate::signals::Units;
use crate::{Engine, Error, Progress, Result, Signals};

/// Which matrix to compute. The default is global DTW by squared cost, on the values as given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MatrixOptions {
    /// Where a path may begin.
    pub mode: Mode,
    /// The cost of pairing two samples.
    pub cost: Cost,
    /// Added for every step that repeats a sample of either signal.
    pub penalty: f32,
    /// Whether to z-normalize both signals first.
    pub normalize: bool,
    /// No sample of either signal is paired with more than this many of the other; 1 to 4.
    pub stretch: Option<usize>,
    /// `penalty` counts in units of this: 1, unless float32 cannot hold it.
    pub cost_unit: f64,
}

impl Default for MatrixOptions {
    fn default() -> Self {
        let Scoring { cost, penalty, stretch, mode } = Scoring::default();
        Self { mode, cost, penalty, normalize: false, stretch, cost_unit: 1.0 }
    }
}

impl MatrixOptions {
    /// Sets `penalty`, with a `cost_unit` in which float32 holds it.
    pub fn with_penalty(self, penalty: f64) -> Self {
        let cost_unit = cost_unit(&[penalty]);
        Self { penalty: (penalty / cost_unit) as f32, cost_unit, ..self }
    }

    /// Refuses values that have no meaning.
    pub fn validate(&self) -> Result<()> {
        CostScale::validate_unit(self.cost_unit)?;
        self.scoring().validate()
    }

    fn scoring(&self) -> Scoring {
        let Self { mode, cost, penalty, stretch, .. } = *self;
        Scoring { mode, cost, penalty, stretch }
    }
}

/// The cost of the best path to each pair of samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// The length of the query.
    pub rows: usize,
    /// The length of the reference.
    pub columns: usize,
    /// Row after row. A cell is infinite only if a gap or the stretch limit leaves it no path.
    pub values: Vec<f32>,
    /// The true cost is a value times this. It is 1, except for signals so tiny that float32
    /// cannot hold their costs.
    pub unit: f64,
}

/// A guess at the seconds that a GPU saves one CPU core, for [`EngineOptions`](crate::EngineOptions).
///
/// It is nothing: copying a cell from the device takes as long as computing it.
pub const CORE_SECONDS: f64 = 0.0;

/// Computes the matrix of one query against one reference.
///
/// A matrix that memory cannot hold is refused before any work, and one that overflows after it.
pub fn matrix(
    engine: &Engine,
    query: &Signals,
    reference: &Signals,
    options: &MatrixOptions,
    progress: Progress,
) -> Result<Matrix> {
    options.validate()?;
    for (name, count) in [("query", query.count()), ("reference", reference.count())] {
        if count != 1 {
            return Err(Error::Input(format!("the {name} must be one signal, not {count}")));
        }
    }
    query.require_channels_of(reference)?;
    let query = query.without_padding()?;
    let (rows, columns) = (query.length(0), reference.length(0));
    let mut values = memory::zeros(rows as u128 * columns as u128).map_err(|cause| {
        Error::Input(format!(
            "a matrix of {rows} × {columns} is too large: {cause}; `search` finds matches without one"
        ))
    })?;

    let is_cosine = options.cost == Cost::Cosine;
    let units =
        if options.normalize || is_cosine { Units::NONE } else { Units::fitting(reference) };
    let units = units.moved_to(&query, 0).unwrap_or(units);
    let [query, reference] =
        [("query", &*query), ("reference", reference)].map(|(name, signal)| {
            let normalized =
                options.normalize.then(|| normalize(&engine.host(), signal)).transpose()?;
            let signal = normalized.map_or_else(|| signal.clone(), |(normalized, _)| normalized);
            let prepared = if is_cosine { Ok(unit_samples(&signal)) } else { units.apply(&signal) };
            prepared.map_err(|cause| Error::Input(format!("the {name}: {cause}")))
        });
    let (query, reference) = (query?, reference?);
    let scale = CostScale::new(options.cost, units.gain());
    let penalty = scale.to_kernel(options.penalty, options.cost_unit);
    let scoring = Scoring { penalty, ..options.scoring() };
    let area = Area {
        query: query.signal(0),
        reference: reference.signal(0),
        rule: Rule::new(scoring, query.channels()),
        meter: &Meter::new(progress, values.len() as f64),
    };
    fill(engine, area, options.mode, gpu::SLAB_CELLS, &mut values)?;

    if scoring.may_overflow(area.query, area.reference) {
        refuse_overflow(&values, columns)?;
    }
    Matrix::of_kernel(rows, columns, values, options.cost, scale)
}

impl Matrix {
    /// For `values` that a kernel has computed on `scale`.
    pub(crate) fn of_kernel(
        rows: usize,
        columns: usize,
        mut values: Vec<f32>,
        cost: Cost,
        scale: CostScale,
    ) -> Result<Self> {
        let mut unit = scale.to_user(1.0);
        if !unit.is_normal() {
            let cause = "the costs are too tiny even for float64; scale or normalize the signals";
            return Err(Error::Input(cause.into()));
        }
        if cost == Cost::Cosine {
            values.iter_mut().for_each(|value| *value *= unit as f32);
            unit = 1.0;
        }
        Ok(Self { rows, columns, values, unit })
    }
}

fn fill(
    engine: &Engine,
    area: Area,
    mode: Mode,
    slab_cells: usize,
    values: &mut [f32],
) -> Result<()> {
    match engine.gpu() {
        Some(device) => gpu::fill(device, area, mode, slab_cells, values)?,
        None => simd::fill(engine, area, mode, values)?,
    }
    // The kernels leave NaN where a gap is in the way.
    if area.reference.values.iter().any(|value| value.is_nan()) {
        values.iter_mut().for_each(|value| *value = value.min(f32::INFINITY));
    }
    Ok(())
}

fn refuse_overflow(values: &[f32], columns: usize) -> Result<()> {
    match values.iter().position(|value| value.is_infinite()) {
        Some(cell) => Err(Error::Input(format!(
            "the cost overflows float32 in row {} (counted from 0); scale or normalize the signals",
            cell / columns
        ))),
        None => Ok(()),
    }
}

/// Which rows of a grid of `down` by `across` tiles have a tile on an anti-diagonal.
fn tiles_on_diagonal(diagonal: usize, down: usize, across: usize) -> Range<usize> {
    (diagonal + 1).saturating_sub(across)..down.min(diagonal + 1)
}
