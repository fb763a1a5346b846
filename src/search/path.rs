//! Recovers a match's warping path in memory that grows with the query and the path alone.
//!
//! The true path lies inside the match's span, and leaving out other cells only makes its rivals
//! dearer, so the traceback stays the same. A rectangle is halved by finding the row in which the
//! path crosses its middle column, until the parts are small enough to keep every step.

use fearless_simd::Level;

use super::Match;
use crate::Result;
use crate::kernels::sdtw::scalar::{Step, cell};
use crate::kernels::sdtw::simd::{Before, Rectangle};
use crate::kernels::sdtw::{GRAIN, Scoring, Task, Traced};

const INFINITY: f32 = f32::INFINITY;

pub fn recover(
    task: Task,
    scoring: Scoring,
    level: Level,
    found: &Match,
) -> Result<Vec<[usize; 2]>> {
    let query = task.queries.get(found.query);
    let mut up = None;
    let descend = |&q: &f32| {
        let (diagonal, above) = up.map_or((0.0, 0.0), |up| (INFINITY, up));
        *up.insert(cell(scoring, q, task.reference[found.start], diagonal, above, INFINITY).0)
    };
    let first_column: Vec<f32> = query.iter().map(descend).collect();

    let mut tracer = Tracer { task, scoring, level, query, path: Vec::new() };
    let row = tracer.follow([0, found.start + 1], &first_column, found.end)?;
    tracer.path.extend((0..=row).rev().map(|row| [row, found.start]));
    tracer.path.reverse();
    Ok(tracer.path)
}

struct Tracer<'a> {
    task: Task<'a>,
    scoring: Scoring,
    level: Level,
    query: &'a [f32],
    /// From the end backwards.
    path: Vec<[usize; 2]>,
}

impl Tracer<'_> {
    /// Follows the path back from the last cell of the rectangle that begins at `corner`, has the
    /// column `before` it and ends before column `end`. Gives the row in which it reaches `before`.
    fn follow(&mut self, corner: [usize; 2], before: &[f32], end: usize) -> Result<usize> {
        let [top, begin] = corner;
        let (rows, width) = (before.len(), end - begin);
        if width <= 2 * GRAIN || rows <= 32 || rows * width <= 1 << 14 {
            return Ok(self.follow_by_steps(corner, before, end));
        }
        let middle = begin + (width / 2).next_multiple_of(GRAIN);
        let Task { rule, meter, reference, .. } = self.task;
        let query = &self.query[top..top + rows];
        let part = |reference, before| Rectangle {
            query,
            reference,
            rule,
            above: INFINITY,
            before,
            meter,
        };
        let mut between = vec![0.0; rows];
        part(&reference[begin..middle], Before::Column(before)).sweep(
            self.level,
            middle - begin,
            &mut between,
        )?;
        let mut traced = [Traced { origin: 0, cost: 0.0 }];
        part(&reference[middle..end], Before::Column(&between)).trace(self.level, &mut traced)?;
        let crossing = traced[0].origin as usize;

        self.follow([top + crossing, middle], &between[crossing..], end)?;
        self.follow(corner, &before[..=crossing], middle)
    }

    fn follow_by_steps(&mut self, [top, begin]: [usize; 2], before: &[f32], end: usize) -> usize {
        let rows = before.len();
        let mut column = before.to_vec();
        let mut steps = Vec::with_capacity(rows * (end - begin));
        for &r in &self.task.reference[begin..end] {
            let (mut diagonal, mut up) = (INFINITY, INFINITY);
            for (&q, left) in self.query[top..].iter().zip(&mut column) {
                let (total, step) = cell(self.scoring, q, r, diagonal, up, *left);
                steps.push(step);
                (diagonal, up, *left) = (*left, total, total);
            }
        }
        let (mut row, mut columns_left) = (rows - 1, end - begin);
        while columns_left > 0 {
            self.path.push([top + row, begin + columns_left - 1]);
            let step = steps[(columns_left - 1) * rows + row];
            row -= usize::from(step != Step::Left);
            columns_left -= usize::from(step != Step::Up);
        }
        top + row
    }
}
