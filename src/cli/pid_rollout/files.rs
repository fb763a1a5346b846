//! Loops and candidates from tables.

use std::path::Path;

use crate::io::{Table, display_name};
use crate::kernels::pid_rollout::{Gains, Loop, MAX_DELAY};
use crate::{Error, Result};

use super::Model;
use crate::cli::common::note;

/// The columns `names`, which must all be there and hold a row.
fn columns<'a, const N: usize>(
    path: &Path,
    table: &'a Table,
    names: [&str; N],
) -> Result<[&'a [f32]; N]> {
    let mut columns = [&[][..]; N];
    for (column, name) in columns.iter_mut().zip(names) {
        *column = table.column(name)?;
    }
    if table.rows() == 0 {
        return Err(Error::in_file(display_name(path), "there is no row under the header"));
    }
    Ok(columns)
}

pub fn candidates(path: &Path) -> Result<Vec<Gains>> {
    const NAMES: [&str; 3] = ["kp", "ki", "kd"];
    let table = Table::read(path, &NAMES)?;
    let [kp, ki, kd] = columns(path, &table, NAMES)?;
    Ok((0..table.rows()).map(|row| Gains { kp: kp[row], ki: ki[row], kd: kd[row] }).collect())
}

/// `model` is `None` when the user named none.
pub fn loops(path: &Path, model: Option<Model>) -> Result<Vec<Loop>> {
    let table = Table::read(path, &["a", "b", "delay", "y0", "sp"])?;
    let [b, delay, y0, sp] = columns(path, &table, ["b", "delay", "y0", "sp"])?;
    let name = display_name(path);
    let in_row = |row: usize, cause: String| {
        Error::in_file(name, format_args!("row {} under the header (loop {row}): {cause}", row + 1))
    };
    let given_a = table.get("a").unwrap_or_default();
    let a = match (model, given_a.iter().position(|&a| a != 1.0)) {
        (Some(Model::Fopdt), _) => Some(table.column("a")?),
        (_, None) => None,
        (Some(Model::Ipdt), Some(_)) => {
            note(format_args!("note: --model ipdt sets a to 1, whatever {} says", name.display()));
            None
        }
        (None, Some(row)) => {
            let advice = "pass --model fopdt to use it, or --model ipdt to set it to 1";
            return Err(in_row(row, format!("a is {}; {advice}", given_a[row])));
        }
    };
    let plant = |row: usize| {
        let delay = delay[row];
        if !(0.0..=MAX_DELAY as f32).contains(&delay) || delay.fract() != 0.0 {
            let rule = format!("a whole number of steps from 0 to {MAX_DELAY}");
            return Err(in_row(row, format!("delay must be {rule}, not {delay}")));
        }
        let a = a.map_or(1.0, |a| a[row]);
        Ok(Loop { a, b: b[row], y0: y0[row], set_point: sp[row], delay: delay as u32 })
    };
    (0..table.rows()).map(plant).collect()
}
