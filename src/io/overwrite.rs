//! Keeps an output from replacing an input.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::{Error, Result};

/// A regular file, whatever its names: its device and inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FileId(u64, u64);

impl FileId {
    fn of(path: &Path, standard_stream: impl AsFd) -> Option<Self> {
        let found: io::Result<Metadata> = match path == Path::new("-") {
            true => File::from(standard_stream.as_fd().try_clone_to_owned().ok()?).metadata(),
            false => path.metadata(),
        };
        found.ok().filter(Metadata::is_file).map(|file| Self(file.dev(), file.ino()))
    }

    pub fn of_input(path: &Path) -> Option<Self> {
        Self::of(path, io::stdin())
    }

    pub fn of_output(path: &Path) -> Option<Self> {
        Self::of(path, io::stdout())
    }
}

/// Fails if `output` is one of `inputs`, by any name or link.
///
/// `None` and `-` are the standard streams, which a shell may have redirected to such a file.
pub(crate) fn refuse_to_overwrite<P: AsRef<Path>>(
    output: Option<&Path>,
    inputs: impl IntoIterator<Item = P>,
) -> Result<()> {
    let output = output.unwrap_or(Path::new("-"));
    let Some(id) = FileId::of_output(output) else { return Ok(()) };
    let Some(input) = inputs.into_iter().find(|path| FileId::of_input(path.as_ref()) == Some(id))
    else {
        return Ok(());
    };
    let input = display_name(input.as_ref());
    let output = if output == Path::new("-") { Path::new("standard output") } else { output };
    let alias = if input == output { String::new() } else { format!(" ({})", input.display()) };
    Err(Error::Input(format!("{} is an input{alias}; write elsewhere", output.display())))
}

/// What messages call the input at `path`, where `-` is standard input.
pub(crate) fn display_name(path: &Path) -> &Path {
    if path == Path::new("-") { Path::new("standard input") } else { path }
}
