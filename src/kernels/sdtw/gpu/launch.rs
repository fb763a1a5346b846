//! Launches of `hip/sdtw.hip`, and the memory that launches reuse.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::layout::{Fitter, Size, pack};
use super::reference::Excerpts;
use super::variant::Variant;
use crate::gpu::{Buffer, Gpu, Launch};
use crate::kernels::sdtw::Task;
use crate::{Error, Result};

/// Stands for "no job" and "no column".
pub const NONE: u32 = u32::MAX;
pub const WAVES_PER_BLOCK: usize = 4;

/// A job of any kind, as far as the kernel's `Job` has them in common.
pub struct Job {
    pub query: u32,
    pub columns: Range<usize>,
    pub first_report: u32,
    /// The bits of every cell in the column before, unless that is stored.
    pub outside: u32,
    /// The last two fields of the kernel's `Job`, which differ between kinds.
    pub particulars: [u32; 2],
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
    first_report: u32,
    outside: u32,
    particulars: [u32; 2],
}

/// Where the jobs of a launch leave their results.
pub struct Outputs<'a> {
    /// Device addresses, with room for every place that a job names.
    pub reports: u64,
    pub columns: u64,
    /// Becomes each job's `changed`, then the waves' signals.
    pub flags: &'a mut Buffer<u32>,
    /// The columns of a sweep's blocks.
    pub block: usize,
}

pub struct Launcher {
    gpu: Gpu,
    excerpts: Excerpts,
    jobs: Buffer<DeviceJob>,
    job_of_lane: Buffer<u32>,
    edges: Buffer<u32>,
    /// Host copies, kept so that their pages are mapped only once.
    staged_jobs: Vec<DeviceJob>,
    /// For each number of rows: the job of each lane, and the jobs.
    staged_lanes: Vec<Vec<u32>>,
    sizes: Vec<Vec<Size>>,
}

impl Launcher {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            excerpts: Excerpts::new(gpu)?,
            jobs: gpu.allocate(0)?,
            job_of_lane: gpu.allocate(0)?,
            edges: gpu.allocate(0)?,
            staged_jobs: Vec::new(),
            staged_lanes: Vec::new(),
            sizes: Vec::new(),
        })
    }

    pub fn bytes_held(&self) -> usize {
        self.excerpts.samples.size()
            + self.jobs.size()
            + self.job_of_lane.size()
            + self.edges.size()
    }

    /// Queues `jobs` with at most `preferred` rows a lane, in one launch for each kernel needed.
    pub fn launch(
        &mut self,
        task: Task,
        variant: &Variant,
        preferred: usize,
        jobs: impl Iterator<Item = Job> + Clone,
        outputs: Outputs,
    ) -> Result<()> {
        let queries = task.queries.device.as_deref();
        let queries =
            queries.ok_or_else(|| Error::Backend("the queries are not on a GPU".into()))?;
        let whole = task.reference.device.as_ref();
        if whole.is_none() {
            self.excerpts.fetch(task.reference.samples(), jobs.clone().map(|job| job.columns))?;
        }
        let edge_steps = self.stage(task, variant, preferred, jobs);
        let reference = whole.unwrap_or(&self.excerpts.samples);
        [queries, reference].into_iter().try_for_each(|buffer| buffer.require_on(&self.gpu))?;
        outputs.flags.require_on(&self.gpu)?;

        let (wave, jobs) = (self.gpu.info().target.wave, self.staged_jobs.len());
        let signals: usize = self.staged_lanes.iter().map(|lanes| 1 + lanes.len() / wave).sum();
        self.jobs.assign(&self.staged_jobs)?;
        self.edges.reserve(edge_steps * variant.edge_words())?;
        outputs.flags.reserve(jobs + signals)?;
        outputs.flags.fill(0, jobs + signals, 0)?;

        let mut next_signal = jobs;
        let launches = variant.rows.iter().zip(&self.staged_lanes);
        for (&rows, lanes) in launches.filter(|(_, lanes)| !lanes.is_empty()) {
            let function = self.gpu.function(&variant.kernel(rows))?;
            let waves = lanes.len() / wave;
            self.job_of_lane.assign(lanes)?;
            // SAFETY: the arguments are those of `sdtw` in hip/sdtw.hip. The offsets made here lie
            // in the buffers sized here, and `Outputs` has room for the others.
            unsafe {
                function.launch(
                    Launch::line(waves.div_ceil(WAVES_PER_BLOCK), WAVES_PER_BLOCK * wave),
                    &[
                        &self.jobs,
                        &self.job_of_lane,
                        &narrow(waves),
                        queries,
                        reference,
                        &narrow(task.rule.channels),
                        &task.rule.penalty,
                        &narrow(outputs.block / variant.columns),
                        &outputs.columns,
                        &self.edges,
                        &outputs.flags.address(next_signal),
                        &*outputs.flags,
                        &outputs.reports,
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
        variant: &Variant,
        preferred: usize,
        jobs: impl Iterator<Item = Job>,
    ) -> usize {
        let (wave, kernels) = (self.gpu.info().target.wave, variant.rows.len());
        let mut fitter = Fitter::new(variant, preferred);
        self.staged_jobs.clear();
        self.staged_lanes.resize(kernels.max(self.staged_lanes.len()), Vec::new());
        self.sizes.resize(self.staged_lanes.len(), Vec::new());
        self.sizes.iter_mut().for_each(Vec::clear);
        let tile_shift = variant.columns.ilog2();
        for (job, index) in jobs.zip(0..) {
            let (rows, columns) = (task.rows(job.query), job.columns.len());
            let fit = fitter.fit(rows);
            self.sizes[fit.choice].push(Size::new(index, fit.lanes, columns));
            let reference = match task.reference.device {
                Some(_) => job.columns.start,
                None => self.excerpts.offset(job.columns.start),
            };
            self.staged_jobs.push(DeviceJob {
                query: narrow(task.queries.given.first_sample(job.query as usize)),
                rows: narrow(rows),
                reference: narrow(reference),
                steps: narrow((columns + variant.columns - 1) >> tile_shift),
                first_column: narrow(job.columns.start),
                first_lane: 0,
                edge: 0,
                first_report: job.first_report,
                outside: job.outside,
                particulars: job.particulars,
            });
        }
        let mut most_edge_steps = 0;
        for (sizes, lanes) in self.sizes.iter_mut().zip(&mut self.staged_lanes) {
            let mut edge_steps = 0;
            lanes.clear();
            let waves = pack(wave, sizes, |size, place| {
                lanes.resize(place.first_lane, NONE);
                lanes.resize(place.first_lane + size.lanes as usize, size.job);
                let job = &mut self.staged_jobs[size.job as usize];
                (job.first_lane, job.edge) = (narrow(place.first_lane), narrow(edge_steps));
                edge_steps += if place.is_linked { job.steps as usize } else { 0 };
            });
            lanes.resize(waves * wave, NONE);
            most_edge_steps = most_edge_steps.max(edge_steps);
        }
        most_edge_steps
    }
}

fn narrow(value: usize) -> u32 {
    u32::try_from(value).expect("plans keep offsets within 32 bits")
}
