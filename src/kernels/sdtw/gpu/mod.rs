//! The host side of `hip/sdtw.hip`, for every vendor.

mod launch;
mod layout;
mod paths;
mod plan;
mod reference;
mod shapes;
mod variant;

use launch::{Job, Launcher, NONE, Outputs};
use paths::Walker;
use plan::Planner;
pub use shapes::{LaunchShape, launch_shapes};
use variant::Variant;
pub use variant::kernels;

use super::{End, Plan, Rule, Span, Sweep, Task, Trace, Traced, count_blocks};
use crate::gpu::{Buffer, Gpu, Pinned, Pool, Pooled};
use crate::kernels::normalize::gpu::Normalizer;
use crate::signals::Samples;
use crate::{Engine, Result, Signals};

/// A reference stays on the device if it takes at most this share of the memory.
const RESIDENT_SHARE: usize = 4;
/// One launch takes at most this share, and this many values: of a reference that does not stay,
/// of traces, or of moves.
const LAUNCH_SHARE: usize = 64;
const MAX_LAUNCH_VALUES: usize = 1 << 26;
/// An idle aligner holds at most this share of the memory.
const IDLE_SHARE: usize = 100;
/// Sweeps that are this many times fewer than their plan's are planned anew.
const STRAGGLER_RATIO: usize = 4;

/// The device's side of [`Carried`](super::Carried).
pub struct DeviceCarried {
    columns: Pooled<f32>,
    minima: Pooled<End>,
    flags: Pooled<u32>,
    latest_sweeps: usize,
}

impl DeviceCarried {
    pub(super) fn changed(&self) -> Result<Vec<bool>> {
        Ok(self.flags.to_vec(self.latest_sweeps)?.into_iter().map(|flag| flag != 0).collect())
    }
}

pub struct GpuAligner {
    gpu: Gpu,
    launcher: Launcher,
    normalizer: Option<Normalizer>,
    queries: Pool<f32>,
    columns: Pool<f32>,
    minima: Pool<End>,
    flags: Pool<u32>,
    traced: Buffer<Traced>,
    walker: Walker,
    /// Where minima arrive on the host.
    arrived: Option<Pinned<End>>,
}

impl GpuAligner {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            launcher: Launcher::new(gpu)?,
            normalizer: None,
            queries: Pool::new(gpu),
            columns: Pool::new(gpu),
            minima: Pool::new(gpu),
            flags: Pool::new(gpu),
            traced: gpu.allocate(0)?,
            walker: Walker::new(gpu)?,
            arrived: None,
        })
    }

    /// Whether what it keeps for reuse is too little to be missed by others on the device.
    pub(super) fn is_light(&self) -> bool {
        let pools = self.queries.size() + self.columns.size() + self.minima.size();
        let held =
            pools + self.launcher.bytes_held() + self.walker.bytes_held() + self.traced.size();
        held <= self.gpu.info().memory / IDLE_SHARE
    }

    /// It takes Hopper's packed minimum of three; AMD's packed instructions would save one in eight.
    pub(super) fn coarse_pays(&self) -> bool {
        self.gpu.info().target.arch == "sm_90"
    }

    fn values_in(&self, share: usize) -> usize {
        self.gpu.info().memory / share / size_of::<f32>()
    }

    pub(super) fn load_reference(
        &self,
        samples: Samples,
        room: Option<usize>,
    ) -> Result<Option<Buffer<f32>>> {
        let room = room.unwrap_or(self.values_in(RESIDENT_SHARE));
        (samples.values.len() <= room).then(|| reference::upload(&self.gpu, samples)).transpose()
    }

    pub(super) fn load_queries(&self, samples: Samples) -> Result<Pooled<f32>> {
        let values = reference::grouped::<true>(samples, samples.len())?;
        let mut buffer = self.queries.take(values.len())?;
        buffer.write(0, &values)?;
        Ok(buffer)
    }

    pub(super) fn normalize(&mut self, samples: &mut Buffer<f32>, layout: &Signals) -> Result<()> {
        let normalizer = match &mut self.normalizer {
            Some(normalizer) => normalizer,
            empty => empty.insert(Normalizer::new(&self.gpu)?),
        };
        normalizer.lay_out(layout)?;
        normalizer.run(samples)
    }

    /// The most columns that one launch takes of a reference that is fed in parts, or of traces.
    pub(super) fn max_columns(&self, rule: Rule) -> usize {
        self.values_in(LAUNCH_SHARE).min(MAX_LAUNCH_VALUES) / rule.channels.max(rule.ways)
    }

    pub(super) fn plan(&self, task: Task, queries: &[u32]) -> Vec<Plan> {
        let (device, is_resident) = (self.gpu.info(), task.reference.device.is_some());
        let max_slab = if is_resident { usize::MAX } else { self.max_columns(task.rule) };
        let variant = &Variant::sweep(task.rule, &device.target);
        Planner::new(&self.gpu, variant).plan(
            queries,
            |query| task.rows(query),
            task.columns,
            max_slab,
        )
    }

    pub(super) fn carry(&self, words: usize, minima: usize) -> Result<DeviceCarried> {
        let mut columns = self.columns.take(words)?;
        columns.fill(0, words, 0)?;
        let (minima, flags) = (self.minima.take(minima)?, self.flags.take(0)?);
        Ok(DeviceCarried { columns, minima, flags, latest_sweeps: 0 })
    }

    pub(super) fn minima(&mut self, carried: &DeviceCarried, count: usize) -> Result<&[End]> {
        let arrived = match self.arrived.take().filter(|arrived| arrived.len() >= count) {
            Some(arrived) => arrived,
            None => self.gpu.pinned(count)?,
        };
        let arrived = &mut self.arrived.insert(arrived)[..count];
        carried.minima.read(0, arrived)?;
        Ok(arrived)
    }

    pub(super) fn sweep(
        &mut self,
        task: Task,
        plan: &Plan,
        sweeps: &[Sweep],
        block: usize,
        carried: &mut DeviceCarried,
    ) -> Result<()> {
        let device = self.gpu.info();
        let variant = &Variant::sweep(task.rule, &device.target);
        // A few stragglers end sooner when each is spread over more lanes than the plan's.
        let rows = match sweeps.len() * STRAGGLER_RATIO < plan.queries.len() * plan.pieces {
            true => Planner::new(&self.gpu, variant)
                .rows_for_launch(sweeps, |sweep| (task.rows(sweep.query), sweep.columns.len())),
            false => plan.rows,
        };
        let job = |sweep: &Sweep| Job {
            query: sweep.query,
            columns: sweep.columns.clone(),
            first_report: sweep.first_minimum,
            outside: task.rule.unreached(),
            particulars: [sweep.column_in, sweep.column_out].map(|place| place.unwrap_or(NONE)),
        };
        let (reports, columns) = (carried.minima.address(0), carried.columns.address(0));
        let outputs = Outputs { reports, columns, flags: &mut carried.flags, block };
        self.launcher.launch(task, variant, rows, sweeps.iter().map(job), outputs)?;
        carried.latest_sweeps = sweeps.len();
        let cells = sweeps.iter().map(|sweep| task.rows(sweep.query) * sweep.columns.len());
        task.meter.add(cells.sum())
    }

    pub(super) fn trace(
        &mut self,
        task: Task,
        mut traces: &[Trace],
        mut traced: &mut [Traced],
    ) -> Result<()> {
        let (device, room) = (self.gpu.info(), self.max_columns(task.rule));
        let variant = &Variant::trace(task.rule, &device.target);
        let mut flags = self.flags.take(0)?;
        while !traces.is_empty() {
            let columns_before = running_sum(traces, |trace| trace.columns().len());
            let count = columns_before.take_while(|&(before, _)| before < room).count();
            let part = traces.split_off(..count).expect("no more than there are");
            let own = traced.split_off_mut(..count_blocks(part)).expect("every block has room");
            let job = |(first_report, trace): (usize, &Trace)| Job {
                query: trace.query,
                columns: trace.columns(),
                first_report: first_report as u32,
                outside: trace.outside().to_bits(),
                particulars: [trace.ends.start, trace.ends.end]
                    .map(|end| (end - trace.begin) as u32),
            };
            let rows = Planner::new(&self.gpu, variant)
                .rows_for_launch(part, |trace| (task.rows(trace.query), trace.columns().len()));
            self.traced.reserve(own.len())?;
            let outputs = Outputs {
                reports: self.traced.address(0),
                columns: 0,
                flags: &mut flags,
                block: 0,
            };
            let jobs = running_sum(part, |trace| trace.blocks().len()).map(job);
            self.launcher.launch(task, variant, rows, jobs, outputs)?;
            self.traced.read(0, own)?;
            task.meter.add(0)?;
        }
        Ok(())
    }

    /// Fills in the path of each of `spans`, but for those whose moves the device cannot store.
    pub(super) fn paths(
        &mut self,
        host: &Engine,
        task: Task,
        spans: &[Span],
        paths: &mut [Vec<[usize; 2]>],
    ) -> Result<()> {
        let Some(variant) = &Variant::moves(task.rule, &self.gpu.info().target) else {
            return Ok(());
        };
        let (room, words) =
            (self.max_columns(task.rule), |at: usize| paths::words(task, variant, &spans[at]));
        let mut chosen = (0..spans.len()).filter(|&at| words(at) <= room).peekable();
        while chosen.peek().is_some() {
            let (mut part, mut taken) = (Vec::new(), 0);
            while let Some(at) = chosen.next_if(|&at| taken + words(at) <= room) {
                part.push(at);
                taken += words(at);
            }
            let own = Vec::from_iter(part.iter().map(|&at| spans[at].clone()));
            let found = self.walker.paths(&mut self.launcher, host, task, variant, &own)?;
            part.into_iter().zip(found).for_each(|(at, path)| paths[at] = path);
            task.meter.add(0)?;
        }
        Ok(())
    }
}

/// Each trace with the sum of `size` over those before it.
fn running_sum(
    traces: &[Trace],
    size: fn(&Trace) -> usize,
) -> impl Iterator<Item = (usize, &Trace)> + Clone {
    traces
        .iter()
        .scan(0, move |sum, trace| Some((std::mem::replace(sum, *sum + size(trace)), trace)))
}
