//! Cuts queries into batches, and on a GPU searches several side by side, so that it stays busy
//! while the host prepares jobs and picks matches.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, panic, thread};

use super::Match;
use super::batch::{OnStage, Search, Worker};
use crate::kernels::sdtw::Aligner;
use crate::{Engine, Result, Signals};

/// The most that a batch has of each, so that it takes bounded memory.
const MAX_QUERIES: usize = 1 << 18;
const MAX_MINIMA: usize = 1 << 22;
const MAX_WORDS: usize = 1 << 25;
/// On a GPU, a batch has at most one word for this many bytes of memory.
const BYTES_PER_WORD: usize = 256;

/// How many batches a GPU searches at once, each on a queue of its own.
const QUEUES: usize = 3;
/// With longer queries the host's share is small, and whole batches fill the device better.
const MAX_MEAN_LENGTH: usize = 512;
/// Below these, starting the other queues is not repaid.
const MIN_QUERIES: usize = 2048;
const MIN_CELLS: f64 = 2e10;

/// The workers of one searcher. A GPU's engine keeps them for the next, as their queues and memory
/// take longer to get than many a search takes.
pub struct Crew {
    engine: Engine,
    /// The first has the engine's own queue. The others are made when a search first wants them.
    workers: Vec<Worker>,
}

impl Drop for Crew {
    fn drop(&mut self) {
        if self.workers.iter().all(|worker| worker.aligner.is_light()) {
            self.engine.keep_spare(std::mem::take(&mut self.workers));
        }
    }
}

impl Crew {
    pub fn new(engine: &Engine) -> Result<Self> {
        let workers = match engine.take_spare() {
            Some(workers) => workers,
            None => vec![Worker::new(engine)?],
        };
        Ok(Self { engine: engine.clone(), workers })
    }

    pub fn aligner(&self) -> &Aligner {
        &self.workers[0].aligner
    }

    /// The matches of `queries`. With `finished`, it takes one stage at a time and reports each.
    pub fn search(
        &mut self,
        search: Search,
        queries: &Signals,
        finished: Option<&mut OnStage>,
    ) -> Result<Vec<Match>> {
        let (count, mean_length) = (queries.count(), queries.total_length() / queries.count());
        let pays = (count >= MIN_QUERIES && mean_length <= MAX_MEAN_LENGTH
            || search.is_dense(mean_length))
            && queries.total_length() as f64 * search.references.columns as f64 >= MIN_CELLS;
        let may_overlap = self.engine.gpu().is_some() && finished.is_none();
        if may_overlap && search.tuning.is_concurrent.unwrap_or(pays) {
            let batches = self.batches(search, queries, queries.count().div_ceil(QUEUES));
            return self.search_side_by_side(search, queries, &batches);
        }
        let (mut matches, unheard) = (Vec::new(), &mut |_| Ok(()));
        let finished = finished.map_or(unheard as &mut OnStage, |finished| finished);
        for range in self.batches(search, queries, usize::MAX) {
            let found = self.workers[0].search(search, queries, range, finished)?;
            if matches.is_empty() { matches = found } else { matches.extend(found) }
        }
        Ok(matches)
    }

    fn batches(&self, search: Search, queries: &Signals, most_queries: usize) -> Vec<Range<usize>> {
        let memory = self.engine.gpu().map_or(usize::MAX, |gpu| gpu.info().memory);
        let most_values = (memory / BYTES_PER_WORD).min(MAX_WORDS) / search.rule().ways;
        let most_queries =
            (MAX_MINIMA / search.most_minima()).clamp(1, MAX_QUERIES).min(most_queries);
        let mut batches: Vec<Range<usize>> = Vec::new();
        for index in 0..queries.count() {
            let has_room = |batch: &&mut Range<usize>| {
                let values = queries.range(index).end - queries.range(batch.start).start;
                batch.len() < most_queries && values <= most_values
            };
            match batches.last_mut().filter(has_room) {
                Some(batch) => batch.end += 1,
                None => batches.push(index..index + 1),
            }
        }
        batches
    }

    fn search_side_by_side(
        &mut self,
        search: Search,
        queries: &Signals,
        batches: &[Range<usize>],
    ) -> Result<Vec<Match>> {
        while self.workers.len() < QUEUES {
            self.workers.push(Worker::new(&self.engine.beside()?)?);
        }
        let next = AtomicUsize::new(0);
        let work = |worker: &mut Worker| {
            let taken = iter::from_fn(|| batches.get(next.fetch_add(1, Ordering::Relaxed)));
            let search = |range: &Range<usize>| {
                let found = worker.search(search, queries, range.clone(), &mut |_| Ok(()));
                (range.start, found.inspect_err(|_| next.store(batches.len(), Ordering::Relaxed)))
            };
            taken.map(search).collect::<Vec<_>>()
        };
        let (first, others) = self.workers.split_at_mut(1);
        let mut results = thread::scope(|scope| {
            let threads: Vec<_> =
                others.iter_mut().map(|worker| scope.spawn(|| work(worker))).collect();
            let mut results = work(&mut first[0]);
            for thread in threads {
                results.extend(thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
            }
            results
        });

        // Every batch before one that failed has run, so the first error is always the same.
        results.sort_unstable_by_key(|&(first_query, _)| first_query);
        let mut matches =
            Vec::with_capacity(results.iter().flat_map(|(_, found)| found).map(Vec::len).sum());
        for (_, found) in results {
            matches.extend(found?);
        }
        Ok(matches)
    }
}
