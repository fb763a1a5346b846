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

use super::numbers::Numbers;
use super::read::Form;
use super::source::{Format, Source};
use super::{BlankLines, Layout, ReadOptions};
use crate::{Error, Result};
pub(super) use blocks::Blocks;
use blocks::Cut;
use body::{Blanks, Plan};
use cells::Kind;
use head::Head;
use raw::Raw;
#[cfg(feature = "cli")]
pub(super) use {
    blocks::HEAD_BYTES,
    lines::{Lines, Start},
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

impl<'a> Text<'a> {
    pub fn open(mut blocks: Blocks<'a>, options: &'a ReadOptions) -> Result<Self> {
        let (name, mut form) = (blocks.name, Form::default());
        let study = |blocks: &Blocks, header| {
            let head = Head::of(blocks, header, options)?;
            let is_open = header.is_none() && head.names.is_empty();
            Ok::<_, String>((is_open.then(|| doubts::first_row(&head, options)).flatten(), head))
        };
        let (mut skip, mut header) = (options.skip, options.header);
        let mut found = study(&blocks, None);
        if options.top_is_optional && (skip > 0 || header.is_some()) {
            let is_preamble = |row: &line::Line| row.number <= skip + 1 && !row.has_digits();
            match &found {
                Ok((_, head)) if head.rows.iter().any(is_preamble) => {}
                Ok((Some(_), _)) if header.is_some() => skip = 0,
                Ok((Some(_), _)) if skip == 1 => {}
                Ok(_) => (skip, header) = (0, None),
                Err(_) => {}
            }
            form.needed_top = skip > 0 || header.is_some();
            form.passed_over_top = !form.needed_top && options.header != Some(false);
        }
        if skip > 0 || header.is_some() {
            blocks.drop_lines(skip)?;
            found = study(&blocks, header);
        }
        let (doubt, head) = found.map_err(|cause| Error::in_file(name, cause))?;
        let doubt = doubt.transpose().map_err(|cause| Error::in_file(name, cause))?;
        let end = |line: &line::Line| line.number + line.text.matches('\n').count();
        blocks.drop_lines(head.top.last().map_or(0, end))?;

        let is_chosen = header.is_some() || !options.columns.is_empty();
        let may_be_typo = |line: &line::Line| !is_chosen && line.text.starts_with(char::is_numeric);
        let start = format!("the data start on line {}, below text", head.rows[0].number);
        let start = (head.has_titles() || head.top.iter().any(may_be_typo)).then_some(start);
        let has_comments = head.top.iter().any(|line| !line.comment.is_empty());
        form.is_partial = skip > 0 || head.has_titles() || has_comments;
        let notes = start.into_iter().chain(doubt).collect();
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

    fn parse(&mut self, plan: Plan, cut: Cut) -> Result<(Numbers, Vec<usize>)> {
        let body = plan.parse(&mut self.blocks, cut, |_| ())?;
        self.form.is_partial |= body.has_comments;
        Ok((body.numbers, body.lengths))
    }

    /// Every row, and its length.
    fn rows(&mut self) -> Result<(Numbers, Vec<usize>)> {
        let (numbers, mut lengths) =
            self.parse(self.plan(), Cut::AtCells(self.head.dialect.separator))?;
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
        let (mut numbers, lengths) = self.parse(plan, Cut::AtLines)?;
        numbers.truncate(lengths.iter().max().unwrap_or(&0) * picked.len());
        Ok((numbers, lengths))
    }

    fn column_plan(&mut self, picked: &[usize]) -> Result<Plan> {
        let (head, filled) = (&self.head, self.head.filled_columns());
        let width = head.width();
        let mut slots = vec![None; width];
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
        let blanks = match (self.options.blank_lines, &head.rows[..]) {
            _ if width > 1 && filled.len() > 1 || head.has_row_names => Blanks::Nothing,
            (Some(BlankLines::Skip), _) | (_, []) => Blanks::Nothing,
            (Some(BlankLines::Gaps), _) => Blanks::Gaps,
            (None, [first, others @ ..]) => {
                let spacing = others.first().map_or(0, |second| second.blanks);
                let mut spaced = others.iter().chain(head.top.last().and(Some(first)));
                let rest = if spaced.all(|row| row.blanks == spacing) { spacing } else { 0 };
                Blanks::Spacing([if head.top.is_empty() { first.blanks } else { rest }, rest])
            }
        };
        // Identifiers may be words as well as numbers, but then the two alternate.
        let mut from_word = head.rows.iter().skip_while(|row| row.kind(0) != Kind::Word);
        let is_labelled =
            head.rows[0].kind(0) == Kind::Word || from_word.any(|row| row.kind(0).is_digits());
        Ok(Plan { slots, blanks, is_labelled, ..self.plan() })
    }
}
