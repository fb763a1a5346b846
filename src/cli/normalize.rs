//! `sdtw normalize`.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::io::{read, write_like};
use crate::kernels::normalize::{CORE_SECONDS, normalize};
use crate::report;

use super::common::{EngineArgs, print_note};
use super::input::InputArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The signals; - is standard input
    #[arg(value_name = "IN")]
    signals: PathBuf,
    /// The normalized signals: .raw, .npy, .csv, .tsv, .txt or .bin; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.engine.limit_threads();
    let input = read(&args.signals, &args.input.options())?;
    input.notes.iter().for_each(print_note);
    let engine = args.engine.open(Some(CORE_SECONDS))?;
    let (normalized, moments) = normalize(&engine, &input.signals)?;
    let report_to: Box<dyn Write> =
        if is_stdout(&args.output) { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    write_like(&args.output, &normalized, &input)?;
    Ok(report::moments::write(&mut BufWriter::new(report_to), &moments, &input)?)
}

fn is_stdout(path: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let is_same = identity(path).is_some_and(|file| Some(file) == identity("/dev/stdout".as_ref()));
    path == Path::new("-") || is_same && path != Path::new("/dev/null")
}
