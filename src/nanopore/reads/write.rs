//! Saves simulated reads.

use std::collections::HashMap;
use std::path::Path;

use slow5lib::header::{Header, ReadGroup, RecordCompression, SignalCompression};
use slow5lib::{Record, Slow5Writer, SlowError};

use crate::nanopore::{Pore, Read};
use crate::{Error, Result};

const DIGITISATION: f64 = 8192.0;

/// Writes `reads` to a `.blow5` file, with zstd and svb-zd, whose header names `pore`.
pub fn write_reads(path: &Path, pore: Pore, reads: impl IntoIterator<Item = Read>) -> Result<()> {
    let kit = match pore {
        Pore::R9 => "sqk-lsk109",
        Pore::R10 => "sqk-lsk114",
        Pore::Rna002 => "sqk-rna002",
        Pore::Rna004 => "sqk-rna004",
    };
    let attributes = HashMap::from([("sequencing_kit".to_owned(), kit.to_owned())]);
    let header = Header {
        version: (0, 2, 0),
        num_read_groups: 1,
        record_compression: RecordCompression::Zstd,
        signal_compression: SignalCompression::SvbZd,
        read_groups: vec![ReadGroup { attributes }],
        aux_meta: Default::default(),
    };
    let mut records = reads.into_iter().map(|read| Record {
        read_id: read.id,
        read_group: 0,
        digitisation: DIGITISATION,
        offset: read.offset.into(),
        range: f64::from(read.scale) * DIGITISATION,
        sampling_rate: read.sampling_rate.into(),
        raw_signal: read.samples,
        aux: HashMap::new(),
    });
    let write = || {
        let mut writer = Slow5Writer::create(path, header)?;
        loop {
            let chunk: Vec<Record> = records.by_ref().take(1024).collect();
            if chunk.is_empty() {
                return writer.finish();
            }
            writer.write_all_par(&chunk)?;
        }
    };
    write().map_err(|cause: SlowError| Error::in_file(path, cause))
}
