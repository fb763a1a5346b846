//! Every kernel, for `check` and `compile`.

use crate::kernels::{self, Entry};
use crate::search;

/// The search's kernels, and then the others.
pub fn entries() -> impl Iterator<Item = &'static Entry> + Clone {
    [&search::ENTRY].into_iter().chain(kernels::ALL)
}
