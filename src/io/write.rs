//! Writes signals and matrices in the format that the file's extension names.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use bytemuck::Pod;
use npyz::WriterBuilder;
use rayon::prelude::*;
use zip::write::{SimpleFileOptions, ZipWriter};

use super::float::{push_float, push_wide_float};
use super::input::Form;
use super::overwrite::FileId;
use super::source::extension;
use super::{ChannelAxis, Input, Output, foreign};
use crate::{Error, Result, Signals, memory};

/// Writes `rows` x `cols` values, given row after row, whole or not at all.
///
/// The extension picks the format: `.npy`, `.npz`, `.csv`, `.tsv`, `.txt`, `.bin` (bare float32)
/// or, for any that names no other format, `.raw`. The path `-` is standard output.
pub fn write_matrix(path: &Path, rows: usize, cols: usize, values: &[f32]) -> Result<()> {
    write_scaled_matrix(path, rows, cols, values, 1.0)
}

/// Like [`write_matrix`], for cells that are `value * unit`. Unless `unit` is 1, they are float64.
pub(crate) fn write_scaled_matrix(
    path: &Path,
    rows: usize,
    cols: usize,
    values: &[f32],
    unit: f64,
) -> Result<()> {
    if values.is_empty() || rows.checked_mul(cols) != Some(values.len()) {
        let cause = format!("{} values are no matrix of {rows} × {cols}", values.len());
        return Err(Error::in_file(path, cause));
    }
    write_matrix_rows(path, Some(rows), cols, values, unit)
}

/// Like [`write_scaled_matrix`], for some rows of a matrix, or none. The first part gets the
/// `whole_rows`. Parts, joined in order, are the whole; but NumPy's formats hold an array each.
pub(crate) fn write_matrix_rows(
    path: &Path,
    whole_rows: Option<usize>,
    cols: usize,
    values: &[f32],
    unit: f64,
) -> Result<()> {
    let (target, shape) = (Target { path, format: &extension(path) }, [values.len() / cols, cols]);
    if unit == 1.0 {
        return target.array_part(&shape, values, None, whole_rows);
    }
    let mut wide = memory::zeros(values.len() as u128).map_err(|it| Error::in_file(path, it))?;
    wide.iter_mut().zip(values).for_each(|(wide, &value)| *wide = f64::from(value) * unit);
    target.array_part::<f64>(&shape, &wide, None, whole_rows)
}

/// Writes signals so that [`read`](super::read) gives them back, in the formats of
/// [`write_matrix`]. Channels become columns, and `names` has one name for each signal.
///
/// Mixed lengths need text or `.npz`. Several signals with channels need `.npy` or `.npz`.
pub fn write_signals(path: &Path, signals: &Signals, names: Option<&[String]>) -> Result<()> {
    Target { path, format: &extension(path) }.signals(signals, names, &Form::default())
}

/// Writes `signals`, which were made from those of `input`, with its names and its channel axis.
///
/// `path` may be the input's own file, unless that would lose something or change its format.
pub(crate) fn write_like(path: &Path, signals: &Signals, input: &Input) -> Result<()> {
    let (form, names) = (&input.form, input.names.as_deref());
    let mut target = Target { path, format: &extension(path) };
    if form.file.is_some() && form.file == FileId::of_output(path) {
        target.format = match form.format.filter(|_| path != Path::new("-")) {
            _ if form.is_partial => {
                return target.refuse(
                    "it is the input, and its other columns, titles or comments would be lost; \
                     write elsewhere",
                );
            }
            // Spaces would not keep names apart.
            Some("txt") if names.is_some() || form.channel_names.is_some() => "tsv",
            Some(format) => format,
            None => {
                return target
                    .refuse("it is the input, and its format is not written; write elsewhere");
            }
        };
    }
    target.signals(signals, names, form)
}

/// `f32` or `f64`.
trait Value: Pod + Sync + npyz::AutoSerialize {
    fn push(self, text: &mut Vec<u8>);
}

impl Value for f32 {
    fn push(self, text: &mut Vec<u8>) {
        push_float(text, self);
    }
}

impl Value for f64 {
    fn push(self, text: &mut Vec<u8>) {
        push_wide_float(text, self);
    }
}

struct Target<'a> {
    path: &'a Path,
    /// An extension.
    format: &'a str,
}

impl Target<'_> {
    fn refuse(&self, cause: &str) -> Result<()> {
        Err(Error::in_file(self.path, cause))
    }

    fn separator(&self) -> Option<u8> {
        match self.format {
            "csv" => Some(b','),
            "tsv" => Some(b'\t'),
            "txt" => Some(b' '),
            _ => None,
        }
    }

    fn signals(&self, signals: &Signals, names: Option<&[String]>, form: &Form) -> Result<()> {
        if names.is_some_and(|names| names.len() != signals.count()) {
            return self.refuse("there must be one name for each signal");
        }
        if !signals.is_wide() {
            return self.arrange(signals, signals.samples(), names, form);
        }
        let exact = (0..signals.count()).flat_map(|signal| {
            let (values, channels) = (signals.values(signal), signals.channels());
            (0..values.len()).map(move |at| values.at(at) + signals.origin(signal, at % channels))
        });
        self.arrange(signals, &exact.collect::<Vec<f64>>(), names, form)
    }

    /// Writes `values`, which have the shape of `signals`.
    fn arrange<T: Value>(
        &self,
        signals: &Signals,
        values: &[T],
        names: Option<&[String]>,
        form: &Form,
    ) -> Result<()> {
        let (count, channels) = (signals.count(), signals.channels());
        let axis = form.channel_axis.or((channels > 1).then_some(ChannelAxis::Columns));
        let shape_of = |signal| match axis {
            None => vec![signals.length(signal)],
            Some(ChannelAxis::Columns) => vec![signals.length(signal), channels],
            Some(ChannelAxis::Rows) => vec![channels, signals.length(signal)],
        };
        let turned = (0..count).flat_map(|signal| {
            let own = &values[signals.range(signal)];
            (0..channels).flat_map(move |channel| own[channel..].iter().step_by(channels))
        });
        let values = match axis {
            Some(ChannelAxis::Rows) => Cow::Owned(turned.copied().collect()),
            _ => Cow::Borrowed(values),
        };
        let each = || (0..count).map(|signal| &values[signals.range(signal)]);
        let is_one = count == 1 && !form.is_batch;
        let is_even = signals.common_length().is_some();
        let header = if axis.is_some() { form.channel_names.as_deref() } else { names };
        match (self.separator(), header) {
            _ if self.format == "npz" && (names.is_some() || !is_even) => self.write(|out| {
                let name = |at: usize| names.map_or(format!("arr_{at}"), |names| names[at].clone());
                write_npz(out, each().enumerate().map(|(at, own)| (name(at), shape_of(at), own)))
            }),
            (Some(separator @ (b',' | b'\t')), Some(header)) if axis.is_none() || is_one => self.write(|out| {
                let mut line = Vec::new();
                csv::WriterBuilder::new().delimiter(separator).from_writer(&mut line).write_record(header)?;
                out.write_all(&line)?;
                match axis {
                    Some(_) => write_rows(out, &values, channels, separator),
                    None => write_columns(out, &each().collect::<Vec<_>>(), separator),
                }
            }),
            (Some(separator), _) if axis.is_none() => {
                self.write(|out| each().try_for_each(|row| write_rows(out, row, row.len(), separator)))
            }
            _ if count == 1 && (is_one || !self.format.starts_with("np")) && (self.format != "bin" || channels == 1) => {
                self.array(&shape_of(0), &values, form.array_name.as_deref())
            }
            _ if is_even && self.format != "bin" && (axis.is_none() || matches!(self.format, "npy" | "npz")) => {
                self.array(&[vec![count], shape_of(0)].concat(), &values, form.array_name.as_deref())
            }
            _ if axis.is_some() => self.refuse("this format cannot hold these signals with their channels; write .npz"),
            _ => self.refuse("this format cannot hold the lengths of these signals; write .csv, .tsv, .txt or .npz"),
        }
    }

    /// `name` is the array's in an archive.
    fn array<T: Value>(&self, shape: &[usize], values: &[T], name: Option<&str>) -> Result<()> {
        self.array_part(shape, values, name, Some(values.len() / shape[shape.len() - 1]))
    }

    /// `.raw` begins with its sizes only if `whole_rows` is given.
    fn array_part<T: Value>(
        &self,
        shape: &[usize],
        values: &[T],
        name: Option<&str>,
        whole_rows: Option<usize>,
    ) -> Result<()> {
        if self.format == "bin" && size_of::<T>() != size_of::<f32>() {
            return self.refuse("float32 cannot hold these values; write .npy or text");
        }
        let cols = shape[shape.len() - 1];
        self.write(|out| match (self.format, self.separator()) {
            (_, Some(separator)) => write_rows(out, values, cols, separator),
            ("bin", _) => out.write_all(bytemuck::cast_slice(values)),
            ("npy", _) => write_npy(out, shape, values),
            ("npz", _) => write_npz(out, [(name.unwrap_or("arr_0").into(), shape.into(), values)]),
            _ => {
                whole_rows.iter().try_for_each(|rows| writeln!(out, "{rows} {cols}"))?;
                write_rows(out, values, cols, b' ')
            }
        })
    }

    fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        if matches!(self.format, "gz" | "zip" | "wav")
            || foreign::for_extension(self.format).is_some()
        {
            let formats = ".npy, .npz, .csv, .tsv, .txt, .bin or .raw";
            return self.refuse(&format!("this format is not written; choose {formats}"));
        }
        Output::write_whole(Some(self.path), write)
    }
}

fn write_npy<T: Value>(out: &mut dyn Write, shape: &[usize], values: &[T]) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
    let mut header = Vec::new();
    let options = npyz::WriteOptions::<T>::new().default_dtype().shape(&shape);
    // npyz takes samples one at a time, so it writes only the header.
    drop(options.writer(&mut header).begin_nd()?);
    out.write_all(&header)?;
    out.write_all(bytemuck::cast_slice(values))
}

/// Each array is its name, its shape and its values.
fn write_npz<'a, T: Value>(
    out: &mut dyn Write,
    arrays: impl IntoIterator<Item = (String, Vec<usize>, &'a [T])>,
) -> io::Result<()> {
    let mut zip = ZipWriter::new_stream(out);
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, shape, values) in arrays {
        zip.start_file(name + ".npy", options.large_file(true))?;
        write_npy(&mut zip, &shape, values)?;
    }
    Ok(zip.finish().map(drop)?)
}

fn write_rows<T: Value>(
    out: &mut dyn Write,
    values: &[T],
    cols: usize,
    separator: u8,
) -> io::Result<()> {
    const RUN: usize = 1 << 14;
    const BATCH: usize = 64 * RUN;
    let format = |first: usize, run: &[T]| {
        let mut text = Vec::with_capacity(12 * run.len());
        let mut col = first % cols;
        for &value in run {
            value.push(&mut text);
            col = if col + 1 == cols { 0 } else { col + 1 };
            text.push(if col == 0 { b'\n' } else { separator });
        }
        text
    };
    for (first, batch) in (0..).step_by(BATCH).zip(values.chunks(BATCH)) {
        let runs = batch.par_chunks(RUN).enumerate();
        let texts: Vec<_> = runs.map(|(index, run)| format(first + index * RUN, run)).collect();
        texts.iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}

fn write_columns<T: Value>(out: &mut dyn Write, columns: &[&[T]], separator: u8) -> io::Result<()> {
    let mut line = Vec::new();
    for row in 0..columns.iter().map(|column| column.len()).max().unwrap_or(0) {
        line.clear();
        for column in columns {
            if let Some(&value) = column.get(row) {
                value.push(&mut line);
            }
            line.push(separator);
        }
        line.pop();
        line.push(b'\n');
        out.write_all(&line)?;
    }
    Ok(())
}
