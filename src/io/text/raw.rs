//! The `.raw` format: `rows cols` or `n` on the first line, and then the values.

use std::{ops::Range, path::Path};

use super::blocks::{Blocks, Cut, lines};
use super::dialect::{Dialect, is_comment};
use super::located;
use super::rows::Rows;
use crate::io::array::Array;
use crate::io::layout::{LONG_RUN, excerpt};
use crate::io::{Input, Layout, Matrix, Part, ReadOptions};
use crate::{Error, Result, Shard, Signals};

/// The values of a `.raw` file whose header has been read.
pub struct Raw<'a> {
    blocks: Blocks<'a>,
    dialect: Dialect,
    rows: usize,
    cols: usize,
}

impl<'a> Raw<'a> {
    pub fn open(mut blocks: Blocks<'a>, decimal_comma: bool) -> Result<Self> {
        let text = String::from_utf8_lossy(blocks.head().0);
        let first = lines(&text).enumerate().find(|(_, line)| is_filled(line));
        let (piece, line) =
            first.ok_or_else(|| Error::in_file(blocks.name, "it has no numbers"))?;
        let (rows, cols) = parse_header(line).ok_or_else(|| {
            Error::in_file(
                blocks.name,
                format_args!(
                    "a .raw file starts with a line of \"rows cols\" or \"n\", each 1 or more, not \
                     {}. Name a file without that line .txt or .csv",
                    excerpt(line)
                ),
            )
        })?;
        blocks.skip_lines(piece + 1);
        Ok(Self { blocks, dialect: Dialect { separator: None, decimal_comma }, rows, cols })
    }

    pub fn into_matrix(self) -> Result<Matrix> {
        let Self { blocks, dialect, rows, cols } = self;
        let name = blocks.name;
        let found = Rows::parse(blocks, dialect)?;
        // A vector may be broken into lines anywhere.
        if rows > 1 && cols > 1 {
            check_lengths(name, &found, 0, cols)?;
            check_count(name, "rows", rows, found.count())?;
        }
        check_count(name, "values", rows.saturating_mul(cols), found.values.len())?;
        let signals = if cols == 1 {
            Signals::one(found.values)
        } else {
            Signals::from_lengths(found.values, std::iter::repeat_n(cols, rows))
        };
        Ok(Matrix { rows, cols, signals: signals? })
    }

    pub fn into_part(self, options: &ReadOptions, shard: Shard) -> Result<Part> {
        let (name, range) = (self.blocks.name, shard.range(self.rows));
        let picks_columns = !options.columns.is_empty() && !options.columns_are_optional;
        // The format says that rows are signals, but many rows of two look like time and value.
        let may_be_table = self.cols == 2 && self.rows >= LONG_RUN;
        if picks_columns || may_be_table || options.layout == Some(Layout::Columns) {
            return Array::of_matrix(name, self.into_matrix()?).into_part(options, shard);
        }
        if shard == Shard::WHOLE || self.rows == 1 || self.cols == 1 {
            let signals = self.into_matrix()?.signals;
            return Ok(Part::of(Input::new(signals, None), shard));
        }
        let found = self.parse_only(range.clone())?;
        let signals = (!range.is_empty()).then(|| found.into_signals(name)).transpose()?;
        Ok(Part::new(range.start, signals))
    }

    /// Parses the rows in `range`, and only counts the others.
    fn parse_only(mut self, range: Range<usize>) -> Result<Rows> {
        let (name, dialect) = (self.blocks.name, self.dialect);
        let (mut found, mut row) = (Rows::default(), 0);
        while let Some(block) = self.blocks.next(Cut::AtLines)? {
            let text = String::from_utf8_lossy(&block.bytes);
            let outcome = dialect.for_each_record(&text, |offset, cells| {
                let is_own = range.contains(&row);
                row += usize::from(lines(&text[offset..]).next().is_some_and(is_filled));
                if is_own { found.push_record(dialect, offset, cells) } else { Ok(()) }
            });
            outcome.map_err(|it| located(name, block.line_after(&text[..it.offset]), &it))?;
        }
        check_lengths(name, &found, range.start, self.cols)?;
        check_count(name, "rows", self.rows, row)?;
        Ok(found)
    }
}

/// What the start of text from an unnamed source says about a `.raw` header.
pub enum Evidence {
    Header,
    NoHeader,
    /// A column under this integer, which is a header only if it counts the rest.
    Count {
        count: usize,
        /// Whether the integer stands out, because all the rest have decimal points.
        stands_out: bool,
    },
}

pub fn evidence(blocks: &Blocks) -> Evidence {
    let (bytes, is_whole) = blocks.head();
    let text = String::from_utf8_lossy(bytes);
    let mut filled = lines(&text).filter(|line| is_filled(line));
    let (Some(first), Some(second)) = (filled.next(), filled.next()) else {
        return Evidence::NoHeader;
    };
    let Some((rows, cols)) = parse_header(first) else {
        return Evidence::NoHeader;
    };
    let width = second.split_ascii_whitespace().count();
    let has_two_numbers = first.split_ascii_whitespace().count() == 2;
    if width == 1 && !has_two_numbers {
        let stands_out = second.contains('.') && filled.take(1000).all(|line| line.contains('.'));
        return Evidence::Count { count: cols, stands_out };
    }
    let is_cut_off = !is_whole && filled.next().is_none();
    // Two integers above rows of two are most likely a row like the others.
    let fits = width == cols && !(has_two_numbers && cols == 2) || rows == 1 && width == 1;
    if fits || is_cut_off && width <= cols { Evidence::Header } else { Evidence::NoHeader }
}

fn is_filled(line: &str) -> bool {
    !line.trim_ascii().is_empty() && !is_comment(line)
}

fn parse_header(line: &str) -> Option<(usize, usize)> {
    let sizes =
        line.split_ascii_whitespace().map(|word| word.parse().ok().filter(|&size| size > 0));
    match sizes.take(3).collect::<Option<Vec<usize>>>()?[..] {
        [cols] => Some((1, cols)),
        [rows, cols] => Some((rows, cols)),
        _ => None,
    }
}

fn check_lengths(name: &Path, found: &Rows, first_row: usize, cols: usize) -> Result<()> {
    found.first_not_of(cols).map_or(Ok(()), |(row, length)| {
        let row = first_row + row;
        let cause =
            format!("the header says {cols} values a row, but row {row} (from 0) has {length}");
        Err(Error::in_file(name, cause))
    })
}

fn check_count(name: &Path, unit: &str, promised: usize, found: usize) -> Result<()> {
    if promised == found {
        return Ok(());
    }
    let hint = if found < promised { "; the file may be truncated" } else { "" };
    Err(Error::in_file(
        name,
        format!("the header says {promised} {unit}, but {found} follow{hint}"),
    ))
}
