//! Cuts a stream of text into blocks that can be parsed side by side.

use std::{io::Read, path::Path};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::cells::{Cursor, Dialect, is_line_end};
use crate::io::source::Source;
use crate::{Error, Result};

const BLOCK_BYTES: usize = 1 << 17;
/// Titles, the header and the start of the numbers must lie within this much text.
pub const HEAD_BYTES: usize = 1 << 20;

/// Where a block may end.
#[derive(Clone, Copy)]
pub enum Cut {
    AtLines,
    /// Also at this separator (`None` is white space), as one line may hold 1e9 samples.
    AtCells(Option<u8>),
}

pub struct Block {
    pub bytes: Vec<u8>,
    /// Whether the block before ended in the middle of a line.
    pub continues_line: bool,
}

pub struct Blocks<'a> {
    pub name: &'a Path,
    /// How many lines were dropped before the first block.
    pub lines_dropped: usize,
    reader: Box<dyn Read>,
    pending: Vec<u8>,
    is_drained: bool,
    is_mid_line: bool,
}

impl<'a> Blocks<'a> {
    pub fn open(source: Source<'a>) -> Result<Self> {
        Self::of(source.name, decoded(source))
    }

    pub fn of(name: &'a Path, reader: Box<dyn Read>) -> Result<Self> {
        let pending = Vec::new();
        let mut blocks =
            Self { name, lines_dropped: 0, reader, pending, is_drained: false, is_mid_line: false };
        blocks.fill(HEAD_BYTES)?;
        if blocks.pending.iter().take(4096).any(|byte| matches!(byte, 0..=8 | 14..=25)) {
            return Err(Error::in_file(
                name,
                "it is not text. For headerless binary, give the sample type with --dtype, such as \
                 --dtype int16; save text as UTF-8",
            ));
        }
        Ok(blocks)
    }

    /// The whole cells that have been read ahead, and whether that is all there is.
    pub fn head(&self) -> (&[u8], bool) {
        let last = self.pending.iter().rposition(|byte| b",;| \t\r\n".contains(byte));
        let length = last.filter(|_| !self.is_drained).unwrap_or(self.pending.len());
        (&self.pending[..length], self.is_drained)
    }

    /// Drops lines until `count` are gone in all, or the text ends.
    pub fn drop_lines(&mut self, count: usize) -> Result<()> {
        while self.lines_dropped < count
            && let Some(block) = self.next(Cut::AtLines)?
        {
            let mut cursor = Cursor::new(&block.bytes, Dialect::default());
            while self.lines_dropped < count && !cursor.rest.is_empty() {
                cursor.whole_line();
                self.lines_dropped += 1;
            }
            self.pending.splice(..0, cursor.rest.iter().copied());
        }
        self.fill(HEAD_BYTES)
    }

    pub fn next(&mut self, cut: Cut) -> Result<Option<Block>> {
        let mut size = BLOCK_BYTES;
        let (length, ends_mid_line) = loop {
            // Two bytes more show whether a CR is the start of a longer line end.
            self.fill(size + 2)?;
            if self.pending.len() < size + 2 {
                break (self.pending.len(), false);
            }
            let window = &self.pending[..size];
            if let Some(end) = last_line_end(window) {
                let mut cursor = Cursor::new(&self.pending[end..], Dialect::default());
                cursor.ends_line();
                break (self.pending.len() - cursor.rest.len(), false);
            }
            if let Cut::AtCells(separator) = cut
                && let Some(end) = last_cell_end(window, separator)
            {
                break (end + 1, true);
            }
            size *= 2;
        };
        let rest = self.pending.split_off(length);
        let bytes = std::mem::replace(&mut self.pending, rest);
        let continues_line = std::mem::replace(&mut self.is_mid_line, ends_mid_line);
        Ok((length > 0).then_some(Block { bytes, continues_line }))
    }

    fn fill(&mut self, size: usize) -> Result<()> {
        let missing = size.saturating_sub(self.pending.len());
        if !self.is_drained {
            self.pending.reserve(missing);
            let read = self.reader.by_ref().take(missing as u64).read_to_end(&mut self.pending);
            self.is_drained = read.map_err(Error::io(self.name))? < missing;
        }
        Ok(())
    }
}

/// The text as UTF-8, without a byte order mark.
pub fn decoded(source: Source) -> Box<dyn Read> {
    Box::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(source.into_reader()))
}

/// The last line end outside quotes or, after a stray quote, the last of all.
fn last_line_end(text: &[u8]) -> Option<usize> {
    if !text.contains(&b'\n') && !text.contains(&b'\r') {
        return None;
    }
    let mut is_quoted = text.iter().fold(false, |is_odd, &byte| is_odd ^ (byte == b'"'));
    let outside_quotes = text.iter().rposition(|&byte| {
        is_quoted ^= byte == b'"';
        is_line_end(byte) && !is_quoted
    });
    outside_quotes.or_else(|| text.iter().rposition(|&byte| is_line_end(byte)))
}

/// The last separator that comes straight after a number, unless the line is a comment.
fn last_cell_end(text: &[u8], separator: Option<u8>) -> Option<usize> {
    let is_separator = |byte: u8| separator.map_or(byte.is_ascii_whitespace(), |it| it == byte);
    if text.trim_ascii_start().starts_with(b"#") || separator == Some(b',') && text.contains(&b'"')
    {
        return None;
    }
    let ends_number = |pair: &[u8]| pair[0].is_ascii_digit() && is_separator(pair[1]);
    text.windows(2).rposition(ends_number).map(|at| at + 1)
}
