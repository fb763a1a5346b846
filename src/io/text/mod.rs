//! Numbers written as text: `.raw`, CSV, TSV and plain.
//!
//! Text is streamed in blocks, so memory holds the samples and little else.

mod blocks;
mod columns;
mod decimal;
mod dialect;
mod head;
mod raw;
mod rows;

use std::path::Path;

pub use columns::Table;

use super::layout::{self, ambiguous, counts_like_time, excerpt, is_time_name};
use super::source::{Format, Source};
use super::{Input, Layout, Matrix, Part, ReadOptions};
use crate::{Error, Result, Shard, Signals};
use blocks::Blocks;
use dialect::Fault;
use head::Head;
use raw::{Evidence, Raw};
use rows::Rows;

pub(super) struct Text<'a> {
    blocks: Blocks<'a>,
    format: Format,
}

impl<'a> Text<'a> {
    pub fn open(source: Source<'a>, format: Format) -> Result<Self> {
        let blocks = Blocks::open(source)?;
        let is_binary = |byte: &u8| matches!(byte, 0..=8 | 14..=25);
        if blocks.head().0.iter().take(4096).any(is_binary) {
            return Err(Error::in_file(
                blocks.name,
                "it is not text. For headerless binary, give the sample type with --dtype, such as \
                 --dtype int16; save text as UTF-8",
            ));
        }
        Ok(Self { blocks, format })
    }

    fn raw_evidence(&self, options: &ReadOptions) -> Evidence {
        match (&self.format, options.layout) {
            (Format::Raw, _) | (Format::UnnamedText, Some(Layout::Raw)) => Evidence::Header,
            (Format::UnnamedText, None) => raw::evidence(&self.blocks),
            _ => Evidence::NoHeader,
        }
    }

    pub fn into_part(self, options: &ReadOptions, shard: Shard) -> Result<Part> {
        let name = self.blocks.name;
        let input = match self.raw_evidence(options) {
            Evidence::Header => {
                return Raw::open(self.blocks, options.decimal_comma)?.into_part(options, shard);
            }
            Evidence::NoHeader => read_signals(self.blocks, options)?,
            Evidence::Count { count, stands_out } => {
                let input = read_signals(self.blocks, options)?;
                match input.signals.samples() {
                    [_, rest @ ..] if rest.len() == count && input.signals.count() == 1 => {
                        if !stands_out {
                            return Err(Error::in_file(
                                name,
                                format_args!(
                                    "the {count} on the first line may be a sample, or a .raw \
                                     header that counts the rest; pass --layout columns for a \
                                     sample or --layout raw for a header"
                                ),
                            ));
                        }
                        Input::new(Signals::one(AfterHeader(input.signals))?, None)
                    }
                    _ => input,
                }
            }
        };
        Ok(Part::of(input, shard))
    }

    pub fn into_matrix(mut self, options: &ReadOptions) -> Result<Matrix> {
        if matches!(self.raw_evidence(options), Evidence::Header) {
            return Raw::open(self.blocks, options.decimal_comma)?.into_matrix();
        }
        let (name, head) = (self.blocks.name, Head::take(&mut self.blocks, options.decimal_comma)?);
        let found = Rows::parse(self.blocks, head.dialect)?;
        let (rows, cols) = (found.count(), found.lengths().next().unwrap_or(0));
        if let Some((row, length)) = found.first_not_of(cols) {
            let cause = format!("row {row} (from 0) has {length} values, but the first has {cols}");
            return Err(Error::in_file(name, cause));
        }
        Ok(Matrix { rows, cols, signals: found.into_signals(name)? })
    }
}

/// Every sample but the first.
struct AfterHeader(Signals<'static>);

impl AsRef<[f32]> for AfterHeader {
    fn as_ref(&self) -> &[f32] {
        &self.0.samples()[1..]
    }
}

fn read_signals(mut blocks: Blocks, options: &ReadOptions) -> Result<Input> {
    let (name, head) = (blocks.name, Head::take(&mut blocks, options.decimal_comma)?);
    let layout = options.layout.filter(|&layout| layout != Layout::Raw);
    if let [only] = head.names.as_slice() {
        // A query may have one column by any name, but not the time without its values.
        let columns_are_optional = options.columns_are_optional && !is_time_name(only);
        let options = ReadOptions { columns_are_optional, ..options.clone() };
        layout::pick_columns(name, &head.names, (head.rows, 1), &options)?;
    }
    let has_header = head.names.len() > 1;
    if has_header || head.rows > 1 {
        let first_row = head.row(0);
        let width = first_row.len().max(head.names.len());
        if width > 1
            && let Some(picked) =
                layout::pick_columns(name, &head.names, (head.rows, width), options)?
        {
            return read_columns(blocks, &head, picked);
        }
        if width > 1 && layout == Some(Layout::Columns) {
            return read_columns(blocks, &head, filled_columns(&head, &first_row));
        }
        if width > 1 && layout.is_none() {
            check_top_of_table(name, &head, &first_row)?;
            if has_header && head.rows > 1 {
                let input = read_columns(blocks, &head, filled_columns(&head, &first_row))?;
                return check_columns_are_signals(name, input);
            }
        }
    }

    let found = Rows::parse(blocks, head.dialect)?;
    let (rows, width) = (found.count(), found.width());
    if rows > 1 && width > 1 && layout.is_none() {
        if width == 2 {
            let comma = match head.dialect.separator {
                Some(b',') => ", or one number with a decimal comma, which needs --decimal-comma",
                _ => "",
            };
            return Err(ambiguous(name, &format!("its two columns may be time and value{comma}")));
        }
        layout::refuse_time(name, 0, found.first_column(), rows > width)?;
    }
    let names = (width == 1 && head.names.len() == 1).then_some(head.names);
    Ok(Input::new(found.into_signals(name)?, names))
}

/// The columns that have a name or a first value.
fn filled_columns(head: &Head, first_row: &[String]) -> Vec<usize> {
    let has = |cells: &[String], index: usize| cells.get(index).is_some_and(|it| !it.is_empty());
    let columns = 0..first_row.len().max(head.names.len());
    columns.filter(|&index| has(&head.names, index) || has(first_row, index)).collect()
}

fn read_columns(blocks: Blocks, head: &Head, picked: Vec<usize>) -> Result<Input> {
    let name = blocks.name;
    let columns = columns::parse(blocks, head, &picked)?;
    if let Some(empty) = columns.iter().position(Vec::is_empty) {
        return Err(Error::in_file(name, format!("column {} (from 0) is empty", picked[empty])));
    }
    let lengths: Vec<usize> = columns.iter().map(Vec::len).collect();
    let samples = columns.into_iter().reduce(|mut all, column| {
        all.extend(column);
        all
    });
    let signals = Signals::from_lengths(samples.unwrap_or_default(), lengths);
    let names = picked.iter().map(|&index| head.names.get(index).cloned()).collect();
    Ok(Input::new(signals.map_err(|cause| Error::in_file(name, cause))?, names))
}

/// Refuses a table whose header or first row shows that not every column is a signal.
fn check_top_of_table(name: &Path, head: &Head, first_row: &[String]) -> Result<()> {
    let refuse = |reason: String| {
        let columns = match head.names.as_slice() {
            [] => String::new(),
            names => format!(" (its columns are {})", layout::list(names)),
        };
        Err(ambiguous(name, &(reason + &columns)))
    };
    if let Some(time) = head.names.iter().find(|name| is_time_name(name)) {
        return refuse(format!("column {} is a time or an index, not a signal", excerpt(time)));
    }
    if head.names.first().is_some_and(String::is_empty) && !first_row[0].is_empty() {
        return refuse("its first column has no name, like an index".into());
    }
    if head.names_are_comment {
        return refuse("the comment above the numbers may name its columns".into());
    }
    let second_row = head.row(1);
    let is_numbered =
        first_row.iter().zip(0u32..).all(|(cell, number)| *cell == number.to_string());
    let has_points = second_row.iter().all(|cell| cell.contains('.'));
    if head.names.is_empty() && is_numbered && has_points && head.dialect.separator.is_some() {
        return Err(Error::in_file(
            name,
            "its first row counts 0, 1, 2 and so on, like the header that pandas writes. Save it \
             with header=False, or pass --layout rows if that row is a signal",
        ));
    }
    // One bad cell, or a number in another dialect, gets a better message from the parser.
    let is_text =
        |cell: &str| !cell.is_empty() && head.dialect.parse(cell).is_none() && !cell.contains(',');
    let text =
        first_row.iter().zip(&second_row).find(|(first, second)| is_text(first) && is_text(second));
    text.map_or(Ok(()), |(cell, _)| {
        refuse(format!("one column holds text, such as {}", excerpt(cell)))
    })
}

fn check_columns_are_signals(name: &Path, input: Input) -> Result<Input> {
    let names = input.names.as_deref().unwrap_or_default();
    let is_time =
        |&index: &usize| counts_like_time(input.signals.get(index).iter().copied(), index == 0);
    match (0..names.len()).find(is_time) {
        Some(index) if names.len() > 1 => {
            let (time, all) = (excerpt(&names[index]), layout::list(names));
            let reason =
                format!("column {time} runs one way, as time does (its columns are {all})");
            Err(ambiguous(name, &reason))
        }
        _ => Ok(input),
    }
}

fn located(name: &Path, line: usize, fault: &Fault) -> Error {
    let cell = fault.cell.map(|cell| format!(", value {}", cell + 1)).unwrap_or_default();
    Error::in_file(name, format_args!("line {line}{cell}: {}", fault.problem))
}
