//! Keeps account of the files that could not be read whole.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The damaged files of one run.
pub struct Damage {
    /// Why each of those failed that could not be opened.
    unopened: Vec<String>,
    opened: usize,
    /// Each of the others with its first error, and how many more it had.
    failed: Vec<(PathBuf, Error, usize)>,
}

impl Damage {
    pub(super) fn new(unopened: Vec<String>, opened: usize) -> Self {
        Self { unopened, opened, failed: Vec::new() }
    }

    /// Files must come in order.
    pub(super) fn add(&mut self, path: &Path, error: Error) {
        match self.failed.last_mut() {
            Some((last, _, more)) if last == path => *more += 1,
            _ => self.failed.push((path.to_owned(), error, 0)),
        }
    }

    /// Whether there were files, and none of them was read whole.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub fn is_total(&self) -> bool {
        self.failed.len() == self.opened && self.unopened.len() + self.opened > 0
    }

    /// An error with one line for each damaged file, if there is any.
    pub fn into_result(self) -> Result<()> {
        let failed = self.failed.iter().map(|(_, error, more)| match more {
            0 => error.to_string(),
            _ => format!("{error} (and {more} more of its records)"),
        });
        let lines: Vec<String> = self.unopened.iter().cloned().chain(failed).collect();
        if lines.is_empty() { Ok(()) } else { Err(Error::Input(lines.join("\n"))) }
    }
}
