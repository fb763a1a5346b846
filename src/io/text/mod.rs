//! Numbers written as text: `.raw`, CSV, TSV and plain.
//!
//! The first lines, the *head*, show the dialect, the header and where the numbers start. The
//! rest, the *body*, is streamed in blocks, so memory holds the samples and little else.

mod blocks;
mod body;
mod cells;
mod doubts;
mod head;
mod line;
#[cfg(feature = "cli")]
mod lines;
mod raw;
mod signals;

use super::input::Form;
use super::numbers::Numbers;
use super::source::{Format, Source};
use super::{BlankLines, Layout, ReadOptions};
use crate::{Error, Result};
pub(super) use blocks::Blocks;
use blocks::Cut;
use body::Plan;
use cells::Kind;
use head::Head;
use line::Line;
use raw::Raw;
#[cfg(feature = "cli")]
pub(super) use {
    cells::is_line_end,
    lines::{HEAD_ROWS, Lines, Start},
};

/// From here on, float64 cannot hold every integer.
const LONG_INTEGER: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// A text file, read up to its first row.
pub(super) struct Text<'a> {
    blocks: Blocks<'a>,
    pub head: Head,
    options: &'a ReadOptions,
    /// Whether its first line may yet turn out to be a `.raw` header.
    may_be_raw: bool,
    pub notes: Vec<String>,
    pub form: Form,
}

pub(super) enum Opened<'a> {
    Raw(Raw<'a>),
    Text(Box<Text<'a>>),
}

pub(super) fn open<'a>(source: Source<'a>, options: &'a ReadOptions) -> Result<Opened<'a>> {
    let (format, blocks) = (source.format, Blocks::open(source)?);
    let settles_top = !options.top_is_optional && (options.skip > 0 || options.header.is_some());
    let may_be_raw = format == Format::UnnamedText && options.layout.is_none() && !settles_top;
    let is_said = format == Format::UnnamedText && options.layout == Some(Layout::Raw);
    if format == Format::Raw || is_said || may_be_raw && raw::has_header(&blocks) {
        return Raw::open(blocks, options.decimal_comma).map(Opened::Raw);
    }
    Ok(Opened::Text(Box::new(Text { may_be_raw, ..Text::open(blocks, options)? })))
}

/// Whether a file needs the `--skip` and `--header` that may be meant for another one.
fn needs_top_flags(blocks: &Blocks, options: &ReadOptions) -> bool {
    let Ok(head) = Head::of(blocks, None, options) else { return true };
    // Doubt about the first row is no reason to drop more than that row.
    let drops_one = options.skip + usize::from(options.header == Some(true)) <= 1;
    let is_text = |row: &Line| row.kinds.contains(&Kind::Word) && !row.has_digits();
    drops_one && head.doubt(options).is_some()
        || head.rows.iter().any(|row| row.number <= options.skip + 1 && is_text(row))
}

impl<'a> Text<'a> {
    pub fn open(mut blocks: Blocks<'a>, options: &'a ReadOptions) -> Result<Self> {
        let (name, mut form) = (blocks.name, Form::default());
        let (mut skip, mut header) = (options.skip, options.header);
        if options.top_is_optional && (skip > 0 || header.is_some()) {
            form.needed_top = needs_top_flags(&blocks, options);
            if !form.needed_top {
                form.passed_over_top = header != Some(false);
                (skip, header) = (0, None);
            }
        }
        blocks.drop_lines(skip)?;
        let head = Head::of(&blocks, header, options).map_err(|it| Error::in_file(name, it))?;
        let doubt = head.doubt(options).filter(|_| header.is_none());
        let doubt = doubt.transpose().map_err(|cause| Error::in_file(name, cause))?;
        let end = |line: &Line| line.number + line.text.matches('\n').count();
        blocks.drop_lines(head.top.last().map_or(0, end))?;

        // A header such as `1O` may be a mistyped sample.
        let is_chosen = header.is_some() || !options.columns.is_empty();
        let may_be_typo = |line: &Line| !is_chosen && line.text.starts_with(char::is_numeric);
        let start = format!("the data start on line {}, below text", head.rows[0].number);
        let start = (head.has_titles() || head.top.iter().any(may_be_typo)).then_some(start);
        let row_names = "the header is one name short, so column 0 was taken for row names";
        let row_names = head.has_row_names.then(|| row_names.into());
        let has_comments = head.top.iter().chain(&head.rows).any(|line| !line.comment.is_empty());
        form.is_partial = skip > 0 || head.has_titles() || has_comments;
        let notes = [start, row_names, doubt].into_iter().flatten().collect();
        Ok(Self { blocks, head, options, may_be_raw: false, notes, form })
    }

    fn refusal(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.blocks.name, cause)
    }

    /// The plan that takes every cell.
    fn plan(&self) -> Plan {
        let skips_empty_rows = self.options.blank_lines == Some(BlankLines::Skip);
        Plan { dialect: self.head.dialect, skips_empty_rows, ..Plan::default() }
    }

    /// Every row, and its length.
    fn rows(&mut self) -> Result<(Numbers, Vec<usize>)> {
        let cut = Cut::AtCells(self.head.dialect.separator);
        let (numbers, tally) = self.plan().parse(&mut self.blocks, cut, |_| ())?;
        self.form.is_partial |= self.head.has_header() || tally.has_comments;
        let mut lengths = tally.row_lengths;
        lengths.truncate(lengths.iter().rposition(|&length| length > 0).map_or(0, |at| at + 1));
        match lengths.iter().position(|&length| length == 0) {
            None if lengths.is_empty() => Err(self.refusal("it has no numbers")),
            None => Ok((numbers, lengths)),
            Some(row) => Err(self.refusal(format_args!(
                "row {row} (from 0) has only separators; --blank-lines skip drops such rows"
            ))),
        }
    }

    /// The `picked` columns, row after row, and the length of each up to its last filled cell.
    pub fn columns(&mut self, picked: &[usize]) -> Result<(Numbers, Vec<usize>)> {
        let plan = self.column_plan(picked)?;
        let (mut numbers, tally) = plan.parse(&mut self.blocks, Cut::AtLines, |_| ())?;
        self.form.is_partial |= tally.has_comments;
        numbers.truncate(tally.column_lengths.iter().max().unwrap_or(&0) * picked.len());
        Ok((numbers, tally.column_lengths))
    }

    fn column_plan(&mut self, picked: &[usize]) -> Result<Plan> {
        let (head, filled) = (&self.head, self.head.filled_columns());
        // Unless the user chose, a value beyond the columns that the head shows is an error.
        let last = picked.iter().max().filter(|_| self.options.columns.is_empty());
        let mut slots = vec![None; last.map_or(head.width(), |last| last + 1)];
        for (slot, &index) in picked.iter().enumerate() {
            if slots[index].replace(slot).is_some() {
                return Err(self.refusal(format_args!("column {index} is asked for twice")));
            }
            if let Some(cell) = doubts::point_of_thousands(&head.rows, index) {
                let advice = "save the file without thousands separators";
                return Err(self.refusal(format!("the point in {cell} groups thousands; {advice}")));
            }
        }
        self.form.is_partial |= head.has_row_names || filled.iter().any(|&at| slots[at].is_none());
        // Only in a single column may a blank line be a missing value.
        let lines = Vec::from_iter(head.top.last().into_iter().chain(&head.rows));
        let mut steps = lines.windows(2).map(|pair| pair[1].number - pair[0].number);
        let is_spaced = steps.next().is_some_and(|first| first > 1 && steps.all(|it| it == first));
        let blanks = match self.options.blank_lines {
            _ if filled.len() > 1 || head.has_row_names => Some(BlankLines::Skip),
            None if is_spaced && head.rows.len() > 1 => Some(BlankLines::Skip),
            asked => asked,
        };
        if blanks.is_none() && head.top.is_empty() {
            self.blocks.drop_lines(head.rows[0].number - 1)?;
        }
        // Identifiers may be words as well as numbers, but then the two alternate.
        let mut from_word = head.rows.iter().skip_while(|row| row.kind(0) != Kind::Word);
        let is_labelled =
            head.rows[0].kind(0) == Kind::Word || from_word.any(|row| row.kind(0).is_digits());
        Ok(Plan { slots, blanks, is_labelled, ..self.plan() })
    }
}
