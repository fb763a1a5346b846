//! `search` and `Searcher`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use super::keywords::band;
use super::{Batch, Keywords, Placement, warn, work};
use crate::report::matches::Found;
use crate::report::{Caller, Labels};
use crate::request::normalize::{self, Normalize};
use crate::request::search::{Prepared, Queries, SearchRequest};
use crate::search::core_seconds;
use crate::{Engine, Match, Normalization, Progress, Result, SearchOptions, Signals};

fn request(keywords: &Keywords) -> PyResult<SearchRequest> {
    let options = SearchOptions {
        cost: keywords.parse("cost")?.unwrap_or_default(),
        stretch: keywords.count("stretch")?,
        overlap: keywords.count("overlap")?.unwrap_or(0),
        top: keywords.count("top")?,
        path: keywords.switch("path")?,
        ..SearchOptions::default()
    };
    let request = SearchRequest {
        caller: Caller::Python,
        options: options.with_amounts(keywords.get("penalty")?, keywords.get("max_cost")?),
        shard: keywords.parse("shard")?,
        plot: keywords.get("plot")?,
    };
    request.validate()?;
    Ok(request)
}

fn normalization(keywords: &Keywords) -> PyResult<Normalization> {
    let way = match keywords.is_text("normalize")? {
        true => keywords.parse("normalize")?,
        false => keywords.switch("normalize")?.then_some(Normalize::Global),
    };
    let (rolling_window, band) = (keywords.count("rolling_window")?, band(keywords)?);
    Ok(normalize::normalization(Caller::Python, way, rolling_window, band)?)
}

/// What was found, and `notes` with those on it added.
fn find(
    prepared: &mut Prepared,
    queries: Signals,
    request: &SearchRequest,
    mut notes: Vec<String>,
    progress: Progress,
) -> Result<(Found, Vec<String>)> {
    let queries = Queries::of_shard(queries, request.shard());
    let on_note = &mut |note| notes.push(note);
    let found = prepared.search(&queries, request, &Labels::default(), on_note, progress)?;
    Ok((found, notes))
}

/// A plot counts as long work.
fn work_seconds(queries: &Batch, reference_values: usize, request: &SearchRequest) -> f64 {
    let plot = if request.plot.is_some() { 1.0 } else { 0.0 };
    core_seconds(queries.len() / queries.channels(), reference_values) + plot
}

/// The array takes over the path's memory.
pub fn path_array(py: Python<'_>, path: Vec<[usize; 2]>) -> PyResult<Bound<'_, PyArray2<i64>>> {
    let shape = [path.len(), 2];
    let indices = Vec::from_iter(path.into_flattened().into_iter().map(|index| index as i64));
    PyArray1::from_vec(py, indices).reshape(shape)
}

/// The fields of `sdtw.Matches`, as a dict.
#[derive(IntoPyObject)]
pub struct Columns<'py> {
    query: Bound<'py, PyArray1<i64>>,
    rank: Bound<'py, PyArray1<i64>>,
    start: Bound<'py, PyArray1<i64>>,
    end: Bound<'py, PyArray1<i64>>,
    cost: Bound<'py, PyAny>,
    path: Option<Vec<Bound<'py, PyArray2<i64>>>>,
    reference: Option<Bound<'py, PyArray1<i64>>>,
}

impl<'py> Columns<'py> {
    /// Also issues the notes. References that came as a list are numbered even if there is one.
    fn new(py: Python<'py>, found: (Found, Vec<String>), is_list: bool) -> PyResult<Self> {
        let (Found { matches, has_paths, .. }, notes) = found;
        warn(py, notes)?;
        Self::of(py, matches, has_paths, is_list)
    }

    pub fn of(
        py: Python<'py>,
        mut matches: Vec<Match>,
        has_paths: bool,
        is_list: bool,
    ) -> PyResult<Self> {
        let paths =
            matches.iter_mut().flat_map(|found| found.path.take()).map(|it| path_array(py, it));
        let path = has_paths.then(|| paths.collect()).transpose()?;
        let column = |field: fn(&Match) -> usize| {
            PyArray1::from_iter(py, matches.iter().map(|found| field(found) as i64))
        };
        Ok(Self {
            query: column(|found| found.query),
            rank: column(|found| found.rank),
            start: column(|found| found.start),
            end: column(|found| found.end),
            cost: match matches.iter().any(|it| f64::from(it.cost) != it.wide_cost) {
                true => PyArray1::from_iter(py, matches.iter().map(|it| it.wide_cost)).into_any(),
                false => PyArray1::from_iter(py, matches.iter().map(|it| it.cost)).into_any(),
            },
            path,
            reference: is_list.then(|| column(|found| found.reference)),
        })
    }
}

#[pyfunction]
pub fn search<'py>(
    py: Python<'py>,
    queries: Batch,
    references: Batch,
    is_list: bool,
    keywords: Keywords,
) -> PyResult<Columns<'py>> {
    let (request, normalization) = (request(&keywords)?, normalization(&keywords)?);
    let gpu_gain = core_seconds(queries.len() / queries.channels(), references.len());
    let engine = Placement::new(&keywords)?.open(py, Some(gpu_gain))?;
    let seconds = work_seconds(&queries, references.len(), &request);
    let found = work::run(py, &engine, queries.len() + references.len(), seconds, |progress| {
        let queries = queries.validate("queries")?;
        let mut prepared =
            Prepared::new(&engine, references.validate("reference")?, normalization)?;
        let notes = prepared.notes(request.caller);
        find(&mut prepared, queries, &request, notes, progress)
    })?;
    Columns::new(py, found, is_list)
}

#[pyclass(frozen, module = "sdtw._native")]
pub struct Searcher {
    prepared: Mutex<Prepared>,
    engine: Engine,
    reference_values: usize,
    channels: usize,
    is_list: bool,
}

impl Searcher {
    fn lock(&self, py: Python) -> MutexGuard<'_, Prepared> {
        self.prepared.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Searcher {
    #[new]
    fn new(py: Python, references: Batch, is_list: bool, keywords: Keywords) -> PyResult<Self> {
        let normalization = normalization(&keywords)?;
        let engine = Placement::new(&keywords)?.open(py, None)?;
        let (reference_values, channels) = (references.len(), references.channels());
        let prepared = work::run(py, &engine, reference_values, 0.0, |_| {
            Prepared::new(&engine, references.validate("reference")?, normalization)
        })?;
        Ok(Self { prepared: Mutex::new(prepared), engine, reference_values, channels, is_list })
    }

    /// Issues the notes on the references.
    fn warn(&self, py: Python) -> PyResult<()> {
        let notes = self.lock(py).notes(Caller::Python);
        warn(py, notes)
    }

    fn __str__(&self) -> String {
        format!("{} samples on {}", self.reference_values / self.channels, self.engine)
    }

    fn search<'py>(
        &self,
        py: Python<'py>,
        queries: Batch,
        keywords: Keywords,
    ) -> PyResult<Columns<'py>> {
        let request = request(&keywords)?;
        let values = queries.len() + self.reference_values;
        let seconds = work_seconds(&queries, self.reference_values, &request);
        // Locked here, not on the pool, where a thread that holds the lock could steal a second call.
        let mut guard = self.lock(py);
        let prepared = &mut *guard;
        let found = work::run(py, &self.engine, values, seconds, |progress| {
            find(prepared, queries.validate("queries")?, &request, Vec::new(), progress)
        });
        // A handler of the warnings may search again.
        drop(guard);
        Columns::new(py, found?, self.is_list)
    }
}
