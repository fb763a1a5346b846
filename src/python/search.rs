//! `search` and `Searcher`.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use super::arrays::Batch;
use super::engines::Placement;
use super::{Array, count, memory_seconds, work};
use crate::io::{Output, Plot, notes};
use crate::search::core_seconds;
use crate::{Engine, Error, Match, Progress, Result, SearchOptions, Shard, Signals};

/// What to find. Python passes `(cost, penalty, top, max_cost, path, shard, plot)`.
pub struct Request {
    options: SearchOptions,
    shard: Shard,
    plot: Option<PathBuf>,
}

impl<'py> FromPyObject<'_, 'py> for Request {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (cost, penalty, top, max_cost, path, shard, plot): (
            String,
            _,
            _,
            _,
            _,
            Option<String>,
            Option<PathBuf>,
        ) = object.extract()?;
        let options = SearchOptions {
            cost: cost.parse()?,
            penalty,
            top: count("top", top)?,
            max_cost,
            path,
            ..SearchOptions::default()
        };
        options.validate()?;
        if shard.is_some() && plot.is_some() {
            return Err(Error::Input("plot cannot be used with shard".into()).into());
        }
        let shard = shard.map_or(Ok(Shard::WHOLE), |shard| shard.parse());
        Ok(Self {
            options,
            shard: shard.map_err(|cause| Error::Input(format!("shard: {cause}")))?,
            plot,
        })
    }
}

/// Matches, and notes on the input.
#[derive(Default)]
struct Found(Vec<Match>, Vec<String>);

/// Query, rank, start and end; cost; each path, flat; and the notes.
type Columns<'py> = ([Array<'py, i64>; 4], Array<'py, f32>, Vec<Array<'py, i64>>, Vec<String>);

impl Found {
    fn into_columns(self, py: Python) -> Columns {
        let Self(matches, notes) = self;
        let fields: [fn(&Match) -> usize; 4] =
            [|it| it.query, |it| it.rank, |it| it.start, |it| it.end];
        let integers =
            fields.map(|field| PyArray1::from_iter(py, matches.iter().map(|it| field(it) as i64)));
        let costs = PyArray1::from_iter(py, matches.iter().map(|found| found.cost));
        let paths = matches.into_iter().filter_map(|found| found.path).map(|path| {
            PyArray1::from_iter(py, path.into_flattened().into_iter().map(|index| index as i64))
        });
        (integers, costs, paths.collect(), notes)
    }
}

struct Prepared {
    searcher: crate::Searcher<'static>,
    engine: Engine,
    /// Whether queries are normalized, as the reference was.
    normalize: bool,
}

impl Prepared {
    fn new(engine: &Engine, reference: Batch, normalize: bool) -> Result<Self> {
        let prepare = if normalize { crate::Searcher::normalizing } else { crate::Searcher::new };
        let searcher = prepare(engine, reference.validate("reference")?)?;
        Ok(Self { searcher, engine: engine.clone(), normalize })
    }

    fn search(
        &mut self,
        queries: &Signals,
        request: &Request,
        progress: Progress,
    ) -> Result<Found> {
        let plot_output =
            request.plot.as_deref().map(|path| Output::create(Some(path))).transpose()?;
        let range = request.shard.range(queries.count());
        let Some(queries) = &queries.slice(range.clone()) else {
            return Ok(Found::default());
        };
        let found = self.searcher.search(queries, &request.options, progress);
        let mut matches = found.map_err(|error| error.in_part(range.start))?;
        let (reference, is_normalized) = (self.searcher.reference(), self.normalize);
        if let Some(mut output) = plot_output {
            let title = format!(
                "{} in the reference",
                if range.len() == 1 { "the query" } else { "the queries" }
            );
            let plot =
                Plot { title, reference, queries, names: None, is_normalized, matches: &matches };
            let svg = plot.to_svg(&self.engine, &request.options)?;
            output.write(|out| out.write_all(svg.as_bytes()))?;
            output.finish()?;
        }
        matches.iter_mut().for_each(|found| found.query += range.start);
        Ok(Found(matches, notes::on_input(queries, reference, is_normalized)))
    }
}

/// Also counts what does not shrink with the other signal, and treats a plot as long work.
fn work_seconds(queries: &Batch, reference_length: usize, request: &Request) -> f64 {
    let samples = (queries.len() + reference_length) as f64;
    let plot = if request.plot.is_some() { 1.0 } else { 0.0 };
    core_seconds(queries.len(), reference_length) + memory_seconds(samples) + plot
}

#[pyfunction]
pub fn search(
    py: Python,
    queries: Batch,
    reference: Batch,
    normalize: bool,
    request: Request,
    placement: Placement,
) -> PyResult<Columns> {
    let engine = placement.open(py, Some(core_seconds(queries.len(), reference.len())))?;
    let found =
        work::run(py, &engine, work_seconds(&queries, reference.len(), &request), |progress| {
            let queries = queries.validate("queries")?;
            Prepared::new(&engine, reference, normalize)?.search(&queries, &request, progress)
        })?;
    Ok(found.into_columns(py))
}

#[pyclass(frozen, module = "sdtw._native")]
pub struct Searcher {
    prepared: Mutex<Prepared>,
    /// The back end and its device.
    #[pyo3(get)]
    engine: String,
}

#[pymethods]
impl Searcher {
    #[new]
    fn new(py: Python, reference: Batch, normalize: bool, placement: Placement) -> PyResult<Self> {
        let engine = placement.open(py, None)?;
        let seconds = memory_seconds(reference.len() as f64);
        let prepared =
            work::run(py, &engine, seconds, |_| Prepared::new(&engine, reference, normalize))?;
        Ok(Self { prepared: Mutex::new(prepared), engine: engine.to_string() })
    }

    fn search<'py>(
        &self,
        py: Python<'py>,
        queries: Batch,
        request: Request,
    ) -> PyResult<Columns<'py>> {
        // Locked here, not on the pool, where a thread that holds the lock could steal a second call.
        let mut guard = self.prepared.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let prepared = &mut *guard;
        let seconds = work_seconds(&queries, prepared.searcher.reference().len(), &request);
        let found = work::run(py, &prepared.engine.clone(), seconds, |progress| {
            prepared.search(&queries.validate("queries")?, &request, progress)
        })?;
        Ok(found.into_columns(py))
    }
}
