//! What a file cannot say about itself.

use std::str::FromStr;

use super::Dtype;
use crate::{Error, Result};

/// How to read a file. The default reads every file that leaves no doubt, and refuses the others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// The sample type of headerless binary input. Text and `.npy` files ignore it.
    pub dtype: Option<Dtype>,
    /// The columns of a table to take as signals, by name or by number from 0.
    /// A file that holds one signal ignores them.
    pub columns: Vec<String>,
    /// Whether `columns` may be meant for another file. If so, they are passed over where they do
    /// not fit: in a file without these names, in `.raw`, and in rows longer than they are many.
    pub columns_are_optional: bool,
    /// Which way the signals of a table run.
    pub layout: Option<Layout>,
    /// Whether a comma in text is a decimal mark, and so never a separator.
    pub decimal_comma: bool,
}

/// Which way the signals of a table run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Each row is a signal.
    Rows,
    /// Each column is a signal.
    Columns,
    /// Text whose name does not tell its format, such as standard input, is `.raw`.
    Raw,
}

impl Layout {
    /// Every value, in the order that help texts list them.
    pub const ALL: [Self; 3] = [Self::Rows, Self::Columns, Self::Raw];

    /// The name that `--layout` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::Columns => "columns",
            Self::Raw => "raw",
        }
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|layout| layout.name() == name).ok_or_else(|| {
            Error::Input(format!("unknown layout {name:?}; choose rows, columns or raw"))
        })
    }
}
