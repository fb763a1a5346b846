//! An open file or stream, and which format it holds.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use memmap2::Mmap;

use super::Dtype;
use crate::{Error, Result};

/// All the bytes of a source, mapped or read.
pub(super) type Bytes = Box<dyn AsRef<[u8]> + Send + Sync>;

pub(super) enum Format {
    Npy,
    Binary(Dtype),
    Raw,
    /// CSV, TSV or plain text.
    Text,
    /// Text whose name does not say whether it is `.raw`.
    UnnamedText,
}

pub(super) struct Source<'a> {
    /// What messages call it.
    pub name: &'a Path,
    /// The first bytes, already taken from `file`.
    start: Vec<u8>,
    /// `None` is standard input.
    file: Option<File>,
}

/// What messages call the input at `path`, where `-` is standard input.
pub fn display_name(path: &Path) -> &Path {
    if path == Path::new("-") { Path::new("standard input") } else { path }
}

/// The extension in lower case; empty if there is none.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl<'a> Source<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        const START_BYTES: u64 = 4096;
        let name = display_name(path);
        let file = (path != Path::new("-"))
            .then(|| File::open(path))
            .transpose()
            .map_err(Error::io(name))?;
        let mut start = Vec::new();
        match &file {
            Some(file) => file.take(START_BYTES).read_to_end(&mut start),
            None => io::stdin().take(START_BYTES).read_to_end(&mut start),
        }
        .map_err(Error::io(name))?;
        if start.is_empty() {
            return Err(Error::in_file(name, "it is empty"));
        }
        Ok(Self { name, start, file })
    }

    pub fn format(&self, dtype: Option<Dtype>) -> Result<Format> {
        if self.start.starts_with(b"\x93NUMPY") {
            return Ok(Format::Npy);
        }
        let extension = extension(self.name);
        if let Some(advice) = advice_for(&extension) {
            return Err(Error::in_file(self.name, advice));
        }
        // One --dtype serves a command's text and binary inputs alike.
        Ok(match (extension.as_str(), dtype) {
            ("csv" | "tsv" | "txt", _) => Format::Text,
            (other, Some(dtype)) if other == "bin" || !self.starts_with_numerals() => {
                Format::Binary(dtype)
            }
            ("raw", _) => Format::Raw,
            _ => Format::UnnamedText,
        })
    }

    /// Whether it starts as written numbers do, after at most one line of names.
    fn starts_with_numerals(&self) -> bool {
        let is_numeral = |byte: &u8| b"0123456789+-.eE,;: \t\r\n".contains(byte);
        let text = self.start.trim_ascii_end();
        let names = text.iter().position(|&byte| byte == b'\n').unwrap_or(0);
        let (names, numbers) = text.split_at(names);
        names.iter().all(|byte| !byte.is_ascii_control() || is_numeral(byte))
            && numbers.iter().all(is_numeral)
            && numbers.iter().any(u8::is_ascii_digit)
    }

    pub fn into_reader(self) -> Box<dyn Read> {
        let start = Cursor::new(self.start);
        match self.file {
            Some(file) => Box::new(start.chain(file)),
            None => Box::new(start.chain(io::stdin())),
        }
    }

    pub fn into_bytes(self) -> Result<Bytes> {
        let name = self.name;
        if let Some(file) = &self.file
            && file.metadata().map_err(Error::io(name))?.is_file()
        {
            // SAFETY: the map is read-only. As with every tool that maps its input, the file must
            // not be rewritten in place during the run; our own output replaces files by renaming.
            return Ok(Box::new(unsafe { Mmap::map(file) }.map_err(Error::io(name))?));
        }
        let mut bytes = Vec::new();
        self.into_reader().read_to_end(&mut bytes).map_err(Error::io(name))?;
        Ok(Box::new(bytes))
    }
}

/// For files that `--dtype` would turn into nonsense.
fn advice_for(extension: &str) -> Option<&'static str> {
    Some(match extension {
        "npy" => "it does not start as a NumPy file does; it is damaged, or in another format",
        "npz" => "this is an archive of arrays; save one of them with numpy.save",
        "gz" | "bz2" | "xz" | "zst" | "zip" => {
            "it is compressed; unpack it, or pipe it in and give - as the file"
        }
        "xlsx" | "xls" | "ods" => "this is a workbook; save the sheet as CSV",
        "wav" | "mat" | "h5" | "hdf5" | "parquet" => {
            "this format is not read; save it as .npy or CSV"
        }
        "slow5" | "blow5" | "pod5" | "fast5" => "nanopore reads are input for `sdtw map`",
        _ => return None,
    })
}
