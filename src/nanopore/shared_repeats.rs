//! Tells a read of the reference from a foreign one that shares a transposon with it.
//!
//! Both align beyond chance. But the foreign read stops agreeing while it and the contig go on, and
//! its copy has usually diverged.

use super::Reference;
use super::chains::Chain;
use super::extension::Alignment;
use super::trace::{ADAPTER_EVENTS, Trace};

/// A chain that covers this share of what could align places its read, however noisy or diverged.
const NEARLY_ALL: f64 = 2.0 / 3.0;
/// So do close chains that cover this share together.
const A_GOOD_PART: f64 = 1.0 / 3.0;
/// So does a close chain of this many events that reaches an end of the read or the contig, as one
/// half of a chimera does. Short interspersed repeats have fewer.
const LEAST_CHIMERA_EVENTS: usize = 450;
/// A chain is close if it scores this share of what a true alignment usually does.
const CLOSE: f64 = 2.0 / 3.0;

/// Whether `pieces`, the best chain for each part of the read, are too little to place it.
pub fn is_shared_repeat(pieces: &[&Chain], trace: &Trace, reference: &Reference) -> bool {
    let usual_score = 2.0 * reference.reward - reference.pore.event_cost();
    let is_close = |piece: &Chain| {
        let events =
            piece.aligned_events().saturating_sub(reference.hidden_bases(&piece.whole.levels));
        piece.whole.score >= CLOSE * usual_score * events as f64
    };
    let close: usize =
        pieces.iter().filter(|piece| is_close(piece)).map(|piece| piece.aligned_events()).sum();
    let places_the_read = |piece: &&Chain| {
        let [before, after] = overhangs(&piece.whole, trace, reference);
        let possible = (before + piece.whole.events.len() + after) as f64;
        let is_chimera = before.min(after) == 0 && piece.aligned_events() >= LEAST_CHIMERA_EVENTS;
        piece.aligned_events() as f64 >= NEARLY_ALL * possible
            || is_close(piece) && (close as f64 >= A_GOOD_PART * possible || is_chimera)
    };
    !pieces.iter().any(places_the_read)
}

/// How far both the read and the contig go on before `alignment` and after it, without adapters
/// and hidden repeats.
fn overhangs(alignment: &Alignment, trace: &Trace, reference: &Reference) -> [usize; 2] {
    let Alignment { events, levels, .. } = alignment;
    let segment = reference.genome.segment_at(levels.start).1;
    let before = events.start.saturating_sub(trace.start).min(levels.start - segment.start);
    let after = (trace.events.len() - events.end).min(segment.end - levels.end);
    [levels.start - before..levels.start, levels.end..levels.end + after]
        .map(|both| both.len().saturating_sub(ADAPTER_EVENTS + reference.hidden_bases(&both)))
}
