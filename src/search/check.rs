//! Compares whole searches with the scalar version, on inputs that provoke ties and long paths.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Cost, Normalization, Tuning, scalar};
use crate::gpu::{Kernel, Target};
use crate::kernels::normalize::moving::normalize_rolling;
use crate::kernels::normalize::rolling::default_window;
use crate::kernels::normalize::{normalize, unit_samples};
use crate::kernels::sdtw::simd::dispatch::levels;
use crate::kernels::sdtw::{CellCost, MAX_STRETCH, Rule, Scoring, gpu};
use crate::kernels::{Entry, Verdict};
use crate::signals::Units;
use crate::{Engine, Match, Progress, Result, SearchOptions, Searcher, Signals};

pub const ENTRY: Entry = Entry { name: "sdtw", specialisations, check };

/// The channels, stretch limits and costs that are checked on a GPU, and compiled ahead by default.
/// Each takes kernels of its own, so these stand for all the others.
const ON_A_GPU: [(usize, Option<usize>, Cost); 10] = [
    (1, None, Cost::Squared),
    (1, None, Cost::Absolute),
    (1, Some(1), Cost::Squared),
    (1, Some(2), Cost::Squared),
    (1, Some(4), Cost::Absolute),
    (3, None, Cost::Cosine),
    (2, Some(3), Cost::Squared),
    (13, Some(2), Cost::Euclidean),
    (70, None, Cost::Absolute),
    (181, Some(2), Cost::Euclidean),
];

fn specialisations(target: &Target) -> Vec<Kernel> {
    let rules = ON_A_GPU.map(|(channels, stretch, cost)| {
        Rule::new(Scoring { cost, stretch, ..Scoring::default() }, channels)
    });
    // `check` runs the coarse kernel even where a search would not.
    let coarse = Rule { cost: CellCost::Coarse, ..rules[0] };
    rules.into_iter().chain([coarse]).flat_map(|rule| gpu::kernels(rule, target)).collect()
}

fn check(engine: &Engine, seed: u64) -> Result<Verdict> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut cases = Vec::from(ON_A_GPU.map(|kind| Case::draw(&mut rng, Size::SMALL, kind)));
    cases.push(Case::draw(&mut rng, Size::MANY, ON_A_GPU[0]));
    // The kernel that the standard batch runs, and a query that spans several waves of it.
    cases.push(Case::plain(&mut rng, &[2000, 4100], 600, 63));
    // The tallest kernel, which on NVIDIA pads.
    cases.push(Case::plain(&mut rng, &[3, 70, 2100], 600, usize::MAX));
    let mut filtered = Case::plain(&mut rng, &[96, 96, 100, 250], 5000, 32);
    filtered.searches[0].1 =
        SearchOptions { cost: Cost::Absolute, penalty: 0.15, top: Some(2), ..Default::default() };
    filtered.tuning.filter_budget = Some(usize::MAX);
    cases.push(filtered);
    for case in cases {
        if let Some(difference) = case.first_difference(engine)? {
            return Ok(Verdict::Failed(difference));
        }
    }
    Ok(Verdict::Passed)
}

/// Cases of one kind, beyond what `check` has time for.
pub struct Suite {
    pub name: &'static str,
    /// How many a GPU gets, which may be a slow emulation.
    pub gpu_seeds: u64,
    draw: fn(&Engine, u64) -> Case,
}

pub const SUITES: [Suite; 7] = [
    Suite { name: "short queries", gpu_seeds: 100, draw: |on, seed| any(on, seed, Size::SMALL) },
    Suite { name: "many queries", gpu_seeds: 8, draw: |on, seed| any(on, seed, Size::MANY) },
    Suite { name: "long queries", gpu_seeds: 12, draw: |on, seed| any(on, seed, Size::TALL) },
    Suite { name: "long references", gpu_seeds: 10, draw: |on, seed| any(on, seed, Size::WIDE) },
    Suite { name: "queries across waves", gpu_seeds: 1, draw: across_waves },
    Suite { name: "every height of strip", gpu_seeds: STRIPS.len() as u64, draw: one_height },
    Suite { name: "queries of one length", gpu_seeds: 8, draw: one_length },
];

const STRIPS: [usize; 13] = [2, 5, 8, 16, 20, 25, 32, 48, 50, 56, 60, 63, 64];

impl Suite {
    pub fn run(&self, engine: &Engine, seeds: u64) -> Result<Verdict> {
        for seed in 0..seeds {
            if let Some(difference) = (self.draw)(engine, seed).first_difference(engine)? {
                return Ok(Verdict::Failed(format!("seed {seed}: {difference}")));
            }
        }
        Ok(Verdict::Passed)
    }
}

fn any(engine: &Engine, seed: u64, size: Size) -> Case {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let kind = match engine.gpu() {
        _ if rng.random() => ON_A_GPU[rng.random_range(0..2)],
        Some(_) => ON_A_GPU[rng.random_range(2..ON_A_GPU.len())],
        None => (
            [1, 1, 2, 5][rng.random_range(0..4)],
            Some(rng.random_range(0..=MAX_STRETCH)).filter(|&limit| limit > 0),
            Cost::ALL[rng.random_range(0..4)],
        ),
    };
    let (mut case, levels) = (Case::draw(rng, size, kind), levels());
    case.tuning.level = Some(levels[seed as usize % levels.len()]);
    case
}

fn across_waves(_: &Engine, seed: u64) -> Case {
    let mut case = Case::plain(&mut ChaCha8Rng::seed_from_u64(seed), &[40, 41, 90, 39], 19_000, 2);
    case.searches[0].1.top = Some(3);
    case
}

fn one_height(_: &Engine, seed: u64) -> Case {
    let (rng, rows) = (&mut ChaCha8Rng::seed_from_u64(seed), STRIPS[seed as usize % STRIPS.len()]);
    Case::plain(rng, &[rows, 3 * rows - 2, 70 * rows - 5], 400, rows)
}

/// The CPU gives each of their traces and paths a lane.
fn one_length(engine: &Engine, seed: u64) -> Case {
    let mut case = any(engine, seed, Size::MANY);
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let lengths = vec![rng.random_range(1..50); 40];
    for (queries, options) in &mut case.searches {
        *queries = case.texture.signals(rng, &lengths, case.references.channels(), 0);
        options.path = true;
    }
    case
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Texture {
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
    pub const ALL: [Self; 7] = [
        Self::Noise,
        Self::Ties,
        Self::Plateaus,
        Self::Periodic,
        Self::NearTies,
        Self::Walk,
        Self::WideRange,
    ];

    /// Signals of these lengths, with `gaps` values of each missing.
    pub fn signals(
        self,
        rng: &mut ChaCha8Rng,
        lengths: &[usize],
        channels: usize,
        gaps: usize,
    ) -> Signals<'static> {
        let mut values = Vec::new();
        for &length in lengths {
            let (first, planes) =
                (values.len(), Vec::from_iter((0..channels).map(|_| self.draw(rng, length))));
            values.extend((0..length * channels).map(|at| planes[at % channels][at / channels]));
            (0..gaps)
                .for_each(|_| values[first + rng.random_range(0..length * channels)] = f32::NAN);
        }
        Signals::from_f32(values, lengths.iter().copied(), channels).expect("the lengths add up")
    }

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
    /// The scalar version searches anew for each match.
    matches: Option<usize>,
}

impl Size {
    const SMALL: Self = Self { queries: 4, length: 100, columns: 1200, matches: None };
    const MANY: Self = Self { queries: 400, length: 60, columns: 300, matches: Some(9) };
    const TALL: Self = Self { queries: 3, length: 1400, columns: 2500, matches: Some(9) };
    /// Long enough for every segment of a piece.
    const WIDE: Self = Self { queries: 4, length: 24, columns: 30_000, matches: Some(40) };
}

/// References, and searches that one `Searcher` makes in them in turn.
struct Case {
    texture: Texture,
    references: Signals<'static>,
    normalization: Normalization,
    searches: Vec<(Signals<'static>, SearchOptions)>,
    tuning: Tuning,
}

/// Mostly up to `limit`, and sometimes far less.
fn up_to(rng: &mut ChaCha8Rng, limit: usize) -> usize {
    let limit = limit >> [0, 0, 2, 4][rng.random_range(0..4)];
    rng.random_range(1..=limit.max(1))
}

impl Case {
    fn draw(
        rng: &mut ChaCha8Rng,
        size: Size,
        (channels, stretch, cost): (usize, Option<usize>, Cost),
    ) -> Self {
        let texture = *Texture::ALL.choose(rng).expect("there are textures");
        // Many channels take as long as many columns.
        let columns = up_to(rng, size.columns / channels.isqrt());
        let count = [1, 1, 1, 3][rng.random_range(0..4)];
        let lengths = Vec::from_iter((0..count).map(|_| columns.div_ceil(count)));
        let gaps = [0, 0, 1, 5][rng.random_range(0..4)].min(lengths[0] - 1);
        let references = texture.signals(rng, &lengths, channels, gaps);

        let searches = (0..rng.random_range(1..=2)).map(|_| {
            let count = rng.random_range(1..=size.queries.div_ceil(2));
            let lengths = Vec::from_iter((0..count).map(|_| up_to(rng, size.length)));
            let top = [None, None, Some(2), Some(9)][rng.random_range(0..4)];
            let max_cost = rng.random_bool(0.3).then(|| rng.random_range(0..2 * lengths[0]) as f32);
            let options = SearchOptions {
                cost,
                stretch,
                penalty: [0.0, 0.0, 1.0, 0.3][rng.random_range(0..4)],
                top: top.or(size.matches.filter(|_| max_cost.is_some())),
                max_cost,
                overlap: [0, 0, 1, 7, usize::MAX][rng.random_range(0..5)],
                path: rng.random(),
                ..SearchOptions::default()
            };
            (texture.signals(rng, &lengths, channels, 0), options)
        });
        let searches = searches.collect();
        let normalization = match rng.random_range(0..8) {
            0 => Normalization::Global,
            1 => Normalization::Rolling { window: None },
            2 => Normalization::Rolling { window: Some(rng.random_range(2..100)) },
            _ => Normalization::None,
        };
        let tuning = Tuning {
            slab: rng.random_bool(0.3).then(|| rng.random_range(columns / 4..=columns) + 1),
            pieces: rng.random_bool(0.7).then(|| [1, 2, 3, 5, 6, 25, 70][rng.random_range(0..7)]),
            rows: rng.random_bool(0.7).then(|| rng.random_range(2..40)),
            reference_room: rng.random_bool(0.3).then_some(0),
            filter_budget: rng.random_bool(0.7).then(|| rng.random_range(0..20 * columns)),
            is_concurrent: Some(rng.random_bool(0.2)),
            traces_on_gpu: rng.random_bool(0.8),
            copies: Some(rng.random_range(1..8)),
            level: None,
        };
        Self { texture, references, normalization, searches, tuning }
    }

    fn plain(rng: &mut ChaCha8Rng, lengths: &[usize], columns: usize, rows: usize) -> Self {
        let texture = Texture::Noise;
        Self {
            texture,
            references: texture.signals(rng, &[columns], 1, 0),
            normalization: Normalization::None,
            searches: vec![(texture.signals(rng, lengths, 1, 0), SearchOptions::default())],
            tuning: Tuning {
                rows: Some(rows),
                pieces: Some(2),
                traces_on_gpu: true,
                ..Tuning::default()
            },
        }
    }

    fn first_difference(&self, engine: &Engine) -> Result<Option<String>> {
        let Self { texture, references, normalization, tuning, .. } = self;
        let mut searcher = Searcher::tuned(engine, references.clone(), *normalization, *tuning)?;
        for (queries, options) in &self.searches {
            let mut expected = Vec::new();
            for query in 0..queries.count() {
                expected.extend(self.expected(queries, query, options)?);
            }
            let found = match searcher.search(queries, options, Progress::NONE) {
                // Only a query that has no match can overflow everywhere.
                Err(crate::Error::Query { index, .. })
                    if !expected.iter().any(|it| it.query == index) =>
                {
                    continue;
                }
                found => found?,
            };
            let mut places = 0..found.len().max(expected.len());
            if let Some(at) = places.find(|&at| found.get(at) != expected.get(at)) {
                let lengths = Vec::from_iter((0..queries.count()).map(|at| queries.length(at)));
                return Ok(Some(format!(
                    "{texture:?} queries of {lengths:?} against {references:?} of {} channels, \
                     with {normalization:?}, {options:?} and {tuning:?}: {:?}, not {:?}",
                    references.channels(),
                    found.get(at),
                    expected.get(at)
                )));
            }
        }
        Ok(None)
    }

    /// The scalar version's matches of one query.
    fn expected(
        &self,
        queries: &Signals,
        index: usize,
        options: &SearchOptions,
    ) -> Result<Vec<Match>> {
        let normalized =
            |signals: &Signals| Ok::<_, crate::Error>(normalize(&Engine::cpu(), signals)?.0);
        let query = queries.pick(&[index])?;
        let (mut units, is_cosine) = (Units::NONE, options.cost == Cost::Cosine);
        let signals = match self.normalization {
            Normalization::None if is_cosine => [query, self.references.clone()],
            Normalization::None => {
                units = Units::fitting(&self.references);
                let Ok(query) = units.apply(&query) else { return Ok(Vec::new()) };
                [query, units.apply(&self.references)?]
            }
            Normalization::Rolling { window } => {
                let window = window.unwrap_or_else(|| default_window(query.length(0)));
                [normalized(&query)?, rolled(&self.references, window)]
            }
            _ => [normalized(&query)?, normalized(&self.references)?],
        };
        let [query, references] =
            if is_cosine { signals.each_ref().map(unit_samples) } else { signals };
        let references = Vec::from_iter((0..references.count()).map(|at| references.signal(at)));
        Ok(scalar::search(index, query.signal(0), &references, &options.goal(units.gain())))
    }
}

/// Rolling normalization, one channel between two gaps at a time.
fn rolled(references: &Signals, window: usize) -> Signals<'static> {
    let (channels, mut output) =
        (references.channels(), vec![f32::NAN; references.samples().len()]);
    for signal in 0..references.count() {
        for (stretch, channel) in references
            .stretches(signal)
            .flat_map(|stretch| (0..channels).map(move |channel| (stretch.clone(), channel)))
        {
            let place = |sample| references.range(signal).start + sample * channels + channel;
            let values = Vec::from_iter(stretch.clone().map(|at| references.samples()[place(at)]));
            let mut scores = vec![0.0; values.len()];
            normalize_rolling(&values, window, 0.0, &mut scores);
            stretch.zip(scores).for_each(|(sample, score)| output[place(sample)] = score);
        }
    }
    references.with_samples(output)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Backend, EngineOptions};

    macro_rules! agreement {
        ($name:ident, $suite:expr, $cpu_seeds:expr) => {
            mod $name {
                use super::*;

                #[test]
                fn cpu() {
                    let two_threads = EngineOptions {
                        backend: Backend::Cpu,
                        threads: Some(2),
                        ..EngineOptions::default()
                    };
                    let engine = Engine::open(&two_threads).unwrap();
                    assert_eq!($suite.run(&engine, $cpu_seeds).unwrap(), Verdict::Passed);
                }

                #[test]
                #[ignore = "needs a GPU"]
                fn gpu() {
                    let verdict = $suite.run(&Engine::first_gpu(), $suite.gpu_seeds);
                    assert_eq!(verdict.unwrap(), Verdict::Passed);
                }
            }
        };
    }

    agreement!(short_queries, SUITES[0], 2000);
    agreement!(many_queries, SUITES[1], 150);
    agreement!(long_queries, SUITES[2], 100);
    agreement!(long_references, SUITES[3], 80);
    agreement!(queries_across_waves, SUITES[4], 1);
    agreement!(every_height_of_strip, SUITES[5], 2);
    agreement!(queries_of_one_length, SUITES[6], 150);
}
