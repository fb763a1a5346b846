//! Cuts text into cells, and tells what a cell holds.

use crate::io::layout::excerpt;

/// What pandas, polars, R, Julia and spreadsheets write for a missing value, besides NaN.
const MISSING: [&str; 11] =
    ["", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "None", "missing"];

/// How many lines are looked at.
pub const LINES: usize = 1000;

/// How one file writes its cells and numbers.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    /// `None` is any run of white space.
    pub separator: Option<u8>,
    pub decimal_comma: bool,
}

/// What a cell holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Number,
    Missing,
    /// Digits that are no number, such as a date or `<0.01`.
    Numeral,
    /// A stand-in for a value, such as `-` or `#DIV/0!`.
    Symbol,
    /// Anything else, which could be a name.
    Word,
}

impl Kind {
    /// Takes either decimal mark.
    pub fn of(cell: &[u8]) -> Self {
        let parse = |decimal_comma| Dialect { separator: None, decimal_comma }.number(cell);
        if let Some(value) = parse(false).or_else(|| parse(true)) {
            return if value.is_nan() { Self::Missing } else { Self::Number };
        }
        let text = text(cell);
        let digits = text.trim_start_matches(|letter: char| !letter.is_alphanumeric());
        let is_date = text.contains(':') || text.matches(['-', '/']).count() > 1;
        if digits.starts_with(char::is_numeric) && (is_date || !text.contains(char::is_alphabetic))
        {
            Self::Numeral
        } else if matches!(&*text, "-" | "--" | "?" | ".") || is_spreadsheet_error(cell) {
            Self::Symbol
        } else {
            Self::Word
        }
    }

    pub fn is_digits(self) -> bool {
        matches!(self, Self::Number | Self::Numeral)
    }
}

impl Dialect {
    /// The dialect whose separator parts the most lines of `head` from a number.
    pub fn of(head: &[u8], decimal_comma: bool) -> Self {
        // The last 64 lines lie below any preamble, and 512 bytes of each are enough.
        let lines = Vec::from_iter(filled_lines(head).take(LINES));
        let last = lines.iter().rev().take(64).map(|line| &line[..line.len().min(512)]);
        let parts = |separator, line: &[u8]| {
            let cells = Self { separator, decimal_comma }.split(line);
            cells.len() > 1
                && cells.iter().any(|cell| matches!(Kind::of(cell), Kind::Number | Kind::Missing))
                && !(separator == Some(b',') && (decimal_comma || has_spaced_decimals(line)))
        };
        let scores = [Some(b'\t'), Some(b';'), Some(b'|'), Some(b','), None].map(|separator| {
            (separator, last.clone().filter(|line| parts(separator, line)).count())
        });
        // Spaces and commas also occur inside cells, so they must win clearly.
        let best = scores.iter().map(|score| score.1).max().unwrap_or(0);
        let separator = scores.iter().find(|score| 2 * score.1 > best).and_then(|score| score.0);
        Self { separator, decimal_comma }
    }

    /// The cells of the first line of `text`.
    pub fn split(self, text: &[u8]) -> Vec<&[u8]> {
        Cursor::new(text, self).cells().unwrap_or_else(|| vec![text.trim_ascii()])
    }

    /// The number in `cell`, finite or not; NaN if the value is missing.
    pub fn number(self, cell: &[u8]) -> Option<f64> {
        let cell = str::from_utf8(unquote(cell)).ok()?.trim();
        if MISSING.contains(&cell) {
            return Some(f64::NAN);
        }
        let (mut plain, mut length) = ([0; 64], 0);
        for letter in cell.chars() {
            *plain.get_mut(length)? = match letter {
                // Beside decimal commas, a point groups thousands or is a mistake.
                '.' if self.decimal_comma => return None,
                ',' if self.decimal_comma => b'.',
                '\u{2212}' => b'-',
                other => u8::try_from(other).ok()?,
            };
            length += 1;
        }
        fast_float2::parse(&plain[..length]).ok()
    }

    /// Why `cell` holds no finite number.
    pub fn explain(self, cell: &[u8]) -> String {
        let shown = excerpt(&text(cell));
        let other = Self { decimal_comma: !self.decimal_comma, ..self };
        match (self.number(cell), other.number(cell)) {
            (Some(_), _) => format!("{shown} is not finite"),
            (None, None) => format!("{shown} is not a number; --skip N leaves out a preamble"),
            _ if self.decimal_comma => format!("{shown} has a point among decimal commas"),
            _ => format!(
                "{shown} has a comma; pass --decimal-comma if that is its decimal mark, or save \
                 the file without thousands separators"
            ),
        }
    }
}

/// A place in some text.
pub struct Cursor<'a> {
    pub rest: &'a [u8],
    /// How many lines have ended.
    pub line: usize,
    dialect: Dialect,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], dialect: Dialect) -> Self {
        Self { rest: text, line: 0, dialect }
    }

    /// Passes spaces, and then the end of the line if that is next.
    #[inline(always)]
    pub fn ends_line(&mut self) -> bool {
        loop {
            match self.rest {
                [] => return true,
                [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => self.rest = rest,
                // Python's csv module ends lines so on Windows.
                [b'\r', b'\r', b'\n', rest @ ..] | [b'\r', rest @ ..] => self.rest = rest,
                [space @ (b' ' | b'\t'), rest @ ..] if Some(*space) != self.dialect.separator => {
                    self.rest = rest;
                    continue;
                }
                _ => return false,
            }
            self.line += 1;
            return true;
        }
    }

    /// After a cell: moves to the next one, or else past the end of the line.
    #[inline(always)]
    pub fn next_cell(&mut self) -> bool {
        let has_next = !self.ends_line();
        if has_next && self.dialect.separator.is_some() {
            self.rest = &self.rest[1..];
            while let [b' ', rest @ ..] = self.rest {
                self.rest = rest;
            }
        }
        has_next
    }

    #[inline(always)]
    fn ends_cell(&self, byte: u8) -> bool {
        let is_space = matches!(byte, b' ' | b'\t');
        is_line_end(byte) || self.dialect.separator.map_or(is_space, |mark| mark == byte)
    }

    /// Takes the cell if it is a plain number. Most are.
    #[inline(always)]
    pub fn plain_number(&mut self) -> Option<f64> {
        let (value, rest) = plain_prefix(self.rest)?;
        let has_point = || self.rest[..self.rest.len() - rest.len()].contains(&b'.');
        let is_plain = rest.first().is_none_or(|&byte| self.ends_cell(byte))
            && !(self.dialect.decimal_comma && has_point());
        is_plain.then(|| self.rest = rest).map(|()| value)
    }

    /// Takes plain numbers for as long as `end` and another number follow each, and counts them.
    /// Most long files are nothing else.
    #[inline(always)]
    pub fn plain_run(&mut self, end: &[u8], values: &mut Vec<f64>) -> usize {
        if self.dialect.decimal_comma {
            return 0;
        }
        let (mut rest, before, mut are_short) = (self.rest, values.len(), true);
        loop {
            let short = are_short.then(|| short_decimal(rest)).flatten();
            let short = short.filter(|(_, after)| after.starts_with(end));
            are_short = short.is_some();
            let Some((value, after)) = short.or_else(|| plain_prefix(rest)) else { break };
            let Some(next @ [b'0'..=b'9' | b'-', ..]) = after.strip_prefix(end) else { break };
            values.push(value);
            rest = next;
        }
        self.rest = rest;
        values.len() - before
    }

    /// Takes the cell, with any quotes around it. `None` if a quote is never closed.
    #[inline]
    pub fn cell(&mut self) -> Option<&'a [u8]> {
        let mut quoted = 0;
        // Two quotes in a row stand for one.
        while self.rest.get(quoted) == Some(&b'"') {
            quoted += 2 + self.rest[quoted + 1..].iter().position(|&byte| byte == b'"')?;
        }
        let after = self.rest[quoted..].iter().take_while(|&&byte| !self.ends_cell(byte)).count();
        let lines = self.rest[..quoted].iter().filter(|&&byte| byte == b'\n').count();
        // Two stray quotes would swallow the rows between them.
        if lines > 0 && after > 0 {
            return None;
        }
        self.line += lines;
        Some(self.rest.split_off(..quoted + after)?.trim_ascii())
    }

    /// Takes the cells of a line.
    pub fn cells(&mut self) -> Option<Vec<&'a [u8]>> {
        let mut cells = vec![self.cell()?];
        while self.next_cell() {
            cells.push(self.cell()?);
        }
        Some(cells)
    }

    /// Takes the rest of the line, whatever quotes it has.
    pub fn whole_line(&mut self) -> &'a [u8] {
        let length = self.rest.iter().take_while(|&&byte| !is_line_end(byte)).count();
        let line = self.rest.split_off(..length).unwrap_or_default();
        self.ends_line();
        line
    }
}

/// The number that `text` starts with, if float64 holds it to the last unit, and what follows.
#[inline(always)]
fn plain_prefix(text: &[u8]) -> Option<(f64, &[u8])> {
    let (value, length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
    (value.abs() < super::LONG_INTEGER).then(|| (value, &text[length..]))
}

/// The same, but faster, for up to 15 digits and no exponent. Both the digits and the power of ten
/// are then exact, so one division rounds correctly.
#[inline(always)]
fn short_decimal(text: &[u8]) -> Option<(f64, &[u8])> {
    const TENS: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let is_negative = text.first() == Some(&b'-');
    let (mut rest, mut number) = (&text[usize::from(is_negative)..], 0i64);
    let mut digits = |rest: &mut &[u8]| {
        let length = rest.len();
        while let [digit @ b'0'..=b'9', after @ ..] = *rest {
            (number, *rest) = (number.wrapping_mul(10).wrapping_add((digit - b'0').into()), after);
        }
        length - rest.len()
    };
    let whole = digits(&mut rest);
    let decimals = rest.strip_prefix(b".").map_or(0, |after| {
        rest = after;
        digits(&mut rest)
    });
    let size =
        (1..TENS.len()).contains(&(whole + decimals)).then(|| number as f64 / TENS[decimals])?;
    Some((f64::from_bits(size.to_bits() | u64::from(is_negative) << 63), rest))
}

pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The lines of `text` that are neither blank nor comments, whatever quotes they have.
pub fn filled_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|&byte| is_line_end(byte)).map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && !is_comment(line))
}

pub fn unquote(cell: &[u8]) -> &[u8] {
    match cell {
        [b'"', inside @ .., b'"'] => inside.trim_ascii(),
        _ => cell,
    }
}

/// What a cell says.
pub fn text(cell: &[u8]) -> String {
    String::from_utf8_lossy(unquote(cell)).trim().replace("\"\"", "\"")
}

#[inline]
pub fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#") && !is_spreadsheet_error(line)
}

/// Whether `text` starts as `#N/A`, `#DIV/0!` or `#NAME?` do.
fn is_spreadsheet_error(text: &[u8]) -> bool {
    let end = text.iter().position(|byte| b",;|\" \t\r\n".contains(byte)).unwrap_or(text.len());
    matches!(&text[..end], b"#N/A" | b"#NA" | b"#NV" | [b'#', b'A'..=b'Z', .., b'!' | b'?'])
}

/// Whether `line` is like `1,5 2 3,25`, which commas would cut into nonsense.
fn has_spaced_decimals(line: &[u8]) -> bool {
    let commas = Dialect { separator: None, decimal_comma: true };
    let is_number = |word: &&[u8]| {
        !word.starts_with(b",") && !word.ends_with(b",") && commas.number(word).is_some()
    };
    let words = commas.split(line);
    words.len() > 1 && words.iter().all(is_number)
}
