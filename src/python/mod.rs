//! `sdtw._native`, the library as Python sees it.
//!
//! A function in `python/sdtw` documents a call, turns what users pass into plain arrays, and hands
//! its keywords on by name. Here they become a request, and its result becomes arrays.

mod arrays;
mod devices;
mod distance;
mod engines;
mod kernels;
mod keywords;
mod mapper;
mod search;
mod watch;
mod work;

use std::ffi::CString;

use pyo3::exceptions::{
    PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyUserWarning, PyValueError,
};
use pyo3::prelude::*;

use crate::Error;
use arrays::Batch;
use engines::Placement;
use keywords::Keywords;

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

pyo3::create_exception!(
    sdtw,
    Note,
    PyUserWarning,
    "A remark on a call that ran as asked, but perhaps not as meant."
);

/// Issues each note as a warning at the user's line, which is two calls up from here.
fn warn(py: Python, notes: Vec<String>) -> PyResult<()> {
    let warn = |note| PyErr::warn(py, &py.get_type::<Note>(), &CString::new(note)?, 2);
    notes.into_iter().try_for_each(warn)
}

/// Lets the GPU layer load the very libraries that a later `import torch` will.
fn share_import_path(py: Python) -> PyResult<()> {
    let entries = py.import("sys")?.getattr("path")?.try_iter()?;
    crate::gpu::pip::set_import_path(entries.filter_map(|it| it.ok()?.extract().ok()).collect());
    Ok(())
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::Note;
    #[pymodule_export]
    use super::arrays::may_be_channels;
    #[pymodule_export]
    use super::devices::devices;
    #[pymodule_export]
    use super::distance::{distance, nearest};
    #[pymodule_export]
    use super::kernels::{cost_matrix, normalize_signals};
    #[pymodule_export]
    use super::mapper::Mapper;
    #[pymodule_export]
    use super::search::{Searcher, search};
    #[pymodule_export]
    use super::watch::Watcher;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        super::share_import_path(module.py())
    }
}
