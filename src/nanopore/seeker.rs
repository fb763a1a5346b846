//! A [`Searcher`] that many threads can share.

use std::sync::{Mutex, PoisonError};

use super::reference::MOST_COST;
use crate::{Cost, Engine, Match, Progress, Result, SearchOptions, Searcher, Signals};

/// For a step that repeats an event or a level, in standard deviations of the signal.
const PENALTY: f32 = 0.15;

/// Searches one signal for the queries of reads.
pub struct Seeker {
    engine: Engine,
    signal: Signals<'static>,
    /// Callers take turns at this one, so that a GPU holds the signal once.
    shared: Mutex<Searcher<'static>>,
    /// For rayon's workers, which cannot wait their turn: while a worker is inside a search it
    /// runs other tasks, and one of them may ask for the lock that it holds.
    spares: Mutex<Vec<Searcher<'static>>>,
}

impl Seeker {
    pub fn new(engine: &Engine, signal: &Signals<'static>) -> Result<Self> {
        let shared = Mutex::new(Searcher::new(engine, signal.clone())?);
        Ok(Self {
            engine: engine.clone(),
            signal: signal.clone(),
            shared,
            spares: Mutex::default(),
        })
    }

    /// Up to `top` matches for each of `queries`.
    pub fn search(&self, queries: &Signals, top: usize) -> Result<Vec<Vec<Match>>> {
        let options = SearchOptions {
            cost: Cost::Absolute,
            penalty: PENALTY,
            top: Some(top),
            ..Default::default()
        };
        let matches = self.with(|searcher| searcher.search(queries, &options, Progress::NONE))?;
        let mut by_query = vec![Vec::new(); queries.count()];
        for found in matches.into_iter().filter(|found| found.cost < MOST_COST) {
            by_query[found.query].push(found);
        }
        Ok(by_query)
    }

    fn with<T>(&self, work: impl FnOnce(&mut Searcher) -> Result<T>) -> Result<T> {
        if rayon::current_thread_index().is_none() {
            return work(&mut self.shared.lock().unwrap_or_else(PoisonError::into_inner));
        }
        if let Ok(mut searcher) = self.shared.try_lock() {
            return work(&mut searcher);
        }
        let spares = || self.spares.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = spares().pop();
        let mut spare =
            spare.map_or_else(|| Searcher::new(&self.engine, self.signal.clone()), Ok)?;
        let result = work(&mut spare);
        spares().push(spare);
        result
    }
}
