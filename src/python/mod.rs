//! `sdtw._native`, the library as Python sees it. `python/sdtw` turns what users pass into float32
//! arrays, and documents the calls.

mod arrays;
mod engines;
mod search;
mod work;

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::gpu::{Runtime, Vendor};
use crate::kernels::{matrix, normalize};
use crate::{Backend, Error};
use arrays::Batch;
use engines::Placement;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(_) | Error::Query { .. } => PyValueError::new_err(error.to_string()),
            Error::Backend(message) => PyRuntimeError::new_err(message),
            Error::Io { ref path, ref cause } => match cause.raw_os_error() {
                Some(number) => PyOSError::new_err((
                    number,
                    cause.kind().to_string(),
                    path.clone().into_os_string(),
                )),
                None => PyOSError::new_err(error.to_string()),
            },
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        }
    }
}

/// Python's integers have signs, and a negative one is bad input, not an overflow.
fn count(name: &str, value: Option<i128>) -> crate::Result<Option<usize>> {
    let refuse = |value| Error::Input(format!("{name} cannot be {value}"));
    value.map(|value| usize::try_from(value).map_err(|_| refuse(value))).transpose()
}

/// Roughly what one core takes to check, convert or fill this many values.
fn memory_seconds(values: f64) -> f64 {
    values / 1e9
}

#[pyfunction(name = "normalize")]
fn normalize_signals<'py>(
    py: Python<'py>,
    signals: Batch,
    placement: Placement,
) -> PyResult<(Array<'py, f32>, Array<'py, f64>, Array<'py, f64>)> {
    let engine = placement.open(py, Some(normalize::CORE_SECONDS))?;
    let seconds = memory_seconds(signals.len() as f64);
    let (samples, moments) = work::run(py, &engine, seconds, |_| {
        let (normalized, moments) = normalize::normalize(&engine, &signals.validate("signals")?)?;
        Ok((normalized.samples().to_vec(), moments))
    })?;
    let mu = PyArray1::from_iter(py, moments.iter().map(|moments| moments.mu));
    let sigma = PyArray1::from_iter(py, moments.iter().map(|moments| moments.sigma));
    Ok((samples.into_pyarray(py), mu, sigma))
}

#[pyfunction(name = "matrix")]
fn cost_matrix<'py>(
    py: Python<'py>,
    query: Batch,
    reference: Batch,
    options: (String, String, f32, bool),
    placement: Placement,
) -> PyResult<Array<'py, f32>> {
    let (mode, cost, penalty, normalize) = options;
    let options =
        matrix::MatrixOptions { mode: mode.parse()?, cost: cost.parse()?, penalty, normalize };
    let engine = placement.open(py, Some(matrix::CORE_SECONDS))?;
    let seconds = memory_seconds(query.len() as f64 * reference.len() as f64);
    let matrix = work::run(py, &engine, seconds, |progress| {
        let (query, reference) = (query.validate("query")?, reference.validate("reference")?);
        matrix::matrix(&engine, &query, &reference, &options, progress)
    })?;
    Ok(matrix.values.into_pyarray(py))
}

/// A back end's name, a device's number and name, and why it cannot be used.
type Device = (&'static str, Option<usize>, Option<String>, Option<String>);

#[pyfunction]
fn devices(py: Python) -> PyResult<Vec<Device>> {
    let cpu = Placement::CPU.open(py, None)?;
    work::run(py, &cpu, 0.0, |_| {
        let mut found = Vec::new();
        for vendor in [Vendor::Amd, Vendor::Nvidia] {
            match Runtime::start(vendor) {
                Ok(runtime) => {
                    found.extend(
                        (0..runtime.device_count()).map(|index| describe(vendor, &runtime, index)),
                    );
                }
                Err(why) => found.push((vendor.backend_name(), None, None, Some(why.to_string()))),
            }
        }
        found.push((Backend::Cpu.name(), None, Some(cpu.device_name()), None));
        Ok(found)
    })
}

fn describe(vendor: Vendor, runtime: &Runtime, index: usize) -> Device {
    let info = runtime.describe(index);
    let name = info.as_ref().ok().map(|info| info.name.clone());
    let usable = info.and_then(|info| runtime.compiler(&info.target)?.verify());
    (vendor.backend_name(), Some(index), name, usable.err().map(|why| why.to_string()))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::search::{Searcher, search};
    #[pymodule_export]
    use super::{cost_matrix, devices, normalize_signals};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
