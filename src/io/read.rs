//! Reads a file in whichever format it has.

use std::path::Path;

use super::archive::Archive;
use super::array::Array;
use super::overwrite::FileId;
use super::source::{Format, Source};
use super::text::{self, Opened};
use super::{ChannelAxis, Layout, ReadOptions, wav};
use crate::{Error, Result, Shard, Signals};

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

/// Reads the signals in the file at `path`, or on standard input for `-`.
///
/// Binary float32 and float64 in the machine's byte order are memory-mapped, not copied.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Input> {
    let Part { signals, names, notes, form, .. } = read_shard(path, options, Shard::WHOLE)?;
    Ok(Input { signals: signals.expect("a file has at least one signal"), names, notes, form })
}

/// Like [`read`], for one shard of the signals.
///
/// Of a `.npy` or `.raw` file, only the shard's own signals are decoded.
pub fn read_shard(path: &Path, options: &ReadOptions, shard: Shard) -> Result<Part> {
    let mut part = read_source(Source::open(path, options.dtype)?, options, shard)?;
    part.form.file = FileId::of_input(path);
    Ok(part)
}

pub(super) fn read_source(source: Source, options: &ReadOptions, shard: Shard) -> Result<Part> {
    let (name, mut format) = (source.name, source.writable_as());
    let mut part = match open(source, options)? {
        Contents::Array(array) => array.into_part(options, shard)?,
        Contents::Archive(archive) => archive.into_part(options, shard)?,
        Contents::Text(Opened::Raw(raw)) => {
            format = format.and(Some("raw"));
            raw.into_part(options, shard)?
        }
        Contents::Text(Opened::Text(mut text)) => {
            let part = text.part(shard)?;
            text.form.is_partial |= part.form.is_partial;
            Part { notes: named(name, &text.notes), form: text.form, ..part }
        }
    };
    (part.form.format, part.form.channel_axis) = (format, options.channels);
    Ok(part)
}

/// Reads a file as a matrix of finite float32. Unlike in [`read`], a single column stays a column.
pub fn read_matrix(path: &Path, options: &ReadOptions) -> Result<Matrix> {
    let source = Source::open(path, options.dtype)?;
    let options = ReadOptions { channels: Some(ChannelAxis::Rows), ..options.clone() };
    let name = source.name;
    match open(source, &options)? {
        Contents::Array(array) => array.into_matrix(),
        Contents::Archive(mut archive) if archive.count() == 1 => {
            archive.with_array(0, |it| it.into_matrix())
        }
        Contents::Archive(_) => Err(Error::in_file(name, "it holds several arrays; save one")),
        Contents::Text(Opened::Raw(raw)) => raw.into_array()?.into_matrix(),
        Contents::Text(Opened::Text(mut text)) => {
            let matrix = text.array()?.into_matrix()?;
            Ok(Matrix { notes: named(name, &text.notes), ..matrix })
        }
    }
}

/// Reads each row of a file as a signal of finite float32, or a single column as one.
pub(crate) fn read_finite(path: &Path) -> Result<Signals<'static>> {
    let options = ReadOptions { layout: Some(Layout::Rows), ..ReadOptions::default() };
    let signals = read(path, &options)?.signals;
    let place = |at: usize| format!("value {at} (counted from 0)");
    super::numbers::refuse_non_finite(signals.samples(), place)
        .map_err(|it| Error::in_file(path, it))?;
    Ok(if signals.is_wide() { signals.with_samples(signals.samples().to_vec()) } else { signals })
}

pub(super) fn named(name: &Path, notes: &[String]) -> Vec<String> {
    notes.iter().map(|note| format!("{}: {note}", name.display())).collect()
}

enum Contents<'a> {
    Array(Array<'a>),
    Archive(Archive<'a>),
    Text(Opened<'a>),
}

fn open<'a>(source: Source<'a>, options: &'a ReadOptions) -> Result<Contents<'a>> {
    let name = source.name;
    match source.format {
        Format::Npy => Array::npy(name, source.into_bytes()?).map(Contents::Array),
        Format::Npz => Archive::open(name, source.into_bytes()?).map(Contents::Archive),
        Format::Wav => wav::read(name, source.into_reader(), options).map(Contents::Array),
        Format::Binary(dtype) => {
            Array::headerless(name, source.into_bytes()?, dtype).map(Contents::Array)
        }
        Format::Raw | Format::Text | Format::UnnamedText => {
            text::open(source, options).map(Contents::Text)
        }
    }
}
