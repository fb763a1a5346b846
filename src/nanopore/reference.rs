//! The signal that a genome is expected to give.

use std::ops::Range;

use rayon::prelude::*;

use super::levels::{Levels, normalize_locally};
use super::options::LEAST_EVENTS;
use super::track::Track;
use super::{Contig, Genome, Model, Pore, Strand, extension, null, repeats};
use crate::{Error, Result, search};

/// Query lengths are multiples of this, which the GPU runs best.
const LENGTH_STEP: usize = 32;
/// Neighbouring k-mers closer than this many standard deviations of the model are one level.
const LEAST_STEP: f32 = 0.25;
/// Keeps a tandem repeat of like levels from being stretched to the range of real sequence.
const LEAST_DEVIATION: f32 = 0.3;

/// One strand of a stretch of a contig that is free of N.
struct Segment {
    contig: usize,
    strand: Strand,
    bases: Range<usize>,
}

/// Every strand of every contig as one signal, with the way back to base coordinates.
pub struct Reference {
    pub(super) pore: Pore,
    pub(super) genome: Track,
    pub(super) decoy: Track,
    /// What an alignment earns for each event and each level that it covers.
    pub(super) reward: f64,
    k: usize,
    /// The base of a k-mer, from its 5' end, that its samples count for.
    centre: usize,
    contigs: Vec<Contig>,
    skipped: Vec<usize>,
    segments: Vec<Segment>,
    /// The tandem repeats of each contig, in order, whose bases were overwritten.
    hidden: Vec<Vec<Range<usize>>>,
    /// For each segment and each of its levels, how many k-mers pass the pore before that level.
    kmers_before: Vec<Vec<u32>>,
    longest_segment: usize,
}

impl Reference {
    /// Predicts the signal of both strands of `genome` in `pore`.
    pub fn new(mut genome: Genome, model: &Model, pore: Pore) -> Result<Self> {
        let least_bases = LEAST_EVENTS / 2 + model.k();
        let model = &*model.oriented(pore);
        let mut is_used = vec![false; genome.contigs.len()];
        let (mut segments, mut hidden) = (Vec::new(), vec![Vec::new(); genome.contigs.len()]);
        for (contig, bases) in genome.known_stretches().collect::<Vec<_>>() {
            if bases.len() >= least_bases {
                is_used[contig] = true;
                let runs = repeats::scramble(&mut genome.bases[contig][bases.clone()]).into_iter();
                hidden[contig]
                    .extend(runs.map(|run| bases.start + run.start..bases.start + run.end));
                let segment = |strand| Segment { contig, strand, bases: bases.clone() };
                segments.extend(Strand::BOTH.map(segment));
            }
        }
        if segments.is_empty() {
            return Err(Error::Input(format!("no contig has {least_bases} known bases in a row")));
        }
        let bases_of = |segment: &Segment| {
            segment.strand.read(&genome.bases[segment.contig][segment.bases.clone()])
        };
        let (parts, decoy): (Vec<Levels>, _) = rayon::join(
            || segments.par_iter().map(|part| levels(bases_of(part), model, pore)).collect(),
            || levels(null::decoy_bases(segments.iter().map(bases_of)).into_iter(), model, pore),
        );

        let mut lengths: Vec<usize> = parts.iter().map(|part| part.values.len()).collect();
        lengths.sort_unstable();
        // The start of a decoy is as good as the rest, and quicker.
        let sample = &decoy.values[..decoy.values.len().min(1 << 14)];
        Ok(Self {
            pore,
            genome: Track::new(parts.iter().map(|part| &part.values[..]))?,
            // Alignments end where contigs do, so the decoy needs as many ends.
            decoy: Track::new(decoy.values.chunks(typical(&lengths).max(LEAST_EVENTS)))?,
            reward: extension::reward(sample.split_at(sample.len() / 2).into()),
            k: model.k(),
            centre: model.centre(),
            contigs: genome.contigs,
            skipped: (0..is_used.len()).filter(|&contig| !is_used[contig]).collect(),
            segments,
            hidden,
            kmers_before: parts.into_iter().map(|part| part.bounds).collect(),
            longest_segment: lengths[lengths.len() - 1],
        })
    }

    /// The chemistry that the signal was predicted for.
    pub fn pore(&self) -> Pore {
        self.pore
    }

    /// Every contig, in the order of the file.
    pub fn contigs(&self) -> &[Contig] {
        &self.contigs
    }

    /// The contigs that are too short, or too full of N, to place a read on.
    pub fn skipped(&self) -> impl ExactSizeIterator<Item = &Contig> {
        self.skipped.iter().map(|&contig| &self.contigs[contig])
    }

    /// A guess at the seconds that one CPU core needs to map `reads` reads.
    pub fn core_seconds(&self, reads: usize) -> f64 {
        search::core_seconds(2 * reads * self.query_events(), self.searched_levels())
    }

    /// The levels that each query is compared with.
    pub(super) fn searched_levels(&self) -> usize {
        self.genome.levels().len() + self.decoy.levels().len()
    }

    /// The default length of a first query.
    ///
    /// Each event tells about the same amount, and singling out one of N places takes ln N.
    pub(super) fn query_events(&self) -> usize {
        let events_per_nat = if self.pore.is_rna() { 9.0 } else { 7.0 };
        let nats = (self.searched_levels() as f64).ln();
        let needed = ((events_per_nat * nats) as usize).next_multiple_of(LENGTH_STEP);
        needed.min(whole_steps(self.longest_segment * 3 / 4))
    }

    /// The longest query that can lie within one segment.
    pub(super) fn longest_query(&self) -> usize {
        whole_steps(self.longest_segment)
    }

    /// The k-mers behind `levels`, which lie in one segment, in the order that they pass the pore.
    pub(super) fn kmers(&self, levels: &Range<usize>) -> Range<usize> {
        let (number, segment) = self.genome.segment_at(levels.start);
        let before = |level: usize| self.kmers_before[number][level - segment.start] as usize;
        before(levels.start)..before(levels.end)
    }

    /// How many of the bases behind `levels` are hidden tandem repeats, which no read agrees with.
    pub(super) fn hidden_bases(&self, levels: &Range<usize>) -> usize {
        let runs = &self.hidden[self.segments[self.genome.segment_at(levels.start).0].contig];
        let bases = self.locate(levels).2;
        let runs = runs[runs.partition_point(|run| run.end <= bases.start)..].iter();
        let within = runs.take_while(|run| run.start < bases.end);
        within.map(|run| run.end.min(bases.end) - run.start.max(bases.start)).sum()
    }

    /// The contig, strand and bases behind `levels`, which lie in one segment.
    pub(super) fn locate(&self, levels: &Range<usize>) -> (&Contig, Strand, Range<usize>) {
        let Segment { contig, strand, bases } =
            &self.segments[self.genome.segment_at(levels.start).0];
        let lead = if self.pore.is_rna() { self.k - 1 - self.centre } else { self.centre };
        let kmers = self.kmers(levels);
        let (first, end) = (kmers.start + lead, kmers.end + lead);
        let span = if self.pore.is_rna() == (*strand == Strand::Forward) {
            bases.end - end..bases.end - first
        } else {
            bases.start + first..bases.start + end
        };
        (&self.contigs[*contig], *strand, span)
    }
}

/// The length of the segment that holds the middle level, given the `lengths` in rising order.
fn typical(lengths: &[usize]) -> usize {
    let mut left = lengths.iter().sum::<usize>() / 2;
    let holds_middle =
        |&&length: &&usize| left.checked_sub(length).map(|rest| left = rest).is_none();
    lengths.iter().find(holds_middle).copied().unwrap_or(0)
}

/// The most whole steps in `events`, but at least the shortest query.
pub(super) fn whole_steps(events: usize) -> usize {
    (events / LENGTH_STEP * LENGTH_STEP).max(LEAST_EVENTS)
}

fn levels(bases: impl Iterator<Item = u8>, model: &Model, pore: Pore) -> Levels {
    let kmers = model.signal(bases, pore).into_iter().map(|level| (level, 1));
    let merged = Levels::merged(kmers, LEAST_STEP);
    Levels { values: normalize_locally(&merged.values, LEAST_DEVIATION), bounds: merged.bounds }
}
