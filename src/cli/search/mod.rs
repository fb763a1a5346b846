//! `sdtw search`.

mod report;

use std::path::{Path, PathBuf};

use crate::io::{Output, Plot, Wanted, display_name, notes};
use crate::{Cost, Match, SearchOptions, Searcher, Shard, search};

use super::common::{EngineArgs, note, one_of, usage_error, with_progress_bar};
use super::input::{TwoInputArgs, protect_inputs};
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
    input: TwoInputArgs,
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
    let (references, wanted) = ([args.reference.clone()], [Wanted::Batch, Wanted::Recordings]);
    let (part, mut references) = args.input.read((&args.queries, shard), &references, wanted)?;
    let reference = references.remove(0);
    print_notes([&part.notes[..], &reference.notes].concat());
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
        if let Some(plot) = &self.plot {
            if plot.extension().is_some() && !has_extension(plot, "svg") {
                return Err(usage_error("--plot draws SVG; give it a name that ends in .svg"));
            }
            if plot == self.output.as_deref().unwrap_or(Path::new("-")) {
                return Err(usage_error("the plot and the results need a file each"));
            }
        }
        let inputs = [&self.queries, &self.reference];
        self.plot.iter().try_for_each(|plot| protect_inputs(Some(plot), inputs))?;
        protect_inputs(self.output.as_deref(), inputs)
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
