//! What is said of a read, and its row in PAF.

use std::{fmt, ops::Range};

use super::Contig;

/// Which strand of a contig passed the pore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strand {
    /// The one in the FASTA file.
    Forward,
    /// Its reverse complement.
    Reverse,
}

impl Strand {
    pub(super) const BOTH: [Self; 2] = [Self::Forward, Self::Reverse];

    /// `+` or `-`.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Forward => "+",
            Self::Reverse => "-",
        }
    }

    /// The base codes of this strand from 5' to 3', given those of the forward one.
    pub(super) fn read(self, forward: &[u8]) -> impl Iterator<Item = u8> {
        (0..forward.len()).map(move |index| match self {
            Self::Forward => forward[index],
            Self::Reverse => 3 - forward[forward.len() - 1 - index],
        })
    }
}

/// Where a part of a read lies.
#[derive(Clone, Debug, PartialEq)]
pub struct Place<'a> {
    /// The raw samples of the read that were aligned.
    pub samples: Range<usize>,
    /// The strand.
    pub strand: Strand,
    /// The contig.
    pub contig: &'a Contig,
    /// The bases that they align to, counted from 0 on the forward strand.
    pub bases: Range<usize>,
    /// From 0, when another place is as good, to 60.
    pub quality: u8,
}

/// The costs behind a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    /// The cost of the best match.
    pub best: f32,
    /// The cost of the best match that does not overlap it.
    pub runner_up: Option<f32>,
    /// How many matches as good a foreign read is expected to have.
    pub evalue: f64,
}

/// The answer for one read. It displays as a PAF row, without the newline.
#[derive(Clone, Debug, PartialEq)]
pub struct Call<'a> {
    /// The read's identifier.
    pub read: String,
    /// The length of its raw signal.
    pub sample_count: usize,
    /// `None` when the read is not from the reference, or too short to tell.
    pub place: Option<Place<'a>>,
    /// `None` when the read gave no query.
    pub evidence: Option<Evidence>,
}

impl fmt::Display for Call<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\t{}\t", self.read, self.sample_count)?;
        if let Some(Place { samples, strand, contig, bases, quality }) = &self.place {
            let span = bases.len();
            write!(out, "{}\t{}\t{}\t", samples.start, samples.end, strand.symbol())?;
            write!(out, "{}\t{}\t{}\t{}\t", contig.name, contig.length, bases.start, bases.end)?;
            write!(out, "{span}\t{span}\t{quality}\ttp:A:P")?;
        } else {
            out.write_str("0\t0\t*\t*\t0\t0\t0\t0\t0\t0")?;
        }
        if let Some(Evidence { best, runner_up, evalue }) = self.evidence {
            write!(out, "\td1:f:{best}")?;
            if let Some(runner_up) = runner_up {
                write!(out, "\td2:f:{runner_up}")?;
            }
            write!(out, "\tev:f:{evalue:.1e}")?;
        }
        Ok(())
    }
}
