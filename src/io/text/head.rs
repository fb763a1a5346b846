//! Finds the header and the first row. The rules' numbers are those of `docs/formats.md`.

use super::blocks::Blocks;
use super::body::NAME_EVERY_COLUMN;
use super::cells::{Dialect, Kind, LINES, text};
use super::{doubts, line::Line};
use crate::io::ReadOptions;
use crate::io::layout::{excerpt, is_time_name};

/// What the first lines of a text file show.
#[derive(Default)]
pub struct Head {
    pub dialect: Dialect,
    /// A name for each column; empty without a header.
    pub names: Vec<String>,
    /// Whether the names come from a comment, which may just be prose with that many words.
    pub names_are_comment: bool,
    /// Whether the first column holds row names, which the header leaves out.
    pub has_row_names: bool,
    /// The titles, the header and the units.
    pub top: Vec<Line>,
    /// The first rows: at least one, and there may be more in the file.
    pub rows: Vec<Line>,
}

impl Head {
    /// Studies the start of `blocks`. `header` says whether its first line is one, if that is known.
    pub fn of(blocks: &Blocks, header: Option<bool>, asked: &ReadOptions) -> Result<Self, String> {
        let mut dialect = Dialect::of(blocks.head().0, asked.decimal_comma);
        let mut top = Vec::from_iter(Line::all(blocks, dialect).take(LINES));
        let shape = Shape::of(&top, dialect).ok_or("it has no numbers")?;
        let given = match header {
            Some(is_header) => top.iter().position(|line| is_header && !line.kinds.is_empty()),
            None => shape.line_with_name(&top, &asked.columns),
        };
        let is_units = |line: &Line| shape.is_text(line) && !shape.is_bad_value(line);
        let (found, start) = match (given, header) {
            (Some(at), _) => (given, at + 1 + top_length(&top[at + 1..], is_units)),
            (None, Some(_)) => (None, 0),
            (None, None) => shape.header_and_start(&top)?,
        };
        let names = found.map_or(Vec::new(), |at| shape.names(&top[at]));
        let rows = top.split_off(start);
        let comment = dialect.split(&rows.first().ok_or("it has no numbers")?.comment);
        let comment = Vec::from_iter(comment.into_iter().map(text));
        dialect.decimal_comma |= rows.iter().any(doubts::shows_decimal_comma);

        let mut head = Self { dialect, names, top, rows, ..Self::default() };
        head.fit_names(given.is_some())?;
        // numpy.savetxt writes its header as a comment.
        let fits = comment.len() > 1 && comment.len() == head.width();
        if fits && head.names.is_empty() && header.is_none() {
            (head.names, head.names_are_comment) = (comment, true);
        }
        Ok(head)
    }

    /// Rule 5: a header that does not fit the rows lacks a name for row names, or is a title.
    fn fit_names(&mut self, is_given: bool) -> Result<(), String> {
        let (rows, count, width) = (&self.rows, self.names.len(), self.rows[0].kinds.len());
        let may_be_cut =
            self.dialect.separator == Some(b',') && rows.iter().all(doubts::may_be_cut);
        let is_one_short = rows.iter().all(|row| row.cells.len() == count + 1)
            && rows.iter().any(|row| row.kinds.len() > count);
        let is_label = |row: &Line| row.text.starts_with('"') || row.kind(0) != Kind::Number;
        let counts = |first| doubts::counts_from(first, rows.iter().map(|row| &*row.cells[0]));
        // Any rising index will do below a sure header, unless that names a time for it.
        let index = |row: &Line| row.cells[0].parse::<f64>().ok();
        let rises = is_given
            && !self.names.first().is_some_and(|name| is_time_name(name))
            && rows.iter().map(index).is_sorted_by(|a, b| a.is_some() && a < b);
        let is_numbered = rows.len() > 1 && (counts(0) || counts(1) || rises);
        // `v` above `3,070` is a header above one number, and no title above two.
        let is_title =
            self.dialect.separator.is_none() || count == 1 && !(may_be_cut && width <= 2);

        if count > 0 && is_one_short && !may_be_cut && (is_numbered || rows.iter().all(is_label)) {
            self.names.insert(0, String::new());
            self.has_row_names = true;
        } else if count != width && is_title && (!is_given || rows.len() == 1) {
            self.names.clear();
        } else if (1..width).contains(&count) {
            let found = format!("line {} has {width} values", rows[0].number);
            return Err(format!("the header has {count} names, but {found}. {NAME_EVERY_COLUMN}"));
        }
        Ok(())
    }

    pub fn doubt(&self, options: &ReadOptions) -> Option<doubts::Doubt> {
        doubts::first_row(&self.rows, self.dialect, options).filter(|_| self.names.is_empty())
    }

    pub fn has_header(&self) -> bool {
        !self.names.is_empty() && !self.names_are_comment
    }

    /// Whether there is more above the rows than a header.
    pub fn has_titles(&self) -> bool {
        self.top.iter().filter(|line| !line.kinds.is_empty()).count() > self.has_header().into()
    }

    /// How many columns there are.
    pub fn width(&self) -> usize {
        if self.has_header() { self.names.len() } else { self.rows[0].cells.len() }
    }

    /// The columns that have a name or a value, other than row names.
    pub fn filled_columns(&self) -> Vec<usize> {
        let is_named = |at| self.names.get(at).is_some_and(|name: &String| !name.is_empty());
        let has_value = |at| self.rows.iter().any(|row| row.kind(at) != Kind::Missing);
        let columns = self.has_row_names.into()..self.width();
        columns.filter(|&at| is_named(at) || has_value(at)).collect()
    }
}

/// What the rows of a table are like, judged by the last lines of the head, far from any title.
struct Shape {
    /// Whether each column holds numbers or dates.
    is_numeric: Vec<bool>,
    /// Whether a header is one name, even with spaces in it.
    is_one_name: bool,
}

impl Shape {
    fn of(lines: &[Line], dialect: Dialect) -> Option<Self> {
        let mut last = Vec::from_iter(lines.iter().rev().filter(|it| it.has_digits()).take(3));
        // In a short file, titles and totals may be among these.
        if last.iter().any(|line| line.kind(0).is_digits()) {
            last.retain(|line| line.kind(0) != Kind::Word);
        }
        let is_numeric: Vec<bool> = match last.iter().map(|line| line.kinds.len()).max() {
            Some(n) => (0..n).map(|at| last.iter().any(|it| it.kind(at).is_digits())).collect(),
            // A file may start with more missing values than the head has lines.
            None => {
                let line = lines.get(1..)?.last()?;
                (0..line.cells.len()).map(|at| line.kind(at) != Kind::Word).collect()
            }
        };
        Some(Self { is_one_name: is_numeric.len() == 1 && dialect.separator.is_none(), is_numeric })
    }

    fn names(&self, line: &Line) -> Vec<String> {
        let whole = (self.is_one_name && line.cells.len() > 1).then(|| vec![line.text.clone()]);
        whole.unwrap_or_else(|| line.cells[..line.kinds.len()].to_vec())
    }

    /// Whether `line` has a cell of this kind where the rows have numbers.
    fn has(&self, kind: Kind, line: &Line) -> bool {
        self.is_numeric.iter().zip(&line.kinds).any(|(&is_numeric, &it)| is_numeric && it == kind)
    }

    fn starts_unlike_rows(&self, line: &Line) -> bool {
        line.kind(0) == Kind::Word && self.is_numeric[0]
    }

    /// Whether `line` has words, and no number, where the rows have numbers; or is a lone word.
    /// `0,error` is not text, but a row with a bad value.
    fn is_text(&self, line: &Line) -> bool {
        let has_words =
            self.has(Kind::Word, line) || line.kind(0) == Kind::Word && line.cells.len() == 1;
        let may_be_row = line.has_digits() && !self.starts_unlike_rows(line);
        has_words && !self.has(Kind::Number, line) && !may_be_row
    }

    /// Below the name of a single column, `about 9.5` is no unit.
    fn is_bad_value(&self, line: &Line) -> bool {
        self.is_one_name && line.has_digits()
    }

    /// Whether `line` is text, or is like `Rate,100,Hz`: mostly words, and of another width.
    fn is_title(&self, line: &Line) -> bool {
        let numbers = line.kinds.iter().filter(|&&kind| kind == Kind::Number).count();
        let is_remark =
            line.kinds.len() != self.is_numeric.len() && 2 * numbers <= line.kinds.len();
        self.is_text(line) || is_remark && self.starts_unlike_rows(line)
    }

    /// Rule 1: the line that has one of the `wanted` names.
    fn line_with_name(&self, lines: &[Line], wanted: &[String]) -> Option<usize> {
        let is_number = |it: &str| it.parse().is_ok_and(|at: usize| at < self.is_numeric.len());
        let is_wanted = |name: &String| wanted.iter().any(|it| it.eq_ignore_ascii_case(name));
        let has_name =
            |line: &Line| self.names(line).iter().any(|it| is_wanted(it) && !is_number(it));
        let first = lines.iter().position(|it| it.kinds.contains(&Kind::Word) && has_name(it))?;
        // An instrument may list the name among its settings, above the header.
        let is_narrow = |line: &Line| line.cells.len() < self.is_numeric.len();
        let is_setting = |it: &&Line| self.has(Kind::Word, it) || !it.has_digits() || is_narrow(it);
        let settings = &lines[first..][..lines[first..].iter().take_while(is_setting).count()];
        Some(first + settings.iter().rposition(|it| self.is_text(it) && has_name(it)).unwrap_or(0))
    }

    /// Rules 2 and 3: which of `lines` is the header (or else a title), and which the first row.
    fn header_and_start(&self, lines: &[Line]) -> Result<(Option<usize>, usize), String> {
        let mut start = top_length(lines, |line| self.is_title(line));
        if let [.., name, below] = &lines[..start] {
            start -= usize::from(name.kinds == [Kind::Word] && self.is_bad_value(below));
        }
        // pandas leaves its index unnamed, and numbers the columns: `,0,1`.
        if let ([first, second, ..], 0) = (lines, start)
            && first.cells[0].is_empty()
            && !second.cells[0].is_empty()
            && doubts::counts_from(0, first.cells[1..].iter().map(String::as_str))
        {
            return Ok((Some(0), 1));
        }
        // Below a header, `A,1.5,pending` is a row with a note.
        let is_unclear = |line: &&Line| {
            self.has(Kind::Word, line) && (start == 0 || self.starts_unlike_rows(line))
        };
        let unclear = lines[start..].iter().take_while(is_unclear).filter(|it| !self.is_title(it));
        if let Some(Line { number, text, .. }) = unclear.last() {
            let skip = if *number == 1 { String::new() } else { format!("--skip {} ", number - 1) };
            return Err(format!(
                "line {number}, {}, has both words and numbers. Pass {skip}--header if it names \
                 the columns, {skip}--no-header if it is data, or --skip {number} if the table \
                 starts below it",
                excerpt(text)
            ));
        }
        // A title may come before the names, and a row of units after them.
        let width = self.is_numeric.len();
        let mut full = (0..start).filter(|&at| width > 1 && lines[at].kinds.len() == width);
        let header = full.clone().rfind(|&at| is_time_name(&lines[at].cells[0])).or(full.next());
        Ok((header.or(start.checked_sub(1)), start))
    }
}

/// How many of `lines` are text, or stand above text and have no value, as a date may.
fn top_length(lines: &[Line], is_text: impl Fn(&Line) -> bool) -> usize {
    let has_value =
        |it: &Line| it.kinds.iter().any(|it| matches!(it, Kind::Number | Kind::Missing));
    let above = lines.iter().take_while(|line| is_text(line) || !has_value(line)).count();
    lines[..above].iter().rposition(is_text).map_or(0, |last| last + 1)
}
