//! POD5, through pod5lib.

use std::panic::{self, AssertUnwindSafe};
use std::{cell::Cell, ops::Range, path::Path, sync::Once};

use pod5lib::{Error, ReadRecord, Reader, RunInfo};

use super::{Chemistry, Read, Record, Source};

/// The table of a file's reads. Their signals stay on disk until they are decoded.
pub struct Table {
    reader: Reader,
    size: u64,
    next: usize,
    samples: u128,
    samples_before_next: u128,
}

impl Table {
    pub fn open(path: &Path, size: u64) -> Result<Self, String> {
        let reader = quietly(|| Reader::open(path))?.map_err(|cause| match cause {
            Error::InvalidSignature => {
                "truncated or not POD5; `pod5 recover` mends the file of an interrupted run".into()
            }
            other => other.to_string(),
        })?;
        let samples = reader.reads_iter().map(weight).sum();
        Ok(Self { reader, size, next: 0, samples, samples_before_next: 0 })
    }

    /// Where the next read would begin if the file held only signal, evenly compressed.
    fn position(&self) -> u64 {
        (u128::from(self.size) * self.samples_before_next / self.samples.max(1)) as u64
    }
}

/// Runs `work` with no panic message. Arrow panics on some damaged tables, which is an error here.
fn quietly<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    thread_local! {
        static IS_QUIET: Cell<bool> = const { Cell::new(false) };
    }
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_QUIET.get() {
                usual(info);
            }
        }));
    });
    let was_quiet = IS_QUIET.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_QUIET.set(was_quiet);
    result.map_err(|_| "damaged: its tables contradict themselves".into())
}

/// Never 0, so that every read begins before the end of the file.
fn weight(read: &ReadRecord) -> u128 {
    read.num_samples.clamp(1, u32::MAX.into()).into()
}

fn chemistry(run: &RunInfo) -> Chemistry {
    Chemistry::new(|name| {
        let column = match name {
            "sequencing_kit" => Some(&run.sequencing_kit),
            "flow_cell_product_code" => Some(&run.flow_cell_product_code),
            _ => None,
        };
        column.filter(|value| !value.is_empty()).or_else(|| run.context_tags.get(name))
    })
}

fn decode(read: &ReadRecord) -> Result<Read, String> {
    Ok(Read {
        id: read.read_id_str(),
        samples: quietly(|| read.signal())?.map_err(|cause| cause.to_string())?,
        offset: read.calibration.offset,
        scale: read.calibration.scale,
        sampling_rate: read.run_info.sample_rate.into(),
    })
}

impl Source for Table {
    fn chemistries(&self) -> Vec<Chemistry> {
        self.reader.run_infos().iter().map(|run| chemistry(run)).collect()
    }

    fn next(&mut self, bytes: &Range<u64>) -> Result<Option<Record>, String> {
        while let Some(read) = self.reader.reads().get(self.next) {
            let start = self.position();
            if start >= bytes.end {
                break;
            }
            self.next += 1;
            self.samples_before_next += weight(read);
            if start >= bytes.start {
                let (read, id) = (read.clone(), Some(read.read_id_str()));
                let decode = Box::new(move || decode(&read));
                return Ok(Some(Record {
                    number: self.next as u64,
                    end: self.position(),
                    id,
                    decode,
                }));
            }
        }
        Ok(None)
    }
}
