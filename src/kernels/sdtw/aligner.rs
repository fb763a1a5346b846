//! The back end of a search. It keeps nothing between calls but memory to reuse: all state is in
//! the handles that it gives out.

use std::sync::OnceLock;

use bytemuck::cast_slice;
use fearless_simd::Level;

use super::gpu::{DeviceCarried, GpuAligner};
use super::loaded::{HostQueries, HostReference};
use super::path::Pair;
use super::simd::{CpuAligner, HostCarried};
use super::{End, Plan, Queries, Reference, Scoring, Span, Sweep, Task, Trace, Traced, shares};
use crate::signals::Samples;
use crate::{Engine, Error, Result, Signals};

/// Tracing fewer cells than this takes a core no longer than a launch takes a GPU.
const CELLS_PER_LAUNCH: usize = 1 << 19;
/// A long trace is serial work, at which a core keeps up with a GPU unless it has more rows than
/// this. So a GPU takes traces of fewer rows only if they are this many times shorter.
const TALL_TRACE: usize = 4096;
const SHORTER_UNLESS_TALL: usize = 64;

/// Runs jobs on the CPU, or on one queue of a GPU.
pub struct Aligner {
    pub cpu: CpuAligner,
    gpu: Option<GpuAligner>,
    /// For tests: whether the GPU also gets traces and paths that are too few to repay a launch.
    pub uses_gpu_for_all: bool,
}

/// What sweeps leave on the back end: columns for later sweeps, and the best end of each block.
pub enum Carried {
    Host(HostCarried),
    Device(DeviceCarried),
}

impl Carried {
    /// For each of the latest sweeps, whether the column that it stored differs from the one before.
    pub fn changed(&mut self) -> Result<Vec<bool>> {
        match self {
            Self::Host(carried) => Ok(std::mem::take(&mut carried.changed)),
            Self::Device(carried) => carried.changed(),
        }
    }
}

impl Aligner {
    pub fn new(engine: &Engine) -> Result<Self> {
        let gpu = engine.gpu().map(GpuAligner::new).transpose()?;
        Ok(Self { cpu: CpuAligner::new(engine, Level::new()), gpu, uses_gpu_for_all: false })
    }

    pub fn is_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    /// Whether the device memory that it keeps for reuse is too little for others to miss.
    pub fn is_light(&self) -> bool {
        self.gpu.as_ref().is_none_or(GpuAligner::is_light)
    }

    /// Whether the [`coarse`](super::coarse) recurrence is much faster than float32 here.
    pub fn coarse_pays(&self) -> bool {
        self.gpu.as_ref().is_none_or(GpuAligner::coarse_pays)
    }

    /// Loads one float32 signal. A GPU keeps it if it has at most `room` values; by default, if it
    /// takes at most a quarter of the memory. Else each launch gets the parts that it needs.
    pub fn load_reference<'a>(
        &self,
        signal: Signals<'a>,
        room: Option<usize>,
    ) -> Result<Reference<'a>> {
        self.load(HostReference::Samples(signal), room)
    }

    /// Loads a reference for the [`coarse`](super::coarse) recurrence.
    pub fn load_reference_codes(&self, words: Vec<u32>) -> Result<Reference<'static>> {
        self.load(HostReference::Codes(words), None)
    }

    fn load<'a>(&self, host: HostReference<'a>, room: Option<usize>) -> Result<Reference<'a>> {
        let mut reference = Reference { host, device: None };
        if let Some(gpu) = &self.gpu {
            reference.device = gpu.load_reference(reference.samples(), room)?;
        }
        Ok(reference)
    }

    /// Loads float32 queries without gaps.
    pub fn load_queries<'a>(&self, given: &'a Signals<'a>) -> Result<Queries<'a>> {
        let samples = Samples { values: given.samples(), channels: given.channels() };
        let device = self.gpu.as_ref().map(|gpu| gpu.load_queries(samples)).transpose()?;
        Ok(Queries { given, host: HostQueries::AsGiven, device })
    }

    /// Loads `words` for the [`coarse`](super::coarse) recurrence, one for each sample of `like`.
    pub fn load_query_codes<'a>(&self, like: &Queries<'a>, words: Vec<u32>) -> Result<Queries<'a>> {
        let samples = Samples { values: cast_slice(&words), channels: 1 };
        let device = self.gpu.as_ref().map(|gpu| gpu.load_queries(samples)).transpose()?;
        Ok(Queries { given: like.given, host: HostQueries::Codes(words), device })
    }

    /// Z-normalizes queries of one channel where they are.
    pub fn normalize(&mut self, queries: &mut Queries) -> Result<()> {
        queries.host = HostQueries::Normalized(OnceLock::new());
        match (&mut self.gpu, &mut queries.device) {
            (Some(gpu), Some(samples)) => gpu.normalize(samples, queries.given),
            _ => queries.on_host(self.cpu.engine()).map(drop),
        }
    }

    /// Shares out `queries` among plans that keep the hardware busy.
    pub fn plan(&self, task: Task, queries: &[u32]) -> Vec<Plan> {
        match &self.gpu {
            Some(gpu) => gpu.plan(task, queries),
            None => self.cpu.plan(task, queries),
        }
    }

    /// Room for `words` words of stored columns, and for `minima` minima.
    pub fn carry(&self, words: usize, minima: usize) -> Result<Carried> {
        Ok(match &self.gpu {
            Some(gpu) => Carried::Device(gpu.carry(words, minima)?),
            None => Carried::Host(HostCarried::new(words, minima)),
        })
    }

    /// Starts `sweeps`, whose blocks have `block` columns, a multiple of [`GRAIN`](super::GRAIN).
    pub fn sweep(
        &mut self,
        task: Task,
        plan: &Plan,
        sweeps: &[Sweep],
        block: usize,
        carried: &mut Carried,
    ) -> Result<()> {
        match (&mut self.gpu, carried) {
            (Some(gpu), Carried::Device(carried)) => gpu.sweep(task, plan, sweeps, block, carried),
            (None, Carried::Host(carried)) => self.cpu.sweep(task, sweeps, block, carried),
            _ => Err(foreign()),
        }
    }

    /// Waits for the sweeps, and gives the first `count` of their minima.
    pub fn minima<'a>(&'a mut self, carried: &'a Carried, count: usize) -> Result<&'a [End]> {
        match (&mut self.gpu, carried) {
            (Some(gpu), Carried::Device(carried)) => gpu.minima(carried, count),
            (None, Carried::Host(carried)) => Ok(&carried.minima[..count]),
            _ => Err(foreign()),
        }
    }

    /// Fills `traced` with every block of every trace, in order.
    pub fn trace(&mut self, task: Task, traces: &[Trace], traced: &mut [Traced]) -> Result<()> {
        let cells = traces.iter().map(|trace| task.rows(trace.query) * trace.columns().len());
        let work = cells.sum::<usize>().saturating_mul(task.rule.channels * task.rule.ways);
        let pays = self.uses_gpu_for_all || work >= CELLS_PER_LAUNCH;
        let Some(gpu) = self.gpu.as_mut().filter(|_| pays) else {
            return self.cpu.trace(task, traces, traced);
        };
        let room = gpu.max_columns(task.rule);
        let is_for_gpu = |trace: &Trace| {
            let is_tall = task.rows(trace.query) > TALL_TRACE;
            trace.columns().len() <= if is_tall { room } else { room / SHORTER_UNLESS_TALL }
        };
        let groups = traces.chunk_by(|a, b| is_for_gpu(a) == is_for_gpu(b));
        shares(traced, groups).try_for_each(|(traces, traced)| match is_for_gpu(&traces[0]) {
            true => gpu.trace(task, traces, traced),
            false => self.cpu.trace(task, traces, traced),
        })
    }

    /// The path of each match, with columns counted from its span's first. `scoring` is the task's.
    ///
    /// A path lies in its span, and leaving out other cells only makes its rivals dearer. So the
    /// span alone gives the same path.
    pub fn paths(
        &mut self,
        task: Task,
        scoring: Scoring,
        spans: &[Span],
    ) -> Result<Vec<Vec<[usize; 2]>>> {
        let cells = spans.iter().map(|span| task.rows(span.query) * span.columns.len());
        let work = cells.sum::<usize>().saturating_mul(task.rule.channels);
        let pays = self.uses_gpu_for_all || work >= CELLS_PER_LAUNCH;
        let (mut paths, level) = (vec![Vec::new(); spans.len()], self.cpu.level);
        if let Some(gpu) = self.gpu.as_mut().filter(|_| pays) {
            gpu.paths(self.cpu.engine(), task, spans, &mut paths)?;
        }
        self.cpu.paths(task, spans, &mut paths, |[query, reference]| {
            Pair { query, reference, scoring, band: None }.path(level, task.meter)
        })?;
        Ok(paths)
    }
}

fn foreign() -> Error {
    Error::Backend("a sweep was given another back end's columns".into())
}
