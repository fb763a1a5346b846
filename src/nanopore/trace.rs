//! Turns a read's samples into normalized events.

use std::{collections::VecDeque, ops::Range};

use super::levels::{Levels, NORMALIZING_WINDOW, mean_and_deviation, normalize_locally};
use super::{EventOptions, Pore, Read, events};

/// The events at either end of a read that an adapter, a barcode and a primer may take.
pub const ADAPTER_EVENTS: usize = 150;
/// Outside this many picoamperes a sample is a spike or an open pore.
const STRAND_CURRENT: Range<f32> = 0.0..200.0;
/// Every pore's levels have a standard deviation above this many picoamperes.
const LEAST_DEVIATION: f32 = 8.0;
/// Events that the ligation adapter takes after the stall.
const DNA_ADAPTER_EVENTS: usize = 24;
/// The longest pass that is used, in samples: three days at 4 kHz.
const MOST_SAMPLES: usize = 1 << 30;
/// Events are detected in pieces of about this many bases, whose scratch space stays in the cache.
const PIECE_BASES: f32 = 1500.0;
/// With fewer events than this after it, an RNA's adapter too counts towards mean and deviation.
const LEAST_RNA_TO_NORMALIZE: usize = 96;

/// The events of a read.
pub struct Trace {
    /// Each is normalized by those around it.
    pub events: Vec<f32>,
    /// About where the adapter ends. That is a guess, so the events before it are kept.
    pub start: usize,
    /// The sample at which each event begins, and the last one's end, if spikes do not count.
    bounds: Vec<u32>,
    /// For each sample that was taken out, how many kept ones come before it.
    spikes: Vec<u32>,
}

impl Trace {
    /// Takes the samples out of `read`.
    pub fn new(read: &mut Read, pore: Pore, options: &EventOptions) -> Self {
        let mut samples = std::mem::take(&mut read.samples);
        samples.truncate(MOST_SAMPLES);
        let raw = |picoamperes: f32| picoamperes / read.scale - read.offset;
        let (low, high) = (raw(STRAND_CURRENT.start).ceil(), raw(STRAND_CURRENT.end).floor());
        let spikes = remove_spikes(&mut samples, low as i16, high as i16);
        let samples_per_base = pore.samples_per_base(read.sampling_rate);
        let least_deviation = LEAST_DEVIATION / read.scale;

        let pieces = samples.len().div_ceil((PIECE_BASES * samples_per_base) as usize).max(1);
        let mut all = Levels { values: Vec::new(), bounds: vec![0] };
        for piece in samples.chunks(samples.len().div_ceil(pieces).max(1)) {
            all.append(events::detect(piece, least_deviation, options));
        }
        let Levels { values, bounds } = all;
        let (start, typical) = if pore.is_rna() {
            let end = rna_adapter_end(&samples, samples_per_base, read.scale);
            let start = bounds.partition_point(|&bound| (bound as usize) < end).min(values.len());
            (start, start.min(values.len().saturating_sub(LEAST_RNA_TO_NORMALIZE)))
        } else {
            let start = values.len().min(stall_end(&values, least_deviation) + DNA_ADAPTER_EVENTS);
            (start, start)
        };
        Self { events: normalize(&values, typical, least_deviation / 2.0), start, bounds, spikes }
    }

    /// The samples of `events`, as the read's file counts them.
    pub fn samples(&self, events: &Range<usize>) -> Range<usize> {
        let restore = |at: u32| at as usize + self.spikes.partition_point(|&spike| spike <= at);
        restore(self.bounds[events.start])..restore(self.bounds[events.end] - 1) + 1
    }
}

/// Normalizes `events` by those from `start` on, since an adapter's current is not the strand's.
fn normalize(events: &[f32], start: usize, least_deviation: f32) -> Vec<f32> {
    let (adapter, strand) = events.split_at(start);
    let (mean, deviation) = mean_and_deviation(strand.iter().copied().take(NORMALIZING_WINDOW));
    let adapter = adapter.iter().map(|event| (event - mean) / deviation.max(least_deviation));
    adapter.chain(normalize_locally(strand, least_deviation)).collect()
}

/// Keeps the samples from `low` to `high`, and tells where the others were.
fn remove_spikes(samples: &mut Vec<i16>, low: i16, high: i16) -> Vec<u32> {
    const CHUNK: usize = 256;
    let is_spike = |sample: i16| (sample < low) | (sample > high);
    let mut spikes = Vec::new();
    let mut kept = 0;
    for start in (0..samples.len()).step_by(CHUNK) {
        let chunk = start..samples.len().min(start + CHUNK);
        // No early exit inside a chunk, so that the scan is vectorized.
        if !samples[chunk.clone()].iter().fold(false, |any, &sample| any | is_spike(sample)) {
            if kept != start {
                samples.copy_within(chunk.clone(), kept);
            }
            kept += chunk.len();
            continue;
        }
        for index in chunk {
            if is_spike(samples[index]) {
                spikes.push(kept as u32);
            } else {
                samples[kept] = samples[index];
                kept += 1;
            }
        }
    }
    samples.truncate(kept);
    spikes
}

/// The first event of a DNA read at which the strand moves; the last if it has not yet.
///
/// A stall can last seconds. Its noise makes events too, but their steps are small.
fn stall_end(events: &[f32], least_step: f32) -> usize {
    /// A moving strand takes this many large steps in this many.
    const MOVING: (usize, usize) = (5, 12);
    let mut large = VecDeque::new();
    for index in (1..events.len()).filter(|&at| (events[at] - events[at - 1]).abs() >= least_step) {
        large.push_back(index);
        large.retain(|earlier| earlier + MOVING.1 > index);
        if large.len() == MOVING.0 {
            return large[0];
        }
    }
    events.len()
}

/// Where poly(A) or the transcript begins; 0 if no adapter is seen.
///
/// The adapter is DNA, which lets less current through than RNA. This is the CUSUM test for the
/// first lasting rise above its level.
fn rna_adapter_end(samples: &[i16], samples_per_base: f32, scale: f32) -> usize {
    /// In the time of this many bases the adapter has begun, and not yet ended.
    const INSIDE: Range<f32> = 25.0..60.0;
    const LATEST_END: f32 = 500.0;
    /// Half of the usual rise in picoamperes, and the number of bases for which it must last.
    const RISE: (f32, f32) = (12.0, 8.0);
    let at = |bases: f32| ((bases * samples_per_base) as usize).min(samples.len() * 3 / 4);
    let adapter = &samples[at(INSIDE.start)..at(INSIDE.end)];
    let (level, _) = mean_and_deviation(adapter.iter().map(|&sample| f32::from(sample)));
    let between = level + RISE.0 / scale;
    let (mut excess, mut onset) = (0.0, 0);
    for (index, &sample) in samples[..at(LATEST_END)].iter().enumerate().skip(at(INSIDE.end)) {
        if excess == 0.0 {
            onset = index;
        }
        excess = (excess + f32::from(sample) - between).max(0.0);
        if excess * scale > RISE.0 * RISE.1 * samples_per_base {
            return onset;
        }
    }
    0
}
