//! Finds the header and the first row of a text file, by the rules of `docs/formats.md`.

use super::blocks::Blocks;
use super::cells::{Dialect, Kind, text};
use super::{doubts, line::Line};
use crate::io::ReadOptions;
use crate::io::layout::{excerpt, is_time_name};

/// What the first lines of a text file show.
pub struct Head {
    pub dialect: Dialect,
    /// A name for each column; empty without a header.
    pub names: Vec<String>,
    /// Whether the names come from a comment, which may just be prose with that many words.
    pub names_are_comment: bool,
    /// Whether the first column holds row names, which the header leaves out, as R's does.
    pub has_row_names: bool,
    /// The titles, the header and the units.
    pub top: Vec<Line>,
    /// The first rows; there may be more.
    pub rows: Vec<Line>,
    /// The columns that are asked for, or else all.
    pub chosen: Vec<usize>,
}

impl Head {
    /// Studies the start of `blocks`. `header` says whether its first line is one, if that is known.
    pub fn of(blocks: &Blocks, header: Option<bool>, asked: &ReadOptions) -> Result<Self, String> {
        let (mut top, mut dialect) = Line::first_of(blocks, asked.decimal_comma);
        let mut shape = Shape::of(&top, dialect, &asked.columns).ok_or("it has no numbers")?;
        let given = match header {
            Some(is_header) => top.iter().position(|line| is_header && !line.kinds.is_empty()),
            None => shape.line_with_wanted_name(&top),
        };
        let (found, mut start) = match given {
            None if header.is_none() => shape.header_and_start(&top)?,
            _ => (given, 0),
        };
        let mut names = found.map_or(Vec::new(), |at| shape.names(&top[at]));
        shape.choose(&names);
        if let Some(at) = given {
            start = at + 1 + shape.count_units(&top[at + 1..]);
        }
        let rows = top.split_off(start);
        if rows.is_empty() {
            return Err("it has no numbers".into());
        }

        dialect.decimal_comma |= rows.iter().any(doubts::shows_decimal_comma);
        let has_row_names = fit_names(&mut names, &rows, dialect.separator, given.is_some())?;
        // numpy.savetxt writes its header as a comment.
        let comment = dialect.split(&rows[0].comment);
        let fits = comment.len() > 1 && comment.len() == rows[0].cells.len();
        let names_are_comment = fits && names.is_empty() && header.is_none();
        names.extend(comment.iter().filter(|_| names_are_comment).map(|cell| text(cell)));
        let chosen = shape.chosen;
        Ok(Self { dialect, names, names_are_comment, has_row_names, top, rows, chosen })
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
        let is_filled =
            |&at: &usize| is_named(at) || self.rows.iter().any(|row| row.kind(at) != Kind::Missing);
        (self.has_row_names.into()..self.width()).filter(is_filled).collect()
    }
}

/// What the rows of a table are like, judged by the last lines of the head, far from any title.
struct Shape<'a> {
    width: usize,
    /// Whether each column holds numbers or dates.
    is_numeric: Vec<bool>,
    /// Whether a header is one name, even with spaces in it.
    is_one_name: bool,
    wanted: &'a [String],
    chosen: Vec<usize>,
}

impl<'a> Shape<'a> {
    fn of(lines: &[Line], dialect: Dialect, wanted: &'a [String]) -> Option<Self> {
        let mut last = Vec::from_iter(lines.iter().rev().filter(|it| it.has_digits()).take(3));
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
        let width = is_numeric.len();
        let is_one_name = width == 1 && dialect.separator.is_none();
        let mut shape = Self { width, is_numeric, is_one_name, wanted, chosen: Vec::new() };
        shape.choose(&[]);
        Some(shape)
    }

    fn names(&self, line: &Line) -> Vec<String> {
        let whole = (self.is_one_name && line.cells.len() > 1).then(|| vec![line.text.clone()]);
        whole.unwrap_or_else(|| line.cells[..line.kinds.len()].to_vec())
    }

    fn number_of(&self, wanted: &str) -> Option<usize> {
        wanted.parse().ok().filter(|&number| number < self.width)
    }

    fn choose(&mut self, names: &[String]) {
        let by_name = |wanted| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
        let chosen = self.wanted.iter().filter_map(|it| by_name(it).or(self.number_of(it)));
        let chosen: Vec<usize> = chosen.collect();
        self.chosen = if chosen.is_empty() { (0..self.width).collect() } else { chosen };
    }

    /// Whether `line` has a word where rows have numbers, or is one word and no more.
    fn has_words(&self, line: &Line) -> bool {
        (0..self.width).any(|at| self.is_numeric[at] && line.kind(at) == Kind::Word)
            || line.kinds == [Kind::Word] && line.cells.len() == 1
    }

    fn starts_unlike_rows(&self, line: &Line) -> bool {
        line.kind(0) == Kind::Word && self.is_numeric[0]
    }

    /// Whether `line` is a title, names or units, with no number in a chosen column.
    fn is_text(&self, line: &Line) -> bool {
        self.has_words(line)
            && self.chosen.iter().all(|&column| line.kind(column) != Kind::Number)
            && (self.starts_unlike_rows(line) || !line.has_digits())
    }

    /// Whether `line` is like `Run 3` or `Rate,100`, and has other columns than the table.
    fn is_remark(&self, line: &Line) -> bool {
        let numbers = line.kinds.iter().filter(|&&kind| kind == Kind::Number).count();
        let width = line.kinds.len();
        self.starts_unlike_rows(line) && width != self.width && 2 * numbers <= width
    }

    /// How many of `lines`, which follow the header, hold units.
    fn count_units(&self, lines: &[Line]) -> usize {
        // `about 9.5` is a bad value.
        let is_units = |line: &Line| self.is_text(line) && !(self.width == 1 && line.has_digits());
        let run = lines.iter().take_while(|line| is_units(line) || line.kinds.is_empty());
        lines[..run.count()].iter().rposition(is_units).map_or(0, |at| at + 1)
    }

    fn line_with_wanted_name(&self, lines: &[Line]) -> Option<usize> {
        let wanted: Vec<_> = self.wanted.iter().filter(|it| self.number_of(it).is_none()).collect();
        let is_wanted = |name: &String| wanted.iter().any(|it| it.eq_ignore_ascii_case(name));
        let has_name = |line: &Line| {
            let is_first = line.number == lines[0].number && line.kinds.contains(&Kind::Word);
            let may_be_header = is_first || self.has_words(line);
            !wanted.is_empty() && may_be_header && self.names(line).iter().any(is_wanted)
        };
        let first = lines.iter().position(has_name)?;
        // An instrument may list the name in its settings too. The same line again is an error.
        let end = lines.iter().position(|line| line.kind(0).is_digits()).unwrap_or(0);
        let is_later = |it: &Line| self.is_text(it) && has_name(it) && it.text != lines[first].text;
        lines[..end].iter().rposition(is_later).or(Some(first))
    }

    /// Which of `lines` is the header (or else a title), and which is the first row.
    fn header_and_start(&self, lines: &[Line]) -> Result<(Option<usize>, usize), String> {
        let is_label = |line: &Line| line.kinds.iter().all(|&kind| kind == Kind::Word);
        let is_row = |line: &Line| !self.has_words(line) && !is_label(line);
        let above = &lines[..lines.iter().position(is_row).unwrap_or(lines.len())];
        if let [first, second, ..] = &lines[above.len()..]
            && first.kind(0) == Kind::Missing
            && second.kind(0) != Kind::Missing
            && first.cells.iter().skip(1).zip(0u32..).all(|(name, at)| *name == at.to_string())
            && first.kinds.len() > 1
        {
            // pandas leaves the name of its index empty, and numbers the columns that have none.
            return Ok((Some(above.len()), above.len() + 1));
        }
        let names_time = |it: &Line| self.starts_unlike_rows(it) && is_time_name(&it.cells[0]);
        let is_title = |line: &Line| self.is_text(line) || self.is_remark(line) || names_time(line);
        let start = above.iter().rposition(is_title).map_or(0, |last| last + 1);
        let is_unclear = |(at, line): &(usize, &Line)| {
            // Below a header, a word beside a number is a note on that row.
            let has_note = (1..=*at).contains(&start) && !self.starts_unlike_rows(line);
            self.has_words(line) && !is_title(line) && !has_note
        };
        if let Some((at, line)) = above.iter().enumerate().rfind(is_unclear) {
            let (number, shown) = (line.number, excerpt(&line.text));
            let skip = if at == 0 { String::new() } else { format!("--skip {} ", number - 1) };
            return Err(format!(
                "line {number}, {shown}, has both words and numbers. Pass {skip}--header if it \
                 names the columns, {skip}--no-header if it is data, or --skip {number} if the \
                 table starts below it"
            ));
        }
        // A title may come before the names, and a row of units after them.
        let is_full = |&at: &usize| self.width > 1 && above[at].kinds.len() == self.width;
        let mut full = (0..start).filter(is_full);
        let header = full.clone().rfind(|&at| names_time(&above[at])).or(full.next());
        Ok((header.or(start.checked_sub(1)), start))
    }
}

/// Whether rows start with row names, or why the header does not fit them.
type Fit = Result<bool, String>;

/// Makes `names` fit `rows`, or clears them if they are a title.
fn fit_names(names: &mut Vec<String>, rows: &[Line], mark: Option<u8>, is_given: bool) -> Fit {
    let (count, width) = (names.len(), rows[0].kinds.len());
    if count == 0 || count == width || count > width && (mark.is_some() || is_given) {
        return Ok(false);
    }
    let is_whole = |row: &Line| row.text.bytes().all(|byte| b"-0123456789,".contains(&byte));
    let may_be_decimals = mark == Some(b',') && rows.iter().all(is_whole);
    let may_count = rows.len() > 1 && !may_be_decimals && (count > 1 || is_given);
    let has_row_name = |(row, number): (&Line, usize)| {
        let is_quoted = row.text.starts_with('"') && row.text.matches('"').count() <= 2 * count;
        let counts = may_count && row.cells[0] == number.to_string();
        // `A,3,070` may be a label and one number.
        let is_word = row.kind(0) == Kind::Word && mark != Some(b',');
        row.cells.len() == count + 1 && (is_word || is_quoted || counts)
    };
    if rows.iter().take(20).zip(1..).all(has_row_name) {
        names.insert(0, String::new());
        return Ok(true);
    }
    let is_title = mark.is_none() || count == 1 && !(may_be_decimals && width == 2);
    if is_title && (!is_given || rows.len() == 1) {
        names.clear();
        return Ok(false);
    }
    Err(format!(
        "the header has {count} names, but line {} has {width} values. Name every column, or pass \
         --skip; decimal commas need --decimal-comma, and thousands separators are not read",
        rows[0].number
    ))
}
