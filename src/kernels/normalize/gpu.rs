//! The host side of hip/normalize.hip.

use bytemuck::{Pod, Zeroable};

use super::Moments;
use super::scalar::{LANES, Scale, Sums, TILE, middle};
use crate::gpu::{Buffer, Gpu, Kernel, Launch};
use crate::{Error, Result, Signals};

const MAX_THREADS: usize = 1024;
/// The longest signal that one block holds.
const MAX_WHOLE: usize = MAX_THREADS / LANES * TILE;
/// Longer signals are cut into pieces this long: a power of two, so each is a branch of the tree.
const PIECE: usize = 8 * TILE;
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

/// The work of one block.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Piece {
    start: u64,
    signal_start: u64,
    length: u32,
    /// An index into the scales that the kernel is given.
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
        if u32::try_from(layout.count()).is_err() {
            return Err(Error::Input(format!("{} signals are too many", layout.count())));
        }
        self.scales.reserve(layout.count())?;
        self.signal_count = layout.count();
        self.long_signals.clear();
        let length = layout.range(0).len();
        if length <= MAX_WHOLE && layout.bounds().eq((0..=layout.count()).map(|i| i * length)) {
            return self.run_equal(samples, length);
        }
        // Signals of like length share a launch, so that no block is much larger than its signal.
        let mut classes = vec![Vec::new(); (MAX_WHOLE / TILE).ilog2() as usize + 1];
        for signal in 0..layout.count() {
            let range = layout.range(signal);
            let (start, length) = (range.start as u64, range.len() as u32);
            match classes.get_mut(range.len().div_ceil(TILE).next_power_of_two().ilog2() as usize) {
                Some(class) => {
                    class.push(Piece { start, signal_start: start, length, signal: signal as u32 });
                }
                None => self.long_signals.push(signal),
            }
        }
        for pieces in classes.iter().flat_map(|class| class.chunks(MAX_BLOCKS)) {
            let shape = self.send(pieces)?;
            let whole = self.gpu.function(&kernel(WHOLE))?;
            // SAFETY: the pieces lie inside `samples`, and there is a scale for each signal.
            unsafe { whole.launch(shape, &[samples, &self.pieces, &0u32, &self.scales]) }?;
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

    /// Signals of one length need no table of pieces.
    fn run_equal(&mut self, samples: &mut Buffer<f32>, length: usize) -> Result<()> {
        let whole = self.gpu.function(&kernel(WHOLE))?;
        for first in (0..self.signal_count).step_by(MAX_BLOCKS) {
            let shape = self.shape((self.signal_count - first).min(MAX_BLOCKS), length);
            let (samples, scales) = (samples.address(first * length), self.scales.address(first));
            // SAFETY: both buffers hold the signals from `first` on.
            unsafe { whole.launch(shape, &[&samples, &0u64, &(length as u32), &scales]) }?;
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
        let launches: Vec<(usize, Launch)> = (0..pieces.len())
            .step_by(MAX_BLOCKS)
            .map(|first| (first, self.shape((pieces.len() - first).min(MAX_BLOCKS), PIECE)))
            .collect();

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

    /// Uploads `pieces`, and gives the launch that covers them.
    fn send(&mut self, pieces: &[Piece]) -> Result<Launch> {
        self.pieces.assign(pieces)?;
        let longest = pieces.iter().map(|piece| piece.length).max().unwrap_or(1);
        Ok(self.shape(pieces.len(), longest as usize))
    }

    fn shape(&self, blocks: usize, longest: usize) -> Launch {
        let threads = longest.div_ceil(TILE) * LANES;
        Launch::line(blocks, threads.next_multiple_of(self.gpu.info().target.wave))
    }
}

fn add_in_pairs(pieces: &[PieceSums]) -> Sums {
    if let [piece] = pieces {
        return piece.sums;
    }
    let (left, right) = pieces.split_at(middle(pieces.len()));
    add_in_pairs(left) + add_in_pairs(right)
}
