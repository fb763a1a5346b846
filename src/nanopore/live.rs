//! Decides on reads that are still in the pore, with the same bounded work for each.

use std::fmt;

use rayon::prelude::*;

use super::attempts::Query;
use super::findings::Findings;
use super::simulate::{Simulator, random_letters};
use super::trace::ADAPTER_EVENTS;
use super::{Call, Genome, Mapper, Read};
use crate::Result;

/// Only the samples of about this many of the latest bases count.
const MOST_BASES: f32 = 1500.0;
/// The events after the adapter that a barcode and a primer may take.
const BARCODE_EVENTS: usize = 100;
/// A read with an alignment that chance gives this seldom is given longer before it is foreign.
const PROMISING_EVALUE: f64 = 0.05;
/// A place of lower mapping quality is a tie, which the next chunk may break.
const LEAST_QUALITY: u8 = 3;

/// What is known of a read from its signal so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It is from the reference.
    Placed,
    /// It is not.
    Foreign,
    /// It is too early to tell.
    Wait,
}

impl fmt::Display for Decision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Placed => "placed",
            Self::Foreign => "foreign",
            Self::Wait => "wait",
        })
    }
}

impl Mapper<'_> {
    /// A decision for each of `reads`, which hold all their samples so far, with the call behind it.
    ///
    /// Each read costs one query, whatever its length, and nothing is kept between calls. A read
    /// without a usable calibration gets [an estimated one](Read::estimate_calibration). The only
    /// errors are the back end's.
    pub fn decide(&self, reads: Vec<Read>) -> Result<Vec<(Decision, Call<'_>)>> {
        let begin = |read| {
            let (findings, skipped) = self.latest_part(read);
            let query = latest_query(&findings);
            (findings, query, skipped)
        };
        let reads: Vec<_> = self.engine.install(|| reads.into_par_iter().map(begin).collect());
        let found =
            self.search(reads.iter().map(|(findings, query, _)| (findings, query.as_slice())))?;
        Ok(self.engine.install(|| {
            let answers =
                (reads, found).into_par_iter().map(|((mut findings, query, skipped), found)| {
                    for (query, (in_genome, in_decoy)) in query.iter().zip(found) {
                        findings.record(&query.events, &in_genome, &in_decoy);
                    }
                    let mut call = findings.call();
                    call.skip_samples(skipped);
                    let decision = decision(&findings, &call);
                    if decision != Decision::Placed {
                        (call.place, call.supplementary, call.secondary) = Default::default();
                    }
                    (decision, call)
                });
            answers.collect()
        }))
    }

    /// Has a GPU compile its kernels for batches of up to `reads`, so that no live one waits for that.
    pub fn warm_up(&self, reads: usize) -> Result<()> {
        if self.engine.gpu().is_none() {
            return Ok(());
        }
        let mut elsewhere = Genome::default();
        elsewhere.push("elsewhere", &random_letters(100_000, 0))?;
        let simulator = Simulator::new(&elsewhere, self.reference().pore, 0)?;
        for count in [reads.min(8), reads] {
            let batch = (0..count).map(|number| simulator.read(number, 20 + number % 8 * 30).0);
            self.decide(batch.collect())?;
        }
        Ok(())
    }

    /// The events of the end of `read`, and the number of samples before them.
    fn latest_part(&self, mut read: Read) -> (Findings<'_>, usize) {
        let pore = self.reference().pore;
        if !read.has_sampling_rate() {
            read.sampling_rate = pore.sampling_rate();
        }
        let most = (MOST_BASES * pore.samples_per_base(read.sampling_rate)) as usize;
        let skipped = read.samples.len().saturating_sub(most);
        read.samples.drain(..skipped);
        if !read.is_calibrated() {
            read.estimate_calibration();
        }
        (Findings::new(read, self.reference(), &self.options), skipped)
    }
}

/// The latest events while the adapter may be near, and then the middle of those after it. So each
/// chunk brings a fresh query, and none falls on the adapter at the far end.
fn latest_query(read: &Findings) -> Option<Query> {
    let (start, end) = (read.trace.start, read.trace.events.len());
    Query::around((start + ADAPTER_EVENTS).midpoint(end), read.query_events(), read)
}

fn decision(read: &Findings, call: &Call) -> Decision {
    let events = read.trace.events.len().saturating_sub(read.trace.start + BARCODE_EVENTS);
    let is_promising = call.evidence.is_some_and(|evidence| evidence.evalue <= PROMISING_EVALUE);
    // RNA is noisier, and the noise of its poly(A) makes events.
    let queries = 1 + usize::from(call.is_rna) + usize::from(is_promising && call.place.is_none());
    let has_had_its_chance = events >= queries * read.query_events();
    match &call.place {
        Some(place) if place.quality >= LEAST_QUALITY || has_had_its_chance => Decision::Placed,
        None if has_had_its_chance => Decision::Foreign,
        _ => Decision::Wait,
    }
}
