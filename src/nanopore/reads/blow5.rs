//! BLOW5: records behind their lengths, then an end marker.
//!
//! slow5lib reads the header. Its record iterator inflates every record on the reading thread and
//! cannot skip one, so the records are framed here and handed to the same codecs later.

use std::fs::File;
use std::io::{self, BufReader, Read as _, Seek, SeekFrom};
use std::{cell::RefCell, error::Error, ops::Range, path::Path};

use byteorder::{LE, ReadBytesExt};
use slow5lib::header::{Header, RecordCompression, SignalCompression};
use zstd::zstd_safe::{DCtx, ResetDirective};

use super::{Chemistry, Read, Record, Source, slow5};

const END_MARKER: &[u8; 5] = b"5WOLB";
/// Where the length of the text header stands; the text follows it.
const HEADER_LENGTH_OFFSET: u64 = 64;
const LENGTH_BYTES: u64 = 8;
/// Over seven hours of signal.
const MOST_RECORD_BYTES: u64 = 1 << 28;

pub struct Binary {
    header: Header,
    file: BufReader<File>,
    position: u64,
    /// Where the end marker stands.
    end: u64,
    records: u64,
}

impl Binary {
    pub fn open(path: &Path, size: u64) -> Result<Self, String> {
        let header = slow5::read_header(path)?;
        let end = size.saturating_sub(END_MARKER.len() as u64);
        let open = || {
            let mut file = File::open(path)?;
            let mut marker = [0; END_MARKER.len()];
            file.seek(SeekFrom::Start(end))?;
            file.read_exact(&mut marker)?;
            if marker != *END_MARKER {
                return Err(io::Error::other("truncated: the end marker of BLOW5 is missing"));
            }
            file.seek(SeekFrom::Start(HEADER_LENGTH_OFFSET))?;
            let text_length = file.read_u32::<LE>()?;
            let position = file.seek(SeekFrom::Current(text_length.into()))?;
            Ok(Self { header, file: BufReader::new(file), position, end, records: 0 })
        };
        open().map_err(|cause| cause.to_string())
    }

    /// The stored bytes of the next record that begins within `bytes`.
    fn next_stored(&mut self, bytes: &Range<u64>) -> io::Result<Option<Vec<u8>>> {
        while self.position < bytes.end.min(self.end) {
            let start = self.position;
            self.records += 1;
            let length = self.file.read_u64::<LE>()?;
            if length > MOST_RECORD_BYTES || start + LENGTH_BYTES + length > self.end {
                return Err(io::Error::other(format!("damaged: it claims {length} bytes")));
            }
            self.position += LENGTH_BYTES + length;
            if start >= bytes.start {
                let mut stored = vec![0; length as usize];
                self.file.read_exact(&mut stored)?;
                return Ok(Some(stored));
            }
            self.file.seek_relative(length as i64)?;
        }
        Ok(None)
    }
}

impl Source for Binary {
    fn chemistries(&self) -> Vec<Chemistry> {
        slow5::chemistries(&self.header)
    }

    fn next(&mut self, bytes: &Range<u64>) -> Result<Option<Record>, String> {
        let stored = self.next_stored(bytes);
        let stored = stored.map_err(|cause| format!("record {}: {cause}", self.records))?;
        let Header { record_compression, signal_compression, .. } = self.header;
        Ok(stored.map(|stored| {
            let decode = move || {
                let record = inflate(stored, record_compression).map_err(Into::into);
                let read = record.and_then(|record| parse(&record, signal_compression));
                read.map_err(|cause| format!("damaged: {cause}"))
            };
            Record { number: self.records, end: self.position, id: None, decode: Box::new(decode) }
        }))
    }
}

fn inflate(stored: Vec<u8>, compression: RecordCompression) -> io::Result<Vec<u8>> {
    thread_local! {
        static ZSTD: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    }
    let read_all = |stream: &mut dyn io::Read| {
        let mut record = Vec::with_capacity(2 * stored.len());
        if stream.take(MOST_RECORD_BYTES).read_to_end(&mut record)? as u64 == MOST_RECORD_BYTES {
            return Err(io::Error::other(format!("it is past {MOST_RECORD_BYTES} bytes")));
        }
        Ok(record)
    };
    match compression {
        RecordCompression::None => Ok(stored),
        RecordCompression::Zlib => read_all(&mut flate2::bufread::ZlibDecoder::new(&stored[..])),
        RecordCompression::Zstd => ZSTD.with_borrow_mut(|context| {
            // A damaged record leaves the context in the middle of a frame.
            context.reset(ResetDirective::SessionOnly).expect("a session can always be reset");
            read_all(&mut zstd::Decoder::with_context(&stored[..], context))
        }),
    }
}

fn parse(mut record: &[u8], compression: SignalCompression) -> Result<Read, Box<dyn Error>> {
    const TOO_SHORT: &str = "it is shorter than its fields claim";
    let id_length = record.read_u16::<LE>()?;
    let id = str::from_utf8(record.split_off(..usize::from(id_length)).ok_or(TOO_SHORT)?)?;
    let _read_group = record.read_u32::<LE>()?;
    let mut calibration = [0.0; 4];
    record.read_f64_into::<LE>(&mut calibration)?;
    // Samples when they are stored plain, and bytes when compressed.
    let length = usize::try_from(record.read_u64::<LE>()?)?;
    let samples = if compression == SignalCompression::None {
        let pairs = record.as_chunks().0.get(..length).ok_or(TOO_SHORT)?;
        pairs.iter().map(|&pair| i16::from_le_bytes(pair)).collect()
    } else {
        // Both codecs take a byte or more for a sample, and allocate by the count that they are told.
        let checked = |count: u64| usize::try_from(count).ok().filter(|&count| count <= length);
        let mut signal = record.get(..length).ok_or(TOO_SHORT)?;
        if compression == SignalCompression::SvbZd {
            let count = checked(signal.read_u32::<LE>()?.into()).ok_or(TOO_SHORT)?;
            svb::decode_svbzd_fused(signal, count)?
        } else {
            checked(signal.get(1..).ok_or(TOO_SHORT)?.read_u64::<LE>()?).ok_or(TOO_SHORT)?;
            svb::decode_exzd(signal)?
        }
    };
    Ok(Read::from_slow5(id.to_owned(), samples, calibration))
}
