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
    /// The samples of each base, in the order of the signal. Empty unless they were asked for.
    pub moves: Vec<Move>,
}

/// One step along a [`Place`]. It displays as in the `ss` tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// The next base has this many samples.
    Base(usize),
    /// This many bases have no samples.
    SkipBases(usize),
    /// This many samples belong to no base.
    SkipSamples(usize),
}

impl fmt::Display for Move {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, mark) = match *self {
            Self::Base(count) => (count, ","),
            Self::SkipBases(count) => (count, "D"),
            Self::SkipSamples(count) => (count, "I"),
        };
        count.fmt(out).and_then(|()| out.write_str(mark))
    }
}

/// The costs behind a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    /// The cost of the best match of the query that led to the call.
    pub best: f32,
    /// The cost of the best match that does not overlap it.
    pub runner_up: Option<f32>,
    /// How many alignments as good a foreign read is expected to have.
    pub evalue: f64,
}

/// The answer for one read. It displays as its PAF rows, without the last newline.
#[derive(Clone, Debug, PartialEq)]
pub struct Call<'a> {
    /// The read's identifier.
    pub read: String,
    /// The length of its raw signal.
    pub sample_count: usize,
    /// `None` when the read is not from the reference, or too short to tell.
    pub place: Option<Place<'a>>,
    /// Where other parts of the read lie, best first.
    pub supplementary: Vec<Place<'a>>,
    /// The rivals of `place`, best first.
    pub secondary: Vec<Place<'a>>,
    /// `None` when the read gave no query.
    pub evidence: Option<Evidence>,
    /// Whether the read passed the pore 3' first.
    pub is_rna: bool,
}

impl<'a> Call<'a> {
    /// A read of which nothing is known.
    pub(super) fn unplaced(read: String, sample_count: usize, is_rna: bool) -> Self {
        let (supplementary, secondary) = (Vec::new(), Vec::new());
        Self { read, sample_count, place: None, supplementary, secondary, evidence: None, is_rna }
    }

    /// The primary place, and then the supplementary ones.
    pub fn places(&self) -> impl Iterator<Item = &Place<'a>> {
        self.place.iter().chain(&self.supplementary)
    }

    /// Counts `samples` more before the first that the call was made from.
    pub(super) fn skip_samples(&mut self, samples: usize) {
        self.sample_count += samples;
        for place in self.place.iter_mut().chain(&mut self.supplementary).chain(&mut self.secondary)
        {
            place.samples = place.samples.start + samples..place.samples.end + samples;
        }
    }

    fn write_row(&self, out: &mut fmt::Formatter<'_>, place: &Place, kind: char) -> fmt::Result {
        let Place { samples, strand, contig, bases, quality, moves } = place;
        // Readers of `ss` tell RNA by a start that is past the end.
        let is_turned = self.is_rna && !moves.is_empty();
        let (start, end) =
            if is_turned { (bases.end, bases.start) } else { (bases.start, bases.end) };
        write!(out, "{}\t{}\t", self.read, self.sample_count)?;
        write!(out, "{}\t{}\t{}\t", samples.start, samples.end, strand.symbol())?;
        write!(out, "{}\t{}\t{start}\t{end}\t", contig.name, contig.length)?;
        write!(out, "{0}\t{0}\t{quality}\ttp:A:{kind}", bases.len())
    }
}

fn write_moves(out: &mut fmt::Formatter<'_>, moves: &[Move]) -> fmt::Result {
    if !moves.is_empty() {
        out.write_str("\tss:Z:")?;
    }
    moves.iter().try_for_each(|step| fmt::Display::fmt(step, out))
}

impl fmt::Display for Call<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => self.write_row(out, place, 'P')?,
            None => {
                write!(out, "{}\t{}\t0\t0\t*\t*\t0\t0\t0\t0\t0\t0", self.read, self.sample_count)?
            }
        }
        if let Some(Evidence { best, runner_up, evalue }) = self.evidence {
            write!(out, "\td1:f:{best}")?;
            if let Some(runner_up) = runner_up {
                write!(out, "\td2:f:{runner_up}")?;
            }
            write!(out, "\tev:f:{evalue:.1e}")?;
        }
        self.place.iter().try_for_each(|place| write_moves(out, &place.moves))?;
        for (places, kind) in [(&self.supplementary, 'P'), (&self.secondary, 'S')] {
            for place in places {
                out.write_str("\n")?;
                self.write_row(out, place, kind)?;
                write_moves(out, &place.moves)?;
            }
        }
        Ok(())
    }
}
