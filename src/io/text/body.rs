//! Parses the numbers below the top of a file, on all threads.

use std::mem::take;

use rayon::prelude::*;

use super::LONG_INTEGER;
use super::blocks::{Block, Blocks, Cut};
use super::cells::{Cursor, Dialect, Kind, is_comment, text, unquote};
use crate::io::numbers::Numbers;
use crate::io::{BlankLines, layout::excerpt};
use crate::signals::Exact;
use crate::{Error, Result};

/// What is taken from each line.
#[derive(Default)]
pub struct Plan {
    pub dialect: Dialect,
    /// For each column of a table, its place among the chosen ones. Empty if lines are rows of any
    /// length, and every cell is taken.
    pub slots: Vec<Option<usize>>,
    /// What blank lines between the rows of a table are. With `None`, they are an error.
    pub blanks: Option<BlankLines>,
    /// Whether rows of nothing but separators are dropped.
    pub skips_empty_rows: bool,
    /// Whether rows start with words. If not, one that does is a footer.
    pub is_labelled: bool,
    /// Whether only the values matter, and not how many each line has.
    pub is_vector: bool,
}

/// The numbers of one block.
#[derive(Default)]
struct Piece {
    values: Vec<f64>,
    /// What float64 rounded off long integers, by their index.
    remainders: Vec<(usize, f32)>,
    /// Counted from the start of the block.
    tally: Tally,
    continues_line: bool,
    fault: Option<Fault>,
}

/// What is wrong in a block: its line there and its cell, both from 0, and the cause.
type Fault = (usize, Option<usize>, String);
type Parsed<T> = Result<T, Fault>;

/// How much text has been parsed, and how its values are grouped.
#[derive(Default)]
pub struct Tally {
    /// The number of the next line.
    pub line: usize,
    /// How many values each line has, if every cell is taken.
    pub row_lengths: Vec<usize>,
    /// The rows of a table, and of each chosen column up to its last filled cell.
    rows: usize,
    pub column_lengths: Vec<usize>,
    /// The first blank line, if no row may follow one.
    blank: Option<usize>,
    pub has_comments: bool,
}

impl Tally {
    pub fn at(line: usize) -> Self {
        Self { line, ..Self::default() }
    }

    /// Counts the next piece, or gives its fault with the place in the file.
    fn add(&mut self, piece: &Piece) -> Result<(), String> {
        let next = &piece.tally;
        let before = self.row_lengths.pop_if(|_| piece.continues_line).unwrap_or(0);
        if let Some(blank) = self.blank.filter(|_| next.rows > 0) {
            return Err(format!("line {blank}: {UNCLEAR_BLANKS}"));
        } else if let Some((line, cell, cause)) = &piece.fault {
            let before = if *line == 0 { before } else { 0 };
            let cell = cell.map_or(String::new(), |it| format!(", value {}", before + it + 1));
            return Err(format!("line {}{cell}: {cause}", self.line + line));
        }
        let mut lengths = next.row_lengths.iter().copied();
        self.row_lengths.extend(lengths.next().map(|it| before + it).into_iter().chain(lengths));
        self.column_lengths.resize(next.column_lengths.len(), 0);
        let ends = self.column_lengths.iter_mut().zip(&next.column_lengths);
        ends.filter(|end| *end.1 > 0).for_each(|(all, own)| *all = self.rows + own);
        self.blank = self.blank.or(next.blank.map(|line| self.line + line));
        (self.rows, self.line) = (self.rows + next.rows, self.line + next.line);
        self.has_comments |= next.has_comments;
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
        let piece = self.parse_block(&Block { bytes, continues_line: false });
        // Rows below an unclear blank line have no sure position.
        let rows = if tally.blank.is_some() { 0 } else { piece.tally.rows };
        *values = piece.values.iter().map(|&nearest| Exact { nearest, remainder: 0.0 }).collect();
        piece.remainders.iter().for_each(|&(at, rest)| values[at].remainder = rest.into());
        values.truncate(rows * self.chosen());
        tally.add(&piece)
    }

    /// Parses the blocks, after `edit` has seen each in turn.
    pub fn parse(
        &self,
        blocks: &mut Blocks,
        cut: Cut,
        mut edit: impl FnMut(&mut Block),
    ) -> Result<(Numbers, Tally)> {
        let (mut numbers, mut tally) = (Numbers::default(), Tally::at(blocks.lines_dropped + 1));
        // One thread reads the next batch and merges the last while the others parse.
        let batch_size = 8 * rayon::current_num_threads().min(32);
        let (mut batch, mut parsed) = (Vec::<Block>::new(), Vec::new());
        loop {
            let (ready, mut next) = (take(&mut parsed), Vec::new());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| parsed = batch.par_iter().map(|it| self.parse_block(it)).collect());
                for piece in ready {
                    let refuse = |cause| Error::in_file(blocks.name, cause);
                    tally.add(&piece).map_err(refuse)?;
                    numbers.append(&piece.values, &piece.remainders).map_err(refuse)?;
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
                return Ok((numbers, tally));
            }
            batch = next;
        }
    }

    fn parse_block(&self, block: &Block) -> Piece {
        let values = Vec::with_capacity(block.bytes.len() / 4);
        let mut piece = Piece { values, continues_line: block.continues_line, ..Piece::default() };
        piece.tally.column_lengths = vec![0; self.chosen()];
        let mut cursor = Cursor::new(&block.bytes, self.dialect);
        piece.fault = self.lines(&mut cursor, &mut piece).err();
        piece.tally.line = cursor.line;
        piece
    }

    fn lines(&self, cursor: &mut Cursor, piece: &mut Piece) -> Parsed<()> {
        if piece.continues_line {
            // The block before ended with a separator, which spaces may follow.
            let length = if cursor.ends_line() { 0 } else { self.row(cursor, piece)? };
            piece.tally.row_lengths.extend((!self.is_vector).then_some(length));
        }
        while !cursor.rest.is_empty() {
            let line = cursor.line;
            if cursor.ends_line() {
                if self.blanks == Some(BlankLines::Gaps) {
                    piece.values.push(f64::NAN);
                    piece.tally.rows += 1;
                } else if self.blanks.is_none() && !self.slots.is_empty() {
                    piece.tally.blank.get_or_insert(line);
                }
            } else if is_comment(cursor.rest) {
                if self.may_be_row(cursor.whole_line()) {
                    return Err((line, None, ROW_OR_COMMENT.into()));
                }
                piece.tally.has_comments = true;
            } else if let Some(blank) = piece.tally.blank {
                return Err((blank, None, UNCLEAR_BLANKS.into()));
            } else if self.slots.is_empty() {
                let length = self.row(cursor, piece)?;
                let counts = !self.is_vector && (length > 0 || !self.skips_empty_rows);
                piece.tally.row_lengths.extend(counts.then_some(length));
            } else {
                if self.slots.len() == 1 {
                    let rows = cursor.plain_run(b"\n", &mut piece.values)
                        + cursor.plain_run(b"\r\n", &mut piece.values);
                    (cursor.line, piece.tally.rows) = (cursor.line + rows, piece.tally.rows + rows);
                }
                self.table_row(cursor, piece)?;
            }
        }
        Ok(())
    }

    /// Takes every cell of a line, and counts them. Spreadsheets pad short rows with empty cells,
    /// so these count only once a value follows.
    #[inline(always)]
    fn row(&self, cursor: &mut Cursor, piece: &mut Piece) -> Parsed<usize> {
        let start = piece.values.len();
        let mut end = start;
        cursor.plain_run(&[self.dialect.separator.unwrap_or(b' ')], &mut piece.values);
        loop {
            piece.values.push(f64::NAN);
            let at = piece.values.len() - 1;
            end = if self.cell(cursor, piece, at, at - start)? { at + 1 } else { end };
            if !cursor.next_cell() {
                piece.values.truncate(end);
                return Ok(end - start);
            }
        }
    }

    /// Takes the chosen cells of a line.
    #[inline(always)]
    fn table_row(&self, cursor: &mut Cursor, piece: &mut Piece) -> Parsed<()> {
        let (line, start, width) = (cursor.line, piece.values.len(), self.slots.len());
        let refuse = |cause: String| Err((line, None, cause));
        (0..piece.tally.column_lengths.len()).for_each(|_| piece.values.push(f64::NAN));
        let (mut column, mut is_empty) = (0, true);
        loop {
            if let Some(&Some(slot)) = self.slots.get(column) {
                if self.cell(cursor, piece, start + slot, column)? {
                    piece.tally.column_lengths[slot] = piece.tally.rows + 1;
                    is_empty = false;
                }
            } else {
                let Some(cell) = cursor.cell() else { return refuse(OPEN_QUOTE.into()) };
                is_empty &= cell.is_empty();
                if column >= width && !unquote(cell).is_empty() {
                    return refuse(format!("it has more than {width} values. {NAME_EVERY_COLUMN}"));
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
            piece.tally.rows += 1;
        }
        Ok(())
    }

    /// Takes the cell in column `col` as value `at` of the piece, and says whether it is filled.
    #[inline(always)]
    fn cell(&self, cursor: &mut Cursor, piece: &mut Piece, at: usize, col: usize) -> Parsed<bool> {
        if let Some(value) = cursor.plain_number() {
            piece.values[at] = value;
            return Ok(true);
        }
        let line = cursor.line;
        let cell = cursor.cell().ok_or_else(|| (line, None, OPEN_QUOTE.into()))?;
        let value = self.dialect.number(cell).filter(|value| !value.is_infinite());
        let value = value.ok_or_else(|| (line, Some(col), self.dialect.explain(cell)))?;
        if (LONG_INTEGER..=u64::MAX as f64).contains(&value.abs())
            && let Ok(Ok(exact)) = str::from_utf8(unquote(cell)).map(str::parse::<i128>)
        {
            piece.remainders.push((at, (exact - value as i128) as f32));
        }
        piece.values[at] = value;
        Ok(!unquote(cell).is_empty())
    }

    /// Whether a row that starts with `cell` holds totals, or other words below the table.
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
pub const NAME_EVERY_COLUMN: &str = "Name every column, or --skip the header; decimal commas need \
                                     --decimal-comma, and thousands separators are not read";
const OPEN_QUOTE: &str = "a quote is never closed";
const UNCLEAR_BLANKS: &str = "blank lines in this column may be missing values; pass --blank-lines \
                              gaps if they are, or --blank-lines skip";
