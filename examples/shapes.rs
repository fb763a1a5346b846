//! Times the library on batches of very different shapes, beside the standard batch.
//!
//! `cargo run --release --example shapes -- [--backend B] [--threads N] [NAME...]`

use std::io::{self, Write};
use std::time::Instant;

use clap::Parser;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sdtw::internals::{StageTimes, gpu, timed, timed_search};
use sdtw::{Backend, Cost, Engine, EngineOptions, Progress, SearchOptions, Searcher, Signals};

#[derive(Parser)]
struct Args {
    #[arg(long, default_value = "auto")]
    backend: Backend,
    #[arg(long)]
    threads: Option<usize>,
    /// Timed runs of each shape; the fastest is shown
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// Shapes to run [default: all]
    names: Vec<String>,
}

#[derive(Clone, Copy)]
enum Texture {
    Noise,
    Walk,
    Flat,
    Periodic,
    Ties,
    /// A burst of noise, then zeros: paths can run on to the very end for free.
    Plateau,
}

impl Texture {
    fn draw(self, rng: &mut ChaCha8Rng, length: usize) -> Vec<f32> {
        let mut level = 0.0;
        let sample = |index: usize| match self {
            Self::Noise => rng.random_range(-1.73..1.73),
            Self::Walk => {
                level = 0.999 * level + rng.random_range(-0.1..0.1);
                level
            }
            Self::Flat => 1.0,
            Self::Periodic => (index % 50) as f32,
            Self::Ties => rng.random_range(0..2) as f32,
            Self::Plateau if index < 1000 => rng.random_range(1.0..2.0),
            Self::Plateau => 0.0,
        };
        (0..length).map(sample).collect()
    }
}

#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    count: usize,
    lengths: (usize, usize),
    columns: usize,
    texture: Texture,
    options: SearchOptions,
}

fn shapes() -> Vec<Shape> {
    let options = SearchOptions::default();
    let noise = |name, count, lengths, columns| Shape {
        name,
        count,
        lengths,
        columns,
        texture: Texture::Noise,
        options,
    };
    let standard = noise("standard", 512, (2000, 2000), 100_000);
    let one = noise("one", 1, (2000, 2000), 100_000_000);
    let top = SearchOptions { top: Some(10), path: true, ..options };
    let absolute = SearchOptions { cost: Cost::Absolute, ..options };
    // As `map` searches.
    let reads = Shape {
        options: SearchOptions { top: Some(2), penalty: 0.15, ..absolute },
        ..noise("reads", 8192, (128, 128), 60_000)
    };
    let genome = Shape { name: "reads-genome", count: 2048, columns: 10_000_000, ..reads };
    let mut shapes = vec![
        standard,
        noise("full", 4224, (2000, 2000), 100_000),
        one,
        Shape { name: "one-top-path", options: top, ..one },
        noise("short", 100_000, (100, 100), 10_000),
        noise("mixed", 4096, (50, 3000), 100_000),
        noise("long", 8, (50_000, 50_000), 1_000_000),
        noise("odd", 777, (333, 333), 345_678),
        noise("small", 1, (2000, 2000), 100_000),
        Shape { name: "absolute", options: absolute, ..standard },
        Shape { name: "penalty", options: SearchOptions { penalty: 0.1, ..options }, ..standard },
        Shape { name: "walk", texture: Texture::Walk, ..standard },
        Shape { name: "walk-one", texture: Texture::Walk, options: top, ..one },
        reads,
        genome,
        Shape { name: "genome-plain", options: absolute, ..genome },
        Shape { name: "reads-ties", texture: Texture::Ties, ..reads },
        Shape { name: "genome-ties", texture: Texture::Ties, ..genome },
    ];
    // Each at two lengths, to show that time follows the reference's.
    for (texture, names) in [
        (Texture::Flat, ["flat-2e6", "flat-2e7"]),
        (Texture::Periodic, ["periodic-2e6", "periodic-2e7"]),
        (Texture::Ties, ["ties-2e6", "ties-2e7"]),
        (Texture::Plateau, ["plateau-2e6", "plateau-2e7"]),
    ] {
        let lengths = names.into_iter().zip([2_000_000, 20_000_000]);
        shapes.extend(lengths.map(|(name, columns)| Shape {
            name,
            columns,
            texture,
            options: top,
            ..one
        }));
    }
    shapes
}

fn measure(engine: &Engine, shape: &Shape, runs: usize) -> sdtw::Result<StageTimes> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let query = |_| {
        let length = rng.random_range(shape.lengths.0..=shape.lengths.1);
        shape.texture.draw(&mut rng, length)
    };
    let queries = Signals::from_rows(&(0..shape.count).map(query).collect::<Vec<_>>())?;
    let mut searcher =
        Searcher::new(engine, Signals::one(shape.texture.draw(&mut rng, shape.columns))?)?;
    let mut fastest = StageTimes { sdtw_s: f64::INFINITY, ..StageTimes::default() };
    let mut total_s = f64::INFINITY;
    for _ in 0..runs {
        let (_, times) = timed_search(&mut searcher, &queries, &shape.options)?;
        fastest = if times.sdtw_s < fastest.sdtw_s { times } else { fastest };
        // Only on a GPU does a plain search differ, by overlapping its stages.
        total_s = total_s.min(match gpu(engine) {
            Some(_) => {
                timed(engine, || searcher.search(&queries, &shape.options, Progress::NONE))?.1
            }
            None => times.total_s,
        });
    }
    Ok(StageTimes { total_s, ..fastest })
}

/// The loop that one would write first, as the yardstick for the SIMD kernel.
fn scalar_cells_per_second() -> f64 {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (query, reference) =
        (Texture::Noise.draw(&mut rng, 2000), Texture::Noise.draw(&mut rng, 100_000));
    let lower = |a: f32, b: f32| if a < b { a } else { b };
    let start = Instant::now();
    let (mut column, mut best) = (vec![f32::INFINITY; query.len()], f32::INFINITY);
    for r in &reference {
        let (mut diagonal, mut up) = (0.0, 0.0);
        for (q, left) in query.iter().zip(&mut column) {
            up = (q - r) * (q - r) + lower(lower(diagonal, *left), up);
            diagonal = std::mem::replace(left, up);
        }
        best = lower(best, up);
    }
    std::hint::black_box(best);
    (query.len() * reference.len()) as f64 / start.elapsed().as_secs_f64()
}

fn main() -> anyhow::Result<()> {
    let Args { backend, threads, runs, names } = Args::parse();
    let engine = Engine::open(&EngineOptions { backend, threads, ..EngineOptions::default() })?;
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|wanted| wanted == name);
    let mut out = io::stdout();
    writeln!(
        out,
        "{engine}\n{:14}{:>11}{:>11}{:>12}{:>9}{:>13}{:>12}",
        "shape", "sdtw ms", "total ms", "G cells/s", "float32", "of standard", "with total"
    )?;
    let mut standard = None;
    for shape in shapes().iter().filter(|shape| is_wanted(shape.name)) {
        let StageTimes { sdtw_s, total_s, cells_per_s, float32_share, .. } =
            measure(&engine, shape, runs)?;
        let rates = [cells_per_s, cells_per_s * sdtw_s / total_s];
        write!(
            out,
            "{:14}{:11.2}{:11.2}{:12.1}",
            shape.name,
            sdtw_s * 1e3,
            total_s * 1e3,
            rates[0] / 1e9
        )?;
        write!(out, "{:8.1}%", 100.0 * float32_share)?;
        standard = standard.or((shape.name == "standard").then_some(rates));
        if let Some(standard) = standard {
            write!(
                out,
                "{:12.0}%{:11.0}%",
                100.0 * rates[0] / standard[0],
                100.0 * rates[1] / standard[1]
            )?;
        }
        writeln!(out)?;
    }
    if is_wanted("scalar") {
        writeln!(out, "{:36}{:12.2}", "scalar loop, one core", scalar_cells_per_second() / 1e9)?;
    }
    Ok(())
}
