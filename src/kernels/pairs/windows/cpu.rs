//! Scans windows on the CPU, through three sieves that each cost more and see fewer.
//!
//! 1. The bound from the query's envelope, on neighbouring windows, until it is over the limit.
//! 2. The tighter bound of `bounds`, on the survivors gathered into groups.
//! 3. DTW of those left, gathered again, until no lane can end within the limit.

use fearless_simd::{Level, f32x16, prelude::*};
use rayon::prelude::*;

use super::super::lanes::{COLUMN_STEP, Group, LANES};
use super::bounds::{Remainders, add_distance, load, store};
use super::slab::SLOT_STEP;
use super::{Hit, Limits, Query, RUN, Slab, Term};
use crate::Result;
use crate::kernels::sdtw::CellCost;
use crate::kernels::sdtw::simd::dispatch::{Vectorized, without_calls};
use crate::progress::Meter;

/// Terms of the first bound between two looks at the limit.
const TERMS_PER_LOOK: usize = 16;
/// With this many survivors of the second sieve, gathering them again costs more than it saves.
const FULL_ENOUGH: u32 = 24;
/// Runs between two reports of progress.
const RUNS_PER_REPORT: usize = 64;
/// A pair of fewer cells than this is aligned too quickly to need a chance to cancel.
const CELLS_PER_REPORT: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub slab: &'a Slab,
    pub level: Level,
    pub meter: &'a Meter<'a>,
    /// What each run adds to the meter.
    pub work: usize,
}

impl Scan<'_> {
    pub(super) fn run(
        self,
        queries: &[Query],
        runs: &[u32],
        limits: &[Limits],
    ) -> Result<Vec<Hit>> {
        // Each task ends with a group that is not full, so there should be few.
        let threads = rayon::current_num_threads();
        let parts = if threads == 1 { 1 } else { (4 * threads).div_ceil(queries.len()) };
        let parts = runs.chunks(runs.len().div_ceil(parts).max(1));
        let tasks: Vec<_> =
            parts.flat_map(|runs| (0..queries.len()).map(move |query| (query, runs))).collect();
        let scratch = || {
            let mut group = Group::new(self.slab.question.comparison, self.level);
            group.resize(self.slab.question.length);
            (group, Remainders::default())
        };
        let hits = tasks.into_par_iter().map_init(scratch, |(group, remainders), (index, runs)| {
            let (query, limits) = (&queries[index], limits[index]);
            let (index, hits) = (index as u32, Vec::new());
            Sieves { scan: self, index, query, limits, runs, group, remainders, hits }
                .dispatch(self.level)
        });
        Ok(hits.collect::<Result<Vec<_>>>()?.concat())
    }
}

struct Sieves<'a> {
    scan: Scan<'a>,
    index: u32,
    query: &'a Query<'a>,
    limits: Limits,
    runs: &'a [u32],
    group: &'a mut Group,
    remainders: &'a mut Remainders,
    hits: Vec<Hit>,
}

impl Vectorized for Sieves<'_> {
    type Output = Result<Vec<Hit>>;

    fn run<S: Simd>(mut self, simd: S) -> Self::Output {
        let (mut after_first, mut after_second) = (Vec::new(), Vec::new());
        let mut parts = self.runs.chunks(RUNS_PER_REPORT).peekable();
        while let Some(runs) = parts.next() {
            without_calls(
                simd,
                #[inline(always)]
                || self.first_sieve(simd, runs, &mut after_first),
            );
            let least = if parts.peek().is_some() { LANES } else { 1 };
            while after_first.len() >= least {
                let slots = after_first.split_off(after_first.len().saturating_sub(LANES));
                match self.second_sieve(simd, &slots) {
                    lanes if lanes.count_ones() >= FULL_ENOUGH => self.align(simd, &slots)?,
                    lanes => after_second.extend(set_bits(lanes.into()).map(|lane| slots[lane])),
                }
            }
            while after_second.len() >= least {
                let slots = after_second.split_off(after_second.len().saturating_sub(LANES));
                self.second_sieve(simd, &slots);
                self.align(simd, &slots)?;
            }
            self.scan.meter.add(runs.len() * self.scan.work)?;
        }
        Ok(self.hits)
    }
}

impl Sieves<'_> {
    #[inline(always)]
    fn first_sieve<S: Simd>(&self, simd: S, runs: &[u32], survivors: &mut Vec<u32>) {
        let slab = self.scan.slab;
        for &run in runs {
            let slots = run as usize * RUN..slab.slots().min((run as usize + 1) * RUN);
            for first in slots.step_by(SLOT_STEP) {
                let lanes = self.first_bound(simd, first).simd_le(self.limits.bound).to_bitmask();
                survivors.extend(set_bits(lanes).map(|lane| (first + lane) as u32));
            }
        }
    }

    /// A bound for each of the slots from `first` on, or NaN if it holds no window.
    #[inline(always)]
    fn first_bound<S: Simd>(&self, simd: S, first: usize) -> f32x16<S> {
        let (slab, question) = (self.scan.slab, self.scan.slab.question);
        let (cost, count) = (question.comparison.rule().cost, question.terms());
        let (zeros, mut bound) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
        for channel in 0..question.comparison.channels {
            let [values, scales, shifts] = slab.channel(first, channel);
            let scale = f32x16::from_slice(simd, &scales[..SLOT_STEP]);
            let shift = f32x16::from_slice(simd, &shifts[..SLOT_STEP]);
            // Four sums, so that none waits for the one before.
            let mut sums = [bound, shift * 0.0, zeros, zeros];
            let (looks, rest) =
                self.query.terms[channel * count..][..count].as_chunks::<TERMS_PER_LOOK>();
            let windows = Neighbouring { values, scale, shift, cost };
            for terms in looks {
                for terms in terms.as_chunks::<4>().0 {
                    for k in 0..4 {
                        sums[k] = windows.add_term(&terms[k], sums[k]);
                    }
                }
                bound = (sums[0] + sums[1]) + (sums[2] + sums[3]);
                if bound.simd_le(self.limits.bound).all_false() {
                    return bound;
                }
            }
            bound = (sums[0] + sums[1]) + (sums[2] + sums[3]);
            for term in rest {
                bound = windows.add_term(term, bound);
            }
        }
        bound
    }

    /// Loads the windows in `slots` into the group. Gives a bit for each that may still match.
    fn second_sieve<S: Simd>(&mut self, simd: S, slots: &[u32]) -> u32 {
        let Self { query, scan: Scan { slab, .. }, .. } = *self;
        without_calls(
            simd,
            #[inline(always)]
            || self.gather(simd, slots),
        );
        without_calls(
            simd,
            #[inline(always)]
            || self.remainders.compute(simd, slab.question, query, self.group),
        );
        self.hopeful(simd, 0) & (u32::MAX >> (LANES - slots.len()))
    }

    fn hopeful<S: Simd>(&self, simd: S, columns: usize) -> u32 {
        let (band, limit) = ((&*self.group, self.scan.slab.question.radius()), self.limits.bound);
        simd.vectorize(
            #[inline(always)]
            || self.remainders.hopeful(simd, band, columns, limit),
        )
    }

    /// Does for each lane what [`Slab::window`] does. Idle lanes repeat the last window.
    #[inline(always)]
    fn gather<S: Simd>(&mut self, simd: S, slots: &[u32]) {
        let (slab, question) = (self.scan.slab, self.scan.slab.question);
        let (length, channels) = (question.length, question.comparison.channels);
        let rows = &mut self.group.samples[..];
        for (channel, half) in (0..channels).flat_map(|channel| [(channel, 0), (channel, 1)]) {
            let (mut sources, mut moments) = ([&[][..]; SLOT_STEP], [[0.0; SLOT_STEP]; 2]);
            for (lane, source) in sources.iter_mut().enumerate() {
                let slot = slots[(half * SLOT_STEP + lane).min(slots.len() - 1)];
                let [values, scales, shifts] = slab.channel(slot as usize, channel);
                (*source, moments[0][lane], moments[1][lane]) = (values, scales[0], shifts[0]);
            }
            let scale = f32x16::from_slice(simd, &moments[0]);
            let shift = f32x16::from_slice(simd, &moments[1]);
            // A block's values reach a whole vector past the end of each window.
            for first in (0..length).step_by(SLOT_STEP) {
                let mut square = [scale; SLOT_STEP];
                for (vector, source) in square.iter_mut().zip(sources) {
                    *vector = f32x16::from_slice(simd, &source[first..first + SLOT_STEP]);
                }
                for (row, values) in (first..length).zip(transposed(square)) {
                    let z = values.mul_add_precise(scale, shift);
                    store(z, &mut rows[row * channels + channel], half);
                }
            }
        }
        if !question.has_unit_frames() {
            return;
        }
        for frame in rows.chunks_mut(channels) {
            for half in 0..2 {
                let mut squares = f32x16::splat(simd, 0.0);
                for row in &*frame {
                    squares = load(simd, row, half).mul_add_precise(load(simd, row, half), squares);
                }
                let size = squares.simd_eq(0.0).select(f32x16::splat(simd, 1.0), squares.sqrt());
                for row in &mut *frame {
                    store(load(simd, row, half) / size, row, half);
                }
            }
        }
    }

    /// Aligns the group, which holds the windows in `slots`, and keeps those within the limit.
    fn align<S: Simd>(&mut self, simd: S, slots: &[u32]) -> Result<()> {
        let question = self.scan.slab.question;
        let (length, step) = (question.length, 2 * COLUMN_STEP);
        let is_slow = question.comparison.cells(length, length) * question.comparison.channels
            > CELLS_PER_REPORT;
        self.group.restart(length);
        for first in (0..length).step_by(step) {
            if first > 0 && self.hopeful(simd, first) == 0 {
                return Ok(());
            }
            self.group.advance(self.query.samples, first..length.min(first + step));
            if is_slow {
                self.scan.meter.add(0)?;
            }
        }
        let costs = slots.iter().zip(self.group.costs.0);
        let hits = costs.map(|(&slot, cost)| Hit { query: self.index, slot, cost });
        self.hits.extend(hits.filter(|hit| hit.cost <= self.limits.cost));
        Ok(())
    }
}

/// One channel of the windows in neighbouring slots.
struct Neighbouring<'a, S: Simd> {
    values: &'a [f32],
    scale: f32x16<S>,
    shift: f32x16<S>,
    cost: CellCost,
}

impl<S: Simd> Neighbouring<'_, S> {
    #[inline(always)]
    fn add_term(&self, term: &Term, sum: f32x16<S>) -> f32x16<S> {
        let first = term.sample as usize;
        let values = f32x16::from_slice(sum.token(), &self.values[first..first + SLOT_STEP]);
        let z = values.mul_add_precise(self.scale, self.shift);
        add_distance(self.cost, z, [term.lower, term.upper], sum)
    }
}

#[inline(always)]
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Four perfect shuffles swap the rows and columns of a square of 16.
#[inline(always)]
fn transposed<S: Simd>(mut square: [f32x16<S>; 16]) -> [f32x16<S>; 16] {
    for _ in 0..4 {
        let before = square;
        for row in 0..8 {
            (square[2 * row], square[2 * row + 1]) = before[row].interleave(before[row + 8]);
        }
    }
    square
}
