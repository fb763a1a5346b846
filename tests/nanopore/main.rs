//! `sdtw map` and `sdtw eval` on simulated reads. `scripts/check_nanopore.py` has the real ones.

#[path = "../common/mod.rs"]
mod common;
mod eval;
mod files;
mod placing;

use sdtw::nanopore::simulate::Simulator;
use sdtw::nanopore::{Call, Genome, Pore, Read};

/// Contigs named `c0`, `c1` and so on.
fn genome(contigs: &[&[u8]]) -> Genome {
    let mut genome = Genome::default();
    for (number, letters) in contigs.iter().enumerate() {
        genome.push(&format!("c{number}"), letters).unwrap();
    }
    genome
}

/// `count` reads of `length` bases, and their true calls.
fn simulate(
    genome: &Genome,
    pore: Pore,
    count: usize,
    length: usize,
) -> (Vec<Read>, Vec<Call<'_>>) {
    let simulator = Simulator::new(genome, pore, 7).unwrap();
    (0..count).map(|number| simulator.read(number, length)).unzip()
}
