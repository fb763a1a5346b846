//! File formats in, validated signals out; and results back out. `docs/formats.md` describes each format.

mod array;
mod dtype;
mod layout;
pub mod notes;
mod options;
mod output;
mod plot;
mod read;
mod source;
mod text;
mod write;

pub use dtype::Dtype;
pub use options::{Layout, ReadOptions};
pub use output::Output;
pub use plot::Plot;
pub use read::{Input, Matrix, Part, read, read_matrix, read_shard};
pub use source::display_name;
pub use text::Table;
pub use write::{push_float, write_matrix, write_signals};
