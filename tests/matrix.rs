//! The cost matrix against its scalar version and against worked examples.

mod common;

use common::{on_each_backend, seeded_runner};
use proptest::prelude::*;
use sdtw::kernels::matrix::{MatrixOptions, Mode, matrix, scalar};
use sdtw::kernels::sdtw::{Scoring, scalar::best_end};
use sdtw::{Cost, Engine, Progress, Result, Signals};

on_each_backend!(
    random_matrices_match_scalar,
    shapes_at_every_seam_match_scalar,
    a_worked_example,
    overflow_is_an_error,
);

fn values(
    engine: &Engine,
    query: &[f32],
    reference: &[f32],
    options: MatrixOptions,
) -> Result<Vec<f32>> {
    let (query, reference) = (Signals::one(query)?, Signals::one(reference)?);
    Ok(matrix(engine, &query, &reference, &options, Progress::NONE)?.values)
}

fn assert_matches_scalar(
    engine: &Engine,
    query: &[f32],
    reference: &[f32],
    options: MatrixOptions,
) {
    let scoring = Scoring { cost: options.cost, penalty: options.penalty };
    let got = values(engine, query, reference, options).unwrap();
    let expected = scalar::matrix(query, reference, options.mode, scoring);
    assert!(got == expected, "{} × {}, {options:?}", query.len(), reference.len());
    if options.mode == Mode::Subsequence {
        let (cost, end) = best_end(query, reference, scoring);
        assert_eq!(got[got.len() - reference.len() + end - 1], cost);
    }
}

fn random_matrices_match_scalar(engine: &Engine) {
    let signal = |limit| prop::collection::vec(-9f32..9.0, 1..limit);
    let options = (
        prop::sample::select(&Mode::ALL),
        prop::sample::select(&Cost::ALL),
        prop_oneof![Just(0.0), 0f32..20.0],
    );
    let cases = (signal(150), signal(400), options);
    let outcome = seeded_runner(32).run(&cases, |(query, reference, (mode, cost, penalty))| {
        let options = MatrixOptions { mode, cost, penalty, normalize: false };
        assert_matches_scalar(engine, &query, &reference, options);
        Ok(())
    });
    outcome.unwrap();
}

fn shapes_at_every_seam_match_scalar(engine: &Engine) {
    let wave =
        |length, step: f32| Vec::from_iter((0..length).map(|i: usize| (i as f32 * step).sin()));
    let shapes =
        [(1, 1), (1, 4097), (200, 1), (16, 256), (17, 257), (64, 128), (65, 129), (129, 2049)];
    for ((rows, columns), mode) in
        shapes.into_iter().flat_map(|shape| Mode::ALL.map(|mode| (shape, mode)))
    {
        let options = MatrixOptions { mode, penalty: 0.125, ..Default::default() };
        assert_matches_scalar(engine, &wave(rows, 0.3), &wave(columns, 0.11), options);
    }
}

fn a_worked_example(engine: &Engine) {
    let with = |options| values(engine, &[0.0, 10.0], &[5.0, 2.0, 13.0], options).unwrap();
    let global = MatrixOptions::default();
    assert_eq!(with(global), [25.0, 29.0, 198.0, 50.0, 89.0, 38.0]);
    let subsequence = MatrixOptions { mode: Mode::Subsequence, ..global };
    assert_eq!(with(subsequence), [25.0, 4.0, 169.0, 50.0, 68.0, 13.0]);
    let absolute = MatrixOptions { cost: Cost::Absolute, penalty: 1.0, ..global };
    assert_eq!(with(absolute), [5.0, 8.0, 22.0, 11.0, 13.0, 11.0]);
    let normalized = MatrixOptions { normalize: true, ..global };
    assert_eq!(
        values(engine, &[0.0, 10.0], &[7.0, 8.0], normalized).unwrap(),
        [0.0, 4.0, 4.0, 0.0]
    );
}

fn overflow_is_an_error(engine: &Engine) {
    let error = values(engine, &[0.0, 3e38], &[0.0, -1.0], MatrixOptions::default()).unwrap_err();
    assert!(error.to_string().contains("overflows float32 in row 1"), "{error}");
}

#[test]
fn a_matrix_past_memory_is_refused() {
    let long = vec![0.0; 4_000_000];
    let error = values(&Engine::cpu(), &long, &long, MatrixOptions::default()).unwrap_err();
    assert!(error.to_string().contains("needs 64000.0 GB"), "{error}");
}
