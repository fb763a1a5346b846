//! Writes `ref.fa`, `reads.blow5` and `truth.paf` for trying and timing `sdtw map`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use clap::Parser;
use rayon::prelude::*;
use sdtw::nanopore::simulate::{Simulator, random_letters, write_reads};
use sdtw::nanopore::{Genome, Pore};

/// Simulate nanopore reads
#[derive(Parser)]
struct Args {
    /// The folder to write to
    dir: PathBuf,
    /// Take reads from this FASTA file instead of writing a random genome
    #[arg(long)]
    genome: Option<PathBuf>,
    /// Bases in the random genome
    #[arg(long, default_value_t = 30_000)]
    genome_length: usize,
    /// Reads from the genome
    #[arg(long, default_value_t = 1000)]
    reads: usize,
    /// Reads from elsewhere, which follow them
    #[arg(long, default_value_t = 0)]
    foreign_reads: usize,
    /// Bases in a read
    #[arg(long, default_value_t = 1000)]
    read_length: usize,
    #[arg(long, default_value = "r9.4.1")]
    pore: Pore,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> anyhow::Result<()> {
    const CHUNK: usize = 4096;
    let args = Args::parse();
    fs::create_dir_all(&args.dir)?;
    let fasta = args.genome.clone().unwrap_or_else(|| args.dir.join("ref.fa"));
    if args.genome.is_none() {
        let letters = random_letters(args.genome_length, args.seed);
        let lines: Vec<&[u8]> = letters.chunks(80).collect();
        fs::write(&fasta, [b">simulated\n", &*lines.join(&b'\n'), b"\n"].concat())?;
    }
    let genome = Genome::read(&fasta)?;
    let mut elsewhere = Genome::default();
    elsewhere.push("elsewhere", &random_letters(1 << 22, !args.seed))?;
    let own = Simulator::new(&genome, args.pore, args.seed)?;
    let foreign = Simulator::new(&elsewhere, args.pore, args.seed)?;

    let total = args.reads + args.foreign_reads;
    let simulate = |number| {
        let simulator = if number < args.reads { &own } else { &foreign };
        simulator.read(number, args.read_length)
    };
    let chunks = (0..total).step_by(CHUNK).flat_map(|first| {
        (first..total.min(first + CHUNK)).into_par_iter().map(simulate).collect::<Vec<_>>()
    });
    let mut truth = Vec::new();
    let reads = chunks.map(|(read, call)| {
        truth.push(call);
        read
    });
    write_reads(&args.dir.join("reads.blow5"), args.pore, reads)?;
    let mut paf = BufWriter::new(File::create(args.dir.join("truth.paf"))?);
    truth[..args.reads].iter().try_for_each(|call| writeln!(paf, "{call}"))?;
    Ok(paf.flush()?)
}
