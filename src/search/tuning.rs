//! Overrides of what the planners choose, so that small test inputs take every path.

use fearless_simd::Level;

use crate::kernels::sdtw::{Aligner, Plan};

/// None of these may change a result.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tuning {
    pub slab: Option<usize>,
    pub pieces: Option<usize>,
    /// The most rows for each GPU lane.
    pub rows: Option<usize>,
    /// The longest reference that stays on the device.
    pub reference_room: Option<usize>,
    /// Sends any batch that the filter is valid for through it, with this budget of columns.
    pub filter_budget: Option<usize>,
    /// Whether a GPU searches batches side by side.
    pub is_concurrent: Option<bool>,
    /// Whether a GPU takes even the smallest traces and paths.
    pub traces_on_gpu: bool,
    /// How many rolling windows' copies of the reference are searched at once.
    pub copies: Option<usize>,
    /// The CPU's instruction set.
    pub level: Option<Level>,
}

impl Tuning {
    pub fn adjust(&self, aligner: &mut Aligner) {
        aligner.cpu.level = self.level.unwrap_or_else(Level::new);
        aligner.uses_gpu_for_all = self.traces_on_gpu;
    }

    pub fn apply(&self, plan: &mut Plan) {
        plan.slab = self.slab.unwrap_or(plan.slab);
        plan.pieces = self.pieces.unwrap_or(plan.pieces);
        plan.rows = self.rows.unwrap_or(plan.rows);
    }
}
