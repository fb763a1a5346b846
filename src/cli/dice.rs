//! `sdtw dice`.

use std::io::{self, Write};

use crate::kernels::dice::{Roll, probability};
use crate::timing::Timing;
use serde::Serialize;

use super::bench::{BenchArgs, Report};
use super::common::{EngineArgs, note, usage_error, with_progress_bar};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// How many fair dice are rolled
    n_dice: usize,
    /// Their faces run from 1 to this
    max_side: usize,
    /// The face that at least one die is known to show
    v: usize,
    /// The total to reach or pass
    sum: i64,
    #[command(flatten)]
    bench: BenchArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

#[derive(Serialize)]
struct Answer {
    n_dice: usize,
    max_side: usize,
    v: usize,
    sum: i64,
    probability: f64,
    #[serde(flatten)]
    timing: Timing,
}

impl Report for Answer {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        // `Debug` gives tiny values an exponent.
        writeln!(out, "{}", format!("{:?}", self.probability).trim_end_matches(".0"))
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { n_dice, max_side, v, sum, bench, engine } = args;
    let roll = Roll::new(n_dice, max_side, v, sum).map_err(usage_error)?;
    let engine = engine.open(Some(roll.core_seconds()))?;
    let (probability, timing) = with_progress_bar("dice", |progress| {
        probability(&engine, &roll, bench.runs_if_timed(), progress)
    })?;
    if probability < f64::MIN_POSITIVE && roll.is_possible() {
        note(
            "note: the probability is above 0 but below 2.2e-308, where float64 runs out of digits",
        );
    }
    bench.note_timing(&timing);
    Ok(bench.print(&engine, &Answer { n_dice, max_side, v, sum, probability, timing })?)
}
