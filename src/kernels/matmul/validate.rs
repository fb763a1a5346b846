//! Compares a product with one that the CPU makes another way.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use serde::Serialize;

use super::{Shape, multiply, scalar};
use crate::timing::Runs;
use crate::{Engine, Result};

/// An element is wrong when both its absolute and its relative error exceed this.
const TOLERANCE: f64 = 1e-3;
/// How many wrong elements are listed.
const LISTED: usize = 10;
/// The rows that are checked together, so that they share each pass over B.
const BAND: usize = 16;

/// An element of C that is too far off, or not finite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct WrongElement {
    /// From 0.
    pub row: usize,
    /// From 0.
    pub column: usize,
    /// What the product holds.
    pub got: f32,
    /// What the CPU made of it.
    pub expected: f64,
}

/// What [`validate`] found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Validation {
    /// How many elements are wrong; 0 in a valid product.
    pub wrong_count: usize,
    /// The first ten of them.
    pub wrong: Vec<WrongElement>,
    /// The largest absolute error of any element but NaN.
    pub max_abs_err: f64,
}

/// Checks `c`, which `engine` made: a GPU's against the CPU back end, and the CPU's against the
/// scalar version.
pub fn validate(
    engine: &Engine,
    shape: Shape,
    a: &[f32],
    b: &[f32],
    c: &[f32],
) -> Result<Validation> {
    shape.ensure_holds(&[a, b, c])?;
    let Shape { n, k, .. } = shape;
    let on_cpu = engine.gpu().map(|_| multiply(&engine.host(), shape, a, b, Runs::ONCE));
    let on_cpu = on_cpu.transpose()?;
    let check_band = |(band, (a, c)): (usize, (&[f32], &[f32]))| {
        let start = band * BAND * n;
        let expected = match &on_cpu {
            Some((all, _)) => all[start..][..c.len()].iter().map(|&value| value.into()).collect(),
            None => dispatch!(Level::new(), _ => scalar::multiply(a, b, n)),
        };
        compare(c, &expected, start, n)
    };
    let bands = a.par_chunks(BAND * k).zip(c.par_chunks(BAND * n)).enumerate();
    Ok(engine.install(|| bands.map(check_band).reduce(Validation::default, merge)))
}

fn compare(got: &[f32], expected: &[f64], start: usize, n: usize) -> Validation {
    let mut found = Validation::default();
    for (at, (&got, &expected)) in (start..).zip(got.iter().zip(expected)) {
        let error = (f64::from(got) - expected).abs();
        found.max_abs_err = found.max_abs_err.max(error);
        if !error.is_finite() || (error > TOLERANCE && error > TOLERANCE * expected.abs()) {
            found.wrong_count += 1;
            if found.wrong.len() < LISTED {
                found.wrong.push(WrongElement { row: at / n, column: at % n, got, expected });
            }
        }
    }
    found
}

fn merge(first: Validation, second: Validation) -> Validation {
    Validation {
        wrong_count: first.wrong_count + second.wrong_count,
        wrong: first.wrong.into_iter().chain(second.wrong).take(LISTED).collect(),
        max_abs_err: first.max_abs_err.max(second.max_abs_err),
    }
}
