//! `sdtw prepare`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::io::{write_matrix, write_signals};
use crate::kernels::normalize::normalize;
use crate::memory;
use crate::search::{MAX_QUERY_LENGTH, MAX_REFERENCE_LENGTH};
use crate::{Engine, Error, Signals};
use anyhow::Context;
use clap::builder::RangedU64ValueParser;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::common::{note, usage_error};

pub const QUERY_FILE: &str = "query-string/query.raw";
/// The reference as it was drawn.
pub const REFERENCE_FILE: &str = "reference-string/random-number-string.raw";
pub const NORMALIZED_REFERENCE_FILE: &str = "reference-string/normalized-reference-string.raw";

const DEFAULT: Batch =
    Batch { queries: 512, query_length: 2000, reference_length: 100_000, seed: 0 };

#[derive(clap::Args)]
pub struct Args {
    /// The folder that gets query-string/ and reference-string/
    #[arg(long, value_name = "D", default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    batch: Batch,
}

#[derive(clap::Args)]
struct Batch {
    /// How many queries
    #[arg(long, value_name = "N", default_value_t = DEFAULT.queries, value_parser = up_to(u32::MAX as usize))]
    queries: usize,
    /// Samples in each query
    #[arg(long, value_name = "N", default_value_t = DEFAULT.query_length, value_parser = up_to(MAX_QUERY_LENGTH))]
    query_length: usize,
    /// Samples in the reference
    #[arg(long, value_name = "N", default_value_t = DEFAULT.reference_length, value_parser = up_to(MAX_REFERENCE_LENGTH))]
    reference_length: usize,
    /// The same seed gives the same bytes
    #[arg(long, value_name = "S", default_value_t = DEFAULT.seed)]
    seed: u64,
}

fn up_to(limit: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=limit as u64)
}

pub fn run(Args { dir, batch }: Args) -> anyhow::Result<()> {
    if batch.queries > 1 && batch.query_length == 1 {
        return Err(usage_error(
            "--query-length must be 2 or more: one column reads as one signal",
        ));
    }
    batch.write(&dir)?;
    note(format_args!(
        "wrote {} × {} query samples and {} reference samples under {}",
        batch.queries,
        batch.query_length,
        batch.reference_length,
        dir.display()
    ));
    Ok(())
}

/// Writes the batch that `prepare` writes without flags.
pub fn write_default(dir: &Path) -> anyhow::Result<()> {
    DEFAULT.write(dir)
}

impl Batch {
    fn write(&self, dir: &Path) -> anyhow::Result<()> {
        // Everything is drawn first, so that a batch past memory leaves an earlier one whole.
        let samples = self.queries as u128 * self.query_length as u128;
        let queries = self.draw(0, samples).context("the batch of queries is too large")?;
        let reference =
            self.draw(1, self.reference_length as u128).context("the reference is too large")?;
        let reference = Signals::one(reference)?;
        let (normalized, _) = normalize(&Engine::cpu(), &reference)?;

        for file in [QUERY_FILE, REFERENCE_FILE] {
            let folder = dir.join(Path::new(file).parent().expect("the file is in a folder"));
            fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        }
        write_signals(&dir.join(REFERENCE_FILE), &reference, None)?;
        write_signals(&dir.join(NORMALIZED_REFERENCE_FILE), &normalized, None)?;
        Ok(write_matrix(&dir.join(QUERY_FILE), self.queries, self.query_length, &queries)?)
    }

    /// Uniform on [58, 120), on the finest grid that float32 holds there, so none rounds to 120.
    fn draw(&self, stream: u64, count: u128) -> crate::Result<Vec<f32>> {
        const LOW: u64 = 58;
        const HIGH: u64 = 120;
        const STEPS_IN_ONE: u64 = 1 << 17;
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(stream);
        let mut values = memory::zeros(count)?;
        values.fill_with(|| {
            let step = (u64::from(rng.next_u32()) * (HIGH - LOW) * STEPS_IN_ONE) >> 32;
            (LOW * STEPS_IN_ONE + step) as f32 / STEPS_IN_ONE as f32
        });
        Ok(values)
    }
}
