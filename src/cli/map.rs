//! `sdtw map`.

use std::path::PathBuf;
use std::time::Instant;

use super::common::{note, usage_error, with_progress_bar};
use super::reads::ReadArgs;
use crate::Shard;
use crate::io::Output;
use crate::nanopore::{Call, MapOptions, Mapper, Pore};
use crate::report::Caller;
use crate::request::coverage::CoverageFiles;
use crate::request::validate_plot;

#[derive(clap::Args)]
pub struct Args {
    /// Name up to N rival places of a read, in rows tagged tp:A:S
    #[arg(long, value_name = "N", default_value_t = 0)]
    secondary: usize,
    /// Add the samples of each base, as the ss tag that squigualiser reads
    #[arg(long)]
    align: bool,
    /// Write the reads, bases and mean depth of each contig to this file
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Draw the coverage in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Map only part I (from 0) of N; the parts in order are the whole output
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    reads: ReadArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let start = Instant::now();
    let (summary, plot) = (args.summary.as_deref(), args.plot.as_deref());
    validate_plot(Caller::Command, plot, args.shard).map_err(usage_error)?;
    let (files, reference, options) =
        args.reads.open(args.shard.unwrap_or(Shard::WHOLE), &[summary, plot])?;
    let options = MapOptions { secondary: args.secondary, align: args.align, ..options };
    let mut output = Output::create(args.reads.output.as_deref())?;
    let mut coverage = CoverageFiles::create(reference.contigs(), summary, plot)?;

    let engine = args.reads.engine.open(Some(reference.core_seconds(files.estimated_reads())))?;
    let mapper = Mapper::new(&engine, &reference, options)?;
    let mut counts = Counts::default();
    let damage = with_progress_bar("mapping", |progress| {
        mapper.map_undamaged(&files, progress, |calls| {
            for call in calls {
                counts.add(call);
                coverage.add(call);
            }
            output.write(|out| calls.iter().try_for_each(|call| writeln!(out, "{call}")))
        })
    })?;
    if !damage.is_total() {
        output.finish()?;
        coverage.finish()?;
        counts.print(reference.pore(), start.elapsed().as_secs_f64());
    }
    Ok(damage.into_result()?)
}

#[derive(Default)]
struct Counts {
    placed: usize,
    ambiguous: usize,
    foreign: usize,
    too_short: usize,
}

impl Counts {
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
