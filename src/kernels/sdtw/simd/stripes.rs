//! The general CPU kernel: any rectangle of the matrix, under any scoring.
//!
//! It takes a *stripe* of rows at a time, with one row in each lane of `V` vectors. Each row is
//! one column behind the row above, so the cells of a step do not depend on one another:
//!
//! ```text
//! the step in which a cell is computed    0 1 2 3 4 ...
//!                                         1 2 3 4 5 ...
//!                                         2 3 4 5 6 ...
//! ```
//!
//! Row `i` is in vector `i % V`, lane `N - 1 - i / V` of `N`. So whatever moves down a row moves
//! to the next vector, and only the last vector's lanes have to be shifted.

use std::ops::Range;

use fearless_simd::{Level, prelude::*};

use super::Area;
use super::cell::{Cell, Neighbours, Operands, Origins};
use super::dispatch::{Vectorized, without_calls};
use crate::kernels::sdtw::scratch;

/// A row or a column of cells, with the ways of each side by side.
#[derive(Clone, Default)]
pub struct Edge {
    pub costs: Vec<f32>,
    /// Where each way's path began; empty unless that is wanted.
    pub origins: Vec<u32>,
}

impl Edge {
    pub fn of(costs: Vec<f32>) -> Self {
        Self { costs, origins: Vec::new() }
    }
}

/// Every cell of a rectangle, in the order in which they were computed.
#[derive(Default)]
pub struct Record {
    values: Vec<f32>,
    /// For each row, where way 0 of its first cell is, and how far on the next column is.
    rows: Vec<(usize, usize)>,
    /// How far on a cell's next way is.
    lanes: usize,
}

impl Record {
    #[inline]
    pub fn get(&self, row: usize, column: usize, way: usize) -> f32 {
        let (first, stride) = self.rows[row];
        self.values[first + column * stride + way * self.lanes]
    }

    /// The cost of each cell of `row`, and then arbitrary values.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        let (first, stride) = self.rows[row];
        self.values[first..].iter().copied().step_by(stride)
    }
}

/// One run of the kernel.
pub struct Rectangle<'a> {
    pub area: Area<'a>,
    /// The row above, beginning with the cell before it. It becomes the last row.
    pub row: &'a mut Edge,
    /// The column before. It becomes the last column.
    pub column: &'a mut Edge,
    /// Cells are infinite unless their column less their row is in this range.
    pub band: Option<Range<isize>>,
    pub record: Option<&'a mut Record>,
}

impl Rectangle<'_> {
    pub fn fill(self, level: Level) {
        macro_rules! with {
            ($ways:literal) => {
                match self.row.origins.is_empty() {
                    true => Stripes::<$ways, false>(self).dispatch(level),
                    false => Stripes::<$ways, true>(self).dispatch(level),
                }
            };
        }
        match self.area.rule.ways {
            1 => with!(1),
            2 => with!(2),
            4 => with!(4),
            _ => with!(6),
        }
    }
}

/// A rectangle whose cells have `W` ways, and with `TRACE` also origins.
struct Stripes<'a, const W: usize, const TRACE: bool>(Rectangle<'a>);

impl<const W: usize, const TRACE: bool> Vectorized for Stripes<'_, W, TRACE> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let Area { query, reference, .. } = self.0.area;
        let (rows, lanes) = (query.len(), S::f32s::LEN);
        if let Some(record) = &mut self.0.record {
            // No stripe has more than 4 vectors, and only the last has idle lanes.
            let room = (rows + 2 * lanes) * (reference.len() + 4 * lanes) * W;
            scratch(&mut record.values, room);
            (record.rows, record.lanes) = (Vec::with_capacity(rows), lanes);
        }
        let (mut first, mut recorded) = (0, 0);
        while first < rows {
            // More vectors hide the wait for a cell. The limits are what 32 registers hold, and
            // what is worth compiling.
            let vectors = (rows - first).div_ceil(lanes);
            first += if const { W > 2 && TRACE || S::f32s::LEN < 8 && cfg!(target_arch = "x86_64") }
                || vectors == 1
            {
                self.stripe::<S, 1>(simd, first, &mut recorded)
            } else if const { W > 2 || W == 2 && TRACE } {
                self.stripe::<S, 2>(simd, first, &mut recorded)
            } else if matches!(vectors, 2 | 3 | 5 | 6) {
                self.stripe::<S, 3>(simd, first, &mut recorded)
            } else {
                self.stripe::<S, 4>(simd, first, &mut recorded)
            };
        }
    }
}

impl<const W: usize, const TRACE: bool> Stripes<'_, W, TRACE> {
    /// Computes as many rows from `first` on as `V` vectors hold, and gives their number.
    #[inline(always)]
    fn stripe<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        first: usize,
        recorded: &mut usize,
    ) -> usize {
        let Rectangle { area, row, column, band, record } = &mut self.0;
        let lanes = S::f32s::LEN;
        let height = (area.query.len() - first).min(V * lanes);
        let place = |row: usize| (row % V, lanes - 1 - row / V);

        let zeros = S::f32s::splat(simd, 0.0);
        let mut channels =
            vec![Channel::<S, V> { query: [zeros; V], recent: [zeros; V] }; area.rule.channels];
        let mut latest = Latest::<S, V, W> {
            cells: [Cell::splat(simd, 0.0); V],
            origins: [Origins::splat(simd, 0); V],
        };
        for at in 0..height {
            let (v, lane) = place(at);
            for (channel, &value) in channels.iter_mut().zip(area.query.at(first + at)) {
                channel.query[v][lane] = value;
            }
            for way in 0..W {
                latest.cells[v].0[way][lane] = column.costs[(first + at) * W + way];
                if TRACE {
                    latest.origins[v].0[way][lane] = column.origins[(first + at) * W + way];
                }
            }
        }

        let mut cells: &mut [f32] = &mut [];
        if let Some(record) = record {
            let stride = V * W * lanes;
            record.rows.extend((0..height).map(|at| {
                let (v, lane) = place(at);
                (*recorded + at * stride + v * W * lanes + lane, stride)
            }));
            let size = (area.reference.len() + height - 1) * stride;
            cells = &mut record.values[*recorded..][..size];
            *recorded += size;
        }
        let band = band.as_ref().map(|band| band.start + first as isize..band.end + first as isize);
        let mut stripe = Stripe { simd, area: *area, height, channels: &mut channels, band, cells };
        without_calls(
            simd,
            #[inline(always)]
            || stripe.cross::<W, TRACE>(&mut latest, row),
        );

        // The stripe's last cell of the column before is the next one's corner.
        let last = (first + height - 1) * W;
        row.costs[..W].copy_from_slice(&column.costs[last..][..W]);
        if TRACE {
            row.origins[..W].copy_from_slice(&column.origins[last..][..W]);
        }
        for at in 0..height {
            let (v, lane) = place(at);
            for way in 0..W {
                column.costs[(first + at) * W + way] = latest.cells[v].0[way][lane];
                if TRACE {
                    column.origins[(first + at) * W + way] = latest.origins[v].0[way][lane];
                }
            }
        }
        height
    }
}

/// What the lanes hold of one channel.
#[derive(Clone, Copy)]
struct Channel<S: Simd, const V: usize> {
    query: [S::f32s; V],
    /// What vector 0 had of the reference in step `t` is at `t % V`. Vector `v` has it `v` later.
    recent: [S::f32s; V],
}

/// The latest cell of each row.
#[derive(Clone, Copy)]
struct Latest<S: Simd, const V: usize, const W: usize> {
    cells: [Cell<S, W>; V],
    origins: [Origins<S, W>; V],
}

struct Stripe<'a, S: Simd, const V: usize> {
    simd: S,
    area: Area<'a>,
    height: usize,
    channels: &'a mut [Channel<S, V>],
    band: Option<Range<isize>>,
    /// Where every step's cells go, unless it is empty.
    cells: &'a mut [f32],
}

impl<S: Simd, const V: usize> Stripe<'_, S, V> {
    #[inline(always)]
    fn cross<const W: usize, const TRACE: bool>(
        &mut self,
        latest: &mut Latest<S, V, W>,
        row: &mut Edge,
    ) {
        let (simd, lanes, height) = (self.simd, S::f32s::LEN, self.height);
        let (reference, channel_count) = (self.area.reference, self.area.reference.channels);
        let (width, cost) = (reference.len(), self.area.rule.cost);
        // Locals of known length, so that the loop reads no lengths and checks few bounds.
        let (channels, band) = (&mut self.channels[..channel_count], self.band.clone());
        let record = &mut *self.cells;
        let (costs, origins) =
            (row.costs.as_chunks_mut::<W>().0, row.origins.as_chunks_mut::<W>().0);
        let (costs, origins) =
            (&mut costs[..=width], &mut origins[..if TRACE { width + 1 } else { 0 }]);
        let penalty = Some(S::f32s::splat(simd, f32::from_bits(self.area.rule.penalty)));
        let first_rows = S::u32s::from_fn(simd, |lane| ((lanes - 1 - lane) * V) as u32);
        let (last_vector, last_lane) = ((height - 1) % V, lanes - 1 - (height - 1) / V);

        let mut left = *latest;
        let mut diagonal = [S::f32s::splat(simd, costs[0][0]); V];
        let mut diagonal_origins = [S::u32s::splat(simd, if TRACE { origins[0][0] } else { 0 }); V];
        for step in 0..width + height - 1 {
            // Rows that are past the last column compute cells that are not kept.
            let top = step.min(width - 1);
            let mut up = left;
            for v in 1..V {
                (up.cells[v], up.origins[v]) = (left.cells[v - 1], left.origins[v - 1]);
            }
            for way in 0..W {
                let above = S::f32s::splat(simd, costs[top + 1][way]);
                up.cells[0].0[way] = left.cells[V - 1].0[way].slide::<1>(above);
                if TRACE {
                    let above = S::u32s::splat(simd, origins[top + 1][way]);
                    up.origins[0].0[way] = left.origins[V - 1].0[way].slide::<1>(above);
                }
            }

            let mut next = left;
            for v in 0..V {
                let neighbours = Neighbours {
                    diagonal: diagonal[v],
                    up: up.cells[v],
                    left: left.cells[v],
                    penalty,
                };
                next.cells[v] = neighbours.enter();
                diagonal[v] = up.cells[v].0[0];
                if TRACE {
                    next.origins[v] =
                        neighbours.origins(diagonal_origins[v], up.origins[v], left.origins[v]);
                    diagonal_origins[v] = up.origins[v].0[0];
                }
            }
            Step::new(channels, reference.at(top), step).add_costs(
                cost,
                channel_count,
                &mut next.cells,
            );

            if let Some(band) = &band {
                for v in 0..V {
                    let along = S::u32s::splat(simd, (step as isize - band.start) as u32);
                    let into_band = along - (first_rows + v as u32) * 2;
                    let is_inside = into_band.simd_lt(band.len() as u32);
                    next.cells[v] = next.cells[v].or(is_inside, Cell::splat(simd, f32::INFINITY));
                }
            }
            // Rows that have not begun, or have ended, keep their cell.
            if step < height || step >= width {
                for v in 0..V {
                    let columns = S::u32s::splat(simd, step.wrapping_sub(v) as u32) - first_rows;
                    let is_inside = columns.simd_lt(width as u32);
                    next.cells[v] = next.cells[v].or(is_inside, left.cells[v]);
                    if TRACE {
                        next.origins[v] = next.origins[v].or(is_inside, left.origins[v]);
                    }
                }
            }
            left = next;

            if !record.is_empty() {
                let cells = &mut record[step * V * W * lanes..][..V * W * lanes];
                for v in 0..V {
                    for way in 0..W {
                        left.cells[v].0[way]
                            .store_slice(&mut cells[(v * W + way) * lanes..][..lanes]);
                    }
                }
            }
            if let Some(column) = (step + 1).checked_sub(height) {
                // Through memory, since the last row's vector and lane are not constants.
                latest.cells = left.cells;
                if TRACE {
                    latest.origins = left.origins;
                }
                for way in 0..W {
                    costs[column + 1][way] = latest.cells[last_vector].0[way][last_lane];
                    if TRACE {
                        origins[column + 1][way] = latest.origins[last_vector].0[way][last_lane];
                    }
                }
            }
        }
    }
}

/// The samples of the cells of one step.
struct Step<'a, S: Simd, const V: usize> {
    channels: &'a mut [Channel<S, V>],
    /// The reference sample of the top row.
    sample: &'a [f32],
    /// Where in `recent` each vector's reference is.
    slots: [usize; V],
}

impl<'a, S: Simd, const V: usize> Step<'a, S, V> {
    #[inline(always)]
    fn new(channels: &'a mut [Channel<S, V>], sample: &'a [f32], step: usize) -> Self {
        let mut slots = [0; V];
        for (v, slot) in slots.iter_mut().enumerate() {
            *slot = (step + V - v) % V;
        }
        Self { sample: &sample[..channels.len()], channels, slots }
    }
}

impl<S: Simd, const V: usize> Operands<S> for Step<'_, S, V> {
    #[inline(always)]
    fn begin_channel(&mut self, channel: usize) {
        let oldest = &mut self.channels[channel].recent[self.slots[0]];
        *oldest = oldest.slide::<1>(S::f32s::splat(oldest.token(), self.sample[channel]));
    }

    #[inline(always)]
    fn get(&self, channel: usize, v: usize) -> (S::f32s, S::f32s) {
        let channel = &self.channels[channel];
        (channel.query[v], channel.recent[self.slots[v]])
    }
}
