//! Searches z-normalized windows of each query's own length.
//!
//! The kernel skips a window once it is sure to cost more than a limit, so a low limit should be
//! known early. Each slab of the reference is therefore scanned in *rounds*: first a few runs of
//! windows from all over it, then ever more of those between, each round under the limit that the
//! ones before have earned.

mod candidates;

use rayon::prelude::*;

use candidates::Candidates;

use super::options::Goal;
use super::{Alignment, Match, SearchOptions};
use crate::kernels::normalize::{normalize, unit_samples};
use crate::kernels::pairs::Comparison;
use crate::kernels::pairs::windows::{Question, RUN, Scanner, Slab, Slabs};
use crate::kernels::sdtw::Scoring;
use crate::progress::Meter;
use crate::{Band, Cost, Engine, Error, Progress, Result, Signals, memory};

/// Slots times channels in a slab: what a thread's cache holds, and what keeps a GPU busy.
const SLAB_PER_THREAD: usize = 1 << 16;
const SLAB_ON_A_GPU: usize = 1 << 22;
/// Slots times queries that are scanned together. Each pair may become a candidate, though under
/// the limit of a single match that takes a flat reference.
const BATCH_PAIRS: usize = 1 << 23;
const BATCH_PAIRS_FOR_ONE_MATCH: usize = 1 << 26;
/// Runs times queries in a GPU's first round; fewer would take as long.
const FIRST_ROUND_ON_A_GPU: usize = 1 << 10;
/// After the first slab, limits are good already, and a first round takes one run in this many.
const LATER_SPACING: usize = 2;
/// About what a thread's lanes and their bounds take, for each value of a query.
const BYTES_PER_VALUE: usize = 512;

pub(super) struct WindowSearcher<'a> {
    engine: Engine,
    slabs: Slabs<'a>,
    band: Band,
    /// The reference of the latest [`Alignment`].
    shown: Vec<f32>,
}

impl<'a> WindowSearcher<'a> {
    pub fn new(engine: &Engine, references: Signals<'a>, band: Option<Band>) -> Self {
        let (slabs, band) = (Slabs::new(references), band.unwrap_or(Band::FOR_WINDOWS));
        Self { engine: engine.clone(), slabs, band, shown: Vec::new() }
    }

    /// Queries, which have no padding, as they are compared.
    fn prepare(&self, queries: &Signals, cost: Cost) -> Result<Signals<'static>> {
        let queries = normalize(&self.engine.host(), queries)?.0;
        Ok(if cost == Cost::Cosine { unit_samples(&queries) } else { queries })
    }

    fn question(&self, length: usize, goal: &Goal) -> Question {
        let Scoring { cost, penalty, .. } = goal.scoring;
        let (channels, band) = (self.slabs.references.channels(), Some(self.band));
        Question { length, comparison: Comparison { cost, penalty, channels, band } }
    }

    /// The matches of `queries`, which have no padding and the references' channels.
    pub fn search(
        &self,
        queries: &Signals,
        options: &SearchOptions,
        progress: Progress,
    ) -> Result<Vec<Match>> {
        if options.stretch.is_some() {
            return Err(Error::Input("a window search takes a band, and no stretch limit".into()));
        }
        let (queries, goal) = (self.prepare(queries, options.cost)?, &options.goal(1.0));
        let mut order: Vec<usize> = (0..queries.count()).collect();
        order.sort_by_key(|&query| queries.length(query));
        let classes = || order.chunk_by(|&a, &b| queries.length(a) == queries.length(b));
        let work = |class: &[usize]| {
            let length = queries.length(class[0]);
            (class.len() * length) as f64 * (self.slabs.slots(length) / RUN) as f64
        };
        let meter = Meter::new(progress, classes().map(work).sum::<f64>().max(1.0));
        let mut matches = Vec::new();
        for class in classes() {
            self.search_one_length(&queries, class, goal, &meter, &mut matches)?;
        }
        matches.sort_by_key(|found| found.query);
        if options.path {
            let trace = |found: &mut Match| {
                let (_, path) = self.align(queries.get(found.query), goal, found, &meter)?;
                found.path = Some(path);
                Ok::<_, Error>(())
            };
            self.engine.install(|| matches.par_iter_mut().try_for_each(trace))?;
        }
        Ok(matches)
    }

    /// For a match that is as long as its `query`, and lies inside its reference.
    pub fn alignment(
        &mut self,
        query: &Signals,
        options: &SearchOptions,
        found: &Match,
    ) -> Result<Alignment<'_>> {
        let query = self.prepare(query, options.cost)?.samples().to_vec();
        let meter = Meter::new(Progress::NONE, 1.0);
        let (window, path) = self.align(&query, &options.goal(1.0), found, &meter)?;
        let references = &self.slabs.references;
        self.shown = memory::zeros(references.range(found.reference).len() as u128)?;
        self.shown.fill(f32::NAN);
        self.shown[found.start * references.channels()..][..window.len()].copy_from_slice(&window);
        Ok(Alignment { query, reference: &self.shown, path })
    }

    /// A match's window as it was compared, and the path of its prepared query through the reference.
    fn align(
        &self,
        query: &[f32],
        goal: &Goal,
        found: &Match,
        meter: &Meter,
    ) -> Result<(Vec<f32>, Vec<[usize; 2]>)> {
        let mut slab = Slab::new(self.question(found.end - found.start, goal));
        let position = self.slabs.first(found.reference) + found.start;
        self.slabs.fill(&self.engine, &mut slab, position, 1);
        let window = slab.window_at(position);
        if window.iter().any(|value| value.is_nan()) {
            return Err(Error::Input("the match touches a gap".into()));
        }
        let mut path = slab.question.comparison.path(query, &window, meter)?;
        path.iter_mut().for_each(|[_, sample]| *sample += found.start);
        Ok((window, path))
    }

    fn search_one_length(
        &self,
        queries: &Signals,
        class: &[usize],
        goal: &Goal,
        meter: &Meter,
        matches: &mut Vec<Match>,
    ) -> Result<()> {
        let (length, channels) = (queries.length(class[0]), queries.channels());
        let all_slots = self.slabs.slots(length);
        if all_slots == 0 {
            return Ok(());
        }
        let scratch = length as u128 * (channels * BYTES_PER_VALUE * self.engine.threads()) as u128;
        memory::ensure_available(scratch).map_err(|cause| Error::Query {
            index: class[0],
            cause: format!("is too long for a window search: {cause}"),
        })?;
        let on_threads = SLAB_PER_THREAD * self.engine.threads();
        let values = if self.engine.gpu().is_some() { SLAB_ON_A_GPU } else { on_threads };
        let slots = (values.min(SLAB_ON_A_GPU) / channels).min(all_slots);
        let top = goal.most_matches;
        let pairs = if top == 1 { BATCH_PAIRS_FOR_ONE_MATCH } else { BATCH_PAIRS };

        let none = Candidates::new(length, goal.taken_by(0..length), top, goal.most_cost);
        let mut slab = Slab::new(self.question(length, goal));
        for batch in class.chunks((pairs / slots.max(length)).max(1)) {
            let samples: Vec<&[f32]> = batch.iter().map(|&query| queries.get(query)).collect();
            let mut scanner = Scanner::new(&self.engine, slab.question, &samples)?;
            let mut candidates = vec![none.clone(); batch.len()];
            let (mut position, end) = (0, self.slabs.references.total_length());
            while position < end {
                let is_first = position == 0;
                position = match slab.slots() == all_slots {
                    // One slab holds everything, and the batch before has left it ready.
                    true => end,
                    false => self.slabs.fill(&self.engine, &mut slab, position, slots),
                };
                self.scan_slab(&mut scanner, &slab, is_first, &mut candidates, meter)?;
                self.for_each(&mut candidates, |own| own.thin_out(position));
            }
            let found = self.engine.install(|| {
                candidates.into_par_iter().map(Candidates::into_matches).collect::<Vec<_>>()
            });
            for (&query, found) in batch.iter().zip(found) {
                matches.extend((1..).zip(found).map(|(rank, (bits, position))| {
                    let (reference, first) = self.slabs.locate(position);
                    let (start, wide_cost) =
                        (position - first, goal.scale.to_user(f32::from_bits(bits)));
                    let (end, cost) = (start + length, wide_cost as f32);
                    Match { query, rank, start, end, reference, cost, wide_cost, path: None }
                }));
            }
        }
        Ok(())
    }

    fn scan_slab(
        &self,
        scanner: &mut Scanner,
        slab: &Slab,
        is_first: bool,
        candidates: &mut [Candidates],
        meter: &Meter,
    ) -> Result<()> {
        scanner.load(slab)?;
        // A GPU's rounds cost more to start, so it takes fewer.
        let (first_runs, growth) = match self.engine.gpu() {
            Some(_) => (FIRST_ROUND_ON_A_GPU.div_ceil(candidates.len()), 4),
            None => (self.engine.threads().div_ceil(candidates.len()), 2),
        };
        let widest = if is_first { usize::MAX } else { LATER_SPACING };
        let mut spacing = (slab.runs() / first_runs).clamp(1, widest).next_power_of_two();
        let mut earlier_spacing = None;
        while earlier_spacing != Some(1) {
            let is_new = |run: &usize| earlier_spacing.is_none_or(|it| !run.is_multiple_of(it));
            let runs = (0..slab.runs()).step_by(spacing).filter(is_new);
            let runs: Vec<u32> = runs.map(|run| run as u32).collect();
            let limits: Vec<f32> = candidates.iter().map(|own| own.limit).collect();
            for hit in scanner.scan(slab, &runs, &limits, (meter, slab.question.length))? {
                candidates[hit.query as usize].add(slab.start(hit.slot as usize), hit.cost);
            }
            self.for_each(candidates, Candidates::lower_limit);
            (earlier_spacing, spacing) = (Some(spacing), spacing.div_ceil(growth));
        }
        Ok(())
    }

    fn for_each(&self, candidates: &mut [Candidates], work: impl Fn(&mut Candidates) + Sync) {
        match candidates {
            [only] => work(only),
            _ => self.engine.install(|| candidates.par_iter_mut().for_each(&work)),
        }
    }
}
