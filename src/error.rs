//! The one error type of the library.

use std::path::{Path, PathBuf};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message is whole and fit to show to a user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data or the options are wrong, or past a limit.
    #[error("{0}")]
    Input(String),
    /// One query of a batch cannot be searched.
    #[error("query {index} {cause}")]
    Query {
        /// Which one, from 0.
        index: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A back end is absent, or failed while it ran.
    #[error("{0}")]
    Backend(String),
    /// The progress callback asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// For `map_err`: names the file that an I/O error is about.
    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self + '_ {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    /// For an error about a part of a batch that begins at query `first`: numbers it in the whole.
    pub(crate) fn in_part(self, first: usize) -> Self {
        match self {
            Self::Query { index, cause } => Self::Query { index: first + index, cause },
            other => other,
        }
    }

    /// Like [`in_part`](Self::in_part), for a part that is the queries `members`.
    pub(crate) fn among(self, members: &[usize]) -> Self {
        match self {
            Self::Query { index, cause } => Self::Query { index: members[index], cause },
            other => other,
        }
    }

    /// Bad content in the file at `path`.
    pub(crate) fn in_file(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }
}
