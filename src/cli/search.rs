//! `sdtw search`.

use std::path::PathBuf;

use super::common::{
    CostArgs, EngineArgs, ScoringArgs, one_of, print_note, usage_error, with_progress_bar,
};
use super::input::{TwoInputArgs, check_paths, file_name};
use crate::io::{Input, Output, Wanted, display_name};
use crate::report::matches::Format;
use crate::report::{Caller, Labels};
use crate::request::normalize::{Normalize, normalization};
use crate::request::search::{Prepared, Queries, SearchRequest};
use crate::{Band, SearchOptions, Shard, Signals, search};

#[derive(clap::Args)]
pub struct Args {
    /// The patterns to find: text, CSV, .raw, .npy, .npz, WAV, binary, or - for standard input
    queries: PathBuf,
    /// The signals to search in, in any of those formats; matches are ranked over all of them
    #[arg(value_name = "REFERENCE", required = true)]
    references: Vec<PathBuf>,
    /// Z-normalize each query, and the reference: as a whole (the default); rolling, each sample
    /// by those around it; or each window of the query's length by itself
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = Normalize::Global.name())]
    #[arg(value_parser = one_of::<Normalize>(Normalize::ALL.map(Normalize::name)))]
    normalize: Option<Normalize>,
    /// The samples around, for --normalize=rolling [default: about twice the query's length]
    #[arg(long, value_name = "W")]
    rolling_window: Option<usize>,
    /// How far a path may stray from the diagonal, for --normalize=window: samples, or a share of
    /// the length such as 5% [default: 10%]
    #[arg(long, value_name = "B", allow_hyphen_values = true)]
    band: Option<Band>,
    #[command(flatten)]
    scoring: ScoringArgs,
    /// Up to K matches a query, sharing no sample [default: 1, or no limit with --max-cost]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    top: Option<usize>,
    /// Every match that costs X or less
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    max_cost: Option<f64>,
    /// Let further matches use N samples at each end of a better one, but never its middle
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    overlap: usize,
    /// Also give each match's warping path
    #[arg(long)]
    path: bool,
    /// Draw the matches on the reference, and the query warped onto the best one
    #[arg(long, value_name = "FILE.svg")]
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
    let request = args.request();
    request.validate().map_err(usage_error)?;
    let normalization =
        normalization(request.caller, args.normalize, args.rolling_window, args.band);
    let normalization = normalization.map_err(usage_error)?;
    request.suits(normalization).map_err(usage_error)?;
    let inputs = args.references.iter().chain([&args.queries]);
    check_paths(inputs, args.output.as_deref(), args.plot.as_deref())?;
    args.engine.limit_threads();
    // Opened first, so that a bad path does not cost a whole search.
    let mut output = Output::create(args.output.as_deref())?;

    let wanted = [Wanted::Batch, Wanted::Recordings];
    let (part, inputs) =
        args.input.read((&args.queries, request.shard()), &args.references, wanted)?;
    part.notes.iter().chain(inputs.iter().flat_map(|input| &input.notes)).for_each(print_note);
    let labels = args.labels(part.names.as_deref(), &inputs);
    let queries = Queries { first: part.first, signals: part.signals };
    let references = args.join(inputs)?;

    let query_samples = queries.signals.as_ref().map_or(0, Signals::total_length);
    let reference_values = references.total_length() * references.channels();
    let engine = args.engine.open(Some(search::core_seconds(query_samples, reference_values)))?;
    let mut prepared = Prepared::new(&engine, references, normalization)?;
    prepared.notes(request.caller).iter().for_each(print_note);
    let found = with_progress_bar("searching", |progress| {
        prepared.search(&queries, &request, &labels, &mut print_note, progress)
    })?;
    output.write(|out| found.write(args.format(), part.names.as_deref(), out))?;
    Ok(output.finish()?)
}

impl Args {
    fn request(&self) -> SearchRequest {
        let ScoringArgs { costs: CostArgs { cost, penalty }, stretch } = self.scoring;
        let Self { top, max_cost, overlap, path, shard, .. } = *self;
        let options =
            SearchOptions { cost, stretch, top, overlap, path, ..SearchOptions::default() };
        SearchRequest {
            caller: Caller::Command,
            options: options.with_amounts(penalty, max_cost),
            shard,
            plot: self.plot.clone(),
        }
    }

    fn format(&self) -> Format {
        self.format.unwrap_or_else(|| Format::of_file(self.output.as_deref()))
    }

    /// The signals of all reference files. Those of a single file stay where they are.
    fn join(&self, inputs: Vec<Input>) -> crate::Result<Signals<'static>> {
        let mut parts: Vec<Signals> = inputs.into_iter().map(|input| input.signals).collect();
        let (first, channels) = (display_name(&self.references[0]).display(), parts[0].channels());
        match parts.iter().zip(&self.references).find(|(part, _)| part.channels() != channels) {
            Some((part, path)) => Err(crate::Error::in_file(
                display_name(path),
                format_args!("it has {} channels, and {first} has {channels}", part.channels()),
            )),
            None if parts.len() == 1 => Ok(parts.remove(0)),
            None => Signals::join(&parts),
        }
    }

    fn labels(&self, query_names: Option<&[String]>, inputs: &[Input]) -> Labels {
        if self.plot.is_none() {
            return Labels::default();
        }
        let first = &inputs[0];
        let mut labels =
            Labels { queries: query_names.unwrap_or_default().to_vec(), ..Labels::default() };
        labels.channels = first.form.channel_names.clone().unwrap_or_default();
        for (input, path) in inputs.iter().zip(&self.references) {
            let name = |signal: usize| match (&input.names, input.signals.count()) {
                (_, 1) => file_name(path),
                (Some(names), _) => names[signal].clone(),
                (None, _) => format!("{} {signal}", file_name(path)),
            };
            labels.references.extend((0..input.signals.count()).map(name));
        }
        let searched = match (&labels.references[..], &first.names) {
            ([file], Some(names)) => format!("{file} ({})", names[0]),
            ([file], None) => file.clone(),
            (several, _) => format!("{} references", several.len()),
        };
        Labels { title: format!("{} in {searched}", file_name(&self.queries)), ..labels }
    }
}
