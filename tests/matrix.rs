//! The cost matrix against worked examples.

mod common;

use common::on_each_backend;
use sdtw::kernels::matrix::{MatrixOptions, Mode, matrix};
use sdtw::{Cost, Engine, Progress, Result, Signals};

on_each_backend!(a_worked_example, overflow_is_an_error);

fn values(
    engine: &Engine,
    query: &[f32],
    reference: &[f32],
    options: MatrixOptions,
) -> Result<Vec<f32>> {
    let (query, reference) = (Signals::one(query)?, Signals::one(reference)?);
    Ok(matrix(engine, &query, &reference, &options, Progress::NONE)?.values)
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
