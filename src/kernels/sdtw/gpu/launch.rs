//! Launches of `hip/sdtw.hip`, and the device memory that launches reuse.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::layout::{Fitter, Layout};
use super::reference::DeviceReference;
use super::{COLUMNS, Pass, kernel};
use crate::Result;
use crate::gpu::{Buffer, Gpu, Launch};
use crate::kernels::sdtw::{End, Task, Traced};

/// Stands for "no job" and "no column".
pub const NONE: u32 = u32::MAX;
const WAVES_PER_BLOCK: usize = 4;

/// A job as sweeps and traces describe it. The last four fields are those of the kernel's `Job`.
pub struct Job {
    pub query: u32,
    pub columns: Range<usize>,
    pub out: u32,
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
    first_column: u32,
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
    pub minima: Buffer<End>,
    pub traced: Buffer<Traced>,
    jobs: Buffer<DeviceJob>,
    job_of_lane: Buffer<u32>,
    edges: Buffer<u32>,
    /// Each job's `changed`, then the waves' signals.
    flags: Buffer<u32>,
    /// Host copies, kept so that their pages are mapped only once.
    staged_jobs: Vec<DeviceJob>,
    /// The job of each lane, for each number of rows.
    staged_lanes: Vec<Vec<u32>>,
}

impl Device {
    pub fn new(gpu: &Gpu, reference: DeviceReference) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            reference,
            queries: gpu.allocate(0)?,
            columns: gpu.allocate(0)?,
            minima: gpu.allocate(0)?,
            traced: gpu.allocate(0)?,
            jobs: gpu.allocate(0)?,
            job_of_lane: gpu.allocate(0)?,
            edges: gpu.allocate(0)?,
            flags: gpu.allocate(0)?,
            staged_jobs: Vec::new(),
            staged_lanes: Vec::new(),
        })
    }

    /// Queues `jobs` with at most `preferred` rows a lane, in one launch for each kernel that they
    /// need. Their stored columns and their results must have been reserved.
    pub fn launch(
        &mut self,
        task: Task,
        pass: Pass,
        preferred: usize,
        jobs: impl Iterator<Item = Job> + Clone,
    ) -> Result<()> {
        self.reference.fetch(task.reference, jobs.clone().map(|job| job.columns))?;
        let target = &self.gpu.info().target;
        let (wave, choices) = (target.wave, pass.rows(target));
        let edge_steps = self.stage(task, Fitter::new(choices, preferred), choices.len(), jobs);
        let (reports, words_per_cell, steps_per_block) = match pass {
            Pass::Sweep { block } => (self.minima.address(0), 1, narrow(block / COLUMNS)),
            Pass::Trace => (self.traced.address(0), 2, 0),
        };
        let jobs = self.staged_jobs.len();
        let signals: usize = self.staged_lanes.iter().map(|lanes| 1 + lanes.len() / wave).sum();
        self.jobs.assign(&self.staged_jobs)?;
        self.edges.reserve(edge_steps * COLUMNS * words_per_cell)?;
        self.flags.reserve(jobs + signals)?;
        self.flags.fill(0, jobs + signals, 0)?;

        let mut next_signal = jobs;
        for (&rows, lanes) in
            choices.iter().zip(&self.staged_lanes).filter(|(_, lanes)| !lanes.is_empty())
        {
            let function = self.gpu.function(&kernel(pass, task.rule, rows))?;
            let waves = lanes.len() / wave;
            self.job_of_lane.assign(lanes)?;
            // SAFETY: the arguments are those of `sdtw` in hip/sdtw.hip. The offsets made here lie
            // in the buffers sized here; the caller has sized the others for `out`, `from` and `to`.
            unsafe {
                function.launch(
                    Launch::line(waves.div_ceil(WAVES_PER_BLOCK), WAVES_PER_BLOCK * wave),
                    &[
                        &self.jobs,
                        &self.job_of_lane,
                        &narrow(waves),
                        &self.queries,
                        self.reference.samples(),
                        &task.rule.penalty,
                        &steps_per_block,
                        &self.columns,
                        &self.edges,
                        &self.flags.address(next_signal),
                        &self.flags,
                        &reports,
                    ],
                )?;
            }
            next_signal += 1 + waves;
        }
        Ok(())
    }

    /// Lays the jobs out on the host, and gives the steps of edge that a launch needs at most.
    fn stage(
        &mut self,
        task: Task,
        mut fitter: Fitter,
        kernels: usize,
        jobs: impl Iterator<Item = Job>,
    ) -> usize {
        let wave = self.gpu.info().target.wave;
        let mut launches: Vec<_> = (0..kernels).map(|_| (Layout::new(wave), 0)).collect();
        self.staged_jobs.clear();
        self.staged_lanes.resize(kernels.max(self.staged_lanes.len()), Vec::new());
        self.staged_lanes.iter_mut().for_each(Vec::clear);
        for (job, index) in jobs.zip(0..) {
            let samples = task.queries.range(job.query as usize);
            let (fit, steps) = (fitter.fit(samples.len()), job.columns.len().div_ceil(COLUMNS));
            let ((layout, edge_steps), lanes) =
                (&mut launches[fit.choice], &mut self.staged_lanes[fit.choice]);
            let place = layout.place(fit.lanes, job.columns.len());
            lanes.resize(place.first_lane, NONE);
            lanes.resize(place.first_lane + fit.lanes, index);
            self.staged_jobs.push(DeviceJob {
                query: narrow(samples.start),
                rows: narrow(samples.len()),
                reference: narrow(self.reference.offset(job.columns.start)),
                steps: narrow(steps),
                first_column: narrow(job.columns.start),
                first_lane: narrow(place.first_lane),
                edge: narrow(*edge_steps),
                out: job.out,
                outside: job.outside,
                from: job.from,
                to: job.to,
            });
            *edge_steps += if place.is_linked { steps } else { 0 };
        }
        for lanes in &mut self.staged_lanes {
            lanes.resize(lanes.len().next_multiple_of(wave), NONE);
        }
        launches.iter().map(|&(_, edge_steps)| edge_steps).max().unwrap_or(0)
    }

    /// For each of the latest jobs, whether it changed the column that it stored.
    pub fn changed(&self) -> Result<Vec<bool>> {
        Ok(self.flags.to_vec(self.staged_jobs.len())?.into_iter().map(|flag| flag != 0).collect())
    }
}

fn narrow(value: usize) -> u32 {
    u32::try_from(value).expect("plans keep offsets within 32 bits")
}
