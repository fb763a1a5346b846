//! `sdtw check`.

mod fixtures;
mod precision;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use crate::Engine;
use crate::kernels::{Entry, Verdict};

use super::common::{EngineArgs, Reported};
use super::compile::{entries_named, kernel_names};

#[derive(clap::Args)]
pub struct Args {
    /// A folder of fixture folders, or one of them [default: every kernel against its scalar version]
    dir: Option<PathBuf>,
    /// How many sets of random inputs each kernel gets
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "dir")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    rounds: u64,
    /// Only these kernels [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "dir")]
    #[arg(value_parser = kernel_names())]
    kernel: Vec<String>,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let folders = args.dir.as_deref().map(fixtures::find).transpose()?;
    let engine = args.engine.open(None)?;
    let mut out = io::stdout();
    let mut tally = Tally::new(&mut out);
    match folders {
        Some(folders) => {
            for folder in folders {
                tally.record(folder.display(), fixtures::run(&engine, &folder))?;
            }
        }
        None => tally.check_kernels(&engine, &args.kernel, args.rounds)?,
    }
    tally.finish()
}

fn run_kernel(engine: &Engine, entry: &Entry, rounds: u64) -> crate::Result<Verdict> {
    let mut verdicts = (1..=rounds).map(|seed| (entry.check)(engine, seed));
    verdicts.find(|verdict| !matches!(verdict, Ok(Verdict::Passed))).unwrap_or(Ok(Verdict::Passed))
}

/// Prints and counts the outcomes of tests.
pub struct Tally<'a> {
    out: &'a mut dyn Write,
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl<'a> Tally<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, passed: 0, failed: 0, skipped: 0 }
    }

    pub fn check_kernels(
        &mut self,
        engine: &Engine,
        names: &[String],
        rounds: u64,
    ) -> io::Result<()> {
        entries_named(names)
            .try_for_each(|entry| self.record(entry.name, run_kernel(engine, entry, rounds)))
    }

    /// An error fails one test; the others still run.
    pub fn record(
        &mut self,
        name: impl Display,
        verdict: crate::Result<Verdict>,
    ) -> io::Result<()> {
        let (count, line) = match verdict.unwrap_or_else(|error| Verdict::Failed(error.to_string()))
        {
            Verdict::Passed => (&mut self.passed, format!("Passed {name}!")),
            Verdict::Failed(why) => (&mut self.failed, format!("Failed {name}: {why}")),
            Verdict::Skipped(why) => (&mut self.skipped, format!("Skipped {name}: {why}")),
        };
        *count += 1;
        self.print(line)
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        let Self { passed, failed, skipped, .. } = self;
        let aside = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        self.print(format_args!("{passed}/{} tests passed{aside}", passed + failed))?;
        if failed > 0 { Err(Reported.into()) } else { Ok(()) }
    }

    /// A closed pipe stops the report but not the tests, so that the exit code stays true.
    pub fn print(&mut self, line: impl Display) -> io::Result<()> {
        match writeln!(self.out, "{line}") {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }
}
