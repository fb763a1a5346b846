//! The matrix on the CPU. Tiles on one anti-diagonal run side by side. Inside a tile, a vector
//! sweeps a strip of 16 rows, each lane one column behind the lane above:
//!
//! ```text
//! step at which a cell is computed    0 1 2 3 4 ...
//!                                     1 2 3 4 5 ...
//!                                     2 3 4 5 6 ...
//! ```

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::{Job, tiles_on_diagonal};
use crate::kernels::sdtw::{Cost, Scoring};
use crate::{Engine, Progress, Result};

const LANES: usize = 16;
/// A strip's values wait in the first-level cache to be put in rows.
const STRIP_COLUMNS: usize = 256;
const TILE_ROWS: usize = 4 * LANES;
const TILE_COLUMNS: usize = 8 * STRIP_COLUMNS;

/// Fills `values` with the matrix.
pub(super) fn fill(
    engine: &Engine,
    job: Job,
    values: &mut [f32],
    progress: Progress,
) -> Result<()> {
    let (level, width) = (Level::new(), job.reference.len());
    let mut bands: Vec<&mut [f32]> = values.chunks_mut(TILE_ROWS * width).collect();
    let (down, across) = (bands.len(), width.div_ceil(TILE_COLUMNS));
    let mut done = 0;
    for diagonal in 0..down + across - 1 {
        let active = tiles_on_diagonal(diagonal, down, across);
        let tiles: Vec<Tile> = active
            .clone()
            .map(|band| {
                let first = (diagonal - band) * TILE_COLUMNS;
                let columns = first..width.min(first + TILE_COLUMNS);
                let above = match band.checked_sub(1) {
                    Some(band) => with_corner(&bands[band][(TILE_ROWS - 1) * width..], &columns),
                    None => top_edge(job, &columns),
                };
                Tile { first_row: band * TILE_ROWS, columns, above }
            })
            .collect();
        done += tiles.len();
        let run = |(tile, band): (Tile, &mut &mut [f32])| {
            dispatch!(level, simd => tile.fill(simd, job, band));
        };
        let bands = &mut bands[active];
        if tiles.len() == 1 {
            tiles.into_iter().zip(bands).for_each(run);
        } else {
            engine.install(|| tiles.into_par_iter().zip(bands).for_each(run));
        }
        progress.report(done as f64 / (down * across) as f64)?;
    }
    Ok(())
}

/// The cell of `row` before `columns`.
fn before(row: &[f32], columns: &Range<usize>) -> f32 {
    columns.start.checked_sub(1).map_or(f32::INFINITY, |column| row[column])
}

fn with_corner(row: &[f32], columns: &Range<usize>) -> Vec<f32> {
    [&[before(row, columns)], &row[columns.clone()]].concat()
}

fn top_edge(job: Job, columns: &Range<usize>) -> Vec<f32> {
    let mut edge = vec![job.mode.row_above(); 1 + columns.len()];
    if columns.start == 0 {
        edge[0] = 0.0;
    }
    edge
}

struct Tile {
    first_row: usize,
    columns: Range<usize>,
    /// The row above, from the column before the tile on.
    above: Vec<f32>,
}

impl Tile {
    /// `band` is the whole rows that the tile lies in.
    #[inline(always)]
    fn fill<S: Simd>(mut self, simd: S, job: Job, band: &mut [f32]) {
        let width = job.reference.len();
        let mut steps = vec![[0.0; LANES]; self.columns.len().min(STRIP_COLUMNS) + LANES - 1];
        let queries = job.query[self.first_row..].chunks(LANES);
        for (rows, query) in band.chunks_mut(LANES * width).zip(queries) {
            for first in self.columns.clone().step_by(STRIP_COLUMNS) {
                let columns = first..self.columns.end.min(first + STRIP_COLUMNS);
                let (mut q, mut left) = ([0.0; LANES], [0.0; LANES]);
                for (lane, row) in rows.chunks(width).enumerate() {
                    (q[lane], left[lane]) = (query[lane], before(row, &columns));
                }
                let above = &self.above[first - self.columns.start..][..=columns.len()];
                let reference = &job.reference[columns.clone()];
                let steps = &mut steps[..columns.len() + query.len() - 1];
                sweep(simd, job.scoring, q, reference, left, above, steps);
                for (lane, row) in rows.chunks_mut(width).enumerate() {
                    for (cell, step) in row[columns.clone()].iter_mut().zip(&steps[lane..]) {
                        *cell = step[lane];
                    }
                }
            }
            let last_row = &rows[rows.len() - width..];
            self.above[0] = before(last_row, &self.columns);
            self.above[1..].copy_from_slice(&last_row[self.columns.clone()]);
        }
    }
}

/// Leaves the cell of lane `l` and column `j` in `steps[j + l][l]`.
#[inline(always)]
fn sweep<S: Simd>(
    simd: S,
    scoring: Scoring,
    query: [f32; LANES],
    reference: &[f32],
    left: [f32; LANES],
    above: &[f32],
    steps: &mut [[f32; LANES]],
) {
    let q = f32x16::from_slice(simd, &query);
    let lane = f32x16::from_fn(simd, |lane| lane as f32);
    let mut left = f32x16::from_slice(simd, &left);
    let mut diagonal = shift_in(above[0], left);
    let mut r = q;
    for (step, out) in steps.iter_mut().enumerate() {
        // Lanes that are past the last column compute cells that nobody reads.
        let column = step.min(reference.len() - 1);
        r = shift_in(reference[column], r);
        let up = shift_in(above[column + 1], left);
        let best = diagonal.min(left + scoring.penalty).min(up + scoring.penalty);
        let d = q - r;
        let mut total = match scoring.cost {
            Cost::Squared => d.mul_add_precise(d, best),
            Cost::Absolute => d.abs() + best,
        };
        if step < LANES {
            total = lane.simd_le(step as f32).select(total, left);
        }
        total.store_slice(out);
        (diagonal, left) = (up, total);
    }
}

/// Moves each value to the next lane, and puts `first` in lane 0.
#[inline(always)]
fn shift_in<S: Simd>(first: f32, lanes: f32x16<S>) -> f32x16<S> {
    f32x16::splat(lanes.simd, first).slide::<{ LANES - 1 }>(lanes)
}
