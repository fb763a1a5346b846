//! The first lines of a text file, with what each cell holds.

use std::mem::take;

use super::blocks::Blocks;
use super::cells::{Cursor, Dialect, Kind, is_comment, is_line_end, text};

/// How many lines are looked at.
const LINES: usize = 1000;

/// A line that is neither blank nor a comment.
#[derive(Default)]
pub struct Line {
    /// Its number in the file, from 1.
    pub number: usize,
    /// How many blank lines come before it, and the last comment among them.
    pub blanks: usize,
    pub comment: Vec<u8>,
    pub text: String,
    pub cells: Vec<String>,
    /// Without the empty cells at the end.
    pub kinds: Vec<Kind>,
}

impl Line {
    pub fn first_of(blocks: &Blocks, decimal_comma: bool) -> (Vec<Self>, Dialect) {
        let head = blocks.head().0;
        let dialect = Dialect::of(&Vec::from_iter(filled_lines(head).take(LINES)), decimal_comma);
        let (mut cursor, mut line) = (Cursor::new(head, dialect), Self::default());
        let mut lines = Vec::new();
        while lines.len() < LINES && !cursor.rest.is_empty() {
            line.number = blocks.lines_dropped + cursor.line + 1;
            let start = cursor.rest;
            if cursor.ends_line() {
                line.blanks += 1;
            } else if is_comment(cursor.rest) {
                line.comment = cursor.whole_line()[1..].trim_ascii().to_vec();
            } else if let Some(cells) = cursor.cells() {
                let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |at| at + 1);
                line.kinds = cells[..filled].iter().map(|cell| Kind::of(cell)).collect();
                line.cells = cells.into_iter().map(text).collect();
                let bytes = &start[..start.len() - cursor.rest.len()];
                line.text = String::from_utf8_lossy(bytes).trim().to_owned();
                lines.push(take(&mut line));
            } else {
                // A line with an open quote passes as a row, so that the parser reports it.
                (line.cells, line.kinds) = (vec![text(cursor.whole_line())], vec![Kind::Symbol]);
                lines.push(take(&mut line));
            }
        }
        (lines, dialect)
    }

    pub fn kind(&self, column: usize) -> Kind {
        self.kinds.get(column).copied().unwrap_or(Kind::Missing)
    }

    pub fn has_digits(&self) -> bool {
        self.kinds.iter().any(|kind| kind.is_digits())
    }

    pub fn number_at(&self, column: usize) -> Option<&str> {
        (self.kind(column) == Kind::Number).then(|| self.cells[column].as_str())
    }
}

/// The lines of `text` that are neither blank nor comments, whatever quotes they have.
pub fn filled_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|&byte| is_line_end(byte)).map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && !is_comment(line))
}
