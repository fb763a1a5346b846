//! Banded global DTW of many pairs, behind `distance` and window search.
//!
//! `scalar` defines a pair's cost. The fast versions give each SIMD or GPU *lane* a signal of its
//! own, and compare such a *group* with one *shared* signal. Swapping the two signals of a pair
//! changes no bit of its cost, so either side may take the lanes.

mod band;
mod blocks;
mod check;
mod every;
mod gpu;
mod lanes;
pub(crate) mod scalar;
mod table;
pub(crate) mod windows;

pub use band::Band;
pub(crate) use every::for_each_pair;
pub(crate) use table::Sink;

use fearless_simd::Level;

use super::Entry;
use super::sdtw::path::Pair;
use super::sdtw::{Cost, Mode, Rule, Scoring};
use crate::Result;
use crate::progress::Meter;
use crate::signals::Samples;

pub(super) const ENTRY: Entry =
    Entry { name: "pairs", specialisations: |_| check::kernels(), check: check::check };

/// The most samples that a signal of a pair may have.
pub const MAX_LENGTH: usize = 1 << 28;

/// How two signals are compared.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Comparison {
    /// As in [`Scoring`], the cosine cost is the squared one, of samples that have unit length.
    pub cost: Cost,
    /// Added for every step that is not diagonal.
    pub penalty: f32,
    /// The values in each sample.
    pub channels: usize,
    /// How far a path may stray from the diagonal.
    pub band: Option<Band>,
}

impl Comparison {
    fn scoring(self) -> Scoring {
        Scoring { cost: self.cost, penalty: self.penalty, stretch: None, mode: Mode::Global }
    }

    fn rule(self) -> Rule {
        Rule::new(self.scoring(), self.channels)
    }

    fn samples(self, values: &[f32]) -> Samples<'_> {
        Samples { values, channels: self.channels }
    }

    /// Whether some signal of `a` against some signal of `b` might cost more than float32 holds.
    pub fn may_overflow(self, a: &[f32], b: &[f32]) -> bool {
        self.scoring().may_overflow(self.samples(a), self.samples(b))
    }

    /// Each `[sample of a, sample of b]` of the cheapest path, whose cost must be finite.
    pub fn path(self, a: &[f32], b: &[f32], meter: &Meter) -> Result<Vec<[usize; 2]>> {
        let (query, reference) = (self.samples(a), self.samples(b));
        let [below, above] = self.reach(query.len(), reference.len());
        let band = self.band.map(|_| -(below as isize)..above as isize + 1);
        Pair { query, reference, scoring: self.scoring(), band }.path(Level::new(), meter)
    }

    /// The band of a pair whose longer signal has `length` samples.
    pub fn radius(self, length: usize) -> usize {
        self.band.map_or(length, |band| band.radius(length))
    }

    /// `[below, above]`: a path keeps `-below <= column - row <= above`.
    pub fn reach(self, rows: usize, columns: usize) -> [usize; 2] {
        let radius = self.radius(rows.max(columns));
        [radius + rows.saturating_sub(columns), radius + columns.saturating_sub(rows)]
    }

    /// About how many cells a pair has in its band.
    pub fn cells(self, rows: usize, columns: usize) -> usize {
        let [below, above] = self.reach(rows, columns);
        rows.min(columns) * (below + above + 1).min(rows.max(columns))
    }
}
