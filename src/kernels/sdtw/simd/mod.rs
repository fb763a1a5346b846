//! The CPU back end: SIMD within each sweep or window, and rayon across them.

mod bundle;
mod tile;
mod wavefront;

use std::collections::BTreeMap;

use bytemuck::cast_slice;
use fearless_simd::Level;
use rayon::prelude::*;

use bundle::Bundle;
pub use wavefront::{Before, Rectangle};

use super::{Aligner, End, Plan, Sweep, Task, Traced, Window, scratch, settling_columns, shares};
use crate::{Engine, Result};

/// Less work than this is done before another thread could wake.
const CELLS_PER_THREAD: usize = 1 << 21;

/// Longer queries are as fast in a wavefront, and take less cache there.
const BUNDLED_BELOW: usize = 1024;

pub struct CpuAligner {
    engine: Engine,
    level: Level,
    columns: Vec<f32>,
    minima: Vec<End>,
    changed: Vec<bool>,
}

impl CpuAligner {
    pub fn new(engine: &Engine, level: Level) -> Self {
        Self {
            engine: engine.host(),
            level,
            columns: Vec::new(),
            minima: Vec::new(),
            changed: Vec::new(),
        }
    }

    pub fn level(&self) -> Level {
        self.level
    }

    /// Maps `work` over `items`, on all threads if `cells` in all repay that.
    pub fn map<I: Send, T: Send>(
        &self,
        items: Vec<I>,
        cells: usize,
        work: impl Fn(I) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        if items.len() == 1 || cells < CELLS_PER_THREAD {
            return items.into_iter().map(work).collect();
        }
        // Short runs, so that no thread is left alone with a long one.
        let run = items.len().div_ceil(64 * self.engine.threads());
        self.engine.install(|| items.into_par_iter().with_max_len(run).map(work).collect())
    }

    /// The minima and the last column.
    fn sweep_one(&self, task: Task, sweep: &Sweep, block: usize) -> Result<(Vec<End>, Vec<f32>)> {
        let rows = task.rows(sweep.query);
        let before = match sweep.from {
            Some(from) => Before::Column(&self.columns[from as usize..][..rows]),
            None => Before::All(task.rule.unreached()),
        };
        let mut last_column = vec![0.0; if sweep.to.is_some() { rows } else { 0 }];
        let area = rectangle(task, sweep.query, sweep.columns.clone(), before);
        Ok((area.sweep(self.level, block, &mut last_column)?, last_column))
    }

    /// How many of the first sweeps go in bundles: as many as give each thread the same number.
    fn bundled(&self, task: Task, sweeps: &[Sweep]) -> usize {
        let suits = |sweep: &Sweep| {
            task.rows(sweep.query) < BUNDLED_BELOW && sweep.columns.len() == task.reference.len()
        };
        if sweeps.len() < bundle::SIZE || !sweeps.iter().all(suits) {
            return 0;
        }
        sweeps.len() - sweeps.len() % (bundle::SIZE * self.engine.threads())
    }

    /// The number of pieces with which `count` queries of about `length` finish soonest.
    fn pieces(&self, count: usize, length: usize, columns: usize) -> usize {
        let useful_threads = (count * length).saturating_mul(columns) / (4 * CELLS_PER_THREAD);
        if useful_threads < 2 {
            return 1;
        }
        let threads = self.engine.threads().min(useful_threads);
        let time = |pieces: usize| {
            let again = if pieces > 1 { settling_columns(length) + 1000 } else { 0 };
            (count * pieces).div_ceil(threads) * (columns / pieces + again)
        };
        // Every piece stores a few columns of every query.
        let most = threads.min((1 << 24) / (count * length));
        (1..=most).min_by_key(|&pieces| time(pieces)).unwrap_or(1)
    }
}

impl Aligner for CpuAligner {
    fn plan(&self, task: Task, queries: &[u32]) -> Vec<Plan> {
        // Queries within a factor of two in length take comparable time.
        let mut classes = BTreeMap::<u32, Vec<u32>>::new();
        for &query in queries {
            classes.entry(task.rows(query).max(32).ilog2()).or_default().push(query);
        }
        let slab = task.reference.len();
        let plan = |(class, mut queries): (u32, Vec<u32>)| {
            // Neighbours of like length make full bundles.
            queries.sort_by_key(|&query| std::cmp::Reverse(task.rows(query)));
            Plan {
                pieces: self.pieces(queries.len(), 3 << class >> 1, slab),
                queries,
                slab,
                rows: 0,
            }
        };
        classes.into_iter().map(plan).collect()
    }

    fn reserve_columns(&mut self, cells: usize) -> Result<()> {
        self.columns.resize(cells, 0.0);
        Ok(())
    }

    fn reserve_minima(&mut self, count: usize) -> Result<()> {
        scratch(&mut self.minima, count);
        Ok(())
    }

    fn sweep(&mut self, task: Task, _: &Plan, sweeps: &[Sweep], block: usize) -> Result<()> {
        let cells = sweeps.iter().map(|sweep| task.rows(sweep.query) * sweep.columns.len()).sum();
        let (bundles, singles) = sweeps.split_at(self.bundled(task, sweeps));
        let units = bundles.chunks(bundle::SIZE).chain(singles.chunks(1));
        let results = self.map(units.collect(), cells, |unit| {
            if let [sweep] = unit {
                return Ok(vec![self.sweep_one(task, sweep, block)?]);
            }
            let bundle =
                Bundle { task, queries: std::array::from_fn(|member| unit[member].query), block };
            Ok(bundle.sweep(self.level)?.into_iter().map(|minima| (minima, Vec::new())).collect())
        })?;

        self.changed.clear();
        for (sweep, (minima, last_column)) in sweeps.iter().zip(results.into_iter().flatten()) {
            for (slot, end) in self.minima[sweep.out as usize..].iter_mut().zip(minima) {
                *slot = End::new(end.cost(), sweep.columns.start + end.column());
            }
            let stored = &mut self.columns[sweep.to.unwrap_or(0) as usize..][..last_column.len()];
            self.changed
                .push(cast_slice::<f32, u32>(stored) != cast_slice::<f32, u32>(&last_column));
            stored.copy_from_slice(&last_column);
        }
        Ok(())
    }

    fn changed(&mut self) -> Result<Vec<bool>> {
        Ok(std::mem::take(&mut self.changed))
    }

    fn minima(&mut self, count: usize) -> Result<&[End]> {
        Ok(&self.minima[..count])
    }

    fn trace(&mut self, task: Task, windows: &[Window], traced: &mut [Traced]) -> Result<()> {
        let cells = windows.iter().map(|window| task.rows(window.query) * window.columns().len());
        self.map(shares(traced, windows.chunks(1)).collect(), cells.sum(), |(windows, traced)| {
            let window = &windows[0];
            let area =
                rectangle(task, window.query, window.columns(), Before::All(window.outside()));
            area.trace(self.level, traced)?;
            for end in traced {
                end.origin = (end.origin + 1).saturating_sub(area.query.len() as u32);
            }
            Ok(())
        })?;
        Ok(())
    }
}

fn rectangle<'a>(
    task: Task<'a>,
    query: u32,
    columns: std::ops::Range<usize>,
    before: Before<'a>,
) -> Rectangle<'a> {
    let Task { rule, meter, .. } = task;
    Rectangle {
        query: task.query(query),
        reference: &task.reference[columns],
        rule,
        above: 0.0,
        before,
        meter,
    }
}
