//! Sends a batch through the 16-bit filter where that pays. Queries that it fails stay open.

use super::{Batch, Scratch, aligner, balanced_block, host_work, rows_of};
use crate::kernels::sdtw::gpu::coarse_pays;
use crate::kernels::sdtw::{Task, scratch};
use crate::search::ends;
use crate::search::filter::{Filter, MAX_ROWS};
use crate::search::selection::Blocks;
use crate::{Cost, Result, Signals};

/// This many queries go first. If the filter fails any of them, the others skip it.
const PILOTS: usize = 3;
/// With fewer queries, a failed pilot would cost more than a tenth of the search.
const MIN_QUERIES: usize = 16 * PILOTS;
/// A longer reference would take much memory to fold.
const MAX_COLUMNS: usize = 1 << 28;
/// No cost overflows with values below this, so the filter hides no error.
const MAX_MAGNITUDE: f32 = 1e30;

impl Batch<'_, '_> {
    pub(super) fn filter(&mut self, kept: &mut Scratch) -> Result<()> {
        if self.options.cost != Cost::Absolute {
            return Ok(());
        }
        let (short, mut open): (Vec<u32>, Vec<u32>) = self
            .open
            .iter()
            .partition(|&&query| self.queries.range(query as usize).len() <= MAX_ROWS);
        let Some(blocks) = self.filter_blocks(&short) else { return Ok(()) };
        self.catch_up_host()?;
        let largest = self
            .queries
            .samples()
            .iter()
            .fold(self.options.penalty, |most, sample| most.max(sample.abs()));
        let searcher = &mut *self.searcher;
        if largest > MAX_MAGNITUDE {
            return Ok(());
        }
        if searcher.filter.as_ref().is_none_or(|filter| filter.folding.block != blocks.length) {
            searcher.filter =
                Filter::new(&searcher.engine, searcher.reference.samples(), blocks.length)?;
        }
        let Some(mut filter) = searcher.filter.take() else { return Ok(()) };
        let codes = filter.encode(&searcher.engine, &self.queries);
        filter.gpu.iter_mut().try_for_each(|gpu| gpu.load(&codes))?;

        let pilots: Vec<u32> =
            short.iter().copied().step_by(short.len().div_ceil(PILOTS)).collect();
        let mut rest: Vec<u32> =
            short.into_iter().filter(|query| !pilots.contains(query)).collect();
        let mut failed = self.filter_some(&mut filter, &codes, &pilots, blocks, kept)?;
        if failed.is_empty() && !rest.is_empty() {
            rest = self.filter_some(&mut filter, &codes, &rest, blocks, kept)?;
        }
        open.append(&mut failed);
        open.append(&mut rest);
        open.sort_unstable();
        (self.open, self.searcher.filter) = (open, Some(filter));
        Ok(())
    }

    /// The blocks to bound, if `queries` are expected to repay the filter.
    fn filter_blocks(&self, queries: &[u32]) -> Option<Blocks> {
        let columns = self.searcher.reference().len();
        let length = balanced_block(self.options, columns);
        let blocks = |budget| {
            (!queries.is_empty() && columns > length).then_some(Blocks {
                length,
                columns,
                have_failed: false,
                budget,
            })
        };
        if let Some(budget) = self.searcher.tuning.filter_budget {
            return blocks(budget);
        }
        let samples: usize =
            queries.iter().map(|&query| self.queries.range(query as usize).len()).sum();
        // The budget is what the filter saves, in traced columns. Those are mostly the host's
        // work, as is folding the reference, so a GPU needs larger jobs.
        let (budget, min_samples) = match self.searcher.engine.gpu() {
            Some(gpu) if coarse_pays(&gpu.info().target) => (columns / 192, 1 << 15),
            Some(_) => return None,
            None => (columns / 12, 1 << 11),
        };
        if queries.len() < MIN_QUERIES || samples < min_samples || columns > MAX_COLUMNS {
            return None;
        }
        let window = length + 2 * samples / queries.len();
        blocks(budget).filter(|_| budget / (4 * window) >= self.options.top.unwrap_or(1))
    }

    /// Settles the queries that the filter leaves few blocks of, and gives the others.
    fn filter_some(
        &mut self,
        filter: &mut Filter,
        codes: &Signals,
        queries: &[u32],
        blocks: Blocks,
        kept: &mut Scratch,
    ) -> Result<Vec<u32>> {
        let per_query = blocks.columns.div_ceil(blocks.length);
        let minima = scratch(&mut kept.minima, codes.count() * per_query);
        let rule = filter.folding.scale.rule(self.options.scoring().penalty);
        let task = Task { queries: codes, reference: &filter.words, rule, meter: self.meter };
        let aligner = aligner(&mut filter.gpu, &mut self.searcher.cpu);
        ends::find(aligner, task, queries, self.searcher.tuning, blocks.length, minima)?;

        let folding = filter.folding;
        let rows = rows_of(minima, per_query, queries).collect();
        let bounds = self.searcher.cpu.map(
            rows,
            host_work(queries.len() * per_query),
            |(query, minima)| {
                folding.unfold(rule, task.rows(query), minima);
                Ok((query, minima))
            },
        )?;
        let (mut failed, mut settled_samples) = (Vec::new(), 0);
        for mut selection in self.select(bounds.into_iter(), blocks, &mut kept.traced)? {
            let rows = task.rows(selection.query);
            self.float_cells += (rows * selection.spent.min(blocks.budget)) as f64;
            if selection.has_given_up() {
                failed.push(selection.query);
            } else {
                settled_samples += rows;
                self.settled.append(&mut selection.matches);
            }
        }
        self.meter.add(settled_samples * blocks.columns.saturating_sub(task.reference.len()))?;
        Ok(failed)
    }
}
