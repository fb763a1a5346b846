//! Reads input that a producer is still writing.
//!
//! How much is looked at before a choice is made depends on the bytes alone, never on when they come.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use super::Dtype;
use super::source::{Source, read_more};
use super::text::{HEAD_ROWS, is_line_end};
use crate::{Error, Result};

/// The format is judged by at most this many bytes. An EDF header shows itself within them.
const MOST_TELLING_BYTES: usize = 256;
/// The marks of binary formats end within this many bytes.
const MARK_BYTES: usize = 12;

/// Opens `path`, or standard input for `-`.
pub(super) fn open(path: &Path) -> Result<Box<dyn Read>> {
    Ok(match path == Path::new("-") {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).map_err(Error::io(path))?),
    })
}

/// Waits until the format of `input` shows. `None` if it is empty.
pub(super) fn source(
    name: &Path,
    input: Box<dyn Read>,
    dtype: Option<Dtype>,
) -> Result<Option<Source<'_>>> {
    let (mut reader, mut start) = (BufReader::new(input), Vec::new());
    while !shows_format(&start, dtype.is_some())
        && read_more(&mut reader, &mut start, 1).map_err(Error::io(name))?
    {}
    let length = start.len();
    let reader = Box::new(Cursor::new(start).chain(reader));
    (length > 0).then(|| Source::of(name, reader, None, dtype, length)).transpose()
}

fn shows_format(start: &[u8], may_be_samples: bool) -> bool {
    let lines = start.windows(2).filter(|it| !is_line_end(it[0]) && is_line_end(it[1])).count();
    let is_binary = start.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
        || str::from_utf8(start).is_err_and(|fault| fault.error_len().is_some());
    // NumPy's mark, WAV's, zip's and most others have a capital as their second byte.
    let may_be_mark = start.len() < MARK_BYTES && start.get(1).is_none_or(u8::is_ascii_uppercase);
    start.len() == MOST_TELLING_BYTES
        || lines == HEAD_ROWS
        || may_be_samples && is_binary && !may_be_mark
}
