//! Lower bounds on every block of ends, from a 16-bit pass at up to twice the speed.
//!
//! A `Selection` needs no more than lower bounds, so the matches are the same. The bounds are
//! close enough to leave few blocks only for short queries under the absolute cost.

use rayon::prelude::*;

use crate::kernels::sdtw::coarse::{Scale, pack, unpack};
use crate::kernels::sdtw::{Aligner, End, Queries, Reference, Rule};
use crate::{Engine, Result};

/// The sums of longer queries reach the cap.
pub const MAX_ROWS: usize = 512;
/// Words that one thread makes at a time, at least.
const TASK: usize = 1 << 15;

/// A reference in codes, folded so that each word holds a column of its first and second part.
pub struct Filter {
    pub folding: Folding,
    pub codes: Reference<'static>,
}

#[derive(Clone, Copy)]
pub struct Folding {
    pub scale: Scale,
    /// The columns of each bound.
    pub block: usize,
    /// How many blocks come before the high half's first.
    shift: usize,
}

impl Filter {
    /// `None` if the reference has no spread to scale by.
    pub fn new(aligner: &Aligner, reference: &[f32], block: usize) -> Result<Option<Self>> {
        let Some(scale) = Scale::fitting(reference) else { return Ok(None) };
        // The parts overlap, because the bounds just after a column of zeros are useless.
        let blocks = reference.len().div_ceil(block);
        let shift = blocks.saturating_sub((2 * MAX_ROWS).div_ceil(block)) / 2;
        let code = |column: usize| reference.get(column).map_or(0, |&sample| scale.code(sample));
        let word = |column| pack(code(column), code(column + shift * block));
        let words = words(aligner.cpu.engine(), (blocks - shift) * block, word);
        let codes = aligner.load_reference_codes(words)?;
        Ok(Some(Self { folding: Folding { scale, block, shift }, codes }))
    }

    /// The queries with each sample's code in both halves of a word.
    pub fn encode<'a>(&self, aligner: &Aligner, queries: &Queries<'a>) -> Result<Queries<'a>> {
        let (engine, scale) = (aligner.cpu.engine(), self.folding.scale);
        let samples = queries.on_host(engine)?.values;
        let word = |index: usize| {
            let code = scale.code(samples[index]);
            pack(code, code)
        };
        aligner.load_query_codes(queries, words(engine, samples.len(), word))
    }
}

impl Folding {
    /// Turns the minima over the words, which come first in `minima`, into a bound for every block.
    pub fn unfold(self, rule: Rule, rows: usize, minima: &mut [End]) {
        let folded = minima.len() - self.shift;
        // From the right, so that each word is read before its place is written.
        for index in (0..minima.len()).rev() {
            let sum = match index < folded {
                true => unpack(minima[index].bits())[0],
                false => unpack(minima[index - self.shift].bits())[1],
            };
            minima[index] = End::new(self.scale.lower_bound(rule, rows, sum), index * self.block);
        }
    }
}

fn words(engine: &Engine, count: usize, word: impl Fn(usize) -> u32 + Send + Sync) -> Vec<u32> {
    engine.install(|| (0..count).into_par_iter().with_min_len(TASK).map(word).collect())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::kernels::sdtw::coarse::{MAX_SUM, last_row};
    use crate::kernels::sdtw::{Mode, Scoring, Task, scalar};
    use crate::progress::Meter;
    use crate::search::{Tuning, ends};
    use crate::signals::Samples;
    use crate::{Cost, Progress, Signals};

    /// The kernels give the definition's sums, and the bounds lie a little below the true minima.
    fn bounds_are_valid_and_close(engine: &Engine) {
        const BLOCK: usize = 96;
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut draw = |length, spread: f32| {
            (0..length).map(|_| 90.0 + rng.random_range(-spread..spread)).collect()
        };
        let reference: Vec<f32> = draw(3001, 2.0);
        let mut rows: Vec<Vec<f32>> = (0..70).map(|index| draw(64 + index % 5, 2.0)).collect();
        // Clamped, and past the cap.
        rows.extend([draw(7, 50.0), draw(MAX_ROWS, 50.0)]);
        let queries = Signals::from_rows(&rows).unwrap();
        let mut aligner = Aligner::new(engine).unwrap();
        let filter = Filter::new(&aligner, &reference, BLOCK).unwrap().unwrap();
        let codes = filter.encode(&aligner, &aligner.load_queries(&queries).unwrap()).unwrap();
        let (folding, words) = (filter.folding, filter.codes.samples());
        let half = |words: Samples, half: usize| {
            Vec::from_iter(words.values.iter().map(|word| unpack(word.to_bits())[half]))
        };

        for (penalty, pieces) in [(0.0, 1), (0.15, 1), (0.005, 3), (100.0, 2)] {
            let (rule, meter) = (folding.scale.rule(penalty), Meter::new(Progress::NONE, 1.0));
            let task = Task {
                queries: &codes,
                reference: &filter.codes,
                columns: words.len(),
                first_columns: &[],
                rule,
                meter: &meter,
            };
            let blocks = reference.len().div_ceil(BLOCK);
            let mut minima = vec![End::NONE; rows.len() * blocks];
            let tuning = Tuning { pieces: Some(pieces), ..Tuning::default() };
            let all = Vec::from_iter(0..rows.len() as u32);
            let found = ends::Minima { block: BLOCK, ends: &mut minima };
            ends::find(&mut aligner, task, &all, tuning, found).unwrap();
            for (index, minima) in minima.chunks_mut(blocks).enumerate() {
                for (side, before) in [MAX_SUM, 0].into_iter().enumerate() {
                    let row = last_row(
                        &half(codes.on_host(engine).unwrap().get(index as u32), 0),
                        &half(words, side),
                        unpack(rule.penalty)[0],
                        before,
                    );
                    for (sums, found) in row.chunks(BLOCK).zip(&*minima) {
                        assert_eq!(
                            Some(&unpack(found.bits())[side].min(MAX_SUM)),
                            sums.iter().min()
                        );
                    }
                }
                folding.unfold(rule, rows[index].len(), minima);
                let scoring = Scoring {
                    cost: Cost::Absolute,
                    penalty,
                    stretch: None,
                    mode: Mode::Subsequence,
                };
                let whole = Samples { values: &reference, channels: 1 };
                let costs = scalar::matrix(queries.signal(index), whole, scoring);
                let costs = &costs[costs.len() - reference.len()..];
                for (costs, bound) in costs.chunks(BLOCK).zip(&*minima) {
                    let slack = costs.iter().copied().fold(f32::INFINITY, f32::min) - bound.cost();
                    assert!(
                        slack >= 0.0 && (slack < 1.5 || index >= 70 || penalty > 1.0),
                        "{slack}"
                    );
                }
            }
        }
    }

    #[test]
    fn bounds_on_the_cpu() {
        bounds_are_valid_and_close(&Engine::cpu());
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn bounds_on_a_gpu() {
        bounds_are_valid_and_close(&Engine::first_gpu());
    }
}
