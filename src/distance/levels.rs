//! Batches whose signals lie at levels so far apart that no one offset keeps the detail of all.
//!
//! Each signal of A has a *level*: 0 for the units of the whole, or else units of its own, as a
//! query has. A pair is compared at its signal of A's level. Of A against itself it is the higher
//! of the two, so that the matrix stays symmetric.

use std::ops::{ControlFlow, Range};

use crate::kernels::pairs::{Comparison, Sink, for_each_pair};
use crate::signals::Units;
use crate::{Engine, Progress, Result, Signals};

pub struct Levels<'a> {
    /// In the user's units.
    a: Signals<'a>,
    b: Option<Signals<'a>>,
    units: Vec<Units>,
    /// For each signal of `a`, its place in `units`.
    levels: Vec<usize>,
}

impl<'a> Levels<'a> {
    /// `None` if `whole` suits every signal.
    pub fn of(a: Signals<'a>, b: Option<Signals<'a>>, whole: &Units) -> Option<Self> {
        let mut units = vec![whole.clone()];
        let level = |signal| {
            let Some(own) = whole.moved_to(&a, signal) else { return 0 };
            units.iter().position(|known| *known == own).unwrap_or_else(|| {
                units.push(own);
                units.len() - 1
            })
        };
        let levels = (0..a.count()).map(level).collect();
        (units.len() > 1).then_some(Self { a, b, units, levels })
    }

    fn others(&self) -> &Signals<'a> {
        self.b.as_ref().unwrap_or(&self.a)
    }

    fn level_of_other(&self, other: usize) -> usize {
        if self.b.is_some() { 0 } else { self.levels[other] }
    }

    /// The two signals of a pair, as they are compared.
    pub fn pair(&self, signal: usize, other: usize) -> Result<[Signals<'a>; 2]> {
        let units = &self.units[self.levels[signal].max(self.level_of_other(other))];
        Ok([units.apply(&self.a.pick(&[signal])?)?, units.apply(&self.others().pick(&[other])?)?])
    }

    /// Gives each of the `own` signals of A its costs.
    pub fn run(
        &self,
        engine: &Engine,
        (own, comparison): (Range<usize>, Comparison),
        sinks: &mut [impl Sink],
        progress: Progress,
    ) -> Result<()> {
        // The levels of the rows and of the columns that meet at each level.
        let blocks = (0..self.units.len()).flat_map(|level| {
            [(level, level..level + 1, 0..level + 1), (level, 0..level, level..level + 1)]
        });
        for (done, (level, of_rows, of_columns)) in blocks.enumerate() {
            let is_row = |signal: &usize| of_rows.contains(&self.levels[*signal]);
            let is_column = |other: &usize| of_columns.contains(&self.level_of_other(*other));
            let rows = Vec::from_iter(own.clone().filter(is_row));
            let columns = Vec::from_iter((0..self.others().count()).filter(is_column));
            if rows.is_empty() || columns.is_empty() {
                continue;
            }
            let a = self.units[level].apply(&self.a.pick(&rows)?)?;
            let b = self.units[level].apply(&self.others().pick(&columns)?)?;
            let sinks = own.clone().zip(&mut *sinks).filter(|(signal, _)| is_row(signal));
            let mut sinks = Vec::from_iter(sinks.map(|(_, sink)| Renumbered(sink, &columns)));
            let report = |share: f64| {
                let share = (done as f64 + share) / (2 * self.units.len()) as f64;
                progress.report(share).map_or(ControlFlow::Break(()), ControlFlow::Continue)
            };
            for_each_pair(engine, (&a, Some(&b)), comparison, &mut sinks, Progress::new(&report))?;
        }
        progress.report(1.0)
    }
}

/// A sink that hears of some signals only, which these number in the whole batch.
struct Renumbered<'s, S>(&'s mut S, &'s [usize]);

impl<S: Sink> Sink for Renumbered<'_, S> {
    fn put(&mut self, other: usize, cost: f32) {
        self.0.put(self.1[other], cost);
    }
}
