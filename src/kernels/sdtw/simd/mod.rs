//! The CPU back end: SIMD within each sweep or trace, and rayon across them.

mod bundle;
pub mod cell;
mod convoy;
pub mod dispatch;
mod gather;
mod pieces;
mod plan;
mod scan;
pub mod stripes;
mod tile;
mod wavefront;

use bytemuck::cast_slice;
use fearless_simd::Level;

use bundle::Bundle;
use convoy::{MOST_PATH_CELLS, Paths, Traces};
use pieces::{Piece, Pieces};
use stripes::Edge;
use tile::{CELLS_PER_REPORT, Tiled, has_tiles};
use wavefront::{Blocks, Minima, Wavefront};

use super::loaded::OnHost;
use super::{End, Plan, Rule, Span, Sweep, Task, Trace, Traced, shares};
use crate::progress::Meter;
use crate::signals::Samples;
use crate::{Engine, Result};

/// A traced cell takes about as long as this many swept ones.
const TRACE_WEIGHT: usize = 4;
/// Likewise a cell of a path.
const PATH_WEIGHT: usize = 8;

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
        plan::plan(task, queries, self.engine.threads())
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
        let groups = plan::groups(task, sweeps, self.engine.threads());
        let results = self.engine.share(groups, work, |group| match group {
            [sweep] => Ok(vec![self.sweep_one(task, queries, sweep, block, &carried.columns)?]),
            _ if has_tiles(task.rule) => {
                self.sweep_bundle(task, queries, group, block, &carried.columns)
            }
            _ => self.sweep_pieces(task, queries, group, block, &carried.columns),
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

    fn sweep_pieces(
        &self,
        task: Task,
        queries: OnHost,
        sweeps: &[Sweep],
        block: usize,
        stored: &[f32],
    ) -> Result<Vec<Swept>> {
        let Task { rule, meter, .. } = task;
        let (query, reference) = (queries.get(sweeps[0].query), task.reference.samples());
        let mut pieces =
            Vec::from_iter(sweeps.iter().map(|sweep| begin(task, sweep, block, stored)));
        let (area, width) = (Area { query, reference, rule, meter }, sweeps[0].columns.len());
        Pieces { area, width, block, pieces: &mut pieces }.sweep(self.level)?;
        Ok(sweeps.iter().zip(pieces).map(|(sweep, piece)| end(sweep, piece)).collect())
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
        let mut piece = begin(task, sweep, block, stored);
        let (column, minima) = (&mut piece.column, &mut piece.minima[..]);
        match has_tiles(rule) {
            true => Wavefront { area, column, reporter: Minima::new(area, block, minima) }
                .dispatch(self.level, rule)?,
            false => {
                let mut edge = Edge::of(std::mem::take(column));
                scan::sweep(self.level, area, &mut edge, block, minima)?;
                *column = edge.costs;
            }
        }
        Ok(end(sweep, piece))
    }

    pub(super) fn trace(&self, task: Task, traces: &[Trace], traced: &mut [Traced]) -> Result<()> {
        let Task { rule, meter, .. } = task;
        let (queries, reference) = (task.queries.on_host(&self.engine)?, task.reference.samples());
        let cells = traces.iter().map(|trace| task.rows(trace.query) * trace.columns().len());
        let work = cells.sum::<usize>().saturating_mul(TRACE_WEIGHT * rule.weight());
        let mut jobs =
            Vec::from_iter(shares(traced, traces.chunks(1)).map(|(one, traced)| (&one[0], traced)));
        let size = |(trace, _): &(&Trace, _)| (task.rows(trace.query), trace.columns().len());
        // A convoy cannot be cancelled.
        let most_cells = if has_tiles(rule) { CELLS_PER_REPORT } else { 0 };
        let groups = plan::convoys(&mut jobs, size, most_cells, self.engine.threads());
        self.engine.share(groups, work, |jobs| {
            let [(trace, traced)] = jobs else {
                Traces { task, queries, jobs }.dispatch(self.level, rule);
                return meter.add(0);
            };
            let (query, reference) = (queries.get(trace.query), reference.part(trace.columns()));
            let area = Area { query, reference, rule, meter };
            traced.fill(Traced { end: End::NONE, origin: 0 });
            if !has_tiles(rule) {
                return scan::trace(self.level, area, trace, traced);
            }
            let column = &mut vec![trace.outside(); query.len() * rule.ways];
            Wavefront { area, column, reporter: Blocks { trace, traced } }
                .dispatch(self.level, rule)
        })?;
        Ok(())
    }

    /// Fills in those of `paths` that are empty, one for each of `spans`. `lone_path` takes the
    /// query and the reference of a span that is in no convoy.
    pub(super) fn paths(
        &self,
        task: Task,
        spans: &[Span],
        paths: &mut [Vec<[usize; 2]>],
        lone_path: impl Fn([Samples; 2]) -> Result<Vec<[usize; 2]>> + Sync,
    ) -> Result<()> {
        let Task { rule, meter, .. } = task;
        let mut jobs = Vec::from_iter(spans.iter().zip(paths).filter(|(_, path)| path.is_empty()));
        if jobs.is_empty() {
            return Ok(());
        }
        let (queries, reference) = (task.queries.on_host(&self.engine)?, task.reference.samples());
        let size = |(span, _): &(&Span, _)| (task.rows(span.query), span.columns.len());
        let cells = jobs.iter().map(size).map(|(rows, columns)| rows * columns);
        let work = cells.sum::<usize>().saturating_mul(PATH_WEIGHT * rule.weight());
        let most_cells = if has_tiles(rule) && rule.ways == 1 { MOST_PATH_CELLS } else { 0 };
        let groups = plan::convoys(&mut jobs, size, most_cells, self.engine.threads());
        self.engine.share(groups, work, |jobs| {
            let [(span, path)] = jobs else {
                Paths { task, queries, jobs }.dispatch(self.level, rule);
                return meter.add(0);
            };
            **path = lone_path([queries.get(span.query), reference.part(span.columns.clone())])?;
            Ok(())
        })?;
        Ok(())
    }
}

/// `sweep` before its first column.
fn begin(task: Task, sweep: &Sweep, block: usize, stored: &[f32]) -> Piece {
    let words = task.rows(sweep.query) * task.rule.ways;
    let column = match sweep.column_in {
        Some(place) => stored[place as usize..][..words].to_vec(),
        None => vec![f32::from_bits(task.rule.unreached()); words],
    };
    let minima = vec![End::new(f32::INFINITY, 0); sweep.columns.len().div_ceil(block)];
    Piece { first_column: sweep.columns.start, column, minima }
}

fn end(sweep: &Sweep, piece: Piece) -> Swept {
    (piece.minima, sweep.column_out.map_or_else(Vec::new, |_| piece.column))
}
