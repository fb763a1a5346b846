//! Cells that are numbers, but may not mean what they say.

use super::cells::Kind;
use super::head::Head;
use super::line::Line;
use crate::io::{ReadOptions, layout::excerpt};

/// A note if the first row may be a header, as pandas' `0,1,2` is; an error if that is likely.
pub fn first_row(head: &Head, options: &ReadOptions) -> Option<Result<String, String>> {
    let (first, below) = head.rows.split_first().filter(|(_, below)| !below.is_empty())?;
    let cells = first.cells.iter().zip(&first.kinds).filter(|(_, kind)| **kind != Kind::Word);
    let values = cells.map(|(cell, _)| cell.parse().ok()).collect::<Option<Vec<u32>>>()?;
    let counts = !values.is_empty() && values.iter().copied().eq(0..values.len() as u32);
    let others = below.iter().flat_map(|row| head.chosen.iter().flat_map(|&at| row.number_at(at)));
    let others: Vec<&str> = others.filter(|_| !values.is_empty()).collect();
    let stands_out = !others.is_empty() && others.iter().all(|it| it.contains(['.', ',', 'e']));
    // Whatever wrote 9.0 or 1.50 would not write 0.
    let mut digits = others.iter().filter_map(|cell| cell.split(['e', 'E']).next());
    let is_unlike = stands_out && digits.any(|it| it.contains(['.', ',']) && it.ends_with('0'));
    // In a table of time and value, the first column goes on in even steps.
    let time = |row: &Line| head.dialect.number(row.cells[0].as_bytes());
    let times: Vec<f64> = head.rows.iter().take(8).filter_map(time).collect();
    let is_even = |it: &[f64]| (it[2] - 2.0 * it[1] + it[0]).abs() < 0.1 * (it[1] - it[0]);
    let is_row = times.len() > 2 && times.windows(3).all(is_even) || options.wants_rows();
    let is_wide = values.len() > 1 && head.dialect.separator.is_some();
    let line = format!("line {}, {},", first.number, excerpt(&first.text));
    if is_unlike || counts && is_wide && (stands_out || !is_row) {
        return Some(Err(format!("{line} looks like a header; pass --header or --no-header")));
    }
    let note = format!("{line} was read as data; pass --header if it is a header, or --no-header");
    (counts || stands_out).then_some(Ok(note))
}

/// Whether `cell` is like `12,400`, where `mark` may group thousands.
fn may_be_thousands(cell: &str, mark: char) -> bool {
    cell.trim_start_matches(['-', '+', '\u{2212}']).split_once(mark).is_some_and(|(whole, rest)| {
        let is_group = rest.len() == 3 && rest.bytes().all(|byte| byte.is_ascii_digit());
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && is_group
    })
}

/// Whether `row` has a number whose comma can neither group thousands nor part two values.
pub fn shows_decimal_comma(row: &Line) -> bool {
    let mut numbers = (0..row.kinds.len()).filter_map(|at| row.number_at(at));
    numbers.any(|cell| cell.contains(',') && cell != row.text && !may_be_thousands(cell, ','))
}

/// A cell of a column like `3.070 950 12.400`. What writes 950 would write 3.07, so this is 3070.
pub fn point_of_thousands(rows: &[Line], column: usize) -> Option<&str> {
    let cells = rows.iter().filter_map(|row| row.number_at(column));
    let (grouped, others): (Vec<_>, Vec<_>) = cells.partition(|it| may_be_thousands(it, '.'));
    let are_small = others.iter().all(|it| matches!(it.parse(), Ok(-999..=999)));
    let are_mixed = are_small && others.iter().any(|&cell| cell != "0");
    grouped.into_iter().find(|cell| are_mixed && cell.ends_with('0'))
}
