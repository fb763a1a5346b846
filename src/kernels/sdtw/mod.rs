//! The DTW recurrence, and what a back end does with it. It knows no search.
//!
//! [`scalar`] is the definition. A cell's arithmetic stands three times: there, in `simd/cell.rs`
//! and in `hip/cell.h`. `docs/algorithm.md` has the glossary.

mod aligner;
pub mod coarse;
pub mod gpu;
mod jobs;
mod loaded;
pub mod path;
mod rule;
pub mod scalar;
mod scoring;
pub mod simd;

pub use aligner::{Aligner, Carried};
pub use jobs::*;
pub use loaded::{Queries, Reference, Task};
pub use rule::{CellCost, Rule};
pub use scoring::{Cost, CostScale, MAX_STRETCH, Mode, Scoring, Sources, cost_unit};
