//! The flags and reports of the commands that time a kernel.

use std::io::{self, Write};

use crate::Engine;
use crate::io::{Output, push_float};
use crate::timing::{Runs, Timing, warm_up_runs};
use clap::builder::RangedU64ValueParser;
use serde::Serialize;

use super::common::note;

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct BenchArgs {
    /// Print one JSON object instead of text
    #[arg(long)]
    pub json: bool,
    /// Timed runs, of which the first 2 are warm-up [default: 12, or fewer if they take a second]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=Runs::MAX as u64))]
    runs: Option<usize>,
}

/// A command's report, which is also its JSON fields.
pub trait Report: Serialize {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()>;
}

#[derive(Serialize)]
struct OnEngine<'a, R> {
    backend: &'static str,
    device: String,
    #[serde(flatten)]
    report: &'a R,
}

impl BenchArgs {
    /// How often to run a benchmark.
    pub fn runs(&self) -> Runs {
        self.runs.map_or(Runs::Enough, Runs::Exactly)
    }

    /// How often to run a job whose text report has no times.
    pub fn runs_if_timed(&self) -> Runs {
        if self.json || self.runs.is_some() { self.runs() } else { Runs::ONCE }
    }

    /// Notes the time of such a job on stderr, if `--runs` asked for it.
    pub fn note_timing(&self, timing: &Timing) {
        if self.runs.is_some() && !self.json {
            note(describe(timing));
        }
    }

    pub fn print(&self, engine: &Engine, report: &impl Report) -> crate::Result<()> {
        print_report(self.json, engine, report)
    }
}

pub fn print_report(json: bool, engine: &Engine, report: &impl Report) -> crate::Result<()> {
    Output::write_whole(None, |out| {
        if !json {
            return report.write_text(out);
        }
        let (backend, device) = (engine.backend().name(), engine.device_name());
        serde_json::to_writer(&mut *out, &OnEngine { backend, device, report })?;
        writeln!(out)
    })
}

/// The means and spreads in one line.
pub fn describe(timing: &Timing) -> String {
    let Timing { runs, kernel_s, kernel_spread_s, total_s, total_spread_s } = *timing;
    let [kernel, kernel_spread, total, total_spread] =
        [kernel_s, kernel_spread_s, total_s, total_spread_s].map(milliseconds);
    let warm_up = warm_up_runs(runs);
    format!(
        "kernel {kernel} ± {kernel_spread} ms, host to host {total} ± {total_spread} ms \
         (mean of {} after {warm_up} warm-up)",
        runs - warm_up
    )
}

pub fn milliseconds(seconds: f64) -> String {
    format!("{:.3}", seconds * 1e3)
}

/// With the fewest digits that read back exactly.
pub fn float(value: f32) -> String {
    let mut text = Vec::new();
    push_float(&mut text, value);
    String::from_utf8_lossy(&text).into_owned()
}

/// Writes right-aligned columns under `header`.
pub fn write_table(out: &mut dyn Write, header: &[&str], rows: &[Vec<String>]) -> io::Result<()> {
    let header = header.iter().map(ToString::to_string).collect();
    let lines = || [&header].into_iter().chain(rows);
    let width = |column: usize| lines().map(|line: &Vec<String>| line[column].len()).max();
    let widths: Vec<usize> = (0..header.len()).filter_map(width).collect();
    lines().try_for_each(|line| {
        let cells = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}"));
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  "))
    })
}
