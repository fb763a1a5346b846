//! Subsequence DTW. [`scalar`] defines it; [`crate::search`] drives the fast versions.

mod aligner;
mod check;
pub(crate) mod coarse;
pub(crate) mod gpu;
pub mod scalar;
mod scoring;
pub(crate) mod simd;

pub(crate) use aligner::*;
pub(crate) use scoring::{CellCost, Rule, cost_unit};
pub use scoring::{Cost, Scoring};

use super::Entry;

pub(super) const ENTRY: Entry =
    Entry { name: "sdtw", specialisations: gpu::specialisations, check: check::check };
