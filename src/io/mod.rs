//! File formats in, validated signals out.

mod output;

pub use output::Output;
