//! `sdtw diagnose`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use crate::io::Output;
use crate::kernels::Verdict;
use crate::search::trials::{Trial, Workload};
use crate::{Engine, gpu, search};

use super::check::Tally;
use super::common::EngineArgs;
use super::devices;

/// Sets of random inputs for each kernel.
const ROUNDS: u64 = 5;
/// The variables that decide which device and compiler are used. The report shows no others.
const VARIABLES: [&str; 9] = [
    "ROCM_PATH",
    "HIP_PATH",
    "CUDA_HOME",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_XNACK",
    "HIPRTC_COMPILE_OPTIONS_APPEND",
];

#[derive(clap::Args)]
pub struct Args {
    /// Also write the report to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// One round of each test, and a batch too small to time; for an emulated GPU
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let file = args.output.as_deref().map(|path| Output::create(Some(path))).transpose()?;
    args.engine.limit_threads();
    let mut report = Transcript::default();
    describe_machine(&mut report)?;
    writeln!(report, "\nTests")?;
    let mut tally = Tally::new(&mut report);
    match args.engine.open(None) {
        Ok(engine) if engine.gpu().is_some() => try_gpu(&engine, args.quick, &mut tally)?,
        Ok(_) => {
            let why = "it is the CPU; name the GPU's with --backend hip or --backend cuda";
            tally.record("back end", Ok(Verdict::Failed(why.into())))?;
        }
        Err(error) => tally.record("back end", Err(error))?,
    }
    let outcome = tally.finish();
    if let Some(mut file) = file {
        file.write(|out| out.write_all(&report.0))?;
        file.finish()?;
    }
    outcome
}

/// Keeps what it is given, and shows it at once: a GPU's fault may end the process.
#[derive(Default)]
struct Transcript(Vec<u8>);

impl Write for Transcript {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend(bytes);
        match io::stdout().write_all(bytes) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

fn describe_machine(out: &mut dyn Write) -> io::Result<()> {
    let linux = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let (version, arch) = (env!("CARGO_PKG_VERSION"), env::consts::ARCH);
    writeln!(out, "sdtw {version} on {arch}, Linux {}", linux.trim())?;
    for name in VARIABLES {
        if let Some(value) = env::var_os(name) {
            writeln!(out, "{name}={}", value.display())?;
        }
    }
    devices::write(out)
}

fn try_gpu(engine: &Engine, quick: bool, tally: &mut Tally) -> io::Result<()> {
    tally.print(format_args!("back end: {engine}"))?;
    tally.check_kernels(engine, &[], if quick { 1 } else { ROUNDS })?;
    for suite in search::SUITES {
        tally.record(suite.name, suite.run(engine, if quick { 1 } else { suite.gpu_seeds }))?;
    }
    for workload in if quick { Workload::QUICK } else { Workload::FULL } {
        let Workload { queries, length, columns } = workload;
        let name = format!("{queries} × {length} × {columns}");
        tally.print(format_args!("\nQueries × length × reference: {name}"))?;
        let trials = workload.trials(engine);
        if let Ok(trials) = &trials {
            print_trials(trials, tally)?;
        }
        let verdict = |trials: Vec<Trial>| match trials.iter().all(|trial| trial.is_right) {
            true => Verdict::Passed,
            false => Verdict::Failed("a launch shape gave other matches".into()),
        };
        tally.record(name, trials.map(verdict))?;
    }
    // Last, as it provokes errors.
    let fault = engine.gpu().map_or(Ok(None), gpu::check::first_fault);
    let verdict =
        |fault: Option<&str>| fault.map_or(Verdict::Passed, |it| Verdict::Failed(it.into()));
    tally.print("")?;
    tally.record("driver", fault.map(verdict))
}

fn print_trials(trials: &[Trial], tally: &mut Tally) -> io::Result<()> {
    tally.print("  rows  pieces     cells/s  of planned")?;
    for (index, Trial { shape, cells_per_s, is_right }) in trials.iter().enumerate() {
        let (rows, pieces) = (shape.rows, shape.pieces);
        let percent = 100.0 * cells_per_s / trials[0].cells_per_s;
        let planned = if index == 0 { "  planned" } else { "" };
        let wrong = if *is_right { "" } else { "  WRONG" };
        tally.print(format_args!(
            "{rows:6}{pieces:8}{cells_per_s:12.3e}{percent:11.0}%{planned}{wrong}"
        ))?;
    }
    Ok(())
}
