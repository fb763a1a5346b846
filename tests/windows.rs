//! `search --normalize=window`, against windows that are cut out and compared one by one.

mod common;

use std::fs;

use common::{on_each_backend, sdtw};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sdtw::distance::{DistanceOptions, distance};
use sdtw::{Band, Cost, Engine, Match, Normalization, Progress, SearchOptions, Searcher, Signals};

on_each_backend!(
    each_match_is_the_cheapest_window_that_is_free,
    a_copy_is_found_at_any_level_and_scale,
);

fn walk(rng: &mut ChaCha8Rng, length: usize) -> Vec<f64> {
    let step = |level: &mut f64, _| {
        *level = 0.95 * *level + rng.random_range(-1.0..1.0);
        Some(*level)
    };
    (0..length).scan(0.0, step).collect()
}

fn search(
    engine: &Engine,
    queries: &Signals,
    references: Signals,
    band: Option<Band>,
    options: SearchOptions,
) -> Vec<Match> {
    let searcher = Searcher::with_normalization(engine, references, Normalization::Window { band });
    searcher.unwrap().search(queries, &options, Progress::NONE).unwrap()
}

fn each_match_is_the_cheapest_window_that_is_free(engine: &Engine) {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let cases = [(1, Some(1), 0), (1, Some(1000), 3), (2, Some(4), 100), (3, None, 0)];
    for (cost, (channels, top, overlap)) in Cost::ALL.into_iter().zip(cases) {
        let (lengths, band) = ([300, 10, 200], Some(Band::Samples(3)));
        let mut values = walk(&mut rng, 510 * channels);
        values[100 * channels] = f64::NAN;
        let references = Signals::from_f64(values.clone(), lengths, channels).unwrap();
        let queries =
            Signals::from_f64(walk(&mut rng, 57 * channels), [20, 17, 20], channels).unwrap();
        let max_cost = top.is_none().then_some(12.0);
        let options = SearchOptions {
            cost,
            penalty: 0.125,
            top,
            max_cost,
            overlap,
            path: true,
            ..Default::default()
        };
        let found = search(engine, &queries, references, band, options);

        for query in 0..queries.count() {
            let length = queries.length(query);
            let window = |start: usize| &values[start * channels..(start + length) * channels];
            let spans = [0..300usize, 300..310, 310..510];
            let starts =
                spans.iter().flat_map(|span| span.start..(span.end + 1).saturating_sub(length));
            let starts =
                Vec::from_iter(starts.filter(|&at| window(at).iter().all(|x| !x.is_nan())));
            let windows = Vec::from_iter(starts.iter().flat_map(|&start| window(start)).copied());
            let windows = Signals::from_f64(windows, vec![length; starts.len()], channels).unwrap();
            let options = DistanceOptions {
                cost,
                penalty: 0.125,
                band,
                normalize: true,
                ..Default::default()
            };
            let own = queries.slice(query..query + 1).unwrap();
            let costs = distance(&Engine::cpu(), &own, Some(&windows), &options, Progress::NONE);
            let mut free = Vec::from_iter(costs.unwrap().values.into_iter().zip(starts));
            free.retain(|window| max_cost.is_none_or(|most| window.0 <= most));
            free.sort_by(|a, b| a.0.total_cmp(&b.0));

            let own = Vec::from_iter(found.iter().filter(|it| it.query == query));
            for (rank, it) in (1..).zip(&own) {
                let start = spans[it.reference].start + it.start;
                assert_eq!(
                    (it.rank, start, it.end - it.start),
                    (rank, free[0].1, length),
                    "{cost:?}"
                );
                assert!((it.cost / free[0].0 - 1.0).abs() < 1e-4);
                let path = it.path.as_ref().unwrap();
                assert_eq!(
                    (path[0], path[path.len() - 1]),
                    ([0, it.start], [length - 1, it.end - 1])
                );
                assert!(path.iter().all(|[i, j]| i.abs_diff(j - it.start) <= 3));
                let taken =
                    overlap.min(length / 2)..length.saturating_sub(overlap).max(length / 2 + 1);
                free.retain(|&(_, other)| {
                    other >= start + taken.end || other + length <= start + taken.start
                });
            }
            assert!(!own.is_empty() && (free.is_empty() || Some(own.len()) == top), "{cost:?}");
        }
    }
}

fn a_copy_is_found_at_any_level_and_scale(engine: &Engine) {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let query = walk(&mut rng, 50);
    let queries = Signals::from_f64(query.clone(), [50], 1).unwrap();
    for (level, size) in [(7.0, 3.0), (1e12, 1.0), (0.0, 1e-30), (-1e25, 1e20)] {
        let mut values = walk(&mut rng, 2000);
        values[1100] = 1e300;
        values[1111..1161].iter_mut().zip(&query).for_each(|(to, x)| *to = level + size * x);
        let references = Signals::from_f64(values, [2000], 1).unwrap();
        let found = search(engine, &queries, references, None, SearchOptions::default());
        assert_eq!(found[0].start, 1111, "{level} {size}");
        assert!(found[0].cost < 1e-6, "{level} {size} {found:?}");
    }
}

#[test]
fn matches_do_not_depend_on_slabs_or_threads() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let references = Signals::from_f64(walk(&mut rng, 600_000), [600_000], 1).unwrap();
    let queries = Signals::from_f64(walk(&mut rng, 30), [30], 1).unwrap();
    for (top, max_cost) in [(Some(1), None), (Some(50), None), (None, Some(12.0))] {
        let options = SearchOptions { top, max_cost, ..Default::default() };
        let [one, three] = [1, 3].map(|threads| {
            let cpu = sdtw::EngineOptions {
                backend: sdtw::Backend::Cpu,
                threads: Some(threads),
                ..Default::default()
            };
            search(&Engine::open(&cpu).unwrap(), &queries, references.clone(), None, options)
        });
        assert!(one == three && one.len() >= top.unwrap_or(1000));
    }
}

#[test]
fn the_command_finds_windows_and_explains_itself() {
    let dir = tempfile::tempdir().unwrap();
    for (name, values) in
        [("q", "0 1 0 2"), ("r", "5 5 5 100 110 100 120 5 4 3 2"), ("flat", "7 7 7")]
    {
        fs::write(dir.path().join(name), values.replace(' ', "\n")).unwrap();
    }
    let run = |line: &str| sdtw(&dir, ["search"].into_iter().chain(line.split(' ')));
    let found = run("q r --normalize=window --band 25% --plot found.svg").ok();
    let (span, cost) = found.trim_end().rsplit_once('\t').unwrap();
    assert!(span.ends_with("\n0\t1\t3\t7") && cost.parse::<f32>().unwrap() < 1e-10, "{found}");
    assert!(!fs::read_to_string(dir.path().join("found.svg")).unwrap().contains("NaN"));
    assert!(run("flat r --normalize=window").ok().ends_with("\n0\t1\t0\t3\t0\n"));
    run("r q --normalize=window").fails(0, &["no match", "as long as its query"]);
    run("q r --band 2").fails(2, &["--band needs --normalize=window"]);
    run("q r --normalize=window --band -2").fails(2, &["0 or more"]);
    run("q r --normalize=window --stretch 2").fails(2, &["--stretch", "--band"]);
}
