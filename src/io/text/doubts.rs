//! Cells that are numbers, but may not mean what they say.

use super::cells::{Dialect, Kind, LINES};
use super::line::Line;
use crate::io::{ReadOptions, layout::excerpt};

/// A note, or an error if the other reading is likely.
pub type Doubt = Result<String, String>;

/// Rule 4: whether the first of `rows`, which have no names, may be a header of numbers.
pub fn first_row(rows: &[Line], dialect: Dialect, options: &ReadOptions) -> Option<Doubt> {
    let (first, below) = rows.split_first()?;
    if below.is_empty() || first.kinds.contains(&Kind::Numeral) {
        return None;
    }
    // pandas leaves its index unnamed.
    let starts_empty = |row: &Line| row.cells[0].is_empty();
    let is_corner = starts_empty(first) && first.has_digits() && !below.iter().any(starts_empty);

    // The cells below the first row, if they are decimals where it has only integers.
    let is_whole = first.numbers().all(|cell| cell.parse::<u32>().is_ok());
    let column = |at| Vec::from_iter(below.iter().filter_map(|row| row.number_at(at)));
    let columns = (0..first.kinds.len()).filter(|&at| is_whole && first.kind(at) == Kind::Number);
    let is_decimal = |cell: &&str| cell.contains(['.', ',', 'e']);
    let columns = Vec::from_iter(columns.map(column));
    let decimals = columns.iter().filter(|it| it.iter().all(is_decimal)).flatten();
    let decimals = Vec::from_iter(decimals.filter_map(|cell| cell.split(['e', 'E']).next()));
    // Whatever wrote 9.0 or 1.50 would not write 0.
    let is_unlike = decimals.iter().any(|it| it.contains(['.', ',']) && it.ends_with('0'));
    // Nothing vouches for an integer that has only missing values below it, as far as can be seen.
    let is_column = first.kinds.len() == 1 || !options.columns.is_empty();
    let is_alone = is_column && rows.len() == LINES && columns.iter().any(Vec::is_empty);

    let is_numbered = counts_from(0, first.numbers());
    let is_table = first.numbers().count() > 1 && dialect.separator.is_some();
    let starts_count = below.len() > 1 && counts_from(0, rows.iter().map(|it| &*it.cells[0]));
    let is_header = is_numbered && is_table && !starts_count && !options.wants_rows();
    let line = format!("line {}, {},", first.number, excerpt(&first.text));
    if is_corner || is_unlike || is_alone || is_header {
        return Some(Err(format!("{line} looks like a header; pass --header or --no-header")));
    }
    let note = format!("{line} was read as data; pass --header if it is a header, or --no-header");
    (is_numbered || !decimals.is_empty()).then_some(Ok(note))
}

/// Whether there are `cells`, and they count up in ones, as pandas numbers its rows and columns.
pub fn counts_from<'a>(first: usize, cells: impl Iterator<Item = &'a str>) -> bool {
    let mut pairs = cells.zip(first..).peekable();
    pairs.peek().is_some() && pairs.all(|(cell, count)| cell.parse() == Ok(count))
}

/// Whether `cell` is like `12,400`, where `mark` may group thousands.
fn may_be_thousands(cell: &str, mark: char) -> bool {
    cell.trim_start_matches(['-', '+', '\u{2212}']).split_once(mark).is_some_and(|(whole, rest)| {
        let is_group = rest.len() == 3 && rest.bytes().all(|byte| byte.is_ascii_digit());
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && is_group
    })
}

/// Whether a comma in `row` may lie inside a number, as in `A,1,5` or `A,3,070.5`.
pub fn may_be_cut(row: &Line) -> bool {
    let groups = |cell: &String| cell.split('.').next().is_some_and(|it| it.len() == 3);
    let follows = |cell: &String| {
        cell.starts_with(char::is_numeric) && (groups(cell) || !row.text.contains('.'))
    };
    let is_cut = |pair: &[String]| pair[0].parse::<i64>().is_ok() && follows(&pair[1]);
    !row.text.starts_with('"') && (row.cells.len() == 1 || row.cells.windows(2).any(is_cut))
}

/// Whether `row` has a number whose comma can neither group thousands nor part two values.
pub fn shows_decimal_comma(row: &Line) -> bool {
    row.numbers().any(|cell| cell.contains(',') && cell != row.text && !may_be_thousands(cell, ','))
}

/// A cell of a column like `3.070 950 12.400`. What writes 950 would write 3.07, so this is 3070.
pub fn point_of_thousands(rows: &[Line], column: usize) -> Option<&str> {
    let cells = rows.iter().filter_map(|row| row.number_at(column));
    let (grouped, others): (Vec<_>, Vec<_>) = cells.partition(|it| may_be_thousands(it, '.'));
    let are_small = others.iter().all(|it| matches!(it.parse(), Ok(-999..=999)));
    let are_mixed = are_small && others.iter().any(|&cell| cell != "0");
    grouped.into_iter().find(|cell| are_mixed && cell.ends_with('0'))
}
