//! The signal that a genome is expected to give.

use std::ops::Range;

use rayon::prelude::*;

use super::levels::{Levels, normalize_locally};
use super::query::{LEAST_EVENTS, LENGTH_STEP};
use super::{Contig, Genome, Model, Pore, Strand, null, repeats};
use crate::{Error, Result, Signals, search};

/// Follows every segment. No query is near it, so no match of a usable cost spans two segments.
const SEPARATOR: f32 = 1e30;
/// A match that costs more has crossed a separator.
pub const MOST_COST: f32 = SEPARATOR / 2.0;
/// Neighbouring k-mers closer than this many standard deviations of the model are one level.
const LEAST_STEP: f32 = 0.25;
/// Keeps a tandem repeat of like levels from being stretched to the range of real sequence.
const LEAST_DEVIATION: f32 = 0.3;

/// One strand of a stretch of a contig that is free of N.
struct Segment {
    contig: usize,
    strand: Strand,
    bases: Range<usize>,
    /// Where its levels begin in the signal.
    start: usize,
}

/// Every strand of every contig as one signal, with the way back to base coordinates.
pub struct Reference {
    pub(super) pore: Pore,
    pub(super) signal: Signals<'static>,
    pub(super) decoy: Signals<'static>,
    k: usize,
    contigs: Vec<Contig>,
    skipped: Vec<usize>,
    segments: Vec<Segment>,
    /// For each level, how many k-mers of its segment pass the pore before it.
    kmers_before: Vec<u32>,
    longest_segment: usize,
}

impl Reference {
    /// Predicts the signal of `genome` in `pore`: both strands for DNA, one for RNA.
    pub fn new(mut genome: Genome, model: &Model, pore: Pore) -> Result<Self> {
        let least_bases = LEAST_EVENTS / 2 + model.k();
        let strands = if pore.is_rna() { &Strand::BOTH[..1] } else { &Strand::BOTH };
        let mut is_used = vec![false; genome.contigs.len()];
        let mut segments = Vec::new();
        for (contig, bases) in genome.known_stretches().collect::<Vec<_>>() {
            if bases.len() >= least_bases {
                is_used[contig] = true;
                repeats::scramble(&mut genome.bases[contig][bases.clone()]);
                let segment = |&strand| Segment { contig, strand, bases: bases.clone(), start: 0 };
                segments.extend(strands.iter().map(segment));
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

        let length = parts.iter().map(|part| part.bounds.len()).sum();
        let longest_segment = parts.iter().map(|part| part.values.len()).max().unwrap_or(0);
        let (mut signal, mut kmers_before) =
            (Vec::with_capacity(length), Vec::with_capacity(length));
        for (segment, part) in segments.iter_mut().zip(parts) {
            segment.start = signal.len();
            signal.extend(part.values);
            signal.push(SEPARATOR);
            kmers_before.extend(part.bounds);
        }
        Ok(Self {
            pore,
            signal: Signals::one(signal)?,
            decoy: Signals::one(decoy.values)?,
            k: model.k(),
            contigs: genome.contigs,
            skipped: (0..is_used.len()).filter(|&contig| !is_used[contig]).collect(),
            segments,
            kmers_before,
            longest_segment,
        })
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
        self.signal.samples().len() + self.decoy.samples().len()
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

    /// The contig, strand and bases behind `levels`, which lie in one segment.
    pub(super) fn locate(&self, levels: Range<usize>) -> (&Contig, Strand, Range<usize>) {
        let after = self.segments.partition_point(|segment| segment.start <= levels.start);
        let Segment { contig, strand, bases, .. } = &self.segments[after - 1];
        let first = self.kmers_before[levels.start] as usize;
        let end = self.kmers_before[levels.end] as usize + self.k - 1;
        let span = if self.pore.is_rna() || *strand == Strand::Reverse {
            bases.end - end..bases.end - first
        } else {
            bases.start + first..bases.start + end
        };
        (&self.contigs[*contig], *strand, span)
    }
}

fn whole_steps(events: usize) -> usize {
    (events / LENGTH_STEP * LENGTH_STEP).max(LEAST_EVENTS)
}

fn levels(bases: impl Iterator<Item = u8>, model: &Model, pore: Pore) -> Levels {
    let kmers = model.signal(bases, pore).into_iter().map(|level| (level, 1));
    let merged = Levels::merged(kmers, LEAST_STEP);
    Levels { values: normalize_locally(&merged.values, LEAST_DEVIATION), bounds: merged.bounds }
}
