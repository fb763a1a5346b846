//! Raw reads from SLOW5, BLOW5 and POD5 files, in order and in bounded memory.
//!
//! One thread takes reads from the files as they are stored; any thread may decode them.

mod blow5;
mod chemistry;
mod files;
mod pod5;
mod slow5;
mod streaming;
mod write;

use std::ops::Range;
use std::path::{Path, PathBuf};

pub use chemistry::Chemistry;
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
        Format::Slow5 => slow5::Text::open(&file.path).map(boxed),
        Format::Blow5 => blow5::Binary::open(&file.path, file.size).map(boxed),
        Format::Pod5 | Format::Fast5 => pod5::Table::open(&file.path, file.size).map(boxed),
    }
    .map_err(|cause| Error::in_file(&file.path, cause))
}

/// A read as its file stores it.
struct StoredRead<'a> {
    path: &'a Path,
    record: Record,
}

impl StoredRead<'_> {
    pub fn decode(self) -> Result<Read> {
        let Record { number, decode, .. } = self.record;
        let read = decode().and_then(|read| read.validate().map(|()| read));
        read.map_err(|cause| Error::in_file(self.path, format_args!("record {number}: {cause}")))
    }
}

/// A batch ends when it reaches either.
#[derive(Clone, Copy)]
struct BatchLimits {
    pub reads: usize,
    pub bytes: u64,
}

struct Batch<'a> {
    pub reads: Vec<StoredRead<'a>>,
    /// The share of the input that is done when this batch is.
    pub share_done: f64,
}

/// The reads of some files, or one shard of them.
///
/// Shards divide the files' bytes, so none has to count the reads of the others.
#[derive(Debug)]
pub struct ReadFiles {
    /// Each file with those of its bytes in which this shard's reads begin.
    parts: Vec<(SignalFile, Range<u64>)>,
    chemistries: Vec<(PathBuf, Chemistry)>,
}

impl ReadFiles {
    /// Finds the files at or under `paths`, and checks the header and the end of each one needed.
    pub fn open(paths: &[impl AsRef<Path>], shard: Shard) -> Result<Self> {
        let mut all = Vec::new();
        for path in paths {
            all.extend(files::find(path.as_ref())?);
        }
        let own = shard.range(all.iter().map(|file| file.size as usize).sum());
        let mut this = Self { parts: Vec::new(), chemistries: Vec::new() };
        let mut start = 0;
        for file in all {
            let within = |byte: usize| (byte as u64).saturating_sub(start).min(file.size);
            let bytes = within(own.start)..within(own.end);
            start += file.size;
            // Every shard sees the first header, so all of them agree on the pore.
            if !bytes.is_empty() || this.chemistries.is_empty() {
                for chemistry in open(&file)?.chemistries() {
                    if this.chemistries.iter().all(|(_, known)| *known != chemistry) {
                        this.chemistries.push((file.path.clone(), chemistry));
                    }
                }
            }
            if !bytes.is_empty() {
                this.parts.push((file, bytes));
            }
        }
        Ok(this)
    }

    /// Each different thing that the headers say of their runs, with the first file that says it.
    pub fn chemistries(&self) -> &[(PathBuf, Chemistry)] {
        &self.chemistries
    }

    /// A guess at the number of reads, from the size of the files.
    pub fn estimated_reads(&self) -> usize {
        const BYTES_PER_READ: u64 = 10_000;
        self.bytes().div_ceil(BYTES_PER_READ) as usize
    }

    /// Decodes the reads one by one.
    pub fn reads(&self) -> impl Iterator<Item = Result<Read>> {
        let batches = self.batches(BatchLimits { reads: 1, bytes: u64::MAX });
        batches.map(|batch| batch?.reads.remove(0).decode())
    }

    fn bytes(&self) -> u64 {
        self.parts.iter().map(|(_, bytes)| bytes.end - bytes.start).sum()
    }

    /// The reads in order, in batches that are never empty.
    fn batches(&self, limits: BatchLimits) -> impl Iterator<Item = Result<Batch<'_>>> {
        let mut cursor = Cursor { parts: &self.parts, source: None, finished_bytes: 0, done: 0 };
        let total = self.bytes() as f64;
        let mut next_batch = move || {
            let (mut reads, start) = (Vec::new(), cursor.done);
            while reads.len() < limits.reads && cursor.done.saturating_sub(start) < limits.bytes {
                let Some(read) = cursor.next()? else { break };
                reads.push(read);
            }
            let share_done = cursor.done as f64 / total;
            Ok((!reads.is_empty()).then_some(Batch { reads, share_done }))
        };
        std::iter::from_fn(move || next_batch().transpose())
    }
}

/// How far the reading of [`ReadFiles`] has come.
struct Cursor<'a> {
    /// The first of these is open in `source`, once it has been begun.
    parts: &'a [(SignalFile, Range<u64>)],
    source: Option<Box<dyn Source>>,
    finished_bytes: u64,
    done: u64,
}

impl<'a> Cursor<'a> {
    fn next(&mut self) -> Result<Option<StoredRead<'a>>> {
        while let Some(((file, bytes), rest)) = self.parts.split_first() {
            // After an error nothing more is read.
            let parts = std::mem::take(&mut self.parts);
            let mut source = self.source.take().map_or_else(|| open(file), Ok)?;
            let record = source.next(bytes).map_err(|cause| Error::in_file(&file.path, cause))?;
            if let Some(record) = record {
                (self.parts, self.source) = (parts, Some(source));
                self.done = self.finished_bytes + record.end.saturating_sub(bytes.start);
                return Ok(Some(StoredRead { path: &file.path, record }));
            }
            self.parts = rest;
            self.finished_bytes += bytes.end - bytes.start;
        }
        Ok(None)
    }
}
