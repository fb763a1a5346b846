//! Text that is still arriving, with a sample on each line.

use std::cell::Cell;
use std::io::{self, Cursor, Read};

use super::blocks::{Blocks, Cut, HEAD_BYTES, decoded, last_line_end};
use super::body::{Plan, Tally};
use super::cells::{Kind, filled_lines};
use super::{Text, raw};
use crate::io::input::named;
use crate::io::layout::{self, list};
use crate::io::pipe::read_more;
use crate::io::source::{Format, Source};
use crate::io::{ChannelAxis, Layout, ReadOptions};
use crate::signals::Exact;
use crate::{Error, Result};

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
    /// `is_dry` says whether reading on may have to wait. A file has none.
    pub fn open(
        source: Source<'a>,
        is_dry: Option<&Cell<bool>>,
        options: &'a ReadOptions,
    ) -> Result<Start<'a>> {
        let (name, format, mut reader) = (source.name, source.format, decoded(source));
        let (mut bytes, mut has_more) = (Vec::new(), true);
        let is_enough = |bytes: &[u8]| {
            is_dry.is_some_and(Cell::get) && has_row(&bytes[..whole_lines(bytes)], options)
        };
        while has_more && bytes.len() < HEAD_BYTES && !is_enough(&bytes) {
            has_more = read_more(&mut reader, &mut bytes, READ_BYTES).map_err(Error::io(name))?;
        }
        let is_finite = !has_more || is_dry.is_none();
        let is_one_row = options.columns.is_empty()
            && options.channels.is_none()
            && filled_lines(&bytes).nth(options.skip + 1).is_none();
        let runs_along = is_finite && (is_one_row || options.channels == Some(ChannelAxis::Rows))
            || options.layout == Some(Layout::Raw);
        let blocks = |reader| Blocks::of(name, reader);
        let may_be_raw = format == Format::UnnamedText && (is_finite || bytes.len() >= HEAD_BYTES);
        if runs_along
            || may_be_raw && raw::has_header(&blocks(Box::new(Cursor::new(bytes.clone())))?)
        {
            let reader = Box::new(Cursor::new(bytes).chain(reader));
            let mut source = Source::of(name, reader, None, None, usize::MAX)?;
            source.format = format;
            return Ok(Start::Whole(source));
        }

        let pending = bytes.split_off(if has_more { whole_lines(&bytes) } else { bytes.len() });
        if bytes.is_empty() {
            return Err(Error::in_file(name, too_long(1)));
        }
        let mut text = Text::open(blocks(Box::new(Cursor::new(bytes)))?, options)?;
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
            None if self.pending.len() > LONGEST_LINE => {
                return Err(Error::in_file(name, too_long(self.tally.line)));
            }
            None => {
                let has_more = read_more(&mut self.reader, &mut self.pending, READ_BYTES);
                let has_more = has_more.map_err(Error::io(name))?;
                let length = if has_more { whole_lines(&self.pending) } else { self.pending.len() };
                let rest = self.pending.split_off(length);
                (std::mem::replace(&mut self.pending, rest), has_more)
            }
        };
        let parsed = self.plan.parse_lines(bytes, &mut self.tally, chunk);
        parsed.map(|()| has_more).map_err(|cause| Error::in_file(name, cause))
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

/// How much of `text` is lines that have ended. A last CR may be the start of a longer line end.
fn whole_lines(text: &[u8]) -> usize {
    let sure = text.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1);
    last_line_end(&text[..sure]).map_or(0, |end| end + 1)
}

/// Whether `text` has a number below the lines that are known to hold no sample.
fn has_row(text: &[u8], options: &ReadOptions) -> bool {
    let top = options.skip + usize::from(options.header == Some(true));
    let mut cells =
        filled_lines(text).skip(top).flat_map(|line| line.split(|it| b",;| \t".contains(it)));
    cells.any(|cell| Kind::of(cell) == Kind::Number)
}

fn too_long(line: usize) -> String {
    format!(
        "line {line} has no end within {LONGEST_LINE} bytes; a stream has one sample on each line"
    )
}
