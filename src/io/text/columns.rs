//! Parses chosen columns of a table, and leaves the others unread.

use std::path::{Path, PathBuf};

use super::blocks::{Block, Blocks, Cut};
use super::dialect::{Dialect, Fault, starts_like_data};
use super::head::Head;
use super::{Text, located};
use crate::io::layout::{excerpt, find_name, list};
use crate::io::source::{Format, Source};
use crate::{Error, Result};

/// Named columns of numbers from a CSV or TSV file, all of one length.
#[derive(Clone, Debug)]
pub struct Table {
    path: PathBuf,
    header: Vec<String>,
    columns: Vec<(String, Vec<f32>)>,
}

impl Table {
    /// Reads those of the `wanted` columns that the file has, whatever the case of their names.
    /// Its other columns may hold anything.
    pub fn read(path: &Path, wanted: &[&str]) -> Result<Self> {
        let mut blocks = Text::open(Source::open(path)?, Format::Text)?.blocks;
        let (name, head) = (blocks.name, Head::take(&mut blocks, false)?);
        if head.names.is_empty() {
            let wanted = wanted.join(", ");
            return Err(Error::in_file(
                name,
                format!("it needs a header with names from: {wanted}"),
            ));
        }
        let (mut names, mut picked) = (Vec::new(), Vec::new());
        for &wanted in wanted {
            if let Some(index) = find_name(name, &head.names, wanted)? {
                names.push(wanted.to_owned());
                picked.push(index);
            }
        }
        let columns = parse(blocks, &head, &picked)?;
        let rows = columns.iter().map(Vec::len).max().unwrap_or(0);
        if let Some(short) = columns.iter().position(|column| column.len() < rows) {
            let (column, row) = (&names[short], columns[short].len() + 1);
            return Err(Error::in_file(name, format!("row {row} has no value for {column:?}")));
        }
        let columns = names.into_iter().zip(columns).collect();
        Ok(Self { path: name.to_owned(), header: head.names, columns })
    }

    /// How many rows of numbers there are.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, values)| values.len())
    }

    /// A wanted column, if the file has it. Every value is finite.
    pub fn get(&self, name: &str) -> Option<&[f32]> {
        self.columns.iter().find(|(other, _)| other == name).map(|(_, values)| values.as_slice())
    }

    /// A wanted column, or an error that names the file and the columns that it has.
    pub fn column(&self, name: &str) -> Result<&[f32]> {
        self.get(name).ok_or_else(|| {
            Error::in_file(&self.path, format!("no column {name:?}; it has {}", list(&self.header)))
        })
    }
}

/// A column within one block, or within all blocks so far.
#[derive(Clone, Default)]
struct Column {
    values: Vec<f32>,
    /// Where its first empty cell is: an offset in the block and then a line. No value may follow.
    gap: Option<usize>,
}

/// What every row of the table is held to.
struct Shape<'a> {
    dialect: Dialect,
    width: usize,
    /// Whether rows start with a number or a date, so that one that does not is a total or a footer.
    starts_with_data: bool,
    /// Each column's place among the picked ones.
    slots: Vec<Option<usize>>,
    picked: &'a [usize],
}

/// The values of the `picked` columns. Columns may end early, but have no gaps.
pub fn parse(blocks: Blocks, head: &Head, picked: &[usize]) -> Result<Vec<Vec<f32>>> {
    let (name, first_row) = (blocks.name, head.row(0));
    let width = first_row.len().max(head.names.len());
    let mut slots = vec![None; width];
    for (slot, &index) in picked.iter().enumerate() {
        if slots[index].replace(slot).is_some() {
            return Err(Error::in_file(name, format!("column {index} is asked for twice")));
        }
    }
    let starts_with_data = [first_row, head.row(1)]
        .iter()
        .all(|row| row.first().is_some_and(|cell| starts_like_data(cell)));
    let shape = Shape { dialect: head.dialect, width, starts_with_data, slots, picked };

    let mut columns = vec![Column::default(); picked.len()];
    let parse = |block: &Block| shape.parse(name, block);
    blocks.parse(Cut::AtLines, parse, |pieces| {
        for ((column, piece), &index) in columns.iter_mut().zip(pieces?).zip(picked) {
            if let Some(line) = column.gap.filter(|_| !piece.values.is_empty()) {
                return Err(located(name, line, &missing(0, index)));
            }
            column.values.extend(piece.values);
            column.gap = column.gap.or(piece.gap);
        }
        Ok(())
    })?;
    Ok(columns.into_iter().map(|column| column.values).collect())
}

impl Shape<'_> {
    fn parse(&self, name: &Path, block: &Block) -> Result<Vec<Column>> {
        let text = String::from_utf8_lossy(&block.bytes);
        let mut columns = vec![Column::default(); self.picked.len()];
        let outcome = self
            .dialect
            .for_each_record(&text, |offset, cells| self.parse_row(offset, cells, &mut columns));
        let line = |offset| block.line_after(&text[..offset]);
        outcome.map_err(|fault| located(name, line(fault.offset), &fault))?;
        columns.iter_mut().for_each(|column| column.gap = column.gap.map(line));
        Ok(columns)
    }

    fn parse_row<'a>(
        &self,
        offset: usize,
        cells: impl Iterator<Item = &'a str>,
        columns: &mut [Column],
    ) -> Result<(), Fault> {
        let fault = |cell, problem| Fault { offset, cell, problem };
        let mark_gaps = |columns: &mut [Column], range: std::ops::Range<usize>| {
            for &slot in self.slots[range].iter().flatten() {
                columns[slot].gap.get_or_insert(offset);
            }
        };
        let mut next = 0;
        for (index, cell) in cells.enumerate().filter(|(_, cell)| !cell.is_empty()) {
            if index >= self.width {
                return Err(fault(None, format!("it has more than {} values", self.width)));
            }
            if index == 0 && !starts_like_data(cell) && (self.starts_with_data || is_summary(cell))
            {
                let problem = format!("it starts with {}, so it is no row of data", excerpt(cell));
                return Err(fault(None, problem));
            }
            mark_gaps(columns, next..index);
            next = index + 1;
            if let Some(slot) = self.slots[index] {
                if let Some(gap) = columns[slot].gap {
                    return Err(missing(gap, index));
                }
                let value = self.dialect.number(cell);
                columns[slot].values.push(value.map_err(|problem| fault(Some(index), problem))?);
            }
        }
        if next > 0 && next < self.width {
            // Between runs of white space, nothing shows which cell is the missing one.
            if self.dialect.separator.is_none() {
                return Err(fault(None, format!("it has {next} values, not {}", self.width)));
            }
            mark_gaps(columns, next..self.width);
        }
        Ok(())
    }
}

fn is_summary(label: &str) -> bool {
    ["total", "sum", "mean", "average"].iter().any(|word| label.eq_ignore_ascii_case(word))
}

fn missing(offset: usize, cell: usize) -> Fault {
    Fault { offset, cell: Some(cell), problem: "the value is missing".into() }
}
