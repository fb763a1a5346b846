//! Compares matrices with the scalar version's.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Area, Cost, Mode, Rule, Scoring, fill, gpu};
use crate::gpu::{Kernel, Target};
use crate::kernels::sdtw::{MAX_STRETCH, scalar};
use crate::kernels::{Entry, Verdict};
use crate::progress::Meter;
use crate::signals::Samples;
use crate::{Engine, Progress, Result};

pub const ENTRY: Entry = Entry { name: "matrix", specialisations, check };

/// Small enough that the larger matrices take several slabs on a GPU.
const SLAB_CELLS: usize = 100_000;

fn specialisations(_: &Target) -> Vec<Kernel> {
    let kernel = |cost, limit| {
        gpu::kernel(Rule::new(Scoring { cost, stretch: Some(limit), ..Scoring::default() }, 2))
    };
    Cost::ALL
        .into_iter()
        .flat_map(|cost| (1..=MAX_STRETCH).map(move |limit| kernel(cost, limit)))
        .collect()
}

fn check(engine: &Engine, seed: u64) -> Result<Verdict> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    for limits in [[130..300, 500..700], [65..80, 2049..2200], [1..100, 1..20], [1..20, 1..300]] {
        let lengths = limits.map(|lengths| rng.random_range(lengths));
        if let Some(difference) = first_difference(engine, &mut rng, lengths)? {
            return Ok(Verdict::Failed(difference));
        }
    }
    Ok(Verdict::Passed)
}

/// Draws a scoring and signals of the given lengths.
fn first_difference(
    engine: &Engine,
    rng: &mut ChaCha8Rng,
    [rows, columns]: [usize; 2],
) -> Result<Option<String>> {
    let scoring = Scoring {
        mode: Mode::ALL[rng.random_range(0..2)],
        cost: Cost::ALL[rng.random_range(0..3)],
        penalty: [0.0, 0.25][rng.random_range(0..2)],
        stretch: rng.random_bool(0.5).then(|| rng.random_range(1..=MAX_STRETCH)),
    };
    let channels = [1, 1, 3][rng.random_range(0..3)];
    let [query, mut reference] = [rows, columns]
        .map(|length| Vec::from_iter((0..length * channels).map(|_| rng.random_range(-2.0..2.0))));
    if rng.random_bool(0.3) {
        reference[rng.random_range(0..columns * channels)] = f32::NAN;
    }
    let [query, reference] = [&query, &reference].map(|values| Samples { values, channels });
    let expected = scalar::matrix(query, reference, scoring);
    let mut got = vec![f32::NAN; expected.len()];
    let (rule, meter) = (Rule::new(scoring, channels), &Meter::new(Progress::NONE, 1.0));
    fill(engine, Area { query, reference, rule, meter }, scoring.mode, SLAB_CELLS, &mut got)?;
    Ok((0..got.len()).find(|&at| got[at].to_bits() != expected[at].to_bits()).map(|at| {
        let (row, column, got, expected) = (at / columns, at % columns, got[at], expected[at]);
        format!(
            "{rows} × {columns} of {channels} channels, {scoring:?}: \
             cell [{row}][{column}] is {got:?}, not {expected:?}"
        )
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees_at_random_and_at_every_seam(engine: &Engine, rounds: usize) {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let seams = [[1, 1], [1, 4097], [200, 1], [16, 256], [17, 257], [64, 128], [129, 2049]];
        for seam in seams.repeat(rounds) {
            let random = [rng.random_range(1..150), rng.random_range(1..400)];
            for lengths in [seam, random] {
                assert_eq!(first_difference(engine, &mut rng, lengths).unwrap(), None);
            }
        }
    }

    #[test]
    fn on_the_cpu() {
        agrees_at_random_and_at_every_seam(&Engine::cpu(), 20);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn on_a_gpu() {
        agrees_at_random_and_at_every_seam(&Engine::first_gpu(), 3);
    }
}
