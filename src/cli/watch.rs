//! `sdtw watch`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::common::{CostArgs, EngineArgs, ScoringArgs, print_note, usage_error};
use super::input::{TwoInputArgs, protect_inputs};
use crate::io::{Stream, Wanted};
use crate::report::{matches::StreamTable, notes};
use crate::{Match, Progress, Shard, WatchOptions, Watcher};

#[derive(clap::Args)]
#[command(mut_arg("backend", |flag| flag.hide(true)), mut_arg("device", |flag| flag.hide(true)))]
pub struct Args {
    /// The patterns to find, in any format that search reads
    queries: PathBuf,
    /// The stream: a sample on each line, or binary with --dtype [default: standard input]
    #[arg(default_value = "-", hide_default_value = true)]
    file: PathBuf,
    /// Every match that costs X or less
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    max_cost: f64,
    #[command(flatten)]
    scoring: ScoringArgs,
    #[command(flatten)]
    input: TwoInputArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let ScoringArgs { costs: CostArgs { cost, penalty }, stretch } = args.scoring;
    let options = WatchOptions { max_cost: args.max_cost, cost, penalty, stretch };
    options.validate().map_err(usage_error)?;
    protect_inputs(None, [&args.queries, &args.file])?;
    let engine = args.engine.open_cpu();
    let (part, read_options) = args.input.read_queries(
        (&args.queries, Shard::WHOLE),
        std::slice::from_ref(&args.file),
        [Wanted::Batch, Wanted::One],
    )?;
    part.notes.iter().for_each(print_note);
    let queries = part.signals.expect("a file has at least one signal");
    let mut watcher = Watcher::new(&engine, &queries, &options)?;

    let table = StreamTable { names: part.names.as_deref() };
    let print = |matches: &[Match]| print_now(&table.rows(matches));
    print_now(table.header().as_bytes())?;
    let mut stream = Stream::open(&args.file, &read_options, watcher.channels())?;
    stream.notes.iter().for_each(print_note);

    // A fault ends the stream as its end does, so the matches before it are all printed.
    let mut chunk = Vec::new();
    let outcome = loop {
        let mut has_more = stream.read(&mut chunk);
        if let Some((sample, refusal)) = watcher.first_refused(&chunk) {
            chunk.truncate(sample * watcher.channels());
            has_more = Err(refusal);
        }
        print(&watcher.feed(&chunk, Progress::NONE)?)?;
        match has_more {
            Ok(true) if !has_lost_its_reader() => {}
            other => break other,
        }
    };
    let note = notes::on_gaps(watcher.gaps(), watcher.position());
    print(&watcher.finish()?)?;
    note.iter().for_each(print_note);
    Ok(outcome.map(drop)?)
}

fn print_now(rows: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(rows).and_then(|()| out.flush())
}

/// Whether standard output is a closed pipe. Writing would show that, but no match may ever come.
fn has_lost_its_reader() -> bool {
    let mut output = libc::pollfd { fd: libc::STDOUT_FILENO, events: 0, revents: 0 };
    // SAFETY: the one entry is valid for the call, which does not wait.
    unsafe { libc::poll(&mut output, 1, 0) };
    output.revents & (libc::POLLERR | libc::POLLHUP) != 0
}
