//! What a file cannot say about itself, and what the caller wants of it.

use std::{path::Path, str::FromStr};

use super::Dtype;
use crate::{Error, Result};

/// How to read a file. The default reads every file that leaves no doubt, and refuses the others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// How many signals the caller can use.
    pub wanted: Wanted,
    /// Which way the channels of a table or an array run. With `None`, signals have one channel.
    pub channels: Option<ChannelAxis>,
    /// The columns of a table to take as signals or channels, by name or by number from 0.
    /// A file that holds one signal ignores them.
    pub columns: Vec<String>,
    /// Whether `columns` may be meant for another file. If so, they are passed over where they do
    /// not fit: in a file without these names, in `.raw`, and in rows longer than they are many.
    pub columns_are_optional: bool,
    /// Which way the signals of a table run.
    pub layout: Option<Layout>,
    /// How many lines at the top of text to leave unread.
    pub skip: usize,
    /// Whether the first line of text, after `skip`, names the columns.
    pub header: Option<bool>,
    /// Whether `skip` and `header` may be meant for another file. If so, they are passed over
    /// where the top of the text leaves no doubt.
    pub top_is_optional: bool,
    /// What blank lines between the values of a single column are.
    pub blank_lines: Option<BlankLines>,
    /// Whether a comma in text is a decimal mark, and so never a separator.
    pub decimal_comma: bool,
    /// The sample type of headerless binary input. Other formats ignore it.
    pub dtype: Option<Dtype>,
}

impl ReadOptions {
    /// Whether the user has said that the first row of a table is like the others.
    pub(super) fn wants_rows(&self) -> bool {
        self.layout == Some(Layout::Rows) || self.channels == Some(ChannelAxis::Rows)
    }

    /// Refuses `count` signals if fewer are wanted. `are_apart` if they are no rows or columns.
    pub(super) fn check_count(&self, name: &Path, count: usize, are_apart: bool) -> Result<()> {
        let is_meant = are_apart || matches!(self.layout, Some(Layout::Rows | Layout::Columns));
        let others = match self.wanted {
            Wanted::Recordings if count > 1 && !is_meant => {
                "; pass --layout rows or --layout columns if each is a recording; or check the \
                 order of the files"
            }
            Wanted::One if count > 1 => "",
            _ => return Ok(()),
        };
        Err(Error::in_file(
            name,
            format_args!(
                "it holds {count} signals, and must be one signal. Pick one with --column; pass \
                 --channels or --channels=rows if they are the channels of one{others}"
            ),
        ))
    }
}

/// How many signals the caller can use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wanted {
    /// Any number.
    #[default]
    Batch,
    /// One long signal, or several that the file itself keeps apart: the arrays of an archive, or
    /// a 3-D array. The rows or columns of a table are refused, unless `layout` names them.
    Recordings,
    /// Exactly one.
    One,
}

/// Defines an enum whose values a flag takes by name.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident, $what:literal: $($(#[$each:meta])* $value:ident $name:literal,)+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type {
            $($(#[$each])* $value,)+
        }

        impl $type {
            /// Every value, in the order that help texts list them.
            pub const ALL: [Self; [$($name),+].len()] = [$(Self::$value),+];

            /// The name that the flag takes.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$value => $name,)+
                }
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                Self::ALL.into_iter().find(|value| value.name() == name).ok_or_else(|| {
                    let names = [$($name),+].join(", ");
                    Error::Input(format!("unknown {} {name:?}; choose from {names}", $what))
                })
            }
        }
    };
}

named! {
    /// Which way the signals of a table run.
    Layout, "layout":
    /// Each row is a signal.
    Rows "rows",
    /// Each column is a signal.
    Columns "columns",
    /// Text whose name does not tell its format, such as standard input, is `.raw`.
    Raw "raw",
}

named! {
    /// Which way the channels of a table or an array run.
    ChannelAxis, "channel axis":
    /// Each column is a channel: the last axis.
    Columns "columns",
    /// Each row is a channel: the axis before the last.
    Rows "rows",
}

named! {
    /// What blank lines between the values of a single column are.
    BlankLines, "meaning of blank lines":
    /// Nothing.
    Skip "skip",
    /// Missing values.
    Gaps "gaps",
}
