//! Windows of the references in a form that one multiply-add normalizes.
//!
//! A *block* is the windows that share a pivot, one of their samples (see `normalize::moving`). It
//! holds their values less the pivot, so float32 keeps each window's detail at any level. A window
//! has a *slot* in its block, with a scale and a shift:
//!
//! ```text
//! normalized[sample] = values[slot + sample] * scales[slot] + shifts[slot]
//! ```

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::{Question, RUN};
use crate::kernels::normalize::moving::{Windows, for_each_window};
use crate::signals::{Units, Values};
use crate::{Engine, Signals};

/// A block's slots come in multiples of this, the widest vector.
pub const SLOT_STEP: usize = 16;
/// About the slots that one thread prepares at a time.
const PIECE_SLOTS: usize = 1 << 13;
/// Values count as no farther from 0 than this, in their channel's units. A spike of that size
/// flattens the rest of its windows all the same, and its neighbours still fit one block with it.
const FARTHEST: f64 = 1e39;
/// A block's values are scaled so that its largest sigma is near two to this, which leaves most of
/// float32's range to its quieter windows.
const SIGMA_EXPONENT: i32 = 110;

/// As many blocks as are searched at a time.
pub(crate) struct Slab {
    pub question: Question,
    /// The slots in a block.
    pub(super) stride: usize,
    /// `[block][channel][2 * stride]`
    pub(super) values: Vec<f32>,
    /// `[block][channel][stride]`. An empty slot, or a window with a gap, has a shift of NaN.
    pub(super) scales: Vec<f32>,
    pub(super) shifts: Vec<f32>,
    /// Where each block's first window begins, counted over all references.
    starts: Vec<usize>,
}

/// Some whole blocks of one reference.
struct Piece {
    reference: usize,
    windows: Range<usize>,
}

impl Slab {
    pub fn new(question: Question) -> Self {
        let stride = question.length.next_multiple_of(SLOT_STEP);
        let (values, scales, shifts, starts) = Default::default();
        Self { question, stride, values, scales, shifts, starts }
    }

    pub fn slots(&self) -> usize {
        self.starts.len() * self.stride
    }

    pub fn runs(&self) -> usize {
        self.slots().div_ceil(RUN)
    }

    /// Where the window in `slot` begins, counted over all references.
    pub fn start(&self, slot: usize) -> usize {
        self.starts[slot / self.stride] + slot % self.stride
    }

    /// The window that begins at `position`, which is in the first block.
    pub fn window_at(&self, position: usize) -> Vec<f32> {
        self.window(position - self.starts[0])
    }

    /// One channel's values, scales and shifts, from those of `slot` on.
    #[inline(always)]
    pub(super) fn channel(&self, slot: usize, channel: usize) -> [&[f32]; 3] {
        let plane = slot / self.stride * self.question.comparison.channels + channel;
        let moments = plane * self.stride + slot % self.stride;
        let values = &self.values[moments + plane * self.stride..];
        [values, &self.scales[moments..], &self.shifts[moments..]]
    }

    /// The window in `slot`, as it is compared. This defines it for the fast versions.
    pub fn window(&self, slot: usize) -> Vec<f32> {
        let channels = self.question.comparison.channels;
        let mut window = vec![0.0; self.question.length * channels];
        for channel in 0..channels {
            let [values, scales, shifts] = self.channel(slot, channel);
            for (to, value) in window[channel..].iter_mut().step_by(channels).zip(values) {
                *to = value.mul_add(scales[0], shifts[0]);
            }
        }
        for frame in window.chunks_mut(channels).filter(|_| self.question.has_unit_frames()) {
            let squares = frame.iter().fold(0.0, |sum, z| z.mul_add(*z, sum));
            frame.iter_mut().filter(|_| squares != 0.0).for_each(|z| *z /= squares.sqrt());
        }
        window
    }
}

/// Cuts references into slabs.
pub(crate) struct Slabs<'a> {
    pub references: Signals<'a>,
    /// `[reference][channel]`: a power of two that keeps squares inside float64.
    gains: Vec<f64>,
}

impl<'a> Slabs<'a> {
    pub fn new(references: Signals<'a>) -> Self {
        let channels = references.channels();
        let gain = |at| Units::fitting_channel(&references, at / channels, at % channels).gain();
        Self { gains: (0..references.count() * channels).map(gain).collect(), references }
    }

    /// The slots of all slabs together, for windows of `length`.
    pub fn slots(&self, length: usize) -> usize {
        let blocks = (0..self.references.count()).map(|at| self.references.length(at) / length);
        blocks.sum::<usize>() * length.next_multiple_of(SLOT_STEP)
    }

    /// The reference that holds `position`, and where it begins. Both count over all references.
    pub fn locate(&self, position: usize) -> (usize, usize) {
        let (mut low, mut high) = (0, self.references.count());
        while high - low > 1 {
            let middle = low.midpoint(high);
            if self.first(middle) <= position { low = middle } else { high = middle }
        }
        (low, self.first(low))
    }

    /// Where a reference begins.
    pub fn first(&self, reference: usize) -> usize {
        self.references.first_sample(reference)
    }

    /// Fills `slab` with about `slots`, from the block that holds the window at `position` on.
    /// Gives where the next slab begins. After the last window, the slab is left empty.
    pub fn fill(&self, engine: &Engine, slab: &mut Slab, position: usize, slots: usize) -> usize {
        let (length, stride) = (slab.question.length, slab.stride);
        let (mut reference, first) = self.locate(position);
        let (mut pieces, mut window) = (Vec::new(), (position - first) / length * length);
        let mut next = self.references.total_length();
        slab.starts.clear();
        while reference < self.references.count() {
            let windows = (self.references.length(reference) + 1).saturating_sub(length);
            if window >= windows {
                (reference, window) = (reference + 1, 0);
            } else if slab.slots() >= slots {
                next = self.first(reference) + window;
                break;
            } else {
                let blocks = PIECE_SLOTS.min(slots - slab.slots()).div_ceil(stride);
                let windows = window..windows.min(window + blocks * length);
                let starts = windows.clone().step_by(length);
                slab.starts.extend(starts.map(|start| self.first(reference) + start));
                window = windows.end;
                pieces.push(Piece { reference, windows });
            }
        }

        let planes = slab.starts.len() * self.references.channels();
        slab.values.resize(planes * 2 * stride, 0.0);
        slab.scales.resize(planes * stride, 0.0);
        slab.shifts.resize(planes * stride, 0.0);
        let mut rest = [&mut slab.values[..], &mut slab.scales[..], &mut slab.shifts[..]];
        let take = |piece: Piece| {
            let planes = piece.windows.len().div_ceil(length) * self.references.channels();
            let mut sizes = [2 * stride, stride, stride].into_iter();
            let own = rest.each_mut().map(|rest| rest.split_off_mut(..planes * sizes.next()?));
            (piece, own.map(|own| own.expect("every piece has room")))
        };
        let tasks: Vec<_> = pieces.into_iter().map(take).collect();
        let prepare = |(piece, own)| self.prepare(&piece, [length, stride], own);
        match tasks.len() {
            ..=1 => tasks.into_iter().for_each(prepare),
            _ => engine.install(|| tasks.into_par_iter().for_each(prepare)),
        }
        next
    }

    fn prepare(&self, piece: &Piece, [length, stride]: [usize; 2], own: [&mut [f32]; 3]) {
        let (channels, [values, scales, shifts]) = (self.references.channels(), own);
        let samples = piece.windows.start..piece.windows.end + length - 1;
        let held = self.references.values(piece.reference);
        let held = held.part(samples.start * channels..samples.end * channels);
        for channel in 0..channels {
            let gain = self.gains[piece.reference * channels + channel];
            dispatch!(Level::new(), _ => {
                let wide = match held {
                    Values::Narrow(held) => widen(&held[channel..], channels, gain),
                    Values::Wide(held) => widen(&held[channel..], channels, gain),
                };
                for_each_window(&wide, length, #[inline(always)] |windows| {
                    let plane = windows.first / length * channels + channel;
                    let moments = plane * stride..(plane + 1) * stride;
                    let values = &mut values[plane * 2 * stride..][..2 * stride];
                    let own = [values, &mut scales[moments.clone()], &mut shifts[moments]];
                    write_block(&wide[windows.first..], windows, own);
                })
            });
        }
    }
}

#[inline(always)]
fn widen<T: Copy + Into<f64>>(values: &[T], step: usize, gain: f64) -> Vec<f64> {
    let convert = |&value: &T| (value.into() * gain).clamp(-FARTHEST, FARTHEST);
    match step {
        // Without a stride, so that it is vectorized.
        1 => values.iter().map(convert).collect(),
        _ => values.iter().step_by(step).map(convert).collect(),
    }
}

#[inline(always)]
fn write_block(wide: &[f64], windows: Windows, [values, scales, shifts]: [&mut [f32]; 3]) {
    let Windows { pivot, means, variances, .. } = windows;
    // Variances are never negative, so their bits order as they do.
    let largest = variances.iter().fold(0, |largest, variance| largest.max(variance.to_bits()));
    let gain = 2f64.powi(SIGMA_EXPONENT - ((largest >> 52) as i32 - 1023) / 2);
    for (to, value) in values.iter_mut().zip(wide) {
        *to = ((value - pivot) * gain) as f32;
    }
    let (moments, shrink) = (means.iter().zip(variances), 1.0 / gain);
    for ((scale, shift), (&mean, &variance)) in scales.iter_mut().zip(&mut *shifts).zip(moments) {
        let per_sigma = if variance > 0.0 { 1.0 / variance.sqrt() } else { 0.0 };
        *scale = ((per_sigma * shrink) as f32).min(f32::MAX);
        *shift = (0.0 - mean * per_sigma) as f32;
    }
    shifts[means.len()..].fill(f32::NAN);
}
