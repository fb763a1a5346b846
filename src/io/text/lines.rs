//! Text that is still arriving, with a sample on each line.

use std::io::{self, Read};

use super::blocks::{Blocks, Cut, HEAD_BYTES, decoded};
use super::body::{Plan, Tally};
use super::cells::{Cursor, Dialect, Kind, filled_lines, is_comment, is_line_end};
use super::{Text, raw};
use crate::io::input::named;
use crate::io::layout::{self, list};
use crate::io::source::{Format, Source, read_more};
use crate::io::{ChannelAxis, Layout, ReadOptions};
use crate::signals::Exact;
use crate::{Error, Result};

/// A pipe's top is judged by its lines up to this many rows, since matches have to wait for them.
pub const HEAD_ROWS: usize = 3;
/// Or up to this many that start with a word, and so may be an instrument's settings.
const HEAD_LABELLED_ROWS: usize = 32;
const READ_BYTES: usize = 1 << 17;
/// Input with no line ends is refused before it fills the memory.
const LONGEST_LINE: usize = 1 << 20;

pub struct Lines<'a> {
    /// The rest of the head, which comes before `pending`.
    head: Blocks<'a>,
    pending: Vec<u8>,
    reader: Box<dyn Read>,
    plan: Plan,
    tally: Tally,
}

/// What the head of the text shows.
pub enum Start<'a> {
    /// With the notes on it.
    Lines(Box<Lines<'a>>, Vec<String>),
    /// It has an end, and its samples run along its lines. This gives it from its start again.
    Whole(Source<'a>),
}

impl<'a> Lines<'a> {
    /// `is_live` says whether reading on may have to wait.
    pub fn open(source: Source<'a>, is_live: bool, options: &'a ReadOptions) -> Result<Start<'a>> {
        let (name, format, mut reader) = (source.name, source.format, decoded(source));
        let (mut bytes, mut has_more, mut live_head) = (Vec::new(), true, None);
        while has_more && bytes.len() < HEAD_BYTES && live_head.is_none() {
            let most = READ_BYTES.min(HEAD_BYTES - bytes.len());
            has_more = read_more(&mut reader, &mut bytes, most).map_err(Error::io(name))?;
            live_head = is_live.then(|| head_length(&bytes, options)).flatten();
        }
        let is_finite = !has_more || !is_live;
        let is_one_row = options.columns.is_empty()
            && options.channels.is_none()
            && filled_lines(&bytes).nth(options.skip + 1).is_none();
        let runs_along = is_finite && is_one_row
            || options.channels == Some(ChannelAxis::Rows)
            || options.layout == Some(Layout::Raw);
        let blocks = |reader| Blocks::of(name, reader);
        let may_be_raw = format == Format::UnnamedText && live_head.is_none();
        if runs_along
            || may_be_raw && raw::has_header(&blocks(Box::new(io::Cursor::new(bytes.clone())))?)
        {
            let reader = Box::new(io::Cursor::new(bytes).chain(reader));
            let mut source = Source::of(name, reader, None, None, usize::MAX)?;
            source.format = format;
            return Ok(Start::Whole(source));
        }

        let ended = if has_more { ended_lines(&bytes) } else { &bytes };
        let pending = bytes.split_off(live_head.unwrap_or(ended.len()));
        if bytes.is_empty() {
            return Err(Error::in_file(name, too_long(1)));
        }
        let mut text = Text::open(blocks(Box::new(io::Cursor::new(bytes)))?, options)?;
        let picked = text.stream_columns()?;
        let plan = text.column_plan(&picked)?;
        let (tally, notes) = (Tally::at(text.blocks.lines_dropped + 1), named(name, &text.notes));
        let reader = if has_more { reader } else { Box::new(io::empty()) };
        Ok(Start::Lines(Box::new(Self { head: text.blocks, pending, reader, plan, tally }), notes))
    }

    pub fn channels(&self) -> usize {
        self.plan.chosen()
    }

    /// See [`Stream::read`](crate::io::Stream::read).
    pub fn read(&mut self, chunk: &mut Vec<Exact>) -> Result<bool> {
        let name = self.head.name;
        let (bytes, has_more) = match self.head.next(Cut::AtLines)? {
            Some(block) => (block.bytes, true),
            None => self.next_rows()?,
        };
        let parsed = self.plan.parse_lines(bytes, &mut self.tally, chunk);
        parsed.map(|()| has_more).map_err(|cause| Error::in_file(name, cause))
    }

    /// Waits for rows that have ended, and says whether there may be more.
    fn next_rows(&mut self) -> Result<(Vec<u8>, bool)> {
        let (name, pending) = (self.head.name, &mut self.pending);
        let (mut length, mut has_more) = (whole_rows(pending, self.plan.dialect), true);
        if length == 0 {
            let most = READ_BYTES.min(LONGEST_LINE.saturating_sub(pending.len()));
            if most == 0 {
                return Err(Error::in_file(name, too_long(self.tally.line)));
            }
            has_more = read_more(&mut self.reader, pending, most).map_err(Error::io(name))?;
            length = if has_more { whole_rows(pending, self.plan.dialect) } else { pending.len() };
        }
        let rest = pending.split_off(length);
        Ok((std::mem::replace(pending, rest), has_more))
    }
}

impl Text<'_> {
    /// The columns that are the channels of a stream.
    fn stream_columns(&self) -> Result<Vec<usize>> {
        let (head, options) = (&self.head, self.options);
        let shape = (head.rows.len(), head.width());
        let picked = match (shape.1, head.names.len()) {
            (1, 0) => None,
            _ => layout::pick_columns(self.blocks.name, &head.names, shape, options)?,
        };
        let columns = match picked {
            Some(picked) => picked,
            None if shape.1 == 1 => vec![0],
            None if options.channels.is_some() => {
                self.check_every_column_is_signal(&head.filled_columns())?;
                head.filled_columns()
            }
            None => head.filled_columns(),
        };
        if columns.len() == 1 || options.channels.is_some() && !columns.is_empty() {
            return Ok(columns);
        }
        let names =
            if head.names.is_empty() { String::new() } else { format!(" ({})", list(&head.names)) };
        Err(self.refusal(format_args!(
            "a stream has one sample on each line, and this has {} columns{names}. Pick one with \
             --column, or pass --channels if they are its channels",
            columns.len()
        )))
    }
}

/// The lines of `text` that have ended. A last CR may be the start of a longer line end.
fn ended_lines(text: &[u8]) -> &[u8] {
    let sure = text.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1);
    &text[..text[..sure].iter().rposition(|&byte| is_line_end(byte)).map_or(0, |end| end + 1)]
}

/// How much of `text` is rows that have ended. A quoted cell may go on in the next line.
fn whole_rows(text: &[u8], dialect: Dialect) -> usize {
    let text = ended_lines(text);
    if !text.contains(&b'"') {
        return text.len();
    }
    let mut cursor = Cursor::new(text, dialect);
    while !cursor.rest.is_empty() {
        let start = text.len() - cursor.rest.len();
        if cursor.ends_line() {
            continue;
        } else if is_comment(cursor.rest) {
            cursor.whole_line();
        } else if cursor.cells().is_none() {
            return start;
        }
    }
    text.len()
}

/// Where the lines that the top of a pipe is judged by end, if `text` has them all.
fn head_length(text: &[u8], options: &ReadOptions) -> Option<usize> {
    let text = ended_lines(text);
    let (mut cursor, mut rows, mut plain_rows) = (Cursor::new(text, Dialect::default()), 0, 0);
    let (mut is_header, mut is_quoted) = (options.header == Some(true), false);
    while is_quoted || plain_rows < HEAD_ROWS && rows < HEAD_LABELLED_ROWS {
        if cursor.rest.is_empty() {
            return None;
        }
        let (is_skipped, line) = (cursor.line < options.skip, cursor.whole_line().trim_ascii());
        if is_skipped || line.is_empty() || is_comment(line) || std::mem::take(&mut is_header) {
            continue;
        }
        let mut kinds = line
            .split(|it| b",;| \t\"".contains(it))
            .filter(|it| !it.is_empty())
            .map(Kind::of)
            .peekable();
        let is_plain = kinds.peek() != Some(&Kind::Word) || options.header.is_some();
        if kinds.any(|kind| kind == Kind::Number) {
            (rows, plain_rows) = (rows + 1, plain_rows + usize::from(is_plain));
        }
        // One stray quote must not hold the stream up for long.
        is_quoted ^= line.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        is_quoted &= rows < HEAD_LABELLED_ROWS;
    }
    Some(text.len() - cursor.rest.len())
}

fn too_long(line: usize) -> String {
    format!(
        "line {line} has no end within {LONGEST_LINE} bytes, or an open quote; a stream has one \
         sample on each line"
    )
}
