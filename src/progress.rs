//! How long work reports to its caller, and how the caller stops it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, Result};

type Callback<'a> = dyn Fn(f64) -> ControlFlow<()> + Sync + 'a;

/// A callback that hears which share of the work is done, from 0 to 1.
///
/// It may be called from any thread, many times a second. Returning `Break` ends the work with
/// [`Error::Cancelled`].
#[derive(Clone, Copy, Default)]
pub struct Progress<'a>(Option<&'a Callback<'a>>);

impl<'a> Progress<'a> {
    /// Reports to nobody.
    pub const NONE: Self = Self(None);

    /// Reports to `callback`.
    pub fn new(callback: &'a Callback<'a>) -> Self {
        Self(Some(callback))
    }

    /// Tells the callback that `share` of the work is done.
    pub fn report(self, share: f64) -> Result<()> {
        match self.0.map(|callback| callback(share.min(1.0))) {
            Some(ControlFlow::Break(())) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}

/// Turns counts of finished work from many threads into [`Progress`] reports.
pub(crate) struct Meter<'a> {
    progress: Progress<'a>,
    total: f64,
    done: AtomicUsize,
}

impl<'a> Meter<'a> {
    pub fn new(progress: Progress<'a>, total: f64) -> Self {
        Self { progress, total, done: AtomicUsize::new(0) }
    }

    /// Counts `work` as done. Adding 0 only gives the caller a chance to cancel.
    pub fn add(&self, work: usize) -> Result<()> {
        if self.progress.0.is_none() {
            return Ok(());
        }
        let done = self.done.fetch_add(work, Ordering::Relaxed).wrapping_add(work);
        self.progress.report(done as f64 / self.total)
    }
}
