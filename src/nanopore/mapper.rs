//! Takes a batch of reads through the rounds of searches.

use rayon::prelude::*;

use super::attempts::{Attempts, Round};
use super::query::Query;
use super::seeker::Seeker;
use super::{Call, MapOptions, Read, Reference};
use crate::{Engine, Error, Result, Signals};

/// Maps reads to one reference. A read's call depends on no other read, and on no back end.
pub struct Mapper<'a> {
    pub(super) engine: Engine,
    pub(super) reference: &'a Reference,
    pub(super) options: MapOptions,
    genome: Seeker,
    decoy: Seeker,
}

impl<'a> Mapper<'a> {
    /// Puts `reference` on the back end.
    pub fn new(engine: &Engine, reference: &'a Reference, options: MapOptions) -> Result<Self> {
        options.validate()?;
        Ok(Self {
            engine: engine.clone(),
            reference,
            options,
            genome: Seeker::new(engine, &reference.signal)?,
            decoy: Seeker::new(engine, &reference.decoy)?,
        })
    }

    /// One call for each of `reads`, in order.
    pub fn map(&self, reads: Vec<Read>) -> Result<Vec<Call<'_>>> {
        self.map_decoded(reads, |read| read.validate().map(|()| read).map_err(Error::Input))
    }

    pub(super) fn map_decoded<T: Send>(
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
            let mut matches = self.genome.search(&rows, 2)?.into_iter();
            let mut decoy_matches = self.decoy.search(&rows, 1)?.into_iter();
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
