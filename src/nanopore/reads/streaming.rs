//! Streams the reads of files through a [`Mapper`].

use std::collections::VecDeque;
use std::path::Path;
use std::{iter, panic, thread};

use rayon::iter::Either;
use rayon::prelude::*;

use super::{Damage, ReadFiles, StoredRead};
use crate::nanopore::{Call, Mapper};
use crate::{Error, Progress, Result};

/// The calls of a batch, and the file and the error of each read that could not be decoded.
type Outcome<'a> = (Vec<Call<'a>>, Vec<(&'a Path, Error)>);

impl Mapper<'_> {
    /// Maps every read of `files`, and hands the calls to `emit` in order, a batch at a time.
    ///
    /// Damage stops no other read. It is the error that comes when all of those have been emitted.
    pub fn map_files(
        &self,
        files: &ReadFiles,
        progress: Progress,
        emit: impl FnMut(&[Call]) -> Result<()>,
    ) -> Result<()> {
        self.map_undamaged(files, progress, emit)?.into_result()
    }

    /// Like [`map_files`](Self::map_files), but tells the damage apart from a failed run.
    pub(crate) fn map_undamaged(
        &self,
        files: &ReadFiles,
        progress: Progress,
        mut emit: impl FnMut(&[Call]) -> Result<()>,
    ) -> Result<Damage> {
        let (most_reads, (most_bytes, most_in_flight)) = (self.batch_reads(), self.batching());
        let (mut cursor, mut damage) = (files.cursor(), files.damage());
        let mut batches =
            iter::from_fn(|| Some((cursor.batch(most_reads, most_bytes)?, cursor.share_done())));
        let mut report = |(calls, errors): Outcome, share_done| {
            errors.into_iter().for_each(|(path, error)| damage.add(path, error));
            emit(&calls)?;
            progress.report(share_done)
        };
        if rayon::current_thread_index().is_some() {
            // A rayon worker must not wait for threads that need its pool.
            batches
                .try_for_each(|(reads, share_done)| report(self.map_batch(reads)?, share_done))?;
            return Ok(damage);
        }
        // While one batch is searched, the others are read, decoded and cut into events.
        thread::scope(|scope| {
            let mut in_flight = VecDeque::new();
            loop {
                for (reads, share_done) in batches.by_ref().take(most_in_flight - in_flight.len()) {
                    in_flight.push_back((scope.spawn(|| self.map_batch(reads)), share_done));
                }
                let Some((worker, share_done)) = in_flight.pop_front() else { return Ok(()) };
                report(
                    worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?,
                    share_done,
                )?;
            }
        })
        .map(|()| damage)
    }

    fn map_batch<'s>(&'s self, reads: Vec<StoredRead<'s>>) -> Result<Outcome<'s>> {
        let begin = |stored: StoredRead<'s>| {
            let path = stored.path;
            match stored.decode() {
                Ok(read) => Either::Left(self.begin(read)),
                Err(error) => Either::Right((path, error)),
            }
        };
        let (reads, errors) = self.engine.install(|| reads.into_par_iter().partition_map(begin));
        Ok((self.finish(reads)?, errors))
    }

    /// The stored bytes of a batch, and how many batches run at once.
    fn batching(&self) -> (u64, usize) {
        const MIB: u64 = 1 << 20;
        match self.engine.gpu() {
            Some(_) => (32 * MIB, 4),
            None => (4 * MIB * self.engine.threads().min(16) as u64, 2),
        }
    }
}
