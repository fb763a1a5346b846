//! Turns a path of events and levels into the samples of each base.

use std::ops::Range;

use super::extension::Cell;
use super::trace::Trace;
use super::{Move, Reference};

/// The moves along the `paths` of a chain's parts, with what lies between two parts skipped.
pub fn along(
    paths: impl Iterator<Item = Vec<Cell>>,
    trace: &Trace,
    reference: &Reference,
) -> Vec<Move> {
    let mut moves = Vec::new();
    // The sample and the k-mer after the last move.
    let mut done: Option<(usize, usize)> = None;
    for path in paths {
        let mut is_joined = false;
        // A diagonal step is the only sign of a boundary in both signals.
        for run in path.chunk_by(|a, b| a[0] == b[0] || a[1] == b[1]) {
            let (first, last) = (run[0], run[run.len() - 1]);
            let samples = trace.samples(&(first[0]..last[0] + 1));
            let kmers = reference.kmers(&(first[1]..last[1] + 1));
            let (mut sample, mut kmer) = done.unwrap_or((samples.start, kmers.start));
            if samples.end <= sample || kmers.end <= kmer {
                // The part before has overshot into this one.
                continue;
            }
            if !std::mem::replace(&mut is_joined, true) {
                moves.extend(
                    (samples.start > sample).then(|| Move::SkipSamples(samples.start - sample)),
                );
                moves.extend((kmers.start > kmer).then(|| Move::SkipBases(kmers.start - kmer)));
                (sample, kmer) = (sample.max(samples.start), kmer.max(kmers.start));
            }
            moves.extend(share_out(sample..samples.end, kmers.end - kmer));
            done = Some((samples.end, kmers.end));
        }
    }
    moves
}

/// Equal shares of `samples` for `bases` that the signal does not tell apart.
fn share_out(samples: Range<usize>, bases: usize) -> impl Iterator<Item = Move> {
    let before = move |base: usize| samples.len() * base / bases;
    (0..bases).map(move |base| match before(base + 1) - before(base) {
        0 => Move::SkipBases(1),
        count => Move::Base(count),
    })
}
