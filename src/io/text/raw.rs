//! The `.raw` format: `rows cols` or `n` on the first line, and then the values.

use super::blocks::{Block, Blocks, Cut};
use super::body::Plan;
use super::cells::{Dialect, filled_lines, is_line_end};
use super::line::Line;
use crate::io::array::Array;
use crate::io::layout::{LONG_RUN, excerpt};
use crate::io::numbers::Numbers;
use crate::io::{Layout, Part, ReadOptions};
use crate::{Error, Result, Shard};

/// A `.raw` file whose header has been read.
pub struct Raw<'a> {
    blocks: Blocks<'a>,
    dialect: Dialect,
    /// `[n]` or `[rows, cols]`.
    shape: Vec<usize>,
}

impl<'a> Raw<'a> {
    pub fn open(mut blocks: Blocks<'a>, decimal_comma: bool) -> Result<Self> {
        let dialect = Dialect { separator: None, decimal_comma };
        let line = Line::all(&blocks, dialect).next().unwrap_or_default();
        let Some(shape) = parse_header(line.text.as_bytes()) else {
            let cause = format!(
                "a .raw file starts with a line of \"rows cols\" or \"n\", each 1 or more, not {}. \
                 Name a file without that line .txt or .csv",
                excerpt(&line.text)
            );
            return Err(Error::in_file(blocks.name, cause));
        };
        blocks.drop_lines(line.number)?;
        Ok(Self { blocks, dialect, shape })
    }

    pub fn into_array(self) -> Result<Array<'a>> {
        let (name, shape) = (self.blocks.name, self.shape.clone());
        let mut array = Array::of_numbers(name, self.parse(Shard::WHOLE)?, &shape);
        array.rows_are_declared = true;
        Ok(array)
    }

    pub fn into_part(self, options: &ReadOptions, shard: Shard) -> Result<Part> {
        let picks_columns = !options.columns.is_empty() && !options.columns_are_optional;
        let is_turned = options.channels.is_some() || options.layout == Some(Layout::Columns);
        let is_batch = !picks_columns && !is_turned;
        // The format says that rows are signals, but many rows of two look like time and value.
        let (rows, cols) = match self.shape[..] {
            [rows @ (2..), cols @ (2..)] if (cols > 2 || rows < LONG_RUN) && is_batch => {
                (rows, cols)
            }
            _ => return self.into_array()?.into_part(options, shard),
        };
        let (name, own) = (self.blocks.name, shard.range(rows));
        options.check_count(name, rows, false)?;
        let numbers = self.parse(shard)?;
        let signals =
            (!own.is_empty()).then(|| numbers.into_signals(name, vec![cols; own.len()], 1));
        Ok(Part::new(own.start, signals.transpose()?))
    }

    /// Parses the rows of `shard`, and only counts the others.
    fn parse(self, shard: Shard) -> Result<Numbers> {
        let Self { mut blocks, dialect, shape } = self;
        let (name, cols) = (blocks.name, shape[shape.len() - 1]);
        let rows = if shape.len() == 2 { shape[0] } else { 1 };
        let (own, mut row, is_whole) = (shard.range(rows), 0, shard == Shard::WHOLE);
        let blank_out_others = |block: &mut Block| {
            let bytes = if is_whole { &mut [] } else { &mut block.bytes[..] };
            for line in bytes.split_mut(|&byte| is_line_end(byte)) {
                let is_filled = filled_lines(line).next().is_some();
                if !own.contains(&row) {
                    line.fill(b' ');
                }
                row += usize::from(is_filled);
            }
        };
        // A vector may be broken into lines anywhere.
        let plan = Plan { dialect, is_vector: rows == 1 || cols == 1, ..Plan::default() };
        let cut = if is_whole { Cut::AtCells(None) } else { Cut::AtLines };
        let (numbers, tally) = plan.parse(&mut blocks, cut, blank_out_others)?;
        if let Some(at) = tally.row_lengths.iter().position(|&length| length != cols) {
            let (row, length) = (own.start + at, tally.row_lengths[at]);
            let cause =
                format!("the header says {cols} values a row, but row {row} (from 0) has {length}");
            return Err(Error::in_file(name, cause));
        }
        let (unit, promised, found) = match plan.is_vector {
            true => ("values", rows * cols, numbers.len()),
            false => ("rows", rows, if is_whole { tally.row_lengths.len() } else { row }),
        };
        let hint = if found < promised { "; the file may be truncated" } else { "" };
        let cause = format!("the header says {promised} {unit}, but {found} follow{hint}");
        if found == promised { Ok(numbers) } else { Err(Error::in_file(name, cause)) }
    }
}

/// Whether text from an unnamed source starts with a `.raw` header.
pub fn has_header(blocks: &Blocks) -> bool {
    let (bytes, is_whole) = blocks.head();
    let mut lines = filled_lines(bytes);
    let Some(shape) = lines.next().and_then(parse_header) else { return false };
    let lines: Vec<&[u8]> = lines.collect();
    let width = lines.first().map_or(0, |second| Dialect::default().split(second).len());
    match (&shape[..], width) {
        // A count must fit, and stand out among decimals.
        (&[count], 1) => {
            let fits = count == lines.len() || !is_whole && count > lines.len();
            fits && lines.iter().all(|line| line.contains(&b'.'))
        }
        // Two integers above rows of two are most likely a row like the others.
        ([_, 2], 2) | (_, 0) | ([], _) => false,
        ([1, _], 1) => true,
        (&[.., cols], _) => width == cols || !is_whole && lines.len() == 1 && width < cols,
    }
}

fn parse_header(line: &[u8]) -> Option<Vec<usize>> {
    let words = str::from_utf8(line).ok()?.split_ascii_whitespace().take(3);
    let sizes = words.map(|word| word.parse().ok().filter(|&size| size > 0));
    sizes.collect::<Option<Vec<usize>>>().filter(|sizes| matches!(sizes.len(), 1 | 2))
}
