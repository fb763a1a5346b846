//! `sdtw map`, `replay` and `eval` on simulated reads. `scripts/check_nanopore.py` has the real ones.

#[path = "../common/mod.rs"]
mod common;
mod eval;
mod files;
mod live;
mod placing;
mod whole_reads;

use sdtw::Engine;
use sdtw::nanopore::simulate::Simulator;
use sdtw::nanopore::{Call, Genome, MapOptions, Mapper, Model, Pore, Read, Reference};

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

fn mapper(engine: &Engine, genome: &Genome, pore: Pore, options: MapOptions) -> Mapper<'static> {
    let reference = Reference::new(genome.clone(), &Model::built_in(pore), pore).unwrap();
    Mapper::new(engine, reference, options).unwrap()
}

/// Maps `reads` with the defaults, and hands their calls to `check`.
fn map<T>(
    engine: &Engine,
    genome: &Genome,
    pore: Pore,
    reads: &[Read],
    check: impl FnOnce(&[Call]) -> T,
) -> T {
    check(&mapper(engine, genome, pore, MapOptions::new(pore)).map(reads.to_vec()).unwrap())
}

fn map_dna<T>(genome: &Genome, reads: &[Read], check: impl FnOnce(&[Call]) -> T) -> T {
    map(&Engine::cpu(), genome, Pore::R9, reads, check)
}

fn rows(calls: &[Call]) -> Vec<String> {
    calls.iter().map(Call::to_string).collect()
}

fn placed(calls: &[Call]) -> usize {
    calls.iter().filter(|call| call.place.is_some()).count()
}

fn is_right(call: &Call, truth: &Call) -> bool {
    call.place.as_ref().zip(truth.place.as_ref()).is_some_and(|(call, truth)| {
        (call.contig, call.strand) == (truth.contig, truth.strand)
            && call.bases.start < truth.bases.end
            && truth.bases.start < call.bases.end
    })
}

fn right(calls: &[Call], truth: &[Call]) -> usize {
    calls.iter().zip(truth).filter(|(call, truth)| is_right(call, truth)).count()
}
