//! Decides which queries a read gets, and when its answer is final.

use std::{cmp::Reverse, ops::Range};

use super::query::{MOST_EVENTS, Query, Trace};
use super::{Call, Evidence, MapOptions, Place, Read, Reference, null};
use crate::Match;

/// The shares of a read between which its first query lies. That is far from the adapters at both
/// ends, and most likely in the longer part of a chimera. A long read gets the lower share, since
/// its second half is often the complementary strand.
const FIRST_SHARES: (f64, f64) = (0.4, 0.55);
/// Between them it lies this many bases in: past any usual stall, adapter, barcode or poly(A).
const FIRST_BASE: usize = 500;
/// Where the further ones lie, for chimeras and for reads that only partly cover the reference.
const FURTHER_SHARES: [f64; 5] = [0.06, 0.22, 0.58, 0.75, 0.92];
/// The most queries that a read gets. Each is another try for chance.
const TRIES: f64 = FURTHER_SHARES.len() as f64 + 3.0;
/// A match with this E-value is worth the longest query.
const PROMISING_EVALUE: f64 = 0.05;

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
    /// A much longer one, only around a promising match: it confirms a very noisy read, and tells
    /// the copies of a repeat or the isoforms of a gene apart.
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

impl Hit {
    /// Whether the strand, at about this hit's speed, gets from it to `other`.
    fn leads_to(&self, other: &Self) -> bool {
        let speed = self.levels.len() as f64 / self.samples.len() as f64;
        let expected = (other.samples.start as f64 - self.samples.start as f64) * speed;
        let found = other.levels.start as f64 - self.levels.start as f64;
        (found - expected).abs() <= expected.abs() / 2.0 + self.levels.len() as f64
    }
}

/// One read on its way through the rounds.
pub struct Attempts<'a> {
    reference: &'a Reference,
    options: &'a MapOptions,
    id: String,
    sample_count: usize,
    trace: Trace,
    tried: Vec<Range<usize>>,
    hits: Vec<Hit>,
}

impl<'a> Attempts<'a> {
    pub fn new(mut read: Read, reference: &'a Reference, options: &'a MapOptions) -> Self {
        let sample_count = read.samples.len();
        let trace = Trace::new(&mut read, reference.pore);
        Self {
            reference,
            options,
            id: read.id,
            sample_count,
            trace,
            tried: Vec::new(),
            hits: Vec::new(),
        }
    }

    /// The queries of this read in `round`; none once its answer is final.
    pub fn queries(&mut self, round: Round) -> Vec<Query> {
        if self.decisive().is_some() {
            return Vec::new();
        }
        let short = self.options.query_events.unwrap_or_else(|| self.reference.query_events());
        let long = |times: usize| (times * short).min(self.reference.longest_query()).max(short);
        let (earliest, latest) =
            (self.trace.at_share(FIRST_SHARES.0), self.trace.at_share(FIRST_SHARES.1));
        let first = self.trace.at_base(FIRST_BASE).clamp(earliest, latest);
        let promising = self.best().filter(|hit| hit.evidence.evalue <= PROMISING_EVALUE);
        let promising = promising.map(|hit| hit.samples.start.midpoint(hit.samples.end));
        let (centres, length) = match round {
            Round::First => (vec![first], short),
            Round::Further => (FURTHER_SHARES.map(|at| self.trace.at_share(at)).to_vec(), short),
            Round::Longer => (vec![promising.unwrap_or(first)], long(3)),
            Round::Longest => (Vec::from_iter(promising), long(12)),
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
        self.hits.push(Hit {
            samples: query.samples.clone(),
            levels: best.start..best.end,
            evidence: Evidence { best: best.cost, runner_up, evalue: log_evalue.exp() },
            log_evalue,
            quality: quality.min(MOST_QUALITY) as u8,
        });
    }

    /// The read's row.
    pub fn finish(self) -> Call<'a> {
        let is_significant = |hit: &&Hit| hit.evidence.evalue <= self.options.max_evalue;
        let place = self.best().filter(is_significant).map(|hit| {
            let (contig, strand, bases) = self.reference.locate(hit.levels.clone());
            let samples = self.trace.in_read(&hit.samples);
            Place { samples, strand, contig, bases, quality: hit.quality }
        });
        let evidence = self.best().map(|hit| hit.evidence);
        Call { read: self.id, sample_count: self.sample_count, place, evidence }
    }

    /// The hit that the read is called by, whether or not it is significant.
    fn best(&self) -> Option<&Hit> {
        self.decisive().or_else(|| self.strongest())
    }

    fn strongest(&self) -> Option<&Hit> {
        self.hits.iter().min_by(|a, b| a.log_evalue.total_cmp(&b.log_evalue))
    }

    /// The hit that makes the answer final: the middle one of the most unique hits that agree.
    fn decisive(&self) -> Option<&Hit> {
        // A lenient limit must not end the search at a match that chance could have given, and a
        // unique hit far weaker than another of the read is likely on a diverged copy.
        let limit = self.options.max_evalue.min(MapOptions::MAX_EVALUE).ln();
        let limit = limit.min(self.strongest()?.log_evalue / 2.0);
        let is_unique = |hit: &&Hit| hit.log_evalue <= limit && hit.quality >= FINAL_QUALITY;
        let mut unique: Vec<&Hit> = self.hits.iter().filter(is_unique).collect();
        unique.sort_by_key(|hit| hit.samples.start);
        let agreeing = |hit: &&Hit| -> Vec<&Hit> {
            unique.iter().copied().filter(|other| hit.leads_to(other)).collect()
        };
        let group = unique.iter().map(agreeing).min_by_key(|group| Reverse(group.len()))?;
        Some(group[group.len() / 2])
    }

    /// Whether a quarter or more of `samples` lies outside each earlier query.
    fn is_new(&self, samples: &Range<usize>) -> bool {
        self.tried.iter().all(|earlier| {
            let shared = samples.start.max(earlier.start)..samples.end.min(earlier.end);
            4 * shared.len() <= 3 * samples.len()
        })
    }
}
