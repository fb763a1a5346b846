//! Runs library calls without the GIL, so that Ctrl-C stops them and no panic gets out.

use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{thread, time::Duration};

use pyo3::prelude::*;

use crate::{Engine, Error, Progress, Result};

/// Work shorter than this on one core is not worth a thread, nor a wish to stop it.
const BRIEF_SECONDS: f64 = 3e-3;
/// From this many values on, converting them may use rayon, and so needs the engine's threads.
const SHARED_VALUES: usize = 1 << 17;
/// Roughly how many values one core checks or converts in a second.
const VALUES_A_SECOND: f64 = 1e9;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `work`, which reads `values` input values and then takes one core about `core_seconds`.
pub fn run<T: Send>(
    py: Python,
    engine: &Engine,
    values: usize,
    core_seconds: f64,
    work: impl FnOnce(Progress) -> Result<T> + Send,
) -> PyResult<T> {
    if values as f64 / VALUES_A_SECOND + core_seconds < BRIEF_SECONDS {
        let work = || guard(|| work(Progress::NONE));
        return Ok(
            py.detach(|| if values < SHARED_VALUES { work() } else { engine.install(work) })?
        );
    }
    // Python runs signal handlers on its main thread alone, so this one waits and another works.
    let is_stopped = AtomicBool::new(false);
    let callback = |_| match is_stopped.load(Ordering::Relaxed) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    py.detach(|| {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let callback = &callback;
            thread::Builder::new().spawn_scoped(scope, move || {
                let _ = sender.send(guard(|| engine.install(|| work(Progress::new(callback)))));
            })?;
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(outcome) => return Ok(outcome?),
                    Err(RecvTimeoutError::Disconnected) => return Err(bug("no result").into()),
                    Err(RecvTimeoutError::Timeout) => {}
                }
                if let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) {
                    is_stopped.store(true, Ordering::Relaxed);
                    return Err(raised);
                }
            }
        })
    })
}

/// Turns a panic into an error. pyo3's own `PanicException` would get past `except Exception`.
pub fn guard<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        Err(bug(message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic")))
    })
}

fn bug(cause: &str) -> Error {
    Error::Backend(format!("a bug in sdtw: {cause}"))
}
