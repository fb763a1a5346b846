//! Compares watchers with the scalar version and with `search`, however the stream is cut.

use std::ops::ControlFlow;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::scalar::{self, AT_THE_END};
use super::*;
use crate::Searcher;
use crate::kernels::normalize::unit_samples;
use crate::search::check::Texture;

/// The query, start, end and cost of a match.
type Row = (usize, usize, usize, f32);

fn row(found: &Match) -> Row {
    (found.query, found.start, found.end, found.cost)
}

fn watch_all<T: Value>(queries: &Signals, stream: &[T], options: WatchOptions) -> Vec<Match> {
    let mut watcher = Watcher::new(&Engine::cpu(), queries, &options).unwrap();
    let mut matches = watcher.feed(stream, Progress::NONE).unwrap();
    matches.extend(watcher.finish().unwrap());
    matches
}

fn spans(matches: &[Match]) -> Vec<(usize, usize)> {
    matches.iter().map(|found| (found.start, found.end)).collect()
}

struct Case {
    queries: Signals<'static>,
    stream: Signals<'static>,
    options: WatchOptions,
}

impl Case {
    fn draw(rng: &mut ChaCha8Rng, seed: u64) -> Self {
        // The last texture has values for which a search and a watcher choose different units.
        let texture = *Texture::ALL[..Texture::ALL.len() - 1].choose(rng).unwrap();
        // Enough queries of one channel to fill bundles, now and then.
        let (count, longest, channels) = match seed % 16 {
            0 => (70, 9, 1),
            1 => (2, 90, 1),
            _ => (rng.random_range(1..4), 12, *[1, 1, 3].choose(rng).unwrap()),
        };
        let lengths = Vec::from_iter((0..count).map(|_| rng.random_range(1..longest)));
        let queries = texture.signals(rng, &lengths, channels, 0);
        let (length, gaps) = (rng.random_range(20..if count > 3 { 200 } else { 700 }), seed % 3);
        let stream = texture.signals(rng, &[length], channels, gaps as usize);
        let mut options = WatchOptions {
            max_cost: f64::INFINITY,
            cost: *Cost::ALL.choose(rng).unwrap(),
            penalty: *[0.0, 0.0, 0.25].choose(rng).unwrap(),
            stretch: *[None, None, None, Some(1), Some(2), Some(3), Some(4)].choose(rng).unwrap(),
        };
        // The cost of one of the matches, so that they are sometimes few and sometimes many.
        let all = search(&queries, &stream, options);
        let place = rng.random_range(0.0..1f64).powi(3) * all.len() as f64;
        let mut costs = Vec::from_iter(all.iter().map(|found| found.3));
        costs.sort_by(f32::total_cmp);
        options.max_cost = costs.get(place as usize).map_or(1.0, |&cost| cost.into());
        Self { queries, stream, options }
    }

    /// Each match with its time, in order.
    fn by_definition(&self, patience: usize) -> Vec<(usize, Row)> {
        let [queries, stream] = [&self.queries, &self.stream].map(|it| match self.options.cost {
            Cost::Cosine => unit_samples(it),
            _ => it.clone(),
        });
        let (goal, mut rows) = (self.options.for_search().goal(1.0), Vec::new());
        for query in 0..queries.count() {
            let found = scalar::watch(queries.signal(query), stream.signal(0), &goal, patience);
            rows.extend(found.iter().map(|(time, it)| (*time, (query, it.start, it.end, it.cost))));
        }
        rows.sort_by_key(|&(time, (query, start, ..))| (time, query, start));
        rows
    }
}

fn search(queries: &Signals, stream: &Signals, options: WatchOptions) -> Vec<Row> {
    let mut searcher = Searcher::new(&Engine::cpu(), stream.clone()).unwrap();
    let matches = searcher.search(queries, &options.for_search(), Progress::NONE).unwrap();
    matches.iter().map(row).collect()
}

#[test]
fn each_chunk_gives_the_matches_that_the_definition_decides_in_it() {
    for seed in 0..400 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let case = Case::draw(rng, seed);
        let patience = *[3, 20, 200, 1000].choose(rng).unwrap();
        let first = *[0, (1 << 32) - 50].choose(rng).unwrap();
        let expected = case.by_definition(patience);
        let between = |times: std::ops::RangeInclusive<usize>| {
            let rows = expected.iter().filter(|(time, _)| times.contains(time));
            Vec::from_iter(rows.map(|&(_, it)| (it.0, first + it.1, first + it.2, it.3)))
        };
        for longest in [1, 30, 1000] {
            let Case { queries, stream, options } = &case;
            let watcher = Watcher::starting(&Engine::cpu(), queries, options, first, &|_| patience);
            let (mut watcher, stream, mut now) = (watcher.unwrap(), stream.signal(0), 0);
            while now < stream.len() {
                let to = stream.len().min(now + rng.random_range(0..=longest));
                let found = watcher.feed(stream.part(now..to).values, Progress::NONE).unwrap();
                let found = Vec::from_iter(found.iter().map(row));
                assert_eq!(found, between(now + 1..=to), "seed {seed}, samples {now} to {to}");
                now = to;
            }
            let rest = Vec::from_iter(watcher.finish().unwrap().iter().map(row));
            assert_eq!(rest, between(AT_THE_END..=AT_THE_END), "seed {seed}");
        }
    }
}

#[test]
fn the_matches_are_those_of_search() {
    for seed in 1000..2000 {
        let Case { queries, stream, options } =
            Case::draw(&mut ChaCha8Rng::seed_from_u64(seed), seed);
        let found = Vec::from_iter(watch_all(&queries, stream.samples(), options).iter().map(row));
        let [found, expected] = [found, search(&queries, &stream, options)].map(|mut rows| {
            rows.sort_by_key(|&(query, start, ..)| (query, start));
            rows
        });
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn every_period_of_a_noisy_sine_is_found() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let wave = |at: usize| (at as f32 * std::f32::consts::TAU / 50.0).sin();
    let stream = Vec::from_iter((0..5000).map(|at| wave(at) + rng.random_range(-0.09..0.09)));
    let query = Signals::one(Vec::from_iter((0..50).map(wave))).unwrap();
    assert_eq!(watch_all(&query, &stream, WatchOptions::new(1.0)).len(), 100);
}

#[test]
fn a_match_spans_a_plateau_that_is_not_kept() {
    let query = Signals::one([0.0, 5.0, 0.0]).unwrap();
    let mut watcher = Watcher::new(&Engine::cpu(), &query, &WatchOptions::new(1.0)).unwrap();
    assert_eq!(watcher.feed(&[9, 0], Progress::NONE).unwrap(), []);
    for _ in 0..100 {
        assert_eq!(watcher.feed(&[5; 10_000], Progress::NONE).unwrap(), []);
        assert!(watcher.groups[0].samples_held() <= 2 * PATIENCE_VALUES);
    }
    assert_eq!(spans(&watcher.feed(&[0], Progress::NONE).unwrap()), [(1, 1_000_003)]);
}

#[test]
fn offsets_and_tiny_values_keep_their_detail() {
    let planted = |level: f64, size: f64| {
        [0.0, 0.0, 1.0, 5.0, 2.0, 0.0, 1.0, 5.0, 3.0, 0.0].map(|it| level + size * it)
    };
    for (level, size) in [(1e9, 1.0), (-1e7, 2f64.powi(-10)), (0.0, 1e-23), (0.0, 1e-100)] {
        // Beside a query and samples of another scale altogether.
        let [stream, other] = [planted(level, size), planted(1e12, 1.0)];
        let queries = Signals::from_f64([&stream[2..5], &other[2..5]].concat(), [3, 3], 1).unwrap();
        let found =
            watch_all(&queries, &[stream, other].concat(), WatchOptions::new(1.5 * size * size));
        assert_eq!(spans(&found[..3]), [(2, 5), (6, 9), (12, 15)], "{level} {size}");
        assert!((found[1].wide_cost / (size * size) - 1.0).abs() < 1e-5, "{level} {size}");
    }
}

#[test]
fn a_constant_query_takes_its_scale_from_the_limit() {
    for (level, size) in [(1000.0, 1e-7), (0.0, 1e-40)] {
        let query = Signals::from_f64([level; 2], [2], 1).unwrap();
        let stream = [9.0, 5.0, 1.0, 7.0].map(|it| level + size * it);
        let found = watch_all(&query, &stream, WatchOptions::new(3.0 * size * size));
        assert_eq!(spans(&found), [(2, 3)], "{level}");
    }
}

#[test]
fn long_integers_keep_their_last_bit_among_zeros() {
    let [a, b, c] = [1, 5, 2].map(|it| u64::MAX - 10 + it);
    let query = Signals::from_integers(&[a, b, c], [3], 1).unwrap();
    let found =
        watch_all(&query, &[0, 0, 0, 0, 0, 0, 0, a, a, a, 0, a, b, c + 1], WatchOptions::new(2.0));
    assert_eq!(Vec::from_iter(found.iter().map(row)), [(0, 11, 14, 1.0)]);
}

#[test]
fn refused_samples_change_nothing() {
    let query = Signals::from_f32([1.0, 1.0, 2.0, 2.0], [2], 2).unwrap();
    let options = WatchOptions::new(f64::INFINITY);
    let mut watcher = Watcher::new(&Engine::cpu(), &query, &options).unwrap();
    watcher.feed(&[1, 1], Progress::NONE).unwrap();
    for (values, cause) in [
        (&[7.0; 3][..], "whole number"),
        (&[7.0, 7.0, f64::INFINITY, 7.0], "sample 2 of the stream"),
        (&[1e30, 7.0], "overflows"),
    ] {
        let refusal = watcher.feed(values, Progress::NONE).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(spans(&watcher.feed(&[2, 2], Progress::NONE).unwrap()), [(0, 2)]);
}

#[test]
fn a_cancelled_call_loses_no_match() {
    let query = Signals::one([1.0]).unwrap();
    let mut watcher = Watcher::new(&Engine::cpu(), &query, &WatchOptions::new(0.0)).unwrap();
    let mut stream = vec![0; 100_000];
    (stream[5], stream[99_999]) = (1, 1);
    let stop = |share| if share > 0.0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    assert!(matches!(watcher.feed(&stream, Progress::new(&stop)), Err(Error::Cancelled)));
    let found = watcher.feed(&stream[watcher.position()..], Progress::NONE).unwrap();
    assert_eq!(spans(&found), [(5, 6), (99_999, 100_000)]);
}
