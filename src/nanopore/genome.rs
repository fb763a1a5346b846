//! The sequences that reads are placed on.

use std::io::{BufRead, Read};
use std::ops::Range;
use std::path::Path;

use needletail::parser::{FastaReader, FastxReader};

use super::text;
use crate::{Error, Result};

/// Both strands of this many bases fit in one sDTW reference.
const MAX_BASES: usize = 1_900_000_000;
/// The code of N. A, C, G and T are 0 to 3.
const UNKNOWN: u8 = 4;

/// The name and size of one FASTA record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contig {
    /// The header up to its first blank.
    pub name: String,
    /// The number of bases.
    pub length: usize,
}

/// Contigs and their bases.
#[derive(Clone, Debug, Default)]
pub struct Genome {
    pub(super) contigs: Vec<Contig>,
    pub(super) bases: Vec<Vec<u8>>,
}

impl Genome {
    /// Reads a plain or gzipped FASTA file.
    pub fn read(path: &Path) -> Result<Self> {
        let bad = |cause: String| Error::in_file(path, cause);
        let mut text = text::open(path)?;
        let mut blank_lines = 0;
        loop {
            match text.fill_buf().map_err(Error::io(path))?.first() {
                Some(b'>') => break,
                Some(byte) if byte.is_ascii_whitespace() => {
                    blank_lines += u64::from(*byte == b'\n');
                    text.consume(1);
                }
                Some(_) => return Err(bad("not FASTA: it does not begin with a '>' line".into())),
                None => return Err(bad("the file holds no sequence".into())),
            }
        }
        // The parser takes a last record without a sequence line for a truncated file.
        let mut records = FastaReader::new(text.chain(&b"\n\n"[..]));
        let mut genome = Self::default();
        let mut total = 0;
        while let Some(record) = records.next() {
            let record = record.map_err(|cause| bad(cause.to_string()))?;
            let line = record.start_line_number() + blank_lines;
            let header = String::from_utf8_lossy(record.id());
            if header.trim_end().contains('\r') {
                return Err(bad(format!(
                    "line {line} ends in CR alone; save the file with LF or CRLF"
                )));
            }
            let name = header.split_whitespace().next();
            let name = name.ok_or_else(|| bad(format!("line {line}: the contig has no name")))?;
            total += genome
                .push(name, record.raw_seq())
                .map_err(|cause| bad(format!("the contig at line {line}: {cause}")))?;
            if total > MAX_BASES {
                return Err(bad(format!("the genome is past the limit of {MAX_BASES} bases")));
            }
        }
        Ok(genome)
    }

    /// Adds a contig from its letters, and gives its length.
    pub fn push(&mut self, name: &str, letters: &[u8]) -> Result<usize> {
        const CODES: [Option<u8>; 256] = {
            let (mut codes, mut letter) = ([None; 256], 0);
            while letter < codes.len() {
                codes[letter] = letter_code(letter as u8);
                letter += 1;
            }
            codes
        };
        let mut bases = Vec::with_capacity(letters.len());
        for &letter in letters.iter().filter(|letter| !letter.is_ascii_whitespace()) {
            bases.push(CODES[usize::from(letter)].ok_or_else(|| {
                let (letter, place) = (letter.escape_ascii(), bases.len() + 1);
                Error::Input(format!("'{letter}' at base {place} of {name} is not a nucleotide"))
            })?);
        }
        let length = bases.len();
        self.contigs.push(Contig { name: name.to_owned(), length });
        self.bases.push(bases);
        Ok(length)
    }

    /// Each contig's number with each of its stretches that are free of N.
    pub(super) fn known_stretches(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.bases.iter().enumerate().flat_map(|(contig, bases)| {
            let mut next = 0;
            let stretches = bases.split(|&base| base == UNKNOWN).map(move |stretch| {
                let start = next;
                next += stretch.len() + 1;
                (contig, start..start + stretch.len())
            });
            stretches.filter(|(_, stretch)| !stretch.is_empty())
        })
    }
}

/// 0 to 3 for A, C, G and T or U, in either case.
pub const fn base_code(letter: u8) -> Option<u8> {
    match letter.to_ascii_uppercase() {
        b'A' => Some(0),
        b'C' => Some(1),
        b'G' => Some(2),
        b'T' | b'U' => Some(3),
        _ => None,
    }
}

/// A code for two or three bases counts as one of them, so that it does not cut the contig.
const fn letter_code(letter: u8) -> Option<u8> {
    match letter.to_ascii_uppercase() {
        b'R' | b'W' | b'M' | b'D' | b'H' | b'V' => base_code(b'A'),
        b'Y' | b'S' | b'B' => base_code(b'C'),
        b'K' => base_code(b'G'),
        b'N' | b'X' | b'-' | b'.' => Some(UNKNOWN),
        _ => base_code(letter),
    }
}
