//! The fast pass: the minima of the last row, exact however the reference is cut.
//!
//! Pieces of the reference run side by side, each from an infinite column, which is wrong for all
//! but the first. So each piece is cut into segments, with the column after each one stored:
//!
//! ```text
//!   piece 0               piece 1
//!   |a|b|c|       d       |a|b|c|       d       |
//!                         ^ run again from the true column that piece 0 left here
//! ```
//!
//! A segment whose column before it has changed is run again. Once a run leaves the column that
//! was already stored, everything after it was right. That is nearly always so after `a`.

use std::ops::Range;

use super::Tuning;
use crate::Result;
use crate::kernels::sdtw::{Aligner, End, GRAIN, Plan, Sweep, Task, settling_columns};

/// Sweeps `queries` over the whole reference, for the best end in every `block` columns,
/// a multiple of `GRAIN`. Each query of the task has an equal share of `minima` for them.
pub fn find(
    aligner: &mut dyn Aligner,
    task: Task,
    queries: &[u32],
    tuning: Tuning,
    block: usize,
    minima: &mut [End],
) -> Result<()> {
    let per_query = task.reference.len().div_ceil(block);
    let share = minima.len() / task.queries.count();
    // With one block there is nothing to line the cuts up with.
    let grain = if per_query == 1 { GRAIN } else { block };
    for mut plan in aligner.plan(task, queries) {
        tuning.apply(&mut plan);
        let plan = &plan;
        let longest = plan.queries.iter().map(|&query| task.rows(query)).max().unwrap_or(1);
        let slab_length = plan.slab.next_multiple_of(grain);
        let slots = match plan.pieces {
            1 if slab_length >= task.reference.len() => 0,
            1 => 2,
            pieces => pieces * STAGES + 1,
        };
        let mut stored = Stored::new(task, plan, slots);
        aligner.reserve_columns(stored.cells())?;
        for begin in (0..task.reference.len()).step_by(slab_length) {
            let columns = begin..task.reference.len().min(begin + slab_length);
            let segments = cut(columns, plan.pieces, settling_columns(longest), grain, block);
            let blocks = segments[segments.len() - 1].blocks.end;
            let slab = Slab { task, plan, segments: &segments, stored: &stored, block, blocks };
            for (&query, found) in plan.queries.iter().zip(slab.run(aligner)?.chunks(blocks)) {
                match &mut minima[query as usize * share..][..per_query] {
                    [best] => {
                        *best = found
                            .iter()
                            .copied()
                            .fold(if begin == 0 { End::NONE } else { *best }, End::min)
                    }
                    all => all[begin / block..][..blocks].copy_from_slice(found),
                }
            }
            stored.first_slot += segments.len();
        }
    }
    Ok(())
}

/// The most segments in a piece.
const STAGES: usize = 4;

struct Segment {
    columns: Range<usize>,
    /// Its place in its piece.
    stage: usize,
    /// Which of the slab's minima are its own.
    blocks: Range<usize>,
}

fn cut(
    slab: Range<usize>,
    pieces: usize,
    settling: usize,
    grain: usize,
    block: usize,
) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut blocks = 0;
    // A piece needs a second segment, or each run again would have to wait for the one before.
    let shortest = if pieces > 1 { settling.next_multiple_of(grain) + 1 } else { 1 };
    let piece_length = slab.len().div_ceil(pieces).max(shortest).next_multiple_of(grain);
    for mut begin in slab.clone().step_by(piece_length) {
        let piece_end = slab.end.min(begin + piece_length);
        // Every stage is a launch, so the later ones are made only where they may save much.
        let heads = [(1, 1), (3, 32), (16, 256)].into_iter().filter(|_| pieces > 1);
        let heads = heads
            .filter(|(_, worth)| worth * settling < piece_length)
            .map(|(length, _)| length * settling);
        for (stage, length) in heads.chain([piece_length]).enumerate() {
            let columns = begin..piece_end.min(begin + length.next_multiple_of(grain));
            if columns.is_empty() {
                break;
            }
            let count = columns.len().div_ceil(block);
            begin = columns.end;
            segments.push(Segment { columns, stage, blocks: blocks..blocks + count });
            blocks += count;
        }
    }
    segments
}

/// Where the columns between segments are stored: a ring of slots, each with a column for every
/// query, so that one slab's last column is the next one's first.
struct Stored {
    slots: usize,
    first_slot: usize,
    /// Where each of the plan's queries is in a slot, and then the slot's size.
    offsets: Vec<usize>,
}

impl Stored {
    fn new(task: Task, plan: &Plan, slots: usize) -> Self {
        let mut offsets = vec![0];
        if slots > 0 {
            for &query in &plan.queries {
                offsets.push(offsets[offsets.len() - 1] + task.rows(query));
            }
        }
        Self { slots, first_slot: 0, offsets }
    }

    fn slot_size(&self) -> usize {
        self.offsets[self.offsets.len() - 1]
    }

    fn cells(&self) -> usize {
        self.slots * self.slot_size()
    }

    fn before(&self, member: usize, segment: usize) -> u32 {
        let slot = (self.first_slot + segment) % self.slots;
        u32::try_from(slot * self.slot_size() + self.offsets[member])
            .expect("batches are small enough")
    }
}

/// A plan's queries over one slab. A run is named by the query's place in the plan and a segment.
struct Slab<'a> {
    task: Task<'a>,
    plan: &'a Plan,
    segments: &'a [Segment],
    stored: &'a Stored,
    block: usize,
    /// Minima for each query.
    blocks: usize,
}

impl Slab<'_> {
    /// Gives the minima of each query's segments.
    fn run<'b>(&self, aligner: &'b mut dyn Aligner) -> Result<&'b [End]> {
        let count = self.plan.queries.len() * self.blocks;
        aligner.reserve_minima(count)?;
        for stage in 0..STAGES {
            self.sweep(
                aligner,
                self.runs(|index| self.segments[index].stage == stage),
                stage == 0,
            )?;
        }
        let mut stale: Vec<_> =
            self.runs(|index| index > 0 && self.segments[index].stage == 0).collect();
        while !stale.is_empty() {
            // A segment waits while the one before it is stale too: that one writes its input.
            let is_ready =
                |&&(member, index): &&_| stale.binary_search(&(member, index - 1)).is_err();
            let (ready, mut next): (Vec<(usize, usize)>, Vec<_>) = stale.iter().partition(is_ready);
            self.sweep(aligner, ready.iter().copied(), false)?;
            let changed = ready.iter().zip(aligner.changed()?).filter(|(_, changed)| *changed);
            let following = changed.map(|(&(member, index), _)| (member, index + 1));
            next.extend(following.filter(|&(_, index)| index < self.segments.len()));
            next.sort_unstable();
            next.dedup();
            stale = next;
        }
        aligner.minima(count)
    }

    /// Every query with every chosen segment, in ascending order.
    fn runs(&self, chosen: impl Fn(usize) -> bool) -> impl Iterator<Item = (usize, usize)> {
        let segments: Vec<usize> =
            (0..self.segments.len()).filter(|&index| chosen(index)).collect();
        (0..self.plan.queries.len() * segments.len())
            .map(move |run| (run / segments.len(), segments[run % segments.len()]))
    }

    /// With `afresh`, only the slab's first segment has a column before it yet.
    fn sweep(
        &self,
        aligner: &mut dyn Aligner,
        runs: impl Iterator<Item = (usize, usize)>,
        afresh: bool,
    ) -> Result<()> {
        let sweep = |(member, index): (usize, usize)| {
            let Segment { columns, blocks, .. } = &self.segments[index];
            let has_before = columns.start > 0 && (index == 0 || !afresh);
            Sweep {
                query: self.plan.queries[member],
                columns: columns.clone(),
                from: has_before.then(|| self.stored.before(member, index)),
                to: (columns.end < self.task.reference.len())
                    .then(|| self.stored.before(member, index + 1)),
                out: (member * self.blocks + blocks.start) as u32,
            }
        };
        let sweeps: Vec<Sweep> = runs.map(sweep).collect();
        if sweeps.is_empty() {
            Ok(())
        } else {
            aligner.sweep(self.task, self.plan, &sweeps, self.block)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seams_can_be_checked_side_by_side_however_many_pieces_are_asked_for() {
        for (pieces, grain) in [(7, GRAIN), (10_000, GRAIN), (10_000, 1584)] {
            let segments = cut(0..100_000, pieces, 192, grain, 1584);
            assert!(segments.windows(2).all(|pair| pair[0].columns.end == pair[1].columns.start));
            assert!(segments.windows(2).all(|pair| pair[0].stage + pair[1].stage > 0));
            assert_eq!(segments[segments.len() - 1].columns.end, 100_000);
        }
    }
}
