//! The product of two row-major float32 matrices.

mod cpu;
mod gpu;
pub(crate) mod scalar;
mod tiling;
mod validate;

use std::fmt;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::Serialize;

pub use validate::{Validation, WrongElement, validate};

use super::{Entry, Verdict};
use crate::memory;
use crate::timing::{Runs, Timing, measure};
use crate::{Engine, Error, Result};

pub(super) const ENTRY: Entry =
    Entry { name: "matmul", specialisations: |_| tiling::kernels(), check };

/// The largest M, N or K.
pub const MAX_SIZE: usize = 1_000_000_000;

/// The sizes in `C (m × n) = A (m × k) · B (k × n)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Shape {
    m: usize,
    n: usize,
    k: usize,
}

impl Shape {
    /// Each size must be from 1 to [`MAX_SIZE`].
    pub fn new(m: usize, n: usize, k: usize) -> Result<Self> {
        let sizes = [("M", m), ("N", n), ("K", k)];
        match sizes.into_iter().find(|(_, size)| !(1..=MAX_SIZE).contains(size)) {
            Some((name, size)) => {
                Err(Error::Input(format!("{name} must be from 1 to {MAX_SIZE}, not {size}")))
            }
            None => Ok(Self { m, n, k }),
        }
    }

    /// M, N and K.
    pub fn sizes(&self) -> [usize; 3] {
        [self.m, self.n, self.k]
    }

    /// The multiplications and additions of the product.
    pub fn operations(&self) -> f64 {
        2.0 * self.m as f64 * self.n as f64 * self.k as f64
    }

    /// A guess at the time on one CPU core.
    pub fn core_seconds(&self) -> f64 {
        self.operations() / 1e11
    }

    /// How many values A, B and C hold.
    fn lengths(&self) -> [usize; 3] {
        [self.m * self.k, self.k * self.n, self.m * self.n]
    }

    fn bytes(&self) -> u128 {
        self.lengths().iter().map(|&length| length as u128 * size_of::<f32>() as u128).sum()
    }

    fn too_large(&self, cause: impl fmt::Display) -> Error {
        Error::Input(format!("{self} is too large: {cause}"))
    }

    fn zeros(&self, length: usize) -> Result<Vec<f32>> {
        memory::zeros(length as u128).map_err(|cause| self.too_large(cause))
    }

    fn ensure_holds(&self, matrices: &[&[f32]]) -> Result<()> {
        for ((name, values), length) in "ABC".chars().zip(matrices).zip(self.lengths()) {
            if values.len() != length {
                let found = values.len();
                return Err(Error::Input(format!(
                    "{self}: {name} has {found} values, not {length}"
                )));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { m, n, k } = self;
        write!(out, "C ({m} × {n}) = A ({m} × {k}) · B ({k} × {n})")
    }
}

/// A and B, uniform on [-0.5, 0.5). A shape that `engine` cannot hold is refused before any work.
pub fn random_factors(engine: &Engine, shape: Shape, seed: u64) -> Result<[Vec<f32>; 2]> {
    const CHUNK: usize = 1 << 16;
    // A GPU needs a pinned copy of each matrix too.
    let copies = if engine.gpu().is_some() { 2 } else { 1 };
    engine.gpu().map_or(Ok(()), |gpu| gpu::ensure_fits(gpu, shape))?;
    memory::ensure_available(copies * shape.bytes()).map_err(|cause| shape.too_large(cause))?;
    let factor = |which: usize| {
        let mut values = shape.zeros(shape.lengths()[which])?;
        let fill = |(index, chunk): (usize, &mut [f32])| {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            rng.set_stream((2 * index + which) as u64);
            chunk.fill_with(|| rng.random::<f32>() - 0.5);
        };
        engine.install(|| values.par_chunks_mut(CHUNK).enumerate().for_each(fill));
        Ok(values)
    };
    Ok([factor(0)?, factor(1)?])
}

/// The product and the time that it took. Back ends add in different orders, so they agree to
/// float32 rounding and not to the byte.
///
/// ```
/// use sdtw::kernels::matmul::{Shape, multiply};
/// use sdtw::{Engine, timing::Runs};
///
/// let (a, b) = ([1.0, 2.0], [3.0, 4.0, 5.0, 6.0]);
/// let (c, _) = multiply(&Engine::cpu(), Shape::new(1, 2, 2)?, &a, &b, Runs::ONCE)?;
/// assert_eq!(c, [13.0, 16.0]);
/// # Ok::<(), sdtw::Error>(())
/// ```
pub fn multiply(
    engine: &Engine,
    shape: Shape,
    a: &[f32],
    b: &[f32],
    runs: Runs,
) -> Result<(Vec<f32>, Timing)> {
    shape.ensure_holds(&[a, b])?;
    if let Some(gpu) = engine.gpu() {
        let tiling = tiling::fastest(shape, gpu.info().compute_units);
        return gpu::multiply(engine, gpu, tiling, a, b, runs);
    }
    let mut c = shape.zeros(shape.m * shape.n)?;
    let ((), timing) = measure(engine, runs, |stopwatch| {
        stopwatch.kernel(|| {
            engine.install(|| cpu::multiply(shape, a, b, &mut c));
            Ok(())
        })
    })?;
    Ok((c, timing))
}

fn check(engine: &Engine, seed: u64) -> Result<Verdict> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    for tiling in tiling::small_cases(&mut rng) {
        let shape = tiling.shape;
        // Small whole numbers, whose sums are exact in any order.
        let [a, b] = [0, 1].map(|which| -> Vec<f32> {
            (0..shape.lengths()[which]).map(|_| f32::from(rng.random_range(-99i8..=99))).collect()
        });
        let (got, _) = match engine.gpu() {
            Some(gpu) => gpu::multiply(engine, gpu, tiling, &a, &b, Runs::ONCE)?,
            None => multiply(engine, shape, &a, &b, Runs::ONCE)?,
        };
        let expected = scalar::multiply(&a, &b, shape.n);
        if let Some(at) = (0..got.len()).find(|&at| f64::from(got[at]) != expected[at]) {
            let (row, column) = (at / shape.n, at % shape.n);
            return Ok(Verdict::Failed(format!(
                "{tiling:?}: C[{row}][{column}] is {}, not {}",
                got[at], expected[at]
            )));
        }
    }
    Ok(Verdict::Passed)
}
