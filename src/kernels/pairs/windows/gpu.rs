//! The host side of hip/windows.hip.

use bytemuck::{Pod, Zeroable};

use super::super::Comparison;
use super::super::gpu::{LOW_STRIP, Quad, push_shared, specialise, wave_count};
use super::{Hit, Limits, Query, Question, RUN, Slab, Term};
use crate::Result;
use crate::gpu::{Buffer, Function, Gpu, Kernel, Launch};
use crate::progress::Meter;

/// A launch takes at most this many pairs of a window and a query, since each may be a hit.
const LAUNCH_PAIRS: usize = 1 << 24;
/// And at most this many cells, so that progress is heard.
const LAUNCH_CELLS: usize = 1 << 42;

pub fn kernel(comparison: Comparison) -> Kernel {
    specialise(Kernel::new("windows.hip", "window_costs"), comparison).define("RUN", RUN)
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Shape {
    length: u32,
    channels: u32,
    band: u32,
    stride: u32,
    slots: u32,
    terms: u32,
    has_unit_frames: u32,
    penalty: f32,
}

/// Queries and a slab on the device.
pub(super) struct GpuScanner<'a> {
    gpu: &'a Gpu,
    function: Function,
    queries: Buffer<Quad>,
    terms: Buffer<Term>,
    limits: Buffer<Limits>,
    /// The values, scales and shifts.
    slab: [Buffer<f32>; 3],
    runs: Buffer<u32>,
    hits: Buffer<Hit>,
    counters: Buffer<u32>,
    scratch: Buffer<Quad>,
}

impl<'a> GpuScanner<'a> {
    pub fn new(gpu: &'a Gpu, question: Question, queries: &[Query]) -> Result<Self> {
        let (mut quads, mut terms) = (Vec::new(), Vec::new());
        for query in queries {
            push_shared(&mut quads, query.samples, question.comparison.channels);
            terms.extend_from_slice(&query.terms);
        }
        Ok(Self {
            gpu,
            function: gpu.function(&kernel(question.comparison))?,
            queries: gpu.upload(&quads)?,
            terms: gpu.upload(&terms)?,
            limits: gpu.allocate(queries.len())?,
            slab: [gpu.allocate(0)?, gpu.allocate(0)?, gpu.allocate(0)?],
            runs: gpu.allocate(0)?,
            hits: gpu.allocate(0)?,
            counters: gpu.allocate(2)?,
            scratch: gpu.allocate(0)?,
        })
    }

    pub fn load(&mut self, slab: &Slab) -> Result<()> {
        let parts = [&slab.values, &slab.scales, &slab.shifts];
        self.slab.iter_mut().zip(parts).try_for_each(|(buffer, part)| buffer.assign(part))
    }

    pub fn scan(
        &mut self,
        slab: &Slab,
        runs: &[u32],
        limits: &[Limits],
        (meter, work): (&Meter, usize),
    ) -> Result<Vec<Hit>> {
        let Question { length, comparison } = slab.question;
        let shape = Shape {
            length: length as u32,
            channels: comparison.channels as u32,
            band: slab.question.radius() as u32,
            stride: slab.stride as u32,
            slots: slab.slots() as u32,
            terms: slab.question.terms() as u32,
            has_unit_frames: slab.question.has_unit_frames().into(),
            penalty: comparison.penalty,
        };
        let cells = comparison.cells(length, length) * comparison.channels;
        let pairs = LAUNCH_PAIRS.min(LAUNCH_CELLS / cells);
        let most_runs = (pairs / (RUN * limits.len())).clamp(1, slab.runs());
        // A lane's edge, then its window.
        let quads =
            length.div_ceil(4) + length.next_multiple_of(LOW_STRIP) * comparison.channels / 4;
        let width = self.gpu.info().target.wave;
        let waves = wave_count(self.gpu, most_runs * limits.len(), quads);
        self.scratch.reserve(waves * quads * width)?;
        self.hits.reserve(most_runs * RUN * limits.len())?;
        self.runs.reserve(most_runs)?;
        self.limits.write(0, limits)?;

        let mut hits = Vec::new();
        for runs in runs.chunks(most_runs) {
            self.runs.write(0, runs)?;
            self.counters.fill(0, 2, 0)?;
            let [values, scales, shifts] = &self.slab;
            // SAFETY: the loaded slab has this shape, `hits` has room for every pair, and `scratch`
            // has `quads` for every lane.
            unsafe {
                self.function.launch(
                    Launch::line(waves.min(runs.len() * limits.len()), width),
                    &[
                        &self.hits,
                        &self.counters,
                        &shape,
                        values,
                        scales,
                        shifts,
                        &self.runs,
                        &(runs.len() as u32),
                        &self.queries,
                        &self.terms,
                        &self.limits,
                        &(limits.len() as u32),
                        &self.scratch,
                        &(quads as u64),
                    ],
                )
            }?;
            hits.extend(self.hits.to_vec(self.counters.to_vec(2)?[1] as usize)?);
            meter.add(runs.len() * limits.len() * work)?;
        }
        Ok(hits)
    }
}
