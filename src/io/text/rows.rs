//! Parses text row by row.

use std::{iter, mem::take, path::Path};

use super::blocks::{Block, Blocks, Cut};
use super::dialect::{Cells, Dialect, Fault};
use super::{decimal, located};
use crate::{Error, Result, Signals};

/// Rows of numbers, of any lengths.
#[derive(Default)]
pub struct Rows {
    pub values: Vec<f32>,
    /// `(length, count)` for each run of equally long rows: a column of 1e9 samples is one run.
    runs: Vec<(usize, usize)>,
}

impl Rows {
    pub fn parse(blocks: Blocks, dialect: Dialect) -> Result<Self> {
        let name = blocks.name;
        let mut all = Self::default();
        let parse = |block: &Block| {
            Piece::parse_clean(block, dialect).map_or_else(|| Piece::parse(block, dialect), Ok)
        };
        blocks.parse(Cut::AtCells(dialect.separator), parse, |piece| {
            let so_far = all.runs.last().map_or(0, |run| run.0);
            let piece = piece.map_err(|(line, mut fault, continues_row)| {
                fault.cell = fault.cell.map(|cell| cell + if continues_row { so_far } else { 0 });
                located(name, line, &fault)
            })?;
            if piece.carried > 0
                && let Some((length, count)) = all.runs.pop()
            {
                all.push_run(length, count - 1);
                all.push_run(length + piece.carried, 1);
            }
            piece.rows.runs.iter().for_each(|&(length, count)| all.push_run(length, count));
            all.values.try_reserve(piece.rows.values.len()).map_err(|_| {
                Error::in_file(name, "its samples do not fit in memory; a float32 .npy file would")
            })?;
            all.values.extend_from_slice(&piece.rows.values);
            Ok(())
        })?;
        Ok(all)
    }

    /// Appends the row of the record at `offset`, unless it is empty.
    pub fn push_record(
        &mut self,
        dialect: Dialect,
        offset: usize,
        cells: Cells,
    ) -> Result<(), Fault> {
        let length = self.push_values(dialect, offset, cells)?;
        self.push_run(length, 1);
        Ok(())
    }

    #[inline]
    fn push_values(
        &mut self,
        dialect: Dialect,
        offset: usize,
        cells: Cells,
    ) -> Result<usize, Fault> {
        let mut length = 0;
        // Spreadsheets pad short rows with empty cells, so a gap counts only once a value follows.
        for (index, cell) in cells.enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let value = dialect.number(if index == length { cell } else { "" });
            self.values.push(value.map_err(|problem| Fault {
                offset,
                cell: Some(length),
                problem,
            })?);
            length += 1;
        }
        Ok(length)
    }

    #[inline]
    fn push_run(&mut self, length: usize, count: usize) {
        match self.runs.last_mut() {
            _ if length == 0 || count == 0 => {}
            Some(last) if last.0 == length => last.1 += count,
            _ => self.runs.push((length, count)),
        }
    }

    pub fn count(&self) -> usize {
        self.runs.iter().map(|run| run.1).sum()
    }

    /// The length of the longest row.
    pub fn width(&self) -> usize {
        self.runs.iter().map(|run| run.0).max().unwrap_or(0)
    }

    pub fn lengths(&self) -> impl Iterator<Item = usize> + use<> {
        self.runs.clone().into_iter().flat_map(|(length, count)| iter::repeat_n(length, count))
    }

    /// The index and the length of the first row that is not `length` long.
    pub fn first_not_of(&self, length: usize) -> Option<(usize, usize)> {
        let run = self.runs.iter().position(|run| run.0 != length)?;
        Some((self.runs[..run].iter().map(|run| run.1).sum(), self.runs[run].0))
    }

    pub fn first_column(&self) -> impl Iterator<Item = f32> {
        self.lengths().scan(0, |start, length| {
            *start += length;
            Some(self.values[*start - length])
        })
    }

    /// Each row as a signal; a single column as one.
    pub fn into_signals(self, name: &Path) -> Result<Signals<'static>> {
        let lengths = self.lengths();
        match self.width() {
            1 => Signals::one(self.values),
            _ => Signals::from_lengths(self.values, lengths),
        }
        .map_err(|cause| Error::in_file(name, cause))
    }
}

/// The rows of one block.
struct Piece {
    rows: Rows,
    /// How many of its first values belong to the last row of the block before.
    carried: usize,
}

impl Piece {
    /// Like [`parse`](Self::parse) but faster, for a block of plain numbers and nothing else.
    fn parse_clean(block: &Block, dialect: Dialect) -> Option<Self> {
        let (separator, mark) = (dialect.separator, dialect.decimal_mark());
        if separator == Some(mark) {
            return None;
        }
        let mut piece = Self { rows: Rows::default(), carried: 0 };
        let (mut rest, mut continues_row) = (block.bytes.as_slice(), block.continues_line);
        let (mut length, mut awaits_separator) = (0, false);
        loop {
            match rest.first() {
                None | Some(b'\n' | b'\r') => {
                    piece.end_row(take(&mut length), take(&mut continues_row));
                    awaits_separator = false;
                }
                Some(&byte) if Some(byte) == separator && awaits_separator => {
                    awaits_separator = false
                }
                Some(&byte @ (b' ' | b'\t')) if Some(byte) != separator => {
                    awaits_separator &= separator.is_some();
                }
                Some(_) if awaits_separator => return None,
                Some(_) => {
                    let value;
                    (value, rest) = decimal::scan(rest, mark)?;
                    piece.rows.values.push(value);
                    (length, awaits_separator) = (length + 1, true);
                    continue;
                }
            }
            let Some(after) = rest.get(1..) else { return Some(piece) };
            rest = after;
        }
    }

    #[inline]
    fn end_row(&mut self, length: usize, continues_row: bool) {
        if continues_row {
            self.carried = length;
        } else {
            self.rows.push_run(length, 1);
        }
    }

    /// An error has its line, and whether its row began in an earlier block.
    fn parse(block: &Block, dialect: Dialect) -> Result<Self, (usize, Fault, bool)> {
        let text = String::from_utf8_lossy(&block.bytes);
        let continues_row = |offset| offset == 0 && block.continues_line;
        let mut piece = Self { rows: Rows::default(), carried: 0 };
        let outcome = dialect.for_each_record(&text, |offset, cells| {
            let length = piece.rows.push_values(dialect, offset, cells)?;
            piece.end_row(length, continues_row(offset));
            Ok(())
        });
        outcome.map(|()| piece).map_err(|fault| {
            let offset = fault.offset;
            (block.line_after(&text[..offset]), fault, continues_row(offset))
        })
    }
}
