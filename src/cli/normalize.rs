//! `sdtw normalize`.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::io::{read, write_like};
use crate::kernels::normalize::{CORE_SECONDS, Moments, normalize};

use super::common::{EngineArgs, as_cell};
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
    let engine = args.engine.open(Some(CORE_SECONDS))?;
    let (normalized, moments) = normalize(&engine, &input.signals)?;
    let report_to: Box<dyn Write> =
        if is_stdout(&args.output) { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    write_like(&args.output, &normalized, &input)?;
    Ok(report(report_to, &moments, input.names.as_deref())?)
}

fn is_stdout(path: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let is_same = identity(path).is_some_and(|file| Some(file) == identity("/dev/stdout".as_ref()));
    path == Path::new("-") || is_same && path != Path::new("/dev/null")
}

fn report(out: impl Write, moments: &[Moments], names: Option<&[String]>) -> io::Result<()> {
    let mut table = csv::WriterBuilder::new().delimiter(b'\t').from_writer(out);
    // The crate's own conversion would hide a closed pipe.
    let cause = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    };
    let header = ["signal", "mu", "sigma"].into_iter().chain(names.map(|_| "name"));
    table.write_record(header).map_err(cause)?;
    for (signal, Moments { mu, sigma }) in moments.iter().enumerate() {
        match names {
            Some(names) => table.serialize((signal, mu, sigma, as_cell(&names[signal]))),
            None => table.serialize((signal, mu, sigma)),
        }
        .map_err(cause)?;
    }
    table.flush()
}
