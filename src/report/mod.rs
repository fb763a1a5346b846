//! Notes, plots and tables, made from plain results. Nothing here runs a search.

mod caller;
pub(crate) mod coverage;
pub(crate) mod devices;
mod drift;
pub(crate) mod matches;
#[cfg(feature = "cli")]
pub(crate) mod moments;
pub(crate) mod neighbours;
pub(crate) mod notes;
mod plot;
#[cfg(feature = "cli")]
pub(crate) mod replay;
mod track;

pub(crate) use caller::Caller;
pub use plot::{HeatMap, Labels, Plot};

/// Keeps a name in one cell, and keeps spreadsheets from taking it for a formula or a quotation.
pub(crate) fn as_cell(name: &str) -> String {
    let guard = if name.starts_with(['=', '+', '-', '@', '"']) { "'" } else { "" };
    format!("{guard}{}", name.replace(char::is_control, " "))
}
