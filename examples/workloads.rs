//! Times whole searches, from signals in memory to matches, on a recording and with each option.
//!
//! `cargo run --release --example workloads -- RECORDING [--backend B] [--threads N] [NAME...]`
//!
//! The first channel of the recording is the reference, and the queries are noisy excerpts of it.

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sdtw::internals::timed_search;
use sdtw::io::{ReadOptions, read};
use sdtw::{Backend, Cost, Engine, EngineOptions, Normalization, Progress};
use sdtw::{SearchOptions, Searcher, Signals};

#[derive(Parser)]
struct Args {
    /// A signal of some 100,000 samples, such as an ECG
    recording: PathBuf,
    #[arg(long, default_value = "auto")]
    backend: Backend,
    #[arg(long)]
    threads: Option<usize>,
    /// Timed runs of each workload; the fastest is shown
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// Take one in this many queries of each batch, for a slow back end
    #[arg(long, default_value_t = 1)]
    thin: usize,
    /// The workloads to run; a name may end in `*` [default: all but `huge`, which takes 10 GB]
    names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Recording,
    /// With three samples missing.
    Gappy,
    /// Cut into this many references.
    Cut(usize),
    /// This many samples of this many channels.
    Noise(usize, usize),
    /// This many samples of a constant, which the queries are too.
    Flat(usize),
    /// This many samples of a sawtooth of period 50.
    Periodic(usize),
    /// This many samples of noise that repeats every 1e7.
    Repeating(usize),
}

#[derive(Clone)]
struct Workload {
    name: String,
    source: Source,
    count: usize,
    lengths: RangeInclusive<usize>,
    normalization: Normalization,
    options: SearchOptions,
}

impl Workload {
    fn new(name: &str, source: Source, count: usize, lengths: RangeInclusive<usize>) -> Self {
        let (normalization, options) = Default::default();
        Self { name: name.into(), source, count, lengths, normalization, options }
    }

    fn with(&self, suffix: &str, change: impl FnOnce(&mut Self)) -> Self {
        let mut other = Self { name: format!("{}-{suffix}", self.name), ..self.clone() };
        change(&mut other);
        other
    }

    fn top(&self, top: usize, path: bool) -> Self {
        let suffix = format!("top{top}{}", if path { "-paths" } else { "" });
        self.with(&suffix, |it| (it.options.top, it.options.path) = (Some(top), path))
    }

    fn stretch(&self, limit: usize) -> Self {
        self.with(&format!("stretch{limit}"), |it| it.options.stretch = Some(limit))
    }
}

fn workloads() -> Vec<Workload> {
    let rolling = |it: &mut Workload| it.normalization = Normalization::Rolling { window: None };
    let mixed = Workload::new("mixed", Source::Recording, 200, 50..=3000);
    let beat = Workload::new("beat", Source::Recording, 1, 180..=180);
    let short = Workload::new("short", Source::Noise(100_000, 1), 20_000, 100..=100);
    let standard = Workload::new("standard", Source::Noise(100_000, 1), 512, 2000..=2000);
    let whole = Workload::new("references", Source::Cut(1), 512, 50..=100);
    let reads = Workload::new("reads", Source::Noise(100_000, 1), 3000, 128..=128).top(2, false);
    let mut all = vec![
        mixed.clone(),
        mixed.top(5, true),
        mixed.top(300, false).with("penalty", |it| it.options.penalty = 20.0),
        mixed.with("gaps", |it| it.source = Source::Gappy),
        mixed.with("global", |it| it.normalization = Normalization::Global),
        mixed.with("rolling", rolling),
        mixed.stretch(2),
        beat.clone(),
        beat.top(1500, false),
        beat.top(1500, true),
        beat.with("gaps", |it| it.source = Source::Gappy),
        beat.with("rolling", rolling),
        beat.stretch(2),
        short.clone(),
        short.top(1, true),
        short.top(10, false),
        short.stretch(2),
        reads.with("absolute", |it| (it.options.cost, it.options.penalty) = (Cost::Absolute, 0.15)),
        standard.clone(),
        standard.stretch(2),
        standard.stretch(3),
        standard.stretch(4),
        whole.clone(),
        whole.with("10000", |it| it.source = Source::Cut(10_000)),
        whole.with("10000-rolling", |it| {
            it.source = Source::Cut(10_000);
            rolling(it);
        }),
        Workload::new("huge", Source::Repeating(2_600_000_000), 1, 300..=300).top(2, true),
    ];
    for channels in [3, 13, 40, 128, 256] {
        for length in [40, 200, 1000] {
            let (name, source) =
                (format!("channels{channels}x{length}"), Source::Noise(100_000, channels));
            all.push(Workload::new(&name, source, 200_000 / length, length..=length));
        }
    }
    // Every match of a signal that is full of ties, at two lengths to show how time grows.
    for (columns, size) in [(100_000, "1e5"), (1_000_000, "1e6")] {
        for (name, source) in
            [("flat", Source::Flat(columns)), ("periodic", Source::Periodic(columns))]
        {
            all.push(
                Workload::new(name, source, 1, 51..=51)
                    .with(size, |it| it.options.max_cost = Some(0.0)),
            );
        }
    }
    all
}

/// The references and the queries of a workload.
fn signals(
    workload: &Workload,
    recording: &[f32],
    thin: usize,
) -> sdtw::Result<[Signals<'static>; 2]> {
    /// The samples of each of many references.
    const CUT_LENGTH: usize = 300;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut channels = 1;
    let mut values: Vec<f32> = match workload.source {
        Source::Recording | Source::Gappy => recording.to_vec(),
        Source::Cut(_) => recording.iter().copied().cycle().take(10_000 * CUT_LENGTH).collect(),
        Source::Noise(columns, count) => {
            channels = count;
            (0..columns * count).map(|_| rng.random_range(-1.73..1.73)).collect()
        }
        Source::Repeating(columns) => {
            let period = Vec::from_iter((0..10_000_000).map(|_| rng.random_range(-1.73..1.73)));
            period.repeat(columns / period.len())
        }
        Source::Flat(columns) => vec![1.0; columns],
        Source::Periodic(columns) => (0..columns).map(|at| (at % 50) as f32).collect(),
    };
    let columns = values.len() / channels;
    let count = workload.count.div_ceil(thin);
    let lengths = Vec::from_iter((0..count).map(|_| rng.random_range(workload.lengths.clone())));
    let mut queries = Vec::new();
    for &length in &lengths {
        let first = rng.random_range(0..columns - length) * channels;
        queries.extend(values[first..][..length * channels].iter().map(|&value| {
            match workload.source {
                Source::Flat(_) | Source::Periodic(_) => value,
                Source::Noise(..) | Source::Repeating(_) => rng.random_range(-1.73..1.73),
                _ => value + rng.random_range(-5.0..5.0),
            }
        }));
    }
    if workload.source == Source::Gappy {
        (1..=3).for_each(|quarter| values[quarter * columns / 4] = f32::NAN);
    }
    let parts = if let Source::Cut(parts) = workload.source { parts } else { 1 };
    let references = Signals::from_f32(values, vec![columns / parts; parts], channels)?;
    Ok([references, Signals::from_f32(queries, lengths, channels)?])
}

fn main() -> anyhow::Result<()> {
    let Args { recording, backend, threads, runs, thin, names } = Args::parse();
    let first_column = ReadOptions { columns: vec!["0".into()], ..ReadOptions::default() };
    let recording = read(&recording, &first_column)?.signals;
    let engine = Engine::open(&EngineOptions { backend, threads, ..EngineOptions::default() })?;
    let mut out = io::stdout();
    writeln!(
        out,
        "{engine}\n{:28}{:>11}{:>12}{:>10}{:>11}",
        "workload", "ms", "G cells/s", "matches", "sweep ms"
    )?;
    for workload in workloads() {
        let is_named = names.iter().any(|name| match name.strip_suffix('*') {
            Some(beginning) => workload.name.starts_with(beginning),
            None => workload.name == *name,
        });
        if !is_named && (!names.is_empty() || workload.name.starts_with("huge")) {
            continue;
        }
        let [references, queries] = signals(&workload, recording.get(0), thin)?;
        let searcher =
            || Searcher::with_normalization(&engine, references.clone(), workload.normalization);
        // This run also compiles the kernels.
        searcher()?.search(&queries, &workload.options, Progress::NONE)?;
        let (matches, times) = timed_search(&mut searcher()?, &queries, &workload.options)?;
        let (matches, sweep_ms, mut seconds) = (matches.len(), times.sdtw_s * 1e3, f64::INFINITY);
        for _ in 0..runs {
            let start = Instant::now();
            searcher()?.search(&queries, &workload.options, Progress::NONE)?;
            seconds = seconds.min(start.elapsed().as_secs_f64());
        }
        let rate = queries.total_length() as f64 * references.total_length() as f64 / seconds;
        writeln!(
            out,
            "{:28}{:11.2}{:12.1}{matches:10}{sweep_ms:11.2}",
            workload.name,
            seconds * 1e3,
            rate / 1e9
        )?;
    }
    Ok(())
}
