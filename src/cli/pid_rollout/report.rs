//! What `pid-rollout` prints.

use std::io::{self, Write};

use crate::kernels::pid_rollout::benchmark::{Comparison, Differences};
use crate::kernels::pid_rollout::{Gains, Outcome};
use crate::timing::Timing;
use serde::Serialize;

use super::Model;
use crate::cli::bench::{Report, float, milliseconds, write_table};

/// A loop's result. One on which no score is finite has only a null `best`.
#[derive(Serialize)]
pub struct Winner {
    #[serde(rename = "loop")]
    index: usize,
    best: Option<u32>,
    #[serde(flatten)]
    gains: Option<Gains>,
    #[serde(flatten)]
    outcome: Option<Outcome>,
}

pub fn winners(best: &[Option<Outcome>], candidates: &[Gains]) -> Vec<Winner> {
    let winner = |(index, &outcome): (usize, &Option<Outcome>)| {
        let best = outcome.map(|outcome| outcome.candidate);
        Winner { index, best, gains: best.map(|best| candidates[best as usize]), outcome }
    };
    best.iter().enumerate().map(winner).collect()
}

/// The result for a user's own files.
#[derive(Serialize)]
pub struct Tuning {
    pub model: Model,
    pub steps: u32,
    pub candidates: usize,
    #[serde(flatten)]
    pub timing: Timing,
    pub loops: Vec<Winner>,
}

impl Report for Tuning {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "loop\tbest\tkp\tki\tkd\tscore\tiae\tise\tovershoot\tsettling\tenergy")?;
        self.loops.iter().try_for_each(|winner| {
            let Some((Gains { kp, ki, kd }, outcome)) = winner.gains.zip(winner.outcome) else {
                return writeln!(out, "{}{}", winner.index, "\tNA".repeat(10));
            };
            let cells: Vec<String> =
                [kp, ki, kd].into_iter().chain(outcome.figures()).map(float).collect();
            writeln!(out, "{}\t{}\t{}", winner.index, outcome.candidate, cells.join("\t"))
        })
    }
}

/// The benchmark at one number of candidates.
#[derive(Serialize)]
pub struct Size {
    candidates: usize,
    cpu_s: f64,
    #[serde(flatten)]
    timing: Timing,
    ratio: f64,
    #[serde(flatten)]
    pub differences: Differences,
    loops: Vec<Winner>,
}

impl Size {
    pub fn new(comparison: &Comparison, candidates: &[Gains]) -> Self {
        let Comparison { ref best, timing, cpu_s, differences } = *comparison;
        let (ratio, loops) = (cpu_s / timing.kernel_s, winners(best, candidates));
        Self { candidates: candidates.len(), cpu_s, timing, ratio, differences, loops }
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.candidates.to_string(),
            milliseconds(self.cpu_s),
            milliseconds(self.timing.kernel_s),
            format!("{:.1}", self.ratio),
            float(self.differences.max_abs_err as f32),
            float(self.differences.max_quality_rel_err as f32),
            self.differences.best_idx_diff_count.to_string(),
            self.differences.checked_loops.to_string(),
        ]
    }
}

#[derive(Serialize)]
pub struct Benchmark {
    pub model: Model,
    pub batch: usize,
    pub steps: u32,
    pub sizes: Vec<Size>,
}

impl Report for Benchmark {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let model = if self.model == Model::Ipdt { "ipdt" } else { "fopdt" };
        writeln!(out, "Model: {model}; loops: {}; steps: {}", self.batch, self.steps)?;
        let header = [
            "candidates",
            "cpu_ms",
            "kernel_ms",
            "ratio",
            "max_abs_err",
            "max_quality_rel_err",
            "best_idx_diff_count",
            "checked_loops",
        ];
        write_table(out, &header, &self.sizes.iter().map(Size::cells).collect::<Vec<_>>())
    }
}
