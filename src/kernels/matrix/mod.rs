//! The matrix kernel.

use super::{Entry, Verdict};

pub(super) const ENTRY: Entry = Entry {
    name: "matrix",
    specialisations: |_| Vec::new(),
    check: |_, _| Ok(Verdict::Skipped("not implemented".into())),
};
