//! The sdtw kernel.

use super::{Entry, Verdict};

pub(super) const ENTRY: Entry = Entry {
    name: "sdtw",
    specialisations: |_| Vec::new(),
    check: |_, _| Ok(Verdict::Skipped("not implemented".into())),
};

pub mod scalar;
mod scoring;

pub use scoring::{Cost, Scoring};
