//! Reads a file in whichever format it has.

use std::path::Path;

use super::archive::Archive;
use super::array::Array;
use super::input::{Input, Matrix, Part, named};
use super::overwrite::FileId;
use super::source::{Format, Source};
use super::text::{self, Opened};
use super::{ChannelAxis, Layout, ReadOptions, wav};
use crate::{Error, Result, Shard, Signals};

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
