//! Cuts a stream of text into blocks that can be parsed side by side.

use std::{io::Read, path::Path};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;

use crate::io::source::Source;
use crate::{Error, Result};

const BLOCK_BYTES: usize = 1 << 17;
/// Titles, the header and the start of the numbers must lie within this much text.
const HEAD_BYTES: usize = 1 << 20;

/// Where a block may end.
#[derive(Clone, Copy)]
pub enum Cut {
    AtLines,
    /// Also at this separator (`None` is white space), as one line may hold 1e9 samples.
    AtCells(Option<u8>),
}

pub struct Block {
    pub bytes: Vec<u8>,
    /// The number in the file, from 1, of the line on which the block starts.
    pub first_line: usize,
    /// Whether the block before ended in the middle of that line.
    pub continues_line: bool,
}

impl Block {
    /// The number of the line that follows `text_before` in this block.
    pub fn line_after(&self, text_before: &str) -> usize {
        self.first_line + count_lines(text_before.as_bytes())
    }
}

pub struct Blocks<'a> {
    pub name: &'a Path,
    reader: Box<dyn Read>,
    pending: Vec<u8>,
    is_drained: bool,
    line: usize,
    is_mid_line: bool,
}

impl<'a> Blocks<'a> {
    pub fn open(source: Source<'a>) -> Result<Self> {
        let name = source.name;
        let reader = DecodeReaderBytesBuilder::new().strip_bom(true).build(source.into_reader());
        let (reader, pending) = (Box::new(reader), Vec::new());
        let mut blocks =
            Self { name, reader, pending, is_drained: false, line: 1, is_mid_line: false };
        blocks.fill(HEAD_BYTES)?;
        Ok(blocks)
    }

    /// The text that has been read ahead, and whether that is all there is.
    pub fn head(&self) -> (&[u8], bool) {
        (&self.pending, self.is_drained)
    }

    /// Drops the first `count` pieces of the head, as [`lines`] cuts it.
    pub fn skip_lines(&mut self, count: usize) {
        let pieces = self.pending.split_inclusive(|&byte| is_line_end(byte)).take(count);
        let mut length: usize = pieces.map(<[u8]>::len).sum();
        length += usize::from(length > 0 && self.pending[length - 1..].starts_with(b"\r\n"));
        self.take(length, false);
    }

    /// Runs `parse` on the blocks in parallel, and `merge` on its results in order.
    pub fn parse<T: Send>(
        mut self,
        cut: Cut,
        parse: impl Fn(&Block) -> T + Sync,
        mut merge: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let batch_size = 8 * rayon::current_num_threads().min(32);
        loop {
            let blocks = std::iter::from_fn(|| self.next(cut).transpose()).take(batch_size);
            let batch = blocks.collect::<Result<Vec<Block>>>()?;
            if batch.is_empty() {
                return Ok(());
            }
            let parsed: Vec<T> = batch.par_iter().map(&parse).collect();
            parsed.into_iter().try_for_each(&mut merge)?;
        }
    }

    pub fn next(&mut self, cut: Cut) -> Result<Option<Block>> {
        let mut size = BLOCK_BYTES;
        loop {
            self.fill(size + 1)?;
            if self.pending.len() <= size {
                let length = self.pending.len();
                return Ok((length > 0).then(|| self.take(length, false)));
            }
            let window = &self.pending[..size];
            if let Some(end) = last_line_end(window) {
                let is_crlf = self.pending[end..].starts_with(b"\r\n");
                return Ok(Some(self.take(end + 1 + usize::from(is_crlf), false)));
            }
            if let Cut::AtCells(separator) = cut
                && let Some(end) = last_cell_end(window, separator)
            {
                return Ok(Some(self.take(end + 1, true)));
            }
            size *= 2;
        }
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

    fn take(&mut self, length: usize, ends_mid_line: bool) -> Block {
        let bytes = self.pending[..length].to_vec();
        self.pending.drain(..length);
        let block = Block { bytes, first_line: self.line, continues_line: self.is_mid_line };
        self.line += count_lines(&block.bytes);
        self.is_mid_line = ends_mid_line;
        block
    }
}

/// The pieces of `text` between CRs and LFs. The empty piece inside a CRLF passes as a blank line.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    text.as_bytes().split(|&byte| is_line_end(byte)).map(move |line| {
        let line = &text[start..start + line.len()];
        start += line.len() + 1;
        line
    })
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

pub fn count(text: &[u8], wanted: u8) -> usize {
    // Sums of one byte are vectorized best.
    let in_run = |run: &[u8]| run.iter().map(|&byte| u8::from(byte == wanted)).sum::<u8>();
    text.chunks(128).map(|run| usize::from(in_run(run))).sum()
}

fn count_lines(text: &[u8]) -> usize {
    count(text, b'\n').max(count(text, b'\r'))
}

/// The last line end outside quotes or, after a stray quote, the last of all.
fn last_line_end(text: &[u8]) -> Option<usize> {
    if count_lines(text) == 0 {
        return None;
    }
    let mut is_quoted = count(text, b'"') % 2 == 1;
    let outside_quotes = text.iter().rposition(|&byte| {
        is_quoted ^= byte == b'"';
        is_line_end(byte) && !is_quoted
    });
    outside_quotes.or_else(|| text.iter().rposition(|&byte| is_line_end(byte)))
}

/// The last separator that comes straight after a number, unless the line is a comment.
fn last_cell_end(text: &[u8], separator: Option<u8>) -> Option<usize> {
    let is_separator = |byte: u8| separator.map_or(byte.is_ascii_whitespace(), |it| it == byte);
    if text.starts_with(b"#") || separator == Some(b',') && text.contains(&b'"') {
        return None;
    }
    text.windows(2)
        .rposition(|pair| pair[0].is_ascii_digit() && is_separator(pair[1]))
        .map(|at| at + 1)
}
