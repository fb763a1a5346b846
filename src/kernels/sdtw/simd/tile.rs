//! The inner loop for signals of one channel: `V` vectors of lanes, each lane with a strip of rows,
//! take `C` columns a step. A cell has `W` ways.

use std::marker::PhantomData;

use fearless_simd::{Level, prelude::*};

use super::cell::{Cell, Neighbours, Origins};
use super::dispatch::Vectorized;
use crate::kernels::sdtw::{CellCost, MOVE_LEFT, MOVE_UP, Rule};

/// Cells between two reports of progress: a millisecond or so.
pub const CELLS_PER_REPORT: usize = 1 << 26;

/// The choices that the inner loop is compiled for.
pub trait Recurrence {
    const COST: CellCost;
    const PENALIZED: bool;
    /// The bits that no minimum exceeds.
    const HIGHEST: u32 =
        if matches!(Self::COST, CellCost::Coarse) { u32::MAX } else { f32::INFINITY.to_bits() };
}

struct Fixed<const COST: usize, const PENALIZED: bool>;

impl<const C: usize, const P: bool> Recurrence for Fixed<C, P> {
    const COST: CellCost = [CellCost::Squared, CellCost::Absolute, CellCost::Coarse][C];
    const PENALIZED: bool = P;
}

/// Whether the inner loop is compiled for `rule`. The others run in stripes.
pub fn has_tiles(rule: Rule) -> bool {
    rule.channels == 1 && rule.ways <= 2
}

/// Work that is written once for every instruction set and every rule that [`has_tiles`].
pub trait Tiled: Sized {
    type Output;
    /// Whether each cell also carries where its path began. There is no coarse form of that.
    const TRACES: bool = false;

    fn run<S: Simd, R: Recurrence, const W: usize>(self, simd: S) -> Self::Output;

    fn dispatch(self, level: Level, rule: Rule) -> Self::Output {
        struct With<T, R, const W: usize>(T, PhantomData<R>);
        impl<T: Tiled, R: Recurrence, const W: usize> Vectorized for With<T, R, W> {
            type Output = T::Output;

            #[inline(always)]
            fn run<S: Simd>(self, simd: S) -> T::Output {
                self.0.run::<S, R, W>(simd)
            }
        }
        macro_rules! with {
            ($cost:literal, $penalized:literal, $ways:literal) => {
                With::<_, Fixed<$cost, $penalized>, $ways>(self, PhantomData).dispatch(level)
            };
        }
        // Adding a penalty of 0 changes no bit, so the rarer rules have no loop without one.
        match (rule.cost, rule.is_penalized(), rule.ways) {
            (CellCost::Coarse, false, _) if const { !Self::TRACES } => with!(2, false, 1),
            (CellCost::Coarse, true, _) if const { !Self::TRACES } => with!(2, true, 1),
            (CellCost::Squared, false, 1) => with!(0, false, 1),
            (CellCost::Squared, true, 1) => with!(0, true, 1),
            (CellCost::Squared, false, _) if const { !Self::TRACES } => with!(0, false, 2),
            (CellCost::Squared, ..) => with!(0, true, 2),
            (_, false, 1) => with!(1, false, 1),
            (_, true, 1) => with!(1, true, 1),
            _ => with!(1, true, 2),
        }
    }
}

/// What a cell carries besides its costs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carries {
    Nothing,
    Origins,
    /// In place of origins: the step into each of the row's latest cells, two bits for each with
    /// the latest lowest. For cells of one way, in rows that no lane leaves out.
    Moves,
}

/// What the lanes hold of the matrix, row by row.
pub struct Strips<S: Simd, const V: usize, const W: usize> {
    pub query: Vec<[S::f32s; V]>,
    /// The latest column.
    pub column: Vec<[Cell<S, W>; V]>,
    /// The cost of the cell above it.
    pub corner: [S::f32s; V],
    /// Likewise for traces; else empty, and not used.
    pub origins: Vec<[Origins<S, W>; V]>,
    pub corner_origin: [S::u32s; V],
    /// For each of the first rows, the lanes that leave it out. Such a row mirrors the one above.
    skips: Vec<[S::mask32s; V]>,
}

impl<S: Simd, const V: usize, const W: usize> Strips<S, V, W> {
    /// Strips of `rows` rows, of which each lane leaves out the first `skipped`.
    #[inline(always)]
    pub fn new(simd: S, rows: usize, skipped: [S::u32s; V], traces: bool) -> Self {
        let zeros = S::f32s::splat(simd, 0.0);
        let mut skips = Vec::new();
        for (v, skipped) in skipped.into_iter().enumerate() {
            for row in 0..skipped.reduce_max() {
                if skips.len() == row as usize {
                    skips.push([zeros.simd_ne(0.0); V]);
                }
                skips[row as usize][v] = skipped.simd_gt(row);
            }
        }
        Self {
            query: vec![[zeros; V]; rows],
            column: vec![[Cell::splat(simd, 0.0); V]; rows],
            corner: [zeros; V],
            origins: vec![[Origins::splat(simd, 0); V]; if traces { rows } else { 0 }],
            corner_origin: [zeros.to_bits(); V],
            skips,
        }
    }

    /// Sets where the paths to one lane's cell of the latest column began.
    #[inline(always)]
    pub fn set_origin(&mut self, row: usize, (v, lane): (usize, usize), origin: u32) {
        self.origins[row][v].0.iter_mut().for_each(|way| way[lane] = origin);
    }
}

/// The row of a tile that is in registers, and the reference samples over it.
#[derive(Clone, Copy)]
pub struct Front<S: Simd, const V: usize, const C: usize, const W: usize> {
    pub cells: [[Cell<S, W>; C]; V],
    /// Only for traces.
    pub origins: [[Origins<S, W>; C]; V],
    pub samples: [[S::f32s; C]; V],
}

impl<S: Simd, const V: usize, const C: usize, const W: usize> Front<S, V, C, W> {
    #[inline(always)]
    pub fn zeros(simd: S) -> Self {
        let zeros = Cell::splat(simd, 0.0);
        Self {
            cells: [[zeros; C]; V],
            origins: [[Origins::splat(simd, 0); C]; V],
            samples: [[zeros.0[0]; C]; V],
        }
    }

    /// Moves from the row above the strips to their last row.
    #[inline(always)]
    pub fn cross<R: Recurrence>(
        &mut self,
        strips: &mut Strips<S, V, W>,
        penalty: S::f32s,
        carries: Carries,
    ) {
        let traces = carries != Carries::Nothing;
        let mut diagonal = (strips.corner, strips.corner_origin);
        for v in 0..V {
            strips.corner[v] = self.cells[v][C - 1].0[0];
            if traces {
                strips.corner_origin[v] = self.origins[v][C - 1].0[0];
            }
        }
        // Slices of known length, so that the loops read no lengths and check no bounds.
        let (query, skips) = (&strips.query[..], &strips.skips[..]);
        let rows = query.len();
        let column = &mut strips.column[..rows];
        let origins = &mut strips.origins[..if traces { rows } else { 0 }];
        let masked = skips.len().min(rows);
        for row in 0..masked {
            let latest = (&mut column[row], if traces { Some(&mut origins[row]) } else { None });
            self.descend::<R>(
                &query[row],
                latest,
                &mut diagonal,
                penalty,
                carries,
                Some(&skips[row]),
            );
        }
        for row in masked..rows {
            let latest = (&mut column[row], if traces { Some(&mut origins[row]) } else { None });
            self.descend::<R>(&query[row], latest, &mut diagonal, penalty, carries, None);
        }
    }

    /// Moves down by one row, whose latest cell is `latest`, with its origins in a trace.
    /// `diagonal` is way 0 of the cell above that one, and moves down too.
    #[inline(always)]
    fn descend<R: Recurrence>(
        &mut self,
        query: &[S::f32s; V],
        (latest, mut origins): (&mut [Cell<S, W>; V], Option<&mut [Origins<S, W>; V]>),
        (diagonal, diagonal_origin): &mut ([S::f32s; V], [S::u32s; V]),
        penalty: S::f32s,
        carries: Carries,
        skip: Option<&[S::mask32s; V]>,
    ) {
        let (before, mut left) = (*latest, *latest);
        let origins_before = origins.as_deref().copied();
        let penalty = if R::PENALIZED { Some(penalty) } else { None };
        for c in 0..C {
            for v in 0..V {
                let up = self.cells[v][c];
                let neighbours = Neighbours { diagonal: diagonal[v], up, left: left[v], penalty };
                let mut cell = neighbours.next(R::COST, query[v], self.samples[v][c]);
                if let Some(skip) = skip {
                    cell = up.or(skip[v], cell);
                }
                (diagonal[v], left[v], self.cells[v][c]) = (up.0[0], cell, cell);
                if let (Some(left), Carries::Moves) = (&mut origins, carries) {
                    let earlier = left[v].0[0] << 2;
                    let (up, sideways) = (earlier | MOVE_UP, earlier | MOVE_LEFT);
                    left[v] = neighbours.origins(earlier, Origins([up; W]), Origins([sideways; W]));
                } else if let Some(left) = &mut origins {
                    let up = self.origins[v][c];
                    let mut own = neighbours.origins(diagonal_origin[v], up, left[v]);
                    if let Some(skip) = skip {
                        own = up.or(skip[v], own);
                    }
                    (diagonal_origin[v], left[v], self.origins[v][c]) = (up.0[0], own, own);
                }
            }
        }
        for v in 0..V {
            diagonal[v] = before[v].0[0];
            if let Some(before) = &origins_before {
                diagonal_origin[v] = before[v].0[0];
            }
        }
        *latest = left;
    }
}

/// The reference in tiles. Samples past its end are infinite, and so never win.
pub struct Tiles<'a, const C: usize> {
    whole: &'a [[f32; C]],
    rest: [f32; C],
    pub count: usize,
}

impl<'a, const C: usize> Tiles<'a, C> {
    pub fn new(reference: &'a [f32]) -> Self {
        let (whole, last) = reference.as_chunks();
        let mut rest = [f32::INFINITY; C];
        rest[..last.len()].copy_from_slice(last);
        Self { whole, rest, count: reference.len().div_ceil(C) }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[f32; C] {
        self.whole.get(index).unwrap_or(&self.rest)
    }
}
