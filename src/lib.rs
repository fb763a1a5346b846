//! Finds where a signal fits inside a long reference by subsequence dynamic time warping.
//!
//! A *match* pairs every query sample, in order, with samples of one span of the reference. Either
//! side may repeat a sample. Its cost is the sum of the pairs' squared or absolute differences.
//!
//! ```
//! use sdtw::{Engine, EngineOptions, Progress, SearchOptions, Searcher, Signals};
//!
//! // A GPU if there is one, else the CPU. The results are the same bytes.
//! let engine = Engine::open(&EngineOptions::default())?;
//! let reference = Signals::one([9.0, 9.0, 0.0, 1.0, 1.0, 2.5, 9.0])?;
//! let mut searcher = Searcher::new(&engine, reference)?;
//!
//! let queries = Signals::from_rows(&[[0.0, 1.0, 2.0]])?;
//! let options = SearchOptions { path: true, ..Default::default() };
//! let matches = searcher.search(&queries, &options, Progress::NONE)?;
//!
//! let best = &matches[0];
//! assert_eq!((best.start, best.end, best.cost), (2, 6, 0.25));
//! assert_eq!(best.path, Some(vec![[0, 2], [1, 3], [1, 4], [2, 5]]));
//! # Ok::<(), sdtw::Error>(())
//! ```
//!
//! [`io::read`] makes [`Signals`] from files, [`report::Plot`] draws matches, [`Watcher`] searches
//! a stream, [`distance`] compares whole signals, [`nanopore`] maps raw reads, and [`kernels`] holds
//! the normalizer, the cost matrix and the other kernels.

// Without the command, what only it calls is unused. Builds with it allow no dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod catalog;
#[cfg(feature = "cli")]
mod cli;
pub mod distance;
mod engine;
mod error;
mod gpu;
#[doc(hidden)]
pub mod internals;
pub mod io;
pub mod kernels;
mod memory;
pub mod nanopore;
mod progress;
#[cfg(feature = "python")]
mod python;
pub mod report;
#[cfg(any(feature = "cli", feature = "python"))]
mod request;
mod search;
mod shard;
mod signals;
pub mod timing;

pub use engine::{Backend, Engine, EngineOptions};
pub use error::{Error, Result};
pub use kernels::pairs::Band;
pub use progress::Progress;
pub use search::{
    Alignment, Cost, MAX_QUERY_LENGTH, MAX_REFERENCE_LENGTH, Match, Normalization, SearchOptions,
    Searcher, WatchOptions, Watcher, core_seconds,
};
pub use shard::Shard;
pub use signals::{MAX_CHANNELS, Signals, Value};
