//! The normalize kernel.

use super::{Entry, Verdict};

pub(super) const ENTRY: Entry = Entry {
    name: "normalize",
    specialisations: |_| Vec::new(),
    check: |_, _| Ok(Verdict::Skipped("not implemented".into())),
};
