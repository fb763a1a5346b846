//! What a replay says of the run to come.

use std::collections::BTreeMap;
use std::fmt;

use crate::nanopore::{Decision, FlowCell, Outcome};

/// The seconds that a pore is assumed to take to find its next strand.
const CAPTURE_SECONDS: f64 = 1.0;
/// The seconds from a foreign read's last chunk until the pore is empty.
const EJECTION_SECONDS: f64 = 0.5;

/// What each [`Decision`] is called once it is a read's last.
pub(crate) const DECISIONS: [&str; 3] = ["placed", "foreign", "undecided"];

/// The reads that ended in one decision.
#[derive(Default)]
pub(crate) struct Tally {
    /// How many took each number of chunks.
    pub by_chunks: BTreeMap<usize, usize>,
    samples_seen: usize,
}

impl Tally {
    pub fn reads(&self) -> usize {
        self.by_chunks.values().sum()
    }
}

/// It displays as a few lines.
pub(crate) struct ReplaySummary {
    pub flow_cell: FlowCell,
    /// In the order of [`DECISIONS`].
    pub tallies: [Tally; 3],
    pub batch_seconds: Vec<f64>,
    /// The pore time of all reads, if none is ejected and if the foreign ones are.
    pore_seconds: (f64, f64),
}

impl ReplaySummary {
    pub fn new(flow_cell: FlowCell) -> Self {
        Self {
            flow_cell,
            tallies: Default::default(),
            batch_seconds: Vec::new(),
            pore_seconds: (0.0, 0.0),
        }
    }

    pub fn add(&mut self, outcome: &Outcome) {
        let tally = &mut self.tallies[outcome.decision as usize];
        *tally.by_chunks.entry(outcome.chunks).or_default() += 1;
        tally.samples_seen += outcome.samples_seen;
        let seconds = |samples: usize| samples as f64 / f64::from(outcome.sampling_rate);
        let whole = seconds(outcome.call.sample_count);
        let ejected = (seconds(outcome.samples_seen) + EJECTION_SECONDS).min(whole);
        self.pore_seconds.0 += CAPTURE_SECONDS + whole;
        self.pore_seconds.1 +=
            CAPTURE_SECONDS + if outcome.decision == Decision::Foreign { ejected } else { whole };
    }

    pub fn reads(&self) -> usize {
        self.tallies.iter().map(Tally::reads).sum()
    }

    /// How many times more of the reference's reads a run yields if it ejects the foreign ones.
    pub fn enrichment(&self) -> f64 {
        self.pore_seconds.0 / self.pore_seconds.1
    }
}

impl fmt::Display for ReplaySummary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let FlowCell { channels, chunk, .. } = self.flow_cell;
        write!(out, "{} reads on {channels} channels, in chunks of {chunk} s", self.reads())?;
        if self.reads() == 0 {
            return Ok(());
        }
        for (name, tally) in DECISIONS.iter().zip(&self.tallies) {
            let share = 100.0 * tally.reads() as f64 / self.reads() as f64;
            write!(out, "\n{name:<11} {} ({share:.1}%)", tally.reads())?;
            if let Some(mean) = tally.samples_seen.checked_div(tally.reads()) {
                write!(out, ", after {mean} samples on average")?;
            }
        }
        let mut seconds = self.batch_seconds.clone();
        seconds.sort_by(f64::total_cmp);
        let (count, median, slowest) =
            (seconds.len(), seconds[seconds.len() / 2], seconds[seconds.len() - 1]);
        write!(out, "\nbatches     {count}, median {median:.3} s, slowest {slowest:.3} s: ")?;
        match seconds.iter().filter(|&&seconds| seconds > chunk).count() {
            0 => write!(out, "keeps up, at {:.0}% of a chunk", 100.0 * slowest / chunk)?,
            late => write!(out, "too slow, {late} took longer than a chunk")?,
        }
        write!(out, "\nenrichment  {:.2} times, if foreign reads are ejected", self.enrichment())
    }
}
