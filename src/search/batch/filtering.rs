//! Sends a batch through the 16-bit filter where that pays. Queries that it fails stay open.

use super::{Batch, Search, minima_of};
use crate::Result;
use crate::kernels::sdtw::{CellCost, End, Task, scratch};
use crate::search::ends::{self, Minima};
use crate::search::filter::{Filter, MAX_ROWS};
use crate::search::selection::{Bounds, usual_margin};

/// One in this many queries goes first, as a trial, up to the most. If the filter fails any of
/// them, the others skip it. With fewer queries, a failed trial would cost a tenth of the search.
const QUERIES_PER_TRIAL: usize = 8;
const MOST_TRIALS: usize = 3;
/// A longer reference would take much memory to fold.
const MAX_COLUMNS: usize = 1 << 28;
/// No cost overflows with values below this, so the filter hides no error.
const MAX_MAGNITUDE: f32 = 1e30;
/// A match usually takes this many traced blocks under the filter's looser bounds.
const BLOCKS_PER_MATCH: usize = 4;
/// Unfolding a minimum takes about as long as sweeping this many cells.
const MINIMUM_WEIGHT: usize = 256;

/// When the filter pays on a back end.
struct Worth {
    /// The filter saves as much time as tracing one in this many columns takes.
    columns_per_traced: usize,
    /// Fewer query samples do not repay folding the reference.
    least_rows: usize,
}

/// Tracing and folding are mostly the host's work, so a GPU needs larger jobs.
const ON_A_GPU: Worth = Worth { columns_per_traced: 192, least_rows: 1 << 15 };
const ON_THE_CPU: Worth = Worth { columns_per_traced: 12, least_rows: 3 << 8 };

impl Search<'_> {
    /// Whether the filter is valid for this search.
    pub(super) fn may_filter(&self) -> bool {
        let rule = self.rule();
        (rule.cost, rule.channels, self.goal.scoring.stretch) == (CellCost::Absolute, 1, None)
            && self.view.kind.windows.len() <= 1
    }
}

impl Batch<'_> {
    pub(super) fn filter(&mut self, minima: &mut Vec<End>) -> Result<()> {
        if !self.search.may_filter() {
            return Ok(());
        }
        let task = self.task;
        let (short, mut open): (Vec<u32>, Vec<u32>) =
            self.open.iter().partition(|&&query| task.rows(query) <= MAX_ROWS);
        let Some(budget) = self.filter_budget(&short) else { return Ok(()) };
        let values = task.queries.on_host(self.aligner.cpu.engine())?.values;
        let penalty = self.search.goal.scoring.penalty;
        if values.iter().fold(penalty, |most, value| most.max(value.abs())) > MAX_MAGNITUDE {
            return Ok(());
        }
        let filter = self.search.view.filter(self.aligner, self.search.balanced_block())?;
        let Some(filter) = filter else { return Ok(()) };
        let coarse = Task {
            queries: &filter.encode(self.aligner, task.queries)?,
            reference: &filter.codes,
            columns: filter.codes.samples().len(),
            rule: filter.folding.scale.rule(penalty),
            ..task
        };

        let trials = (short.len() / QUERIES_PER_TRIAL).clamp(1, MOST_TRIALS);
        let trials: Vec<u32> =
            short.iter().copied().step_by(short.len().div_ceil(trials)).collect();
        let mut rest: Vec<u32> =
            short.into_iter().filter(|query| !trials.contains(query)).collect();
        let mut failed = self.filter_some(&filter, coarse, &trials, budget, minima)?;
        if failed.is_empty() && !rest.is_empty() {
            rest = self.filter_some(&filter, coarse, &rest, budget, minima)?;
        }
        open.append(&mut failed);
        open.append(&mut rest);
        open.sort_unstable();
        self.open = open;
        Ok(())
    }

    /// How many columns each of `queries` may have traced, if they are expected to repay the filter.
    fn filter_budget(&self, queries: &[u32]) -> Option<usize> {
        let (columns, block) = (self.task.columns, self.search.balanced_block());
        if queries.is_empty() || columns <= block {
            return None;
        }
        if let Some(budget) = self.search.tuning.filter_budget {
            return Some(budget);
        }
        let worth = if self.aligner.is_gpu() { ON_A_GPU } else { ON_THE_CPU };
        let rows: usize = queries.iter().map(|&query| self.task.rows(query)).sum();
        let is_large = queries.len() >= QUERIES_PER_TRIAL && rows >= worth.least_rows;
        let budget = columns / worth.columns_per_traced;
        let per_match = BLOCKS_PER_MATCH * (block + 2 * rows / queries.len());
        // With only a limit on the cost, the trial shows whether the matches are few enough.
        let matches = Some(self.search.goal.most_matches).filter(|&most| most < usize::MAX);
        let pays = self.aligner.coarse_pays() && budget / per_match >= matches.unwrap_or(1);
        (pays && is_large && columns <= MAX_COLUMNS).then_some(budget)
    }

    /// Settles the queries that the filter leaves few blocks of, and gives the others.
    fn filter_some(
        &mut self,
        filter: &Filter,
        coarse: Task,
        queries: &[u32],
        budget: usize,
        minima: &mut Vec<End>,
    ) -> Result<Vec<u32>> {
        let (task, folding, block) = (self.task, filter.folding, filter.folding.block);
        let per_query = task.columns.div_ceil(block);
        let ends = scratch(minima, task.queries.count() * per_query);
        let minima = Minima { block, ends };
        ends::find(self.aligner, coarse, queries, self.search.tuning, minima)?;

        let (rows, work) = (minima_of(ends, task, queries).collect(), queries.len() * per_query);
        let bounds =
            self.aligner.cpu.engine().share(rows, work * MINIMUM_WEIGHT, |(query, minima)| {
                folding.unfold(coarse.rule, task.rows(query), minima);
                let margin = usual_margin(task.rows(query));
                Ok((query, Bounds { minima, block, columns: task.range(query), margin }))
            })?;
        let (mut failed, mut settled_rows) = (Vec::new(), 0);
        for (query, spent) in self.select(bounds.into_iter(), budget)? {
            self.float_cells += (task.rows(query) * spent.min(budget)) as f64;
            match spent > budget {
                true => failed.push(query),
                false => settled_rows += task.rows(query),
            }
        }
        // Their sweeps have counted only the folded columns.
        task.meter.add(settled_rows * task.columns.saturating_sub(coarse.columns))?;
        Ok(failed)
    }
}
