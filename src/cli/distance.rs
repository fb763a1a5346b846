//! `sdtw distance`.

use std::path::{Path, PathBuf};

use super::common::{CostArgs, EngineArgs, print_note, usage_error, with_progress_bar};
use super::input::{TwoInputArgs, check_paths, file_name};
use crate::distance::DistanceOptions;
use crate::io::{self, Output, Wanted};
use crate::report::matches::Format;
use crate::report::{Caller, Labels};
use crate::request::distance::DistanceRequest;
use crate::{Band, Shard, Signals};

#[derive(clap::Args)]
pub struct Args {
    /// The signals that give the rows (the queries), in any format of `search`; - is standard input
    a: PathBuf,
    /// The signals that give the columns (the reference) [default: A again]
    b: Option<PathBuf>,
    /// How far a path may stray from the diagonal: samples, or a share of the longer length such
    /// as 5% [default: no limit]
    #[arg(long, value_name = "B", allow_hyphen_values = true)]
    band: Option<Band>,
    /// Instead of the matrix, list the K nearest signals to each of A, never itself
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    nearest: Option<usize>,
    /// Z-normalize each signal first
    #[arg(long, value_name = "global", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "global", value_parser = ["global"], hide_possible_values = true)]
    normalize: Option<String>,
    #[command(flatten)]
    costs: CostArgs,
    /// List the warping path of a single pair, or of each neighbour
    #[arg(long)]
    path: bool,
    /// Draw the matrix as a heat map
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// How to write a list [default: tsv, or json for -o FILE.json]
    #[arg(long)]
    format: Option<Format>,
    /// Write here, not to standard output; a matrix is .raw, .npy, .csv, .tsv, .txt or .bin
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Compute part I (from 0) of N of A; the outputs, joined in order, are the whole
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    input: TwoInputArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

/// The signals of a file, and their names if it has any.
type Named = (Signals<'static>, Option<Vec<String>>);

pub fn run(args: Args) -> anyhow::Result<()> {
    let request = args.request();
    request.validate().map_err(usage_error)?;
    args.check_outputs(&request)?;
    args.engine.limit_threads();
    // Opened first, so that a bad path does not cost the whole work.
    let mut output = Output::create(args.output.as_deref())?;

    let (a, b) = args.read()?;
    let names = [&a, b.as_ref().unwrap_or(&a)].map(|(_, names)| names.as_deref());
    let batches = (&a.0, b.as_ref().map(|(signals, _)| signals));
    let values = |signals: &Signals| signals.total_length() * signals.channels();
    let seconds = request.options.core_seconds(values(&a.0), batches.1.map(values), a.0.channels());
    let engine = args.engine.open(Some(seconds))?;
    if request.lists_neighbours() {
        let found = with_progress_bar("comparing", |progress| {
            request.neighbours(&engine, batches, &mut print_note, progress)
        })?;
        output.write(|out| found.write(args.format(), names, out))?;
        return Ok(output.finish()?);
    }
    let labels = args.labels(names);
    let matrix = with_progress_bar("comparing", |progress| {
        request.matrix(&engine, batches, &labels, progress)
    })?;
    let path = args.output.as_deref().unwrap_or(Path::new("-"));
    let whole_rows = request.options.shard.is_first().then(|| a.0.count());
    Ok(io::write_matrix_rows(path, whole_rows, matrix.columns, &matrix.values, matrix.unit)?)
}

impl Args {
    fn request(&self) -> DistanceRequest {
        let Self { costs: CostArgs { cost, penalty }, band, path, nearest, .. } = *self;
        let (normalize, shard) = (self.normalize.is_some(), self.shard.unwrap_or(Shard::WHOLE));
        let options = DistanceOptions { cost, band, normalize, path, shard, ..Default::default() };
        let options = options.with_penalty(penalty);
        DistanceRequest { caller: Caller::Command, options, nearest, plot: self.plot.clone() }
    }

    fn inputs(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        [&self.a].into_iter().chain(&self.b)
    }

    fn format(&self) -> Format {
        self.format.unwrap_or_else(|| Format::of_file(self.output.as_deref()))
    }

    fn check_outputs(&self, request: &DistanceRequest) -> anyhow::Result<()> {
        if !request.lists_neighbours()
            && (self.format.is_some() || matches!(self.format(), Format::Json))
        {
            return Err(usage_error(
                "--format and JSON are for --nearest and --path; a matrix is written as .raw, \
                 .npy, .csv, .tsv, .txt or .bin, by the name after -o",
            ));
        }
        check_paths(self.inputs(), self.output.as_deref(), self.plot.as_deref())
    }

    /// A is read whole even by a shard, which needs its count and, without B, its signals.
    fn read(&self) -> anyhow::Result<(Named, Option<Named>)> {
        let (a, mut b) =
            self.input.read((&self.a, Shard::WHOLE), self.b.as_slice(), [Wanted::Batch; 2])?;
        a.notes.iter().chain(b.iter().flat_map(|input| &input.notes)).for_each(print_note);
        let b = b.pop().map(|input| (input.signals, input.names));
        Ok(((a.signals.expect("it is whole"), a.names), b))
    }

    fn labels(&self, names: [Option<&[String]>; 2]) -> Labels {
        let [queries, references] = names.map(|names| names.unwrap_or_default().to_vec());
        let files: Vec<String> = self.inputs().map(|path| file_name(path)).collect();
        Labels { title: files.join(" against "), queries, references, ..Labels::default() }
    }
}
