//! `sdtw check`.

mod fixtures;
mod precision;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use crate::Engine;
use crate::kernels::{Entry, Verdict};

use super::common::{EngineArgs, Reported};

#[derive(clap::Args)]
pub struct Args {
    /// A folder of fixture folders, or one of them [default: every kernel against its scalar version]
    dir: Option<PathBuf>,
    /// How many sets of random inputs each kernel gets
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "dir")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    rounds: u64,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let folders = args.dir.as_deref().map(fixtures::find).transpose()?;
    let engine = args.engine.open(None)?;
    let mut tally = Tally::default();
    match folders {
        Some(folders) => {
            for folder in folders {
                tally.record(folder.display(), fixtures::run(&engine, &folder))?;
            }
        }
        None => {
            for entry in crate::catalog::entries() {
                tally.record(entry.name, run_kernel(&engine, entry, args.rounds))?;
            }
        }
    }
    tally.finish()
}

fn run_kernel(engine: &Engine, entry: &Entry, rounds: u64) -> crate::Result<Verdict> {
    let mut verdicts = (1..=rounds).map(|seed| (entry.check)(engine, seed));
    verdicts.find(|verdict| !matches!(verdict, Ok(Verdict::Passed))).unwrap_or(Ok(Verdict::Passed))
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Tally {
    /// An error fails one test; the others still run.
    fn record(&mut self, name: impl Display, verdict: crate::Result<Verdict>) -> io::Result<()> {
        let (count, line) = match verdict.unwrap_or_else(|error| Verdict::Failed(error.to_string()))
        {
            Verdict::Passed => (&mut self.passed, format!("Passed {name}!")),
            Verdict::Failed(why) => (&mut self.failed, format!("Failed {name}: {why}")),
            Verdict::Skipped(why) => (&mut self.skipped, format!("Skipped {name}: {why}")),
        };
        *count += 1;
        print(line)
    }

    fn finish(self) -> anyhow::Result<()> {
        let Self { passed, failed, skipped } = self;
        let aside = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        print(format_args!("{passed}/{} tests passed{aside}", passed + failed))?;
        if failed > 0 { Err(Reported.into()) } else { Ok(()) }
    }
}

/// A closed pipe stops the report but not the tests, so that the exit code stays true.
fn print(line: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
