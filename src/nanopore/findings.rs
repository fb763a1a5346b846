//! What the searches have found out about one read, and the call that follows from it.

use std::ops::Range;

use super::chains::{self, Chain, coincide, overlap_mostly};
use super::extension::{Alignment, Extender};
use super::shared_repeats::is_shared_repeat;
use super::trace::Trace;
use super::track::Track;
use super::{Call, Evidence, MapOptions, Place, Read, Reference, Strand, moves, null};
use crate::Match;

const MOST_QUALITY: f64 = 60.0;
/// Mapping quality for each unit of score by which a place leads its best rival. That is less than
/// Phred's scale would give, since the scores of a repeat's copies are not independent.
const QUALITY_PER_SCORE: f64 = 4.0;
/// The share of RNA reads that is expected on the strand of a transcript's FASTA record.
const SENSE_SHARE: f64 = 0.9;

/// An alignment to the reference, and the best match that led to it.
struct Candidate {
    alignment: Alignment,
    /// That match's lead over the decoy.
    lead: f64,
    /// The costs of the two best matches of its query.
    costs: (f32, Option<f32>),
}

/// One read, and its alignments so far.
pub struct Findings<'a> {
    pub reference: &'a Reference,
    pub options: &'a MapOptions,
    pub trace: Trace,
    id: String,
    sample_count: usize,
    candidates: Vec<Candidate>,
    /// The best score that its queries have reached in the decoy.
    decoy_score: f64,
}

impl<'a> Findings<'a> {
    pub fn new(mut read: Read, reference: &'a Reference, options: &'a MapOptions) -> Self {
        let sample_count = read.samples.len();
        let trace = Trace::new(&mut read, reference.pore, &options.events);
        Self {
            reference,
            options,
            trace,
            id: read.id,
            sample_count,
            candidates: Vec::new(),
            decoy_score: 0.0,
        }
    }

    /// The usual length of a query.
    pub fn query_events(&self) -> usize {
        self.options.query_events.unwrap_or_else(|| self.reference.query_events())
    }

    /// Extends the matches of the events `query`. Tells whether the last of those in the genome
    /// was no chance, so that there may be more.
    pub fn record(
        &mut self,
        query: &Range<usize>,
        in_genome: &[Match],
        in_decoy: &[Match],
    ) -> bool {
        for found in in_decoy {
            let alignment =
                self.extender(&self.reference.decoy, found.start).extend(query, found.start);
            self.decoy_score = self.decoy_score.max(alignment.score);
        }
        let mut is_last_certain = false;
        for found in in_genome {
            let alignment =
                self.extender(&self.reference.genome, found.start).extend(query, found.start);
            let lead = in_decoy
                .first()
                .map_or(0.0, |decoy| null::lead_by_cost(found.cost, decoy.cost, query.len()));
            let costs = (in_genome[0].cost, in_genome.get(1).map(|second| second.cost));
            let candidate = Candidate { alignment, lead, costs };
            is_last_certain = self.is_certain(&candidate);
            self.add(candidate);
        }
        is_last_certain
    }

    /// Keeps one candidate for each place.
    fn add(&mut self, mut new: Candidate) {
        let alignment = new.alignment.clone();
        for known in self.candidates.extract_if(.., |known| coincide(&known.alignment, &alignment))
        {
            if known.alignment.score >= new.alignment.score {
                new.alignment = known.alignment;
            }
            if known.lead >= new.lead {
                (new.lead, new.costs) = (known.lead, known.costs);
            }
        }
        self.candidates.push(new);
    }

    /// The events of each part of the read that has a place beyond doubt.
    pub fn explained(&self) -> Vec<Range<usize>> {
        distinct(&self.chains()).into_iter().map(|chain| chain.whole.events.clone()).collect()
    }

    /// The read's rows.
    pub fn call(&self) -> Call<'a> {
        let mut call =
            Call::unplaced(self.id.clone(), self.sample_count, self.reference.pore.is_rna());
        let mut chains = self.chains();
        if chains.is_empty() {
            // A lenient limit may still take the best of the doubtful ones.
            chains.extend(self.likeliest(|_| true).map(|best| Chain::of(&best.alignment)));
        }
        let pieces = distinct(&chains);
        let Some(primary) = pieces.first() else { return call };
        let Some(best) = self.likeliest(|part| primary.parts.contains(&part)) else { return call };
        let evidence =
            Evidence { best: best.costs.0, runner_up: best.costs.1, evalue: self.evalue(best) };
        call.evidence = Some(evidence);
        let is_placed = self.options.max_evalue == f64::INFINITY
            || evidence.evalue <= self.options.max_evalue
                && !is_shared_repeat(&pieces, &self.trace, self.reference);
        if is_placed {
            let mut places =
                pieces.iter().map(|piece| self.place(piece, self.quality(piece, &chains)));
            call.place = places.next();
            call.supplementary = places.collect();
            let rivals = rivals(primary, &chains).take(self.options.secondary);
            call.secondary = rivals.map(|rival| self.place(rival, 0)).collect();
        }
        call
    }

    fn chains(&self) -> Vec<Chain<'_>> {
        let certain = self.candidates.iter().filter(|candidate| self.is_certain(candidate));
        chains::join(certain.map(|candidate| &candidate.alignment), &self.reference.genome)
    }

    /// A lenient limit must not end the search at, or add a row for, what chance could have given.
    fn is_certain(&self, candidate: &Candidate) -> bool {
        self.evalue(candidate) <= self.options.max_evalue.min(MapOptions::MAX_EVALUE)
    }

    fn likeliest(&self, is_wanted: impl Fn(&Alignment) -> bool) -> Option<&Candidate> {
        let wanted = self.candidates.iter().filter(|candidate| is_wanted(&candidate.alignment));
        wanted.min_by(|a, b| self.evalue(a).total_cmp(&self.evalue(b)))
    }

    fn evalue(&self, Candidate { alignment, lead, .. }: &Candidate) -> f64 {
        let Reference { genome, decoy, pore, .. } = self.reference;
        let by_score =
            null::lead_by_score(alignment.score, self.decoy_score, alignment.events.len());
        let strand_share = match self.reference.locate(&alignment.levels).1 {
            _ if !pore.is_rna() => 0.5,
            Strand::Forward => SENSE_SHARE,
            Strand::Reverse => 1.0 - SENSE_SHARE,
        };
        let decoys = genome.levels().len() as f64 / decoy.levels().len() as f64;
        null::evalue([*lead, by_score], decoys) * 0.5 / strand_share
    }

    fn quality(&self, piece: &Chain, chains: &[Chain]) -> u8 {
        let own = &piece.whole;
        let singles = self.candidates.iter().map(|candidate| &candidate.alignment);
        let singles = singles.filter(|other| {
            !piece.parts.contains(other) && overlap_mostly(&other.events, &own.events)
        });
        let others = rivals(piece, chains).map(|rival| &rival.whole).chain(singles);
        let lead = own.score - others.map(|other| other.score).fold(0.0, f64::max);
        (QUALITY_PER_SCORE * lead).clamp(0.0, MOST_QUALITY) as u8
    }

    fn place(&self, chain: &Chain, quality: u8) -> Place<'a> {
        let Alignment { events, levels, .. } = &chain.whole;
        let (contig, strand, bases) = self.reference.locate(levels);
        let mut moves = Vec::new();
        if self.options.align {
            let extender = self.extender(&self.reference.genome, levels.start);
            let paths = chain.parts.iter().map(|part| extender.path(part));
            moves = moves::along(paths, &self.trace, self.reference);
        }
        Place { samples: self.trace.samples(events), strand, contig, bases, quality, moves }
    }

    fn extender<'t>(&'t self, track: &'t Track, level: usize) -> Extender<'t> {
        let (segment, reward) = (track.segment_at(level).1, self.reference.reward);
        Extender { events: &self.trace.events, levels: track.levels(), segment, reward }
    }
}

/// The best chain for each part of the read, given `chains` with the best first.
fn distinct<'c, 'a>(chains: &'c [Chain<'a>]) -> Vec<&'c Chain<'a>> {
    let mut kept: Vec<&Chain> = Vec::new();
    for chain in chains {
        if !kept.iter().any(|better| overlap_mostly(&better.whole.events, &chain.whole.events)) {
            kept.push(chain);
        }
    }
    kept
}

/// The other `chains` that claim the same part of the read as `piece`.
fn rivals<'c, 'a>(
    piece: &'c Chain,
    chains: &'c [Chain<'a>],
) -> impl Iterator<Item = &'c Chain<'a>> {
    let own = &piece.whole;
    chains.iter().filter(move |other| {
        other.whole != *own && overlap_mostly(&other.whole.events, &own.events)
    })
}
