//! Takes queries from a read, clear of its adapter.

use std::ops::Range;

use super::levels::{NORMALIZING_WINDOW, mean_and_deviation, normalize_locally};
use super::{EventOptions, Pore, Read, events};

/// Query lengths are multiples of this, which the GPU runs best.
pub const LENGTH_STEP: usize = 32;
/// The shortest query.
pub const LEAST_EVENTS: usize = LENGTH_STEP;
/// The longest query.
pub const MOST_EVENTS: usize = 2048;

/// Outside this many picoamperes a sample is a spike or an open pore.
const STRAND_CURRENT: Range<f32> = 0.0..200.0;
/// Every pore's levels have a standard deviation above this many picoamperes.
const LEAST_DEVIATION: f32 = 8.0;
/// Events that the stall and the ligation adapter take at the start of a DNA read.
const DNA_ADAPTER_EVENTS: usize = 32;
/// Events at the end of any read, where the strand slips out or meets its far adapter.
const TAIL_EVENTS: usize = 8;
/// The longest pass that is used, in samples: three days at 4 kHz.
const MOST_SAMPLES: usize = 1 << 30;

/// Normalized events, and the part of its [`Trace`] that they come from.
#[derive(Clone, Debug)]
pub struct Query {
    pub events: Vec<f32>,
    pub samples: Range<usize>,
}

/// The samples of a read without its spikes and, for RNA, without its adapter.
pub struct Trace {
    samples: Vec<i16>,
    /// For each sample that was taken out, how many kept ones come before it.
    spikes: Vec<u32>,
    /// Where in `samples` the usable part begins.
    start: usize,
    leading_events: usize,
    least_deviation: f32,
    samples_per_base: f32,
}

impl Trace {
    /// Takes the samples out of `read`.
    pub fn new(read: &mut Read, pore: Pore) -> Self {
        let mut samples = std::mem::take(&mut read.samples);
        samples.truncate(MOST_SAMPLES);
        let raw = |picoamperes: f32| picoamperes / read.scale - read.offset;
        let (low, high) = (raw(STRAND_CURRENT.start).ceil(), raw(STRAND_CURRENT.end).floor());
        let spikes = remove_spikes(&mut samples, low as i16, high as i16);
        let samples_per_base = (read.sampling_rate / pore.bases_per_second()).clamp(2.0, 1000.0);
        let (start, leading_events) = if pore.is_rna() {
            (rna_adapter_end(&samples, samples_per_base, read.scale), 0)
        } else {
            (0, DNA_ADAPTER_EVENTS)
        };
        Self {
            samples,
            spikes,
            start,
            leading_events,
            least_deviation: LEAST_DEVIATION / read.scale,
            samples_per_base,
        }
    }

    /// The sample at `share` of the way through the usable part.
    pub fn at_share(&self, share: f64) -> usize {
        self.start + ((self.samples.len() - self.start) as f64 * share) as usize
    }

    /// The sample that is about `bases` into the usable part.
    pub fn at_base(&self, bases: usize) -> usize {
        self.start + (bases as f32 * self.samples_per_base) as usize
    }

    /// `samples` as the read's file counts them.
    pub fn in_read(&self, samples: &Range<usize>) -> Range<usize> {
        let restore = |at: usize| at + self.spikes.partition_point(|&spike| spike as usize <= at);
        restore(samples.start)..restore(samples.end - 1) + 1
    }

    /// The `length` events around sample `centre`, or as many as the read has.
    pub fn query(&self, centre: usize, length: usize, options: &EventOptions) -> Option<Query> {
        const BASES_PER_EVENT: f32 = 1.25;
        let wanted = length + NORMALIZING_WINDOW;
        let usable = self.samples.len() - self.start;
        let mut span = (wanted as f32 * BASES_PER_EVENT * self.samples_per_base) as usize;
        // Only the signal around the query is cut into events: more of it where the strand is slow.
        let (part, events) = loop {
            let part = around(centre, span.min(usable), self.start..self.samples.len());
            let events = events::detect(&self.samples[part.clone()], self.least_deviation, options);
            if span >= usable || events.values.len() >= wanted - NORMALIZING_WINDOW / 2 {
                break (part, events);
            }
            span *= 2;
        };
        let first = if part.start == self.start { self.leading_events } else { 0 };
        let tail = if part.end == self.samples.len() { TAIL_EVENTS } else { 0 };
        let end = events.values.len().saturating_sub(tail);
        let length = length.min(end.saturating_sub(first) / LENGTH_STEP * LENGTH_STEP);
        if length < LEAST_EVENTS {
            return None;
        }
        let sample_of = |bound: &u32| part.start + *bound as usize;
        let middle = events.bounds.partition_point(|bound| sample_of(bound) < centre);
        let chosen = around(middle, length, first..end);
        let normalized = normalize_locally(&events.values[first..end], self.least_deviation / 2.0);
        Some(Query {
            events: normalized[chosen.start - first..chosen.end - first].to_vec(),
            samples: sample_of(&events.bounds[chosen.start])..sample_of(&events.bounds[chosen.end]),
        })
    }
}

/// The `length` places within `limits` that are nearest to `centre`.
fn around(centre: usize, length: usize, limits: Range<usize>) -> Range<usize> {
    let start = centre.saturating_sub(length / 2).clamp(limits.start, limits.end - length);
    start..start + length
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
