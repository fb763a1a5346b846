//! `normalize` and `matrix`.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

use super::{Batch, Keywords, Placement, warn, work};
use crate::kernels::matrix::{self, Matrix, MatrixOptions};
use crate::kernels::normalize;
use crate::report::notes;

/// Roughly how many cells of a matrix one core fills in a second.
const CELLS_A_SECOND: f64 = 1e9;

/// All values back to back, and the moments of each channel of each signal, as a dict.
#[derive(IntoPyObject)]
pub struct Normalized<'py> {
    values: Bound<'py, PyArray1<f32>>,
    mu: Bound<'py, PyArray2<f64>>,
    sigma: Bound<'py, PyArray2<f64>>,
}

#[pyfunction(name = "normalize")]
pub fn normalize_signals<'py>(
    py: Python<'py>,
    signals: Batch,
    keywords: Keywords,
) -> PyResult<Normalized<'py>> {
    let engine = Placement::new(&keywords)?.open(py, Some(normalize::CORE_SECONDS))?;
    let channels = signals.channels();
    let (values, moments) = work::run(py, &engine, signals.len(), 0.0, |_| {
        let (normalized, moments) = normalize::normalize(&engine, &signals.validate("signals")?)?;
        Ok((normalized.samples().to_vec(), moments))
    })?;
    let shape = [moments.len() / channels, channels];
    Ok(Normalized {
        values: values.into_pyarray(py),
        mu: PyArray1::from_iter(py, moments.iter().map(|moments| moments.mu)).reshape(shape)?,
        sigma: PyArray1::from_iter(py, moments.iter().map(|moments| moments.sigma))
            .reshape(shape)?,
    })
}

#[pyfunction(name = "matrix")]
pub fn cost_matrix<'py>(
    py: Python<'py>,
    query: Batch,
    reference: Batch,
    keywords: Keywords,
) -> PyResult<Bound<'py, PyAny>> {
    let options = MatrixOptions {
        mode: keywords.parse("mode")?.unwrap_or_default(),
        cost: keywords.parse("cost")?.unwrap_or_default(),
        stretch: keywords.count("stretch")?,
        normalize: keywords.switch("normalize")?,
        ..MatrixOptions::default()
    };
    let options = options.with_penalty(keywords.get("penalty")?);
    let engine = Placement::new(&keywords)?.open(py, Some(matrix::CORE_SECONDS))?;
    let cells = query.len() as f64 * (reference.len() / reference.channels()) as f64;
    let values = query.len() + reference.len();
    let (matrix, gaps) = work::run(py, &engine, values, cells / CELLS_A_SECOND, |progress| {
        let (query, reference) = (query.validate("query")?, reference.validate("reference")?);
        let matrix = matrix::matrix(&engine, &query, &reference, &options, progress)?;
        Ok((matrix, reference.count_gaps()))
    })?;
    warn(py, Vec::from_iter(notes::on_gaps(gaps, matrix.columns)))?;
    matrix_array(py, matrix)
}

/// Float32, unless that cannot hold the cells.
pub fn matrix_array(py: Python, matrix: Matrix) -> PyResult<Bound<PyAny>> {
    let Matrix { rows, columns, values, unit } = matrix;
    if unit != 1.0 {
        let cells = values.into_iter().map(|value| f64::from(value) * unit);
        return Ok(PyArray1::from_iter(py, cells).reshape([rows, columns])?.into_any());
    }
    Ok(values.into_pyarray(py).reshape([rows, columns])?.into_any())
}
