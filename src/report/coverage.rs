//! How much of each contig the placed reads cover.

use std::io::{self, Write};
use std::ops::Range;

use super::as_cell;
use crate::nanopore::{Call, Contig};

/// The depth is kept for about this many equal parts of the genome.
const BINS: usize = 888;

/// Adds up the primary and supplementary rows of calls.
pub(crate) struct Coverage<'a> {
    pub contigs: &'a [Contig],
    /// Where each contig begins when they are laid end to end, and where the last ends.
    pub starts: Vec<usize>,
    /// The reads and the aligned bases of each contig.
    totals: Vec<(usize, usize)>,
    bin_width: usize,
    /// The aligned bases in each bin.
    bins: Vec<usize>,
}

impl<'a> Coverage<'a> {
    pub fn new(contigs: &'a [Contig]) -> Self {
        let mut starts = vec![0];
        for contig in contigs {
            starts.push(starts[starts.len() - 1] + contig.length);
        }
        let length = starts[contigs.len()];
        let bin_width = length.div_ceil(BINS).max(1);
        let (totals, bins) = (vec![(0, 0); contigs.len()], vec![0; length.div_ceil(bin_width)]);
        Self { contigs, starts, totals, bin_width, bins }
    }

    /// `call` must be on these very contigs.
    pub fn add(&mut self, call: &Call) {
        let mut counted = Vec::new();
        for place in call.places() {
            // By address, since two contigs may have one name.
            let address = std::ptr::from_ref(place.contig);
            let contig = self.contigs.partition_point(|other| std::ptr::from_ref(other) < address);
            self.totals[contig].0 += usize::from(!counted.contains(&contig));
            self.totals[contig].1 += place.bases.len();
            counted.push(contig);

            let [start, end] =
                [place.bases.start, place.bases.end].map(|base| self.starts[contig] + base);
            for bin in start / self.bin_width..end.div_ceil(self.bin_width) {
                let bases = self.bases_of(bin);
                self.bins[bin] += end.min(bases.end) - start.max(bases.start);
            }
        }
    }

    fn bases_of(&self, bin: usize) -> Range<usize> {
        bin * self.bin_width..((bin + 1) * self.bin_width).min(self.length())
    }

    /// The bases of all contigs.
    pub fn length(&self) -> usize {
        self.starts[self.contigs.len()]
    }

    pub fn mean_depth(&self) -> f64 {
        self.bins.iter().sum::<usize>() as f64 / self.length().max(1) as f64
    }

    /// The middle base of each bin, and its mean depth.
    pub fn depths(&self) -> impl Iterator<Item = (usize, f64)> {
        self.bins.iter().enumerate().map(|(bin, &aligned)| {
            let bases = self.bases_of(bin);
            (bases.start.midpoint(bases.end), aligned as f64 / bases.len() as f64)
        })
    }

    /// A row for each contig, under a header.
    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "contig\tlength\treads\tbases\tmean_depth")?;
        self.contigs.iter().zip(&self.totals).try_for_each(
            |(Contig { name, length }, &(reads, bases))| {
                let depth = bases as f64 / (*length).max(1) as f64;
                writeln!(out, "{}\t{length}\t{reads}\t{bases}\t{depth:.4}", as_cell(name))
            },
        )
    }
}
