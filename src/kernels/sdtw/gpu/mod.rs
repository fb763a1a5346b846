//! The host side of `hip/sdtw.hip`, for every vendor.

mod launch;
mod layout;
mod plan;
mod reference;

use launch::{Device, Job, NONE};
use reference::DeviceReference;

use super::{Aligner, Cost, End, Plan, Scoring, Sweep, Swept, Task, Traced, Window};
use crate::gpu::{Gpu, Kernel, Target};
use crate::kernels::normalize::gpu::Normalizer;
use crate::{Result, Signals};

/// Columns of a lane's tile.
const COLUMNS: usize = 8;
/// Steps between two looks at the wave before: each costs a fence, and delays the wave after.
const STEPS_PER_SIGNAL: usize = 32;

#[derive(Clone, Copy)]
enum Pass {
    Sweep { block: usize },
    Trace,
}

fn kernel(pass: Pass, scoring: Scoring, rows: usize) -> Kernel {
    Kernel::new("sdtw.hip", "sdtw")
        .define("ROWS", rows)
        .define("COLUMNS", COLUMNS)
        .define("STEPS_PER_SIGNAL", STEPS_PER_SIGNAL)
        .define("ABSOLUTE", scoring.cost == Cost::Absolute)
        .define("PENALIZED", scoring.penalty > 0.0)
        .define("TRACE", matches!(pass, Pass::Trace))
}

pub(super) fn specialisations(target: &Target) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for (pass, choices) in
        [(Pass::Sweep { block: 0 }, plan::sweep_rows(target)), (Pass::Trace, plan::TRACE_ROWS)]
    {
        for cost in Cost::ALL {
            for penalty in [0.0, 1.0] {
                kernels.extend(
                    choices.iter().map(|&rows| kernel(pass, Scoring { cost, penalty }, rows)),
                );
            }
        }
    }
    kernels
}

pub struct GpuAligner {
    device: Device,
    normalizer: Option<Normalizer>,
}

impl GpuAligner {
    /// Keeps the reference on the device if it has at most `room` samples; by default, if it
    /// takes at most a quarter of the memory.
    pub fn new(gpu: &Gpu, reference: &[f32], room: Option<usize>) -> Result<Self> {
        let room = room.unwrap_or((gpu.info().memory / 16).min(1 << 31));
        let device = Device::new(gpu, DeviceReference::new(gpu, reference, room)?)?;
        Ok(Self { device, normalizer: None })
    }

    /// Copies the queries to the device, for the tasks that follow.
    pub fn load(&mut self, queries: &Signals) -> Result<()> {
        self.device.queries.assign(queries.samples())
    }

    /// Z-normalizes the loaded queries where they are.
    pub fn normalize(&mut self, queries: &Signals) -> Result<()> {
        let normalizer = match &mut self.normalizer {
            Some(normalizer) => normalizer,
            empty => empty.insert(Normalizer::new(&self.device.gpu)?),
        };
        normalizer.run(&mut self.device.queries, queries)
    }

    /// The most columns that one launch takes of a reference that is fed in pieces, or of windows.
    pub fn max_columns(&self) -> usize {
        (self.device.gpu.info().memory / 256).min(1 << 26)
    }

    /// Runs `jobs` in as many launches as they need kernels; gives their `changed` flags and
    /// their `reports` reports.
    fn run(
        &mut self,
        task: Task,
        pass: Pass,
        rows: Option<usize>,
        jobs: Vec<Job>,
        reports: usize,
    ) -> Result<(Vec<bool>, Vec<Traced>)> {
        let device = &mut self.device;
        let info = device.gpu.info();
        let choices = match pass {
            Pass::Sweep { .. } => plan::sweep_rows(&info.target),
            Pass::Trace => plan::TRACE_ROWS,
        };
        let lengths: Vec<usize> = jobs.iter().map(|job| task.rows(job.query)).collect();
        let preferred = rows.unwrap_or_else(|| {
            let columns = jobs.iter().map(|job| job.columns.len()).sum::<usize>() / jobs.len();
            plan::rows_for_launch(info, choices, &lengths, columns)
        });
        device.reference.fetch(task.reference, jobs.iter().map(|job| job.columns.clone()))?;
        device.reports.reserve(reports)?;
        let mut changed = vec![false; jobs.len()];
        for (rows, members) in plan::by_rows(lengths.into_iter(), preferred, choices) {
            device.launch(
                task,
                pass,
                rows,
                members.iter().map(|&member| &jobs[member as usize]),
            )?;
            if matches!(pass, Pass::Sweep { .. }) && jobs.iter().any(|job| job.to != NONE) {
                for (&member, flag) in members.iter().zip(device.changed()?) {
                    changed[member as usize] = flag;
                }
            }
        }
        Ok((changed, device.reports.to_vec(reports)?))
    }
}

impl Aligner for GpuAligner {
    fn plan(&self, task: Task) -> Vec<Plan> {
        let lengths: Vec<usize> =
            (0..task.queries.count() as u32).map(|query| task.rows(query)).collect();
        let max_slab =
            if self.device.reference.is_whole() { usize::MAX } else { self.max_columns() };
        plan::plan(self.device.gpu.info(), &lengths, task.reference.len(), max_slab)
    }

    fn reserve_columns(&mut self, cells: usize) -> Result<()> {
        self.device.columns.reserve(cells)?;
        self.device.columns.fill(0, cells, 0)
    }

    fn sweep(&mut self, task: Task, plan: &Plan, sweeps: &[Sweep], block: usize) -> Result<Swept> {
        let blocks = |sweep: &Sweep| sweep.columns.len().div_ceil(block);
        let mut reports = 0;
        let job = |sweep: &Sweep| Job {
            query: sweep.query,
            columns: sweep.columns.clone(),
            out: next_offset(&mut reports, blocks(sweep)),
            outside: f32::INFINITY,
            from: sweep.from.unwrap_or(NONE),
            to: sweep.to.unwrap_or(NONE),
        };
        let jobs = sweeps.iter().map(job).collect();
        // A few stragglers end sooner when each is spread over more lanes than the plan's.
        let rows = (sweeps.len() * 4 >= plan.queries.len() * plan.pieces).then_some(plan.rows);
        let (changed, reports) = self.run(task, Pass::Sweep { block }, rows, jobs, reports)?;
        task.meter
            .add(sweeps.iter().map(|sweep| task.rows(sweep.query) * sweep.columns.len()).sum())?;

        let begins =
            sweeps.iter().flat_map(|sweep| std::iter::repeat_n(sweep.columns.start, blocks(sweep)));
        let end = |(report, begin): (Traced, usize)| {
            End::new(report.cost, begin + report.origin as usize)
        };
        Ok(Swept { minima: reports.into_iter().zip(begins).map(end).collect(), changed })
    }

    fn trace(&mut self, task: Task, mut windows: &[Window]) -> Result<Vec<Traced>> {
        let mut traced = Vec::new();
        while !windows.is_empty() {
            let (mut columns, mut reports) = (0, 0);
            let room = self.max_columns();
            let job = |window: &Window| Job {
                query: window.query,
                columns: window.columns(),
                out: next_offset(&mut reports, window.ends.len()),
                outside: window.outside(),
                from: (window.ends.start - window.begin) as u32,
                to: (window.ends.end - window.begin) as u32,
            };
            let fitting = windows
                .iter()
                .take_while(|window| next_offset(&mut columns, window.columns().len()) < room);
            let jobs: Vec<Job> = fitting.map(job).collect();
            windows = &windows[jobs.len()..];
            traced.append(&mut self.run(task, Pass::Trace, None, jobs, reports)?.1);
            task.meter.add(0)?;
        }
        Ok(traced)
    }
}

/// Takes `count` places from `used` on, and gives the first.
fn next_offset(used: &mut usize, count: usize) -> usize {
    *used += count;
    *used - count
}
