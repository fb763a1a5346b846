//! What reading a file gives.

use std::path::Path;

use super::ChannelAxis;
use super::overwrite::FileId;
use crate::{Shard, Signals};

/// The signals of a file.
#[derive(Clone, Debug)]
pub struct Input {
    /// The signals, in the file's order.
    pub signals: Signals<'static>,
    /// A name for each signal, if the file has a header.
    pub names: Option<Vec<String>>,
    /// What the user should know about how the file was read. Each names the file.
    pub notes: Vec<String>,
    pub(crate) form: Form,
}

/// One shard's run of the signals of a file.
#[derive(Clone, Debug)]
pub struct Part {
    /// The number in the file, from 0, of the run's first signal.
    pub first: usize,
    /// `None` if no signal falls to this shard.
    pub signals: Option<Signals<'static>>,
    /// A name for each of them, if the file has a header.
    pub names: Option<Vec<String>>,
    /// As [`Input::notes`].
    pub notes: Vec<String>,
    pub(crate) form: Form,
}

/// How a file held its signals.
#[derive(Clone, Debug, Default)]
pub(crate) struct Form {
    /// Whether `skip` and `header` were optional, and it took them.
    pub needed_top: bool,
    /// Whether they were optional, and the lines that they would drop were read.
    pub passed_over_top: bool,
    /// A name for each channel, if it has a header.
    pub channel_names: Option<Vec<String>>,
    pub(super) channel_axis: Option<ChannelAxis>,
    /// Whether it is a 3-D array.
    pub(super) is_batch: bool,
    /// The name of the one array that was read from an archive.
    pub(super) array_name: Option<String>,
    /// Whether it holds more than was read: other columns, titles or comments.
    pub(super) is_partial: bool,
    /// The extension that writes its format, if any does.
    pub(super) format: Option<&'static str>,
    pub(super) file: Option<FileId>,
}

impl Part {
    pub(super) fn new(first: usize, signals: Option<Signals<'static>>) -> Self {
        Self { first, signals, names: None, notes: Vec::new(), form: Form::default() }
    }

    pub(super) fn of(whole: Signals<'static>, names: Option<Vec<String>>, shard: Shard) -> Self {
        let range = shard.range(whole.count());
        let names = names.map(|names| names[range.clone()].to_vec());
        let signals = if shard == Shard::WHOLE { Some(whole) } else { whole.slice(range.clone()) };
        Self { names, ..Self::new(range.start, signals) }
    }
}

/// The values of a file in the shape that it gives them. A vector is one row.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// How many rows; at least 1.
    pub rows: usize,
    /// How many columns; at least 1.
    pub cols: usize,
    /// As [`Input::notes`].
    pub notes: Vec<String>,
    pub(super) signals: Signals<'static>,
}

impl Matrix {
    /// Every value, row after row. All are finite.
    pub fn values(&self) -> &[f32] {
        self.signals.samples()
    }
}

pub(super) fn named(name: &Path, notes: &[String]) -> Vec<String> {
    notes.iter().map(|note| format!("{}: {note}", name.display())).collect()
}
