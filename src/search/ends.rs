//! The sweep: the minima of the last row, exact however the reference is cut.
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
//! was already stored, everything after it was right. On noise that is so after `a`, and on a
//! recording mostly after `b`.

use std::ops::Range;
use std::slice::ChunksMut;

use super::Tuning;
use crate::kernels::sdtw::{Aligner, Carried, End, GRAIN, Plan, Sweep, Task, settling_columns};
use crate::signals::Samples;
use crate::{Engine, Result};

/// The segments at the head of a piece.
const HEADS: [Head; 3] = [
    Head { settlings: 1, columns: 0, in_pieces_over: 1, in_rough_pieces_over: 1 },
    Head { settlings: 1, columns: 1000, in_pieces_over: 8, in_rough_pieces_over: 64 },
    Head { settlings: 8, columns: 4000, in_pieces_over: 16, in_rough_pieces_over: 64 },
];
/// The most segments in a piece.
const MAX_SEGMENTS: usize = HEADS.len() + 1;
/// Copying a minimum takes about as long as sweeping this many cells.
const COPY_WEIGHT: usize = 16;

struct Head {
    /// Its length is this many settling lengths, and this many columns more.
    settlings: usize,
    columns: usize,
    /// It takes a launch, so it is made only in a piece that is more than this many times as long.
    in_pieces_over: usize,
    /// Likewise if the reference [`is_rough`], and so hardly ever needs it.
    in_rough_pieces_over: usize,
}

/// Whether neighbouring samples differ about as much as distant ones. Paths do not linger on
/// such a signal, so columns settle soon.
fn is_rough(reference: Samples) -> bool {
    const PROBES: usize = 64;
    let (last, stride) = (reference.len() - 1, reference.len().div_ceil(PROBES));
    let is_rough_at = |&at: &usize| {
        let distance =
            |other: usize| (reference.at(at)[0] - reference.at(other.min(last))[0]).abs();
        distance(at + 1) > distance(at + stride)
    };
    (0..last).step_by(stride).filter(is_rough_at).count() > PROBES / 4
}

/// Where the results of [`find`] go.
pub struct Minima<'a> {
    /// The columns of each minimum, a multiple of `GRAIN`.
    pub block: usize,
    /// Each query of the task has an equal share.
    pub ends: &'a mut [End],
}

/// Sweeps `queries` over all their columns, for the best end in every block.
pub fn find(
    aligner: &mut Aligner,
    task: Task,
    queries: &[u32],
    tuning: Tuning,
    Minima { block, ends }: Minima,
) -> Result<()> {
    let per_query = task.columns.div_ceil(block);
    let (share, engine) = (ends.len() / task.queries.count(), aligner.cpu.engine().clone());
    // With one block there is nothing to line the cuts up with.
    let grain = if per_query == 1 { GRAIN } else { block };
    for mut plan in aligner.plan(task, queries) {
        tuning.apply(&mut plan);
        let plan = &plan;
        let longest = plan.queries.iter().map(|&query| task.rows(query)).max().unwrap_or(1);
        let is_rough = plan.pieces > 1 && is_rough(task.reference.samples());
        let slab_length = plan.slab.next_multiple_of(grain);
        let slabs = (0..task.columns).step_by(slab_length).map(|begin| {
            let columns = begin..task.columns.min(begin + slab_length);
            cut(columns, plan.pieces, settling_columns(longest), [grain, block], is_rough)
        });
        let blocks_of = |segments: &[Segment]| segments[segments.len() - 1].blocks.end;
        let most_blocks = slabs.clone().map(|segments| blocks_of(&segments)).max().unwrap_or(0);
        let slots = match plan.pieces {
            1 if slab_length >= task.columns => 0,
            1 => 2,
            pieces => pieces * MAX_SEGMENTS + 1,
        };
        let mut stored = Stored::new(task, plan, slots);
        let mut carried = aligner.carry(stored.words(), plan.queries.len() * most_blocks)?;
        for segments in slabs {
            let (begin, blocks) = (segments[0].columns.start, blocks_of(&segments));
            let slab = Slab { task, plan, segments: &segments, stored: &stored, block, blocks };
            slab.run(aligner, &mut carried)?;
            let found = aligner.minima(&carried, plan.queries.len() * blocks)?;
            let found = plan.queries.iter().zip(found.chunks(blocks));
            if per_query > 1 {
                copy(&engine, found.collect(), ends.chunks_mut(share), begin / block)?;
            } else {
                for (&query, found) in found {
                    let best = &mut ends[query as usize * share];
                    let so_far = if begin == 0 { End::NONE } else { *best };
                    *best = found.iter().copied().fold(so_far, End::min);
                }
            }
            stored.first_slot += segments.len();
        }
    }
    Ok(())
}

/// Copies what was found for each query into its share, from block `first` on.
fn copy(
    engine: &Engine,
    mut found: Vec<(&u32, &[End])>,
    mut shares: ChunksMut<End>,
    first: usize,
) -> Result<()> {
    found.sort_unstable_by_key(|&(query, _)| query);
    let (work, mut next) = (found.len() * found[0].1.len() * COPY_WEIGHT, 0);
    let with_share = |(&query, found): (&u32, _)| {
        let skipped = query - std::mem::replace(&mut next, query + 1);
        (shares.nth(skipped as usize).expect("every query has a share"), found)
    };
    let copies = found.into_iter().map(with_share).collect();
    engine.share(copies, work, |(share, found): (_, &[End])| {
        share[first..][..found.len()].copy_from_slice(found);
        Ok(())
    })?;
    Ok(())
}

struct Segment {
    /// Counted from the first that a query is searched in.
    columns: Range<usize>,
    /// Its place in its piece, from 0.
    place: usize,
    /// Which of the slab's minima are its own.
    blocks: Range<usize>,
}

fn cut(
    slab: Range<usize>,
    pieces: usize,
    settling: usize,
    [grain, block]: [usize; 2],
    is_rough: bool,
) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut blocks = 0;
    // A piece needs a second segment, or each run again would have to wait for the one before.
    let shortest = if pieces > 1 { settling.next_multiple_of(grain) + 1 } else { 1 };
    let piece_length = slab.len().div_ceil(pieces).max(shortest).next_multiple_of(grain);
    for mut begin in slab.clone().step_by(piece_length) {
        let piece_end = slab.end.min(begin + piece_length);
        let heads = HEADS.iter().filter_map(|head| {
            let length = head.settlings * settling + head.columns;
            let over = if is_rough { head.in_rough_pieces_over } else { head.in_pieces_over };
            (pieces > 1 && over * length < piece_length).then_some(length)
        });
        for (place, length) in heads.chain([piece_length]).enumerate() {
            let columns = begin..piece_end.min(begin + length.next_multiple_of(grain));
            if columns.is_empty() {
                break;
            }
            let count = columns.len().div_ceil(block);
            begin = columns.end;
            segments.push(Segment { columns, place, blocks: blocks..blocks + count });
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
                offsets.push(offsets[offsets.len() - 1] + task.rows(query) * task.rule.ways);
            }
        }
        Self { slots, first_slot: 0, offsets }
    }

    fn slot_size(&self) -> usize {
        self.offsets[self.offsets.len() - 1]
    }

    fn words(&self) -> usize {
        self.slots * self.slot_size()
    }

    fn before(&self, member: usize, segment: usize) -> u32 {
        let slot = (self.first_slot + segment) % self.slots;
        u32::try_from(slot * self.slot_size() + self.offsets[member])
            .expect("batches are small enough")
    }
}

/// A plan's queries over one slab. A sweep is named by the query's place in the plan and a segment.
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
    /// Leaves the minima of each query's segments in `carried`.
    fn run(&self, aligner: &mut Aligner, carried: &mut Carried) -> Result<()> {
        for place in 0..MAX_SEGMENTS {
            let chosen = self.sweeps_of(|index| self.segments[index].place == place);
            self.sweep(aligner, carried, chosen, place == 0)?;
        }
        let mut stale: Vec<_> =
            self.sweeps_of(|index| index > 0 && self.segments[index].place == 0).collect();
        while !stale.is_empty() {
            // A segment waits while the one before it is stale too: that one writes its input.
            let is_ready =
                |&&(member, index): &&_| stale.binary_search(&(member, index - 1)).is_err();
            let (ready, mut next): (Vec<(usize, usize)>, Vec<_>) = stale.iter().partition(is_ready);
            self.sweep(aligner, carried, ready.iter().copied(), false)?;
            let changed = ready.iter().zip(carried.changed()?).filter(|(_, changed)| *changed);
            let following = changed.map(|(&(member, index), _)| (member, index + 1));
            next.extend(following.filter(|&(_, index)| index < self.segments.len()));
            next.sort_unstable();
            next.dedup();
            stale = next;
        }
        Ok(())
    }

    /// Every query with every chosen segment, in ascending order.
    fn sweeps_of(&self, chosen: impl Fn(usize) -> bool) -> impl Iterator<Item = (usize, usize)> {
        let segments: Vec<usize> =
            (0..self.segments.len()).filter(|&index| chosen(index)).collect();
        (0..self.plan.queries.len() * segments.len())
            .map(move |at| (at / segments.len(), segments[at % segments.len()]))
    }

    /// With `afresh`, only the slab's first segment has a column before it yet.
    fn sweep(
        &self,
        aligner: &mut Aligner,
        carried: &mut Carried,
        chosen: impl Iterator<Item = (usize, usize)>,
        afresh: bool,
    ) -> Result<()> {
        let sweep = |(member, index): (usize, usize)| {
            let Segment { columns, blocks, .. } = &self.segments[index];
            let has_before = columns.start > 0 && (index == 0 || !afresh);
            let query = self.plan.queries[member];
            let first = self.task.range(query).start;
            Sweep {
                query,
                columns: first + columns.start..first + columns.end,
                column_in: has_before.then(|| self.stored.before(member, index)),
                column_out: (columns.end < self.task.columns)
                    .then(|| self.stored.before(member, index + 1)),
                first_minimum: (member * self.blocks + blocks.start) as u32,
            }
        };
        let sweeps: Vec<Sweep> = chosen.map(sweep).collect();
        if sweeps.is_empty() {
            Ok(())
        } else {
            aligner.sweep(self.task, self.plan, &sweeps, self.block, carried)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seams_can_be_checked_side_by_side_however_many_pieces_are_asked_for() {
        for (pieces, grain) in [(7, GRAIN), (10_000, GRAIN), (10_000, 1584)] {
            let segments = cut(0..100_000, pieces, 192, [grain, 1584], false);
            assert!(segments.windows(2).all(|pair| pair[0].columns.end == pair[1].columns.start));
            assert!(segments.windows(2).all(|pair| pair[0].place + pair[1].place > 0));
            assert_eq!(segments[segments.len() - 1].columns.end, 100_000);
        }
    }
}
