//! Paths on the device: `hip/sdtw.hip` stores the step into each cell of a span, and `hip/walk.hip`
//! follows those back.

use bytemuck::{Pod, Zeroable};

use super::launch::{Job, Launcher, NONE, Outputs};
use super::variant::{Variant, walk_kernel};
use crate::gpu::{Buffer, Gpu, Launch};
use crate::kernels::sdtw::{Span, Task, cell_before};
use crate::{Engine, Result};

/// Writing out a step of a path takes about as long as sweeping this many cells.
const STEP_WEIGHT: usize = 256;
/// What `hip/walk.hip` writes after the last move.
const END: u8 = 3;

/// `Walk` in `hip/walk.hip`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Walk {
    first_word: u32,
    stride: u32,
    rows: u32,
    columns: u32,
    first_step: u32,
}

pub struct Walker {
    gpu: Gpu,
    walks: Buffer<Walk>,
    moves: Buffer<u32>,
    steps: Buffer<u8>,
    flags: Buffer<u32>,
}

/// The words that the moves of `span` take.
pub fn words(task: Task, variant: &Variant, span: &Span) -> usize {
    task.rows(span.query).div_ceil(variant.rows[0])
        * span.columns.len().next_multiple_of(variant.columns)
}

impl Walker {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            walks: gpu.allocate(0)?,
            moves: gpu.allocate(0)?,
            steps: gpu.allocate(0)?,
            flags: gpu.allocate(0)?,
        })
    }

    pub fn bytes_held(&self) -> usize {
        self.walks.size() + self.moves.size() + self.steps.size() + self.flags.size()
    }

    /// The path of each of `spans`, whose [`words`] must add up to less than 2²⁷.
    pub fn paths(
        &mut self,
        launcher: &mut Launcher,
        host: &Engine,
        task: Task,
        variant: &Variant,
        spans: &[Span],
    ) -> Result<Vec<Vec<[usize; 2]>>> {
        let (mut all_words, mut all_steps) = (0, 0);
        let walks = Vec::from_iter(spans.iter().map(|span| {
            let (rows, columns) = (task.rows(span.query), span.columns.len());
            let walk = Walk {
                first_word: all_words as u32,
                stride: columns.next_multiple_of(variant.columns) as u32,
                rows: rows as u32,
                columns: columns as u32,
                first_step: all_steps as u32,
            };
            all_words += words(task, variant, span);
            all_steps += rows + columns;
            walk
        }));
        self.walks.assign(&walks)?;
        self.moves.reserve(all_words)?;
        self.steps.reserve(all_steps)?;

        let jobs = spans.iter().zip(&walks).map(|(span, walk)| Job {
            query: span.query,
            columns: span.columns.clone(),
            first_report: walk.first_word,
            outside: task.rule.unreached(),
            particulars: [NONE; 2],
        });
        let (reports, lane_rows) = (self.moves.address(0), variant.rows[0]);
        let outputs = Outputs { reports, columns: 0, flags: &mut self.flags, block: 0 };
        launcher.launch(task, variant, lane_rows, jobs, outputs)?;
        // SAFETY: the arguments are those of `walk`. No move leaves a span whose cost is finite,
        // and a path has fewer steps than its span has rows and columns.
        unsafe {
            self.gpu.function(&walk_kernel())?.launch(
                Launch::line(walks.len(), 1),
                &[&self.walks, &(lane_rows as u32), &self.moves, &self.steps],
            )?;
        }
        let steps = self.steps.to_vec(all_steps)?;
        host.share(walks, all_steps * STEP_WEIGHT, |walk| {
            Ok(path_of(walk, &steps[walk.first_step as usize..]))
        })
    }
}

/// The cells that the moves in `steps` lead through, from the first row on.
fn path_of(walk: Walk, steps: &[u8]) -> Vec<[usize; 2]> {
    let mut at = [walk.rows as usize - 1, walk.columns as usize - 1];
    let count = steps.iter().position(|&step| step == END).expect("a walk ends");
    let mut path = vec![at; count + 1];
    for (cell, &step) in path.iter_mut().rev().skip(1).zip(steps) {
        at = cell_before(at, step.into());
        *cell = at;
    }
    path
}
