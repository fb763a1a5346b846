//! `sdtw map`.

use std::path::PathBuf;
use std::time::Instant;

use crate::Shard;
use crate::io::Output;
use crate::nanopore::{Call, Genome, MapOptions, Mapper, Model, Pore, ReadFiles, Reference};
use anyhow::{Context, bail};
use clap::builder::{PossibleValue, TypedValueParser};

use super::common::{EngineArgs, note, one_of, usage_error, with_progress_bar};

#[derive(clap::Args)]
pub struct Args {
    /// The genome or transcriptome: FASTA, plain or gzipped
    reference: PathBuf,
    /// SLOW5, BLOW5 or POD5 files, or folders that hold them
    #[arg(required = true)]
    reads: Vec<PathBuf>,
    /// Write the PAF to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The chemistry [default: from the header of the reads]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = pore_parser())]
    pore: Option<Pore>,
    /// A table of k-mers (5' to 3') and their levels, in place of the built-in one
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Stringency: about this share of foreign reads is placed, at most; inf places every read
    #[arg(long, value_name = "E", default_value_t = MapOptions::MAX_EVALUE)]
    max_evalue: f64,
    /// Events in a read's first query [default: 64 to 192, by the size of the reference]
    #[arg(long, value_name = "N")]
    query_events: Option<usize>,
    /// Map only part I (from 0) of N; the parts in order are the whole output
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    events: EventArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Event detection")]
struct EventArgs {
    /// Samples on each side of a boundary that are compared [default: DNA 3, rna002 10, rna004 7]
    #[arg(long, value_name = "N")]
    event_window: Option<usize>,
    /// The t-statistic that makes a boundary [default: DNA 2.5, RNA 3]
    #[arg(long, value_name = "T")]
    event_threshold: Option<f32>,
    /// Join neighbouring events closer than this many standard deviations [default: 0.3]
    #[arg(long, value_name = "D")]
    event_merge: Option<f32>,
}

fn pore_parser() -> impl TypedValueParser<Value = Pore> {
    one_of(Pore::ALL.map(|pore| PossibleValue::new(pore.name()).aliases(pore.aliases())))
}

impl Args {
    fn options(&self, pore: Pore) -> anyhow::Result<MapOptions> {
        let mut options = MapOptions::new(pore);
        (options.max_evalue, options.query_events) = (self.max_evalue, self.query_events);
        let events = &mut options.events;
        events.window = self.events.event_window.unwrap_or(events.window);
        events.threshold = self.events.event_threshold.unwrap_or(events.threshold);
        events.merge = self.events.event_merge.unwrap_or(events.merge);
        options.validate().map_err(usage_error)?;
        Ok(options)
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let start = Instant::now();
    let inputs = args.reads.iter().chain([&args.reference]).chain(&args.model);
    super::input::protect_reads(args.output.as_deref(), inputs)?;
    args.engine.limit_threads();
    let genome = Genome::read(&args.reference)?;
    let files = ReadFiles::open(&args.reads, args.shard.unwrap_or(Shard::WHOLE))?;
    let model = args.model.as_deref().map(Model::read).transpose()?;
    let pore = args.pore.map_or_else(|| pore_in_headers(&files, model.as_ref()), Ok)?;
    let options = args.options(pore)?;
    let mut output = Output::create(args.output.as_deref())?;

    let model = model.unwrap_or_else(|| Model::built_in(pore));
    let reference = Reference::new(genome, &model, pore)
        .with_context(|| args.reference.display().to_string())?;
    if let Some(first) = reference.skipped().next() {
        let (count, name) = (reference.skipped().len(), &first.name);
        note(format_args!(
            "note: skipped {count} contig(s) with too few known bases, first {name}"
        ));
    }
    let engine = args.engine.open(Some(reference.core_seconds(files.estimated_reads())))?;
    let mapper = Mapper::new(&engine, &reference, options)?;
    let mut summary = Summary::default();
    with_progress_bar("mapping", |progress| {
        mapper.map_files(&files, progress, |calls| {
            calls.iter().for_each(|call| summary.add(call));
            output.write(|out| calls.iter().try_for_each(|call| writeln!(out, "{call}")))
        })
    })?;
    output.finish()?;
    summary.print(pore, start.elapsed().as_secs_f64());
    Ok(())
}

/// The one pore that every header names.
fn pore_in_headers(files: &ReadFiles, model: Option<&Model>) -> anyhow::Result<Pore> {
    let mut first = None;
    for (path, chemistry) in files.chemistries() {
        let by_model = model.map(|model| Pore::for_model(model.k(), chemistry.is_rna()));
        let path = path.display();
        let Some(pore) = chemistry.pore().or(by_model) else {
            bail!(
                "{path}: the header names {chemistry}, so no built-in model is known to fit; \
                 give --pore r9.4.1, r10.4.1, rna002 or rna004, or a table with --model"
            );
        };
        let (first_path, first_pore) = first.get_or_insert((path.to_string(), pore));
        if pore != *first_pore {
            bail!(
                "{first_path} holds {first_pore} reads and {path} holds {pore} reads; \
                 map them separately, or give --pore if a header is wrong"
            );
        }
    }
    // Files without a run have no reads either, so any pore serves.
    Ok(first.map_or(Pore::R9, |(_, pore)| pore))
}

#[derive(Default)]
struct Summary {
    placed: usize,
    ambiguous: usize,
    foreign: usize,
    too_short: usize,
}

impl Summary {
    const CLEAR_QUALITY: u8 = 10;

    fn add(&mut self, call: &Call) {
        match (&call.place, call.evidence) {
            (Some(place), _) => {
                self.placed += 1;
                self.ambiguous += usize::from(place.quality < Self::CLEAR_QUALITY);
            }
            (None, Some(_)) => self.foreign += 1,
            (None, None) => self.too_short += 1,
        }
    }

    fn print(&self, pore: Pore, seconds: f64) {
        let Self { placed, ambiguous, foreign, too_short } = self;
        let reads = placed + foreign + too_short;
        let (clear, rate) = (Self::CLEAR_QUALITY, reads as f64 / seconds);
        note(format_args!(
            "{reads} {pore} reads in {seconds:.3} s ({rate:.0} a second): {placed} placed \
             ({ambiguous} with mapping quality under {clear}), {foreign} not from this reference, \
             {too_short} too short or flat"
        ));
    }
}
