//! The l2-cache kernel.

use super::{Entry, Verdict};

pub(super) const ENTRY: Entry = Entry {
    name: "l2-cache",
    specialisations: |_| Vec::new(),
    check: |_, _| Ok(Verdict::Skipped("not implemented".into())),
};
