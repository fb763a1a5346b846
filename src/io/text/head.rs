//! What the first lines of a text file show: its dialect, its header and where the numbers start.

use std::path::Path;

use super::blocks::{Blocks, lines};
use super::dialect::{Dialect, is_comment, starts_like_data};
use crate::io::layout::{excerpt, is_time_name};
use crate::{Error, Result};

/// How many lines are looked at.
const LINES: usize = 1000;

pub struct Head {
    pub dialect: Dialect,
    /// A name for each column; empty without a header.
    pub names: Vec<String>,
    /// Whether the names come from a comment, which may just be prose with that many words.
    pub names_are_comment: bool,
    /// The first two lines of data.
    top_lines: Vec<String>,
    /// How many rows of data were seen; there may be more.
    pub rows: usize,
}

impl Head {
    /// Studies the start of `blocks`, and moves them past titles and header.
    pub fn take(blocks: &mut Blocks, decimal_comma: bool) -> Result<Self> {
        let text = String::from_utf8_lossy(blocks.head().0);
        let filled = lines(&text).enumerate().filter(|(_, line)| !is_blank(line));
        let (pieces, lines): (Vec<usize>, Vec<&str>) = filled.take(LINES).unzip();
        let data_from = |start: usize| -> Vec<&str> {
            lines[start..].iter().copied().filter(|line| !is_comment(line)).collect()
        };

        // A table whose rows start with a label has no such line; its last one is data.
        let sure = lines.iter().position(|line| starts_like_data(line));
        let anchor = sure.or(lines.iter().rposition(|line| !is_comment(line)));
        let anchor = anchor.ok_or_else(|| Error::in_file(blocks.name, "it has no numbers"))?;
        let dialect = Dialect::of(&data_from(anchor), decimal_comma);
        let width = if anchor > 0 { dialect.split(lines[anchor]).len() } else { 0 };
        let is_above_data = |line: &str| is_comment(line) || is_words(&dialect.split(line), width);
        let start = lines[..anchor].iter().position(|line| !is_above_data(line)).unwrap_or(anchor);
        if sure.is_none() && !dialect.split(lines[start]).iter().any(|it| starts_like_data(it)) {
            let first = excerpt(lines[0]);
            return Err(Error::in_file(blocks.name, format!("no numbers follow {first}")));
        }

        let data = data_from(start);
        let mut head = Self {
            dialect: if start == anchor { dialect } else { Dialect::of(&data, decimal_comma) },
            names: Vec::new(),
            names_are_comment: false,
            top_lines: data.iter().take(2).map(|&line| line.to_owned()).collect(),
            rows: data.len(),
        };
        head.find_names(blocks.name, &lines[..start], width)?;
        let skipped = pieces[start];
        blocks.skip_lines(skipped);
        Ok(head)
    }

    /// The cells of row 0 or 1 of the data; none if there is no such row.
    pub fn row(&self, index: usize) -> Vec<String> {
        self.top_lines.get(index).map_or(Vec::new(), |line| self.dialect.split(line))
    }

    fn find_names(&mut self, name: &Path, above: &[&str], width: usize) -> Result<()> {
        let (comments, plain): (Vec<&str>, Vec<&str>) = above.iter().partition(|it| is_comment(it));
        let Some(last) = plain.last() else {
            // numpy.savetxt writes its header as a comment.
            let names =
                comments.last().map(|line| self.dialect.split(line.trim_start_matches('#')));
            self.names =
                names.filter(|names| names.len() == width && width > 1).unwrap_or_default();
            self.names_are_comment = !self.names.is_empty();
            return Ok(());
        };
        if width == 1 && self.dialect.separator.is_none() {
            self.names = Dialect { separator: Some(b'\n'), ..self.dialect }.split(last);
            return Ok(());
        }
        // A title may come before the names, and a row of units after them.
        let mut candidates = plain.iter().map(|line| self.dialect.split(line));
        let names = candidates.find(|names| names.len() == width);
        let names = names.unwrap_or_else(|| self.dialect.split(last));
        let is_separated = self.dialect.separator.is_some() && names.len() > 1;
        if is_separated && names.len() < width {
            return Err(Error::in_file(
                name,
                format_args!(
                    "the header has {} names, but the first row has {width} values. Name every \
                     column; if commas are decimal marks, separate the columns with semicolons",
                    names.len()
                ),
            ));
        }
        if is_separated || names.len() == width {
            self.names = names;
        }
        Ok(())
    }
}

/// Spreadsheets save an empty row as its separators.
fn is_blank(line: &str) -> bool {
    line.chars().all(|letter| letter.is_whitespace() || matches!(letter, ',' | ';' | '|'))
}

/// Whether these cells, above data that is `width` wide, are a title or a header.
fn is_words(cells: &[String], width: usize) -> bool {
    // A row of units has a dash where there is none.
    let numbers = cells.iter().filter(|&cell| cell != "-" && starts_like_data(cell)).count();
    // pandas leaves the name of its index empty, and numbers the columns that have none.
    let numbers_columns =
        || cells.iter().skip(1).zip(0u32..).all(|(cell, n)| cell.parse() == Ok(n));
    numbers == 0
        || is_time_name(&cells[0])
        || cells[0].is_empty() && numbers_columns()
        || cells.len() != width && 2 * numbers <= cells.len() && !cells[0].is_empty()
}
