//! Every pair of two batches, a *panel* of shared signals at a time, in bounded memory.

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::lanes::{COLUMN_STEP, Group, LANES};
use super::{Comparison, blocks};
use crate::progress::Meter;
use crate::{Result, Signals};

/// Cells that one CPU task takes, and that pass between two reports: a millisecond or so.
const TASK_CELLS: usize = 1 << 25;
/// A GPU's panel ends after this many cells, so that progress is heard.
const PANEL_CELLS: f64 = 2e12;
/// Longer signals would take too much of each thread's memory as a group.
const MAX_GROUP_VALUES: usize = 1 << 18;
/// A CPU thread on one pair is as fast as this many lanes of a GPU.
const LANES_PER_THREAD: f64 = 16.0;

/// What becomes of one signal's costs.
pub trait Sink: Send {
    /// Hears the cost against signal `other`. They come in no fixed order.
    fn put(&mut self, other: usize, cost: f32);
}

impl Sink for &mut [f32] {
    #[inline]
    fn put(&mut self, other: usize, cost: f32) {
        self[other] = cost;
    }
}

/// Choices that change no result. Checks vary them, to reach every path with small inputs.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub level: Level,
    pub panel_pairs: usize,
    /// Whether groups are computed pair by pair, if that is not to be chosen for each.
    pub by_pairs: Option<bool>,
    pub block_side: Option<usize>,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { level: Level::new(), panel_pairs: 1 << 22, by_pairs: None, block_side: None }
    }
}

/// A batch from its longest signal to its shortest, so that a group's are about equally long.
pub struct Sorted<'a> {
    pub signals: Vec<&'a [f32]>,
    /// The place of each in the batch.
    pub order: Vec<usize>,
    channels: usize,
}

impl<'a> Sorted<'a> {
    pub fn new(batch: &'a Signals) -> Self {
        let mut order: Vec<usize> = (0..batch.count()).collect();
        order.sort_by_key(|&index| Reverse(batch.length(index)));
        let signals = order.iter().map(|&index| batch.get(index)).collect();
        Self { signals, order, channels: batch.channels() }
    }

    pub fn count(&self) -> usize {
        self.signals.len()
    }

    pub fn length(&self, index: usize) -> usize {
        self.signals[index].len() / self.channels
    }
}

/// Some shared signals against some groups. Its costs lie as `[group][shared signal][lane]`.
pub struct Panel {
    pub shared: Range<usize>,
    pub groups: Range<usize>,
    /// The sum of `length × length` over its pairs, by which progress is counted.
    pub work: f64,
}

pub struct Table<'a> {
    pub shared: &'a Sorted<'a>,
    pub lanes: &'a Sorted<'a>,
    /// Whether the two are one batch. A shared signal then meets only those after it.
    pub is_triangular: bool,
    /// The lanes in a group.
    pub width: usize,
    pub comparison: Comparison,
    pub tuning: Tuning,
}

impl Table<'_> {
    pub fn group_count(&self) -> usize {
        self.lanes.count().div_ceil(self.width)
    }

    /// The signals in a group.
    pub fn members(&self, group: usize) -> Range<usize> {
        group * self.width..self.lanes.count().min((group + 1) * self.width)
    }

    /// The first of the lanes' signals that shared signal `index` meets.
    pub fn first_partner(&self, index: usize) -> usize {
        if self.is_triangular { index + 1 } else { 0 }
    }

    /// Those of a group that it meets.
    fn partners(&self, index: usize, group: usize) -> Range<usize> {
        let members = self.members(group);
        members.start.max(self.first_partner(index)).min(members.end)..members.end
    }

    pub fn size(&self, panel: &Panel) -> usize {
        panel.groups.len() * panel.shared.len() * self.width
    }

    /// For each shared signal that has partners: the sum of `length × length` over its pairs.
    fn work(&self) -> impl Iterator<Item = f64> {
        let mut partners: usize = (0..self.lanes.count()).map(|at| self.lanes.length(at)).sum();
        (0..self.shared.count() - usize::from(self.is_triangular)).map(move |index| {
            let length = self.shared.length(index);
            partners -= if self.is_triangular { length } else { 0 };
            length as f64 * partners as f64
        })
    }

    /// A GPU gives a pair one lane, so it cannot finish before that lane has done the longest.
    pub fn has_few_long_pairs(&self, threads: usize) -> bool {
        let partner = self.first_partner(0).min(self.lanes.count() - 1);
        let longest = self.shared.length(0) as f64 * self.lanes.length(partner) as f64;
        let per_thread = self.work().sum::<f64>() / threads as f64;
        longest > TASK_CELLS as f64 && per_thread < longest * LANES_PER_THREAD
    }

    /// Whether padding a group to its longest signal would waste much of a GPU's memory.
    pub fn is_too_ragged_for_a_gpu(&self, group: usize) -> bool {
        let signals = &self.lanes.signals[self.members(group)];
        let (padded, values) = (signals[0].len() * self.width, signals.iter().map(|x| x.len()));
        let is_wasteful = signals[0].len() > MAX_GROUP_VALUES && padded > 4 * values.sum::<usize>();
        self.tuning.by_pairs.unwrap_or(is_wasteful)
    }

    pub fn panels(&self) -> Vec<Panel> {
        let mut panels: Vec<Panel> = Vec::new();
        for (index, work) in self.work().enumerate() {
            match panels.last_mut() {
                Some(panel)
                    if panel.shared.len() * self.lanes.count() < self.tuning.panel_pairs
                        && panel.work < PANEL_CELLS =>
                {
                    panel.shared.end += 1;
                    panel.work += work;
                }
                _ => {
                    let groups = self.first_partner(index) / self.width..self.group_count();
                    panels.push(Panel { shared: index..index + 1, groups, work });
                }
            }
        }
        // From the short end, a panel's costs go only to signals that have had theirs. A matrix's
        // pages are then first touched bit by bit, beside a GPU's work, and not all at the start.
        panels.reverse();
        panels
    }

    /// Computes the wanted groups of a panel on the CPU.
    pub fn fill(
        &self,
        panel: &Panel,
        costs: &mut [f32],
        is_wanted: impl Fn(usize) -> bool,
        meter: &Meter,
    ) -> Result<()> {
        let mut tasks = Vec::new();
        let groups = panel.groups.clone().zip(costs.chunks_mut(panel.shared.len() * self.width));
        for (group, costs) in groups.filter(|&(group, _)| is_wanted(group)) {
            let longest = self.lanes.length(self.members(group).start);
            let cells = self.comparison.cells(longest, self.shared.length(panel.shared.start));
            let count = (TASK_CELLS / self.width).div_ceil(cells * self.comparison.channels);
            let firsts = panel.shared.clone().step_by(count);
            let parts = firsts.zip(costs.chunks_mut(count * self.width));
            tasks.extend(parts.map(|(first, costs)| (group, first, costs)));
        }
        tasks.into_par_iter().try_for_each_init(
            || Group::new(self.comparison, self.tuning.level),
            |lanes, (group, first, costs)| self.run_task(lanes, group, first, costs, meter),
        )
    }

    /// Computes a group against the shared signals from `first` on, as many as `costs` holds.
    fn run_task(
        &self,
        lanes: &mut Group,
        group: usize,
        first: usize,
        costs: &mut [f32],
        meter: &Meter,
    ) -> Result<()> {
        let (members, partners) = (self.members(group), self.partners(first, group));
        if partners.is_empty() {
            return Ok(());
        }
        let by_pairs = self.width != LANES || self.is_faster_by_pairs(first, partners.clone());
        if !by_pairs {
            lanes.load(&self.lanes.signals[partners.clone()]);
        }
        let mut work = 0;
        for (index, costs) in (first..).zip(costs.chunks_mut(self.width)) {
            let (shared, columns) = (self.shared.signals[index], self.shared.length(index));
            let (own, costs) = (self.partners(index, group), &mut costs[..members.len()]);
            if by_pairs {
                let pairs = costs[own.start - members.start..].par_iter_mut().zip(own);
                pairs.try_for_each(|(cost, other)| {
                    let radius = self.comparison.radius(columns.max(self.lanes.length(other)));
                    let side = self.tuning.block_side.unwrap_or(blocks::side(radius));
                    let pair = [self.lanes.signals[other], shared];
                    blocks::cost(pair, self.comparison, (self.tuning.level, side), meter)
                        .map(|found| *cost = found)
                })?;
            } else if !own.is_empty() {
                let values: usize = self.lanes.signals[own].iter().map(|x| x.len()).sum();
                let step = (TASK_CELLS / values).max(1).next_multiple_of(COLUMN_STEP);
                lanes.restart(columns);
                for begin in (0..columns).step_by(step) {
                    let crossed = begin..columns.min(begin + step);
                    work += crossed.len() * (values / self.comparison.channels);
                    lanes.advance(shared, crossed);
                    if work > TASK_CELLS {
                        meter.add(std::mem::take(&mut work))?;
                    }
                }
                costs[partners.start - members.start..]
                    .copy_from_slice(&lanes.costs.0[..partners.len()]);
            }
        }
        meter.add(work)
    }

    /// Whether too many lanes would be idle with `partners` as a group, against signal `index`.
    fn is_faster_by_pairs(&self, index: usize, partners: Range<usize>) -> bool {
        // Rough cycles: for a cell of every lane, and for a cell and a sample of one pair.
        const GROUP_CELL: f64 = 3.0;
        const PAIR_CELL: f64 = 0.3;
        const PAIR_SAMPLE: f64 = 50.0;
        let columns = self.shared.length(index);
        let cells = |other| self.comparison.cells(self.lanes.length(other), columns) as f64;
        let alone = |other| {
            PAIR_CELL * cells(other) + PAIR_SAMPLE * (self.lanes.length(other) + columns) as f64
        };
        self.tuning.by_pairs.unwrap_or_else(|| {
            self.lanes.signals[partners.start].len() > MAX_GROUP_VALUES
                || GROUP_CELL * cells(partners.start) > partners.map(alone).sum()
        })
    }

    pub fn deliver_to_shared<S: Sink>(&self, panel: &Panel, costs: &[f32], sinks: &mut [&mut S]) {
        let sinks = sinks[panel.shared.clone()].par_iter_mut().zip(panel.shared.clone());
        sinks.for_each(|(sink, index)| {
            let groups = costs.chunks(panel.shared.len() * self.width);
            for (group, costs) in panel.groups.clone().zip(groups) {
                let partners = self.partners(index, group);
                let lane = partners.start - group * self.width;
                let costs = &costs[(index - panel.shared.start) * self.width + lane..];
                for (&other, &cost) in self.lanes.order[partners].iter().zip(costs) {
                    sink.put(other, cost);
                }
            }
        });
    }

    pub fn deliver_to_lanes<S: Sink>(&self, panel: &Panel, costs: &[f32], sinks: &mut [&mut S]) {
        // Few enough that their costs stay in the cache while each sink takes its own.
        const TOGETHER: usize = 64;
        let groups = sinks[panel.groups.start * self.width..].par_chunks_mut(self.width);
        let costs = costs.par_chunks(panel.shared.len() * self.width);
        groups.zip(costs).zip(panel.groups.clone()).for_each(|((sinks, costs), group)| {
            let firsts = panel.shared.clone().step_by(TOGETHER);
            for (first, costs) in firsts.zip(costs.chunks(TOGETHER * self.width)) {
                for (lane, sink) in sinks.iter_mut().enumerate() {
                    let end =
                        if self.is_triangular { group * self.width + lane } else { usize::MAX };
                    for (index, costs) in (first..end).zip(costs.chunks_exact(self.width)) {
                        sink.put(self.shared.order[index], costs[lane]);
                    }
                }
            }
        });
    }
}
