//! How one file writes its cells and numbers.

use std::str::SplitAsciiWhitespace;

use super::blocks::{count, lines};
use super::decimal;
use crate::io::layout::excerpt;

#[derive(Clone, Copy, Default)]
pub struct Dialect {
    /// `None` is any run of white space.
    pub separator: Option<u8>,
    pub decimal_comma: bool,
}

/// The trimmed cells of one record.
pub enum Cells<'a> {
    Words(SplitAsciiWhitespace<'a>),
    Fields(csv::StringRecordIter<'a>),
}

impl<'a> Iterator for Cells<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        match self {
            Self::Words(words) => words.next(),
            Self::Fields(fields) => fields.next().map(str::trim_ascii),
        }
    }
}

/// What is wrong with the record that starts at byte `offset` of a block's text.
pub struct Fault {
    pub offset: usize,
    /// Which cell, from 0, if it is one cell's fault.
    pub cell: Option<usize>,
    pub problem: String,
}

impl Dialect {
    /// The dialect of these lines of data.
    pub fn of(data: &[&str], decimal_comma: bool) -> Self {
        let has_unquoted = |line: &str, mark: char| {
            line.trim_ascii().split('"').step_by(2).any(|part| part.contains(mark))
        };
        let is_comma_decimal = decimal_comma
            || data
                .iter()
                .find(|line| line.contains(','))
                .is_some_and(|line| has_spaced_decimals(line));
        let separator = ['\t', ';', '|', ',']
            .into_iter()
            .filter(|&mark| !(is_comma_decimal && mark == ','))
            .find(|&mark| {
                // Any mark but a comma may also turn up in a cell of free text.
                let lines = data.iter().filter(|line| has_unquoted(line, mark)).count();
                lines > 0 && (2 * lines >= data.len() || !has_unquoted(data[0], ',') || mark == ',')
            });
        let mut dialect =
            Self { separator: separator.map(|mark| mark as u8), decimal_comma: false };
        let may_hold_comma = if separator == Some(',') { '"' } else { ',' };
        if data.iter().any(|line| line.contains(may_hold_comma)) {
            let commas = Self { decimal_comma: true, ..dialect };
            let is_sure = decimal_comma || separator == Some(';');
            dialect.decimal_comma = dialect.split(&data.join("\n")).iter().any(|cell| {
                cell.contains(',')
                    && commas.parse(cell).is_some()
                    && (is_sure || !may_be_thousands(cell))
            });
        }
        dialect
    }

    /// Calls `visit` with the offset and the cells of each record that is not a comment.
    #[inline]
    pub fn for_each_record(
        self,
        text: &str,
        mut visit: impl FnMut(usize, Cells) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Some(separator) = self.separator else {
            let mut offset = 0;
            for line in lines(text) {
                if !line.is_empty() && !is_comment(line) {
                    visit(offset, Cells::Words(line.split_ascii_whitespace()))?;
                }
                offset += line.len() + 1;
            }
            return Ok(());
        };
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        let mut reader = builder.from_reader(text.as_bytes());
        let (mut record, mut offset) = (csv::StringRecord::new(), 0);
        let fault = |offset, problem| Fault { offset, cell: None, problem };
        loop {
            let rest = &text[reader.position().byte() as usize..];
            match reader.read_record(&mut record) {
                Ok(true) => offset = text.len() - rest.trim_start_matches(['\r', '\n']).len(),
                Ok(false) => break,
                Err(cause) => return Err(fault(offset, cause.to_string())),
            }
            if !is_comment(&text[offset..]) {
                visit(offset, Cells::Fields(record.iter()))?;
            }
        }
        // An open quote swallows every line after it.
        let last = text[offset..].trim_ascii_end().as_bytes();
        if last.contains(&b'\n') && count(last, b'"') % 2 == 1 {
            return Err(fault(offset, "a quote is never closed".into()));
        }
        Ok(())
    }

    /// The cells of `text`, without quotes and without the empty ones at the end.
    pub fn split(self, text: &str) -> Vec<String> {
        let mut all = Vec::new();
        // A fault is reported when the text is parsed in earnest.
        let _ = self.for_each_record(text, |_, cells| {
            all.extend(cells.map(|cell| unquote(cell).to_owned()));
            Ok(())
        });
        all.truncate(all.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        all
    }

    /// The finite number in `cell`, or what is wrong with it.
    #[inline]
    pub fn number(self, cell: &str) -> Result<f32, String> {
        self.parse(cell).filter(|value| value.is_finite()).ok_or_else(|| self.explain(cell))
    }

    /// The number in `cell`, finite or not.
    #[inline]
    pub fn parse(self, cell: &str) -> Option<f32> {
        match decimal::scan(cell.as_bytes(), self.decimal_mark()) {
            Some((value, [])) => Some(value),
            _ => self.parse_unusual(cell),
        }
    }

    pub fn decimal_mark(self) -> u8 {
        if self.decimal_comma { b',' } else { b'.' }
    }

    fn parse_unusual(self, cell: &str) -> Option<f32> {
        // Beside decimal commas, a point groups thousands or is a mistake.
        if self.decimal_comma && cell.contains('.') {
            return None;
        }
        let plain = unquote(cell).chars().map(|letter| match letter {
            ',' if self.decimal_comma => '.',
            '\u{2212}' => '-',
            other => other,
        });
        plain.collect::<String>().parse().ok()
    }

    #[cold]
    fn explain(self, cell: &str) -> String {
        let shown = excerpt(cell);
        let other = Self { decimal_comma: !self.decimal_comma, ..self };
        match self.parse(cell) {
            Some(value) if value.is_nan() => "the value is NaN; every sample must be finite".into(),
            Some(_) => format!("{shown} is not a finite float32"),
            None if unquote(cell).is_empty() => "the value is missing".into(),
            None if other.parse(cell).is_none() => format!("{shown} is not a number"),
            None if self.decimal_comma => format!("{shown} has a point among decimal commas"),
            None => format!(
                "{shown} has a comma; pass --decimal-comma if that is its decimal mark, or save \
                 the file without thousands separators"
            ),
        }
    }
}

fn unquote(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
}

/// Whether `line` is like `1,5 2 3,25`, which commas would cut into nonsense.
fn has_spaced_decimals(line: &str) -> bool {
    let is_number = |word: &str| {
        !word.starts_with(',')
            && !word.ends_with(',')
            && matches!(decimal::scan(word.as_bytes(), b','), Some((_, [])))
    };
    let mut words = line.split_ascii_whitespace();
    words.clone().nth(1).is_some() && words.all(is_number)
}

fn may_be_thousands(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+']).split_once(',').is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
    })
}

/// Whether `line` starts with `#`, but not as a spreadsheet's `#N/A` or `#DIV/0!` does.
#[inline]
pub fn is_comment(line: &str) -> bool {
    match line.as_bytes() {
        [b'#', b'A'..=b'Z', b'A'..=b'Z' | b'/', ..] => false,
        [first, ..] => *first == b'#',
        [] => false,
    }
}

/// Whether `text` starts as a number, a date or a missing value does, and so is no name.
pub fn starts_like_data(text: &str) -> bool {
    const WORDS: [&str; 11] =
        ["nan", "inf", "infinity", "na", "n/a", "#n/a", "null", "none", "-", "?", "#div/0!"];
    let text = text.trim_start().trim_start_matches('"');
    let digits = text.trim_start_matches(['+', '-', '\u{2212}', '.', '$', '<', '>', '[', '(']);
    digits.starts_with(|letter: char| letter.is_ascii_digit()) || {
        let word = text.split([',', ';', '\t', ' ', '"']).next().unwrap_or(text);
        let unsigned = word.trim_start_matches(['+', '-']);
        WORDS.iter().any(|known| known.eq_ignore_ascii_case(unsigned) || *known == word)
    }
}
