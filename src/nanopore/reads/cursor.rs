//! Takes the reads from one file after another, undecoded.

use std::path::Path;

use super::{Part, Record, Source, open};
use crate::nanopore::Read;
use crate::{Error, Result};

/// A read as its file stores it, or why the rest of that file is lost.
pub struct StoredRead<'a> {
    pub path: &'a Path,
    record: Result<Record>,
}

impl StoredRead<'_> {
    pub fn decode(self) -> Result<Read> {
        let Record { number, decode, .. } = self.record?;
        let read = decode().and_then(|read| read.validate().map(|()| read));
        read.map_err(|cause| Error::in_file(self.path, format_args!("record {number}: {cause}")))
    }
}

/// How far the reading of some files has come.
pub struct Cursor<'a> {
    /// The first of these is open in `source`, once it has been begun.
    parts: &'a [Part],
    source: Option<Box<dyn Source>>,
    finished_bytes: u64,
    done: u64,
    total: u64,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(parts: &'a [Part], total: u64) -> Self {
        Self { parts, source: None, finished_bytes: 0, done: 0, total }
    }

    /// The share of the input that has been taken.
    pub fn share_done(&self) -> f64 {
        (self.done as f64 / self.total.max(1) as f64).min(1.0)
    }

    /// The next reads, up to either limit; `None` at the end.
    pub fn batch(&mut self, most_reads: usize, most_bytes: u64) -> Option<Vec<StoredRead<'a>>> {
        let (mut reads, start) = (Vec::new(), self.done);
        while reads.len() < most_reads && self.done.saturating_sub(start) < most_bytes {
            let Some(read) = self.next() else { break };
            reads.push(read);
        }
        (!reads.is_empty()).then_some(reads)
    }

    fn next_record(&mut self, part: &Part) -> Result<Option<Record>> {
        let mut source = self.source.take().map_or_else(|| open(&part.file), Ok)?;
        let record =
            source.next(&part.bytes).map_err(|cause| Error::in_file(&part.file.path, cause))?;
        self.source = record.is_some().then_some(source);
        Ok(record)
    }
}

impl<'a> Iterator for Cursor<'a> {
    type Item = StoredRead<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        while let Some((part, rest)) = self.parts.split_first() {
            let record = self.next_record(part).transpose();
            if let Some(Ok(Record { number, end, .. })) = record {
                self.done = self.finished_bytes + end.saturating_sub(part.bytes.start);
                if part.copies.contains(&number) {
                    continue;
                }
            } else {
                // After an error in its framing, nothing more of a file can be found.
                self.parts = rest;
                self.finished_bytes += part.bytes.end - part.bytes.start;
            }
            if let Some(record) = record {
                return Some(StoredRead { path: &part.file.path, record });
            }
        }
        None
    }
}
