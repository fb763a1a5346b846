//! Queries against the z-normalized windows of a reference, with each window as a lane's signal.
//!
//! Most windows are never aligned. A path pairs each of a window's samples with a query sample
//! within the band, so it costs at least the sample's distance from the range of those, the query's
//! *envelope* (Keogh and Ratanamahatana, 2005). A window is dropped once the sum of such distances
//! is over the query's limit.

mod bounds;
mod cpu;
pub(super) mod gpu;
mod slab;

use bytemuck::{Pod, Zeroable};
use fearless_simd::Level;

pub(crate) use slab::{Slab, Slabs};

use super::Comparison;
use crate::kernels::sdtw::{CellCost, Cost};
use crate::progress::Meter;
use crate::{Engine, Result};

/// The neighbouring slots that are scanned together: a multiple of any wave.
pub(crate) const RUN: usize = 64;

/// What the queries of one [`Scanner`] have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Question {
    pub length: usize,
    pub comparison: Comparison,
}

impl Question {
    /// Whether each normalized sample is then scaled to a length of 1.
    fn has_unit_frames(self) -> bool {
        self.comparison.cost == Cost::Cosine
    }

    fn radius(self) -> usize {
        self.comparison.radius(self.length)
    }

    /// The terms of the first bound for each channel. It needs a cost that is a sum over channels.
    fn terms(self) -> usize {
        let is_sum = self.comparison.rule().cost != CellCost::Euclidean && !self.has_unit_frames();
        if is_sum { self.length } else { 0 }
    }

    /// The lower bound above which a cost is surely over `limit`. A bound and a cost round
    /// differently, each by at most half an epsilon for each operation on the way to it.
    fn limits(self, limit: f32) -> Limits {
        let operations = (4 * self.length * (self.comparison.channels + 1) + 16) as f64;
        let slack = (operations * f64::from(f32::EPSILON)).exp();
        // The second term covers roundings of subnormal squares, even under a root.
        let bound = f64::from(limit) * slack + operations * 1e-22;
        Limits { cost: limit, bound: bound as f32 }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Limits {
    cost: f32,
    bound: f32,
}

/// A window that costs no more than its query's limit.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Hit {
    pub query: u32,
    pub slot: u32,
    pub cost: f32,
}

/// The envelope at one sample of a query.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Term {
    sample: u32,
    lower: f32,
    upper: f32,
    padding: u32,
}

struct Query<'a> {
    samples: &'a [f32],
    /// `[channel][sample]`
    envelope: Vec<Term>,
    /// The same for the first bound, with each channel's likeliest large terms first.
    terms: Vec<Term>,
}

impl<'a> Query<'a> {
    fn new(samples: &'a [f32], question: Question) -> Self {
        let (length, channels) = (question.length, question.comparison.channels);
        let mut envelope = Vec::with_capacity(samples.len());
        for channel in 0..channels {
            bounds::for_each_range(
                (length, question.radius()),
                &mut Vec::new(),
                |sample| [samples[sample * channels + channel]; 2],
                |a, b| [a[0].min(b[0]), a[1].max(b[1])],
                |sample, [lower, upper]| {
                    envelope.push(Term { sample: sample as u32, lower, upper, padding: 0 })
                },
            );
        }
        let mut terms = envelope[..channels * question.terms()].to_vec();
        // The term that a window's sample would give at -1 and at 1, where many of them lie.
        let promise = |term: &Term| {
            let distances = [-1f32, 1.0].map(|z| z - z.max(term.lower).min(term.upper));
            distances[0].powi(2) + distances[1].powi(2)
        };
        for (channel, own) in terms.chunks_mut(length).enumerate() {
            // Every path pairs the first samples, and the last.
            for end in [0, length - 1] {
                own[end].lower = samples[end * channels + channel];
                own[end].upper = own[end].lower;
            }
            own.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
        }
        Self { samples, envelope, terms }
    }
}

/// Finds the windows that fit some queries of one length.
pub(crate) struct Scanner<'a> {
    engine: &'a Engine,
    question: Question,
    queries: Vec<Query<'a>>,
    gpu: Option<gpu::GpuScanner<'a>>,
    pub level: Level,
}

impl<'a> Scanner<'a> {
    /// The `queries` are normalized, and have samples of unit length for the cosine cost.
    pub fn new(engine: &'a Engine, question: Question, queries: &[&'a [f32]]) -> Result<Self> {
        let queries: Vec<_> = queries.iter().map(|samples| Query::new(samples, question)).collect();
        let gpu = engine.gpu().map(|gpu| gpu::GpuScanner::new(gpu, question, &queries));
        Ok(Self { engine, question, gpu: gpu.transpose()?, queries, level: Level::new() })
    }

    /// Must come before the scans of a slab.
    pub fn load(&mut self, slab: &Slab) -> Result<()> {
        self.gpu.as_mut().map_or(Ok(()), |gpu| gpu.load(slab))
    }

    /// Every window in `runs` that costs a query's finite limit or less, in no fixed order.
    ///
    /// Run `r` is the [`RUN`] slots from `r * RUN` on. Each pair of a run and a query adds
    /// `work` to the meter.
    pub fn scan(
        &mut self,
        slab: &Slab,
        runs: &[u32],
        limits: &[f32],
        (meter, work): (&Meter, usize),
    ) -> Result<Vec<Hit>> {
        let limits: Vec<_> = limits.iter().map(|&limit| self.question.limits(limit)).collect();
        match &mut self.gpu {
            Some(gpu) => gpu.scan(slab, runs, &limits, (meter, work)),
            None => {
                let scan = cpu::Scan { slab, level: self.level, meter, work };
                self.engine.install(|| scan.run(&self.queries, runs, &limits))
            }
        }
    }
}
