//! Opens the text files of this module: FASTA, models and PAF.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The text of a plain or gzipped file, without a byte order mark.
pub fn open(path: &Path) -> Result<impl BufRead + Send + use<>> {
    let mut file = BufReader::new(File::open(path).map_err(Error::io(path))?);
    let is_gzip = file.fill_buf().map_err(Error::io(path))?.starts_with(&GZIP_MAGIC);
    let bytes: Box<dyn Read + Send> =
        if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::new(text))
}

/// Calls `visit` on each line that is neither blank nor a `#` comment, and places its errors.
pub fn for_each_row(path: &Path, mut visit: impl FnMut(&str) -> Result<(), String>) -> Result<()> {
    for (line, number) in open(path)?.lines().zip(1u64..) {
        let outcome = line.map_err(|cause| cause.to_string()).and_then(|line| {
            let rows = line.split('\r').map(str::trim);
            rows.filter(|row| !row.is_empty() && !row.starts_with('#')).try_for_each(&mut visit)
        });
        outcome.map_err(|cause| Error::in_file(path, format_args!("line {number}: {cause}")))?;
    }
    Ok(())
}
