//! The windows that may yet be among one query's matches, while the reference is still scanned.
//!
//! The matches are defined by one pass over all windows, from the cheapest on: each is kept unless
//! it takes a sample that a kept one blocks. Here, that pass sees only the windows within a limit,
//! which falls as far as is sure to change nothing.

use std::collections::BTreeSet;
use std::ops::Range;

/// A list shorter than this is not worth thinning out.
const SHORT: usize = 1 << 12;

/// The bits of a window's cost, which order as it does, and its start.
pub type Candidate = (u32, usize);

#[derive(Clone)]
pub struct Candidates {
    length: usize,
    /// The samples of a kept window that no later one may take.
    blocked: Range<usize>,
    top: usize,
    /// No dearer window can be a match.
    pub limit: f32,
    list: Vec<Candidate>,
    /// The list's length after the latest `lower_limit`, and after the latest `thin_out`.
    lowered_at: usize,
    thinned_at: usize,
}

impl Candidates {
    pub fn new(length: usize, blocked: Range<usize>, top: usize, limit: f32) -> Self {
        Self { length, blocked, top, limit, list: Vec::new(), lowered_at: 0, thinned_at: 0 }
    }

    pub fn add(&mut self, start: usize, cost: f32) {
        self.list.push((cost.to_bits(), start));
    }

    /// The starts of the windows that would block the one at `start`.
    fn blockers(&self, start: usize) -> Range<usize> {
        (start + 1).saturating_sub(self.blocked.end)..start + self.length - self.blocked.start
    }

    /// Looks for `top` candidates so far apart that no window can block two. Each is then a match,
    /// or stands for a cheaper one of its own, so nothing dearer than the last of them is needed.
    pub fn lower_limit(&mut self) {
        // Sorting a long list again for a few newcomers would take quadratic time.
        if self.list.len() < self.top || self.list.len() <= self.lowered_at + self.lowered_at / 4 {
            return;
        }
        self.list.sort();
        let (apart, mut chosen) = (self.length + self.blocked.len() - 1, BTreeSet::new());
        let completes = |&(_, start): &Candidate| {
            if chosen.range((start + 1).saturating_sub(apart)..start + apart).next().is_none() {
                chosen.insert(start);
            }
            chosen.len() == self.top
        };
        if let Some(last) = self.list.iter().position(completes) {
            self.limit = f32::from_bits(self.list[last].0);
            self.list.truncate(last + 1);
        }
        self.lowered_at = self.list.len();
    }

    /// Now and then, drops what is sure to be blocked. Every window before `unseen` has been scanned.
    pub fn thin_out(&mut self, unseen: usize) {
        if self.list.len() > SHORT.max(2 * self.thinned_at) {
            self.drop_blocked(unseen);
            (self.thinned_at, self.lowered_at) = (self.list.len(), self.list.len());
        }
    }

    fn drop_blocked(&mut self, unseen: usize) {
        let (mut kept, mut undecided) = (BTreeSet::new(), BTreeSet::new());
        let mut list = std::mem::take(&mut self.list);
        list.sort();
        list.retain(|&(_, start)| {
            let blockers = self.blockers(start);
            if kept.range(blockers.clone()).next().is_some() {
                return false;
            }
            match blockers.end > unseen || undecided.range(blockers).next().is_some() {
                true => undecided.insert(start),
                false => kept.insert(start),
            }
        });
        self.list = list;
    }

    /// The matches, cheapest first, once every window has been scanned.
    pub fn into_matches(mut self) -> Vec<Candidate> {
        self.drop_blocked(usize::MAX);
        self.list.truncate(self.top);
        self.list
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn limits_and_thinning_out_change_no_match() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        for _ in 0..2000 {
            let (length, top) =
                (rng.random_range(1..9), [1, 2, 5, usize::MAX][rng.random_range(0..4)]);
            let first = rng.random_range(0..length);
            let blocked = first..rng.random_range(first + 1..=length);
            let costs = Vec::from_iter((0..100).map(|_| rng.random_range(0..30) as f32));

            let mut all: Vec<Candidate> = costs.iter().map(|it| it.to_bits()).zip(0..).collect();
            all.sort();
            let (mut is_free, mut expected) = ([true; 110], Vec::new());
            for (cost, start) in all {
                if expected.len() < top && !is_free[start..start + length].contains(&false) {
                    is_free[start..][blocked.clone()].fill(false);
                    expected.push((cost, start));
                }
            }

            let mut candidates = Candidates::new(length, blocked, top, f32::MAX);
            for slab in (0..100).step_by(20) {
                for round in 0..3 {
                    let limit = candidates.limit;
                    let starts =
                        (slab + round..slab + 20).step_by(3).filter(|&at| costs[at] <= limit);
                    starts.for_each(|start| candidates.add(start, costs[start]));
                    candidates.lower_limit();
                }
                candidates.drop_blocked(slab + 20);
            }
            assert_eq!(candidates.into_matches(), expected);
        }
    }
}
