//! `distance` and `nearest`.

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::kernels::matrix_array;
use super::keywords::band;
use super::search::path_array;
use super::{Batch, Keywords, Placement, warn, work};
use crate::distance::{DistanceOptions, Neighbour};
use crate::report::{Caller, Labels};
use crate::request::distance::{Batches, DistanceRequest};
use crate::{Engine, Progress, Result, Shard};

fn options(keywords: &Keywords) -> PyResult<DistanceOptions> {
    if keywords.is_text("normalize")? && keywords.get::<String>("normalize")? != "global" {
        return Err(PyValueError::new_err(r#"normalize must be False, True or "global""#));
    }
    let options = DistanceOptions {
        cost: keywords.parse("cost")?.unwrap_or_default(),
        band: band(keywords)?,
        normalize: keywords.switch("normalize")?,
        path: keywords.switch("path")?,
        shard: keywords.parse("shard")?.unwrap_or(Shard::WHOLE),
        ..DistanceOptions::default()
    };
    Ok(options.with_penalty(keywords.get("penalty")?))
}

/// Checks the request and the signals, and gives them to `compute` on the back end.
fn run<T: Send>(
    py: Python,
    (a, b): (Batch, Option<Batch>),
    (request, keywords): (&DistanceRequest, &Keywords),
    compute: impl FnOnce(&Engine, Batches, Progress) -> Result<T> + Send,
) -> PyResult<T> {
    request.validate()?;
    let others = b.as_ref().map(Batch::len);
    let seconds = request.options.core_seconds(a.len(), others, a.channels());
    let engine = Placement::new(keywords)?.open(py, Some(seconds))?;
    // A plot counts as long work.
    let seconds = seconds + f64::from(request.plot.is_some());
    work::run(py, &engine, a.len() + others.unwrap_or(0), seconds, |progress| {
        let (a, b) = (a.validate("a")?, b.map(|b| b.validate("b")).transpose()?);
        compute(&engine, (&a, b.as_ref()), progress)
    })
}

#[pyfunction]
pub fn distance<'py>(
    py: Python<'py>,
    a: Batch,
    b: Option<Batch>,
    keywords: Keywords,
) -> PyResult<Bound<'py, PyAny>> {
    let (options, plot) = (options(&keywords)?, keywords.get("plot")?);
    let request = DistanceRequest { caller: Caller::Python, options, nearest: None, plot };
    if !options.path {
        let matrix = run(py, (a, b), (&request, &keywords), |engine, batches, progress| {
            request.matrix(engine, batches, &Labels::default(), progress)
        })?;
        return matrix_array(py, matrix);
    }
    let Columns { cost, path, .. } = neighbours(py, (a, b), (&request, &keywords))?;
    let none = || PyArray1::<i64>::zeros(py, 0, false).reshape([0, 2]);
    let path = path.into_iter().flatten().next().map_or_else(none, Ok)?;
    Ok(PyTuple::new(py, [cost.call_method1("reshape", (-1, 1))?, path.into_any()])?.into_any())
}

/// The fields of `sdtw.Neighbours`, as a dict.
#[derive(IntoPyObject)]
pub struct Columns<'py> {
    query: Bound<'py, PyArray1<i64>>,
    rank: Bound<'py, PyArray1<i64>>,
    neighbour: Bound<'py, PyArray1<i64>>,
    cost: Bound<'py, PyAny>,
    path: Option<Vec<Bound<'py, PyArray2<i64>>>>,
}

#[pyfunction]
pub fn nearest<'py>(
    py: Python<'py>,
    a: Batch,
    b: Option<Batch>,
    keywords: Keywords,
) -> PyResult<Columns<'py>> {
    let (options, nearest) = (options(&keywords)?, keywords.count("k")?.or(Some(1)));
    let request = DistanceRequest { caller: Caller::Python, options, nearest, plot: None };
    neighbours(py, (a, b), (&request, &keywords))
}

fn neighbours<'py>(
    py: Python<'py>,
    batches: (Batch, Option<Batch>),
    (request, keywords): (&DistanceRequest, &Keywords),
) -> PyResult<Columns<'py>> {
    let mut notes = Vec::new();
    let found = run(py, batches, (request, keywords), |engine, batches, progress| {
        Ok(request.neighbours(engine, batches, &mut |note| notes.push(note), progress)?.found)
    })?;
    warn(py, notes)?;
    let column = |field: fn(&Neighbour) -> usize| {
        PyArray1::from_iter(py, found.iter().map(|it| field(it) as i64))
    };
    let paths = found.iter().flat_map(|it| &it.path).map(|path| path_array(py, path.clone()));
    Ok(Columns {
        query: column(|it| it.query),
        rank: column(|it| it.rank),
        neighbour: column(|it| it.neighbour),
        cost: match found.iter().any(|it| f64::from(it.cost) != it.wide_cost) {
            true => PyArray1::from_iter(py, found.iter().map(|it| it.wide_cost)).into_any(),
            false => PyArray1::from_iter(py, found.iter().map(|it| it.cost)).into_any(),
        },
        path: request.options.path.then(|| paths.collect()).transpose()?,
    })
}
