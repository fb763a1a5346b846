//! Cells that are numbers, but may not mean what they say.

use super::cells::{Kind, may_be_thousands, text};
use super::head::Head;
use super::line::Line;
use crate::io::ReadOptions;

/// A first row that may be a header, such as the `0,1,2` that pandas writes.
pub struct Doubt {
    pub message: String,
    /// Whether the file shows too much against the row for a note to be enough.
    pub is_error: bool,
}

fn numbers(rows: &[Line], column: usize) -> impl Iterator<Item = String> {
    let rows = rows.iter().filter(move |row| row.kind(column) == Kind::Number);
    rows.map(move |row| text(row.cells()[column]))
}

pub fn first_row(head: &Head, options: &ReadOptions) -> Option<Doubt> {
    let (first, below) = head.rows.split_first().filter(|(_, below)| !below.is_empty())?;
    let cells = first.names(0).into_iter().zip(&first.kinds).filter(|it| *it.1 != Kind::Word);
    let values = cells.map(|(cell, _)| cell.parse().ok()).collect::<Option<Vec<u32>>>()?;
    let watched = head.chosen.iter().filter(|&&at| first.kind(at) == Kind::Number).take(4);
    let others: Vec<String> = watched.flat_map(|&at| numbers(below, at)).collect();
    let decimals = |cell: &String| {
        Some(cell.split(['e', 'E']).next()?.split_once(['.', ','])?.1.ends_with('0'))
    };
    let stands_out =
        !others.is_empty() && others.iter().all(|it| it.contains(['.', ',', 'e', 'E']));
    // Whatever wrote 9.0 or 1.50 would not write 0.
    let is_unlike = stands_out && others.iter().any(|cell| decimals(cell) == Some(true));
    let (start, in_order) =
        (*values.first()?, values.windows(2).all(|it| it[1].checked_sub(it[0]) == Some(1)));
    let counts = in_order && (start == 0 || values.len() > 1 && (1900..2100).contains(&start));
    // In a table of time and value, the first column goes on in even steps.
    let times = numbers(&head.rows[..head.rows.len().min(8)], 0)
        .filter_map(|it| head.dialect.number(it.as_bytes()));
    let times: Vec<f64> = times.collect();
    let is_even = |it: &[f64]| (it[2] - 2.0 * it[1] + it[0]).abs() < 0.1 * (it[1] - it[0]);
    let is_settled = times.len() > 2 && times.windows(3).all(is_even) || options.wants_rows();
    let is_wide = values.len() > 1 && head.dialect.separator.is_some();
    let is_error = is_unlike || counts && is_wide && (stands_out || !is_settled);
    let (number, shown) = (first.number, first.excerpt());
    let fate = if is_error { "is more like a header than a row" } else { "was read as data" };
    let message =
        format!("line {number}, {shown}, {fate}; pass --header if it is one, or --no-header");
    let message = if is_error { message } else { message.replace("is one", "is a header") };
    (counts || stands_out).then_some(Doubt { message, is_error })
}

/// Refuses a column like `3.070 950 12.400`. What writes 950 would write 3.07, so these are 3070
/// and 12400.
pub fn refuse_points_of_thousands(head: &Head, column: usize) -> Result<(), String> {
    let (grouped, others): (Vec<_>, Vec<_>) =
        numbers(&head.rows, column).take(100).partition(|it| may_be_thousands(it.as_bytes(), '.'));
    let are_small =
        others.iter().all(|it| it.parse::<i16>().is_ok_and(|it| it.unsigned_abs() < 1000));
    match grouped.iter().find(|cell| cell.ends_with('0')) {
        Some(cell) if are_small && others.iter().any(|cell| cell != "0") => Err(format!(
            "the point in {cell:?} seems to group thousands, as other values of column {column} \
             have no decimals; save the file without thousands separators"
        )),
        _ => Ok(()),
    }
}
