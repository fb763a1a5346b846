//! Tells a batch of signals from a table of time and value, and finds columns.

use std::path::Path;

use super::{ReadOptions, may_be_channels};
use crate::{Error, Result, Signals};

/// Random values are in order for this long once in 40,320 times.
pub(super) const LONG_RUN: usize = 8;

/// Whether a header calls a column a time or a row number.
pub(super) fn is_time_name(name: &str) -> bool {
    const NAMES: [&str; 12] = [
        "t",
        "time",
        "times",
        "timestamp",
        "date",
        "datetime",
        "seconds",
        "elapsed",
        "epoch",
        "index",
        "idx",
        "unnamed",
    ];
    let word = name.split([' ', '_', '(', '[', '/', ':']).next().unwrap_or(name);
    NAMES.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// Whether `values` run one way, as times do, too steadily for that to be chance.
/// With `is_suspect`, any rise is enough.
pub(super) fn counts_like_time(values: impl Iterator<Item = f64>, is_suspect: bool) -> bool {
    let (mut rises, mut falls, mut last) = (0, 0, None);
    for value in values.filter(|value| !value.is_nan()) {
        rises += usize::from(last.is_some_and(|last| value > last));
        falls += usize::from(last.is_some_and(|last| value < last));
        if rises > 0 && falls > 0 {
            return false;
        }
        last = Some(value);
    }
    // Seconds since 1970 may all have been rounded to one float32.
    let is_clock = falls == 0 && last.is_some_and(|last| last > 1e9);
    rises + falls + 1 >= LONG_RUN || is_suspect && (rises > 0 || is_clock)
}

/// Refuses a table without a header if `values`, its column `index`, count like time.
pub(super) fn refuse_time(
    name: &Path,
    index: usize,
    values: impl Iterator<Item = f64>,
    is_suspect: bool,
) -> Result<()> {
    if counts_like_time(values, is_suspect) {
        return Err(ambiguous(name, &format!("column {index} runs one way, as time does")));
    }
    Ok(())
}

/// Refuses a table of `count` rows without a header if `top`, the first of them, may be samples.
pub(super) fn refuse_channels(name: &Path, top: &Signals, count: usize) -> Result<()> {
    if may_be_channels(top) {
        let width = top.length(0);
        let reason = format!(
            "it may be one signal with {width} channels, or {count} signals of {width} samples"
        );
        return Err(ambiguous(name, &reason));
    }
    Ok(())
}

/// The error for a table that could be read in several ways.
pub(super) fn ambiguous(name: &Path, reason: &str) -> Error {
    Error::in_file(
        name,
        format_args!(
            "{reason}. Pick the signal with --column NAME or --column NUMBER (from 0). If the \
             columns are the channels of one signal, pass --channels; if every row or column is \
             a signal, pass --layout rows or --layout columns"
        ),
    )
}

/// The column called `wanted`, in any case unless one matches exactly.
pub(super) fn find_name(name: &Path, names: &[String], wanted: &str) -> Result<Option<usize>> {
    let exact = names.iter().any(|other| other == wanted);
    let mut found = (0..names.len()).filter(|&index| {
        if exact { names[index] == wanted } else { names[index].eq_ignore_ascii_case(wanted) }
    });
    match (found.next(), found.next()) {
        (Some(first), Some(second)) => Err(Error::in_file(
            name,
            format_args!("columns {first} and {second} (from 0) are both called {wanted:?}"),
        )),
        (first, _) => Ok(first),
    }
}

/// The indices of the columns that `options` picks from a table of at least `rows` rows, if any.
pub(super) fn pick_columns(
    name: &Path,
    names: &[String],
    (rows, width): (usize, usize),
    options: &ReadOptions,
) -> Result<Option<Vec<usize>>> {
    let is_batch = options.columns_are_optional && names.is_empty() && width > rows;
    let mut picked = Vec::new();
    for wanted in &options.columns {
        let number = wanted.parse().ok().filter(|&number| number < width && !is_batch);
        match find_name(name, names, wanted)?.or(number) {
            Some(index) => picked.push(index),
            None if options.columns_are_optional => return Ok(None),
            None => {
                let no_header = "no header was found; pass --header if the first line is one";
                let names = if names.is_empty() { no_header.into() } else { list(names) };
                let cause =
                    format!("no column {wanted:?}; it has {width}, numbered from 0: {names}");
                return Err(Error::in_file(name, cause));
            }
        }
    }
    Ok((!picked.is_empty()).then_some(picked))
}

/// The first few names, for a message.
pub(super) fn list(names: &[String]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<String> = names.iter().take(SHOWN).map(|name| excerpt(name)).collect();
    shown.join(", ") + if names.len() > SHOWN { ", ..." } else { "" }
}

/// The start of a user's text, quoted and escaped for a message.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
