//! The flags of every command that reads signals.

use crate::io::{Dtype, Layout, ReadOptions};

use crate::cli::common::one_of;

/// What a file cannot say about itself.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Sample type of headerless binary input, such as float32, int16 or, big-endian, int16be
    #[arg(long, value_name = "TYPE")]
    dtype: Option<Dtype>,
    /// The column of a table that holds the signal, by name or by number from 0; may be repeated
    #[arg(long, value_name = "NAME|N")]
    column: Vec<String>,
    /// Whether each row or each column of a table is a signal, or standard input is .raw
    #[arg(long, value_parser = one_of::<Layout>(Layout::ALL.map(Layout::name)))]
    layout: Option<Layout>,
    /// Read commas as decimal marks, never as separators
    #[arg(long)]
    decimal_comma: bool,
}

impl InputArgs {
    /// The flags as the library takes them.
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            dtype: self.dtype,
            columns: self.column.clone(),
            columns_are_optional: false,
            layout: self.layout,
            decimal_comma: self.decimal_comma,
        }
    }
}
