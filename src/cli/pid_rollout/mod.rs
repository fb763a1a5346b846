//! `sdtw pid-rollout`.

mod files;
mod report;

use std::path::{Path, PathBuf};

use crate::kernels::pid_rollout::{MAX_CANDIDATES, Problem, Settings, benchmark, best_candidates};
use clap::builder::RangedU64ValueParser;
use serde::Serialize;

use super::bench::BenchArgs;
use super::common::{EngineArgs, note, usage_error, with_progress_bar};
use report::{Benchmark, Size, Tuning, winners};

/// Keeps the benchmark's loops and their results within a few hundred MB.
const MAX_BATCH: u64 = 1_000_000;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Model {
    /// Integrating, with dead time: a is 1
    #[default]
    Ipdt,
    /// First-order, with dead time: each loop has its own a
    Fopdt,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// A table with the columns b, delay, y0, sp and, for fopdt, a; without it, run the benchmark
    #[arg(long, value_name = "F.csv", requires = "candidates")]
    loops: Option<PathBuf>,
    /// A table with the columns kp, ki and kd
    #[arg(long, value_name = "F.csv", requires = "loops")]
    candidates: Option<PathBuf>,
    /// The kind of process [default: ipdt]
    #[arg(long)]
    model: Option<Model>,
    /// How many steps to simulate
    #[arg(long, value_name = "N", default_value_t = Settings::default().steps)]
    steps: u32,
    /// The time that a step takes
    #[arg(long, value_name = "X", default_value_t = Settings::default().dt)]
    dt: f32,
    /// Controls stay within ± this
    #[arg(long, value_name = "X", default_value_t = Settings::default().limit)]
    clamp: f32,
    /// A loop has settled while its error is no larger than this
    #[arg(long, value_name = "X", default_value_t = Settings::default().band)]
    band: f32,
    /// What a unit of overshoot adds to the score
    #[arg(long, value_name = "X", default_value_t = Settings::default().overshoot_weight)]
    overshoot_weight: f32,
    /// What a unit of settling time adds to the score
    #[arg(long, value_name = "X", default_value_t = Settings::default().settling_weight)]
    settling_weight: f32,
    /// What a unit of control energy adds to the score
    #[arg(long, value_name = "X", default_value_t = Settings::default().energy_weight)]
    energy_weight: f32,
    /// How many loops the benchmark has
    #[arg(long, value_name = "N", default_value_t = 128, conflicts_with = "loops")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_BATCH))]
    batch: usize,
    /// The numbers of candidates that the benchmark tries
    #[arg(long, value_name = "N,...", default_value = "1024,4096,16384", conflicts_with = "loops")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_CANDIDATES as u64))]
    #[arg(value_delimiter = ',')]
    candidate_counts: Vec<usize>,
    #[command(flatten)]
    bench: BenchArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { steps, dt, band, overshoot_weight, settling_weight, energy_weight, .. } = args;
    let limit = args.clamp;
    let settings =
        Settings { steps, dt, limit, band, overshoot_weight, settling_weight, energy_weight };
    settings.validate().map_err(usage_error)?;
    match (&args.loops, &args.candidates) {
        (Some(loops), Some(candidates)) => tune(&args, settings, loops, candidates),
        _ => run_benchmark(&args, settings),
    }
}

fn tune(args: &Args, settings: Settings, loops: &Path, candidates: &Path) -> anyhow::Result<()> {
    if loops == Path::new("-") && loops == candidates {
        return Err(usage_error("only one of --loops and --candidates can be standard input"));
    }
    super::input::protect_inputs(None, [loops, candidates])?;
    args.engine.limit_threads();
    let (loops, candidates) = (files::loops(loops, args.model)?, files::candidates(candidates)?);
    let problem = Problem::new(&loops, &candidates, settings)?;
    let engine = args.engine.open(Some(problem.core_seconds()))?;
    let (best, timing) = with_progress_bar("pid-rollout", |progress| {
        best_candidates(&engine, &problem, args.bench.runs_if_timed(), progress)
    })?;
    if let Some(first) = best.iter().position(Option::is_none) {
        let count = best.iter().filter(|best| best.is_none()).count();
        note(format_args!(
            "note: no candidate has a finite score on {count} of the loops, the first being loop {first}"
        ));
    }
    args.bench.note_timing(&timing);
    let (model, loops) = (args.model.unwrap_or_default(), winners(&best, &candidates));
    let report = Tuning { model, steps: args.steps, candidates: candidates.len(), timing, loops };
    Ok(args.bench.print(&engine, &report)?)
}

fn run_benchmark(args: &Args, settings: Settings) -> anyhow::Result<()> {
    let model = args.model.unwrap_or_default();
    let loops = benchmark::loops(args.batch, model == Model::Fopdt);
    let engine = args.engine.open(None)?;
    let mut sizes = Vec::new();
    for &count in &args.candidate_counts {
        let candidates = benchmark::candidates(count);
        let problem = Problem::new(&loops, &candidates, settings)?;
        sizes.push(Size::new(
            &benchmark::compare(&engine, &problem, args.bench.runs())?,
            &candidates,
        ));
    }
    let report = Benchmark { model, batch: args.batch, steps: args.steps, sizes };
    args.bench.print(&engine, &report)?;
    let agrees = report.sizes.iter().all(|size| size.differences.are_none());
    anyhow::ensure!(agrees, "{engine} and the version that checks it gave different results");
    Ok(())
}
