//! Lower bounds on every block of ends, from a 16-bit pass at up to twice the speed.
//!
//! A `Selection` needs no more than lower bounds, so the matches are the same. The bounds are
//! close enough to leave few blocks only for short queries under the absolute cost.

use rayon::prelude::*;

use crate::kernels::sdtw::coarse::{Scale, pack, unpack};
use crate::kernels::sdtw::{End, Rule, gpu::GpuAligner};
use crate::{Engine, Result, Signals};

/// The sums of longer queries reach the cap.
pub const MAX_ROWS: usize = 512;

/// A reference in codes, folded so that each word holds a column of its first and second part.
pub struct Filter {
    pub folding: Folding,
    pub words: Vec<f32>,
    pub gpu: Option<GpuAligner>,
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
    pub fn new(engine: &Engine, reference: &[f32], block: usize) -> Result<Option<Self>> {
        let Some(scale) = Scale::fitting(reference) else { return Ok(None) };
        // The parts overlap, because the bounds just after a column of zeros are useless.
        let blocks = reference.len().div_ceil(block);
        let shift = blocks.saturating_sub((2 * MAX_ROWS).div_ceil(block)) / 2;
        let code = |column: usize| reference.get(column).map_or(0, |&sample| scale.code(sample));
        let word = |column| pack(code(column), code(column + shift * block));
        let words = words(engine, (blocks - shift) * block, word);
        let gpu = engine.gpu().map(|gpu| GpuAligner::new(gpu, &words, None)).transpose()?;
        Ok(Some(Self { folding: Folding { scale, block, shift }, words, gpu }))
    }

    /// The queries with each sample's code in both halves of a word.
    pub fn encode(&self, engine: &Engine, queries: &Signals) -> Signals<'static> {
        let (samples, scale) = (queries.samples(), self.folding.scale);
        let word = |index: usize| {
            let code = scale.code(samples[index]);
            pack(code, code)
        };
        queries.with_samples(words(engine, samples.len(), word))
    }
}

impl Folding {
    /// Turns the minima over the words, which come first in `minima`, into a bound for every block.
    pub fn unfold(self, rule: Rule, rows: usize, minima: &mut [End]) {
        let folded = minima.len() - self.shift;
        // From the right, so that each word is read before its place is written.
        for index in (0..minima.len()).rev() {
            let sum = match index < folded {
                true => unpack(minima[index].cost())[0],
                false => unpack(minima[index - self.shift].cost())[1],
            };
            minima[index] = End::new(self.scale.lower_bound(rule, rows, sum), index * self.block);
        }
    }
}

fn words(engine: &Engine, count: usize, word: impl Fn(usize) -> f32 + Send + Sync) -> Vec<f32> {
    engine.install(|| (0..count).into_par_iter().with_min_len(1 << 15).map(word).collect())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::kernels::sdtw::coarse::{MAX_SUM, last_row};
    use crate::kernels::sdtw::{Aligner, Scoring, Task, scalar, simd::CpuAligner};
    use crate::progress::Meter;
    use crate::search::{Tuning, ends};
    use crate::{Cost, EngineOptions, Progress};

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
        let mut filter = Filter::new(engine, &reference, BLOCK).unwrap().unwrap();
        let (codes, folding) = (filter.encode(engine, &queries), filter.folding);
        let half = |words: &[f32], half: usize| {
            words.iter().map(|&word| unpack(word)[half]).collect::<Vec<_>>()
        };
        let mut cpu = CpuAligner::new(engine, fearless_simd::Level::new());
        let aligner: &mut dyn Aligner = match &mut filter.gpu {
            Some(gpu) => gpu.load(&codes).map(|()| gpu).unwrap(),
            None => &mut cpu,
        };

        for (penalty, pieces) in [(0.0, 1), (0.15, 1), (0.005, 3), (100.0, 2)] {
            let (rule, meter) = (folding.scale.rule(penalty), Meter::new(Progress::NONE, 1.0));
            let task = Task { queries: &codes, reference: &filter.words, rule, meter: &meter };
            let blocks = reference.len().div_ceil(BLOCK);
            let mut minima = vec![End::NONE; rows.len() * blocks];
            let tuning = Tuning { pieces: Some(pieces), ..Tuning::default() };
            ends::find(
                aligner,
                task,
                &Vec::from_iter(0..rows.len() as u32),
                tuning,
                BLOCK,
                &mut minima,
            )
            .unwrap();
            for (index, minima) in minima.chunks_mut(blocks).enumerate() {
                for (side, before) in [MAX_SUM, 0].into_iter().enumerate() {
                    let row = last_row(
                        &half(codes.get(index), 0),
                        &half(&filter.words, side),
                        unpack(rule.penalty)[0],
                        before,
                    );
                    for (sums, found) in row.chunks(BLOCK).zip(&*minima) {
                        assert_eq!(
                            Some(&unpack(found.cost())[side].min(MAX_SUM)),
                            sums.iter().min()
                        );
                    }
                }
                folding.unfold(rule, rows[index].len(), minima);
                let costs = scalar::last_row(
                    &rows[index],
                    &reference,
                    Scoring { cost: Cost::Absolute, penalty },
                );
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
        bounds_are_valid_and_close(
            &Engine::open(&EngineOptions { device: Some(0), ..EngineOptions::default() }).unwrap(),
        );
    }
}
