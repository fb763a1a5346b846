//! Plays recorded reads to [`Mapper::decide`] as a flow cell would, without the waiting.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Instant;

use super::{Call, Decision, Mapper, Read};
use crate::{Error, Result};

const MOST_CHANNELS: usize = 100_000;

/// The flow cell, and how long a read may stay undecided.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlowCell {
    /// The pores that are read at once: 512 on a MinION, and 3,000 on a PromethION.
    pub channels: usize,
    /// The seconds of signal that each sends at a time.
    pub chunk: f64,
    /// A read that is undecided after this many chunks is left to run.
    pub max_chunks: usize,
}

impl Default for FlowCell {
    fn default() -> Self {
        Self { channels: 512, chunk: 0.4, max_chunks: 4 }
    }
}

impl FlowCell {
    /// Refuses values that have no meaning.
    pub fn validate(&self) -> Result<()> {
        let Self { channels, chunk, max_chunks } = *self;
        let problem = if !(1..=MOST_CHANNELS).contains(&channels) {
            format!("a flow cell has 1 to {MOST_CHANNELS} channels, not {channels}")
        } else if !(0.01..=60.0).contains(&chunk) {
            format!("a chunk lasts 0.01 to 60 seconds, not {chunk}")
        } else if max_chunks == 0 {
            "a read needs at least 1 chunk".into()
        } else {
            return Ok(());
        };
        Err(Error::Input(problem))
    }

    fn samples(&self, chunks: usize, read: &Read) -> usize {
        let per_chunk = (self.chunk * f64::from(read.sampling_rate)).round() as usize;
        per_chunk.max(1).saturating_mul(chunks).min(read.samples.len())
    }
}

/// How one read fared. It displays as its PAF rows, with the tags `sl` and `dc`.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome<'a> {
    /// [`Decision::Wait`] if the read ended, or had its last chunk, undecided.
    pub decision: Decision,
    /// From the samples seen, but with the length of the whole read.
    pub call: Call<'a>,
    /// The chunks that it was asked about.
    pub chunks: usize,
    /// The samples in those.
    pub samples_seen: usize,
    /// Samples a second.
    pub sampling_rate: f32,
}

impl fmt::Display for Outcome<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for row in self.call.to_string().lines() {
            write!(out, "{separator}{row}\tsl:i:{}\tdc:Z:{}", self.samples_seen, self.decision)?;
            separator = "\n";
        }
        Ok(())
    }
}

/// A read in a pore.
struct Channel {
    number: usize,
    read: Read,
    sample_count: usize,
    chunks: usize,
}

impl Mapper<'_> {
    /// Plays `reads`, hands their outcomes to `emit` in order, and gives the seconds of each batch.
    ///
    /// A channel takes the next read once its own is decided. When reads run out, idle channels
    /// repeat those of the others, so that every batch is timed at full size.
    pub fn replay(
        &self,
        flow_cell: FlowCell,
        reads: impl IntoIterator<Item = Read>,
        mut emit: impl FnMut(Outcome) -> Result<()>,
    ) -> Result<Vec<f64>> {
        flow_cell.validate()?;
        self.warm_up(flow_cell.channels)?;
        let mut arrivals = reads.into_iter().enumerate().fuse().map(|(number, mut read)| {
            let sample_count = read.samples.len();
            read.samples.truncate(flow_cell.samples(flow_cell.max_chunks, &read));
            read.samples.shrink_to_fit();
            Channel { number, read, sample_count, chunks: 0 }
        });
        let (mut channels, mut seconds) = (Vec::new(), Vec::new());
        let (mut finished, mut emitted) = (BTreeMap::new(), 0);
        loop {
            channels.extend(arrivals.by_ref().take(flow_cell.channels - channels.len()));
            if channels.is_empty() {
                return Ok(seconds);
            }
            channels.iter_mut().for_each(|channel| channel.chunks += 1);
            let so_far = |Channel { read, chunks, .. }: &Channel| {
                let samples = read.samples[..flow_cell.samples(*chunks, read)].to_vec();
                Read { id: read.id.clone(), samples, ..*read }
            };
            let batch = channels.iter().cycle().take(flow_cell.channels).map(so_far).collect();
            let start = Instant::now();
            let answers = self.decide(batch)?;
            seconds.push(start.elapsed().as_secs_f64());

            for (channel, (decision, mut call)) in
                std::mem::take(&mut channels).into_iter().zip(answers)
            {
                if decision == Decision::Wait && call.sample_count < channel.read.samples.len() {
                    channels.push(channel);
                    continue;
                }
                let samples_seen = std::mem::replace(&mut call.sample_count, channel.sample_count);
                let (chunks, sampling_rate) = (channel.chunks, channel.read.sampling_rate);
                finished.insert(
                    channel.number,
                    Outcome { decision, call, chunks, samples_seen, sampling_rate },
                );
            }
            while let Some(outcome) = finished.remove(&emitted) {
                emit(outcome)?;
                emitted += 1;
            }
        }
    }
}
