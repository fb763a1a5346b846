//! The two things that a back end does for a search: sweep for costs, and trace for starts.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Rule;
use crate::progress::Meter;
use crate::{Result, Signals};

/// The reference is only ever cut at multiples of this, which every tile width divides.
pub const GRAIN: usize = 24;

/// What stays the same while a batch of queries is searched.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    /// A GPU has its own copy of the samples, and takes only the lengths from here.
    pub queries: &'a Signals<'a>,
    pub reference: &'a [f32],
    pub rule: Rule,
    pub meter: &'a Meter<'a>,
}

impl<'a> Task<'a> {
    pub fn query(&self, index: u32) -> &'a [f32] {
        self.queries.get(index as usize)
    }

    pub fn rows(&self, index: u32) -> usize {
        self.queries.range(index as usize).len()
    }
}

/// How some of the queries go over the reference.
#[derive(Clone, Debug)]
pub struct Plan {
    pub queries: Vec<u32>,
    /// The reference is taken this many columns at a time,
    pub slab: usize,
    /// each slab in this many pieces that run side by side.
    pub pieces: usize,
    /// Rows for each GPU lane.
    pub rows: usize,
}

/// How many columns it usually takes until a sweep no longer shows where it began.
pub fn settling_columns(query_length: usize) -> usize {
    query_length + query_length / 8 + 2 * GRAIN
}

/// One query over a stretch of the reference, for the minima of the last row.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub query: u32,
    /// Begins at a multiple of [`GRAIN`]; ends at one, or with the reference.
    pub columns: Range<usize>,
    /// Where the column before is stored; [`Rule::unreached`] if `None`.
    pub from: Option<u32>,
    /// Where to store the last column. No other sweep of the call may use that place.
    pub to: Option<u32>,
    /// Where its minima go.
    pub out: u32,
}

/// A cell of the last row. Orders by cost, and the earliest of equals first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct End(u64);

impl End {
    /// After every real end.
    pub const NONE: Self = Self((f32::INFINITY.to_bits() as u64) << 32 | u32::MAX as u64);

    pub fn new(cost: f32, column: usize) -> Self {
        Self(u64::from(cost.to_bits()) << 32 | column as u64)
    }

    pub fn cost(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }

    pub fn column(self) -> usize {
        self.0 as u32 as usize
    }
}

/// One query over a stretch of the reference, for the cost and start of some of its ends.
///
/// The column before the window is taken as zeros, a lower bound. A path that begins inside
/// the window has then beaten anything that could come from outside, so it is the true one.
#[derive(Clone, Debug)]
pub struct Window {
    pub query: u32,
    /// A multiple of [`GRAIN`].
    pub begin: usize,
    /// The columns to report.
    pub ends: Range<usize>,
}

impl Window {
    pub fn columns(&self) -> Range<usize> {
        self.begin..self.ends.end
    }

    /// The value of every cell in the column before the window.
    pub fn outside(&self) -> f32 {
        if self.begin == 0 { f32::INFINITY } else { 0.0 }
    }
}

/// An end as a [`Window`] sees it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Traced {
    /// 1 + the window's column in which the path begins; 0 if it comes from outside.
    pub origin: u32,
    /// Exact if the start is known, else a lower bound.
    pub cost: f32,
}

impl Traced {
    pub fn start(self, window: &Window) -> Option<usize> {
        Some(window.begin + self.origin.checked_sub(1)? as usize)
    }
}

/// A back end.
pub trait Aligner {
    /// Shares out `queries` among plans that keep the hardware busy.
    fn plan(&self, task: Task, queries: &[u32]) -> Vec<Plan>;

    /// Makes room for `cells` cells of stored columns.
    fn reserve_columns(&mut self, cells: usize) -> Result<()>;

    /// Makes room for `count` minima.
    fn reserve_minima(&mut self, count: usize) -> Result<()>;

    /// Starts the sweeps, which keep the best end of every `block` columns (a multiple of [`GRAIN`]).
    fn sweep(&mut self, task: Task, plan: &Plan, sweeps: &[Sweep], block: usize) -> Result<()>;

    /// For each of the latest sweeps, whether the column that it stored differs from the one before.
    fn changed(&mut self) -> Result<Vec<bool>>;

    /// The first `count` minima.
    fn minima(&mut self, count: usize) -> Result<&[End]>;

    /// Fills `traced` with every end of every window, in order.
    fn trace(&mut self, task: Task, windows: &[Window], traced: &mut [Traced]) -> Result<()>;
}

/// The first `len` elements of a buffer that is kept, because fresh pages are slow to map.
pub fn scratch<T: Pod>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        *buffer = bytemuck::zeroed_vec(len);
    }
    &mut buffer[..len]
}

/// Cuts `traced` into the ends of each group of windows.
pub fn shares<'t, 'w>(
    mut traced: &'t mut [Traced],
    groups: impl Iterator<Item = &'w [Window]>,
) -> impl Iterator<Item = (&'w [Window], &'t mut [Traced])> {
    groups.map(move |windows| {
        let own = traced.split_off_mut(..count_ends(windows));
        (windows, own.expect("there is room for every end"))
    })
}

pub fn count_ends(windows: &[Window]) -> usize {
    windows.iter().map(|window| window.ends.len()).sum()
}
