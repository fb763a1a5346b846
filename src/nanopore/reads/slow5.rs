//! SLOW5 text. slow5lib reads the header; the lines are kept as text until a thread parses them.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::{ops::Range, path::Path, str::FromStr};

use slow5lib::{Header, Slow5Reader, SlowError};

use super::{Chemistry, Read, Record, Source};

/// The header of a SLOW5 or BLOW5 file.
pub fn read_header(path: &Path) -> Result<Header, String> {
    match open_in_any_case(path) {
        Ok(reader) => Ok(reader.header().clone()),
        Err(SlowError::Io(cause)) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            Err("truncated within its header".into())
        }
        Err(cause) => Err(cause.to_string()),
    }
}

/// slow5lib takes only paths, and only with a lower-case extension. Others get a link that has one.
fn open_in_any_case(path: &Path) -> Result<Slow5Reader, SlowError> {
    let extension = path.extension().unwrap_or_default();
    if extension == extension.to_ascii_lowercase() {
        return Slow5Reader::open(path);
    }
    let folder = tempfile::tempdir()?;
    let link = folder.path().join("reads").with_extension(extension.to_ascii_lowercase());
    std::os::unix::fs::symlink(path.canonicalize()?, &link)?;
    Slow5Reader::open(link)
}

pub fn chemistries(header: &Header) -> Vec<Chemistry> {
    let groups = header.read_groups.iter();
    groups.map(|group| Chemistry::new(|name| group.attributes.get(name))).collect()
}

pub struct Text {
    header: Header,
    file: BufReader<File>,
    position: u64,
    records: u64,
    is_past_header: bool,
}

impl Text {
    pub fn open(path: &Path) -> Result<Self, String> {
        let header = read_header(path)?;
        let file = BufReader::new(File::open(path).map_err(|cause| cause.to_string())?);
        Ok(Self { header, file, position: 0, records: 0, is_past_header: false })
    }
}

impl Source for Text {
    fn chemistries(&self) -> Vec<Chemistry> {
        chemistries(&self.header)
    }

    fn next(&mut self, bytes: &Range<u64>) -> Result<Option<Record>, String> {
        let mut line = Vec::new();
        while self.position < bytes.end {
            let start = self.position;
            line.clear();
            match self.file.read_until(b'\n', &mut line).map_err(|cause| cause.to_string())? {
                0 => break,
                length => self.position += length as u64,
            }
            if !self.is_past_header {
                self.is_past_header = line.starts_with(b"#read_id");
            } else if !line.trim_ascii().is_empty() {
                self.records += 1;
                if start >= bytes.start {
                    let extra_columns = self.header.aux_meta.len();
                    let decode = Box::new(move || parse(&line, extra_columns));
                    return Ok(Some(Record {
                        number: self.records,
                        end: self.position,
                        id: None,
                        decode,
                    }));
                }
            }
        }
        Ok(None)
    }
}

fn parse(line: &[u8], extra_columns: usize) -> Result<Read, String> {
    let line = str::from_utf8(line).map_err(|cause| cause.to_string())?;
    let fields: Vec<&str> = line.trim_end_matches(['\r', '\n']).split('\t').collect();
    let (id, calibration, length, signal) = match fields[..] {
        [id, _, a, b, c, d, length, signal, ref extra @ ..] if extra.len() >= extra_columns => {
            (id, [a, b, c, d], number::<usize>(length)?, signal.trim())
        }
        _ => return Err(format!("truncated: it has only {} columns", fields.len())),
    };
    let samples: Vec<i16> = match signal {
        "" | "." => Vec::new(),
        _ => signal.split_terminator(',').map(number).collect::<Result<_, _>>()?,
    };
    if samples.len() != length {
        return Err(format!("truncated or damaged: {} samples of {length}", samples.len()));
    }
    let [a, b, c, d] = calibration.map(number);
    Ok(Read::from_slow5(id.to_owned(), samples, [a?, b?, c?, d?]))
}

fn number<T: FromStr>(field: &str) -> Result<T, String> {
    field.trim().parse().map_err(|_| format!("\"{field:.40}\" is not a number of the right kind"))
}
