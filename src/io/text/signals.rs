//! Decides which rows or columns of a text table are signals.

use super::Text;
use super::cells::Kind;
use crate::io::array::Array;
use crate::io::layout::{self, ambiguous, counts_like_time, excerpt, is_time_name};
use crate::io::{ChannelAxis, Layout, Part};
use crate::{Result, Shard, Signals};

impl<'a> Text<'a> {
    pub fn part(&mut self, shard: Shard) -> Result<Part> {
        let (name, head, options) = (self.blocks.name, &self.head, self.options);
        if options.channels == Some(ChannelAxis::Rows) {
            return self.array()?.into_part(options, shard);
        }
        let (filled, rows, names) = (head.filled_columns(), head.rows.len(), &head.names);
        let is_column =
            names.len() == 1 || names.is_empty() && head.rows.iter().all(|it| it.kinds.len() < 2);
        let is_row = rows == 1 && names.is_empty() && options.channels.is_none();
        // One signal without a name needs no column, and ignores those that are asked for.
        let is_alone = is_row || is_column && (head.width() == 1 || options.columns_are_optional);
        let picked = match names.is_empty() && is_alone {
            true => None,
            false => layout::pick_columns(name, names, (rows, head.width()), options)?,
        };
        let picked = picked.or(is_column.then(|| vec![0]));
        // Whether nothing says how a table is meant, so that it must look like a batch.
        let is_open =
            picked.is_none() && !is_row && matches!(options.layout, None | Some(Layout::Raw));
        if is_open {
            self.check_every_column_is_signal(&filled)?;
        }
        let runs_down = options.channels.is_some()
            || options.layout == Some(Layout::Columns) && !is_row
            || is_open && !names.is_empty() && (rows > 1 || head.has_row_names);
        let (signals, names) = match picked.or(runs_down.then_some(filled)) {
            Some(picked) => self.column_signals(&picked, is_open)?,
            None => (self.row_signals(is_open)?, None),
        };
        options.check_count(name, signals.count(), false)?;
        let rest = signals.total_length() - 1;
        let counts_rest = rest > 0 && self.head.rows[0].text == rest.to_string();
        if self.may_be_raw && is_column && names.is_none() && counts_rest {
            return Err(self.refusal(format_args!(
                "the {rest} on the first line may be a sample, or a .raw header that counts the \
                 rest; pass --layout columns for a sample or --layout raw for a header"
            )));
        }
        Ok(Part::of(signals, names, shard))
    }

    /// The rows, which must be equally long.
    pub fn array(&mut self) -> Result<Array<'a>> {
        let (numbers, lengths) = self.rows()?;
        let cols = lengths.first().copied().unwrap_or(0);
        if let Some(row) = lengths.iter().position(|&length| length != cols) {
            let found = format!("row {row} (from 0) has {} values", lengths[row]);
            return Err(self.refusal(format_args!("{found}, but the first has {cols}")));
        }
        Ok(Array::of_numbers(self.blocks.name, numbers, &[lengths.len(), cols]))
    }

    fn row_signals(&mut self, is_open: bool) -> Result<Signals<'static>> {
        let (name, (numbers, lengths)) = (self.blocks.name, self.rows()?);
        let (rows, width) = (lengths.len(), lengths.iter().copied().max().unwrap_or(0));
        let signals = numbers.into_signals(name, lengths, 1)?;
        if is_open && rows > 1 {
            if width == 2 {
                let reason = "its two columns may be time and value, or need --decimal-comma";
                return Err(ambiguous(name, reason));
            }
            layout::refuse_channels(name, &signals, rows)?;
            let first_column =
                (0..rows).map(|row| signals.values(row).at(0) + signals.origin(row, 0));
            layout::refuse_time(name, 0, first_column, rows > width)?;
        }
        Ok(signals)
    }

    fn column_signals(
        &mut self,
        picked: &[usize],
        is_open: bool,
    ) -> Result<(Signals<'static>, Option<Vec<String>>)> {
        let (name, (numbers, lengths)) = (self.blocks.name, self.columns(picked)?);
        if picked.is_empty() {
            return Err(self.refusal("it has no numbers"));
        } else if let Some(empty) = lengths.iter().position(|&length| length == 0) {
            return Err(self.refusal(format_args!("column {} (from 0) is empty", picked[empty])));
        }
        let names = picked.iter().map(|&index| self.head.names.get(index).cloned()).collect();
        if self.options.channels.is_some() {
            self.form.channel_names = names;
            let length = numbers.len() / picked.len();
            return Ok((numbers.into_signals(name, vec![length], picked.len())?, None));
        }
        let signals = numbers.into_columns(&lengths).into_signals(name, lengths, 1)?;
        let is_time = |&index: &usize| {
            let values = signals.values(index);
            counts_like_time((0..values.len()).map(|at| values.at(at)), index == 0)
        };
        match (0..picked.len()).filter(|_| is_open && picked.len() > 1).find(is_time) {
            Some(index) => {
                let time = excerpt(&self.head.names[picked[index]]);
                Err(self.ambiguous(format!("column {time} runs one way, as time does")))
            }
            None => Ok((signals, names)),
        }
    }

    /// Refuses a table whose header or first rows show that not every column is a signal.
    pub(super) fn check_every_column_is_signal(&self, filled: &[usize]) -> Result<()> {
        let (names, rows) = (&self.head.names, &self.head.rows);
        // One bad cell, or a number in another dialect, gets a better message from the parser.
        let is_text = |&&at: &&usize| {
            let is_text = |kind| matches!(kind, Kind::Word | Kind::Numeral);
            rows.len() > 1 && rows[..2].iter().all(|row| is_text(row.kind(at)))
        };
        let reason = if let Some(time) = names.iter().find(|name| is_time_name(name)) {
            format!("column {} is a time or an index, not a signal", excerpt(time))
        } else if names.first().is_some_and(String::is_empty) && filled.first() == Some(&0) {
            "its first column has no name, like an index".into()
        } else if self.head.names_are_comment && self.options.channels.is_none() {
            "the comment above the numbers may name its columns".into()
        } else if let Some(&column) = filled.iter().find(is_text) {
            format!("column {column} holds text, such as {}", excerpt(&rows[0].cells[column]))
        } else {
            return Ok(());
        };
        Err(self.ambiguous(reason))
    }

    fn ambiguous(&self, mut reason: String) -> crate::Error {
        if !self.head.names.is_empty() {
            reason += &format!(" (its columns are {})", layout::list(&self.head.names));
        }
        ambiguous(self.blocks.name, &reason)
    }
}
