//! The flags and the set-up that `map` and `replay` share.

use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, bail};
use clap::builder::{PossibleValue, TypedValueParser};

use super::common::{EngineArgs, one_of, print_note, usage_error};
use super::input::{protect_inputs, protect_reads};
use crate::Shard;
use crate::nanopore::{Genome, MapOptions, Model, Pore, ReadFiles, Reference};
use crate::report::notes::skipped_contigs;

#[derive(clap::Args)]
pub struct ReadArgs {
    /// The genome or transcriptome: FASTA, plain or gzipped
    reference: PathBuf,
    /// SLOW5, BLOW5 or POD5 files, or folders that hold them
    #[arg(required = true)]
    reads: Vec<PathBuf>,
    /// Write the PAF to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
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
    #[command(flatten)]
    events: EventArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Event detection")]
struct EventArgs {
    /// Samples on each side of a boundary that are compared [default: DNA 3, rna002 10, rna004 9]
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

impl ReadArgs {
    /// Opens the inputs, once it is clear that neither `-o` nor `other_outputs` would replace one.
    pub fn open(
        &self,
        shard: Shard,
        other_outputs: &[Option<&Path>],
    ) -> anyhow::Result<(ReadFiles, Reference, MapOptions)> {
        self.engine.limit_threads();
        let inputs = || self.reads.iter().chain([&self.reference]).chain(&self.model);
        protect_reads(self.output.as_deref(), inputs())?;
        let mut taken = Vec::from_iter(self.output.as_deref().and_then(|path| absolute(path).ok()));
        for path in other_outputs.iter().flatten() {
            protect_reads(Some(path), inputs())?;
            let whole = absolute(path)?;
            if taken.contains(&whole) {
                return Err(usage_error(format_args!(
                    "{} is given for two outputs",
                    path.display()
                )));
            }
            taken.push(whole);
        }

        let files = ReadFiles::open(&self.reads, shard)?;
        // A shell may be appending standard output to a file in one of the folders.
        protect_inputs(self.output.as_deref(), files.paths())?;
        let model = self.model.as_deref().map(Model::read).transpose()?;
        let pore = self.pore.map_or_else(|| pore_in_headers(&files, model.as_ref()), Ok)?;
        let options = self.options(pore)?;
        let model = model.unwrap_or_else(|| Model::built_in(pore));
        let reference = Reference::new(Genome::read(&self.reference)?, &model, pore)
            .with_context(|| self.reference.display().to_string())?;
        skipped_contigs(&reference).into_iter().chain(passed_over(&files)).for_each(print_note);
        Ok((files, reference, options))
    }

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

/// Notes on what is not mapped although it is not damaged.
fn passed_over(files: &ReadFiles) -> impl Iterator<Item = String> {
    let fast5 = files.fast5_paths().first().map(|first| {
        let (count, first) = (files.fast5_paths().len(), first.display());
        format!("skipped {count} FAST5 file(s), first {first}; `pod5 convert fast5` converts them")
    });
    let copies = files.copies();
    fast5.into_iter().chain(
        (copies > 0).then(|| format!("skipped {copies} read(s) that an earlier file holds too")),
    )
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
