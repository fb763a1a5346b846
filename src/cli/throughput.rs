//! `sdtw analyse-throughput`.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::io::read_finite;
use crate::kernels::Verdict;
use crate::search::{StageTimes, core_seconds};
use crate::timing::{Runs, Summary, warm_up_runs};
use crate::{Match, SearchOptions, Searcher, Signals};
use anyhow::{Context, bail};
use clap::builder::RangedU64ValueParser;
use serde::Serialize;

use super::bench::{Report, milliseconds, print_report};
use super::common::{EngineArgs, note};
use super::prepare::{NORMALIZED_REFERENCE_FILE, QUERY_FILE, REFERENCE_FILE, write_default};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// How many runs, of which the first 2 are warm-up
    #[arg(value_name = "N", default_value_t = 12, value_parser = RangedU64ValueParser::<usize>::new().range(1..=Runs::MAX as u64))]
    runs: usize,
    /// The folder that `prepare` wrote to; a default batch is prepared there if it has none
    #[arg(long, value_name = "D", default_value = ".")]
    dir: PathBuf,
    /// Print one JSON object instead of text
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

#[derive(Serialize)]
struct Throughput {
    queries: usize,
    /// The mean, if they differ.
    query_length: usize,
    reference_length: usize,
    warm_up_runs: usize,
    runs: Vec<StageTimes>,
    mean: StageTimes,
    spread: StageTimes,
    /// How many queries were compared with the scalar version.
    checked_queries: usize,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.engine.limit_threads();
    let (queries, reference) = load_batch(&args)?;
    let (samples, reference_length) = (queries.samples().len(), reference.samples().len());
    // A benchmark of a small batch is still meant for the GPU.
    let engine = args.engine.open(None)?;
    let reference_file = || args.dir.join(NORMALIZED_REFERENCE_FILE).display().to_string();
    if reference.count() > 1 {
        bail!("{}: the reference must be one signal, not {}", reference_file(), reference.count());
    }
    let mut searcher = Searcher::normalizing(&engine, reference).with_context(reference_file)?;

    let (count, query_length) = (queries.count(), samples / queries.count());
    let mut live: Box<dyn Write> =
        if args.json { Box::new(io::sink()) } else { Box::new(io::stdout()) };
    writeln!(
        live,
        "{count} queries of {query_length} samples against {reference_length}, on {engine}"
    )?;
    write_row(
        &mut live,
        "run",
        ["normalize ms", "sDTW ms", "total ms", "cells/s", "query samples/s"],
    )?;
    let (options, warm_up_runs) = (SearchOptions::default(), warm_up_runs(args.runs));
    let (mut runs, mut first_matches) = (Vec::new(), None);
    for run in 1..=args.runs {
        let (matches, times) = searcher.timed_search(&queries, &options)?;
        let label = format!("{run}{}", if run <= warm_up_runs { " (warm-up)" } else { "" });
        write_times(&mut live, &label, &times, reference_length)?;
        runs.push(times);
        match &first_matches {
            None => first_matches = Some(matches),
            Some(first) if *first != matches => bail!("run {run} gave other results than run 1"),
            Some(_) => {}
        }
    }

    let matches = first_matches.unwrap_or_default();
    let sample = spread_sample(&matches, core_seconds(query_length, reference_length));
    if let Verdict::Failed(difference) = searcher.verify(&queries, &options, &sample)? {
        bail!("the results differ from the scalar version's: {difference}");
    }
    let summary = |pick: fn(Summary) -> f64| {
        let of = |field: fn(&StageTimes) -> f64| pick(Summary::of(runs.iter().map(field)));
        StageTimes {
            normalize_s: of(|times| times.normalize_s),
            sdtw_s: of(|times| times.sdtw_s),
            total_s: of(|times| times.total_s),
            cells_per_s: of(|times| times.cells_per_s),
            float32_share: of(|times| times.float32_share),
        }
    };
    let (mut mean, spread) = (summary(|summary| summary.mean), summary(|summary| summary.spread));
    mean.cells_per_s = samples as f64 * reference_length as f64 / mean.sdtw_s;
    let checked_queries = sample.len();
    let report = Throughput {
        queries: count,
        query_length,
        reference_length,
        warm_up_runs,
        runs,
        mean,
        spread,
        checked_queries,
    };
    Ok(print_report(args.json, &engine, &report)?)
}

fn load_batch(args: &Args) -> anyhow::Result<(Signals<'static>, Signals<'static>)> {
    // A part of a batch may be the user's own data, so it is reported, never written over.
    let files =
        [QUERY_FILE, NORMALIZED_REFERENCE_FILE, REFERENCE_FILE].map(|file| args.dir.join(file));
    if files.iter().all(|file| file.symlink_metadata().is_err()) {
        note(format_args!("{} holds no batch; preparing one", args.dir.display()));
        write_default(&args.dir)?;
    }
    let load = |file: &PathBuf| {
        read_finite(file).context("the batch is damaged; `sdtw prepare` writes a new one")
    };
    Ok((load(&files[0])?, load(&files[1])?))
}

/// The first match, the last and a few between: as many as the scalar version does in a second.
fn spread_sample(matches: &[Match], simd_seconds_each: f64) -> Vec<&Match> {
    const SCALAR_SLOWDOWN: f64 = 100.0;
    let count =
        ((1.0 / (simd_seconds_each * SCALAR_SLOWDOWN)) as usize).clamp(2, 16).min(matches.len());
    (0..count).map(|index| &matches[index * (matches.len() - 1) / (count - 1).max(1)]).collect()
}

impl Report for Throughput {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        write_times(out, "mean", &self.mean, self.reference_length)?;
        write_times(out, "spread (SD)", &self.spread, self.reference_length)?;
        writeln!(
            out,
            "{} of {} queries were checked: the same bytes as the scalar version",
            self.checked_queries, self.queries
        )
    }
}

fn write_times(
    out: &mut dyn Write,
    label: &str,
    times: &StageTimes,
    reference_length: usize,
) -> io::Result<()> {
    let [normalize, sdtw, total] =
        [times.normalize_s, times.sdtw_s, times.total_s].map(milliseconds);
    let [cells, samples] =
        [1, reference_length].map(|per| format!("{:.3e}", times.cells_per_s / per as f64));
    write_row(out, label, [&normalize, &sdtw, &total, &cells, &samples])
}

fn write_row(
    out: &mut dyn Write,
    label: &str,
    [normalize, sdtw, total, cells, samples]: [&str; 5],
) -> io::Result<()> {
    writeln!(out, "{label:<12}{normalize:>13}{sdtw:>12}{total:>12}{cells:>12}{samples:>17}")
}
