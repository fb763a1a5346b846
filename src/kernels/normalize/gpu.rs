//! The host side of hip/normalize.hip.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Moments;
use super::scalar::{LANES, Scale, Sums, TILE};
use crate::gpu::{Buffer, Gpu, Kernel, Launch};
use crate::{Result, Signals};

const MAX_THREADS: usize = 512;
/// The most samples that a block holds. Longer signals are cut into pieces this long: a power of
/// two, so that each is a branch of the tree of sums.
const PIECE: usize = MAX_THREADS / LANES * TILE;
/// A short signal is held by one of these numbers of lanes, with this many samples in each.
const GROUPS: [usize; 3] = [4, 8, 32];
const SHORT_SLOTS: usize = 16;
const SHORT_THREADS: usize = 128;
/// AMD counts the threads of a launch in 32 bits.
const MAX_BLOCKS: usize = 1 << 21;

const SHORT: &str = "normalize_short";
const WHOLE: &str = "normalize_whole";
const SUM: &str = "normalize_sum";
const JOIN: &str = "normalize_join";
const APPLY: &str = "normalize_apply";

/// Only [`SHORT`] depends on `group`.
fn kernel(entry: &'static str, group: usize) -> Kernel {
    Kernel::new("normalize.hip", entry)
        .define("TILE", TILE)
        .define("MAX_THREADS", MAX_THREADS)
        .define("GROUP", group)
        .define("SHORT_SLOTS", SHORT_SLOTS)
        .define("SHORT_THREADS", SHORT_THREADS)
}

pub(super) fn kernels() -> Vec<Kernel> {
    let others = [WHOLE, SUM, JOIN, APPLY].map(|entry| kernel(entry, LANES));
    GROUPS.map(|group| kernel(SHORT, group)).into_iter().chain(others).collect()
}

/// One block's part of a long signal.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    start: u64,
    length: u32,
    /// Which of the long signals.
    signal: u32,
}

/// A signal that does not fit a block.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Long {
    start: u64,
    length: u64,
    /// Which of all signals.
    index: u64,
    first_piece: u32,
    pieces: u32,
}

/// What the device has been told of the signals.
#[derive(Default)]
struct Counts {
    signals: usize,
    samples: usize,
    /// Of those that fit a block.
    longest: usize,
    /// If not, all signals have that length.
    has_bounds: bool,
    long_signals: usize,
    pieces: usize,
}

/// Normalizes signals that are on a GPU already, and keeps its scratch memory between runs.
pub struct Normalizer {
    gpu: Gpu,
    counts: Counts,
    bounds: Buffer<u64>,
    long_signals: Buffer<Long>,
    pieces: Buffer<Piece>,
    piece_sums: Buffer<Sums>,
    scales: Buffer<Scale>,
}

impl Normalizer {
    /// Kernels are compiled when a run first needs them.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            counts: Counts::default(),
            bounds: gpu.allocate(0)?,
            long_signals: gpu.allocate(0)?,
            pieces: gpu.allocate(0)?,
            piece_sums: gpu.allocate(0)?,
            scales: gpu.allocate(0)?,
        })
    }

    /// Tells the device where the signals of later runs lie. Only the lengths of `layout` are used.
    pub fn lay_out(&mut self, layout: &Signals) -> Result<()> {
        self.counts = Counts::default();
        let (signals, samples) = (layout.count(), layout.total_length());
        let mut counts = Counts { signals, samples, ..Counts::default() };
        self.scales.reserve(signals)?;
        if let Some(longest) = layout.common_length().filter(|&length| length <= PIECE) {
            self.counts = Counts { longest, ..counts };
            return Ok(());
        }
        let bounds = Vec::from_iter(layout.bounds().map(|bound| bound as u64));
        let (mut long_signals, mut pieces) = (Vec::new(), Vec::new());
        for (bounds, index) in bounds.windows(2).zip(0..) {
            let (start, length) = (bounds[0], bounds[1] - bounds[0]);
            if length <= PIECE as u64 {
                counts.longest = counts.longest.max(length as usize);
                continue;
            }
            let (first_piece, signal) = (pieces.len() as u32, long_signals.len() as u32);
            pieces.extend((start..bounds[1]).step_by(PIECE).map(|start| Piece {
                start,
                length: (bounds[1] - start).min(PIECE as u64) as u32,
                signal,
            }));
            let pieces = pieces.len() as u32 - first_piece;
            long_signals.push(Long { start, length, index, first_piece, pieces });
        }
        self.bounds.assign(if counts.longest > 0 { &bounds } else { &[] })?;
        self.long_signals.assign(&long_signals)?;
        self.pieces.assign(&pieces)?;
        self.piece_sums.reserve(pieces.len())?;
        let (long_signals, pieces) = (long_signals.len(), pieces.len());
        self.counts = Counts { has_bounds: true, long_signals, pieces, ..counts };
        Ok(())
    }

    /// Normalizes the finite `samples` in place. The device may still be at work on return.
    pub fn run(&mut self, samples: &mut Buffer<f32>) -> Result<()> {
        assert!(self.counts.samples <= samples.capacity(), "the buffer holds every signal");
        samples.require_on(&self.gpu)?;
        if self.counts.longest > 0 {
            self.run_fitting(samples)?;
        }
        if self.counts.pieces > 0 {
            self.run_long(samples)?;
        }
        Ok(())
    }

    /// Waits for the device and gives the moments of each signal of the last run.
    pub fn moments(&self) -> Result<Vec<Moments>> {
        Ok(self.scales.to_vec(self.counts.signals)?.into_iter().map(Scale::moments).collect())
    }

    fn run_fitting(&mut self, samples: &mut Buffer<f32>) -> Result<()> {
        let Counts { signals, longest, has_bounds, .. } = self.counts;
        let (kernel, threads, per_block) =
            match GROUPS.into_iter().find(|group| longest <= group * SHORT_SLOTS) {
                Some(group) => (kernel(SHORT, group), SHORT_THREADS, SHORT_THREADS / group),
                None => {
                    let threads = longest.div_ceil(TILE) * LANES;
                    (kernel(WHOLE, LANES), threads.next_multiple_of(self.gpu.info().target.wave), 1)
                }
            };
        let function = self.gpu.function(&kernel)?;
        let bounds = if has_bounds { self.bounds.address(0) } else { 0 };
        for part in launches(signals) {
            let shape = Launch::line(part.len().div_ceil(per_block), threads);
            let (first, end, longest) = (part.start as u64, part.end as u64, longest as u32);
            // SAFETY: the signals lie inside `samples`, and there is a scale for each.
            unsafe {
                function.launch(shape, &[samples, &bounds, &longest, &first, &end, &self.scales])
            }?;
        }
        Ok(())
    }

    fn run_long(&mut self, samples: &mut Buffer<f32>) -> Result<()> {
        let function = |entry| self.gpu.function(&kernel(entry, LANES));
        let shape = |part: &Range<usize>| Launch::line(part.len(), MAX_THREADS);
        let (signals, scales) = (&self.long_signals, &self.scales);
        for part in launches(self.counts.pieces) {
            let (pieces, sums) =
                (self.pieces.address(part.start), self.piece_sums.address(part.start));
            // SAFETY: the pieces lie inside `samples`, and there are sums for each.
            unsafe { function(SUM)?.launch(shape(&part), &[samples, signals, &pieces, &sums]) }?;
        }
        for part in launches(self.counts.long_signals) {
            let signals = signals.address(part.start);
            // SAFETY: each signal names its own sums and scale.
            unsafe {
                function(JOIN)?.launch(shape(&part), &[samples, &signals, &self.piece_sums, scales])
            }?;
        }
        for part in launches(self.counts.pieces) {
            let pieces = self.pieces.address(part.start);
            // SAFETY: the pieces lie inside `samples`, and each names a signal.
            unsafe { function(APPLY)?.launch(shape(&part), &[samples, signals, &pieces, scales]) }?;
        }
        Ok(())
    }
}

/// Shares `count` items among launches.
fn launches(count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(MAX_BLOCKS).map(move |first| first..count.min(first + MAX_BLOCKS))
}
