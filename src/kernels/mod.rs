//! The kernels. Each folder has a scalar definition, a SIMD version and the host side of a HIP kernel.

pub mod dice;
pub mod l2_cache;
pub mod matmul;
pub mod matrix;
pub mod normalize;
pub(crate) mod pairs;
pub mod pid_rollout;
pub(crate) mod sdtw;

use crate::gpu::{Kernel, Target};
use crate::{Engine, Result};

/// What `check`, `compile` and the AMD tests need to know of a kernel.
pub(crate) struct Entry {
    /// The name that reports use.
    pub name: &'static str,
    /// The specialisations that the host side chooses on a target.
    pub specialisations: fn(&Target) -> Vec<Kernel>,
    /// Compares the engine with the scalar version on a few small inputs drawn from a seed.
    pub check: fn(&Engine, u64) -> Result<Verdict>,
}

/// How a comparison with the scalar version ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Every result agreed.
    Passed,
    /// The input and the first difference.
    Failed(String),
    /// Why this back end cannot run the kernel.
    Skipped(String),
}

/// Every kernel that can be checked by itself. `crate::catalog` adds those that take a search.
pub(crate) const ALL: &[Entry] = &[
    normalize::ENTRY,
    matrix::ENTRY,
    pairs::ENTRY,
    pid_rollout::ENTRY,
    dice::ENTRY,
    matmul::ENTRY,
    l2_cache::ENTRY,
];
