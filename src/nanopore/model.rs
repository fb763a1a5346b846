//! Pore models: the current that each k-mer gives.

use std::{borrow::Cow, path::Path};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Pore, genome, levels, text};
use crate::{Error, Result};

const MAX_K: usize = 12;

/// The z-normalized level of every k-mer, read 5' to 3'.
#[derive(Clone, Debug)]
pub struct Model {
    levels: Vec<f32>,
    is_built_in: bool,
}

impl Model {
    /// The built-in model of `pore`; `models/README.md` credits it.
    pub fn built_in(pore: Pore) -> Self {
        let bytes: &[u8] = match pore {
            Pore::R9 => include_bytes!("models/r9.4.1.i8"),
            Pore::R10 => include_bytes!("models/r10.4.1.i8"),
            Pore::Rna002 => include_bytes!("models/rna002.i8"),
            Pore::Rna004 => include_bytes!("models/rna004.i8"),
        };
        let levels = bytes.iter().map(|byte| f32::from(byte.cast_signed())).collect();
        Self { is_built_in: true, ..Self::normalized(levels).expect("the built-in levels differ") }
    }

    /// Reads a table whose first two columns are a k-mer and its level, in any unit and order.
    pub fn read(path: &Path) -> Result<Self> {
        let mut levels = Vec::new();
        text::for_each_row(path, |row| add_row(&mut levels, row))?;
        if levels.is_empty() {
            return Err(Error::in_file(path, "no row holds a k-mer and its level"));
        }
        let missing = levels.iter().filter(|level| level.is_nan()).count();
        if missing > 0 {
            let all = levels.len();
            return Err(Error::in_file(path, format!("{missing} of {all} k-mers are missing")));
        }
        Self::normalized(levels).ok_or_else(|| Error::in_file(path, "every level is the same"))
    }

    fn normalized(mut levels: Vec<f32>) -> Option<Self> {
        let (mean, deviation) = levels::mean_and_deviation(levels.iter().copied());
        levels.iter_mut().for_each(|level| *level = (*level - mean) / deviation);
        deviation.is_normal().then_some(Self { levels, is_built_in: false })
    }

    /// The bases in a k-mer.
    pub fn k(&self) -> usize {
        self.levels.len().ilog2() as usize / 2
    }

    /// Which base of a k-mer, from its 5' end, decides most of its level.
    pub(super) fn centre(&self) -> usize {
        let influence = |position: usize| {
            let mut sums = [0.0; 4];
            let run = 1 << (2 * (self.k() - 1 - position));
            for (index, levels) in self.levels.chunks(run).enumerate() {
                sums[index % 4] += levels.iter().sum::<f32>();
            }
            sums.iter().map(|sum| sum * sum).sum::<f32>()
        };
        let influences: Vec<f32> = (0..self.k()).map(influence).collect();
        (0..self.k()).max_by(|&a, &b| influences[a].total_cmp(&influences[b])).unwrap_or(0)
    }

    /// This model with its k-mers 5' to 3'. Older tables for RNA list them as they pass the pore.
    ///
    /// The right way round is the one that is more like the built-in model.
    pub(super) fn oriented(&self, pore: Pore) -> Cow<'_, Self> {
        if !pore.is_rna() || self.is_built_in {
            return Cow::Borrowed(self);
        }
        let mirror =
            |kmer: usize| (0..self.k()).fold(0, |back, at| back << 2 | kmer >> (2 * at) & 3);
        let levels = (0..self.levels.len()).map(|kmer| self.levels[mirror(kmer)]).collect();
        let reversed = Self { levels, is_built_in: false };

        let mut random = ChaCha8Rng::seed_from_u64(0);
        let bases: Vec<u8> = (0..4096).map(|_| random.random_range(0..4)).collect();
        // Any pore for DNA keeps the levels in the order of the bases.
        let centred =
            |model: &Self| model.signal(bases[MAX_K - model.centre()..].iter().copied(), Pore::R9);
        let known = centred(&Self::built_in(pore));
        let likeness = |model| centred(model).iter().zip(&known).map(|(a, b)| a * b).sum::<f32>();
        if likeness(&reversed) > likeness(self) {
            Cow::Owned(reversed)
        } else {
            Cow::Borrowed(self)
        }
    }

    /// The level of each k-mer of `bases` (codes 0 to 3, 5' to 3'), in the order of a read's signal.
    pub(super) fn signal(&self, bases: impl Iterator<Item = u8>, pore: Pore) -> Vec<f32> {
        let mask = self.levels.len() - 1;
        let mut kmer = 0;
        let levels = bases.map(|base| {
            kmer = (kmer << 2 | usize::from(base)) & mask;
            self.levels[kmer]
        });
        let mut signal: Vec<f32> = levels.skip(self.k() - 1).collect();
        if pore.is_rna() {
            signal.reverse();
        }
        signal
    }
}

/// Enters one row in `levels`, where NaN marks a k-mer not yet seen.
fn add_row(levels: &mut Vec<f32>, row: &str) -> Result<(), String> {
    // A comma separates only where nothing else does, so that a decimal comma is refused.
    let fields: Vec<&str> = match ['\t', ';', ','].into_iter().find(|&mark| row.contains(mark)) {
        Some(separator) => row.splitn(3, separator).collect(),
        None => row.split_whitespace().take(2).collect(),
    };
    let field = |index| fields.get(index).map_or("", |field: &&str| field.trim_matches([' ', '"']));
    let (kmer, level) = (field(0), field(1));
    let codes = kmer.bytes().map(genome::base_code);
    let index = codes.take(MAX_K).try_fold(0, |index, code| Some(index << 2 | usize::from(code?)));
    let level = level.parse::<f32>().ok().filter(|level| level.is_finite()).ok_or(level);
    let (index, level) = match (index, level) {
        _ if kmer.is_empty() => return Ok(()),
        (Some(index), Ok(level)) => (index, level),
        (None, Err(_)) if levels.is_empty() => return Ok(()),
        // Tables for modified bases list k-mers over more letters, which no genome holds.
        (None, Ok(_)) if kmer.bytes().all(|letter| letter.is_ascii_alphabetic()) => return Ok(()),
        (None, _) => return Err(format!("{kmer:.40} is not a k-mer")),
        (_, Err(text)) => return Err(format!("the level {text:?} is not a finite number")),
    };
    if kmer.len() > MAX_K {
        return Err(format!("k is {}; the limit is {MAX_K}", kmer.len()));
    }
    let count = 1 << (2 * kmer.len());
    if levels.is_empty() {
        levels.resize(count, f32::NAN);
    }
    if levels.len() != count {
        return Err(format!("{kmer} is not as long as the k-mers before it"));
    }
    if !std::mem::replace(&mut levels[index], level).is_nan() {
        return Err(format!("{kmer} is listed twice"));
    }
    Ok(())
}
