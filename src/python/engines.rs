//! Keeps back ends open between calls: a GPU takes a good part of a second to start.

use std::sync::{Mutex, PoisonError};
use std::{env, process, thread};

use pyo3::prelude::*;

use super::{Keywords, work};
use crate::request::slurm_cpus;
use crate::{Backend, Engine, EngineOptions, Result};

/// Below this, not even a GPU that is open already repays its copies and launches.
const CPU_CORE_SECONDS: f64 = 2e-3;

/// Each engine with the process that opened it: threads do not survive a fork.
static OPEN: Mutex<Vec<(u32, EngineOptions, Engine)>> = Mutex::new(Vec::new());

/// Where a call should run.
pub struct Placement(EngineOptions);

impl Placement {
    pub const CPU: Self = Self(EngineOptions {
        backend: Backend::Cpu,
        device: None,
        threads: None,
        core_seconds: None,
    });

    pub fn on_cpu(threads: Option<usize>) -> Self {
        Self(EngineOptions { threads, ..Self::CPU.0 })
    }

    /// Reads `backend`, `device` and `threads`.
    pub fn new(keywords: &Keywords) -> PyResult<Self> {
        let from_environment =
            || env::var("SDTW_BACKEND").map_or(Ok(Backend::Auto), |it| it.parse());
        Ok(Self(EngineOptions {
            backend: keywords.parse("backend")?.map_or_else(from_environment, Ok)?,
            device: keywords.count("device")?,
            threads: keywords.count("threads")?,
            core_seconds: None,
        }))
    }

    /// See [`EngineOptions::core_seconds`].
    pub fn open(&self, py: Python, core_seconds: Option<f64>) -> PyResult<Engine> {
        let mut options = self.0;
        let may_choose = options.backend == Backend::Auto && options.device.is_none();
        if may_choose && core_seconds.is_some_and(|seconds| seconds < CPU_CORE_SECONDS) {
            options.backend = Backend::Cpu;
        }
        match find(&options) {
            Some(engine) => Ok(engine),
            None => Ok(py.detach(|| work::guard(|| open(options, core_seconds)))?),
        }
    }
}

fn find(options: &EngineOptions) -> Option<Engine> {
    let (engines, process) = (OPEN.lock().unwrap_or_else(PoisonError::into_inner), process::id());
    let found = engines.iter().find(|(owner, key, _)| *owner == process && key == options);
    found.map(|(_, _, engine)| engine.clone())
}

fn open(options: EngineOptions, core_seconds: Option<f64>) -> Result<Engine> {
    // Always a pool of its own: in a forked child, rayon's global one would wait for ever.
    let every_core = || thread::available_parallelism().map_or(1, usize::from);
    let threads = Some(options.threads.or_else(slurm_cpus).unwrap_or_else(every_core));
    let engine = Engine::open(&EngineOptions { threads, core_seconds, ..options })?;
    // That `auto` chose the CPU for this job says nothing about a larger one.
    let key = match engine.gpu() {
        Some(_) => options,
        None => EngineOptions { backend: Backend::Cpu, ..options },
    };
    Ok(find(&key).unwrap_or_else(|| {
        let mut engines = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        engines.push((process::id(), key, engine.clone()));
        engine
    }))
}
