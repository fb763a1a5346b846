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

use crate::Result;
use crate::kernels::sdtw::{Aligner, End, GRAIN, Plan, Sweep, Task, settling_columns};

/// For each query, the best end in every block of columns.
pub struct Minima {
    /// A multiple of `GRAIN`.
    pub block: usize,
    per_query: usize,
    ends: Vec<End>,
}

impl Minima {
    pub fn of(&self, query: usize) -> &[End] {
        &self.ends[query * self.per_query..][..self.per_query]
    }
}

/// Sweeps every query over the whole reference.
pub fn find(aligner: &mut dyn Aligner, task: Task, plans: &[Plan], block: usize) -> Result<Minima> {
    let per_query = task.reference.len().div_ceil(block);
    let mut minima =
        Minima { block, per_query, ends: vec![End::NONE; task.queries.count() * per_query] };
    for plan in plans {
        // With one block there is nothing to line the cuts up with.
        let grain = if per_query == 1 { GRAIN } else { block };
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
            let mut slab = Slab::new(task, plan, &segments, &stored, block);
            slab.run(aligner)?;
            for (&query, ends) in plan.queries.iter().zip(slab.minima.chunks(slab.blocks)) {
                let all = &mut minima.ends[query as usize * per_query..][..per_query];
                for &end in ends.iter().filter(|end| end.cost().is_finite()) {
                    let best = &mut all[if per_query == 1 { 0 } else { end.column() / block }];
                    *best = end.min(*best);
                }
            }
            stored.first_slot += segments.len();
        }
    }
    Ok(minima)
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
    let piece_length = slab.len().div_ceil(pieces).next_multiple_of(grain);
    for mut begin in slab.clone().step_by(piece_length) {
        let piece_end = slab.end.min(begin + piece_length);
        // Every stage is a launch, so the later ones are made only where they may save much.
        let heads = [(1, 1), (3, 16), (16, 128)].into_iter().filter(|_| pieces > 1);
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
    minima: Vec<End>,
}

impl<'a> Slab<'a> {
    fn new(
        task: Task<'a>,
        plan: &'a Plan,
        segments: &'a [Segment],
        stored: &'a Stored,
        block: usize,
    ) -> Self {
        let blocks = segments[segments.len() - 1].blocks.end;
        Self {
            task,
            plan,
            segments,
            stored,
            block,
            blocks,
            minima: vec![End::NONE; plan.queries.len() * blocks],
        }
    }

    fn run(&mut self, aligner: &mut dyn Aligner) -> Result<()> {
        for stage in 0..STAGES {
            let runs = self.runs(|index| self.segments[index].stage == stage);
            self.sweep(aligner, &runs, stage == 0)?;
        }
        let mut stale = self.runs(|index| index > 0 && self.segments[index].stage == 0);
        while !stale.is_empty() {
            // A segment waits while the one before it is stale too: that one writes its input.
            let is_ready =
                |&&(member, index): &&_| stale.binary_search(&(member, index - 1)).is_err();
            let (ready, mut next): (Vec<(usize, usize)>, Vec<_>) = stale.iter().partition(is_ready);
            let changed = self.sweep(aligner, &ready, false)?;
            let changed = ready.iter().zip(changed).filter(|(_, changed)| *changed);
            let following = changed.map(|(&(member, index), _)| (member, index + 1));
            next.extend(following.filter(|&(_, index)| index < self.segments.len()));
            next.sort_unstable();
            next.dedup();
            stale = next;
        }
        Ok(())
    }

    /// Every query with every chosen segment, in ascending order.
    fn runs(&self, chosen: impl Fn(usize) -> bool) -> Vec<(usize, usize)> {
        let segments: Vec<usize> =
            (0..self.segments.len()).filter(|&index| chosen(index)).collect();
        let members = 0..if segments.is_empty() { 0 } else { self.plan.queries.len() };
        members.flat_map(|member| segments.iter().map(move |&index| (member, index))).collect()
    }

    /// With `afresh`, only the slab's first segment has a column before it yet.
    fn sweep(
        &mut self,
        aligner: &mut dyn Aligner,
        runs: &[(usize, usize)],
        afresh: bool,
    ) -> Result<Vec<bool>> {
        if runs.is_empty() {
            return Ok(Vec::new());
        }
        let sweep = |&(member, index): &(usize, usize)| {
            let columns = self.segments[index].columns.clone();
            let has_before = columns.start > 0 && (index == 0 || !afresh);
            Sweep {
                query: self.plan.queries[member],
                from: has_before.then(|| self.stored.before(member, index)),
                to: (columns.end < self.task.reference.len())
                    .then(|| self.stored.before(member, index + 1)),
                columns,
            }
        };
        let sweeps: Vec<Sweep> = runs.iter().map(sweep).collect();
        let swept = aligner.sweep(self.task, self.plan, &sweeps, self.block)?;
        let mut found = swept.minima.into_iter();
        for &(member, index) in runs {
            let own = &mut self.minima[member * self.blocks..][self.segments[index].blocks.clone()];
            own.iter_mut().zip(&mut found).for_each(|(slot, end)| *slot = end);
        }
        Ok(swept.changed)
    }
}
