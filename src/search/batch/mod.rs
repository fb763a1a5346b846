//! The stages that a batch of queries goes through: normalize, sweep, select, and find paths.

mod filtering;
mod selecting;

use std::ops::Range;

use super::ends::{self, Minima};
use super::options::Goal;
use super::references::{References, View};
use super::{Match, Tuning};
use crate::kernels::sdtw::{Aligner, End, GRAIN, Rule, Span, Task, Traced, scratch};
use crate::progress::Meter;
use crate::{Engine, Error, Result, Signals};

/// A block is at least this long, since its trace has a margin to pay for.
const LEAST_BLOCK: usize = 4 * GRAIN;
/// Blocks get no shorter for more matches than this, which would only add minima.
const MATCHES_FOR_SHORTEST_BLOCKS: usize = 64;
/// Moving a cell of a path takes about as long as sweeping this many.
const STEP_WEIGHT: usize = 32;

/// What all batches of a search have in common.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub references: &'a References<'a>,
    pub view: &'a View<'a>,
    pub goal: &'a Goal,
    /// Whether the queries are still to be normalized, which the back end then does.
    pub normalizes: bool,
    pub meter: &'a Meter<'a>,
    pub tuning: Tuning,
}

/// What has just been done, for whoever times a search.
#[derive(Clone, Copy)]
pub enum Stage {
    Normalize,
    /// Finding costs and ends, which took this many cells of float32.
    Sweep {
        float_cells: f64,
    },
    Other,
}

pub type OnStage<'a> = dyn FnMut(Stage) -> Result<()> + 'a;

/// Searches one batch at a time, and leaves its memory to the next.
pub struct Worker {
    pub aligner: Aligner,
    minima: Vec<End>,
    traced: Vec<Traced>,
}

/// Queries that are loaded on the back end.
struct Batch<'a> {
    search: Search<'a>,
    task: Task<'a>,
    aligner: &'a mut Aligner,
    traced: &'a mut Vec<Traced>,
    /// The queries whose matches are still to be found, ascending.
    open: Vec<u32>,
    /// The matches of the others, in the view's columns and the kernels' units.
    matches: Vec<Match>,
    float_cells: f64,
}

impl Search<'_> {
    /// The columns for each minimum that a sweep keeps. One match needs only the best end.
    fn block(&self) -> usize {
        match self.goal.most_matches {
            1 => self.references.stride(),
            _ => self.balanced_block(),
        }
    }

    /// A block length that balances the number of minima against the ends traced for each match.
    fn balanced_block(&self) -> usize {
        let matches = self.goal.most_matches.min(MATCHES_FOR_SHORTEST_BLOCKS);
        (self.references.columns / (2 * matches)).isqrt().max(LEAST_BLOCK).next_multiple_of(GRAIN)
    }

    /// The most minima that any pass keeps for a query.
    pub fn most_minima(&self) -> usize {
        let block = if self.may_filter() { self.balanced_block() } else { self.block() };
        self.references.columns.div_ceil(block)
    }

    pub fn rule(&self) -> Rule {
        Rule::new(self.goal.scoring, self.references.signals.channels())
    }

    /// The first column of the view that each of `queries` is searched in; empty if that is 0.
    fn first_columns(&self, queries: &Signals) -> Vec<u32> {
        let windows = &self.view.kind.windows;
        let first_column = |query: usize| {
            let window = self.references.window_for(queries.length(query));
            let copy = windows.partition_point(|&other| Some(other) < window);
            (copy * self.references.stride()) as u32
        };
        (0..if windows.len() > 1 { queries.count() } else { 0 }).map(first_column).collect()
    }
}

impl Worker {
    pub fn new(engine: &Engine) -> Result<Self> {
        Ok(Self { aligner: Aligner::new(engine)?, minima: Vec::new(), traced: Vec::new() })
    }

    /// The matches of the queries `range` of `all`. It calls `finished` at the end of each stage.
    pub fn search(
        &mut self,
        search: Search,
        all: &Signals,
        range: Range<usize>,
        finished: &mut OnStage,
    ) -> Result<Vec<Match>> {
        search.tuning.adjust(&mut self.aligner);
        let part = (range.len() < all.count()).then(|| all.slice(range.clone())).flatten();
        let signals = part.as_ref().unwrap_or(all);
        let mut queries = self.aligner.load_queries(signals)?;
        finished(Stage::Other)?;
        if search.normalizes {
            self.aligner.normalize(&mut queries)?;
            finished(Stage::Normalize)?;
        }
        let task = Task {
            queries: &queries,
            reference: &search.view.reference,
            columns: search.references.columns,
            first_columns: &search.first_columns(signals),
            rule: search.rule(),
            meter: search.meter,
        };
        let Self { aligner, minima, traced } = self;
        let (open, matches) = ((0..signals.count() as u32).collect(), Vec::new());
        let mut batch = Batch { search, task, aligner, traced, open, matches, float_cells: 0.0 };
        batch.select_dense()?;
        batch.filter(minima)?;
        let minima = batch.sweep(minima)?;
        finished(Stage::Sweep { float_cells: batch.float_cells })?;
        batch.refuse_overflow(minima).map_err(|error| error.in_part(range.start))?;
        batch.select_open(minima)?;
        let matches = batch.finish(range.start)?;
        finished(Stage::Other)?;
        Ok(matches)
    }
}

impl Batch<'_> {
    /// Gives the best end in each block of each open query.
    fn sweep<'m>(&mut self, minima: &'m mut Vec<End>) -> Result<&'m mut [End]> {
        let (task, block) = (self.task, self.search.block());
        let ends = scratch(minima, task.queries.count() * task.columns.div_ceil(block));
        if !self.open.is_empty() {
            let rows: usize = self.open.iter().map(|&query| task.rows(query)).sum();
            self.float_cells += rows as f64 * task.columns as f64;
            let minima = Minima { block, ends };
            ends::find(self.aligner, task, &self.open, self.search.tuning, minima)?;
        }
        Ok(ends)
    }

    /// A query without any finite end just has no match, if gaps or the stretch limit are why.
    fn refuse_overflow(&self, minima: &mut [End]) -> Result<()> {
        let task = self.task;
        for (query, ends) in minima_of(minima, task, &self.open) {
            if ends.iter().any(|end| end.cost().is_finite()) {
                continue;
            }
            let samples = task.queries.on_host(self.aligner.cpu.engine())?.get(query);
            let reference = task.reference.samples().part(task.range(query));
            if self.search.goal.scoring.may_overflow(samples, reference) {
                let cause = "has a cost that overflows float32 everywhere; scale the values down or normalize them";
                return Err(Error::Query { index: query as usize, cause: cause.into() });
            }
        }
        Ok(())
    }

    /// The matches as users see them, with queries numbered from `first_query`.
    fn finish(mut self, first_query: usize) -> Result<Vec<Match>> {
        if !self.matches.is_sorted_by_key(|found| found.query) {
            self.matches.sort_unstable_by_key(|found| (found.query, found.rank));
        }
        if self.search.goal.wants_paths {
            self.find_paths()?;
        }
        for found in &mut self.matches {
            let (reference, first_column) = self.search.references.locate(found.start);
            found.query += first_query;
            found.reference = reference;
            (found.start, found.end) = (found.start - first_column, found.end - first_column);
            found.wide_cost = self.search.goal.scale.to_user(found.cost);
            found.cost = found.wide_cost as f32;
        }
        Ok(self.matches)
    }

    fn find_paths(&mut self) -> Result<()> {
        let Search { goal, references, .. } = self.search;
        let span =
            |found: &Match| Span { query: found.query as u32, columns: found.start..found.end };
        let spans = Vec::from_iter(self.matches.iter().map(span));
        let paths = self.aligner.paths(self.task, goal.scoring, &spans)?;
        let work = paths.iter().map(Vec::len).sum::<usize>() * STEP_WEIGHT;
        let pairs = self.matches.iter_mut().zip(paths).collect();
        self.aligner.cpu.engine().share(pairs, work, |(found, path)| {
            let start = found.start - references.locate(found.start).1;
            found.path.insert(path).iter_mut().for_each(|[_, column]| *column += start);
            Ok(())
        })?;
        Ok(())
    }
}

/// Each of `queries`, which ascend, with its equal share of `minima`.
fn minima_of<'m>(
    minima: &'m mut [End],
    task: Task,
    queries: &[u32],
) -> impl Iterator<Item = (u32, &'m mut [End])> {
    let (mut wanted, share) = (queries.iter().peekable(), minima.len() / task.queries.count());
    (0..)
        .zip(minima.chunks_mut(share))
        .filter(move |(query, _)| wanted.next_if_eq(&query).is_some())
}
