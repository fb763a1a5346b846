//! Pore models: the current that each k-mer gives.

use std::path::Path;

use super::{Pore, genome, levels, text};
use crate::{Error, Result};

const MAX_K: usize = 12;

/// The z-normalized level of every k-mer, read 5' to 3'.
#[derive(Clone, Debug)]
pub struct Model {
    levels: Vec<f32>,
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
        Self::normalized(levels).expect("the built-in levels differ")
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
        deviation.is_normal().then_some(Self { levels })
    }

    /// The bases in a k-mer.
    pub fn k(&self) -> usize {
        self.levels.len().ilog2() as usize / 2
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
