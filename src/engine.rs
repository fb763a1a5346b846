//! Chooses where work runs: an AMD GPU, an NVIDIA GPU or the CPU.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, str::FromStr};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::gpu::{Gpu, Vendor, choice};
use crate::{Error, Result};

/// Roughly what a GPU's driver takes to start.
const GPU_START_SECONDS: f64 = 0.4;

/// Less work than sweeping this many cells is done before another thread could wake.
pub(crate) const CELLS_PER_THREAD: usize = 1 << 21;
/// Each thread takes about this many runs of items, so that none is left alone with a long one.
const RUNS_PER_THREAD: usize = 64;

/// A back end, or the wish to have one chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// The largest GPU that works, else the CPU. Small jobs stay on the CPU, as do Slurm jobs that
    /// were given no GPU, and any job whose CPU threads outrun the GPU.
    #[default]
    Auto,
    /// An AMD GPU.
    Hip,
    /// An NVIDIA GPU.
    Cuda,
    /// SIMD on every core.
    Cpu,
}

impl Backend {
    /// Every value, in the order that help texts list them.
    pub const ALL: [Self; 4] = [Self::Auto, Self::Hip, Self::Cuda, Self::Cpu];

    /// The name that `--backend` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Hip => "hip",
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
        }
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|backend| backend.name() == name).ok_or_else(|| {
            Error::Input(format!("unknown back end {name:?}; choose auto, hip, cuda or cpu"))
        })
    }
}

/// What [`Engine::open`] should look for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct EngineOptions {
    /// The back end. One asked for by name never falls back to another.
    pub backend: Backend,
    /// Which of the visible GPUs, from 0; by default the largest. Naming one rules out the CPU for
    /// [`Backend::Auto`].
    pub device: Option<usize>,
    /// CPU threads; by default those of rayon's global pool, one for each usable core.
    pub threads: Option<usize>,
    /// A guess at the job's time on one CPU core, by which [`Backend::Auto`] keeps a job that is
    /// too small to repay a GPU's start on the CPU. `None` means large.
    pub core_seconds: Option<f64>,
}

/// What one piece of work has left for the next to reuse.
type Spare = Mutex<Option<Box<dyn Any + Send>>>;

/// An open back end, with the CPU threads that go with it. Clones share both.
#[derive(Clone)]
pub struct Engine {
    gpu: Option<Gpu>,
    pool: Option<Arc<ThreadPool>>,
    /// Only with a GPU.
    spare: Option<Arc<Spare>>,
}

impl Engine {
    /// The CPU back end on rayon's global pool.
    pub fn cpu() -> Self {
        Self { gpu: None, pool: None, spare: None }
    }

    /// Opens the back end that `options` describes.
    pub fn open(options: &EngineOptions) -> Result<Self> {
        let pool = options.threads.map(thread_pool).transpose()?;
        let mut engine = Self { gpu: None, pool, spare: None };
        let open = |vendor| match options.device {
            Some(device) => Gpu::open(vendor, device),
            None => choice::largest_of(vendor),
        };
        let is_small = |seconds| seconds / (engine.threads() as f64) < GPU_START_SECONDS;
        engine.gpu = match (options.backend, options.device) {
            (Backend::Cpu, _) => None,
            (Backend::Hip, _) => Some(open(Vendor::Amd)?),
            (Backend::Cuda, _) => Some(open(Vendor::Nvidia)?),
            (Backend::Auto, Some(device)) => Some(any_gpu(device)?),
            (Backend::Auto, None) if options.core_seconds.is_some_and(is_small) => None,
            (Backend::Auto, None) => choice::faster_than(engine.threads()).ok(),
        };
        engine.spare = engine.gpu.is_some().then(Arc::default);
        Ok(engine)
    }

    /// The GPU, unless this is the CPU back end.
    pub(crate) fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref()
    }

    /// The CPU back end on the same threads.
    pub(crate) fn host(&self) -> Self {
        Self { gpu: None, pool: self.pool.clone(), spare: None }
    }

    /// The same back end and threads, with a queue of its own if it is a GPU.
    pub(crate) fn beside(&self) -> Result<Self> {
        Ok(Self { gpu: self.gpu.as_ref().map(Gpu::beside).transpose()?, ..self.host() })
    }

    /// On a GPU, keeps `value` in place of any other, until the last clone of the engine is gone.
    /// It must not hold such a clone.
    pub(crate) fn keep_spare(&self, value: impl Any + Send) {
        if let Some(spare) = &self.spare {
            *spare.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(value));
        }
    }

    /// Gives back what was kept.
    pub(crate) fn take_spare<T: Any>(&self) -> Option<T> {
        let spare = self.spare.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner).take()?;
        spare.downcast().ok().map(|value| *value)
    }

    /// Which back end this is; never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        match self.gpu.as_ref().map(|gpu| gpu.info().target.vendor) {
            Some(Vendor::Amd) => Backend::Hip,
            Some(Vendor::Nvidia) => Backend::Cuda,
            None => Backend::Cpu,
        }
    }

    /// The GPU's name, or the CPU's threads and instruction set.
    pub fn device_name(&self) -> String {
        match (&self.gpu, self.threads()) {
            (Some(gpu), _) => gpu.info().name.clone(),
            (None, 1) => format!("1 thread, {}", instruction_set()),
            (None, threads) => format!("{threads} threads, {}", instruction_set()),
        }
    }

    /// How many CPU threads parallel work gets.
    pub fn threads(&self) -> usize {
        self.pool
            .as_ref()
            .map_or_else(rayon::current_num_threads, |pool| pool.current_num_threads())
    }

    /// Runs `work` so that its rayon calls use this engine's threads.
    pub(crate) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    /// Maps `work` over `items`, on all threads if that takes as long as sweeping enough `cells`.
    pub(crate) fn share<I: Send, T: Send>(
        &self,
        items: Vec<I>,
        cells: usize,
        work: impl Fn(I) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        if items.len() <= 1 || cells < CELLS_PER_THREAD {
            return items.into_iter().map(work).collect();
        }
        let run = items.len().div_ceil(RUNS_PER_THREAD * self.threads());
        self.install(|| items.into_par_iter().with_max_len(run).map(work).collect())
    }

    /// For tests that need a GPU.
    #[cfg(test)]
    pub(crate) fn first_gpu() -> Self {
        Self::open(&EngineOptions { device: Some(0), ..EngineOptions::default() }).expect("a GPU")
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({})", self.backend().name(), self.device_name())
    }
}

fn thread_pool(threads: usize) -> Result<Arc<ThreadPool>> {
    const MAX_THREADS: usize = 4096;
    if !(1..=MAX_THREADS).contains(&threads) {
        return Err(Error::Input(format!(
            "threads must be from 1 to {MAX_THREADS}, not {threads}"
        )));
    }
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map(Arc::new)
        .map_err(|cause| Error::Backend(format!("cannot start {threads} threads: {cause}")))
}

fn any_gpu(device: usize) -> Result<Gpu> {
    Gpu::open(Vendor::Amd, device).or_else(|amd| {
        Gpu::open(Vendor::Nvidia, device).map_err(|nvidia| {
            Error::Backend(format!("GPU {device} cannot be used.\n{amd}\n{nvidia}"))
        })
    })
}

/// The widest vector instructions that the CPU kernels use on this machine.
pub fn instruction_set() -> &'static str {
    let level = fearless_simd::Level::new();
    #[cfg(target_arch = "x86_64")]
    let sets = [
        (level.as_avx512().is_some(), "AVX-512"),
        (level.as_avx2().is_some(), "AVX2"),
        (level.as_sse2().is_some(), "SSE"),
    ];
    #[cfg(target_arch = "aarch64")]
    let sets = [(level.as_neon().is_some(), "NEON")];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let sets = [(!level.is_fallback(), "SIMD")];
    sets.iter().find(|(present, _)| *present).map_or("no SIMD", |(_, name)| name)
}
