//! Measures what pinning hot data in a GPU's L2 cache gains while other data streams past it.

mod gpu;
pub(crate) mod scalar;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Entry, Verdict};
use crate::timing::{Runs, Timing};
use crate::{Engine, Error, Result};

pub(super) const ENTRY: Entry =
    Entry { name: "l2-cache", specialisations: |_| gpu::kernels(), check };

/// The largest buffer, in MiB, whose quads 32 bits count.
pub const MAX_BUFFER_MIB: usize = 32 << 10;

const VALUES_PER_MIB: usize = (1 << 20) / size_of::<f32>();

/// The size of the buffer, and the sizes of its hot part to try.
#[derive(Clone, Copy, Debug)]
pub struct Sizes<'a> {
    buffer_mib: usize,
    hot_mib: &'a [usize],
}

impl<'a> Sizes<'a> {
    /// Each hot part must leave something to stream.
    pub fn new(buffer_mib: usize, hot_mib: &'a [usize]) -> Result<Self> {
        if !(2..=MAX_BUFFER_MIB).contains(&buffer_mib) {
            return Err(Error::Input(format!(
                "the buffer must be from 2 to {MAX_BUFFER_MIB} MiB, not {buffer_mib}"
            )));
        }
        match hot_mib.iter().find(|hot| !(1..buffer_mib).contains(hot)) {
            Some(hot) => Err(Error::Input(format!(
                "a hot part must be at least 1 MiB and smaller than the buffer ({buffer_mib} MiB), not {hot}"
            ))),
            None => Ok(Self { buffer_mib, hot_mib }),
        }
    }
}

/// The time of a sweep with one size of hot part.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// With no window.
    pub baseline: Timing,
    /// With the hot part in a persisting window; `None` on a device that has none.
    pub persisting: Option<Timing>,
    /// The bytes of L2 that were set aside for the window.
    pub set_aside: usize,
}

/// One row for each hot size. Every value of the buffer is checked after each.
pub fn measure(engine: &Engine, sizes: Sizes, runs: Runs) -> Result<Vec<Row>> {
    let gpu = engine.gpu().ok_or_else(|| {
        Error::Backend("l2-cache needs a GPU; `sdtw devices` shows what each back end finds".into())
    })?;
    let buffer = gpu.allocate(sizes.buffer_mib * VALUES_PER_MIB)?;
    let row = |hot_mib: &usize| {
        gpu::measure_row(engine, gpu, &buffer, hot_mib * VALUES_PER_MIB, runs)?
            .map_err(|wrong| Error::Backend(format!("the device gave a wrong result: {wrong}")))
    };
    sizes.hot_mib.iter().map(row).collect()
}

fn check(engine: &Engine, seed: u64) -> Result<Verdict> {
    let Some(gpu) = engine.gpu() else {
        return Ok(Verdict::Skipped("it needs a GPU".into()));
    };
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let buffer = gpu.allocate(4 * rng.random_range(2000..3000))?;
    for hot_quads in [1, rng.random_range(2..600), rng.random_range(1500..2000)] {
        if let Err(wrong) = gpu::measure_row(engine, gpu, &buffer, 4 * hot_quads, Runs::Exactly(2))?
        {
            return Ok(Verdict::Failed(wrong));
        }
    }
    Ok(Verdict::Passed)
}
