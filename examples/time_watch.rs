//! Times a watcher on one core, beside a plain SPRING loop and a search of the same samples.
//!
//! `cargo run --release --example time_watch -- QUERIES REFERENCE MAX_COST`

use std::io::{Write, stdout};
use std::{env, path::Path, time::Instant};

use sdtw::io::{ReadOptions, read};
use sdtw::{Backend, Engine, EngineOptions, Progress, SearchOptions, Searcher};
use sdtw::{WatchOptions, Watcher};

const CHUNK: usize = 4096;
const RUNS: usize = 5;

/// Counts matches as Sakurai, Faloutsos and Yamamuro's SPRING (2007) finds them.
fn spring(query: &[f32], stream: &[f32], max_cost: f32) -> usize {
    let mut column = vec![(f32::INFINITY, 0); query.len()];
    let (mut best, mut best_end, mut count) = (f32::INFINITY, 0, 0);
    for (now, sample) in stream.iter().enumerate() {
        let (mut diagonal, mut up) = ((0.0, now), (0.0, now));
        for (value, cell) in query.iter().zip(&mut column) {
            let nearer = if cell.0 < diagonal.0 { *cell } else { diagonal };
            let (cost, start) = if up.0 < nearer.0 { up } else { nearer };
            (diagonal, up) = (*cell, (cost + (value - sample) * (value - sample), start));
            *cell = up;
        }
        if best <= max_cost && column.iter().all(|cell| cell.0 >= best || cell.1 > best_end) {
            let overlapping = column.iter_mut().filter(|cell| cell.1 <= best_end);
            overlapping.for_each(|cell| cell.0 = f32::INFINITY);
            (best, count) = (f32::INFINITY, count + 1);
        }
        let whole = column[query.len() - 1].0;
        if whole <= max_cost && whole < best {
            (best, best_end) = (whole, now);
        }
    }
    count + usize::from(best <= max_cost)
}

/// Prints the rate of the fastest run of `work`, which counts its matches.
fn time(name: &str, cells: usize, work: impl Fn() -> sdtw::Result<usize>) -> anyhow::Result<()> {
    let (mut fastest, mut matches) = (f64::INFINITY, 0);
    for _ in 0..RUNS {
        let start = Instant::now();
        matches = work()?;
        fastest = fastest.min(start.elapsed().as_secs_f64());
    }
    let rate = cells as f64 / fastest / 1e9;
    Ok(writeln!(stdout(), "{name:<22}{rate:6.2} G cells/s {matches:7} matches")?)
}

fn main() -> anyhow::Result<()> {
    let [queries, reference, max_cost] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        anyhow::bail!("usage: time_watch QUERIES REFERENCE MAX_COST");
    };
    let queries = read(Path::new(queries), &ReadOptions::default())?.signals;
    let reference = read(Path::new(reference), &ReadOptions::default())?.signals;
    let (stream, max_cost): (_, f32) = (reference.samples(), max_cost.parse()?);
    let one_core = EngineOptions { backend: Backend::Cpu, threads: Some(1), ..Default::default() };
    let (engine, cells) = (Engine::open(&one_core)?, queries.total_length() * stream.len());

    let first = queries.get(0);
    time("SPRING, first query", first.len() * stream.len(), || {
        Ok(spring(first, stream, max_cost))
    })?;
    time("watch", cells, || {
        let mut watcher = Watcher::new(&engine, &queries, &WatchOptions::new(max_cost.into()))?;
        let counts =
            stream.chunks(CHUNK).map(|chunk| Ok(watcher.feed(chunk, Progress::NONE)?.len()));
        Ok(counts.sum::<sdtw::Result<usize>>()? + watcher.finish()?.len())
    })?;
    for (name, max_cost) in [("search --max-cost", Some(max_cost)), ("search, best only", None)] {
        let options = SearchOptions { max_cost, ..Default::default() };
        time(name, cells, || {
            let mut searcher = Searcher::new(&engine, reference.clone())?;
            Ok(searcher.search(&queries, &options, Progress::NONE)?.len())
        })?;
    }
    Ok(())
}
