//! One launch of `hip/sdtw.hip`, and the device memory that launches reuse.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::layout::Layout;
use super::reference::DeviceReference;
use super::{COLUMNS, Pass, kernel};
use crate::Result;
use crate::gpu::{Buffer, Gpu, Launch};
use crate::kernels::sdtw::{Task, Traced};

/// Stands for "no job" and "no column".
pub const NONE: u32 = u32::MAX;
const WAVES_PER_BLOCK: usize = 4;

/// A job as sweeps and traces describe it. The last four fields are those of the kernel's `Job`.
pub struct Job {
    pub query: u32,
    pub columns: Range<usize>,
    pub out: usize,
    pub outside: f32,
    pub from: u32,
    pub to: u32,
}

/// `Job` in `hip/sdtw.hip`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DeviceJob {
    query: u32,
    rows: u32,
    reference: u32,
    steps: u32,
    first_lane: u32,
    edge: u32,
    out: u32,
    outside: f32,
    from: u32,
    to: u32,
}

pub struct Device {
    pub gpu: Gpu,
    pub reference: DeviceReference,
    pub queries: Buffer<f32>,
    pub columns: Buffer<f32>,
    /// A sweep's reports have a column where a trace's have an origin.
    pub reports: Buffer<Traced>,
    jobs: Buffer<DeviceJob>,
    job_of_lane: Buffer<u32>,
    edges: Buffer<u32>,
    /// Each job's `changed`, then the waves' signals.
    flags: Buffer<u32>,
    /// Host copies, kept so that their pages are mapped only once.
    staged_jobs: Vec<DeviceJob>,
    staged_lanes: Vec<u32>,
}

impl Device {
    pub fn new(gpu: &Gpu, reference: DeviceReference) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            reference,
            queries: gpu.allocate(0)?,
            columns: gpu.allocate(0)?,
            reports: gpu.allocate(0)?,
            jobs: gpu.allocate(0)?,
            job_of_lane: gpu.allocate(0)?,
            edges: gpu.allocate(0)?,
            flags: gpu.allocate(0)?,
            staged_jobs: Vec::new(),
            staged_lanes: Vec::new(),
        })
    }

    /// Queues `jobs`, whose queries all fit `rows`, whose columns have been fetched, and whose
    /// stored columns and reports have been reserved.
    pub fn launch<'j>(
        &mut self,
        task: Task,
        pass: Pass,
        rows: usize,
        jobs: impl Iterator<Item = &'j Job>,
    ) -> Result<()> {
        let narrow =
            |value: usize| u32::try_from(value).expect("plans keep offsets within 32 bits");
        let wave = self.gpu.info().target.wave;
        let (mut layout, mut edge_steps) = (Layout::new(wave), 0);
        self.staged_jobs.clear();
        self.staged_lanes.clear();
        for (job, index) in jobs.zip(0..) {
            let samples = task.queries.range(job.query as usize);
            let (lanes, steps) =
                (samples.len().div_ceil(rows), job.columns.len().div_ceil(COLUMNS));
            let place = layout.place(lanes, job.columns.len());
            self.staged_lanes.resize(place.first_lane, NONE);
            self.staged_lanes.resize(place.first_lane + lanes, index);
            self.staged_jobs.push(DeviceJob {
                query: narrow(samples.start),
                rows: narrow(samples.len()),
                reference: narrow(self.reference.offset(job.columns.start)),
                steps: narrow(steps),
                first_lane: narrow(place.first_lane),
                edge: narrow(edge_steps),
                out: narrow(job.out),
                outside: job.outside,
                from: job.from,
                to: job.to,
            });
            edge_steps += if place.is_linked { steps } else { 0 };
        }
        let (waves, jobs) = (layout.waves(), self.staged_jobs.len());
        self.staged_lanes.resize(waves * wave, NONE);

        let (words_per_cell, steps_per_block) = match pass {
            Pass::Sweep { block } => (1, narrow(block / COLUMNS)),
            Pass::Trace => (2, 0),
        };
        self.jobs.assign(&self.staged_jobs)?;
        self.job_of_lane.assign(&self.staged_lanes)?;
        self.edges.reserve(edge_steps * COLUMNS * words_per_cell)?;
        self.flags.reserve(jobs + 1 + waves)?;
        self.flags.fill(0, jobs + 1 + waves, 0)?;
        let function = self.gpu.function(&kernel(pass, task.scoring, rows))?;
        // SAFETY: the arguments are those of `sdtw` in hip/sdtw.hip. The offsets made here lie in
        // the buffers sized here; the caller has sized the others for `out`, `from` and `to`.
        unsafe {
            function.launch(
                Launch::line(waves.div_ceil(WAVES_PER_BLOCK), WAVES_PER_BLOCK * wave),
                &[
                    &self.jobs,
                    &self.job_of_lane,
                    &narrow(waves),
                    &self.queries,
                    self.reference.samples(),
                    &task.scoring.penalty,
                    &steps_per_block,
                    &self.columns,
                    &self.edges,
                    &self.flags.address(jobs),
                    &self.flags,
                    &self.reports,
                ],
            )
        }
    }

    /// For each job of the last launch, whether it changed the column that it stored.
    pub fn changed(&self) -> Result<impl Iterator<Item = bool>> {
        Ok(self.flags.to_vec(self.staged_jobs.len())?.into_iter().map(|flag| flag != 0))
    }
}
