//! File formats in, validated signals out; and results back out. `docs/formats.md` describes each format.

mod array;
mod channels;
mod dtype;
mod layout;
mod options;
mod output;
mod overwrite;
mod read;
mod source;
mod text;
mod write;

pub(crate) use channels::may_be_channels;
pub use dtype::Dtype;
pub use options::{BlankLines, ChannelAxis, Layout, ReadOptions, Wanted};
pub use output::Output;
pub(crate) use overwrite::refuse_to_overwrite;
pub use read::{Input, Matrix, Part, read, read_matrix, read_shard};
pub use source::display_name;
pub use text::Table;
pub use write::{push_float, write_matrix, write_signals};
pub(crate) use write::{write_like, write_scaled_matrix};
