//! Finds matches in a reference that is still arriving, and may never end.
//!
//! A sweep without starts *skims* the new samples for every query, and shows where an end is within
//! the limit. Only there does a query's *follower* trace, and decide. `docs/watch.md` has the rule.

mod column;
mod follower;
mod group;
#[cfg(test)]
mod scalar;
mod skim;
#[cfg(test)]
mod tests;

use std::mem::take;

use super::{Cost, Match, SearchOptions, refuse_long_queries};
use crate::{Engine, Error, Progress, Result, Signals, Value};
use group::{Group, Setting};

/// A match waits at most for this many values of the stream, or if that is longer, for
/// [`PATIENCE_LENGTHS`] times its query's length.
const PATIENCE_VALUES: usize = 1 << 16;
const PATIENCE_LENGTHS: usize = 16;
/// A long chunk is taken in slices of about this many cells, so that it can be cancelled.
const CELLS_PER_SLICE: usize = 1 << 29;
/// The least and the most samples in a slice. It should repay its set-up, and stay in the cache.
const SLICE: (usize, usize) = (96, 1 << 14);

/// Which matches a [`Watcher`] reports.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WatchOptions {
    /// Every match that costs this much or less.
    pub max_cost: f64,
    /// The cost of pairing two samples.
    pub cost: Cost,
    /// Added for every step that repeats a sample of either signal.
    pub penalty: f64,
    /// No sample of either signal is paired with more than this many of the other; 1 to 4.
    pub stretch: Option<usize>,
}

impl WatchOptions {
    /// Matches of up to `max_cost` by squared cost, with no penalty and no limit on stretching.
    pub fn new(max_cost: f64) -> Self {
        Self { max_cost, cost: Cost::default(), penalty: 0.0, stretch: None }
    }

    /// Refuses values that have no meaning.
    pub fn validate(&self) -> Result<()> {
        self.for_search().validate()
    }

    fn for_search(&self) -> SearchOptions {
        let options =
            SearchOptions { cost: self.cost, stretch: self.stretch, ..Default::default() };
        options.with_amounts(self.penalty, Some(self.max_cost))
    }
}

/// Searches a stream for any number of queries, on the CPU and in bounded memory.
///
/// A match is given as soon as no open path that overlaps it could cost less. The matches and their
/// order do not depend on how the stream is cut. Their `rank` counts each query's as they come.
///
/// ```
/// use sdtw::{Engine, Progress, Signals, WatchOptions, Watcher};
///
/// let queries = Signals::one([1.0, 2.0, 3.0])?;
/// let mut watcher = Watcher::new(&Engine::cpu(), &queries, &WatchOptions::new(0.5))?;
/// assert!(watcher.feed(&[9, 9, 1, 2], Progress::NONE)?.is_empty());
/// let found = watcher.feed(&[2, 3, 9], Progress::NONE)?;
/// assert_eq!((found[0].start, found[0].end, found[0].cost), (2, 6, 0.0));
/// assert!(watcher.finish()?.is_empty());
/// # Ok::<(), sdtw::Error>(())
/// ```
pub struct Watcher {
    groups: Vec<Group>,
    channels: usize,
    /// How many samples are taken at a time.
    slice: usize,
    position: usize,
    gaps: usize,
    /// Matches that the caller has yet to get.
    ready: Vec<Match>,
}

impl Watcher {
    /// Prepares `queries`. Of `engine`, only the CPU threads are used.
    pub fn new(engine: &Engine, queries: &Signals, options: &WatchOptions) -> Result<Self> {
        let least_patience = PATIENCE_VALUES / queries.channels();
        Self::starting(engine, queries, options, 0, &|rows| {
            least_patience.max(PATIENCE_LENGTHS * rows)
        })
    }

    /// `patience` gives the most samples that a match waits for, by its query's length.
    fn starting(
        engine: &Engine,
        queries: &Signals,
        options: &WatchOptions,
        position: usize,
        patience: &dyn Fn(usize) -> usize,
    ) -> Result<Self> {
        options.validate()?;
        let queries = queries.without_padding()?;
        refuse_long_queries(&queries)?;
        // Each query takes about as long as 32 more rows would.
        let rows = (queries.total_length() + 32 * queries.count()) * queries.channels();
        let slice = (CELLS_PER_SLICE / rows).clamp(SLICE.0, SLICE.1);
        let groups =
            Group::all_of(&queries, &Setting { engine, options, position, slice, patience })?;
        Ok(Self {
            groups,
            channels: queries.channels(),
            slice,
            position,
            gaps: 0,
            ready: Vec::new(),
        })
    }

    /// How many values each sample has.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// How many samples it has taken so far.
    pub fn position(&self) -> usize {
        self.position
    }

    /// How many of those were gaps.
    pub fn gaps(&self) -> usize {
        self.gaps
    }

    /// Goes on with the threads of `engine`, as a forked child must.
    #[cfg(feature = "python")]
    pub(crate) fn move_to(&mut self, engine: &Engine) -> Result<()> {
        self.groups.iter_mut().try_for_each(|group| group.skimmer.move_to(engine))
    }

    /// Takes the next samples, with the channels of each side by side, and gives the matches that
    /// they decide. NaN is a gap.
    ///
    /// Samples that are refused change nothing. If the call is cancelled,
    /// [`position`](Self::position) says how far it got, and the next call gives its matches.
    pub fn feed<T: Value>(&mut self, values: &[T], progress: Progress) -> Result<Vec<Match>> {
        if !values.len().is_multiple_of(self.channels) {
            return Err(Error::Input(format!(
                "{} values are not a whole number of samples of {} channels",
                values.len(),
                self.channels
            )));
        }
        if let Some((_, refusal)) = self.first_refused(values) {
            return Err(refusal);
        }
        let slices = values.chunks(self.slice * self.channels);
        let count = slices.len();
        for (number, slice) in slices.enumerate() {
            progress.report(number as f64 / count as f64)?;
            self.groups.iter_mut().try_for_each(|group| group.append(slice))?;
            self.position += slice.len() / self.channels;
            self.gaps += count_gaps(slice, self.channels);
            self.decide(false)?;
        }
        Ok(take(&mut self.ready))
    }

    /// Ends the stream, and gives the matches that were still waiting.
    pub fn finish(mut self) -> Result<Vec<Match>> {
        self.decide(true)?;
        Ok(self.ready)
    }

    /// The first sample that [`feed`](Self::feed) would refuse, and why.
    pub(crate) fn first_refused<T: Value>(&self, values: &[T]) -> Option<(usize, Error)> {
        let largest = self.groups.iter().map(|group| group.largest).fold(f64::MAX, f64::min);
        let is_refused = |value: &T| value.exact().nearest.abs() > largest;
        // No early exit in the first scan, so that it is vectorized.
        if !values.iter().fold(false, |any, value| any | is_refused(value)) {
            return None;
        }
        let index = values.iter().position(is_refused)?;
        let (sample, value) = (index / self.channels, values[index].exact().nearest);
        let cause = match value.is_infinite() {
            true => "every sample must be finite, or NaN if it is missing",
            false => "its cost overflows float32; scale the values down or lower the maximum cost",
        };
        let place = self.position + sample;
        let message =
            format!("sample {place} of the stream (counted from 0) is {value:e}; {cause}");
        Some((sample, Error::Input(message)))
    }

    fn decide(&mut self, has_ended: bool) -> Result<()> {
        let mut decided = Vec::new();
        for group in &mut self.groups {
            group.decide(has_ended, &mut decided)?;
        }
        decided.sort_unstable_by_key(|(time, found)| (*time, found.query, found.start));
        self.ready.extend(decided.into_iter().map(|(_, found)| found));
        Ok(())
    }
}

fn count_gaps<T: Value>(values: &[T], channels: usize) -> usize {
    let is_gap = |value: &T| value.exact().nearest.is_nan();
    match values.iter().fold(false, |any, value| any | is_gap(value)) {
        true => values.chunks(channels).filter(|sample| sample.iter().any(is_gap)).count(),
        false => 0,
    }
}
