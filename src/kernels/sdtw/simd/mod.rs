//! The CPU back end: SIMD within each sweep or trace, and rayon across them.

mod bundle;
pub mod cell;
pub mod dispatch;
mod scan;
pub mod stripes;
mod tile;
mod wavefront;

use std::collections::BTreeMap;

use bytemuck::cast_slice;
use fearless_simd::Level;

use bundle::Bundle;
use stripes::Edge;
use tile::{Tiled, has_tiles};
use wavefront::Wavefront;

use super::loaded::OnHost;
use super::{End, Plan, Rule, Sweep, Task, Trace, Traced, settling_columns, shares};
use crate::engine::CELLS_PER_THREAD;
use crate::progress::Meter;
use crate::signals::Samples;
use crate::{Engine, Result};

/// Longer queries are as fast in a wavefront, and take less cache there.
const BUNDLED_BELOW: usize = 1024;
/// What a piece costs beyond its settling, in columns.
const PIECE_OVERHEAD: usize = 1000;
/// Every piece stores a few columns of every query; this bounds pieces × query samples.
const MOST_STORED_ROWS: usize = 1 << 24;
/// A traced cell takes about as long as this many swept ones.
const TRACE_WEIGHT: usize = 4;

/// A rectangle of the matrix.
#[derive(Clone, Copy)]
pub struct Area<'a> {
    pub query: Samples<'a>,
    pub reference: Samples<'a>,
    pub rule: Rule,
    pub meter: &'a Meter<'a>,
}

/// The host's side of [`Carried`](super::Carried).
pub struct HostCarried {
    columns: Vec<f32>,
    pub(super) minima: Vec<End>,
    pub(super) changed: Vec<bool>,
}

impl HostCarried {
    pub(super) fn new(words: usize, minima: usize) -> Self {
        Self {
            columns: vec![0.0; words],
            minima: bytemuck::zeroed_vec(minima),
            changed: Vec::new(),
        }
    }
}

/// A sweep's minima, counted from its first column, and its last column if that is wanted.
type Swept = (Vec<End>, Vec<f32>);

pub struct CpuAligner {
    engine: Engine,
    pub level: Level,
}

impl CpuAligner {
    pub fn new(engine: &Engine, level: Level) -> Self {
        Self { engine: engine.host(), level }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(super) fn plan(&self, task: Task, queries: &[u32]) -> Vec<Plan> {
        // Queries within a factor of two in length take comparable time.
        let mut classes = BTreeMap::<u32, Vec<u32>>::new();
        for &query in queries {
            classes.entry(task.rows(query).max(32).ilog2()).or_default().push(query);
        }
        let plan = |(class, mut queries): (u32, Vec<u32>)| {
            // Neighbours of like length make full bundles.
            queries.sort_by_key(|&query| std::cmp::Reverse(task.rows(query)));
            let pieces = self.pieces(task, queries.len(), 3 << class >> 1);
            Plan { queries, slab: task.columns, pieces, rows: 0 }
        };
        classes.into_iter().map(plan).collect()
    }

    /// The number of pieces with which `count` queries of about `length` finish soonest.
    fn pieces(&self, task: Task, count: usize, length: usize) -> usize {
        let work = (count * length * task.rule.weight()).saturating_mul(task.columns);
        let useful_threads = work / (4 * CELLS_PER_THREAD);
        if useful_threads < 2 {
            return 1;
        }
        let threads = self.engine.threads().min(useful_threads);
        let time = |pieces: usize| {
            let again = if pieces > 1 { settling_columns(length) + PIECE_OVERHEAD } else { 0 };
            (count * pieces).div_ceil(threads) * (task.columns / pieces + again)
        };
        let most = threads.min(MOST_STORED_ROWS / (count * length));
        (1..=most).min_by_key(|&pieces| time(pieces)).unwrap_or(1)
    }

    pub(super) fn sweep(
        &self,
        task: Task,
        sweeps: &[Sweep],
        block: usize,
        carried: &mut HostCarried,
    ) -> Result<()> {
        let queries = task.queries.on_host(&self.engine)?;
        let cells = sweeps.iter().map(|sweep| task.rows(sweep.query) * sweep.columns.len());
        let work = cells.sum::<usize>().saturating_mul(task.rule.weight());
        let (bundles, singles) = sweeps.split_at(self.bundled(task, sweeps));
        let groups = bundles.chunks(bundle::SIZE).chain(singles.chunks(1));
        let results = self.engine.share(groups.collect(), work, |group| match group {
            [sweep] => Ok(vec![self.sweep_one(task, queries, sweep, block, &carried.columns)?]),
            _ => self.sweep_bundle(task, queries, group, block, &carried.columns),
        })?;

        carried.changed.clear();
        for (sweep, (minima, last_column)) in sweeps.iter().zip(results.into_iter().flatten()) {
            let slots = &mut carried.minima[sweep.first_minimum as usize..];
            for (slot, end) in slots.iter_mut().zip(minima) {
                *slot = End::of_bits(end.bits(), sweep.columns.start + end.column());
            }
            let place = sweep.column_out.unwrap_or(0) as usize;
            let stored = &mut carried.columns[place..][..last_column.len()];
            carried
                .changed
                .push(cast_slice::<f32, u32>(stored) != cast_slice::<f32, u32>(&last_column));
            stored.copy_from_slice(&last_column);
        }
        Ok(())
    }

    /// How many of the first sweeps go in bundles: as many as give each thread the same number.
    fn bundled(&self, task: Task, sweeps: &[Sweep]) -> usize {
        let suits = |sweep: &Sweep| {
            task.rows(sweep.query) < BUNDLED_BELOW
                && sweep.columns == sweeps[0].columns
                && sweep.column_out.is_some() == sweeps[0].column_out.is_some()
        };
        if sweeps.len() < bundle::SIZE || !has_tiles(task.rule) || !sweeps.iter().all(suits) {
            return 0;
        }
        sweeps.len() - sweeps.len() % (bundle::SIZE * self.engine.threads())
    }

    fn sweep_bundle(
        &self,
        task: Task,
        queries: OnHost,
        sweeps: &[Sweep],
        block: usize,
        stored: &[f32],
    ) -> Result<Vec<Swept>> {
        let bundle = Bundle {
            queries: std::array::from_fn(|member| queries.get(sweeps[member].query).values),
            columns: std::array::from_fn(|at| Some(&stored[sweeps[at].column_in? as usize..])),
            gives_columns: sweeps[0].column_out.is_some(),
            reference: task.reference.samples().part(sweeps[0].columns.clone()).values,
            rule: task.rule,
            block,
            meter: task.meter,
        };
        bundle.dispatch(self.level, task.rule)
    }

    fn sweep_one(
        &self,
        task: Task,
        queries: OnHost,
        sweep: &Sweep,
        block: usize,
        stored: &[f32],
    ) -> Result<Swept> {
        let Task { rule, meter, .. } = task;
        let reference = task.reference.samples().part(sweep.columns.clone());
        let area = Area { query: queries.get(sweep.query), reference, rule, meter };
        let words = area.query.len() * rule.ways;
        let mut column = Edge::of(match sweep.column_in {
            Some(place) => stored[place as usize..][..words].to_vec(),
            None => vec![f32::from_bits(rule.unreached()); words],
        });
        let nothing = End::new(f32::INFINITY, 0);
        let mut minima = vec![nothing; sweep.columns.len().div_ceil(block)];
        match has_tiles(rule) {
            true => Wavefront { area, column: &mut column.costs, block, minima: &mut minima }
                .dispatch(self.level, rule)?,
            false => scan::sweep(self.level, area, &mut column, block, &mut minima)?,
        }
        Ok((minima, sweep.column_out.map_or_else(Vec::new, |_| column.costs)))
    }

    pub(super) fn trace(&self, task: Task, traces: &[Trace], traced: &mut [Traced]) -> Result<()> {
        let Task { rule, meter, .. } = task;
        let (queries, reference) = (task.queries.on_host(&self.engine)?, task.reference.samples());
        let cells = traces.iter().map(|trace| task.rows(trace.query) * trace.columns().len());
        let work = cells.sum::<usize>().saturating_mul(TRACE_WEIGHT * rule.weight());
        self.engine.share(
            shares(traced, traces.chunks(1)).collect(),
            work,
            |(traces, traced)| {
                let (query, reference) =
                    (queries.get(traces[0].query), reference.part(traces[0].columns()));
                scan::trace(self.level, Area { query, reference, rule, meter }, &traces[0], traced)
            },
        )?;
        Ok(())
    }
}
