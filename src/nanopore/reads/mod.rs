//! Raw reads from SLOW5, BLOW5 and POD5 files, in order and in bounded memory.
//!
//! One thread takes reads from the files as they are stored; any thread may decode them.

mod blow5;
mod chemistry;
mod copies;
mod cursor;
mod damage;
mod files;
mod pod5;
mod slow5;
mod streaming;
mod write;

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use chemistry::Chemistry;
use cursor::{Cursor, StoredRead};
pub(crate) use damage::Damage;
use files::{Format, SignalFile};
pub use write::write_reads;

use super::Read;
use crate::{Error, Result, Shard};

impl Read {
    /// From SLOW5's calibration fields, in the order that its records list them.
    fn from_slow5(id: String, samples: Vec<i16>, calibration: [f64; 4]) -> Self {
        let [digitisation, offset, range, sampling_rate] = calibration;
        let (offset, scale) = (offset as f32, (range / digitisation) as f32);
        Self { id, samples, offset, scale, sampling_rate: sampling_rate as f32 }
    }
}

type Decode = Box<dyn FnOnce() -> Result<Read, String> + Send>;

/// A read that has been taken from its file but not decoded.
struct Record {
    /// Its number in the file, from 1.
    number: u64,
    /// About how many bytes of the file come up to its end.
    end: u64,
    /// Its identifier, where that is known without decoding.
    id: Option<String>,
    decode: Decode,
}

/// An open file of any format.
trait Source {
    /// What the header says of each run.
    fn chemistries(&self) -> Vec<Chemistry>;

    /// The next read that begins within `bytes` of the file. Those before are skipped undecoded.
    fn next(&mut self, bytes: &Range<u64>) -> Result<Option<Record>, String>;
}

fn open(file: &SignalFile) -> Result<Box<dyn Source>> {
    fn boxed(source: impl Source + 'static) -> Box<dyn Source> {
        Box::new(source)
    }
    match file.format {
        _ if file.size == 0 => Err("it is empty, or not a regular file".into()),
        Format::Slow5 => slow5::Text::open(&file.path).map(boxed),
        Format::Blow5 => blow5::Binary::open(&file.path, file.size).map(boxed),
        Format::Pod5 | Format::Fast5 => pod5::Table::open(&file.path, file.size).map(boxed),
    }
    .map_err(|cause| Error::in_file(&file.path, cause))
}

/// The reads of some files, or one shard of them.
///
/// Shards divide the files' bytes, so none has to count the reads of the others.
#[derive(Debug)]
pub struct ReadFiles {
    parts: Vec<Part>,
    chemistries: Vec<(PathBuf, Chemistry)>,
    fast5_paths: Vec<PathBuf>,
    /// Why some of this shard's files could not be opened.
    unopened: Vec<String>,
}

/// What one shard reads of a file.
#[derive(Debug)]
struct Part {
    file: SignalFile,
    /// Its reads begin within these.
    bytes: Range<u64>,
    /// The numbers of the records that an earlier file holds too.
    copies: HashSet<u64>,
}

impl ReadFiles {
    /// Finds the files at or under `paths`, and checks the header and the end of each one needed.
    ///
    /// A damaged file among good ones is reported after their reads. A read that two files hold is
    /// taken from the first.
    pub fn open(paths: &[impl AsRef<Path>], shard: Shard) -> Result<Self> {
        let mut all = Vec::new();
        for path in paths {
            all.extend(files::find(path.as_ref())?);
        }
        let fast5 = all.extract_if(.., |file| file.format == Format::Fast5);
        let fast5_paths = fast5.map(|file| file.path).collect();
        // An empty file counts as one byte, so that exactly one shard reports it.
        let own = shard.range(all.iter().map(|file| file.size.max(1) as usize).sum());
        let mut this =
            Self { parts: Vec::new(), chemistries: Vec::new(), fast5_paths, unopened: Vec::new() };
        let mut copies = copies::Finder::new(&all);
        let mut start = 0;
        for file in all {
            let within = |byte: usize| (byte as u64).saturating_sub(start).min(file.size.max(1));
            let bytes = within(own.start)..within(own.end);
            let copies =
                if start < own.end as u64 { copies.in_next(&file) } else { HashSet::new() };
            start += file.size.max(1);
            // Every shard sees the first header, so all of them agree on the pore.
            if bytes.is_empty() && !this.chemistries.is_empty() {
                continue;
            }
            match open(&file) {
                Ok(source) => {
                    for chemistry in source.chemistries() {
                        if this.chemistries.iter().all(|(_, known)| *known != chemistry) {
                            this.chemistries.push((file.path.clone(), chemistry));
                        }
                    }
                    this.parts.extend((!bytes.is_empty()).then_some(Part { file, bytes, copies }));
                }
                Err(error) => this.unopened.extend((!bytes.is_empty()).then(|| error.to_string())),
            }
        }
        if this.parts.is_empty() {
            this.damage().into_result()?;
        }
        Ok(this)
    }

    /// Each different thing that the headers say of their runs, with the first file that says it.
    pub fn chemistries(&self) -> &[(PathBuf, Chemistry)] {
        &self.chemistries
    }

    /// The FAST5 files that were found beside the others. They are not read.
    pub fn fast5_paths(&self) -> &[PathBuf] {
        &self.fast5_paths
    }

    /// The reads that are passed over because an earlier file holds them too.
    pub fn copies(&self) -> usize {
        self.parts.iter().map(|part| part.copies.len()).sum()
    }

    /// A guess at the number of reads, from the size of the files.
    pub fn estimated_reads(&self) -> usize {
        const BYTES_PER_READ: u64 = 10_000;
        self.bytes().div_ceil(BYTES_PER_READ) as usize
    }

    /// Decodes the reads one by one. Those after an error can still be read.
    pub fn reads(&self) -> impl Iterator<Item = Result<Read>> {
        let unopened = self.unopened.iter().map(|cause| Err(Error::Input(cause.clone())));
        self.cursor().map(StoredRead::decode).chain(unopened)
    }

    /// The reads that can be decoded, each with the share of the input up to it.
    #[cfg(feature = "cli")]
    pub(crate) fn undamaged_reads(&self, damage: &mut Damage) -> impl Iterator<Item = (Read, f64)> {
        let mut cursor = self.cursor();
        std::iter::from_fn(move || {
            loop {
                let stored = cursor.next()?;
                let path = stored.path;
                match stored.decode() {
                    Ok(read) => return Some((read, cursor.share_done())),
                    Err(error) => damage.add(path, error),
                }
            }
        })
    }

    /// The files that reads are taken from.
    #[cfg(feature = "cli")]
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.parts.iter().map(|part| &*part.file.path)
    }

    /// What is known to be damaged before any read is decoded.
    pub(crate) fn damage(&self) -> Damage {
        Damage::new(self.unopened.clone(), self.parts.len())
    }

    fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes.end - part.bytes.start).sum()
    }

    fn cursor(&self) -> Cursor<'_> {
        Cursor::new(&self.parts, self.bytes())
    }
}
