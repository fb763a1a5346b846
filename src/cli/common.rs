//! Flags and ways of printing that several commands share.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::str::FromStr;
use std::time::{Duration, Instant};

use crate::request::slurm_cpus;
use crate::{Backend, Cost, Engine, EngineOptions, Progress};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};

/// Where a computing command runs.
#[derive(clap::Args)]
#[command(next_help_heading = "Back end")]
pub struct EngineArgs {
    /// Where to run; auto takes the largest GPU that works, and keeps small jobs on the CPU
    #[arg(long, env = "SDTW_BACKEND", default_value = "auto")]
    #[arg(value_parser = one_of::<Backend>(Backend::ALL.map(Backend::name)))]
    backend: Backend,
    /// Which of the visible GPUs, from 0 [default: the largest]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// CPU threads [default: every core that the process may use]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    threads: Option<usize>,
}

/// What a path costs.
#[derive(clap::Args, Clone, Copy)]
pub struct CostArgs {
    /// The cost of pairing two samples
    #[arg(long, default_value = Cost::default().name())]
    #[arg(value_parser = one_of::<Cost>(Cost::ALL.map(Cost::name)))]
    pub cost: Cost,
    /// Added for every step that repeats a sample of either signal
    #[arg(long, value_name = "P", default_value_t = 0.0, allow_negative_numbers = true)]
    pub penalty: f64,
}

/// Which paths are allowed, and what they cost.
#[derive(clap::Args, Clone, Copy)]
pub struct ScoringArgs {
    #[command(flatten)]
    pub costs: CostArgs,
    /// Pair no sample of either signal with more than S of the other; 1 to 4 [default: no limit]
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    pub stretch: Option<usize>,
}

/// Parses one of the library's named values. Help and completions list the `names`.
pub fn one_of<T>(names: impl Into<PossibleValuesParser>) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = crate::Error> + Clone + Send + Sync + 'static,
{
    names.into().try_map(|name| name.parse::<T>())
}

impl EngineArgs {
    /// Limits the whole process to `--threads`. Call it before reading input, which uses them too.
    pub fn limit_threads(&self) {
        if let Some(threads) = self.threads.or_else(slurm_cpus) {
            // This fails only when the pool exists already, from an earlier call.
            let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
        }
    }

    /// For a command that has no GPU code.
    pub fn open_cpu(&self) -> Engine {
        self.limit_threads();
        let engine = Engine::cpu();
        note(format_args!("back end: {engine}"));
        if matches!(self.backend, Backend::Hip | Backend::Cuda) || self.device.is_some() {
            print_note("this command runs on the CPU alone, whichever GPU is asked for");
        }
        engine
    }

    /// Opens the back end and names it on stderr. See [`EngineOptions::core_seconds`].
    pub fn open(&self, core_seconds: Option<f64>) -> crate::Result<Engine> {
        self.limit_threads();
        let options = EngineOptions {
            backend: self.backend,
            device: self.device,
            threads: None,
            core_seconds,
        };
        let engine = Engine::open(&options)?;
        note(format_args!("back end: {engine}"));
        Ok(engine)
    }
}

/// A failure that the command has already explained: exit 1 with no further message.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
pub struct Reported;

/// Wrong usage that clap cannot see: exit 2.
pub fn usage_error(message: impl Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, message).into()
}

/// Prints a line on stderr. Unlike `eprintln!`, it survives a closed pipe.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Prints a remark on a run that goes on.
pub fn print_note(text: impl Display) {
    note(format_args!("note: {text}"));
}

/// Runs `work` under a progress bar that shows only on a terminal, and only on long work.
pub fn with_progress_bar<T>(label: &'static str, work: impl FnOnce(Progress) -> T) -> T {
    // Many, so that the time left is known early in long work.
    const STEPS: f64 = 1e9;
    const DELAY: Duration = Duration::from_millis(500);
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% ({eta} left)");
    let bar = ProgressBar::new(STEPS as u64)
        .with_style(style.expect("the template is valid"))
        .with_message(label);
    let start = Instant::now();
    let result = work(Progress::new(&|share| {
        if share >= 1.0 {
            // Notes may follow.
            bar.finish_and_clear();
        } else if start.elapsed() > DELAY {
            bar.set_position((share * STEPS) as u64);
        }
        ControlFlow::Continue(())
    }));
    bar.finish_and_clear();
    result
}
