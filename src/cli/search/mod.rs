//! `sdtw search`.

mod input;
mod report;

use std::path::{Path, PathBuf};

use crate::io::{self, Input, Output, Part, Plot, ReadOptions, display_name, notes};
use crate::{Cost, Match, SearchOptions, Searcher, Shard, search};
use anyhow::bail;

use super::common::{EngineArgs, note, one_of, usage_error, with_progress_bar};
pub use input::InputArgs;
use report::{Format, Report};

#[derive(clap::Args)]
pub struct Args {
    /// The patterns to find: .raw, .npy, CSV, TSV, plain text, binary, or - for standard input
    queries: PathBuf,
    /// The one signal to search in, in any of those formats
    reference: PathBuf,
    /// Z-normalize each query and the reference first
    #[arg(long)]
    normalize: bool,
    /// The cost of pairing two samples
    #[arg(long, default_value = Cost::default().name())]
    #[arg(value_parser = one_of::<Cost>(Cost::ALL.map(Cost::name)))]
    cost: Cost,
    /// Added for every step that repeats a sample of either signal
    #[arg(long, value_name = "P", default_value_t = 0.0, allow_negative_numbers = true)]
    penalty: f32,
    /// Up to K matches a query, sharing no sample [default: 1, or no limit with --max-cost]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    top: Option<usize>,
    /// Every match that costs X or less
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    max_cost: Option<f32>,
    /// Also give each match's warping path
    #[arg(long)]
    path: bool,
    /// Draw the matches on the reference, and the query warped onto the best one
    #[arg(long, value_name = "FILE.svg", conflicts_with = "shard")]
    plot: Option<PathBuf>,
    /// How to write the results [default: tsv, or json for -o FILE.json]
    #[arg(long)]
    format: Option<Format>,
    /// Write the results here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Search part I (from 0) of N of the queries; the outputs, joined in order, are the whole
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    input: InputArgs,
    /// Like --column, for the queries alone
    #[arg(long, value_name = "NAME|N", help_heading = "Input")]
    query_column: Vec<String>,
    /// Like --column, for the reference alone
    #[arg(long, value_name = "NAME|N", help_heading = "Input")]
    reference_column: Option<String>,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let options = args.search_options();
    options.validate().map_err(usage_error)?;
    args.check_paths()?;
    args.engine.limit_threads();
    // Opened first, so that a bad path does not cost a whole search.
    let mut output = Output::create(args.output.as_deref())?;
    let plot_output = args.plot.as_deref().map(|path| Output::create(Some(path))).transpose()?;

    let shard = args.shard.unwrap_or(Shard::WHOLE);
    let part = args.read_queries(shard)?;
    let reference = args.read_reference()?;
    let query_samples = part.signals.as_ref().map_or(0, |queries| queries.samples().len());
    let seconds = search::core_seconds(query_samples, reference.signals.samples().len());
    let engine = args.engine.open(Some(seconds))?;

    let mut matches: Vec<Match> = Vec::new();
    let mut svg = String::new();
    if let Some(queries) = &part.signals {
        print_notes(notes::on_input(queries, reference.signals.samples(), args.normalize));
        let prepare = if args.normalize { Searcher::normalizing } else { Searcher::new };
        let mut searcher = prepare(&engine, reference.signals)?;
        matches =
            with_progress_bar("searching", |progress| searcher.search(queries, &options, progress))
                .map_err(|error| error.in_part(part.first))?;
        print_notes(notes::on_matches(queries, &matches, &options));
        if plot_output.is_some() {
            let plot = Plot {
                title: args.plot_title(reference.names),
                reference: searcher.reference(),
                queries,
                names: part.names.as_deref(),
                is_normalized: args.normalize,
                matches: &matches,
            };
            svg = plot.to_svg(&engine, &options)?;
        }
    }

    // Before the results, because a closed pipe ends the run.
    if let Some(mut plot_output) = plot_output {
        plot_output.write(|out| out.write_all(svg.as_bytes()))?;
        plot_output.finish()?;
    }
    let report = Report { shard, part: &part, matches: &matches, has_paths: args.path };
    output.write(|out| report.write(args.format(), out))?;
    Ok(output.finish()?)
}

impl Args {
    fn search_options(&self) -> SearchOptions {
        let Self { cost, penalty, top, max_cost, path, .. } = *self;
        SearchOptions { cost, penalty, top, max_cost, path, ..SearchOptions::default() }
    }

    fn format(&self) -> Format {
        let is_json = self.output.as_deref().is_some_and(|path| has_extension(path, "json"));
        self.format.unwrap_or(if is_json { Format::Json } else { Format::Tsv })
    }

    fn check_paths(&self) -> anyhow::Result<()> {
        if self.queries == Path::new("-") && self.reference == Path::new("-") {
            return Err(usage_error("only one of the two inputs can be standard input"));
        }
        if let Some(plot) = &self.plot {
            if plot.extension().is_some() && !has_extension(plot, "svg") {
                return Err(usage_error("--plot draws SVG; give it a name that ends in .svg"));
            }
            if plot == self.output.as_deref().unwrap_or(Path::new("-")) {
                return Err(usage_error("the plot and the results need a file each"));
            }
        }
        let regular = |path: &PathBuf| path.canonicalize().ok().filter(|path| path.is_file());
        let inputs = [&self.queries, &self.reference].map(regular);
        match self
            .output
            .iter()
            .chain(&self.plot)
            .filter_map(regular)
            .find(|output| inputs.iter().flatten().any(|input| input == output))
        {
            Some(path) => {
                Err(usage_error(format!("{} is an input; write elsewhere", path.display())))
            }
            None => Ok(()),
        }
    }

    fn read_queries(&self, shard: Shard) -> crate::Result<Part> {
        let shared = self.input.options();
        let options = match self.query_column.as_slice() {
            // --column is for the queries alone if the reference has a flag of its own.
            [] => ReadOptions { columns_are_optional: self.reference_column.is_none(), ..shared },
            columns => ReadOptions { columns: columns.to_vec(), ..shared },
        };
        io::read_shard(&self.queries, &options, shard)
    }

    fn read_reference(&self) -> anyhow::Result<Input> {
        let mut options = self.input.options();
        if let Some(column) = &self.reference_column {
            options.columns = vec![column.clone()];
        }
        let reference = io::read(&self.reference, &options)?;
        let count = reference.signals.count();
        if count > 1 {
            bail!(
                "{}: the reference must be one signal (one row or one column), not {count}. Pick a \
                 column with --column, or check that the queries come first",
                display_name(&self.reference).display()
            );
        }
        Ok(reference)
    }

    fn plot_title(&self, reference_names: Option<Vec<String>>) -> String {
        let [queries, reference] = [&self.queries, &self.reference]
            .map(|path| display_name(path).file_name().unwrap_or_default().to_string_lossy());
        let column = reference_names.map(|names| format!(" ({})", names[0])).unwrap_or_default();
        format!("{queries} in {reference}{column}")
    }
}

fn print_notes(notes: Vec<String>) {
    notes.iter().for_each(|text| note(format_args!("note: {text}")));
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
