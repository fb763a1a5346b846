//! Streams batches of reads through the searches.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use rayon::prelude::*;

use super::attempts::{Attempts, Round};
use super::query::Query;
use super::reads::{BatchLimits, StoredRead};
use super::reference::MOST_COST;
use super::{Call, MapOptions, Read, ReadFiles, Reference};
use crate::{Cost, Engine, Error, Match, Progress, Result, SearchOptions, Searcher, Signals};

/// For a step that repeats an event or a level, in standard deviations of the signal.
const PENALTY: f32 = 0.15;

/// Maps reads to one reference. A read's call depends on no other read, and on no back end.
pub struct Mapper<'a> {
    engine: Engine,
    reference: &'a Reference,
    options: MapOptions,
    genome: Mutex<Searcher<'static>>,
    decoy: Mutex<Searcher<'static>>,
}

impl<'a> Mapper<'a> {
    /// Puts `reference` on the back end.
    pub fn new(engine: &Engine, reference: &'a Reference, options: MapOptions) -> Result<Self> {
        options.validate()?;
        Ok(Self {
            engine: engine.clone(),
            reference,
            options,
            genome: Mutex::new(Searcher::new(engine, reference.signal.clone())?),
            decoy: Mutex::new(Searcher::new(engine, reference.decoy.clone())?),
        })
    }

    /// One call for each of `reads`, in order.
    pub fn map(&self, reads: Vec<Read>) -> Result<Vec<Call<'_>>> {
        self.decide(reads, |read| read.validate().map(|()| read).map_err(Error::Input))
    }

    /// Maps every read of `files`, and hands the calls to `emit` in order, a batch at a time.
    pub fn map_files(
        &self,
        files: &ReadFiles,
        progress: Progress,
        mut emit: impl FnMut(&[Call]) -> Result<()>,
    ) -> Result<()> {
        let (limits, most_in_flight) = self.batching();
        let mut batches = files.batches(limits);
        // While one batch is searched, the others are read, decoded and cut into events.
        thread::scope(|scope| {
            let mut in_flight = VecDeque::new();
            loop {
                let batch = batches.next().transpose()?;
                let is_last = batch.is_none();
                if let Some(batch) = batch {
                    let work = move || self.decide(batch.reads, StoredRead::decode);
                    in_flight.push_back((scope.spawn(work), batch.share_done));
                }
                let to_finish = if is_last { 0 } else { most_in_flight - 1 };
                for (worker, share_done) in
                    in_flight.drain(..in_flight.len().saturating_sub(to_finish))
                {
                    emit(&worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?)?;
                    progress.report(share_done)?;
                }
                if is_last {
                    return Ok(());
                }
            }
        })
    }

    /// Batches that fill the back end but take a second at most, and how many run at once.
    fn batching(&self) -> (BatchLimits, usize) {
        const MIB: u64 = 1 << 20;
        let threads = self.engine.threads();
        let (cells, bytes, in_flight) = match self.engine.gpu() {
            Some(_) => (2e12, 32 * MIB, 4),
            None => (1e10 * threads as f64, 4 * MIB * threads.min(16) as u64, 2),
        };
        let events = self.options.query_events.unwrap_or_else(|| self.reference.query_events());
        let reads = cells / (events * self.reference.searched_levels()) as f64;
        let reads = (reads as usize).clamp(1, 4096).next_multiple_of(32);
        (BatchLimits { reads, bytes }, in_flight)
    }

    fn decide<T: Send>(
        &self,
        reads: Vec<T>,
        decode: impl Fn(T) -> Result<Read> + Sync,
    ) -> Result<Vec<Call<'_>>> {
        let start = |read| Ok(Attempts::new(decode(read)?, self.reference, &self.options));
        let started: Vec<Result<_>> =
            self.engine.install(|| reads.into_par_iter().map(start).collect());
        // Collected in order, so that the error is that of the first bad read.
        let mut reads = started.into_iter().collect::<Result<Vec<_>>>()?;
        for round in Round::ALL {
            let queries: Vec<Vec<Query>> = self
                .engine
                .install(|| reads.par_iter_mut().map(|read| read.queries(round)).collect());
            let rows: Vec<&[f32]> = queries.iter().flatten().map(|query| &*query.events).collect();
            if rows.is_empty() {
                continue;
            }
            let rows = Signals::from_rows(&rows)?;
            let mut matches = search(&self.genome, &rows, 2)?.into_iter();
            let mut decoy_matches = search(&self.decoy, &rows, 1)?.into_iter();
            for (read, queries) in reads.iter_mut().zip(&queries) {
                for ((query, found), decoy) in
                    queries.iter().zip(&mut matches).zip(&mut decoy_matches)
                {
                    read.record(query, &found, decoy[0].cost);
                }
            }
        }
        Ok(reads.into_iter().map(Attempts::finish).collect())
    }
}

/// Up to `top` matches for each of `queries`.
fn search(searcher: &Mutex<Searcher>, queries: &Signals, top: usize) -> Result<Vec<Vec<Match>>> {
    let options = SearchOptions {
        cost: Cost::Absolute,
        penalty: PENALTY,
        top: Some(top),
        ..Default::default()
    };
    let matches = {
        let mut searcher = searcher.lock().unwrap_or_else(PoisonError::into_inner);
        searcher.search(queries, &options, Progress::NONE)?
    };
    let mut by_query = vec![Vec::new(); queries.count()];
    for found in matches.into_iter().filter(|found| found.cost < MOST_COST) {
        by_query[found.query].push(found);
    }
    Ok(by_query)
}
