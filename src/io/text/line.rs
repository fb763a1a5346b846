//! The first lines of a text file, with what each cell holds.

use std::mem::take;

use super::blocks::Blocks;
use super::cells::{Cursor, Dialect, Kind, is_comment, is_line_end, may_be_thousands, text};
use crate::io::layout::excerpt;

/// How many lines are looked at.
const LINES: usize = 1000;

/// A line that is neither blank nor a comment.
#[derive(Default)]
pub struct Line {
    /// Its number in the file, from 1.
    pub number: usize,
    /// How many blank lines come before it.
    pub blanks: usize,
    /// The last comment between it and the line before.
    pub comment: Vec<u8>,
    pub bytes: Vec<u8>,
    /// Without the empty cells at the end.
    pub kinds: Vec<Kind>,
    pub dialect: Dialect,
}

impl Line {
    pub fn first_of(blocks: &Blocks, decimal_comma: bool) -> Vec<Self> {
        let head = blocks.head().0;
        let dialect =
            Dialect::of(&filled_lines(head).take(LINES).collect::<Vec<_>>(), decimal_comma);
        let (mut cursor, mut lines, mut line) =
            (Cursor::new(head, dialect), vec![], Self::default());
        while lines.len() < LINES && !cursor.rest.is_empty() {
            line.number = blocks.lines_dropped + cursor.line + 1;
            if cursor.ends_line() {
                line.blanks += 1;
            } else if is_comment(cursor.rest) {
                line.comment = cursor.whole_line()[1..].trim_ascii().to_vec();
            } else {
                let start = cursor.rest;
                // An open quote is reported later, if this line is a row.
                let cells = cursor.cells().unwrap_or_else(|| {
                    cursor.whole_line();
                    vec![b"0:"]
                });
                let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |at| at + 1);
                line.kinds = cells[..filled].iter().map(|cell| Kind::of(cell)).collect();
                line.bytes = start[..start.len() - cursor.rest.len()].to_vec();
                lines.push(Self { dialect, ..take(&mut line) });
            }
        }
        lines
    }

    /// The number of the last line that its quotes reach into.
    pub fn last_number(&self) -> usize {
        self.number + self.bytes.trim_ascii().iter().filter(|&&byte| byte == b'\n').count()
    }

    pub fn cells(&self) -> Vec<&[u8]> {
        self.dialect.split(&self.bytes)
    }

    pub fn kind(&self, column: usize) -> Kind {
        self.kinds.get(column).copied().unwrap_or(Kind::Missing)
    }

    pub fn has_digits(&self) -> bool {
        self.kinds.iter().any(|kind| kind.is_digits())
    }

    pub fn excerpt(&self) -> String {
        excerpt(String::from_utf8_lossy(&self.bytes).trim())
    }

    /// Its cells as the names of `width` columns. The name of a single one may have spaces in it.
    pub fn names(&self, width: usize) -> Vec<String> {
        let cells = self.cells();
        if width == 1 && self.dialect.separator.is_none() {
            return vec![text(self.bytes.trim_ascii())];
        }
        cells.into_iter().take(self.kinds.len()).map(text).collect()
    }

    /// Whether it has a number whose comma can neither group thousands nor part two values.
    pub fn shows_decimal_comma(&self) -> bool {
        let is_alone = self.kinds.len() == 1 && !self.bytes.contains(&b'"');
        let is_decimal = |cell: &[u8]| cell.contains(&b',') && !may_be_thousands(cell, ',');
        let mut cells = self.cells().into_iter().zip(&self.kinds);
        !is_alone && cells.any(|(cell, &kind)| kind == Kind::Number && is_decimal(cell))
    }
}

/// The lines of `text` that are neither blank nor comments, whatever quotes they have.
pub fn filled_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|&byte| is_line_end(byte)).map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && !is_comment(line))
}
