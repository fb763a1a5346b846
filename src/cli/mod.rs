//! The only code that parses flags or prints.

mod bench;
mod check;
mod common;
mod compile;
mod completions;
mod devices;
mod diagnose;
mod dice;
mod distance;
mod eval;
mod input;
mod l2_cache;
mod map;
mod matmul;
mod matrix;
mod normalize;
mod pid_rollout;
mod prepare;
mod reads;
mod replay;
mod search;
mod termination;
mod throughput;
mod watch;

use std::{env, io, process::ExitCode};

use clap::{Parser, Subcommand};

use common::{Reported, note};

/// Exact subsequence dynamic time warping on AMD GPUs, NVIDIA GPUs and CPUs
#[derive(Parser)]
#[command(name = "sdtw", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find where each query fits in a reference
    Search(search::Args),
    /// Report matches in a stream as it arrives
    Watch(watch::Args),
    /// Give the DTW cost of every pair of signals, or each signal's nearest
    Distance(distance::Args),
    /// Place raw nanopore reads on a genome
    Map(map::Args),
    /// Play recorded reads as a flow cell would, to rehearse adaptive sampling
    Replay(replay::Args),
    /// Score mapping calls against a truth PAF
    Eval(eval::Args),
    /// Z-normalize each signal
    Normalize(normalize::Args),
    /// Write the whole cumulative cost matrix
    Matrix(matrix::Args),
    /// Write a random batch for analyse-throughput
    Prepare(prepare::Args),
    /// Time normalization and alignment of the prepared batch
    #[command(aliases = ["analyse_throughput", "analyze-throughput"])]
    AnalyseThroughput(throughput::Args),
    /// Test the kernels on this machine, or run fixture folders
    Check(check::Args),
    /// List what each back end finds, or why it finds nothing
    Devices(devices::Args),
    /// Run every test on a GPU, time launch shapes, and write one report
    Diagnose(diagnose::Args),
    /// Compile the kernels for a GPU that need not be present
    Compile(compile::Args),
    /// Score candidate PID gains on a batch of control loops
    PidRollout(pid_rollout::Args),
    /// The chance that dice total SUM or more, given that one shows V
    Dice(dice::Args),
    /// Multiply float32 matrices, and time it
    Matmul(matmul::Args),
    /// Measure what pinning hot data in L2 gains
    L2Cache(l2_cache::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    // SAFETY: no other thread runs yet.
    unsafe { crate::gpu::reconcile_visible_devices() };
    // CUDA starts sooner with fewer hardware queues than its eight, and a search uses three.
    if env::var_os("CUDA_DEVICE_MAX_CONNECTIONS").is_none() {
        // SAFETY: as above.
        unsafe { env::set_var("CUDA_DEVICE_MAX_CONNECTIONS", "3") };
    }
    let command = Cli::parse().command;
    termination::install();
    let outcome = match command {
        Command::Search(args) => search::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Distance(args) => distance::run(args),
        Command::Map(args) => map::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Normalize(args) => normalize::run(args),
        Command::Matrix(args) => matrix::run(args),
        Command::Prepare(args) => prepare::run(args),
        Command::AnalyseThroughput(args) => throughput::run(args),
        Command::Check(args) => check::run(args),
        Command::Devices(args) => devices::run(args),
        Command::Diagnose(args) => diagnose::run(args),
        Command::Compile(args) => compile::run(args),
        Command::PidRollout(args) => pid_rollout::run(args),
        Command::Dice(args) => dice::run(args),
        Command::Matmul(args) => matmul::run(args),
        Command::L2Cache(args) => l2_cache::run(args),
        Command::Completions(args) => completions::run(args),
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    if is_closed_pipe(&error) {
        return ExitCode::SUCCESS;
    }
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        note(usage.to_string().trim_end());
        return ExitCode::from(2);
    }
    if !error.is::<Reported>() {
        note(format_args!("error: {error:#}"));
    }
    ExitCode::FAILURE
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(crate::Error::Io { cause, .. }) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
