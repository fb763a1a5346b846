//! Compares a back end with the scalar version, on inputs small enough to reach every path.

use fearless_simd::Level;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::every::tuned;
use super::table::Tuning;
use super::windows::{self, Hit, Question, Scanner, Slab, Slabs};
use super::{Band, Comparison, gpu, scalar};
use crate::gpu::Kernel;
use crate::kernels::Verdict;
use crate::kernels::sdtw::Cost;
use crate::progress::Meter;
use crate::{Engine, Progress, Result, Signals};

const fn case(cost: Cost, penalty: f32, channels: usize, band: Option<Band>) -> Comparison {
    Comparison { cost, penalty, channels, band }
}

const TABLES: [Comparison; 5] = [
    case(Cost::Squared, 0.0, 1, None),
    case(Cost::Squared, 0.0, 1, Some(Band::Share(0.5))),
    case(Cost::Absolute, 0.25, 1, Some(Band::Samples(2))),
    case(Cost::Squared, 0.0, 17, None),
    case(Cost::Euclidean, 0.5, 2, Some(Band::Share(0.1))),
];

const WINDOWS: [Comparison; 3] = [
    case(Cost::Squared, 0.0, 1, Some(Band::FOR_WINDOWS)),
    case(Cost::Absolute, 0.25, 2, Some(Band::Samples(5))),
    case(Cost::Cosine, 0.0, 8, Some(Band::Samples(3))),
];

pub fn kernels() -> Vec<Kernel> {
    let mut kernels = TABLES.map(gpu::kernel).to_vec();
    kernels.extend(WINDOWS.map(windows::gpu::kernel));
    kernels
}

pub fn check(engine: &Engine, seed: u64) -> Result<Verdict> {
    let mut trial = Trial { engine, level: Level::new(), rng: ChaCha8Rng::seed_from_u64(seed) };
    for comparison in TABLES {
        if let Some(difference) = trial.table(comparison, None)? {
            return Ok(Verdict::Failed(format!("{comparison:?}: {difference}")));
        }
    }
    for comparison in WINDOWS {
        if let Some(difference) = trial.windows(comparison)? {
            return Ok(Verdict::Failed(format!("{comparison:?}: {difference}")));
        }
    }
    Ok(Verdict::Passed)
}

struct Trial<'a> {
    engine: &'a Engine,
    level: Level,
    rng: ChaCha8Rng,
}

impl Trial<'_> {
    /// Random walks, since bounds prune nothing in noise.
    fn walks(&mut self, lengths: &[usize], channels: usize) -> Vec<f32> {
        let mut levels = vec![0.0; channels];
        let step = |at: usize| {
            levels[at % channels] = 0.9 * levels[at % channels] + self.rng.random_range(-1.0..1.0);
            levels[at % channels]
        };
        (0..lengths.iter().sum::<usize>() * channels).map(step).collect()
    }

    fn batch(&mut self, count: usize, longest: usize, channels: usize) -> Result<Signals<'static>> {
        let shortest = [1, longest * 9 / 10 + 1, longest][self.rng.random_range(0..3)].min(longest);
        let lengths = Vec::from_iter((0..count).map(|_| self.rng.random_range(shortest..=longest)));
        Signals::from_f32(self.walks(&lengths, channels), lengths, channels)
    }

    /// A few long signals against many, either way round, then short ones against themselves.
    fn table(&mut self, comparison: Comparison, by_pairs: Option<bool>) -> Result<Option<String>> {
        let channels = comparison.channels;
        let [few, many] = [(3, 100..130), (67, 100..130)].map(|(count, longest)| {
            let longest = self.rng.random_range(longest) / channels.min(6);
            self.batch(count, longest, channels)
        });
        let longest = self.rng.random_range(1..14);
        let (few, many, short) = (few?, many?, self.batch(70, longest, channels)?);
        let two = if self.rng.random() { (&few, Some(&many)) } else { (&many, Some(&few)) };
        let block_side = Some(self.rng.random_range(1..70));
        let tuning = Tuning { level: self.level, panel_pairs: 2000, by_pairs, block_side };
        for (a, b) in [two, (&short, None)] {
            let columns = b.unwrap_or(a).count();
            let mut costs = vec![0.0; a.count() * columns];
            let mut rows: Vec<_> = costs.chunks_mut(columns).collect();
            tuned(self.engine, (a, b), comparison, tuning, &mut rows, Progress::NONE)?;
            for (at, got) in costs.into_iter().enumerate() {
                let (a, b) = (a.get(at / columns), b.unwrap_or(a).get(at % columns));
                let expected = scalar::cost(a, b, comparison);
                if got.to_bits() != expected.to_bits() {
                    let [rows, columns] = [a, b].map(|signal| signal.len() / channels);
                    return Ok(Some(format!("{rows} × {columns} costs {got:?}, not {expected:?}")));
                }
            }
        }
        Ok(None)
    }

    /// Two references with a gap and a flat stretch, under limits that are some window's cost.
    fn windows(&mut self, comparison: Comparison) -> Result<Option<String>> {
        let (length, channels) = (self.rng.random_range(1..70), comparison.channels);
        let lengths = [self.rng.random_range(1..100), 300];
        let mut values = self.walks(&lengths, channels);
        values[150 * channels..][..length * channels].fill(2.0);
        values[self.rng.random_range(0..100 * channels)] = f32::NAN;
        let slabs = Slabs::new(Signals::from_f32(values, lengths, channels)?);
        let mut slab = Slab::new(Question { length, comparison });
        slabs.fill(self.engine, &mut slab, 0, usize::MAX);

        let windows = (0..slab.slots()).map(|slot| (slot as u32, slab.window(slot)));
        let windows: Vec<_> = windows.filter(|(_, it)| !it.iter().any(|z| z.is_nan())).collect();
        let (mut queries, mut limits, mut expected) = (Vec::new(), Vec::new(), Vec::new());
        for (query, rank) in (0..).zip([0, 20, usize::MAX]) {
            let window = &windows[self.rng.random_range(0..windows.len())].1;
            let samples =
                Vec::from_iter(window.iter().map(|z| z + self.rng.random_range(-0.3..0.3)));
            let cost = |window: &[f32]| scalar::cost(&samples, window, comparison);
            let hits = windows.iter().map(|(slot, it)| Hit { query, slot: *slot, cost: cost(it) });
            let hits: Vec<Hit> = hits.collect();
            let mut costs: Vec<f32> = hits.iter().map(|hit| hit.cost).collect();
            costs.sort_by(f32::total_cmp);
            let limit = costs.get(rank).copied().unwrap_or(f32::MAX);
            expected.extend(hits.into_iter().filter(|hit| hit.cost <= limit));
            queries.push(samples);
            limits.push(limit);
        }

        let queries: Vec<&[f32]> = queries.iter().map(Vec::as_slice).collect();
        let mut scanner = Scanner::new(self.engine, slab.question, &queries)?;
        scanner.level = self.level;
        scanner.load(&slab)?;
        let runs: Vec<u32> = (0..slab.runs() as u32).collect();
        let mut got = scanner.scan(&slab, &runs, &limits, (&Meter::new(Progress::NONE, 1.0), 0))?;
        got.sort_by_key(|hit| (hit.query, hit.slot));
        let differs = (0..=expected.len()).find(|&at| got.get(at) != expected.get(at));
        Ok(differs.map(|at| {
            format!("windows of {length} give {:?}, not {:?}", got.get(at), expected.get(at))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EngineOptions;
    use crate::kernels::sdtw::simd::dispatch::levels;

    fn agrees(engine: &Engine, level: Level, seeds: std::ops::Range<u64>) {
        for seed in seeds {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let band = Some(Band::Samples([0, 1, 5, 17, 60, 500][rng.random_range(0..6)]));
            let comparison = Comparison {
                cost: Cost::ALL[seed as usize % 4],
                penalty: [0.0, 0.3][rng.random_range(0..2)],
                channels: [1, 1, 2, 17][rng.random_range(0..4)],
                band: [None, band, band, Some(Band::Share(0.2))][rng.random_range(0..4)],
            };
            let mut trial = Trial { engine, level, rng };
            let by_pairs = Some(seed % 3 == 2);
            assert_eq!(trial.table(comparison, by_pairs).unwrap(), None, "{seed} {comparison:?}");
            assert_eq!(trial.windows(comparison).unwrap(), None, "{seed} {comparison:?}");
        }
    }

    #[test]
    fn the_cpu_gives_the_scalar_bytes() {
        for (index, level) in (0..).zip(levels()) {
            agrees(&Engine::cpu(), level, 24 * index..24 * (index + 1));
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn the_gpu_gives_the_scalar_bytes() {
        let options = EngineOptions { device: Some(0), ..Default::default() };
        agrees(&Engine::open(&options).unwrap(), Level::new(), 0..3);
    }
}
