//! Compares whole searches with the scalar version, on inputs that provoke ties and long paths.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Cost, scalar};
use crate::kernels::Verdict;
use crate::search::Tuning;
use crate::{Engine, Match, Progress, Result, SearchOptions, Searcher, Signals};

pub(super) fn check(engine: &Engine, seed: u64) -> Result<Verdict> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut cases: Vec<Case> = (0..6).map(|_| Case::draw(&mut rng, Size::SMALL)).collect();
    cases.push(Case::draw(&mut rng, Size::MANY));
    // The kernel that the standard batch runs, and a query that spans several waves of it.
    cases.push(Case::plain(&mut rng, &[2000, 4100], 600, usize::MAX));
    let mut filtered = Case::plain(&mut rng, &[96, 96, 100, 250], 5000, 32);
    filtered.options =
        SearchOptions { cost: Cost::Absolute, penalty: 0.15, top: Some(2), ..filtered.options };
    filtered.tuning.filter_budget = Some(usize::MAX);
    cases.push(filtered);
    for case in cases {
        if let Some(difference) = case.first_difference(engine)? {
            return Ok(Verdict::Failed(difference));
        }
    }
    Ok(Verdict::Passed)
}

#[derive(Clone, Copy, Debug)]
enum Texture {
    Noise,
    /// Three levels, so that costs tie all the time.
    Ties,
    /// Long flat runs, along which paths can go on for free.
    Plateaus,
    Periodic,
    /// Periodic but for the last bits.
    NearTies,
    Walk,
    /// From denormal squares to sums that swallow most terms.
    WideRange,
}

impl Texture {
    const ALL: [Self; 7] = [
        Self::Noise,
        Self::Ties,
        Self::Plateaus,
        Self::Periodic,
        Self::NearTies,
        Self::Walk,
        Self::WideRange,
    ];

    fn draw(self, rng: &mut ChaCha8Rng, length: usize) -> Vec<f32> {
        let period = rng.random_range(1..8);
        let mut next = |index: usize, value: f32| match self {
            Self::Noise => rng.random_range(-2.0..2.0),
            Self::Ties => rng.random_range(0..3) as f32,
            Self::Plateaus if rng.random_range(0..length) < 6 => rng.random_range(0..3) as f32,
            Self::Plateaus => value,
            Self::Periodic => (index % period) as f32,
            Self::NearTies => (index % period) as f32 * 0.7 + rng.random_range(0.0..5e-7),
            Self::Walk => value + rng.random_range(-1.0..1.0),
            Self::WideRange => rng.random_range(-1.0..1.0) * 10f32.powi(rng.random_range(-22..15)),
        };
        let mut latest = 0.0;
        (0..length)
            .map(|index| {
                latest = next(index, latest);
                latest
            })
            .collect()
    }
}

/// The most that a drawn case has of each.
#[derive(Clone, Copy)]
struct Size {
    queries: usize,
    length: usize,
    columns: usize,
}

impl Size {
    const SMALL: Self = Self { queries: 4, length: 100, columns: 1200 };
    const MANY: Self = Self { queries: 400, length: 60, columns: 300 };
}

struct Case {
    texture: Texture,
    queries: Vec<Vec<f32>>,
    reference: Vec<f32>,
    options: SearchOptions,
    tuning: Tuning,
}

impl Case {
    fn draw(rng: &mut ChaCha8Rng, size: Size) -> Self {
        let texture = *Texture::ALL.choose(rng).expect("there are textures");
        let up_to = |rng: &mut ChaCha8Rng, limit: usize| {
            let limit = limit >> [0, 0, 2, 4][rng.random_range(0..4)];
            rng.random_range(1..=limit.max(1))
        };
        let lengths: Vec<usize> =
            (0..rng.random_range(1..=size.queries)).map(|_| up_to(rng, size.length)).collect();
        let columns = up_to(rng, size.columns);
        let options = SearchOptions {
            cost: Cost::ALL[rng.random_range(0..2)],
            penalty: [0.0, 0.0, 1.0, 0.3][rng.random_range(0..4)],
            top: [None, None, Some(2), Some(9)][rng.random_range(0..4)],
            max_cost: rng.random_bool(0.3).then(|| rng.random_range(0..2 * lengths[0]) as f32),
            path: rng.random(),
            ..SearchOptions::default()
        };
        let tuning = Tuning {
            slab: rng.random_bool(0.3).then(|| rng.random_range(columns / 4..=columns) + 1),
            pieces: rng.random_bool(0.7).then(|| rng.random_range(1..7)),
            rows: rng.random_bool(0.7).then(|| rng.random_range(2..40)),
            reference_room: rng.random_bool(0.3).then_some(0),
            filter_budget: rng.random_bool(0.7).then(|| rng.random_range(0..20 * columns)),
            overlaps: Some(rng.random_bool(0.2)),
            level: None,
        };
        let queries = lengths.iter().map(|&length| texture.draw(rng, length)).collect();
        Self { texture, queries, reference: texture.draw(rng, columns), options, tuning }
    }

    fn plain(rng: &mut ChaCha8Rng, lengths: &[usize], columns: usize, rows: usize) -> Self {
        let texture = Texture::Noise;
        Self {
            texture,
            queries: lengths.iter().map(|&length| texture.draw(rng, length)).collect(),
            reference: texture.draw(rng, columns),
            options: SearchOptions::default(),
            tuning: Tuning { rows: Some(rows), pieces: Some(2), ..Tuning::default() },
        }
    }

    fn first_difference(&self, engine: &Engine) -> Result<Option<String>> {
        let mut searcher = Searcher::tuned(engine, Signals::one(&self.reference)?, self.tuning)?;
        let found =
            searcher.search(&Signals::from_rows(&self.queries)?, &self.options, Progress::NONE)?;
        let search = |(index, query): (usize, &Vec<f32>)| {
            scalar::search(index, query, &self.reference, &self.options)
        };
        let expected: Vec<Match> = self.queries.iter().enumerate().flat_map(search).collect();
        let differs =
            (0..found.len().max(expected.len())).find(|&at| found.get(at) != expected.get(at));
        Ok(differs.map(|at| {
            let Self { texture, options, tuning, .. } = self;
            let lengths: Vec<usize> = self.queries.iter().map(Vec::len).collect();
            format!(
                "{texture:?} queries of {lengths:?} against {} with {options:?} and {tuning:?}: {:?}, not {:?}",
                self.reference.len(),
                found.get(at),
                expected.get(at)
            )
        }))
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::*;
    use crate::{Backend, EngineOptions};

    /// Every instruction set that this CPU has.
    fn levels() -> Vec<Level> {
        let mut levels = vec![Level::new(), Level::baseline()];
        #[cfg(target_arch = "x86_64")]
        levels.extend(Level::new().as_avx2().map(Level::Avx2));
        levels.dedup_by_key(|level| std::mem::discriminant(level));
        levels
    }

    fn agrees(engine: &Engine, seeds: u64, size: Size) {
        let levels = levels();
        for seed in 0..seeds {
            let mut case = Case::draw(&mut ChaCha8Rng::seed_from_u64(seed), size);
            case.tuning.level = Some(levels[seed as usize % levels.len()]);
            assert_eq!(case.first_difference(engine).unwrap(), None, "seed {seed}");
        }
    }

    fn open_gpu() -> Engine {
        Engine::open(&EngineOptions { device: Some(0), ..EngineOptions::default() }).unwrap()
    }

    /// Fewer seeds on a GPU, which may be a slow emulation.
    macro_rules! agreement {
        ($name:ident, $cpu_seeds:expr, $gpu_seeds:expr, $size:expr) => {
            mod $name {
                use super::*;

                #[test]
                fn cpu() {
                    let two_threads = EngineOptions {
                        backend: Backend::Cpu,
                        threads: Some(2),
                        ..EngineOptions::default()
                    };
                    agrees(&Engine::open(&two_threads).unwrap(), $cpu_seeds, $size);
                }

                #[test]
                #[ignore = "needs a GPU"]
                fn gpu() {
                    agrees(&open_gpu(), $gpu_seeds, $size);
                }
            }
        };
    }

    agreement!(short_queries, 3000, 120, Size::SMALL);
    agreement!(many_queries, 200, 10, Size::MANY);
    agreement!(long_queries, 150, 12, Size { queries: 3, length: 1400, columns: 2500 });
    // Long enough for every stage of a piece.
    agreement!(long_references, 100, 10, Size { queries: 4, length: 24, columns: 30_000 });

    #[test]
    #[ignore = "needs a GPU"]
    fn short_queries_straddle_the_waves_of_a_gpu() {
        let mut case = Case::plain(&mut ChaCha8Rng::seed_from_u64(0), &[40, 41, 90, 39], 19_000, 2);
        case.options.top = Some(3);
        assert_eq!(case.first_difference(&open_gpu()).unwrap(), None);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn every_number_of_rows_on_a_gpu() {
        let (engine, mut rng) = (open_gpu(), ChaCha8Rng::seed_from_u64(0));
        for rows in [2, 5, 8, 16, 20, 25, 32, 48, 63] {
            let case = Case::plain(&mut rng, &[rows, 3 * rows - 2, 70 * rows - 5], 400, rows);
            assert_eq!(case.first_difference(&engine).unwrap(), None);
        }
    }
}
