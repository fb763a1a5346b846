//! How reads are mapped, and its one validator.

use super::{EventOptions, Pore};
use crate::{Error, Result};

/// The shortest query.
pub const LEAST_EVENTS: usize = 32;
/// The longest query.
pub const MOST_EVENTS: usize = 2048;
/// The most places that are weighed for one query.
pub const MOST_CANDIDATES: usize = 32;
const MOST_WINDOW: usize = 64;

/// What [`Mapper`](super::Mapper) does with each read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MapOptions {
    /// The event detector.
    pub events: EventOptions,
    /// A read is placed when chance is expected to give fewer matches as good than this.
    pub max_evalue: f64,
    /// The events in a read's first query. By default it grows with the size of the reference.
    pub query_events: Option<usize>,
    /// How many rival places to name for a read, at most.
    pub secondary: usize,
    /// Whether to find the samples of each base.
    pub align: bool,
}

impl MapOptions {
    /// The default of `max_evalue`: at most about one foreign read in a thousand is placed.
    pub const MAX_EVALUE: f64 = 1e-3;

    /// The defaults for `pore`.
    pub fn new(pore: Pore) -> Self {
        Self {
            events: pore.events(),
            max_evalue: Self::MAX_EVALUE,
            query_events: None,
            secondary: 0,
            align: false,
        }
    }

    /// Refuses values that have no meaning.
    pub fn validate(&self) -> Result<()> {
        let EventOptions { window, threshold, merge } = self.events;
        let query_events = self.query_events.unwrap_or(LEAST_EVENTS);
        let problem = if !(2..=MOST_WINDOW).contains(&window) {
            format!("the event window must be from 2 to {MOST_WINDOW} samples, not {window}")
        } else if !(threshold.is_finite() && threshold >= 0.0) {
            format!("the event threshold must be finite and 0 or more, not {threshold}")
        } else if !(0.0..=1.0).contains(&merge) {
            format!("the event merge distance must be from 0 to 1, not {merge}")
        } else if self.max_evalue.is_nan() || self.max_evalue <= 0.0 {
            format!("the maximum E-value must be above 0, not {}", self.max_evalue)
        } else if !(LEAST_EVENTS..=MOST_EVENTS).contains(&query_events) {
            format!("a query has {LEAST_EVENTS} to {MOST_EVENTS} events, not {query_events}")
        } else {
            return Ok(());
        };
        Err(Error::Input(problem))
    }
}
