//! `sdtw replay`.

use std::cell::Cell;
use std::path::PathBuf;

use super::common::{note, print_note, usage_error, with_progress_bar};
use super::reads::ReadArgs;
use crate::Shard;
use crate::io::Output;
use crate::nanopore::{FlowCell, Mapper};
use crate::report::Caller;
use crate::report::replay::ReplaySummary;
use crate::request::validate_plot;

/// An RNA read has shown little but its adapter and its poly(A) before this many seconds.
const RNA_SECONDS: f64 = 6.0;

#[derive(clap::Args)]
pub struct Args {
    /// Pores that are read at once: 512 on a MinION, 3000 on a PromethION
    #[arg(long, value_name = "N", default_value_t = FlowCell::default().channels)]
    channels: usize,
    /// Seconds of signal that each channel sends at a time
    #[arg(long, value_name = "SECONDS", default_value_t = FlowCell::default().chunk)]
    chunk: f64,
    /// Leave a read undecided after this many chunks
    #[arg(long, value_name = "N", default_value_t = FlowCell::default().max_chunks)]
    max_chunks: usize,
    /// Draw the decisions and the time of each batch in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    reads: ReadArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let flow_cell =
        FlowCell { channels: args.channels, chunk: args.chunk, max_chunks: args.max_chunks };
    flow_cell.validate().map_err(usage_error)?;
    validate_plot(Caller::Command, args.plot.as_deref(), None).map_err(usage_error)?;
    let (files, reference, options) = args.reads.open(Shard::WHOLE, &[args.plot.as_deref()])?;
    if reference.pore().is_rna() && args.chunk * (args.max_chunks as f64) < RNA_SECONDS {
        print_note(format_args!(
            "RNA takes about {RNA_SECONDS} s to decide; raise --chunk or --max-chunks"
        ));
    }
    let mut output = Output::create(args.reads.output.as_deref())?;
    let plot = args.plot.as_deref().map(|path| Output::create(Some(path))).transpose()?;
    // As a live run would, this takes any GPU, however few the reads.
    let mapper = Mapper::new(&args.reads.engine.open(None)?, &reference, options)?;

    let (mut summary, mut damage, share_done) =
        (ReplaySummary::new(flow_cell), files.damage(), Cell::new(0.0));
    let reads = files.undamaged_reads(&mut damage).map(|(read, share)| {
        share_done.set(share);
        read
    });
    summary.batch_seconds = with_progress_bar("replaying", |progress| {
        mapper.replay(flow_cell, reads, |outcome| {
            summary.add(&outcome);
            output.write(|out| writeln!(out, "{outcome}"))?;
            progress.report(share_done.get())
        })
    })?;
    if !damage.is_total() {
        output.finish()?;
        if let Some(mut plot) = plot {
            plot.write(|out| out.write_all(summary.to_svg().as_bytes()))?;
            plot.finish()?;
        }
        note(summary);
    }
    Ok(damage.into_result()?)
}
