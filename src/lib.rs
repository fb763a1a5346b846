//! Finds where a signal fits inside a long reference by subsequence dynamic time warping.

pub mod engine;
mod error;
pub mod gpu;
pub mod io;
pub mod kernels;
pub mod nanopore;
mod progress;
#[cfg(feature = "python")]
mod python;
pub mod search;
mod shard;
mod signals;
pub mod timing;

pub use engine::{Backend, Engine, EngineOptions};
pub use error::{Error, Result};
pub use progress::Progress;
pub use search::{Cost, Match, SearchOptions, Searcher};
pub use shard::Shard;
pub use signals::Signals;
