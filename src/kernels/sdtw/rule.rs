//! A scoring in the form that the fast kernels are specialised for.

use super::{Cost, Scoring};

/// The largest coarse code. Below 2048, a half-precision float's bits count as integers do.
pub const MAX_CODE: u16 = 2047;
/// The largest coarse sum: a penalty and a cell more do not overflow. Also in `hip/cell.h`.
pub const MAX_SUM: u16 = u16::MAX - 2 * MAX_CODE;

/// What the fast kernels compute: a [`Scoring`], or its [`coarse`](super::coarse) lower bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    pub cost: CellCost,
    /// The bits of a float32, or two codes.
    pub penalty: u32,
    /// How many ways each cell has: 1, 2, 4 or 6. See [`Sources`](super::Sources).
    pub ways: usize,
    pub channels: usize,
}

/// The numbers are those of `COST` in `hip/cell.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellCost {
    Squared = 0,
    Absolute = 1,
    Euclidean = 2,
    Coarse = 3,
}

impl Rule {
    pub fn new(scoring: Scoring, channels: usize) -> Self {
        let cost = match scoring.cost {
            Cost::Squared | Cost::Cosine => CellCost::Squared,
            Cost::Euclidean if channels > 1 => CellCost::Euclidean,
            Cost::Absolute | Cost::Euclidean => CellCost::Absolute,
        };
        // An infinite penalty leaves only diagonal steps, so that limit needs no kernel of its own.
        let penalty = if scoring.stretch == Some(1) { f32::INFINITY } else { scoring.penalty };
        Self { cost, penalty: penalty.to_bits(), ways: scoring.ways(), channels }
    }

    pub fn is_penalized(self) -> bool {
        self.penalty != 0
    }

    /// Roughly how many plain cells one of these takes as long as.
    pub fn weight(self) -> usize {
        self.channels * (self.ways + 1) / 2
    }

    /// The bits of a cell that no path reaches.
    pub fn unreached(self) -> u32 {
        match self.cost {
            CellCost::Coarse => MAX_SUM.into(),
            _ => f32::INFINITY.to_bits(),
        }
    }
}
