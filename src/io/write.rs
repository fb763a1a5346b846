//! Writes signals and matrices in the format that the file's extension names.

use std::io::{self, Write};
use std::path::Path;

use npyz::WriterBuilder;
use rayon::prelude::*;
use serde_json::ser::{CompactFormatter, Formatter};

use super::source::extension;
use super::{Input, Output};
use crate::{Error, Result, Signals};

/// Appends `value` with the fewest digits that read back exactly.
pub fn push_float(text: &mut Vec<u8>, value: f32) {
    // serde_json's formatter is several times as fast as `Display`, and uses exponents.
    let written = if value.is_finite() {
        CompactFormatter.write_f32(text, value)
    } else {
        write!(text, "{value}")
    };
    written.expect("a Vec takes every write");
    if text.ends_with(b".0") {
        text.truncate(text.len() - 2);
    }
}

/// Writes `rows` x `cols` values, given row after row, whole or not at all.
///
/// The extension picks the format: `.npy`, `.csv`, `.tsv`, `.txt`, `.bin` (bare float32) or, for
/// any other, `.raw`. The path `-` is standard output.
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
        let cause = format!("{} values do not make a matrix of {rows} × {cols}", values.len());
        return Err(Error::in_file(path, cause));
    }
    if unit != 1.0 && extension(path) == "bin" {
        return Err(Error::in_file(path, "float32 cannot hold these values; write .npy or text"));
    }
    write_array(path, &[rows, cols], values, unit)
}

/// Writes `signals`, which were made from those of `input`, with its names and its channel axis.
///
/// `path` may be the input's own file, unless that would lose something or change its format.
pub(crate) fn write_like(path: &Path, signals: &Signals, input: &Input) -> Result<()> {
    write_signals(path, signals, input.names.as_deref())
}

/// Writes signals so that [`read`](super::read) gives them back, in the formats of
/// [`write_matrix`]. Only `.csv`, `.tsv` and `.txt` hold mixed lengths, and the first two `names`.
pub fn write_signals(path: &Path, signals: &Signals, names: Option<&[String]>) -> Result<()> {
    let (count, length) = (signals.count(), signals.get(0).len());
    let extension = extension(path);
    match (separator(&extension), names) {
        (Some(separator @ (b',' | b'\t')), Some(names)) => {
            Output::write_whole(Some(path), |out| write_columns(out, signals, names, separator))
        }
        (Some(separator), _) => Output::write_whole(Some(path), |out| {
            signals.iter().try_for_each(|row| write_rows(out, row, 1.0, row.len(), separator))
        }),
        _ if count == 1 => write_array(path, &[length], signals.samples(), 1.0),
        _ if extension != "bin" && signals.iter().all(|signal| signal.len() == length) => {
            write_matrix(path, count, length, signals.samples())
        }
        _ => Err(Error::in_file(
            path,
            "this format cannot hold the lengths of these signals; write .csv, .tsv or .txt",
        )),
    }
}

fn separator(extension: &str) -> Option<u8> {
    match extension {
        "csv" => Some(b','),
        "tsv" => Some(b'\t'),
        "txt" => Some(b' '),
        _ => None,
    }
}

/// `shape` is `[cols]` or `[rows, cols]`.
fn write_array(path: &Path, shape: &[usize], values: &[f32], unit: f64) -> Result<()> {
    let cols = shape[shape.len() - 1];
    let extension = extension(path);
    Output::write_whole(Some(path), |out| match (extension.as_str(), separator(&extension)) {
        (_, Some(separator)) => write_rows(out, values, unit, cols, separator),
        ("bin", _) => out.write_all(bytemuck::cast_slice(values)),
        ("npy", _) => {
            let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
            let mut header = Vec::new();
            if unit != 1.0 {
                let options = npyz::WriteOptions::<f64>::new().default_dtype().shape(&shape);
                let mut writer = options.writer(out).begin_nd()?;
                writer.extend(values.iter().map(|&value| f64::from(value) * unit))?;
                return writer.finish();
            }
            let options = npyz::WriteOptions::<f32>::new().default_dtype().shape(&shape);
            // npyz takes samples one at a time, so it writes only the header.
            drop(options.writer(&mut header).begin_nd()?);
            out.write_all(&header)?;
            out.write_all(bytemuck::cast_slice(values))
        }
        _ => {
            writeln!(out, "{} {cols}", values.len() / cols.max(1))?;
            write_rows(out, values, unit, cols, b' ')
        }
    })
}

fn write_rows(
    out: &mut dyn Write,
    values: &[f32],
    unit: f64,
    cols: usize,
    separator: u8,
) -> io::Result<()> {
    const RUN: usize = 1 << 14;
    const BATCH: usize = 64 * RUN;
    let format = |first: usize, run: &[f32]| {
        let mut text = Vec::with_capacity(12 * run.len());
        let mut col = first % cols;
        for &value in run {
            if unit == 1.0 {
                push_float(&mut text, value);
            } else {
                write!(text, "{:e}", f64::from(value) * unit).expect("a Vec takes every write");
            }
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

fn write_columns(
    out: &mut dyn Write,
    signals: &Signals,
    names: &[String],
    separator: u8,
) -> io::Result<()> {
    let mut line = Vec::new();
    csv::WriterBuilder::new().delimiter(separator).from_writer(&mut line).write_record(names)?;
    out.write_all(&line)?;
    let columns: Vec<&[f32]> = signals.iter().collect();
    for row in 0..columns.iter().map(|column| column.len()).max().unwrap_or(0) {
        line.clear();
        for column in &columns {
            if let Some(&value) = column.get(row) {
                push_float(&mut line, value);
            }
            line.push(separator);
        }
        line.pop();
        line.push(b'\n');
        out.write_all(&line)?;
    }
    Ok(())
}
