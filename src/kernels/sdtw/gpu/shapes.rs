//! Launch shapes that are worth timing beside the planner's choice.

use super::plan::Planner;
use super::variant::Variant;
use crate::gpu::Gpu;
use crate::kernels::sdtw::{Rule, Scoring};

/// Shorter strips than the tallest few never win on a full device.
const TALLEST: usize = 5;

/// What a plan chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchShape {
    /// Rows per lane.
    pub rows: usize,
    /// Pieces of the reference.
    pub pieces: usize,
}

/// The planner's choice for `count` plain queries of one `length`, and then its rivals.
pub fn launch_shapes(gpu: &Gpu, count: usize, length: usize, columns: usize) -> Vec<LaunchShape> {
    let plan = |variant: &Variant| {
        let plans =
            Planner::new(gpu, variant).plan(&vec![0; count], |_| length, columns, usize::MAX);
        LaunchShape { rows: plans[0].rows, pieces: plans[0].pieces }
    };
    let variant = Variant::sweep(Rule::new(Scoring::default(), 1), &gpu.info().target);
    let mut shapes = vec![plan(&variant)];
    for &rows in variant.rows.iter().rev().take(TALLEST) {
        let mut only = variant.clone();
        only.rows.retain(|&each| each == rows || each == variant.rows[0]);
        let best = plan(&only);
        for pieces in [best.pieces.div_ceil(2), best.pieces, 2 * best.pieces] {
            let shape = LaunchShape { rows, pieces };
            if best.rows == rows && !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
    }
    shapes
}
