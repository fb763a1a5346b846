//! Simulated genomes and reads, for tests and benchmarks.
//!
//! A read has a stall, an adapter, a barcode or a poly(A) tail of varying length, and its own
//! speed, gain and drift. Bases dwell for a random time and miss their model level a little.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[cfg(feature = "reads")]
pub use super::reads::write_reads;
use super::{Call, Genome, Model, Move, Place, Pore, Read, Strand};
use crate::{Error, Result};

/// Picoamperes for each raw unit, as on a MinION.
const SCALE: f32 = 0.171_875;
const MEAN_CURRENT: f32 = 95.0;
const CURRENT_DEVIATION: f32 = 14.0;
/// How far a k-mer's current is from its model level, in standard deviations of the model.
const LEVEL_NOISE: f32 = 0.14;
/// The noise of one sample, in the same unit.
const SAMPLE_NOISE: f32 = 0.17;

/// `length` random letters of A, C, G and T.
pub fn random_letters(length: usize, seed: u64) -> Vec<u8> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..length).map(|_| b"ACGT"[random.random_range(0..4)]).collect()
}

/// Makes reads from a genome.
pub struct Simulator<'a> {
    genome: &'a Genome,
    pore: Pore,
    model: Model,
    stretches: Vec<(usize, std::ops::Range<usize>)>,
    seed: u64,
    tells_moves: bool,
}

impl<'a> Simulator<'a> {
    /// Reads of `pore` from `genome`. The same seed gives the same reads.
    pub fn new(genome: &'a Genome, pore: Pore, seed: u64) -> Result<Self> {
        let stretches: Vec<_> = genome.known_stretches().collect();
        if stretches.is_empty() {
            return Err(Error::Input("the genome has no known base".into()));
        }
        Ok(Self { genome, pore, model: Model::built_in(pore), stretches, seed, tells_moves: false })
    }

    /// Makes the true calls hold the samples of each base.
    pub fn with_moves(self) -> Self {
        Self { tells_moves: true, ..self }
    }

    /// Read `number`, which covers up to `length` bases of one contig, and its true call.
    pub fn read(&self, number: usize, length: usize) -> (Read, Call<'a>) {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(number as u64);
        let (contig, stretch) = &self.stretches[random.random_range(0..self.stretches.len())];
        let length = length.min(stretch.len());
        let (start, strand) = if self.pore.is_rna() {
            (stretch.end - length, Strand::Forward)
        } else {
            let start = random.random_range(stretch.start..=stretch.end - length);
            (start, Strand::BOTH[random.random_range(0..2)])
        };
        let bases = start..start + length;
        let insert = strand.read(&self.genome.bases[*contig][bases.clone()]);

        let sampling_rate = if self.pore == Pore::Rna002 { 3012.0 } else { 4000.0 };
        let speed = self.pore.bases_per_second() * random.random_range(0.85..1.15);
        let mut strand_in_pore = Pass::new(sampling_rate / speed, &mut random);
        strand_in_pore.feed(&self.leader(&mut random), &mut random);
        let first = strand_in_pore.samples.len();
        let dwells = strand_in_pore.feed(&self.model.signal(insert, self.pore), &mut random);
        let samples = strand_in_pore.samples;

        let id = format!("sim-{}-{number}", self.seed);
        let contig = &self.genome.contigs[*contig];
        let moves = if self.tells_moves { self.moves(&dwells) } else { Vec::new() };
        let place =
            Place { samples: first..samples.len(), strand, contig, bases, quality: 60, moves };
        let unplaced = Call::unplaced(id.clone(), samples.len(), self.pore.is_rna());
        let truth = Call { place: Some(place), ..unplaced };
        (Read { id, samples, offset: 0.0, scale: SCALE, sampling_rate }, truth)
    }

    /// Gives the samples of each k-mer to the base that decides most of its level.
    fn moves(&self, dwells: &[usize]) -> Vec<Move> {
        let (k, centre) = (self.model.k(), self.model.centre());
        let lead = if self.pore.is_rna() { k - 1 - centre } else { centre };
        let step = |&dwell| if dwell > 0 { Move::Base(dwell) } else { Move::SkipBases(1) };
        let moves = dwells.iter().map(step).chain([Move::SkipBases(k - 1 - lead)]);
        std::iter::once(Move::SkipBases(lead)).chain(moves).collect()
    }

    /// The levels that come before the genome's.
    fn leader(&self, random: &mut ChaCha8Rng) -> Vec<f32> {
        let (plateau, tagged) = (random.random_range(5..150), random.random_range(40..140));
        let tag = self.model.signal((0..tagged).map(|_| random.random_range(0..4)), self.pore);
        if self.pore.is_rna() {
            let adapter = tag.iter().map(|level| level * 0.6 - 1.6);
            let poly_a = self.model.signal(std::iter::repeat_n(0, plateau + 20), self.pore);
            adapter.chain(poly_a).collect()
        } else {
            std::iter::repeat_n(0.0, plateau).chain(tag).collect()
        }
    }
}

/// One read's signal as it grows.
struct Pass {
    samples: Vec<i16>,
    samples_per_base: f32,
    gain: f32,
    baseline: f32,
    current: f32,
}

impl Pass {
    fn new(samples_per_base: f32, random: &mut ChaCha8Rng) -> Self {
        let gain = CURRENT_DEVIATION * random.random_range(0.85..1.15);
        let baseline = MEAN_CURRENT * random.random_range(0.9..1.1);
        Self { samples: Vec::new(), samples_per_base, gain, baseline, current: 0.0 }
    }

    /// Gives the samples that each level took.
    fn feed(&mut self, levels: &[f32], random: &mut ChaCha8Rng) -> Vec<usize> {
        /// The share of a step that the amplifier follows in one sample.
        const RESPONSE: f32 = 0.8;
        const DRIFT: f32 = 0.01;
        let mut dwells = Vec::with_capacity(levels.len());
        for level in levels {
            let level = level + LEVEL_NOISE * noise(random);
            self.baseline += DRIFT * noise(random);
            // Two exponential waits, as the motor takes two steps for a base.
            let waits = -((1.0 - random.random::<f32>()) * (1.0 - random.random::<f32>())).ln();
            let dwell = (waits / 2.0 * self.samples_per_base).round() as usize;
            dwells.push(dwell);
            for _ in 0..dwell {
                self.current += RESPONSE * (level - self.current);
                let sample = self.current + SAMPLE_NOISE * noise(random);
                self.samples.push(((self.baseline + self.gain * sample) / SCALE) as i16);
            }
        }
        dwells
    }
}

/// Near enough to a standard normal number: the sum of four uniform ones.
fn noise(random: &mut ChaCha8Rng) -> f32 {
    let sum: u32 = random.random::<u32>().to_le_bytes().into_iter().map(u32::from).sum();
    (sum as f32 - 510.0) / 147.8
}
