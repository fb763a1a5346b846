//! What this package's own binary, tests and benchmarks need beyond the public API.
//!
//! Any release may change it, and its functions may panic on bad arguments.

#[cfg(feature = "cli")]
pub use crate::cli::main;
pub use crate::gpu::{Gpu, Vendor};
pub use crate::kernels::normalize::gpu::Normalizer;
pub use crate::search::StageTimes;

use crate::{Engine, Match, Result, SearchOptions, Searcher, Signals};

/// The definitions that the kernels are compared with.
pub mod scalar {
    pub use crate::kernels::dice::scalar::probability;
    pub use crate::kernels::l2_cache::scalar::value;
    pub use crate::kernels::matmul::scalar::multiply;
    pub use crate::kernels::normalize::scalar::normalize;
    pub use crate::kernels::pid_rollout::scalar::best_candidate;
}

/// The inputs and the comparison of `pid-rollout`'s benchmark.
pub mod benchmark {
    pub use crate::kernels::pid_rollout::benchmark::{Differences, candidates, loops};
}

/// How many kernels `check` tries.
pub fn kernel_count() -> usize {
    crate::catalog::entries().count()
}

/// The engine's GPU, unless it is the CPU back end.
pub fn gpu(engine: &Engine) -> Option<&Gpu> {
    engine.gpu()
}

/// A search that takes one stage at a time, and times it.
pub fn timed_search(
    searcher: &mut Searcher,
    queries: &Signals,
    options: &SearchOptions,
) -> Result<(Vec<Match>, StageTimes)> {
    searcher.timed_search(queries, options)
}

/// The result of `work`, and the seconds until the device has finished it.
pub fn timed<T>(engine: &Engine, work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    crate::timing::timed(engine, work)
}
