//! A [`Searcher`] that many threads can share.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::{Cost, Engine, Match, Progress, Result, SearchOptions, Searcher, Signals};

/// For a step that repeats an event or a level, in standard deviations of the signal.
pub const PENALTY: f32 = 0.15;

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

    /// The matches of each of `queries`, given with how many it wants.
    pub fn search(&self, queries: &[(&[f32], usize)]) -> Result<Vec<Vec<Match>>> {
        let mut by_query = vec![Vec::new(); queries.len()];
        let (cost, penalty) = (Cost::Absolute, PENALTY);
        for top in BTreeSet::from_iter(queries.iter().map(|&(_, top)| top)) {
            let chosen: Vec<usize> =
                (0..queries.len()).filter(|&at| queries[at].1 == top).collect();
            let rows = Signals::from_rows(&Vec::from_iter(chosen.iter().map(|&at| queries[at].0)))?;
            let options = SearchOptions { cost, penalty, top: Some(top), ..Default::default() };
            let matches = self.with(|searcher| searcher.search(&rows, &options, Progress::NONE))?;
            for found in matches {
                by_query[chosen[found.query]].push(found);
            }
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
