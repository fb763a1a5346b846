//! Times the normalizer on 1 GB of samples in device memory, beside a plain copy of them.
//!
//! `cargo run --release --example normalize_bandwidth`

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, ensure};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sdtw::internals::{Gpu, Normalizer, gpu, scalar};
use sdtw::{Engine, EngineOptions, Result, Signals};

const SAMPLES: usize = 131_072 * 2000;
const RUNS: usize = 11;

/// The shortest and the longest signal of each batch.
const BATCHES: [(usize, usize); 11] = [
    (2000, 2000),
    (30, 30),
    (100, 100),
    (300, 300),
    (20, 500),
    (777, 777),
    (5001, 5001),
    (16_000, 16_000),
    (50, 3000),
    (100_000, 100_000),
    (SAMPLES, SAMPLES),
];

fn main() -> anyhow::Result<()> {
    let engine = Engine::open(&EngineOptions { device: Some(0), ..Default::default() })?;
    let gpu = gpu(&engine).context("there is no GPU")?;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let samples: Arc<[f32]> = (0..SAMPLES).map(|_| rng.random_range(58.0..120.0)).collect();
    let (source, mut buffer) = (gpu.upload(&samples)?, gpu.allocate(SAMPLES)?);
    let mut normalizer = Normalizer::new(gpu)?;

    let terabytes_per_second = |seconds: f64| 8.0 * SAMPLES as f64 / seconds / 1e12;
    let copy = median_seconds(gpu, || buffer.copy_from(&source, SAMPLES))?;
    let mut out = io::stdout();
    writeln!(out, "{engine}: a copy moves {:.2} TB/s", terabytes_per_second(copy))?;
    writeln!(out, "lengths\tms\tTB/s\tof the copy\twith the upload of the lengths")?;
    for (shortest, longest) in BATCHES {
        let mut left = SAMPLES;
        let lengths = std::iter::from_fn(|| {
            let length = rng.random_range(shortest..=longest);
            left = left.checked_sub(length)?;
            Some(length)
        });
        let lengths: Vec<usize> = lengths.collect();
        let signals = Signals::from_lengths(&samples[..SAMPLES - left], lengths)?;

        buffer.copy_from(&source, SAMPLES)?;
        normalizer.lay_out(&signals)?;
        normalizer.run(&mut buffer)?;
        for index in [0, signals.count() - 1] {
            let mut got = vec![0.0; signals.get(index).len().min(1 << 20)];
            buffer.read(signals.range(index).start, &mut got)?;
            let (expected, _) = scalar::normalize(signals.get(index));
            ensure!(expected.starts_with(&got), "signal {index} differs from the scalar version");
        }

        let seconds = median_seconds(gpu, || normalizer.run(&mut buffer))?;
        let in_all = median_seconds(gpu, || {
            normalizer.lay_out(&signals).and_then(|()| normalizer.run(&mut buffer))
        })?;
        let (rate, share) = (terabytes_per_second(seconds), 100.0 * copy / seconds);
        writeln!(
            out,
            "{shortest}-{longest}\t{:.3}\t{rate:.2}\t{share:.0}%\t{:.0}%",
            seconds * 1e3,
            100.0 * copy / in_all
        )?;
    }
    Ok(())
}

/// Each run starts on an idle device, so the host's planning counts.
fn median_seconds(gpu: &Gpu, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut seconds = (0..RUNS).map(|_| gpu.time(&mut work)).collect::<Result<Vec<f64>>>()?;
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[RUNS / 2])
}
