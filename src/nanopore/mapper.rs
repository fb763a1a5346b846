//! Takes a batch of reads through the rounds of searches.

use std::borrow::Borrow;

use rayon::prelude::*;

use super::attempts::{Attempts, CANDIDATES, Query};
use super::findings::Findings;
use super::seeker::Seeker;
use super::{Call, MapOptions, Read, Reference};
use crate::{Engine, Error, Match, Result};

/// Maps reads to one reference. A read's call depends on no other read, and on no back end.
///
/// Threads may share one, rayon's too.
pub struct Mapper<'a> {
    pub(super) engine: Engine,
    pub(super) options: MapOptions,
    reference: Box<dyn Borrow<Reference> + Send + Sync + 'a>,
    genome: Seeker,
    decoy: Seeker,
}

/// The matches of one query in the genome, and in the decoy.
pub(super) type Found = (Vec<Match>, Vec<Match>);

impl<'a> Mapper<'a> {
    /// Puts `reference`, which may be borrowed or owned, on the back end.
    pub fn new(
        engine: &Engine,
        reference: impl Borrow<Reference> + Send + Sync + 'a,
        options: MapOptions,
    ) -> Result<Self> {
        options.validate()?;
        let genome = Seeker::new(engine, &reference.borrow().genome.signal)?;
        let decoy = Seeker::new(engine, &reference.borrow().decoy.signal)?;
        Ok(Self { engine: engine.clone(), options, reference: Box::new(reference), genome, decoy })
    }

    /// What reads are placed on.
    pub fn reference(&self) -> &Reference {
        (*self.reference).borrow()
    }

    /// One call for each of `reads`, in order.
    pub fn map(&self, reads: Vec<Read>) -> Result<Vec<Call<'_>>> {
        reads.iter().try_for_each(Read::validate).map_err(Error::Input)?;
        let begin = |read| self.begin(read);
        self.finish(self.engine.install(|| reads.into_par_iter().map(begin).collect()))
    }

    /// The reads of a batch that fills the back end but takes a second at most.
    pub fn batch_reads(&self) -> usize {
        let cells =
            if self.engine.gpu().is_some() { 2e12 } else { 1e10 * self.engine.threads() as f64 };
        let events = self.options.query_events.unwrap_or_else(|| self.reference().query_events());
        let reads = cells / (events * self.reference().searched_levels()) as f64;
        (reads as usize).clamp(1, 4096).next_multiple_of(32)
    }

    /// Cuts a valid `read` into events.
    pub(super) fn begin(&self, read: Read) -> Attempts<'_> {
        Attempts::new(Findings::new(read, self.reference(), &self.options))
    }

    /// Searches until every read's answer is final.
    pub(super) fn finish<'s>(&'s self, mut reads: Vec<Attempts<'s>>) -> Result<Vec<Call<'s>>> {
        loop {
            let queries: Vec<Vec<Query>> = reads.iter_mut().map(Attempts::queries).collect();
            if queries.iter().all(Vec::is_empty) {
                let call = |read: Attempts<'s>| read.findings.call();
                return Ok(self.engine.install(|| reads.into_par_iter().map(call).collect()));
            }
            let asked =
                reads.iter().zip(&queries).map(|(read, queries)| (&read.findings, &queries[..]));
            let found = self.search(asked)?;
            self.engine.install(|| {
                (&mut reads, queries, found).into_par_iter().for_each(|(read, queries, found)| {
                    for (query, (in_genome, in_decoy)) in queries.iter().zip(found) {
                        read.record(query, &in_genome, &in_decoy);
                    }
                })
            });
        }
    }

    /// The matches of each query of each read.
    pub(super) fn search<'r>(
        &self,
        reads: impl Iterator<Item = (&'r Findings<'r>, &'r [Query])>,
    ) -> Result<Vec<Vec<Found>>> {
        let (mut rows, mut counts) = (Vec::new(), Vec::new());
        for (read, queries) in reads {
            rows.extend(
                queries.iter().map(|query| (&read.trace.events[query.events.clone()], query.top)),
            );
            counts.push(queries.len());
        }
        let in_genome = self.genome.search(&rows)?;
        rows.iter_mut().for_each(|(_, top)| *top = CANDIDATES);
        let mut found = in_genome.into_iter().zip(self.decoy.search(&rows)?);
        Ok(counts.into_iter().map(|count| found.by_ref().take(count).collect()).collect())
    }
}
