//! Joins the alignments that continue one another, as they do after a stall or an insertion.

use std::ops::Range;

use super::extension::Alignment;
use super::track::Track;

/// Two alignments of a chain lie at most this many events apart.
const MOST_GAP: usize = 2000;
/// Between them the reference may have this many more levels than the strand would have passed.
const MOST_DELETION: usize = 300;
/// An alignment may overshoot into the next by this many events or levels.
const MOST_OVERSHOOT: usize = 150;

/// Alignments in one segment, in the order of both read and reference.
#[derive(Clone)]
pub struct Chain<'a> {
    pub parts: Vec<&'a Alignment>,
    /// From the start of the first to the end of the last, with the sum of their scores.
    pub whole: Alignment,
}

impl<'a> Chain<'a> {
    pub fn of(part: &'a Alignment) -> Self {
        Self { parts: vec![part], whole: part.clone() }
    }

    /// The events that its parts align.
    pub fn aligned_events(&self) -> usize {
        self.parts.iter().map(|part| part.events.len()).sum()
    }

    fn leads_to(&self, next: &Alignment, track: &Track) -> bool {
        let follows = |earlier: &Range<usize>, later: &Range<usize>| {
            !overlap_mostly(earlier, later)
                && later.start + MOST_OVERSHOOT >= earlier.end
                && later.end > earlier.end
        };
        let Alignment { events, levels, .. } = &self.whole;
        let gap = next.events.start.saturating_sub(events.end);
        follows(events, &next.events)
            && follows(levels, &next.levels)
            && gap <= MOST_GAP
            && next.levels.start <= levels.end + gap + gap / 2 + MOST_DELETION
            && next.levels.start < track.segment_at(levels.start).1.end
    }
}

/// Puts each of `alignments` in one chain. The best chain comes first.
pub fn join<'a>(alignments: impl Iterator<Item = &'a Alignment>, track: &Track) -> Vec<Chain<'a>> {
    let mut alignments: Vec<&Alignment> = alignments.collect();
    alignments.sort_by_key(|part| (part.events.start, part.levels.start));
    let mut chains: Vec<Chain> = Vec::new();
    for part in alignments {
        let open = chains.iter_mut().filter(|chain| chain.leads_to(part, track));
        match open.max_by(|a, b| a.whole.score.total_cmp(&b.whole.score)) {
            Some(Chain { parts, whole }) => {
                parts.push(part);
                (whole.events.end, whole.levels.end) = (part.events.end, part.levels.end);
                whole.score += part.score;
            }
            None => chains.push(Chain::of(part)),
        }
    }
    chains.sort_by(|a, b| {
        b.whole
            .score
            .total_cmp(&a.whole.score)
            .then(a.whole.levels.start.cmp(&b.whole.levels.start))
    });
    chains
}

/// Whether the two share more than half of the shorter one.
pub fn overlap_mostly(a: &Range<usize>, b: &Range<usize>) -> bool {
    2 * (a.start.max(b.start)..a.end.min(b.end)).len() > a.len().min(b.len())
}

/// Whether the two put the same part of the read in the same place.
pub fn coincide(a: &Alignment, b: &Alignment) -> bool {
    overlap_mostly(&a.events, &b.events) && overlap_mostly(&a.levels, &b.levels)
}
