//! The first lines of a text file, with what each cell holds.

use super::blocks::Blocks;
use super::cells::{Cursor, Dialect, Kind, is_comment, text};

/// A line that is neither blank nor a comment.
#[derive(Default)]
pub struct Line {
    /// Its number in the file, from 1.
    pub number: usize,
    /// The last comment between it and the line before.
    pub comment: Vec<u8>,
    pub text: String,
    pub cells: Vec<String>,
    /// Without the empty cells at the end.
    pub kinds: Vec<Kind>,
}

impl Line {
    /// The lines that have been read ahead.
    pub fn all(blocks: &Blocks, dialect: Dialect) -> impl Iterator<Item = Self> {
        let mut cursor = Cursor::new(blocks.head().0, dialect);
        std::iter::from_fn(move || {
            let mut line = Self::default();
            let start = loop {
                line.number = blocks.lines_dropped + cursor.line + 1;
                if cursor.rest.is_empty() {
                    return None;
                } else if cursor.ends_line() {
                    continue;
                } else if is_comment(cursor.rest) {
                    line.comment = cursor.whole_line()[1..].trim_ascii().to_vec();
                } else {
                    break cursor.rest;
                }
            };
            // A line with an open quote passes as a row, so that the parser reports it.
            let cells = cursor.cells().unwrap_or_else(|| {
                cursor.whole_line();
                vec![b"?"]
            });
            let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |at| at + 1);
            line.kinds = cells[..filled].iter().map(|cell| Kind::of(cell)).collect();
            line.cells = cells.into_iter().map(text).collect();
            let bytes = &start[..start.len() - cursor.rest.len()];
            Some(Self { text: String::from_utf8_lossy(bytes).trim().to_owned(), ..line })
        })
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

    pub fn numbers(&self) -> impl Iterator<Item = &str> {
        (0..self.kinds.len()).filter_map(|column| self.number_at(column))
    }
}
