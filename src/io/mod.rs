//! File formats in, validated signals out; and results back out. `docs/formats.md` describes each format.
//!
//! All but [`Output`] need the feature `formats`.

#[cfg(feature = "formats")]
mod archive;
#[cfg(feature = "formats")]
mod array;
mod channels;
#[cfg(feature = "formats")]
mod dtype;
mod float;
#[cfg(feature = "formats")]
mod foreign;
#[cfg(feature = "formats")]
mod input;
#[cfg(feature = "formats")]
mod layout;
#[cfg(feature = "formats")]
mod numbers;
#[cfg(feature = "formats")]
mod options;
mod output;
#[cfg(any(feature = "formats", feature = "python"))]
mod overwrite;
#[cfg(feature = "cli")]
mod pipe;
#[cfg(feature = "formats")]
mod read;
#[cfg(feature = "formats")]
mod source;
#[cfg(feature = "cli")]
mod stream;
#[cfg(feature = "formats")]
mod table;
#[cfg(feature = "formats")]
mod text;
#[cfg(feature = "formats")]
mod wav;
#[cfg(feature = "formats")]
mod write;

pub(crate) use channels::may_be_channels;
pub(crate) use float::push_float;
pub use output::Output;
#[cfg(any(feature = "cli", feature = "python"))]
pub(crate) use overwrite::refuse_to_overwrite;
#[cfg(feature = "formats")]
pub use {
    dtype::Dtype,
    input::{Input, Matrix, Part},
    options::{BlankLines, ChannelAxis, Layout, ReadOptions, Wanted},
    read::{read, read_matrix, read_shard},
    table::Table,
    write::{write_matrix, write_signals},
};
#[cfg(feature = "cli")]
pub(crate) use {
    read::read_finite,
    source::display_name,
    stream::Stream,
    write::{write_like, write_matrix_rows, write_scaled_matrix},
};
