//! Z-normalization: `(x - mu) / sigma` for each signal, with the population sigma.

mod channels;
pub(crate) mod gpu;
pub(crate) mod moving;
pub(crate) mod rolling;
pub(crate) mod scalar;
mod simd;
mod unit;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub(crate) use unit::unit_samples;

use super::{Entry, Verdict};
use crate::gpu::Gpu;
use crate::memory;
use crate::{Engine, Error, Result, Signals};

pub(crate) const ENTRY: Entry =
    Entry { name: "normalize", specialisations: |_| gpu::kernels(), check };

/// The seconds that a GPU saves one CPU core, for [`EngineOptions`](crate::EngineOptions).
///
/// There are none: copying a sample to the device and back takes longer than normalizing it.
pub const CORE_SECONDS: f64 = 0.0;

/// The mean and population standard deviation that a signal had.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// The mean.
    pub mu: f64,
    /// The standard deviation; 0 for a constant signal, which becomes zeros.
    pub sigma: f64,
}

/// Normalizes each channel of each signal, and gives their moments in that order.
///
/// NaN stays NaN, and is left out of the moments. The rest of the result is always finite, and the
/// same bytes on every back end.
///
/// ```
/// use sdtw::{Engine, Signals, kernels::normalize::normalize};
///
/// let (signals, moments) = normalize(&Engine::cpu(), &Signals::one([2.0, 6.0])?)?;
/// assert_eq!(signals.samples(), [-1.0, 1.0]);
/// assert_eq!((moments[0].mu, moments[0].sigma), (4.0, 2.0));
/// # Ok::<(), sdtw::Error>(())
/// ```
pub fn normalize(engine: &Engine, signals: &Signals) -> Result<(Signals<'static>, Vec<Moments>)> {
    if signals.channels() == 1 && !signals.is_wide() && !signals.has_gaps() {
        let (output, moments) = run_kernel(engine, signals)?;
        return Ok((signals.with_samples(output), moments));
    }
    let separated = channels::Separated::new(signals)?;
    let (output, mut moments) = run_kernel(engine, &separated.signals)?;
    separated.restore(&mut moments);
    Ok((signals.with_samples(separated.interleave(signals, output)), moments))
}

fn run_kernel(engine: &Engine, signals: &Signals) -> Result<(Vec<f32>, Vec<Moments>)> {
    let mut output = memory::zeros(signals.samples().len() as u128)
        .map_err(|cause| Error::Input(format!("the normalized copy is too large: {cause}")))?;
    let mut moments = vec![Moments::default(); signals.count()];
    match engine.gpu() {
        Some(gpu) => through_gpu(gpu, signals, &mut output, &mut moments)?,
        None => simd::normalize(engine, signals, &mut output, &mut moments),
    }
    Ok((output, moments))
}

/// Sends the signals in groups, so that only the longest one must fit the device.
fn through_gpu(
    gpu: &Gpu,
    signals: &Signals,
    output: &mut [f32],
    moments: &mut [Moments],
) -> Result<()> {
    const GROUP_SAMPLES: usize = 1 << 24;
    let mut normalizer = gpu::Normalizer::new(gpu)?;
    let mut buffer = gpu.allocate(0)?;
    let mut first = 0;
    while first < signals.count() {
        let start = signals.range(first).start;
        let end = (first + 1..signals.count())
            .find(|&next| signals.range(next).end - start > GROUP_SAMPLES)
            .unwrap_or(signals.count());
        let group = signals.slice(first..end).expect("a group has a signal");
        buffer.assign(group.samples())?;
        normalizer.lay_out(&group)?;
        normalizer.run(&mut buffer)?;
        buffer.read(0, &mut output[start..][..group.samples().len()])?;
        moments[first..end].copy_from_slice(&normalizer.moments()?);
        first = end;
    }
    Ok(())
}

fn check(engine: &Engine, seed: u64) -> Result<Verdict> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let equal = vec![rng.random_range(1..3000); 5];
    let limits = [2, 32, 1024, 2048, 4096, 16_384, 70_000];
    let mixed = limits.map(|limit| rng.random_range(limit / 2..=limit)).to_vec();
    // The longest signal that fits a block chooses the kernel.
    let short = [64, 128, 512].map(|limit| {
        let mut lengths = Vec::from_iter((0..37).map(|_| rng.random_range(1..=limit)));
        lengths[rng.random_range(0..37)] = 17_000;
        lengths
    });
    for lengths in [equal, vec![100; 19], mixed].into_iter().chain(short) {
        let rows = lengths.iter().map(|&length| {
            let (mean, spread) = [(89.0, 31.0), (1e6, 1.0), (0.0, 3e38), (0.0, 1e-42), (5.0, 0.0)]
                [rng.random_range(0..5)];
            // Cubed, so that the samples differ in magnitude and the order of the sums matters.
            (0..length).map(|_| mean + spread * rng.random_range(-1f32..1.0).powi(3)).collect()
        });
        let signals = Signals::from_rows(&rows.collect::<Vec<Vec<f32>>>())?;
        if let Some(difference) = first_difference(engine, &signals)? {
            return Ok(Verdict::Failed(format!("lengths {lengths:?}, {difference}")));
        }
    }
    Ok(Verdict::Passed)
}

fn first_difference(engine: &Engine, signals: &Signals) -> Result<Option<String>> {
    let (normalized, moments) = normalize(engine, signals)?;
    Ok(signals.iter().enumerate().find_map(|(index, signal)| {
        let (got, (expected, expected_moments)) =
            (normalized.get(index), scalar::normalize(signal));
        if moments[index] != expected_moments {
            return Some(format!("signal {index}: {:?}, not {expected_moments:?}", moments[index]));
        }
        let at = (0..signal.len()).find(|&at| got[at].to_bits() != expected[at].to_bits())?;
        Some(format!("signal {index}, sample {at}: {:?}, not {:?}", got[at], expected[at]))
    }))
}
