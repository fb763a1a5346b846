//! Finds the signal files among paths and folders.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

const FAST5_ADVICE: &str =
    "FAST5 cannot be read; convert it with `slow5tools f2s` or `pod5 convert fast5`";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Slow5,
    Blow5,
    Pod5,
    Fast5,
}

impl Format {
    /// By the extension, in either case.
    fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "slow5" => Some(Self::Slow5),
            "blow5" => Some(Self::Blow5),
            "pod5" => Some(Self::Pod5),
            "fast5" => Some(Self::Fast5),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct SignalFile {
    pub path: PathBuf,
    pub format: Format,
    pub size: u64,
}

/// The file at `path`, or the signal files anywhere under it in order of name, FAST5 among them.
pub fn find(path: &Path) -> Result<Vec<SignalFile>> {
    let mut found = Vec::new();
    let is_folder = fs::metadata(path).map_err(Error::io(path))?.is_dir();
    visit(path, &mut HashSet::new(), &mut found)?;
    match found.first() {
        _ if found.iter().any(|file| file.format != Format::Fast5) => Ok(found),
        Some(file) => Err(Error::in_file(&file.path, FAST5_ADVICE)),
        None if is_folder => Err(Error::in_file(path, "no .slow5, .blow5 or .pod5 file is in it")),
        None => Err(Error::in_file(path, "reads must be in a .slow5, .blow5 or .pod5 file")),
    }
}

fn visit(path: &Path, folders: &mut HashSet<PathBuf>, found: &mut Vec<SignalFile>) -> Result<()> {
    if path.is_dir() {
        // Links may lead to a folder twice, or in a circle.
        if !folders.insert(path.canonicalize().map_err(Error::io(path))?) {
            return Ok(());
        }
        let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let mut entries = entries.map_err(Error::io(path))?;
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by_key(fs::DirEntry::file_name);
        return entries.iter().try_for_each(|entry| visit(&entry.path(), folders, found));
    }
    if let Some(format) = Format::of(path) {
        // What has no size is reported when it is opened, so that it stops no other file.
        let size =
            fs::metadata(path).ok().filter(fs::Metadata::is_file).map_or(0, |file| file.len());
        found.push(SignalFile { path: path.to_owned(), format, size });
    }
    Ok(())
}
