//! `sdtw matrix`.

use std::path::PathBuf;

use crate::Shard;
use crate::io::{Wanted, write_scaled_matrix};
use crate::kernels::matrix::{CORE_SECONDS, Matrix, MatrixOptions, Mode, matrix};
use crate::report::notes;

use super::common::{
    CostArgs, EngineArgs, ScoringArgs, one_of, print_note, usage_error, with_progress_bar,
};
use super::input::{TwoInputArgs, protect_inputs};

#[derive(clap::Args)]
pub struct Args {
    /// One signal, which gives the rows; - is standard input
    query: PathBuf,
    /// One signal, which gives the columns
    reference: PathBuf,
    /// The matrix: .raw, .npy, .csv, .tsv, .txt or .bin; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Whether paths begin at the reference's first sample, or anywhere in it
    #[arg(long, default_value = "global")]
    #[arg(value_parser = one_of::<Mode>(Mode::ALL.map(Mode::name)))]
    mode: Mode,
    #[command(flatten)]
    scoring: ScoringArgs,
    /// Z-normalize both signals first
    #[arg(long)]
    normalize: bool,
    #[command(flatten)]
    input: TwoInputArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let ScoringArgs { costs: CostArgs { cost, penalty }, stretch } = args.scoring;
    let Args { mode, normalize, .. } = args;
    let options = MatrixOptions { mode, cost, stretch, normalize, ..MatrixOptions::default() };
    let options = options.with_penalty(penalty);
    options.validate().map_err(usage_error)?;
    protect_inputs(Some(&args.output), [&args.query, &args.reference])?;
    args.engine.limit_threads();
    let (query, mut references) =
        args.input.read((&args.query, Shard::WHOLE), &[args.reference], [Wanted::One; 2])?;
    query.notes.iter().chain(&references[0].notes).for_each(print_note);
    let (query, reference) = (query.signals.expect("it is whole"), references.remove(0).signals);
    notes::on_gaps(reference.count_gaps(), reference.total_length()).iter().for_each(print_note);
    let engine = args.engine.open(Some(CORE_SECONDS))?;
    let Matrix { rows, columns, values, unit } = with_progress_bar("matrix", |progress| {
        matrix(&engine, &query, &reference, &options, progress)
    })?;
    Ok(write_scaled_matrix(&args.output, rows, columns, &values, unit)?)
}
