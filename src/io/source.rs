//! An open file or stream, and which format it holds.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use memmap2::Mmap;

pub(crate) use super::overwrite::display_name;
use super::{Dtype, foreign};
use crate::{Error, Result};

/// All the bytes of a source, mapped or read.
pub(super) type Bytes = Box<dyn AsRef<[u8]> + Send + Sync>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Npy,
    Npz,
    Wav,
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
    pub format: Format,
    /// From the first byte, and unpacked.
    reader: Box<dyn Read>,
    /// The file, if it can be mapped.
    file: Option<File>,
    is_gzipped: bool,
}

/// The extension in lower case; empty if there is none.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl<'a> Source<'a> {
    pub fn open(path: &'a Path, dtype: Option<Dtype>) -> Result<Self> {
        let name = display_name(path);
        let open = || -> io::Result<(Box<dyn Read>, _)> {
            if path == Path::new("-") {
                return Ok((Box::new(io::stdin()), None));
            }
            let file = File::open(path)?;
            let mappable = file.metadata()?.is_file().then(|| file.try_clone()).transpose()?;
            Ok((Box::new(file), mappable))
        };
        let (reader, file) = open().map_err(Error::io(name))?;
        Self::of(name, reader, file, dtype, usize::MAX)
    }

    /// Judges the format by at most its first `telling` bytes.
    pub fn of(
        name: &'a Path,
        mut reader: Box<dyn Read>,
        mut file: Option<File>,
        dtype: Option<Dtype>,
        telling: usize,
    ) -> Result<Self> {
        let (mut start, mut kind) =
            (peek(&mut reader, telling).map_err(Error::io(name))?, extension(name));
        // Headerless samples may start with any three bytes.
        let may_be_samples = dtype.is_some() && kind != "gz";
        let is_gzipped = start.starts_with(b"\x1f\x8b\x08") && !may_be_samples;
        if is_gzipped {
            (reader, file) = (Box::new(Gzip(MultiGzDecoder::new(reader))), None);
            start = peek(&mut reader, telling).map_err(Error::io(name))?;
            if kind == "gz" {
                kind = extension(&name.with_extension(""));
            }
        }
        let format = format(&kind, &start, dtype).map_err(|cause| Error::in_file(name, cause))?;
        Ok(Self { name, format, reader, file, is_gzipped })
    }

    /// The extension that writes its format, if any does.
    pub fn writable_as(&self) -> Option<&'static str> {
        Some(match (self.format, extension(self.name).as_str()) {
            _ if self.is_gzipped => return None,
            (Format::Npy, _) => "npy",
            (Format::Npz, _) => "npz",
            (Format::Binary(Dtype::NATIVE_F32), _) => "bin",
            (Format::Wav | Format::Binary(_), _) => return None,
            (Format::Raw, _) => "raw",
            (_, "csv") => "csv",
            (_, "tsv") => "tsv",
            _ => "txt",
        })
    }

    pub fn into_reader(self) -> Box<dyn Read> {
        self.reader
    }

    pub fn into_bytes(mut self) -> Result<Bytes> {
        if let Some(file) = &self.file {
            // SAFETY: the map is read-only. As with every tool that maps its input, the file must
            // not be rewritten in place during the run; our own output replaces files by renaming.
            return Ok(Box::new(unsafe { Mmap::map(file) }.map_err(Error::io(self.name))?));
        }
        let mut bytes = Vec::new();
        self.reader.read_to_end(&mut bytes).map_err(Error::io(self.name))?;
        Ok(Box::new(bytes))
    }
}

/// The first bytes of `reader`, which will give them again.
fn peek(reader: &mut Box<dyn Read>, most: usize) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(most.min(4096) as u64).read_to_end(&mut start)?;
    let rest = std::mem::replace(reader, Box::new(io::empty()));
    *reader = Box::new(Cursor::new(start.clone()).chain(rest));
    Ok(start)
}

fn format(extension: &str, start: &[u8], dtype: Option<Dtype>) -> Result<Format, &'static str> {
    if start.starts_with(b"\x93NUMPY") {
        return Ok(Format::Npy);
    }
    if let Some(advice) = foreign::advice(extension, start) {
        return Err(advice);
    }
    // One --dtype serves a command's text and binary inputs alike.
    Ok(match (extension, dtype) {
        _ if start.is_empty() => return Err("it is empty"),
        _ if start.starts_with(b"PK\x03\x04") => Format::Npz,
        _ if start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WAVE") => Format::Wav,
        ("npz" | "zip", _) => Format::Npz,
        ("wav", _) => Format::Wav,
        ("npy", _) => {
            return Err(
                "it does not start as a NumPy file does; it is damaged, or in another format",
            );
        }
        ("gz", _) => return Err("it is not compressed as gzip; it is damaged, or misnamed"),
        ("csv" | "tsv" | "txt", _) => Format::Text,
        (other, Some(dtype)) if other == "bin" || !starts_with_numerals(start) => {
            Format::Binary(dtype)
        }
        ("raw", _) => Format::Raw,
        _ => Format::UnnamedText,
    })
}

/// Whether `start` is as written numbers are, after at most one line of names.
fn starts_with_numerals(start: &[u8]) -> bool {
    let is_numeral = |byte: &u8| b"0123456789+-.eE,;: \t\r\nNnAa\"".contains(byte);
    let text = start.trim_ascii_end();
    let names = text.iter().position(|&byte| byte == b'\n').unwrap_or(0);
    let (names, numbers) = text.split_at(names);
    names.iter().all(|byte| !byte.is_ascii_control() || is_numeral(byte))
        && numbers.iter().all(is_numeral)
        && numbers.iter().any(u8::is_ascii_digit)
}

/// Says in its errors that they are gzip's.
struct Gzip(MultiGzDecoder<Box<dyn Read>>);

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| {
            io::Error::new(cause.kind(), format!("the gzip data are truncated or damaged: {cause}"))
        })
    }
}

/// Appends up to `most` bytes, and waits only for the first. Says whether there were any.
#[cfg(feature = "cli")]
pub(super) fn read_more(
    reader: &mut impl Read,
    bytes: &mut Vec<u8>,
    most: usize,
) -> io::Result<bool> {
    let old = bytes.len();
    bytes.resize(old + most, 0);
    let read = loop {
        match reader.read(&mut bytes[old..]) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            read => break read,
        }
    };
    bytes.truncate(old + read.as_ref().unwrap_or(&0));
    Ok(read? > 0)
}
