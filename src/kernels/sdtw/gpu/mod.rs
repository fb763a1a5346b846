//! The host side of `hip/sdtw.hip`, for every vendor.

mod launch;
mod layout;
mod plan;
mod reference;

use launch::{Device, Job, NONE};
use reference::DeviceReference;

use super::{Aligner, CellCost, End, Plan, Rule, Sweep, Task, Traced, Window, count_ends, scratch};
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

impl Pass {
    /// The rows per lane that the kernel is compiled for.
    fn rows(self, target: &Target) -> &'static [usize] {
        match self {
            Self::Sweep { .. } => plan::sweep_rows(target),
            Self::Trace => plan::TRACE_ROWS,
        }
    }
}

fn kernel(pass: Pass, rule: Rule, rows: usize) -> Kernel {
    Kernel::new("sdtw.hip", "sdtw")
        .define("ROWS", rows)
        .define("COLUMNS", COLUMNS)
        // A trace's edges are twice the size, and would take too much shared memory.
        .define("STEPS_PER_SIGNAL", STEPS_PER_SIGNAL >> u32::from(matches!(pass, Pass::Trace)))
        .define("ABSOLUTE", rule.cost != CellCost::Squared)
        .define("PENALIZED", rule.is_penalized())
        .define("TRACE", matches!(pass, Pass::Trace))
        .define("COARSE", rule.cost == CellCost::Coarse)
}

/// Whether the coarse recurrence is much faster than float32 on `target`. It takes Hopper's packed
/// minimum of three; AMD's packed instructions would save one in eight.
pub fn coarse_pays(target: &Target) -> bool {
    target.arch == "sm_90"
}

pub(super) fn specialisations(target: &Target) -> Vec<Kernel> {
    let sweep = Pass::Sweep { block: 0 };
    let exact =
        [CellCost::Squared, CellCost::Absolute].map(|cost| [(sweep, cost), (Pass::Trace, cost)]);
    // `check` runs the coarse kernel even where a search would not.
    let coarse = [(sweep, CellCost::Coarse)];
    let mut kernels = Vec::new();
    for (pass, cost) in exact.into_iter().flatten().chain(coarse) {
        for penalty in [0.0, 1.0] {
            kernels.extend(
                pass.rows(target).iter().map(|&rows| kernel(pass, Rule { cost, penalty }, rows)),
            );
        }
    }
    kernels
}

pub struct GpuAligner {
    device: Device,
    normalizer: Option<Normalizer>,
    minima: Vec<End>,
}

impl GpuAligner {
    /// Keeps the reference on the device if it has at most `room` samples; by default, if it
    /// takes at most a quarter of the memory.
    pub fn new(gpu: &Gpu, reference: &[f32], room: Option<usize>) -> Result<Self> {
        let room = room.unwrap_or((gpu.info().memory / 16).min(1 << 31));
        let device = Device::new(gpu, DeviceReference::new(gpu, reference, room)?)?;
        Ok(Self { device, normalizer: None, minima: Vec::new() })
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

    /// The rows per lane for `count` jobs that no plan has foreseen.
    fn rows_for(
        &self,
        task: Task,
        pass: Pass,
        count: usize,
        job: impl Fn(usize) -> (u32, usize),
    ) -> usize {
        let info = self.device.gpu.info();
        let columns = (0..count).map(|index| job(index).1).sum::<usize>() / count;
        plan::rows_for_launch(
            info,
            pass.rows(&info.target),
            count,
            |index| task.rows(job(index).0),
            columns,
        )
    }
}

impl Aligner for GpuAligner {
    fn plan(&self, task: Task, queries: &[u32]) -> Vec<Plan> {
        let max_slab =
            if self.device.reference.is_whole() { usize::MAX } else { self.max_columns() };
        let length = |query| task.rows(query);
        plan::plan(self.device.gpu.info(), queries, length, task.reference.len(), max_slab)
    }

    fn reserve_columns(&mut self, cells: usize) -> Result<()> {
        self.device.columns.reserve(cells)?;
        self.device.columns.fill(0, cells, 0)
    }

    fn reserve_minima(&mut self, count: usize) -> Result<()> {
        self.device.minima.reserve(count)
    }

    fn sweep(&mut self, task: Task, plan: &Plan, sweeps: &[Sweep], block: usize) -> Result<()> {
        let pass = Pass::Sweep { block };
        // A few stragglers end sooner when each is spread over more lanes than the plan's.
        let rows = match sweeps.len() * 4 < plan.queries.len() * plan.pieces {
            true => self.rows_for(task, pass, sweeps.len(), |index| {
                (sweeps[index].query, sweeps[index].columns.len())
            }),
            false => plan.rows,
        };
        let job = |sweep: &Sweep| Job {
            query: sweep.query,
            columns: sweep.columns.clone(),
            out: sweep.out,
            outside: task.rule.unreached(),
            from: sweep.from.unwrap_or(NONE),
            to: sweep.to.unwrap_or(NONE),
        };
        self.device.launch(task, pass, rows, sweeps.iter().map(job))?;
        task.meter
            .add(sweeps.iter().map(|sweep| task.rows(sweep.query) * sweep.columns.len()).sum())
    }

    fn changed(&mut self) -> Result<Vec<bool>> {
        self.device.changed()
    }

    fn minima(&mut self, count: usize) -> Result<&[End]> {
        let minima = scratch(&mut self.minima, count);
        self.device.minima.read(0, minima)?;
        Ok(minima)
    }

    fn trace(
        &mut self,
        task: Task,
        mut windows: &[Window],
        mut traced: &mut [Traced],
    ) -> Result<()> {
        while !windows.is_empty() {
            let count = running_sum(windows, |window| window.columns().len())
                .take_while(|&(before, _)| before < self.max_columns())
                .count();
            let part = windows.split_off(..count).expect("no more than there are");
            let own =
                traced.split_off_mut(..count_ends(part)).expect("there is room for every end");
            let job = |(out, window): (usize, &Window)| Job {
                query: window.query,
                columns: window.columns(),
                out: out as u32,
                outside: window.outside(),
                from: (window.ends.start - window.begin) as u32,
                to: (window.ends.end - window.begin) as u32,
            };
            let rows = self.rows_for(task, Pass::Trace, count, |index| {
                (part[index].query, part[index].columns().len())
            });
            self.device.traced.reserve(own.len())?;
            self.device.launch(
                task,
                Pass::Trace,
                rows,
                running_sum(part, |window| window.ends.len()).map(job),
            )?;
            self.device.traced.read(0, own)?;
            task.meter.add(0)?;
        }
        Ok(())
    }
}

/// Each window with the sum of `size` over those before it.
fn running_sum(
    windows: &[Window],
    size: fn(&Window) -> usize,
) -> impl Iterator<Item = (usize, &Window)> + Clone {
    windows
        .iter()
        .scan(0, move |sum, window| Some((std::mem::replace(sum, *sum + size(window)), window)))
}
