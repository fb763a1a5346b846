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
mod raw;
mod signals;
mod table;

use super::numbers::Numbers;
use super::read::Form;
use super::source::{Format, Source};
use super::{BlankLines, Layout, ReadOptions};
use crate::{Error, Result};
use blocks::{Blocks, Cut};
use body::{Blanks, FirstColumn, Plan};
use cells::Kind;
use doubts::Doubt;
use head::Head;
use raw::Evidence;
use raw::Raw;
pub use table::Table;

/// From here on, float64 cannot hold every integer.
const LONG_INTEGER: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// A text file, read up to its first row.
pub(super) struct Text<'a> {
    blocks: Blocks<'a>,
    head: Head,
    options: &'a ReadOptions,
    evidence: Evidence,
    doubt: Option<Doubt>,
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
    let evidence = match (format, options.layout) {
        (Format::Raw, _) | (Format::UnnamedText, Some(Layout::Raw)) => Evidence::Header,
        (Format::UnnamedText, None) if !settles_top => raw::evidence(&blocks),
        _ => Evidence::NoHeader,
    };
    Ok(match evidence {
        Evidence::Header => Opened::Raw(Raw::open(blocks, options.decimal_comma)?),
        _ => Opened::Text(Box::new(Text::open(blocks, evidence, options)?)),
    })
}

impl<'a> Text<'a> {
    fn open(
        mut blocks: Blocks<'a>,
        mut evidence: Evidence,
        options: &'a ReadOptions,
    ) -> Result<Self> {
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
            (found, evidence) = (study(&blocks, header), Evidence::NoHeader);
        }
        let (doubt, head) = found.map_err(|cause| Error::in_file(name, cause))?;
        blocks.drop_lines(head.top.last().map_or(0, line::Line::last_number))?;

        let is_chosen = header.is_some() || !options.columns.is_empty();
        let may_be_typo = !is_chosen && head.top.iter().any(|line| line.bytes[0].is_ascii_digit());
        let start =
            format!("the data start on line {}; above it are titles or names", head.rows[0].number);
        let notes = Vec::from_iter((head.has_titles() || may_be_typo).then_some(start));
        let has_comments = head.top.iter().any(|line| !line.comment.is_empty());
        form.is_partial = skip > 0 || head.has_titles() || has_comments;
        let mut text = Self { blocks, head, options, evidence, doubt, notes, form };
        if evidence == Evidence::NoHeader {
            text.raise_doubt()?;
        }
        Ok(text)
    }

    fn raise_doubt(&mut self) -> Result<()> {
        match self.doubt.take() {
            Some(Doubt { message, is_error: true }) => return Err(self.refusal(message)),
            doubt => self.notes.extend(doubt.map(|doubt| doubt.message)),
        }
        Ok(())
    }

    fn refusal(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.blocks.name, cause)
    }

    fn parse(&mut self, plan: Plan, cut: Cut) -> Result<(Numbers, Vec<usize>)> {
        let skips_empty_rows = self.options.blank_lines == Some(BlankLines::Skip);
        let plan = Plan { dialect: self.head.dialect, skips_empty_rows, ..plan };
        let body = plan.parse(&mut self.blocks, cut, |_| ())?;
        self.form.is_partial |= body.has_comments;
        Ok((body.numbers, body.lengths))
    }

    /// Every row, and its length.
    fn rows(&mut self) -> Result<(Numbers, Vec<usize>)> {
        let (numbers, mut lengths) =
            self.parse(Plan::default(), Cut::AtCells(self.head.dialect.separator))?;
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
    fn columns(&mut self, picked: &[usize]) -> Result<(Numbers, Vec<usize>)> {
        let (head, filled) = (&self.head, self.head.filled_columns());
        let width = head.width();
        let mut slots = vec![None; width];
        for (slot, &index) in picked.iter().enumerate() {
            if slots[index].replace(slot).is_some() {
                return Err(self.refusal(format_args!("column {index} is asked for twice")));
            }
            if picked.len() <= 16 {
                doubts::refuse_points_of_thousands(head, index).map_err(|it| self.refusal(it))?;
            }
        }
        self.form.is_partial |= head.has_row_names || filled.iter().any(|&at| slots[at].is_none());
        let blanks = match (self.options.blank_lines, &head.rows[..]) {
            _ if width > 1 && filled.len() > 1 || head.has_row_names => Blanks::Nothing,
            (Some(BlankLines::Skip), _) | (_, []) => Blanks::Nothing,
            (Some(BlankLines::Gaps), _) => Blanks::Gaps,
            (None, [first, others @ ..]) => {
                let spacing = others.first().map_or(0, |second| second.blanks);
                let is_even = others
                    .iter()
                    .chain(head.top.last().and(Some(first)))
                    .all(|row| row.blanks == spacing);
                let others = if is_even { spacing } else { 0 };
                Blanks::Spacing {
                    first: if head.top.is_empty() { first.blanks } else { others },
                    others,
                }
            }
        };
        // Identifiers may be words as well as numbers, but then the two alternate.
        let mut from_word = head.rows.iter().skip_while(|row| row.kind(0) != Kind::Word);
        let is_labelled =
            head.rows[0].kind(0) == Kind::Word || from_word.any(|row| row.kind(0).is_digits());
        let first_column = if is_labelled { FirstColumn::Labels } else { FirstColumn::Digits };
        let (mut numbers, lengths) =
            self.parse(Plan { slots, blanks, first_column, ..Plan::default() }, Cut::AtLines)?;
        numbers.truncate(lengths.iter().max().unwrap_or(&0) * picked.len());
        Ok((numbers, lengths))
    }
}
