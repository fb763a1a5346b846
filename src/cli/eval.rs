//! `sdtw eval`.

use std::path::PathBuf;

use crate::io::Output;
use crate::nanopore::eval::{self, Score};
use serde::Serialize;

use super::input::protect_inputs;

#[derive(clap::Args)]
pub struct Args {
    /// Where the reads really lie, in PAF; a read that it does not place is foreign
    truth: PathBuf,
    /// The calls to score, in PAF
    calls: PathBuf,
    /// Count calls with a lower mapping quality as unmapped
    #[arg(long, value_name = "Q", default_value_t = 0)]
    min_mapq: u8,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    score: Score,
    precision: Option<f64>,
    recall: Option<f64>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    protect_inputs(None, [&args.truth, &args.calls])?;
    let score = eval::score(&args.truth, &args.calls, args.min_mapq)?;
    let report = Report { score, precision: score.precision(), recall: score.recall() };
    let report = serde_json::to_value(report)?;
    Output::write_whole(None, |out| {
        if args.json {
            return writeln!(out, "{report}");
        }
        report.as_object().into_iter().flatten().try_for_each(|(name, value)| {
            match value.as_f64() {
                Some(share) if value.is_f64() => writeln!(out, "{name}\t{share:.4}"),
                Some(count) => writeln!(out, "{name}\t{count}"),
                None => writeln!(out, "{name}\tn/a"),
            }
        })
    })?;
    Ok(())
}
