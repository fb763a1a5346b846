//! The cell of [`scalar`](crate::kernels::sdtw::scalar), with one in each lane of a vector.
//!
//! Costs are never negative, so their bits order as they do, and integers compare faster. A gap is
//! NaN, whose bits order after infinity's, so no minimum takes it either.
//!
//! Everything here is inlined, so arguments that are constants cost nothing.

use fearless_simd::prelude::*;

use crate::kernels::sdtw::{CellCost, Sources};

/// The cost of each way of a cell; see [`Sources`]. Under [`CellCost::Coarse`], two sums.
#[derive(Clone, Copy)]
pub struct Cell<S: Simd, const WAYS: usize>(pub [S::f32s; WAYS]);

/// Where the path of each way began.
#[derive(Clone, Copy)]
pub struct Origins<S: Simd, const WAYS: usize>(pub [S::u32s; WAYS]);

/// The cheaper of two costs in each lane, or in each half of a lane.
#[inline(always)]
pub fn cheaper<S: Simd>(cost: CellCost, a: S::u32s, b: S::u32s) -> S::u32s {
    match cost {
        CellCost::Coarse => a.bitcast::<S::u16s>().min(b.bitcast::<S::u16s>()).bitcast(),
        _ => a.min(b),
    }
}

/// The cells that paths reach a cell from.
#[derive(Clone, Copy)]
pub struct Neighbours<S: Simd, const WAYS: usize> {
    /// Way 0.
    pub diagonal: S::f32s,
    pub up: Cell<S, WAYS>,
    pub left: Cell<S, WAYS>,
    pub penalty: Option<S::f32s>,
}

impl<S: Simd, const WAYS: usize> Neighbours<S, WAYS> {
    /// The bits of `cost` after a step that is not diagonal.
    #[inline(always)]
    fn penalized(&self, cost: S::f32s) -> S::u32s {
        match self.penalty {
            Some(penalty) => (cost + penalty).to_bits(),
            None => cost.to_bits(),
        }
    }

    /// The cheapest step into each way: the cell before its own cost is added.
    #[inline(always)]
    pub fn enter(&self) -> Cell<S, WAYS> {
        let mut cell = Cell([self.diagonal; WAYS]);
        for way in 0..WAYS {
            let (sources, mut best) = (Sources::of(way, WAYS), self.diagonal.to_bits());
            if let Some(from) = sources.up {
                best = best.min(self.penalized(self.up.0[from]));
            }
            // `left` is the last to be ready, so it comes last.
            if let Some(from) = sources.left {
                best = best.min(self.penalized(self.left.0[from]));
            }
            cell.0[way] = S::f32s::from_bits(best);
        }
        cell
    }

    /// The origins that those steps bring. Among equals the diagonal wins, then up.
    #[inline(always)]
    pub fn origins(
        &self,
        diagonal: S::u32s,
        up: Origins<S, WAYS>,
        left: Origins<S, WAYS>,
    ) -> Origins<S, WAYS> {
        let mut origins = Origins([diagonal; WAYS]);
        for way in 0..WAYS {
            let (sources, mut best) = (Sources::of(way, WAYS), self.diagonal.to_bits());
            let origin = &mut origins.0[way];
            if let Some(from) = sources.up {
                let cost = self.penalized(self.up.0[from]);
                (*origin, best) = (cost.simd_lt(best).select(up.0[from], *origin), best.min(cost));
            }
            if let Some(from) = sources.left {
                let cost = self.penalized(self.left.0[from]);
                *origin = cost.simd_lt(best).select(left.0[from], *origin);
            }
        }
        origins
    }

    /// The whole cell for signals of one channel.
    #[inline(always)]
    pub fn next(&self, cost: CellCost, q: S::f32s, r: S::f32s) -> Cell<S, WAYS> {
        if cost != CellCost::Coarse {
            return self.enter().add_channel(cost, q, r);
        }
        // Sums stop at the type's limit, not at `MAX_SUM`; below that they are the same.
        let diagonal = self.diagonal.bitcast::<S::u16s>();
        let (up, left) = (self.up.0[0].bitcast::<S::u16s>(), self.left.0[0].bitcast::<S::u16s>());
        let distance: S::u16s = (q.bitcast::<S::i16s>() - r.bitcast::<S::i16s>()).abs().bitcast();
        let sum = match self.penalty {
            Some(penalty) => {
                let sideways = up.min(left).saturating_add(penalty.bitcast::<S::u16s>());
                distance.saturating_add(diagonal.min(sideways))
            }
            None => distance.saturating_sub(1).saturating_add(diagonal.min(up).min(left)),
        };
        Cell([sum.bitcast(); WAYS])
    }
}

impl<S: Simd, const WAYS: usize> Origins<S, WAYS> {
    #[inline(always)]
    pub fn splat(simd: S, origin: u32) -> Self {
        Self([S::u32s::splat(simd, origin); WAYS])
    }

    /// These origins in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    pub fn or(mut self, mask: S::mask32s, other: Self) -> Self {
        for way in 0..WAYS {
            self.0[way] = mask.select(self.0[way], other.0[way]);
        }
        self
    }
}

impl<S: Simd, const WAYS: usize> Cell<S, WAYS> {
    #[inline(always)]
    pub fn splat(simd: S, cost: f32) -> Self {
        Self([S::f32s::splat(simd, cost); WAYS])
    }

    /// Adds one channel's absolute or squared difference to every way.
    #[inline(always)]
    pub fn add_channel(mut self, cost: CellCost, q: S::f32s, r: S::f32s) -> Self {
        let d = q - r;
        for way in 0..WAYS {
            self.0[way] = match cost {
                CellCost::Absolute => d.abs() + self.0[way],
                _ => d.mul_add_precise(d, self.0[way]),
            };
        }
        self
    }

    /// Adds the euclidean cost to every way. `squares` is zeros with every channel added.
    #[inline(always)]
    pub fn add_root(mut self, squares: Cell<S, 1>) -> Self {
        let root = squares.0[0].sqrt();
        for way in 0..WAYS {
            self.0[way] = root + self.0[way];
        }
        self
    }

    /// This cell in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    pub fn or(mut self, mask: S::mask32s, other: Self) -> Self {
        for way in 0..WAYS {
            self.0[way] = mask.select(self.0[way], other.0[way]);
        }
        self
    }
}

/// The most cells that [`Operands`] serve at once.
const MAX_CELLS: usize = 8;

/// The samples of some cells that do not depend on one another, for any number of channels.
pub trait Operands<S: Simd> {
    /// Called before the values of `channel` are asked for.
    fn begin_channel(&mut self, _channel: usize) {}

    /// One channel of a cell's query sample and reference sample.
    fn get(&self, channel: usize, cell: usize) -> (S::f32s, S::f32s);

    /// Adds each cell's own cost.
    #[inline(always)]
    fn add_costs<const W: usize>(
        &mut self,
        cost: CellCost,
        channels: usize,
        cells: &mut [Cell<S, W>],
    ) {
        match cost {
            CellCost::Absolute => self.add_channels(CellCost::Absolute, channels, cells),
            CellCost::Euclidean => {
                let mut squares = [Cell::splat(cells[0].0[0].token(), 0.0); MAX_CELLS];
                self.add_channels::<1>(CellCost::Squared, channels, &mut squares[..cells.len()]);
                for at in 0..cells.len() {
                    cells[at] = cells[at].add_root(squares[at]);
                }
            }
            _ => self.add_channels(CellCost::Squared, channels, cells),
        }
    }

    /// Each channel goes to all cells before the next, since a sum has to wait for its last term.
    #[inline(always)]
    fn add_channels<const W: usize>(
        &mut self,
        cost: CellCost,
        channels: usize,
        cells: &mut [Cell<S, W>],
    ) {
        for channel in 0..channels {
            self.begin_channel(channel);
            for (at, cell) in cells.iter_mut().enumerate() {
                let (q, r) = self.get(channel, at);
                *cell = cell.add_channel(cost, q, r);
            }
        }
    }
}
