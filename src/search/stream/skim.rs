//! Sweeps the new samples for every query, to learn where a match may end.
//!
//! The sweep knows no matches, so its costs are lower bounds on those of the paths that are left.

use std::ops::Range;

use crate::kernels::sdtw::{Aligner, Carried, End, GRAIN, Rule, Sweep, Task};
use crate::progress::Meter;
use crate::signals::Samples;
use crate::{Engine, Progress, Result, Signals};

pub struct Skimmer {
    aligner: Aligner,
    /// Each query's latest column.
    carried: Carried,
    /// The position of those columns, or `None` if there are none yet.
    stored_at: Option<usize>,
    /// The positions of the latest sweep.
    swept: Range<usize>,
    /// Query after query, the best end in each [`GRAIN`] of those.
    minima: Vec<End>,
}

impl Skimmer {
    /// For a stream that begins at `position`, and grows by at most `slice` samples at a time.
    pub fn new(
        engine: &Engine,
        queries: &Signals,
        rule: Rule,
        position: usize,
        slice: usize,
    ) -> Result<Self> {
        let aligner = Aligner::new(&engine.host())?;
        let minima = queries.count() * (slice.div_ceil(GRAIN) + 1);
        let carried = aligner.carry(queries.total_length() * rule.ways, minima)?;
        let swept = position..position;
        Ok(Self { aligner, carried, stored_at: None, swept, minima: Vec::new() })
    }

    pub fn engine(&self) -> &Engine {
        self.aligner.cpu.engine()
    }

    #[cfg(feature = "python")]
    pub fn move_to(&mut self, engine: &Engine) -> Result<()> {
        self.aligner = Aligner::new(&engine.host())?;
        Ok(())
    }

    /// The first position that the next sweep needs.
    pub fn position(&self) -> usize {
        self.stored_at.unwrap_or(self.swept.start)
    }

    /// Sweeps `samples`, which begin at [`position`](Self::position).
    pub fn sweep(&mut self, given: &Signals, samples: Samples, rule: Rule) -> Result<()> {
        let columns = samples.len();
        self.swept = self.position()..self.position() + columns;
        if columns == 0 {
            return Ok(());
        }
        let reference = Signals::from_f32(samples.values, [columns], samples.channels)?;
        let reference = &self.aligner.load_reference(reference, None)?;
        let (queries, meter) =
            (&self.aligner.load_queries(given)?, &Meter::new(Progress::NONE, 1.0));
        let task = Task { queries, reference, columns, first_columns: &[], rule, meter };
        let plans = self.aligner.plan(task, &Vec::from_iter(0..given.count() as u32));

        // A column can be stored only after whole grains. The rest is swept again next time.
        let (blocks, whole) = (columns.div_ceil(GRAIN), columns - columns % GRAIN);
        for (part, stores) in [(0..whole, true), (whole..columns, false)] {
            if part.is_empty() {
                continue;
            }
            for plan in &plans {
                let sweep = |&query: &u32| {
                    let place = (given.first_sample(query as usize) * rule.ways) as u32;
                    Sweep {
                        query,
                        columns: part.clone(),
                        column_in: self.stored_at.map(|_| place),
                        column_out: stores.then_some(place),
                        first_minimum: (query as usize * blocks + part.start / GRAIN) as u32,
                    }
                };
                let sweeps = Vec::from_iter(plan.queries.iter().map(sweep));
                self.aligner.sweep(task, plan, &sweeps, GRAIN, &mut self.carried)?;
            }
            if stores {
                self.stored_at = Some(self.swept.start + whole);
            }
        }
        self.aligner.minima(&self.carried, given.count() * blocks)?.clone_into(&mut self.minima);
        Ok(())
    }

    /// What the latest sweep says of `query`.
    pub fn suspects(&self, query: usize, limit: f32) -> Suspects<'_> {
        let Range { start: first, end } = self.swept;
        let blocks = (end - first).div_ceil(GRAIN);
        Suspects { first, end, minima: &self.minima[query * blocks..][..blocks], limit }
    }
}

/// The samples with which a path within the limit may end. All before the latest sweep are such.
#[derive(Clone, Copy)]
pub struct Suspects<'a> {
    first: usize,
    /// How many samples the stream has had.
    pub end: usize,
    minima: &'a [End],
    limit: f32,
}

impl Suspects<'_> {
    /// The first one at `from` or later.
    pub fn next_from(self, from: usize) -> Option<usize> {
        self.find(from..self.end, true)
    }

    /// The first of `positions` that is none, or else their end.
    pub fn end_of_run(self, positions: Range<usize>) -> usize {
        self.find(positions.start..positions.end.min(self.end), false).unwrap_or(positions.end)
    }

    fn find(self, positions: Range<usize>, is_suspect: bool) -> Option<usize> {
        if positions.is_empty() {
            return None;
        }
        if is_suspect && positions.start < self.first {
            return Some(positions.start);
        }
        let [from, to] = [positions.start, positions.end].map(|it| it.saturating_sub(self.first));
        let mut blocks = from / GRAIN..to.div_ceil(GRAIN);
        let block = blocks.find(|&at| (self.minima[at].cost() <= self.limit) == is_suspect)?;
        Some(positions.start.max(self.first + block * GRAIN))
    }
}
