//! The normalizer against its scalar version and against exact values.

mod common;

use common::{on_each_backend, seeded_runner};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sdtw::internals::scalar;
use sdtw::kernels::normalize::normalize;
use sdtw::{Engine, EngineOptions, Signals};

on_each_backend!(
    mixed_lengths_match_scalar,
    lengths_at_every_seam_match_scalar,
    a_large_mean_does_not_swamp_sigma,
    constants_become_zeros,
    extreme_values_stay_finite,
    a_first_sample_far_from_the_rest_costs_no_accuracy,
);

/// Magnitudes vary, so that another order of summation gives other bits.
fn noise(lengths: &[usize], seed: u64) -> Signals<'static> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let samples: Vec<f32> =
        (0..lengths.iter().sum()).map(|_: usize| rng.random_range(-9f32..9.0).powi(5)).collect();
    Signals::from_lengths(samples, lengths.iter().copied()).unwrap()
}

fn bits(samples: &[f32]) -> Vec<u32> {
    samples.iter().map(|sample| sample.to_bits()).collect()
}

fn assert_matches_scalar(engine: &Engine, signals: &Signals) {
    let (normalized, moments) = normalize(engine, signals).unwrap();
    for (index, signal) in signals.iter().enumerate() {
        let (expected, expected_moments) = scalar::normalize(signal);
        assert_eq!(moments[index], expected_moments, "length {}", signal.len());
        assert!(bits(normalized.get(index)) == bits(&expected), "length {}", signal.len());
    }
}

fn mixed_lengths_match_scalar(engine: &Engine) {
    let length = prop_oneof![4 => 1..70usize, 4 => 1..3000usize, 1 => 1..30_000usize];
    let cases = (prop::collection::vec(length, 1..8), any::<u64>());
    let outcome = seeded_runner(24).run(&cases, |(lengths, seed)| {
        assert_matches_scalar(engine, &noise(&lengths, seed));
        Ok(())
    });
    outcome.unwrap();
}

fn lengths_at_every_seam_match_scalar(engine: &Engine) {
    for seam in [2, 32, 1024, 3072, 4096, 16_384, 49_152] {
        for length in seam - 1..=seam + 1 {
            assert_matches_scalar(engine, &noise(&[length; 3], 1).slice(1..3).unwrap());
        }
    }
}

#[test]
fn thread_count_changes_nothing() {
    let signals = noise(&[&[700_001, 3][..], &[999; 400]].concat(), 2);
    for threads in [1, 2, 5] {
        let options = EngineOptions {
            backend: sdtw::Backend::Cpu,
            threads: Some(threads),
            ..Default::default()
        };
        assert_matches_scalar(&Engine::open(&options).unwrap(), &signals);
    }
}

/// Normalizes `low, high, low, high, ...`, which must give `-1, 1, -1, 1, ...`.
fn assert_alternation_is_exact(engine: &Engine, low: f32, high: f32) {
    for pairs in [1, 1000, 20_000] {
        let signal = Signals::one([low, high].repeat(pairs)).unwrap();
        let (normalized, moments) = normalize(engine, &signal).unwrap();
        assert!(normalized.samples() == [-1.0, 1.0].repeat(pairs), "{low} and {high}");
        let (low, high) = (f64::from(low), f64::from(high));
        assert_eq!(moments[0].mu, (low + high) / 2.0);
        assert!((moments[0].sigma / ((high - low) / 2.0) - 1.0).abs() < 1e-14);
    }
}

fn a_large_mean_does_not_swamp_sigma(engine: &Engine) {
    assert_alternation_is_exact(engine, 999_999.0, 1_000_001.0);
    assert_alternation_is_exact(engine, 1e30, 1e30f32.next_up());
}

fn extreme_values_stay_finite(engine: &Engine) {
    assert_alternation_is_exact(engine, f32::MIN, f32::MAX);
    assert_alternation_is_exact(engine, 0.0, 0f32.next_up());
}

fn constants_become_zeros(engine: &Engine) {
    let rows = [vec![7.5], vec![0.1; 777], vec![f32::MAX; 20_000], vec![-1e-44; 3]];
    let (normalized, moments) = normalize(engine, &Signals::from_rows(&rows).unwrap()).unwrap();
    assert!(normalized.samples().iter().all(|sample| sample.to_bits() == 0));
    for (row, moments) in rows.iter().zip(moments) {
        assert_eq!((moments.mu, moments.sigma), (f64::from(row[0]), 0.0));
    }
}

fn a_first_sample_far_from_the_rest_costs_no_accuracy(engine: &Engine) {
    let mut samples = vec![0.1; 250_001];
    samples[0] = 1e9;
    let (normalized, _) = normalize(engine, &Signals::one(samples).unwrap()).unwrap();
    assert_eq!(normalized.samples()[..2], [500.0, -0.002]);
}
