//! The flags of every command that reads signals, and the care that inputs get.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::Shard;
use crate::io::{
    self, BlankLines, ChannelAxis, Dtype, Input, Layout, Part, ReadOptions, Wanted, display_name,
};
use crate::report::Caller;
use crate::request::normalize::Normalize;

use super::common::{one_of, usage_error};

/// What a file cannot say about itself.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Each column (the default), or each row, is a channel of one signal; a 3-D array is a batch
    #[arg(long, value_name = "columns|rows", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "columns", hide_possible_values = true)]
    #[arg(value_parser = one_of::<ChannelAxis>(ChannelAxis::ALL.map(ChannelAxis::name)))]
    channels: Option<ChannelAxis>,
    /// The column of a table that holds the signal, by name or by number from 0; may be repeated
    #[arg(long, value_name = "NAME|N")]
    column: Vec<String>,
    /// Whether each row or each column of a table is a signal, or standard input is .raw
    #[arg(long, value_parser = one_of::<Layout>(Layout::ALL.map(Layout::name)))]
    layout: Option<Layout>,
    /// Leave the first N lines of text unread
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    skip: usize,
    /// The first line of text names the columns, even if it holds numbers
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first line of text is data
    #[arg(long)]
    no_header: bool,
    /// Whether blank lines between the values of a single column are nothing, or missing values
    #[arg(long, value_parser = one_of::<BlankLines>(BlankLines::ALL.map(BlankLines::name)))]
    blank_lines: Option<BlankLines>,
    /// Read commas as decimal marks, never as separators
    #[arg(long)]
    decimal_comma: bool,
    /// Sample type of headerless binary input, such as float32, int16 or, big-endian, int16be
    #[arg(long, value_name = "TYPE")]
    dtype: Option<Dtype>,
}

impl InputArgs {
    /// The flags as the library takes them.
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            dtype: self.dtype,
            columns: self.column.clone(),
            layout: self.layout,
            decimal_comma: self.decimal_comma,
            channels: self.channels,
            skip: self.skip,
            header: header(self.header, self.no_header),
            blank_lines: self.blank_lines,
            ..ReadOptions::default()
        }
    }
}

fn header(yes: bool, no: bool) -> Option<bool> {
    (yes || no).then_some(yes)
}

/// [`InputArgs`] for a command that reads queries and references, which may need different flags.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct TwoInputArgs {
    #[command(flatten)]
    pub shared: InputArgs,
    /// Like --column, for the queries alone
    #[arg(long, value_name = "NAME|N")]
    query_column: Vec<String>,
    /// Like --column, for the reference alone
    #[arg(long, value_name = "NAME|N")]
    reference_column: Vec<String>,
    /// Like --skip, for the queries alone
    #[arg(long, value_name = "N")]
    query_skip: Option<usize>,
    /// Like --header, for the queries alone
    #[arg(long, conflicts_with = "query_no_header")]
    query_header: bool,
    /// Like --no-header, for the queries alone
    #[arg(long)]
    query_no_header: bool,
}

impl TwoInputArgs {
    /// Reads a shard of the queries, and each reference. Both results carry notes to print.
    ///
    /// `--skip` and `--header` drop lines, so a file that reads well without them gets them only
    /// if they can be meant for no other.
    pub fn read(
        &self,
        (queries, shard): (&Path, Shard),
        references: &[PathBuf],
        wanted: [Wanted; 2],
    ) -> anyhow::Result<(Part, Vec<Input>)> {
        let (part, options) = self.read_queries((queries, shard), references, wanted)?;
        let references = references.iter().map(|path| {
            let mut input = io::read(path, &options)?;
            input.notes.extend(input.form.passed_over_top.then(|| read_whole(path)));
            Ok(input)
        });
        Ok((part, references.collect::<crate::Result<_>>()?))
    }

    /// The first half of [`read`](Self::read): the queries, and how to read the references.
    pub fn read_queries(
        &self,
        (queries, shard): (&Path, Shard),
        references: &[PathBuf],
        wanted: [Wanted; 2],
    ) -> anyhow::Result<(Part, ReadOptions)> {
        let paths = references.iter().map(PathBuf::as_path).chain([queries]);
        if paths.filter(|&path| path == Path::new("-")).count() > 1 {
            return Err(usage_error("only one of the inputs can be standard input"));
        }
        let shared = self.shared.options();
        let own_header = header(self.query_header, self.query_no_header);
        let has_own_top = self.query_skip.is_some() || own_header.is_some();
        let mut options = ReadOptions { wanted: wanted[0], ..shared.clone() };
        if has_own_top {
            (options.skip, options.header) = (self.query_skip.unwrap_or(0), own_header);
        } else {
            options.top_is_optional = !references.iter().any(|path| path == queries);
        }
        match self.query_column.as_slice() {
            // --column is for the queries alone if the reference has a flag of its own.
            [] => options.columns_are_optional = self.reference_column.is_empty(),
            columns => options.columns = columns.to_vec(),
        }
        let mut part = io::read_shard(queries, &options, shard)?;
        part.notes.extend(part.form.passed_over_top.then(|| read_whole(queries)));

        let top_is_optional = options.top_is_optional && part.form.needed_top;
        let mut options = ReadOptions { wanted: wanted[1], top_is_optional, ..shared };
        if !self.reference_column.is_empty() {
            options.columns = self.reference_column.clone();
        }
        Ok((part, options))
    }
}

fn read_whole(path: &Path) -> String {
    format!(
        "{} reads well without --skip and --header, so it was read whole. With --query-skip or \
         --query-header for the queries, each file gets just its own flags",
        display_name(path).display()
    )
}

/// Refuses, as wrong usage, an output that is one of `inputs` by any name or link. `None` and `-`
/// are the standard streams. Every command calls this for each of its outputs, before it reads.
pub fn protect_inputs<P: AsRef<Path>>(
    output: Option<&Path>,
    inputs: impl IntoIterator<Item = P>,
) -> anyhow::Result<()> {
    io::refuse_to_overwrite(output, inputs).map_err(usage_error)
}

/// Like [`protect_inputs`], for calls on nanopore reads. Folders hide which files are inputs, and
/// a glob after `-o` names one, so no file of reads is written over.
pub fn protect_reads<P: AsRef<Path>>(
    output: Option<&Path>,
    inputs: impl IntoIterator<Item = P>,
) -> anyhow::Result<()> {
    const READS: [&str; 4] = ["slow5", "blow5", "pod5", "fast5"];
    const MARKS: [&[u8]; 4] = [b"#slow5_version", b"BLOW5", b"\x8bPOD", b"\x89HDF"];
    protect_inputs(output, inputs)?;
    let Some(output) = output else { return Ok(()) };
    let extension = output.extension().unwrap_or_default();
    let mut start = Vec::new();
    if output.is_file() {
        // If it cannot be read, it is no input.
        let _ = File::open(output).and_then(|file| file.take(16).read_to_end(&mut start));
    }
    if READS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        || MARKS.iter().any(|mark| start.starts_with(mark))
    {
        let name = output.display();
        return Err(usage_error(format!("{name} is a file for reads; write elsewhere")));
    }
    Ok(())
}

/// For a command that writes results and may draw a plot: [`protect_inputs`] from both.
pub fn check_paths<'a>(
    inputs: impl Iterator<Item = &'a PathBuf> + Clone,
    output: Option<&Path>,
    plot: Option<&Path>,
) -> anyhow::Result<()> {
    let whole = |path: &Path| std::path::absolute(path).ok();
    if plot.is_some_and(|plot| whole(plot) == whole(output.unwrap_or(Path::new("-")))) {
        return Err(usage_error("the plot and the results need a file each"));
    }
    inputs.clone().try_for_each(|path| refuse_stray_value(path))?;
    plot.map_or(Ok(()), |plot| protect_inputs(Some(plot), inputs.clone()))?;
    protect_inputs(output, inputs)
}

/// What a plot calls an input.
pub fn file_name(path: &Path) -> String {
    display_name(path).file_name().unwrap_or_default().to_string_lossy().into()
}

/// `--normalize rolling` reads as the bare flag and a file, so that `--normalize q r` works.
fn refuse_stray_value(path: &Path) -> anyhow::Result<()> {
    let normalize = Normalize::ALL.map(|way| ("normalize", way.name()));
    let channels = ChannelAxis::ALL.map(|axis| ("channels", axis.name()));
    match normalize.iter().chain(&channels).find(|(_, value)| path == Path::new(value)) {
        Some((option, value)) if !path.exists() => Err(usage_error(format!(
            "there is no file {value:?}; for the flag's value, write {}",
            Caller::Command.choice(option, value)
        ))),
        _ => Ok(()),
    }
}
