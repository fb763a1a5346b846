//! The dynamic programme as a list of additions, which every back end makes in the same order.
//!
//! Faces count from 0 here. A table has two rows over the totals: the ways to roll each without the
//! face `v`, and with it. One more die turns it into
//!
//! ```text
//! unseen'[t] = sum of unseen[t - f] over all faces f but v
//! seen'[t]   = sum of seen[t - f] over all faces f, plus unseen[t - v]
//! ```
//!
//! Differences of prefix sums would give these windows at once, but lose small tails. Instead,
//! level `l` holds the sums of `radix^l` neighbours, and a window is a few entries of each level.
//! Nothing is ever subtracted. Only half the dice are rolled: [`join`](super::join) does the rest.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Roll;

/// A wider radix needs fewer passes and more additions.
const MAX_RADIX: usize = 16;
/// A sum of fair dice lies this many standard deviations from its mean with a chance below
/// 2·exp(-42²/2), or 1e-382. Whatever the rows hold out there, no float64 answer can show it.
const REACH: f64 = 42.0;
/// Rows are padded to a multiple of this many totals.
pub const TILE: usize = 32;
/// What one way to roll no dice counts as: 2^400. Tails far below the least float64 stay in range,
/// and so does the product of two tables.
pub const ONE_WAY: f64 = f64::from_bits((1023 + 400) << 52);

/// A row of the workspace that becomes the sum of some shifted rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Sum {
    /// Where the row starts.
    pub to: u64,
    first_term: u32,
    terms: u32,
}

impl Sum {
    /// Its part of [`Plan::terms`].
    pub fn terms(&self) -> Range<usize> {
        self.first_term as usize..(self.first_term + self.terms) as usize
    }
}

/// Makes the two rows of a table or of a level.
pub struct Pass {
    /// For the unseen row and the seen row.
    pub sums: [Sum; 2],
    /// The totals to make; both ends are multiples of [`TILE`].
    pub totals: Range<usize>,
    /// A power of two that keeps the counts in range without rounding them.
    pub scale: f64,
    /// The share of the whole work that is done by then.
    pub share: f64,
}

/// The workspace holds pairs of rows: two tables, which take turns, and then the levels.
/// Zeros precede each row, so that a shifted row needs no bounds.
pub struct Plan {
    pub roll: Roll,
    /// Where each shifted row starts in the workspace.
    pub terms: Vec<u64>,
    /// The passes of one die, by the table that it starts from.
    steps: [Vec<[Sum; 2]>; 2],
    radix: usize,
    levels: usize,
    padding: usize,
    stride: usize,
}

const UNSEEN: usize = 0;
const SEEN: usize = 1;

impl Plan {
    pub fn new(roll: &Roll) -> Self {
        let levels = (roll.sides - 1).checked_ilog(MAX_RADIX).unwrap_or(0);
        let radix = (2..MAX_RADIX).find(|radix| radix.pow(levels + 1) >= roll.sides);
        let mut plan = Self {
            roll: *roll,
            terms: Vec::new(),
            steps: Default::default(),
            radix: radix.unwrap_or(MAX_RADIX),
            levels: levels as usize,
            padding: roll.sides.next_multiple_of(TILE),
            stride: 0,
        };
        plan.stride = plan.padding + plan.totals(roll.dice.div_ceil(2)).next_multiple_of(TILE);
        plan.steps = [0, 1].map(|table| plan.one_die(table));
        plan
    }

    /// How many values the workspace holds.
    pub fn workspace_len(&self) -> usize {
        2 * (2 + self.levels) * self.stride
    }

    /// How many of its first values must be 0 when a run starts; the rest may be left from a run.
    pub fn tables_len(&self) -> usize {
        4 * self.stride
    }

    /// Where [`ONE_WAY`] goes when a run starts.
    pub fn origin(&self) -> usize {
        self.row(0, UNSEEN)
    }

    /// Every pass, in order.
    pub fn passes(&self) -> impl Iterator<Item = Pass> {
        let dice = self.roll.dice.div_ceil(2);
        let mut all_ways = 1.0;
        (1..=dice).flat_map(move |die| {
            all_ways *= self.roll.sides as f64;
            let scale = 1.0 / (1u64 << (all_ways as u64).ilog2()) as f64;
            all_ways *= scale;
            self.steps[(die - 1) % 2].iter().enumerate().map(move |(index, &sums)| Pass {
                sums,
                totals: self.likely_totals(die),
                scale: if index == self.levels { scale } else { 1.0 },
                share: (die as f64 / dice as f64).powi(2),
            })
        })
    }

    /// Where the passes leave the unseen and seen rows of each half of the dice.
    pub fn halves(&self) -> [[Range<usize>; 2]; 2] {
        [self.roll.dice / 2, self.roll.dice.div_ceil(2)].map(|dice| {
            [UNSEEN, SEEN]
                .map(|state| self.row(dice % 2, state))
                .map(|at| at..at + self.totals(dice))
        })
    }

    fn totals(&self, dice: usize) -> usize {
        dice * (self.roll.sides - 1) + 1
    }

    /// The totals within [`REACH`] of the mean, which with many dice are a small part of all.
    fn likely_totals(&self, dice: usize) -> Range<usize> {
        let (sides, all) = (self.roll.sides as f64, self.totals(dice));
        let reach = (REACH * (dice as f64 * (sides * sides - 1.0) / 12.0).sqrt()) as usize + 1;
        let (start, end) = ((all / 2).saturating_sub(reach), all.min(all / 2 + reach));
        start / TILE * TILE..end.next_multiple_of(TILE)
    }

    fn row(&self, pair: usize, state: usize) -> usize {
        (2 * pair + state) * self.stride + self.padding
    }

    fn one_die(&mut self, table: usize) -> Vec<[Sum; 2]> {
        let (sides, v) = (self.roll.sides, self.roll.seen - 1);
        let mut passes = Vec::new();
        for level in 1..=self.levels {
            let faces = 0..self.radix.pow(level as u32);
            passes.push([UNSEEN, SEEN].map(|state| {
                self.sum(self.row(1 + level, state), table, level - 1, [(state, faces.clone())])
            }));
        }
        let [unseen, seen] = [UNSEEN, SEEN].map(|state| self.row(1 - table, state));
        passes.push([
            self.sum(unseen, table, self.levels, [(UNSEEN, 0..v), (UNSEEN, v + 1..sides)]),
            self.sum(seen, table, self.levels, [(SEEN, 0..sides), (UNSEEN, v..v + 1)]),
        ]);
        passes
    }

    /// Adds up windows of faces over rows of `table`, from as few entries of levels up to `top` as it can.
    fn sum<const N: usize>(
        &mut self,
        to: usize,
        table: usize,
        top: usize,
        windows: [(usize, Range<usize>); N],
    ) -> Sum {
        let first_term = self.terms.len();
        for (state, mut faces) in windows {
            for level in (0..=top).rev() {
                let row = self.row(if level == 0 { table } else { 1 + level }, state);
                let width = self.radix.pow(level as u32);
                while faces.len() >= width {
                    self.terms.push((row - faces.start) as u64);
                    faces.start += width;
                }
            }
        }
        let terms = (self.terms.len() - first_term) as u32;
        Sum { to: to as u64, first_term: first_term as u32, terms }
    }
}
