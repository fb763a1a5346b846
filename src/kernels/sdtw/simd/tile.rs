//! The inner loop: `V` vectors of lanes, each lane with a strip of rows, take `C` columns a step.
//!
//! Everything here must be inlined into the function that `dispatch!` gives the CPU's features.

use fearless_simd::{Level, dispatch, prelude::*};

use crate::kernels::sdtw::{CellCost, Rule};

/// The choices that the inner loop is compiled for.
pub trait Recurrence {
    const COST: CellCost;
    const PENALIZED: bool;
    /// Whether each cell also carries where its path began.
    const TRACE: bool;

    const IS_COARSE: bool = matches!(Self::COST, CellCost::Coarse);
    /// The bits that no cell exceeds.
    const HIGHEST: u32 = if Self::IS_COARSE { u32::MAX } else { f32::INFINITY.to_bits() };

    /// Costs are never negative, so their bits order as they do, and integers compare faster.
    #[inline(always)]
    fn cheaper<S: Simd>(a: S::u32s, b: S::u32s) -> S::u32s {
        if Self::IS_COARSE {
            a.bitcast::<S::u16s>().min(b.bitcast::<S::u16s>()).bitcast()
        } else {
            a.min(b)
        }
    }
}

struct Fixed<const COST: usize, const PENALIZED: bool, const TRACE: bool>;

impl<const C: usize, const P: bool, const T: bool> Recurrence for Fixed<C, P, T> {
    const COST: CellCost = [CellCost::Squared, CellCost::Absolute, CellCost::Coarse][C];
    const PENALIZED: bool = P;
    const TRACE: bool = T;
}

/// Work that is written once for every instruction set and recurrence.
pub trait Vectorized: Sized {
    type Output;

    fn run<S: Simd, R: Recurrence>(self, simd: S) -> Self::Output;

    fn dispatch<const TRACE: bool>(self, level: Level, rule: Rule) -> Self::Output {
        fn with<W: Vectorized, R: Recurrence>(work: W, level: Level) -> W::Output {
            dispatch!(level, simd => work.run::<_, R>(simd))
        }
        match (rule.cost, rule.is_penalized()) {
            (CellCost::Squared, false) => with::<_, Fixed<0, false, TRACE>>(self, level),
            (CellCost::Squared, true) => with::<_, Fixed<0, true, TRACE>>(self, level),
            (CellCost::Absolute, false) => with::<_, Fixed<1, false, TRACE>>(self, level),
            (CellCost::Absolute, true) => with::<_, Fixed<1, true, TRACE>>(self, level),
            (CellCost::Coarse, false) => with::<_, Fixed<2, false, false>>(self, level),
            (CellCost::Coarse, true) => with::<_, Fixed<2, true, false>>(self, level),
        }
    }
}

/// AVX-512 and NEON have 32 vector registers, the others 16.
pub const fn has_many_registers<S: Simd>() -> bool {
    S::f32s::LEN == 16 || cfg!(target_arch = "aarch64")
}

/// Runs a hot loop in a function of its own. In one that also makes calls, the compiler keeps
/// parts of a tile on the stack, at two thirds of the speed.
#[inline(never)]
pub fn without_calls<S: Simd>(simd: S, hot_loop: impl FnOnce()) {
    simd.vectorize(hot_loop);
}

/// Cells between two reports of progress: a millisecond or so.
pub const CELLS_PER_REPORT: usize = 1 << 26;

/// A cell in each lane.
#[derive(Clone, Copy)]
pub struct Cells<S: Simd> {
    pub cost: S::f32s,
    /// Only with `TRACE`.
    pub origin: S::u32s,
}

impl<S: Simd> Cells<S> {
    #[inline(always)]
    pub fn zeros(simd: S) -> Self {
        Self { cost: S::f32s::splat(simd, 0.0), origin: S::u32s::splat(simd, 0) }
    }

    #[inline(always)]
    fn next<R: Recurrence>(
        q: S::f32s,
        r: S::f32s,
        [diagonal, up, left]: [Self; 3],
        penalty: S::f32s,
    ) -> Self {
        let mut cell = Self::zeros(q.token());
        if R::IS_COARSE {
            // Sums stop at the type's limit, not at `MAX_SUM`; below that they are the same.
            let [diagonal, up, left, penalty] = [
                diagonal.cost.bitcast::<S::u16s>(),
                up.cost.bitcast(),
                left.cost.bitcast(),
                penalty.bitcast(),
            ];
            let distance: S::u16s =
                (q.bitcast::<S::i16s>() - r.bitcast::<S::i16s>()).abs().bitcast();
            let sum = match R::PENALIZED {
                true => distance.saturating_add(diagonal.min(up.min(left).saturating_add(penalty))),
                false => distance.saturating_sub(1).saturating_add(diagonal.min(up).min(left)),
            };
            cell.cost = sum.bitcast();
            return cell;
        }
        let [up_bits, left_bits] = if R::PENALIZED {
            [(up.cost + penalty).to_bits(), (left.cost + penalty).to_bits()]
        } else {
            [up.cost.to_bits(), left.cost.to_bits()]
        };
        let diagonal_bits = diagonal.cost.to_bits();
        // `left` is the last to be ready, so it comes last.
        let from_above = diagonal_bits.min(up_bits);
        let best = S::f32s::from_bits(from_above.min(left_bits));
        let d = q - r;
        cell.cost =
            if R::COST == CellCost::Absolute { d.abs() + best } else { d.mul_add_precise(d, best) };
        if R::TRACE {
            let origin = up_bits.simd_lt(diagonal_bits).select(up.origin, diagonal.origin);
            cell.origin = left_bits.simd_lt(from_above).select(left.origin, origin);
        }
        cell
    }
}

/// What the lanes hold of the matrix, row by row.
pub struct Strips<S: Simd, const V: usize> {
    pub query: Vec<[S::f32s; V]>,
    /// The latest column.
    pub costs: Vec<[S::f32s; V]>,
    pub origins: Vec<[S::u32s; V]>,
    /// The cell above it.
    pub corner: [Cells<S>; V],
    /// For each of the first rows, the lanes that leave it out. Such a row mirrors the one above.
    skips: Vec<[S::mask32s; V]>,
}

impl<S: Simd, const V: usize> Strips<S, V> {
    /// Strips of `rows` rows, of which each lane leaves out the first `skipped`.
    #[inline(always)]
    pub fn new<R: Recurrence>(simd: S, rows: usize, skipped: [S::u32s; V]) -> Self {
        let zeros = Cells::zeros(simd);
        let mut skips = Vec::new();
        for (v, skipped) in skipped.into_iter().enumerate() {
            for row in 0..skipped.reduce_max() {
                if skips.len() == row as usize {
                    skips.push([zeros.origin.simd_ne(0); V]);
                }
                skips[row as usize][v] = skipped.simd_gt(row);
            }
        }
        Self {
            query: vec![[zeros.cost; V]; rows],
            costs: vec![[zeros.cost; V]; rows],
            origins: vec![[zeros.origin; V]; if R::TRACE { rows } else { 0 }],
            corner: [zeros; V],
            skips,
        }
    }
}

/// The row of a tile that is in registers, and the reference samples over it.
#[derive(Clone, Copy)]
pub struct Front<S: Simd, const V: usize, const C: usize> {
    pub cells: [[Cells<S>; C]; V],
    pub samples: [[S::f32s; C]; V],
}

impl<S: Simd, const V: usize, const C: usize> Front<S, V, C> {
    #[inline(always)]
    pub fn zeros(simd: S) -> Self {
        let zeros = Cells::zeros(simd);
        Self { cells: [[zeros; C]; V], samples: [[zeros.cost; C]; V] }
    }

    /// Moves from the row above the strips to their last row.
    #[inline(always)]
    pub fn cross<R: Recurrence>(&mut self, strips: &mut Strips<S, V>, penalty: S::f32s) {
        let mut diagonal = strips.corner;
        for v in 0..V {
            strips.corner[v] = self.cells[v][C - 1];
        }
        // Slices of known length, so that the loops read no lengths and check no bounds.
        let (query, skips) = (&strips.query[..], &strips.skips[..]);
        let rows = query.len();
        let costs = &mut strips.costs[..rows];
        let origins = &mut strips.origins[..if R::TRACE { rows } else { 0 }];
        let masked = skips.len().min(rows);
        for row in 0..masked {
            let origins = R::TRACE.then(|| &mut origins[row]);
            self.descend::<R>(
                &query[row],
                &mut costs[row],
                origins,
                &mut diagonal,
                penalty,
                Some(&skips[row]),
            );
        }
        for row in masked..rows {
            let origins = R::TRACE.then(|| &mut origins[row]);
            self.descend::<R>(&query[row], &mut costs[row], origins, &mut diagonal, penalty, None);
        }
    }

    /// Moves down by one row, whose latest cell `costs` and `origins` hold. `diagonal` is the cell
    /// above that one, and moves down too.
    #[inline(always)]
    fn descend<R: Recurrence>(
        &mut self,
        query: &[S::f32s; V],
        costs: &mut [S::f32s; V],
        origins: Option<&mut [S::u32s; V]>,
        diagonal: &mut [Cells<S>; V],
        penalty: S::f32s,
        skip: Option<&[S::mask32s; V]>,
    ) {
        let mut left = *diagonal;
        for v in 0..V {
            left[v].cost = costs[v];
            if let Some(origins) = &origins {
                left[v].origin = origins[v];
            }
        }
        let before = left;
        for c in 0..C {
            for v in 0..V {
                let up = self.cells[v][c];
                let mut cell = Cells::next::<R>(
                    query[v],
                    self.samples[v][c],
                    [diagonal[v], up, left[v]],
                    penalty,
                );
                if let Some(skip) = skip {
                    cell.cost = skip[v].select(up.cost, cell.cost);
                    if R::TRACE {
                        cell.origin = skip[v].select(up.origin, cell.origin);
                    }
                }
                (diagonal[v], left[v], self.cells[v][c]) = (up, cell, cell);
            }
        }
        *diagonal = before;
        for v in 0..V {
            costs[v] = left[v].cost;
        }
        if let Some(origins) = origins {
            for v in 0..V {
                origins[v] = left[v].origin;
            }
        }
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
