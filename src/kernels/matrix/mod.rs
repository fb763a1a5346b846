//! The whole cumulative cost matrix of one query against one reference.

mod gpu;
pub mod scalar;
mod simd;

use std::{ops::Range, str::FromStr};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::normalize::normalize;
use super::sdtw::{Cost, Scoring};
use super::{Entry, Verdict};
use crate::memory;
use crate::{Engine, Error, Progress, Result, SearchOptions, Signals};

pub(super) const ENTRY: Entry =
    Entry { name: "matrix", specialisations: |_| Cost::ALL.map(gpu::kernel).into(), check };

/// Where a path may begin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// At the first sample of the reference.
    #[default]
    Global,
    /// At any sample of the reference.
    Subsequence,
}

impl Mode {
    /// Every value, in the order that help texts list them.
    pub const ALL: [Self; 2] = [Self::Global, Self::Subsequence];

    /// The name that `--mode` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Subsequence => "subsequence",
        }
    }

    /// What a path pays to enter the matrix from above.
    fn row_above(self) -> f32 {
        match self {
            Self::Global => f32::INFINITY,
            Self::Subsequence => 0.0,
        }
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|mode| mode.name() == name).ok_or_else(|| {
            Error::Input(format!("unknown mode {name:?}; choose global or subsequence"))
        })
    }
}

/// Which matrix to compute. The default is global DTW by squared cost, on the values as given.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MatrixOptions {
    /// Where a path may begin.
    pub mode: Mode,
    /// The cost of pairing two samples.
    pub cost: Cost,
    /// Added for every step that repeats a sample of either signal.
    pub penalty: f32,
    /// Whether to z-normalize both signals first.
    pub normalize: bool,
}

impl MatrixOptions {
    /// Refuses values that have no meaning.
    pub fn validate(&self) -> Result<()> {
        SearchOptions { penalty: self.penalty, ..SearchOptions::default() }.validate()
    }
}

/// The cost of the best path to each pair of samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// The length of the query.
    pub rows: usize,
    /// The length of the reference.
    pub columns: usize,
    /// Row after row; all finite.
    pub values: Vec<f32>,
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
    let (rows, columns) = (query.samples().len(), reference.samples().len());
    let mut values = memory::zeros(rows as u128 * columns as u128).map_err(|cause| {
        Error::Input(format!(
            "a matrix of {rows} × {columns} is too large: {cause}; `search` finds matches without one"
        ))
    })?;
    let prepared = |signal| match options.normalize {
        true => normalize(&engine.host(), signal).map(|(normalized, _)| Some(normalized)),
        false => Ok(None),
    };
    let normalized = (prepared(query)?, prepared(reference)?);
    let job = Job {
        query: normalized.0.as_ref().map_or(query.samples(), Signals::samples),
        reference: normalized.1.as_ref().map_or(reference.samples(), Signals::samples),
        mode: options.mode,
        scoring: Scoring { cost: options.cost, penalty: options.penalty },
    };
    job.fill(engine, gpu::SLAB_CELLS, &mut values, progress)?;

    // No early exit inside a row, so that the scan is vectorized.
    let overflows = |row: &[f32]| row.iter().fold(false, |any, cell| any | cell.is_infinite());
    match values.chunks(columns).position(overflows) {
        Some(row) => Err(Error::Input(format!(
            "the cost overflows float32 in row {row} (counted from 0); scale or normalize the signals"
        ))),
        None => Ok(Matrix { rows, columns, values }),
    }
}

#[derive(Clone, Copy)]
struct Job<'a> {
    query: &'a [f32],
    reference: &'a [f32],
    mode: Mode,
    scoring: Scoring,
}

impl Job<'_> {
    fn fill(
        self,
        engine: &Engine,
        slab_cells: usize,
        values: &mut [f32],
        progress: Progress,
    ) -> Result<()> {
        match engine.gpu() {
            Some(device) => gpu::fill(device, self, slab_cells, values, progress),
            None => simd::fill(engine, self, values, progress),
        }
    }
}

/// Which rows of a grid of `down` by `across` tiles have a tile on an anti-diagonal.
fn tiles_on_diagonal(diagonal: usize, down: usize, across: usize) -> Range<usize> {
    (diagonal + 1).saturating_sub(across)..down.min(diagonal + 1)
}

fn check(engine: &Engine, seed: u64) -> Result<Verdict> {
    // Small enough that the larger matrices take several slabs on a GPU.
    const SLAB_CELLS: usize = 100_000;
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    for (mode, cost, penalty, limits) in [
        (Mode::Global, Cost::Squared, 0.0, [130..300, 500..700]),
        (Mode::Subsequence, Cost::Squared, 0.5, [65..80, 2049..2200]),
        (Mode::Global, Cost::Absolute, 0.25, [1..100, 1..20]),
        (Mode::Subsequence, Cost::Absolute, 0.0, [1..20, 1..300]),
    ] {
        let [query, reference]: [Vec<f32>; 2] = limits.map(|lengths| {
            (0..rng.random_range(lengths)).map(|_| rng.random_range(-2.0..2.0)).collect()
        });
        let scoring = Scoring { cost, penalty };
        let expected = scalar::matrix(&query, &reference, mode, scoring);
        let mut got = vec![f32::NAN; expected.len()];
        let job = Job { query: &query, reference: &reference, mode, scoring };
        job.fill(engine, SLAB_CELLS, &mut got, Progress::NONE)?;
        if let Some(at) = (0..got.len()).find(|&at| got[at].to_bits() != expected[at].to_bits()) {
            let (rows, columns) = (query.len(), reference.len());
            return Ok(Verdict::Failed(format!(
                "{rows} × {columns}, {mode:?}, {scoring:?}: cell [{}][{}] is {:?}, not {:?}",
                at / columns,
                at % columns,
                got[at],
                expected[at]
            )));
        }
    }
    Ok(Verdict::Passed)
}
