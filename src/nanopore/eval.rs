//! Scores calls against a truth, both in PAF.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use serde::Serialize;

use super::text;
use crate::{Error, Result};

/// How the reads of a calls file fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Score {
    /// Reads in the calls.
    pub reads: usize,
    /// Placed on an interval of the truth for that read, on its contig and strand.
    pub right: usize,
    /// Placed anywhere else, `foreign_placed` included.
    pub wrong: usize,
    /// Not placed.
    pub unmapped: usize,
    /// Reads in the calls that the truth does not place.
    pub foreign: usize,
    /// Those of `foreign` that were placed.
    pub foreign_placed: usize,
    /// Reads that the truth places and the calls do not list.
    pub missing: usize,
}

impl Score {
    /// The share of placed reads that are right.
    pub fn precision(&self) -> Option<f64> {
        share(self.right, self.right + self.wrong)
    }

    /// The share of the reads that the truth places that are right.
    pub fn recall(&self) -> Option<f64> {
        share(self.right, self.reads - self.foreign + self.missing)
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

struct Interval {
    contig: String,
    is_reverse: bool,
    bases: Range<u64>,
    quality: u64,
}

impl Interval {
    fn overlaps(&self, other: &Self) -> bool {
        (&self.contig, self.is_reverse) == (&other.contig, other.is_reverse)
            && self.bases.start.max(other.bases.start) < self.bases.end.min(other.bases.end)
    }
}

/// Judges each read by its first row in `calls` that is not secondary. A row with a mapping quality
/// under `least_quality` counts as unmapped.
pub fn score(truth: &Path, calls: &Path, least_quality: u8) -> Result<Score> {
    [truth, calls].into_iter().try_for_each(refuse_other_formats)?;
    let mut places: HashMap<String, Vec<Interval>> = HashMap::new();
    text::for_each_row(truth, |row| {
        if let (read, Some(interval)) = parse(row)? {
            places.entry(read.to_owned()).or_default().push(interval);
        }
        Ok(())
    })?;
    let mut seen = HashSet::new();
    let mut score = Score::default();
    text::for_each_row(calls, |row| {
        let (read, call) = parse(row)?;
        if row.contains("\ttp:A:S") || !seen.insert(read.to_owned()) {
            return Ok(());
        }
        let call = call.filter(|call| call.quality >= least_quality.into());
        let truth = places.get(read).map_or(&[][..], Vec::as_slice);
        score.reads += 1;
        score.foreign += usize::from(truth.is_empty());
        score.foreign_placed += usize::from(truth.is_empty() && call.is_some());
        match call {
            None => score.unmapped += 1,
            Some(call) if truth.iter().any(|place| place.overlaps(&call)) => score.right += 1,
            Some(_) => score.wrong += 1,
        }
        Ok(())
    })?;
    score.missing = places.len() - (score.reads - score.foreign);
    Ok(score)
}

/// Names the formats of alignments that are easily taken for PAF. A pipe can be read only once.
fn refuse_other_formats(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        text::open(path)?.take(4).read_to_end(&mut start).map_err(Error::io(path))?;
    }
    let (format, command) = match &start[..] {
        b"BAM\x01" => ("BAM", "samtools view -h FILE | paftools.js sam2paf -"),
        b"CRAM" => ("CRAM", "samtools view -h FILE | paftools.js sam2paf -"),
        b"@HD\t" | b"@SQ\t" | b"@PG\t" => ("SAM", "paftools.js sam2paf FILE"),
        _ => return Ok(()),
    };
    Err(Error::in_file(path, format_args!("it is {format}, not PAF; convert it with `{command}`")))
}

/// The read of a row, and its interval unless it is unmapped.
fn parse(row: &str) -> Result<(&str, Option<Interval>), String> {
    const COLUMNS: usize = 12;
    let fields: Vec<&str> = row.split('\t').take(COLUMNS).map(str::trim).collect();
    if fields.len() < COLUMNS {
        return Err(format!("PAF has {COLUMNS} tab-separated columns, not {}", fields.len()));
    }
    let number = |column: usize| {
        let field = fields[column - 1];
        field.parse().map_err(|_| format!("column {column} is {field:?}, not a whole number"))
    };
    let is_reverse = match (fields[4], fields[5]) {
        ("*", _) | (_, "*") => return Ok((fields[0], None)),
        ("+", _) => false,
        ("-", _) => true,
        (other, _) => return Err(format!("the strand in column 5 is {other:?}, not +, - or *")),
    };
    let mut bases: Range<u64> = number(8)?..number(9)?;
    if bases.start > bases.end && row.contains("\tss:Z:") {
        // Rows with the samples of each base give RNA from its 3' end.
        bases = bases.end..bases.start;
    }
    if bases.start > bases.end {
        return Err(format!("the start {} is past the end {}", bases.start, bases.end));
    }
    let contig = fields[5].to_owned();
    Ok((fields[0], Some(Interval { contig, is_reverse, bases, quality: number(12)? })))
}
