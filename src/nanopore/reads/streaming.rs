//! Streams the reads of files through a [`Mapper`].

use std::collections::VecDeque;
use std::{panic, thread};

use super::{BatchLimits, ReadFiles, StoredRead};
use crate::nanopore::{Call, Mapper};
use crate::{Progress, Result};

impl Mapper<'_> {
    /// Maps every read of `files`, and hands the calls to `emit` in order, a batch at a time.
    pub fn map_files(
        &self,
        files: &ReadFiles,
        progress: Progress,
        mut emit: impl FnMut(&[Call]) -> Result<()>,
    ) -> Result<()> {
        let (limits, most_in_flight) = self.batching();
        let mut batches = files.batches(limits);
        if rayon::current_thread_index().is_some() {
            // A rayon worker must not wait for threads that need its pool.
            return batches.try_for_each(|batch| {
                let batch = batch?;
                emit(&self.map_decoded(batch.reads, StoredRead::decode)?)?;
                progress.report(batch.share_done)
            });
        }
        // While one batch is searched, the others are read, decoded and cut into events.
        thread::scope(|scope| {
            let mut in_flight = VecDeque::new();
            loop {
                let batch = batches.next().transpose()?;
                let is_last = batch.is_none();
                if let Some(batch) = batch {
                    let work = move || self.map_decoded(batch.reads, StoredRead::decode);
                    in_flight.push_back((scope.spawn(work), batch.share_done));
                }
                let to_finish = if is_last { 0 } else { most_in_flight - 1 };
                for (worker, share_done) in
                    in_flight.drain(..in_flight.len().saturating_sub(to_finish))
                {
                    emit(&worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?)?;
                    progress.report(share_done)?;
                }
                if is_last {
                    return Ok(());
                }
            }
        })
    }

    /// Batches that fill the back end but take a second at most, and how many run at once.
    fn batching(&self) -> (BatchLimits, usize) {
        const MIB: u64 = 1 << 20;
        let threads = self.engine.threads();
        let (cells, bytes, in_flight) = match self.engine.gpu() {
            Some(_) => (2e12, 32 * MIB, 4),
            None => (1e10 * threads as f64, 4 * MIB * threads.min(16) as u64, 2),
        };
        let events = self.options.query_events.unwrap_or_else(|| self.reference.query_events());
        let reads = cells / (events * self.reference.searched_levels()) as f64;
        let reads = (reads as usize).clamp(1, 4096).next_multiple_of(32);
        (BatchLimits { reads, bytes }, in_flight)
    }
}
