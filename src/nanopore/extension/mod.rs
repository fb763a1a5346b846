//! Grows the match of a short query into an alignment of as much of the read as agrees.
//!
//! An alignment *scores* a reward for each event and level that it covers, less its DTW cost. The
//! reward is a little under what unrelated signals cost, so the score rises while read and
//! reference agree and falls afterwards. The alignment ends where the score peaks.

mod band;
mod block;

use std::ops::Range;

pub use band::Cell;
use band::{Band, Course};

/// The reward, as a share of the cost that unrelated signals have.
const REWARD_SHARE: f64 = 0.95;
/// The search for a higher peak ends this far below the last: after some 200 unrelated events.
const MOST_DROP: f64 = 15.0;
/// In its last events a strand slips out of the pore, or the next ones have yet to come.
const TAIL_EVENTS: usize = 12;
/// For an alignment that reaches them, as most true ones do and few of chance's.
const END_BONUS: f64 = 2.5;

/// A stretch of a read's events that agrees with a stretch of levels.
#[derive(Clone, Debug, PartialEq)]
pub struct Alignment {
    pub events: Range<usize>,
    pub levels: Range<usize>,
    pub score: f64,
}

/// The reward for each event and each level, from two `unrelated` signals that resemble the genome.
pub fn reward(unrelated: [&[f32]; 2]) -> f64 {
    let [events, levels] = unrelated;
    let mut rate = 0.0;
    Band::new(Course { events, levels, is_backward: false }).follow(|[event, level], cost| {
        rate = cost / (event + level + 2) as f64;
        // Past the end of either signal, the path would have no choice.
        event + level < events.len().min(levels.len()) * 3 / 2
    });
    REWARD_SHARE * rate
}

/// A read, and the levels that one alignment of it may cover.
pub struct Extender<'a> {
    pub events: &'a [f32],
    pub levels: &'a [f32],
    /// The part of `levels` between two gaps.
    pub segment: Range<usize>,
    pub reward: f64,
}

impl Extender<'_> {
    /// The best alignment near the match of the events `query` that begins at `first_level`.
    pub fn extend(&self, query: &Range<usize>, first_level: usize) -> Alignment {
        // A match may begin in an adapter. So the end is found first, and the start from there.
        let before = |end| self.ending_at(self.last_cell(query, first_level, end));
        let alignment = before(self.events.len());
        match alignment.events.start >= query.end + query.len() {
            // The way there crossed an unrelated stretch, and the way back did not.
            true => before(alignment.events.start),
            false => alignment,
        }
    }

    fn ending_at(&self, [event, level]: Cell) -> Alignment {
        let (mut peak, mut length) = (f64::NEG_INFINITY, [0, 0]);
        Band::new(self.back_from([event, level])).follow(|cell, cost| {
            let score = self.score(cell, cost);
            if score > peak {
                (peak, length) = (score, cell);
            }
            score > peak - MOST_DROP
        });
        Alignment {
            events: event - length[0]..event + 1,
            levels: level - length[1]..level + 1,
            score: peak + self.bonus(event),
        }
    }

    /// The cell at the top of the greatest rise in score, before event `end`.
    fn last_cell(&self, query: &Range<usize>, first_level: usize, end: usize) -> Cell {
        let (events, levels) =
            (&self.events[query.start..end], &self.levels[first_level..self.segment.end]);
        let (mut low, mut greatest_rise, mut peak, mut last) =
            (0.0f64, f64::NEG_INFINITY, 0.0, [0, 0]);
        Band::new(Course { events, levels, is_backward: false }).follow(|cell, cost| {
            let score = self.score(cell, cost);
            low = low.min(score);
            let rise = score - low + self.bonus(query.start + cell[0]);
            if rise > greatest_rise {
                (greatest_rise, peak, last) = (rise, score, cell);
            }
            // The match may begin badly, so the band crosses it whatever the score.
            cell[0] + cell[1] < 2 * query.len() || score > peak - MOST_DROP
        });
        [query.start + last[0], first_level + last[1]]
    }

    /// The cells of `alignment`, in order.
    pub fn path(&self, alignment: &Alignment) -> Vec<Cell> {
        let Alignment { events, levels, .. } = alignment;
        let [event, level] = [events.end - 1, levels.end - 1];
        let band = Band::new(self.back_from([event, level]));
        let path = band.path_from([events.len() - 1, levels.len() - 1]);
        path.into_iter().map(|back| [event - back[0], level - back[1]]).collect()
    }

    fn back_from(&self, [event, level]: Cell) -> Course<'_> {
        let (events, levels) = (&self.events[..=event], &self.levels[self.segment.start..=level]);
        Course { events, levels, is_backward: true }
    }

    fn score(&self, [event, level]: Cell, cost: f64) -> f64 {
        self.reward * (event + level + 2) as f64 - cost
    }

    fn bonus(&self, last_event: usize) -> f64 {
        if last_event + TAIL_EVENTS >= self.events.len() { END_BONUS } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// If the band went on to the end of the contig, the plateau there would outscore the match.
    #[test]
    fn a_query_at_the_end_of_its_read_is_not_followed_along_the_contig() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut levels: Vec<f32> = (0..2000).map(|_| random.random_range(-2.0..2.0)).collect();
        let events = levels[..96].to_vec();
        levels.extend([events[95]; 2000]);
        let extender =
            Extender { events: &events, levels: &levels, segment: 0..4000, reward: 0.27 };
        let alignment = extender.extend(&(0..96), 0);
        assert!(alignment.events == (0..96) && alignment.levels.end < 110, "{alignment:?}");
    }
}
