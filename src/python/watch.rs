//! `Watcher`.

use std::mem::take;
use std::process;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use super::arrays::{Block, Numbers};
use super::search::Columns;
use super::{Batch, Keywords, Placement, work};
use crate::report::notes;
use crate::search::core_seconds;
use crate::{Engine, Match, Progress, Result, Value, WatchOptions};

#[pyclass(frozen, module = "sdtw._native")]
pub struct Watcher {
    state: Mutex<State>,
    placement: Placement,
    query_samples: usize,
    #[pyo3(get)]
    channels: usize,
}

struct State {
    /// `None` once the stream has ended.
    watcher: Option<crate::Watcher>,
    position: usize,
    /// Matches stay here until Python has them, so that Ctrl-C loses none.
    ready: Vec<Match>,
    engine: Engine,
    /// The process that has the engine's threads.
    process: u32,
}

impl Watcher {
    fn lock(&self, py: Python) -> PyResult<MutexGuard<'_, State>> {
        let mut guard = self.state.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let state = &mut *guard;
        if state.process != process::id() {
            (state.engine, state.process) = (self.placement.open(py, None)?, process::id());
            state.watcher.iter_mut().try_for_each(|it| it.move_to(&state.engine))?;
        }
        Ok(guard)
    }
}

#[pymethods]
impl Watcher {
    #[new]
    fn new(py: Python, queries: Batch, keywords: Keywords) -> PyResult<Self> {
        let options = WatchOptions {
            max_cost: keywords.get("max_cost")?,
            cost: keywords.parse("cost")?.unwrap_or_default(),
            penalty: keywords.get("penalty")?,
            stretch: keywords.count("stretch")?,
        };
        let placement = Placement::on_cpu(keywords.count("threads")?);
        let (engine, channels) = (placement.open(py, None)?, queries.channels());
        let query_samples = queries.len() / channels;
        let watcher = work::run(py, &engine, queries.len(), 0.0, |_| {
            crate::Watcher::new(&engine, &queries.validate("queries")?, &options)
        })?;
        let (watcher, ready, process) = (Some(watcher), Vec::new(), process::id());
        let state = Mutex::new(State { watcher, position: 0, ready, engine, process });
        Ok(Self { state, placement, query_samples, channels })
    }

    #[getter]
    fn position(&self, py: Python) -> PyResult<usize> {
        Ok(self.lock(py)?.position)
    }

    fn feed<'py>(&self, py: Python<'py>, samples: Block) -> PyResult<Columns<'py>> {
        let mut guard = self.lock(py)?;
        let State { watcher: Some(watcher), position, ready, engine, .. } = &mut *guard else {
            return Err(PyValueError::new_err("the stream has ended; make a new Watcher"));
        };
        let seconds = core_seconds(self.query_samples, samples.len());
        let outcome = work::run(py, engine, samples.len(), seconds, |progress| {
            let missing = samples.missing.as_ref().map(AsRef::as_ref);
            ready.extend(match &samples.numbers {
                Numbers::Narrow(values) => feed(watcher, values.as_ref(), missing, progress),
                Numbers::Wide(values) => feed(watcher, values.as_ref(), missing, progress),
                Numbers::Signed(values) => feed(watcher, values.as_ref(), missing, progress),
                Numbers::Unsigned(values) => feed(watcher, values.as_ref(), missing, progress),
            }?);
            Ok(())
        });
        *position = watcher.position();
        outcome?;
        Columns::of(py, take(ready), false, false)
    }

    fn finish<'py>(&self, py: Python<'py>) -> PyResult<Columns<'py>> {
        let mut guard = self.lock(py)?;
        let State { watcher, ready, engine, .. } = &mut *guard;
        let note = watcher.as_ref().and_then(|it| notes::on_gaps(it.gaps(), it.position()));
        if let Some(watcher) = watcher.take() {
            ready.extend(work::run(py, engine, 0, 0.0, |_| watcher.finish())?);
        }
        // A handler of the warning may use this watcher, or raise.
        drop(guard);
        super::warn(py, Vec::from_iter(note))?;
        let matches = take(&mut self.lock(py)?.ready);
        Columns::of(py, matches, false, false)
    }
}

fn feed<T: Value>(
    watcher: &mut crate::Watcher,
    values: &[T],
    missing: Option<&[bool]>,
    progress: Progress,
) -> Result<Vec<Match>> {
    let Some(missing) = missing else { return watcher.feed(values, progress) };
    let exact = |(value, &is_gap): (&T, _)| if is_gap { f64::NAN.exact() } else { value.exact() };
    watcher.feed(&Vec::from_iter(values.iter().zip(missing).map(exact)), progress)
}
