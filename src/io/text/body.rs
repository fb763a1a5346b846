//! Parses the numbers below the top of a file, on all threads.

use std::mem::take;

use rayon::prelude::*;

use super::LONG_INTEGER;
use super::blocks::{Block, Blocks, Cut};
use super::cells::{Cursor, Dialect, Kind, is_comment, text, unquote};
use crate::io::layout::excerpt;
use crate::io::numbers::Numbers;
use crate::signals::Exact;
use crate::{Error, Result};

/// What is taken from each line.
#[derive(Default)]
pub struct Plan {
    pub dialect: Dialect,
    /// For each column of a table, its place among the chosen ones. Empty if lines are rows of any
    /// length, and every cell is taken.
    pub slots: Vec<Option<usize>>,
    pub blanks: Blanks,
    /// Whether rows of nothing but separators are dropped.
    pub skips_empty_rows: bool,
    /// Whether rows start with words. If not, one that does is a footer.
    pub is_labelled: bool,
    /// Whether only the values matter, and not how many each line has.
    pub is_vector: bool,
}

/// What blank lines are.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Blanks {
    #[default]
    Nothing,
    Gaps,
    /// An error, unless so many stand before the first row, and so many before each other.
    Spacing([usize; 2]),
}

/// The numbers of a file.
#[derive(Default)]
pub struct Body {
    /// Row after row.
    pub numbers: Numbers,
    /// The length of each row or, for a table, of each chosen column up to its last filled cell.
    pub lengths: Vec<usize>,
    pub has_comments: bool,
}

/// The numbers of one block.
#[derive(Default)]
struct Piece {
    values: Vec<f64>,
    /// What float64 rounded off long integers, by their index.
    remainders: Vec<(usize, f32)>,
    lengths: Vec<usize>,
    rows: usize,
    lines: usize,
    /// The line of the first row, and how many blank lines come before it.
    lead: Option<(usize, usize)>,
    /// How many blank lines there are since the last row.
    blanks: usize,
    has_comments: bool,
}

/// What is wrong in a block: its line there and its cell, both from 0, and the cause.
type Fault = (usize, Option<usize>, String);

/// How far the blocks so far have got.
pub struct Tally {
    /// The number of the next line.
    pub line: usize,
    rows: usize,
    /// How many blank lines there are since the last row.
    blanks: usize,
}

impl Tally {
    pub fn at(line: usize) -> Self {
        Self { line, rows: 0, blanks: 0 }
    }

    /// A fault in the next block, whose first line has had `before` cells already.
    fn explain(&self, (within, cell, cause): Fault, before: usize) -> String {
        let before = if within == 0 { before } else { 0 };
        let cell = cell.map(|cell| format!(", value {}", cell + before + 1));
        format!("line {}{}: {cause}", self.line + within, cell.unwrap_or_default())
    }

    fn add(&mut self, piece: &Piece, blanks: Blanks) -> Result<(), String> {
        if let (Some((within, lead)), Blanks::Spacing([first, others])) = (piece.lead, blanks) {
            let found = take(&mut self.blanks) + lead;
            if found != if self.rows == 0 { first } else { others } {
                return Err(format!("line {}: {UNEVEN_BLANKS}", self.line + within - found));
            }
        }
        self.rows += piece.rows;
        self.line += piece.lines;
        self.blanks += piece.blanks;
        Ok(())
    }
}

impl Plan {
    /// How many columns it takes; 0 if lines are rows of any length.
    pub fn chosen(&self) -> usize {
        self.slots.iter().flatten().count()
    }

    /// Puts the values of whole lines in `values`: after an error, those of the lines before it.
    pub fn parse_lines(
        &self,
        bytes: Vec<u8>,
        tally: &mut Tally,
        values: &mut Vec<Exact>,
    ) -> Result<(), String> {
        let (mut block, mut outcome) = (Block { bytes, continues_line: false }, Ok(()));
        let piece = loop {
            match self.parse_block(&block, self.chosen()) {
                Ok(piece) => break piece,
                Err(fault) => {
                    let mut cursor = Cursor::new(&block.bytes, self.dialect);
                    (0..fault.0).for_each(|_| _ = cursor.whole_line());
                    block.bytes.truncate(block.bytes.len() - cursor.rest.len().max(1));
                    outcome = Err(tally.explain(fault, 0));
                }
            }
        };
        tally.add(&piece, self.blanks)?;
        *values = piece.values.iter().map(|&nearest| Exact { nearest, remainder: 0.0 }).collect();
        piece.remainders.iter().for_each(|&(at, rest)| values[at].remainder = rest.into());
        outcome
    }

    /// Parses the blocks, after `edit` has seen each in turn.
    pub fn parse(
        &self,
        blocks: &mut Blocks,
        cut: Cut,
        mut edit: impl FnMut(&mut Block),
    ) -> Result<Body> {
        let chosen = self.chosen();
        let mut body = Body { lengths: vec![0; chosen], ..Body::default() };
        let (name, mut tally) = (blocks.name, Tally::at(blocks.lines_dropped + 1));
        let mut merge = |continues_line: bool, piece: Result<Piece, Fault>| {
            let before = body.lengths.last().copied().filter(|_| continues_line);
            let piece = piece.map_err(|fault| tally.explain(fault, before.unwrap_or(0)))?;
            let rows = tally.rows;
            tally.add(&piece, self.blanks)?;
            if chosen > 0 {
                let ends = body.lengths.iter_mut().zip(&piece.lengths).filter(|end| *end.1 > 0);
                ends.for_each(|(all, own)| *all = rows + own);
            } else if !self.is_vector {
                let mut lengths = piece.lengths.iter();
                if continues_line && let Some(last) = body.lengths.last_mut() {
                    *last += lengths.next().unwrap_or(&0);
                }
                body.lengths.extend(lengths);
            }
            body.has_comments |= piece.has_comments;
            body.numbers.append(&piece.values, &piece.remainders)
        };

        // One thread reads the next batch and merges the last while the others parse.
        let batch_size = 8 * rayon::current_num_threads().min(32);
        let (mut batch, mut parsed) = (Vec::<Block>::new(), Vec::new());
        loop {
            let (ready, mut next) = (take(&mut parsed), Vec::new());
            let parse = |block: &Block| (block.continues_line, self.parse_block(block, chosen));
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| parsed = batch.par_iter().map(parse).collect());
                for (continues_line, piece) in ready {
                    merge(continues_line, piece).map_err(|cause| Error::in_file(name, cause))?;
                }
                while next.len() < batch_size
                    && let Some(mut block) = blocks.next(cut)?
                {
                    edit(&mut block);
                    next.push(block);
                }
                Ok::<_, Error>(())
            })?;
            if next.is_empty() && parsed.is_empty() {
                return Ok(body);
            }
            batch = next;
        }
    }

    fn parse_block(&self, block: &Block, chosen: usize) -> Result<Piece, Fault> {
        let values = Vec::with_capacity(block.bytes.len() / 4);
        let mut piece = Piece { values, lengths: vec![0; chosen], ..Piece::default() };
        let mut cursor = Cursor::new(&block.bytes, self.dialect);
        if block.continues_line {
            // The block before ended with a separator, which spaces may follow.
            let length = if cursor.ends_line() { 0 } else { self.row(&mut cursor, &mut piece)? };
            piece.lengths.push(length);
        }
        while !cursor.rest.is_empty() {
            let line = cursor.line;
            if cursor.ends_line() {
                piece.blanks += 1;
                if self.blanks == Blanks::Gaps {
                    piece.values.push(f64::NAN);
                    piece.rows += 1;
                }
            } else if is_comment(cursor.rest) {
                if self.may_be_row(cursor.whole_line()) {
                    return Err((line, None, ROW_OR_COMMENT.into()));
                }
                piece.has_comments = true;
            } else if chosen > 0 {
                match (piece.lead, self.blanks, take(&mut piece.blanks)) {
                    (None, _, found) => piece.lead = Some((line, found)),
                    (_, Blanks::Spacing([_, others]), found) if found != others => {
                        return Err((line - found, None, UNEVEN_BLANKS.into()));
                    }
                    _ => {}
                }
                self.table_row(&mut cursor, &mut piece)?;
            } else {
                let length = self.row(&mut cursor, &mut piece)?;
                piece.lengths.extend((length > 0 || !self.skips_empty_rows).then_some(length));
            }
        }
        Ok(Piece { lines: cursor.line, ..piece })
    }

    /// Takes every cell of a line, and counts them. Spreadsheets pad short rows with empty cells,
    /// so these count only once a value follows.
    #[inline(always)]
    fn row(&self, cursor: &mut Cursor, piece: &mut Piece) -> Result<usize, Fault> {
        let start = piece.values.len();
        let mut end = start;
        loop {
            let at = piece.values.len();
            let value = self.value(cursor, (at, at - start), &mut piece.remainders)?;
            piece.values.push(value.unwrap_or(f64::NAN));
            end = if value.is_some() { at + 1 } else { end };
            if !cursor.next_cell() {
                piece.values.truncate(end);
                return Ok(end - start);
            }
        }
    }

    /// Takes the chosen cells of a line.
    #[inline(always)]
    fn table_row(&self, cursor: &mut Cursor, piece: &mut Piece) -> Result<(), Fault> {
        let (line, start, width) = (cursor.line, piece.values.len(), self.slots.len());
        let refuse = |cause: String| Err((line, None, cause));
        (0..piece.lengths.len()).for_each(|_| piece.values.push(f64::NAN));
        let (mut column, mut is_empty) = (0, true);
        loop {
            if let Some(&Some(slot)) = self.slots.get(column) {
                let place = (start + slot, column);
                if let Some(value) = self.value(cursor, place, &mut piece.remainders)? {
                    (piece.values[start + slot], piece.lengths[slot]) = (value, piece.rows + 1);
                    is_empty = false;
                }
            } else {
                let Some(cell) = cursor.cell() else { return refuse(OPEN_QUOTE.into()) };
                is_empty &= cell.is_empty();
                if column >= width && !unquote(cell).is_empty() {
                    return refuse(format!("it has more than {width} values"));
                } else if column == 0 && self.starts_footer(cell) {
                    let label = excerpt(&text(cell));
                    return refuse(format!("it starts with {label}, so it is no row of data"));
                }
            }
            column += 1;
            if !cursor.next_cell() {
                break;
            }
        }
        // Between runs of white space, nothing shows which cell is the missing one.
        if column < width && self.dialect.separator.is_none() {
            return refuse(format!("it has {column} values, not {width}"));
        }
        if is_empty && self.skips_empty_rows && column > 1 {
            piece.values.truncate(start);
        } else {
            piece.rows += 1;
        }
        Ok(())
    }

    /// Takes the cell in `column`, which will be value `index` of its piece. `None` if it is empty.
    #[inline(always)]
    fn value(
        &self,
        cursor: &mut Cursor,
        (index, column): (usize, usize),
        remainders: &mut Vec<(usize, f32)>,
    ) -> Result<Option<f64>, Fault> {
        if let Some(value) = cursor.plain_number() {
            return Ok(Some(value));
        }
        let line = cursor.line;
        let cell = cursor.cell().ok_or_else(|| (line, None, OPEN_QUOTE.into()))?;
        let value = self.dialect.number(cell).filter(|value| !value.is_infinite());
        let value = value.ok_or_else(|| (line, Some(column), self.dialect.explain(cell)))?;
        if (LONG_INTEGER..=u64::MAX as f64).contains(&value.abs())
            && let Ok(Ok(exact)) = str::from_utf8(unquote(cell)).map(str::parse::<i128>)
        {
            remainders.push((index, (exact - value as i128) as f32));
        }
        Ok((!unquote(cell).is_empty()).then_some(value))
    }

    fn starts_footer(&self, cell: &[u8]) -> bool {
        const SUMMARIES: [&[u8]; 4] = [b"total", b"sum", b"mean", b"average"];
        let cell = unquote(cell);
        cell.first().is_some_and(|first| first.is_ascii_alphabetic() || !first.is_ascii())
            && (SUMMARIES.iter().any(|word| cell.eq_ignore_ascii_case(word))
                || !self.is_labelled && cell != b"NaT" && Kind::of(cell) == Kind::Word)
    }

    /// Among rows that start with a label, `#7,0.5` is as likely one of them.
    fn may_be_row(&self, line: &[u8]) -> bool {
        let cells = self.dialect.split(line);
        let mut chosen = cells.iter().zip(&self.slots).filter(|(_, slot)| slot.is_some());
        let has_number = chosen.any(|(cell, _)| Kind::of(cell) == Kind::Number);
        self.is_labelled && has_number && !line.starts_with(b"# ")
    }
}

const ROW_OR_COMMENT: &str = "it may be a row or a comment; quote its label, or start with \"# \"";
const OPEN_QUOTE: &str = "a quote is never closed";
const UNEVEN_BLANKS: &str = "blank lines in this column may be missing values; pass --blank-lines \
                             gaps if they are, or --blank-lines skip";
