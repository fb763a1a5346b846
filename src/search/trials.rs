//! Times other launch shapes beside the planner's choice, on batches that fill a GPU.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Normalization, Tuning};
use crate::kernels::sdtw::gpu::{LaunchShape, launch_shapes};
use crate::{Engine, Match, Progress, Result, SearchOptions, Searcher, Signals};

/// Each shape is timed this often, and the fastest run counts.
const RUNS: usize = 5;
/// The CPU repeats the search of this many of the first queries.
const CHECKED_QUERIES: usize = 64;

/// Queries of noise against a reference of noise.
#[derive(Clone, Copy)]
pub(crate) struct Workload {
    pub queries: usize,
    pub length: usize,
    pub columns: usize,
}

/// How one launch shape did.
pub(crate) struct Trial {
    pub shape: LaunchShape,
    pub cells_per_s: f64,
    /// Whether every run gave the matches of the CPU, and of the shapes before it.
    pub is_right: bool,
}

impl Workload {
    /// The standard batch, one long search and many short ones.
    pub const FULL: &[Self] = &[
        Self { queries: 512, length: 2000, columns: 100_000 },
        Self { queries: 1, length: 2000, columns: 30_000_000 },
        Self { queries: 50_000, length: 100, columns: 10_000 },
    ];
    /// Small enough for an emulator.
    pub const QUICK: &[Self] = &[Self { queries: 2, length: 400, columns: 1200 }];

    /// The planner's choice comes first. The CPU back end has no launches.
    pub fn trials(self, engine: &Engine) -> Result<Vec<Trial>> {
        let Some(gpu) = engine.gpu() else { return Ok(Vec::new()) };
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut noise = |count: usize, length: usize| {
            let values = Vec::from_iter((0..count * length).map(|_| rng.random_range(-2.0..2.0)));
            Signals::from_f32(values, vec![length; count], 1)
        };
        let (queries, reference) = (noise(self.queries, self.length)?, noise(1, self.columns)?);
        let options = SearchOptions::default();
        let checked = queries.pick(&Vec::from_iter(0..self.queries.min(CHECKED_QUERIES)))?;
        let mut on_cpu = Searcher::new(&engine.host(), reference.clone())?;
        let mut expected: Vec<Match> = on_cpu.search(&checked, &options, Progress::NONE)?;

        let trial = |shape: LaunchShape| {
            let tuning =
                Tuning { rows: Some(shape.rows), pieces: Some(shape.pieces), ..Tuning::default() };
            let mut searcher =
                Searcher::tuned(engine, reference.clone(), Normalization::None, tuning)?;
            let mut trial = Trial { shape, cells_per_s: 0.0, is_right: true };
            for _ in 0..RUNS {
                let (matches, times) = searcher.timed_search(&queries, &options)?;
                trial.cells_per_s = trial.cells_per_s.max(times.cells_per_s);
                match matches.starts_with(&expected) {
                    true => expected = matches,
                    false => trial.is_right = false,
                }
            }
            Ok(trial)
        };
        launch_shapes(gpu, self.queries, self.length, self.columns).into_iter().map(trial).collect()
    }
}
