//! The host side of hip/normalize.hip.

use bytemuck::{Pod, Zeroable};

use super::Moments;
use super::scalar::{LANES, Scale, Sums, TILE, middle};
use crate::gpu::{Buffer, Gpu, Kernel, Launch};
use crate::{Result, Signals};

const MAX_THREADS: usize = 512;
/// The most samples that a block holds. Longer signals are cut into pieces this long: a power of
/// two, so that each is a branch of the tree of sums.
const PIECE: usize = MAX_THREADS / LANES * TILE;
/// AMD counts the threads of a launch in 32 bits.
const MAX_BLOCKS: usize = 1 << 21;

const WHOLE: &str = "normalize_whole";
const SUM: &str = "normalize_sum";
const APPLY: &str = "normalize_apply";

fn kernel(entry: &'static str) -> Kernel {
    Kernel::new("normalize.hip", entry).define("TILE", TILE).define("MAX_THREADS", MAX_THREADS)
}

pub(super) fn kernels() -> Vec<Kernel> {
    [WHOLE, SUM, APPLY].map(kernel).into()
}

/// One block's part of a long signal.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    start: u64,
    signal_start: u64,
    length: u32,
    /// Which of the long signals.
    signal: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PieceSums {
    origin: f64,
    sums: Sums,
}

/// Normalizes signals that are on a GPU already, and keeps its scratch memory between runs.
pub struct Normalizer {
    gpu: Gpu,
    /// Empty if the signals of the last run all had one length.
    host_bounds: Vec<u64>,
    bounds: Buffer<u64>,
    pieces: Buffer<Piece>,
    piece_sums: Buffer<PieceSums>,
    /// Of every signal, but written only for those that fit a block.
    scales: Buffer<Scale>,
    long_scales: Buffer<Scale>,
    /// The signals of the last run that did not fit a block.
    long_signals: Vec<usize>,
    signal_count: usize,
}

impl Normalizer {
    /// Kernels are compiled when a run first needs them.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            host_bounds: Vec::new(),
            bounds: gpu.allocate(0)?,
            pieces: gpu.allocate(0)?,
            piece_sums: gpu.allocate(0)?,
            scales: gpu.allocate(0)?,
            long_scales: gpu.allocate(0)?,
            long_signals: Vec::new(),
            signal_count: 0,
        })
    }

    /// Normalizes in place the finite `samples`, which are laid out like `layout.samples()`.
    ///
    /// Only the lengths of `layout` are used. The device may still be at work on return.
    pub fn run(&mut self, samples: &mut Buffer<f32>, layout: &Signals) -> Result<()> {
        assert!(layout.samples().len() <= samples.capacity(), "the buffer holds every signal");
        samples.require_on(&self.gpu)?;
        self.scales.reserve(layout.count())?;
        self.signal_count = layout.count();
        self.long_signals.clear();
        self.host_bounds.clear();
        // The device idles while the host plans, so signals of one length get no table.
        if let Some(length) = layout.common_length().filter(|&length| length <= PIECE) {
            return self.run_short(samples, length);
        }
        self.host_bounds.extend(layout.bounds().map(|bound| bound as u64));
        let mut longest_short = 0;
        for (signal, bounds) in self.host_bounds.windows(2).enumerate() {
            match (bounds[1] - bounds[0]) as usize {
                length @ ..=PIECE => longest_short = longest_short.max(length),
                _ => self.long_signals.push(signal),
            }
        }
        if longest_short > 0 {
            self.bounds.assign(&self.host_bounds)?;
            self.run_short(samples, longest_short)?;
        }
        self.run_long(samples, layout)
    }

    /// Waits for the device and gives the moments of each signal of the last run.
    pub fn moments(&self) -> Result<Vec<Moments>> {
        let mut scales = self.scales.to_vec(self.signal_count)?;
        let long_scales = self.long_scales.to_vec(self.long_signals.len())?;
        for (&signal, scale) in self.long_signals.iter().zip(long_scales) {
            scales[signal] = scale;
        }
        Ok(scales.into_iter().map(Scale::moments).collect())
    }

    /// Normalizes the signals of up to `longest` samples. Without bounds, all are that long.
    fn run_short(&mut self, samples: &mut Buffer<f32>, longest: usize) -> Result<()> {
        let whole = self.gpu.function(&kernel(WHOLE))?;
        let bounds = if self.host_bounds.is_empty() { 0 } else { self.bounds.address(0) };
        for (first, shape) in self.launches(self.signal_count, longest) {
            let (first, longest) = (first as u64, longest as u32);
            // SAFETY: the signals lie inside `samples`, and there is a scale for each.
            unsafe { whole.launch(shape, &[samples, &bounds, &longest, &first, &self.scales]) }?;
        }
        Ok(())
    }

    /// The device sums each piece, the host adds those sums up, and the device applies the result.
    fn run_long(&mut self, samples: &mut Buffer<f32>, layout: &Signals) -> Result<()> {
        let ranges = || self.long_signals.iter().map(|&signal| layout.range(signal));
        let mut pieces = Vec::new();
        for (range, signal) in ranges().zip(0..) {
            pieces.extend(range.clone().step_by(PIECE).map(|start| Piece {
                start: start as u64,
                signal_start: range.start as u64,
                length: (range.end - start).min(PIECE) as u32,
                signal,
            }));
        }
        if pieces.is_empty() {
            return Ok(());
        }
        self.pieces.assign(&pieces)?;
        self.piece_sums.reserve(pieces.len())?;
        let launches = self.launches(pieces.len(), PIECE);

        let sum = self.gpu.function(&kernel(SUM))?;
        for &(first, shape) in &launches {
            let (pieces, results) = (self.pieces.address(first), self.piece_sums.address(first));
            // SAFETY: the pieces lie inside `samples`, and there is a result for each.
            unsafe { sum.launch(shape, &[samples, &pieces, &results]) }?;
        }
        let results = self.piece_sums.to_vec(pieces.len())?;
        let mut rest = results.as_slice();
        let scales = ranges().map(|range| {
            let own;
            (own, rest) = rest.split_at(range.len().div_ceil(PIECE));
            Scale::new(own[0].origin, add_in_pairs(own), range.len())
        });
        self.long_scales.assign(&scales.collect::<Vec<_>>())?;

        let apply = self.gpu.function(&kernel(APPLY))?;
        for &(first, shape) in &launches {
            let pieces = self.pieces.address(first);
            // SAFETY: the pieces lie inside `samples`, and each names one of the long scales.
            unsafe { apply.launch(shape, &[samples, &pieces, &self.long_scales]) }?;
        }
        Ok(())
    }

    /// The first block and the shape of each launch, for blocks of up to `longest` samples.
    fn launches(&self, blocks: usize, longest: usize) -> Vec<(usize, Launch)> {
        let wave = self.gpu.info().target.wave;
        let threads = (longest.div_ceil(TILE) * LANES).next_multiple_of(wave);
        let launch = |first| (first, Launch::line(MAX_BLOCKS.min(blocks - first), threads));
        (0..blocks).step_by(MAX_BLOCKS).map(launch).collect()
    }
}

fn add_in_pairs(pieces: &[PieceSums]) -> Sums {
    if let [piece] = pieces {
        return piece.sums;
    }
    let (left, right) = pieces.split_at(middle(pieces.len()));
    add_in_pairs(left) + add_in_pairs(right)
}
