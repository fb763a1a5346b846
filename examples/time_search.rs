//! Searches with the library, and prints the seconds that the fastest of some runs took.
//!
//! `cargo run --release --example time_search -- QUERIES REFERENCE RUNS`

use std::io::{Write, stdout};
use std::{env, path::Path, time::Instant};

use sdtw::core_seconds;
use sdtw::io::{ReadOptions, read};
use sdtw::{Engine, EngineOptions, Progress, SearchOptions, Searcher, Signals};

fn main() -> anyhow::Result<()> {
    let [queries, reference, runs] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        anyhow::bail!("usage: time_search QUERIES REFERENCE RUNS");
    };
    let queries = read(Path::new(queries), &ReadOptions::default())?.signals;
    let reference = read(Path::new(reference), &ReadOptions::default())?.signals;
    let core_seconds = Some(core_seconds(queries.samples().len(), reference.samples().len()));
    let engine = Engine::open(&EngineOptions { core_seconds, ..Default::default() })?;

    let mut fastest = f64::INFINITY;
    for _ in 0..runs.parse()? {
        let start = Instant::now();
        // From plain samples, as a caller would start.
        let batch = Signals::from_lengths(queries.samples(), queries.iter().map(<[f32]>::len))?;
        let mut searcher = Searcher::new(&engine, Signals::one(reference.samples())?)?;
        searcher.search(&batch, &SearchOptions::default(), Progress::NONE)?;
        fastest = fastest.min(start.elapsed().as_secs_f64());
    }
    Ok(writeln!(stdout(), "{fastest}")?)
}
