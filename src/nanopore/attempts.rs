//! Decides which queries a read gets, and when its answer is final.

use std::ops::Range;

use super::query::{MOST_EVENTS, Query, Trace};
use super::{Call, Evidence, MapOptions, Place, Read, Reference, null};
use crate::Match;

/// Where the first query lies, as a share of the read. The middle is as far as can be from
/// adapters, barcodes and poly(A), whose lengths are unknown; more of those come first than last.
const FIRST_SHARE: f64 = 0.55;
/// Where the further ones lie, for chimeras and for reads that only partly cover the reference.
const FURTHER_SHARES: [f64; 4] = [0.2, 0.92, 0.38, 0.73];
/// One more lies this many bases in, just past an adapter and a barcode.
const EARLY_BASE: usize = 250;
/// The most queries that can make a read count as placed. Each is another try for chance.
const TRIES: f64 = FURTHER_SHARES.len() as f64 + 3.0;

const MOST_QUALITY: f64 = 60.0;
/// Mapping quality for each nat by which the best place leads the runner-up. Phred's 4.3 would
/// hold if the two costs were independent, but those of a repeat's copies are not.
const QUALITY_PER_NAT: f64 = 3.0;
/// A placed read of this mapping quality needs no more queries.
const FINAL_QUALITY: u8 = 30;

/// One pass over the reads that are not yet final.
#[derive(Clone, Copy, Debug)]
pub enum Round {
    /// One short query.
    First,
    /// Short queries from the rest of the read.
    Further,
    /// A longer one, for a noisy read or a repeat.
    Longer,
    /// A much longer one, only to tell the copies of a repeat or the isoforms of a gene apart.
    Longest,
}

impl Round {
    pub const ALL: [Self; 4] = [Self::First, Self::Further, Self::Longer, Self::Longest];
}

/// What the searches said of one query.
struct Hit {
    samples: Range<usize>,
    levels: Range<usize>,
    evidence: Evidence,
    log_evalue: f64,
    quality: u8,
}

/// One read on its way through the rounds.
pub struct Attempts<'a> {
    reference: &'a Reference,
    options: &'a MapOptions,
    id: String,
    sample_count: usize,
    trace: Trace,
    tried: Vec<Range<usize>>,
    best: Option<Hit>,
}

impl<'a> Attempts<'a> {
    pub fn new(mut read: Read, reference: &'a Reference, options: &'a MapOptions) -> Self {
        let sample_count = read.samples.len();
        let trace = Trace::new(&mut read, reference.pore);
        Self { reference, options, id: read.id, sample_count, trace, tried: Vec::new(), best: None }
    }

    /// The queries of this read in `round`; none once its answer is final.
    pub fn queries(&mut self, round: Round) -> Vec<Query> {
        if self.best.as_ref().is_some_and(|hit| self.is_final(hit)) {
            return Vec::new();
        }
        let short = self.options.query_events.unwrap_or_else(|| self.reference.query_events());
        let long = |times: usize| (times * short).min(self.reference.longest_query());
        let placed = self.placed().map(|hit| hit.samples.start.midpoint(hit.samples.end));
        let centre = placed.unwrap_or(self.trace.at_share(FIRST_SHARE));
        let (centres, length) = match round {
            Round::First => (vec![centre], short),
            Round::Further => {
                let shares = FURTHER_SHARES.map(|share| self.trace.at_share(share));
                ([&[self.trace.at_base(EARLY_BASE)], &shares[..]].concat(), short)
            }
            Round::Longer => (vec![centre], long(3)),
            Round::Longest => (Vec::from_iter(placed), long(12)),
        };
        let mut queries = Vec::new();
        for centre in centres {
            let query = self.trace.query(centre, length.min(MOST_EVENTS), &self.options.events);
            if let Some(query) = query.filter(|query| self.is_new(&query.samples)) {
                self.tried.push(query.samples.clone());
                queries.push(query);
            }
        }
        queries
    }

    /// Weighs the two best `matches` of `query` against its best cost in the decoy.
    pub fn record(&mut self, query: &Query, matches: &[Match], decoy_cost: f32) {
        let Some(best) = matches.first() else { return };
        let lead_over = |other| null::lead(best.cost, other, query.events.len());
        let Reference { signal, decoy, .. } = self.reference;
        let decoys = signal.samples().len() as f64 / decoy.samples().len() as f64;
        let log_evalue = (TRIES * decoys).ln() - lead_over(decoy_cost);
        let runner_up = matches.get(1).map(|second| second.cost);
        let quality = QUALITY_PER_NAT * lead_over(runner_up.unwrap_or(decoy_cost));
        let hit = Hit {
            samples: query.samples.clone(),
            levels: best.start..best.end,
            evidence: Evidence { best: best.cost, runner_up, evalue: log_evalue.exp() },
            log_evalue,
            quality: quality.min(MOST_QUALITY) as u8,
        };
        let merit = |hit: &Hit| (self.is_final(hit), -hit.log_evalue);
        if self.best.as_ref().is_none_or(|best| merit(&hit) > merit(best)) {
            self.best = Some(hit);
        }
    }

    /// The read's row.
    pub fn finish(self) -> Call<'a> {
        let place = self.placed().map(|hit| {
            let (contig, strand, bases) = self.reference.locate(hit.levels.clone());
            let samples = self.trace.in_read(&hit.samples);
            Place { samples, strand, contig, bases, quality: hit.quality }
        });
        let evidence = self.best.map(|hit| hit.evidence);
        Call { read: self.id, sample_count: self.sample_count, place, evidence }
    }

    fn placed(&self) -> Option<&Hit> {
        self.best.as_ref().filter(|hit| self.is_significant(hit))
    }

    fn is_significant(&self, hit: &Hit) -> bool {
        hit.evidence.evalue <= self.options.max_evalue
    }

    fn is_final(&self, hit: &Hit) -> bool {
        // A lenient limit must not end the search at a match that chance could have given.
        let is_certain = hit.evidence.evalue <= MapOptions::MAX_EVALUE;
        self.is_significant(hit) && is_certain && hit.quality >= FINAL_QUALITY
    }

    /// Whether a quarter or more of `samples` lies outside each earlier query.
    fn is_new(&self, samples: &Range<usize>) -> bool {
        self.tried.iter().all(|earlier| {
            let shared = samples.start.max(earlier.start)..samples.end.min(earlier.end);
            4 * shared.len() <= 3 * samples.len()
        })
    }
}
