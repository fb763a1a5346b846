//! `sdtw l2-cache`.

use std::io::{self, Write};

use crate::kernels::l2_cache::{Row, Sizes, measure};
use serde::Serialize;

use super::bench::{BenchArgs, Report, milliseconds, write_table};
use super::common::{EngineArgs, usage_error};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// The sizes of the hot part to try, in MiB
    #[arg(long, value_name = "F,...", value_delimiter = ',', default_value = "10,20,30,40,50,60")]
    hot_mib: Vec<usize>,
    /// The size of the whole buffer, in MiB
    #[arg(long, value_name = "N", default_value_t = 1024)]
    buffer_mib: usize,
    #[command(flatten)]
    bench: BenchArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

#[derive(Serialize)]
struct Table {
    buffer_mib: usize,
    l2_mib: f64,
    has_persisting_window: bool,
    rows: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    hot_mib: usize,
    set_aside_mib: Option<f64>,
    baseline_s: f64,
    persisting_s: Option<f64>,
    ratio: Option<f64>,
}

fn mib(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

impl Line {
    fn new(hot_mib: usize, row: Row) -> Self {
        let baseline_s = row.baseline.kernel_s;
        let persisting_s = row.persisting.map(|timing| timing.kernel_s);
        let set_aside_mib = persisting_s.map(|_| mib(row.set_aside));
        let ratio = persisting_s.map(|seconds| baseline_s / seconds);
        Self { hot_mib, set_aside_mib, baseline_s, persisting_s, ratio }
    }

    fn cells(&self) -> Vec<String> {
        let cells = [
            Some(self.hot_mib.to_string()),
            self.set_aside_mib.map(|mib| format!("{mib:.2}")),
            Some(milliseconds(self.baseline_s)),
            self.persisting_s.map(milliseconds),
            self.ratio.map(|ratio| format!("{ratio:.2}")),
        ];
        cells.into_iter().flatten().collect()
    }
}

impl Report for Table {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Buffer: {} MiB; L2 cache: {} MiB", self.buffer_mib, self.l2_mib)?;
        let header: &[&str] = if self.has_persisting_window {
            &["hot_mib", "set_aside_mib", "baseline_ms", "persisting_ms", "ratio"]
        } else {
            writeln!(out, "This device has no persisting L2 window, so there is only a baseline.")?;
            &["hot_mib", "baseline_ms"]
        };
        write_table(out, header, &self.rows.iter().map(Line::cells).collect::<Vec<_>>())
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { hot_mib, buffer_mib, bench, engine } = args;
    let sizes = Sizes::new(buffer_mib, &hot_mib).map_err(usage_error)?;
    let engine = engine.open(None)?;
    let rows = measure(&engine, sizes, bench.runs())?;
    let table = Table {
        buffer_mib,
        l2_mib: mib(engine.gpu().map_or(0, |gpu| gpu.info().l2_cache)),
        has_persisting_window: rows.iter().all(|row| row.persisting.is_some()),
        rows: hot_mib.into_iter().zip(rows).map(|(hot_mib, row)| Line::new(hot_mib, row)).collect(),
    };
    Ok(bench.print(&engine, &table)?)
}
