//! The jobs that a back end does, and what it reports of them.
//!
//! Each computes one query against a range of the reference. A *sweep* gives the cost of the best
//! end in each block of columns. A *trace* is slower, and also gives its start. A *span* gives a path.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// Sweeps cut the reference only at multiples of this, which every tile's width divides. It is
/// also the length of a trace's blocks. `hip/sdtw.hip` gets it as a define.
pub const GRAIN: usize = 24;

/// How some of the queries go over the reference.
#[derive(Clone, Debug)]
pub struct Plan {
    pub queries: Vec<u32>,
    /// The reference is taken this many columns at a time.
    pub slab: usize,
    /// Each slab is cut into this many pieces, which run side by side.
    pub pieces: usize,
    /// Rows for each GPU lane.
    pub rows: usize,
}

/// How many columns it usually takes until a sweep's cells no longer depend on where it began.
pub fn settling_columns(query_length: usize) -> usize {
    query_length + query_length / 8 + 2 * GRAIN
}

#[derive(Clone, Debug)]
pub struct Sweep {
    pub query: u32,
    /// Begins at a multiple of [`GRAIN`]; ends at one, before a gap, or with the reference.
    pub columns: Range<usize>,
    /// Where in the [`Carried`](super::Carried) the column before is; unreached if `None`.
    pub column_in: Option<u32>,
    /// Where to store the last column. No other sweep of the call may use that place.
    pub column_out: Option<u32>,
    /// Where the best end of its first block goes.
    pub first_minimum: u32,
}

/// A cell of the last row. Orders by cost, and the earliest of equals first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct End(u64);

impl End {
    /// After every real end.
    pub const NONE: Self = Self::of_bits(f32::INFINITY.to_bits(), u32::MAX as usize);

    pub fn new(cost: f32, column: usize) -> Self {
        Self::of_bits(cost.to_bits(), column)
    }

    pub const fn of_bits(cost: u32, column: usize) -> Self {
        Self((cost as u64) << 32 | column as u64)
    }

    pub fn bits(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn cost(self) -> f32 {
        f32::from_bits(self.bits())
    }

    pub fn column(self) -> usize {
        self.0 as u32 as usize
    }
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub query: u32,
    /// The first column to compute.
    pub begin: usize,
    /// Whether paths may also begin before that.
    ///
    /// If so, the column before is taken as zeros, a lower bound. A path that begins inside has
    /// then beaten anything that could come from outside, so it is the true one.
    pub is_open: bool,
    /// The ends to report on, in blocks that are cut at every multiple of [`GRAIN`].
    pub ends: Range<usize>,
}

impl Trace {
    pub fn columns(&self) -> Range<usize> {
        self.begin..self.ends.end
    }

    /// Every cell of the column before.
    pub fn outside(&self) -> f32 {
        if self.is_open { 0.0 } else { f32::INFINITY }
    }

    /// The blocks that it reports on, numbered along the whole reference.
    pub fn blocks(&self) -> Range<usize> {
        self.ends.start / GRAIN..self.ends.end.div_ceil(GRAIN)
    }
}

/// The best end of a block, as a [`Trace`] sees it. `Report` in `hip/sdtw.hip`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Traced {
    /// Exact if the start is known, else a lower bound on the block.
    pub end: End,
    /// 1 + the column in which the path begins, counted from the trace's first; 0 if outside.
    pub origin: u64,
}

impl Traced {
    pub fn start(self, trace: &Trace) -> Option<usize> {
        Some(trace.begin + self.origin.checked_sub(1)? as usize)
    }
}

/// The columns of a match, whose path is wanted.
#[derive(Clone, Debug)]
pub struct Span {
    pub query: u32,
    pub columns: Range<usize>,
}

/// The step into a cell, in two bits. A diagonal one is 0. `move_into` in `hip/cell.h` gives the same.
pub const MOVE_UP: u32 = 1;
pub const MOVE_LEFT: u32 = 2;

/// The `[row, column]` that the move `step` into a cell came from.
#[inline(always)]
pub fn cell_before([row, column]: [usize; 2], step: u32) -> [usize; 2] {
    [row - usize::from(step != MOVE_LEFT), column - usize::from(step != MOVE_UP)]
}

pub fn count_blocks(traces: &[Trace]) -> usize {
    traces.iter().map(|trace| trace.blocks().len()).sum()
}

/// Cuts `traced` into the blocks of each group of traces.
pub fn shares<'t, 'g>(
    mut traced: &'t mut [Traced],
    groups: impl Iterator<Item = &'g [Trace]>,
) -> impl Iterator<Item = (&'g [Trace], &'t mut [Traced])> {
    groups.map(move |traces| {
        let own = traced.split_off_mut(..count_blocks(traces));
        (traces, own.expect("there is room for every block"))
    })
}

/// The first `len` elements of a buffer that is kept, because fresh pages are slow to map.
pub fn scratch<T: Pod>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        *buffer = bytemuck::zeroed_vec(len);
    }
    &mut buffer[..len]
}
