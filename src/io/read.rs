//! Reads a file in whichever format it has.

use std::path::Path;

use super::array::Array;
use super::source::{Format, Source};
use super::{ReadOptions, text};
use crate::{Result, Shard, Signals};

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

impl Input {
    pub(super) fn new(signals: Signals<'static>, names: Option<Vec<String>>) -> Self {
        Self { signals, names, notes: Vec::new(), form: Form::default() }
    }
}

/// How a file held its signals.
#[derive(Clone, Debug, Default)]
pub(crate) struct Form {
    /// Whether it could not have been read surely without `skip` or `header`.
    pub needed_top: bool,
    /// Whether those were optional, and were passed over.
    pub passed_over_top: bool,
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

impl Part {
    pub(super) fn new(first: usize, signals: Option<Signals<'static>>) -> Self {
        Self { first, signals, names: None, notes: Vec::new(), form: Form::default() }
    }

    pub(super) fn of(whole: Input, shard: Shard) -> Self {
        let range = shard.range(whole.signals.count());
        let names = whole.names.map(|names| names[range.clone()].to_vec());
        let Input { signals, notes, form, .. } = whole;
        Self { first: range.start, signals: signals.slice(range), names, notes, form }
    }
}

/// The values of a file in the shape that it gives them. A vector is one row.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// How many rows; at least 1.
    pub rows: usize,
    /// How many columns; at least 1.
    pub cols: usize,
    pub(super) signals: Signals<'static>,
}

impl Matrix {
    /// Every value, row after row. All are finite.
    pub fn values(&self) -> &[f32] {
        self.signals.samples()
    }
}

/// Reads the signals in the file at `path`, or on standard input for `-`.
///
/// Binary float32 in the machine's byte order is memory-mapped, not copied.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Input> {
    let Part { signals, names, notes, form, .. } = read_shard(path, options, Shard::WHOLE)?;
    Ok(Input { signals: signals.expect("a file has at least one signal"), names, notes, form })
}

/// Like [`read`], for one shard of the signals.
///
/// Of a `.npy` or `.raw` file, only the shard's own signals are decoded.
pub fn read_shard(path: &Path, options: &ReadOptions, shard: Shard) -> Result<Part> {
    let part = match open(path, options)? {
        Opened::Array(array) => array.into_part(options, shard),
        Opened::Text(text) => text.into_part(options, shard),
    }?;
    match part.signals.as_ref().map_or(0, Signals::count) {
        count @ 2.. if options.wanted != super::Wanted::Batch => Err(crate::Error::in_file(
            super::display_name(path),
            format_args!(
                "it holds {count} signals, and must be one signal; pick one with --column"
            ),
        )),
        _ => Ok(part),
    }
}

/// Reads a file as a matrix. Unlike in [`read`], a single column stays a column.
pub fn read_matrix(path: &Path, options: &ReadOptions) -> Result<Matrix> {
    match open(path, options)? {
        Opened::Array(array) => array.into_matrix(),
        Opened::Text(text) => text.into_matrix(options),
    }
}

enum Opened<'a> {
    Array(Array<'a>),
    Text(text::Text<'a>),
}

fn open<'a>(path: &'a Path, options: &ReadOptions) -> Result<Opened<'a>> {
    let source = Source::open(path)?;
    match source.format(options.dtype)? {
        Format::Npy => Array::npy(source).map(Opened::Array),
        Format::Binary(dtype) => Array::headerless(source, dtype).map(Opened::Array),
        format => text::Text::open(source, format).map(Opened::Text),
    }
}
