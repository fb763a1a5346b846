//! A convoy of spans, which keeps the step into every cell and follows those back.

use fearless_simd::prelude::*;

use super::{CHUNK, Convoy};
use crate::kernels::sdtw::loaded::OnHost;
use crate::kernels::sdtw::simd::tile::{Recurrence, Tiled};
use crate::kernels::sdtw::{Span, Task, cell_before};

/// The moves of spans with this many cells take 4 MB.
pub const MOST_PATH_CELLS: usize = 1 << 20;

/// For cells of one way. Each span comes with the place for its path.
pub struct Paths<'a, 'j> {
    pub task: Task<'a>,
    pub queries: OnHost<'a>,
    pub jobs: &'a mut [(&'j Span, &'j mut Vec<[usize; 2]>)],
}

impl Tiled for Paths<'_, '_> {
    type Output = ();
    const TRACES: bool = true;

    #[inline(always)]
    fn run<S: Simd, R: Recurrence, const W: usize>(self, simd: S) {
        assert!(W == 1, "moves are those of one way");
        let (mut moves, mut backwards) = (Vec::new(), Vec::new());
        for jobs in self.jobs.chunks_mut(S::f32s::LEN) {
            let lanes =
                jobs.iter().map(|(span, _)| (span.query, span.columns.start, f32::INFINITY));
            let mut convoy = Convoy::<S, 1>::new(simd, self.task, self.queries, lanes);
            let width = jobs.iter().map(|(span, _)| span.columns.len()).max().unwrap_or(0);
            let rows = convoy.strips.query.len();
            moves.clear();
            moves.reserve(width.div_ceil(CHUNK) * rows);
            for chunk in (0..width).step_by(CHUNK) {
                convoy.advance::<R, true>(chunk);
                moves.extend_from_slice(&convoy.strips.origins);
            }
            for (lane, (span, path)) in jobs.iter_mut().enumerate() {
                let (mut row, mut column) = (rows - 1, span.columns.len() - 1);
                backwards.clear();
                backwards.push([row, column]);
                while row > 0 {
                    let word = moves[column / CHUNK * rows + row][0].0[0][lane];
                    let step = (word >> (2 * (CHUNK - 1 - column % CHUNK))) & 3;
                    [row, column] = cell_before([row, column], step);
                    backwards.push([row, column]);
                }
                **path = backwards.iter().rev().copied().collect();
            }
        }
    }
}
