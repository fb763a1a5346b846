//! `distance` and `--nearest`, in the library and the command.

mod common;

use std::fs;

use common::{on_each_backend, sdtw};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sdtw::distance::{DistanceOptions, distance, nearest};
use sdtw::kernels::matrix::{MatrixOptions, matrix};
use sdtw::{Band, Cost, Engine, Error, Progress, Signals};
use tempfile::TempDir;

on_each_backend!(
    each_cost_is_the_last_cell_of_the_matrix,
    neighbours_are_the_cheapest_of_each_row_with_paths_in_the_band,
    offsets_tiny_sizes_and_padding_change_nothing,
    signals_at_several_levels_keep_their_detail,
);

/// Small integers, so that many costs are equal.
fn batch(seed: u64, count: usize, channels: usize) -> Signals<'static> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let lengths = Vec::from_iter((0..count).map(|_| rng.random_range(1..20)));
    let values =
        (0..lengths.iter().sum::<usize>() * channels).map(|_| rng.random_range(0..4) as f32);
    Signals::from_f32(Vec::from_iter(values), lengths, channels).unwrap()
}

fn each_cost_is_the_last_cell_of_the_matrix(engine: &Engine) {
    for (cost, normalize) in Cost::ALL.into_iter().zip([true, false, false, true]) {
        let (a, b) = (batch(1, 5, 2), batch(2, 7, 2));
        let options = DistanceOptions { cost, normalize, penalty: 0.5, ..Default::default() };
        let found = distance(engine, &a, Some(&b), &options, Progress::NONE).unwrap();
        assert_eq!((found.rows, found.columns, found.unit), (5, 7, 1.0));
        let options = MatrixOptions { cost, normalize, penalty: 0.5, ..Default::default() };
        for (at, got) in found.values.iter().enumerate() {
            let (a, b) =
                (a.slice(at / 7..at / 7 + 1).unwrap(), b.slice(at % 7..at % 7 + 1).unwrap());
            let cells = matrix(&Engine::cpu(), &a, &b, &options, Progress::NONE).unwrap().values;
            assert_eq!(Some(got), cells.last(), "{cost:?}, pair {at}");
        }
    }
}

fn neighbours_are_the_cheapest_of_each_row_with_paths_in_the_band(engine: &Engine) {
    let (a, b) = (batch(3, 70, 1), batch(4, 9, 1));
    let options =
        DistanceOptions { band: Some(Band::Samples(1)), path: true, ..Default::default() };
    for (b, k) in [(None, 3), (Some(&b), 1), (Some(&b), 100)] {
        let costs = distance(engine, &a, b, &options, Progress::NONE).unwrap();
        let mut expected = Vec::new();
        for (query, row) in costs.values.chunks(costs.columns).enumerate() {
            let mut others =
                Vec::from_iter((0..row.len()).filter(|&it| b.is_some() || it != query));
            others.sort_by(|&x, &y| row[x].total_cmp(&row[y]));
            expected
                .extend((1..=k).zip(others).map(|(rank, other)| (query, rank, other, row[other])));
        }
        let found = nearest(engine, &a, b, k, &options, Progress::NONE).unwrap();
        let got = found.iter().map(|it| (it.query, it.rank, it.neighbour, it.cost));
        assert_eq!(Vec::from_iter(got), expected);

        for it in found {
            let (x, y, path) =
                (a.get(it.query), b.unwrap_or(&a).get(it.neighbour), it.path.unwrap());
            let [below, above] = [x.len().saturating_sub(y.len()), y.len().saturating_sub(x.len())];
            assert!(path.iter().all(|&[i, j]| i <= j + 1 + below && j <= i + 1 + above));
            assert_eq!((path[0], path[path.len() - 1]), ([0, 0], [x.len() - 1, y.len() - 1]));
            assert_eq!(path.iter().map(|&[i, j]| (x[i] - y[j]).powi(2)).sum::<f32>(), it.cost);
        }
    }
}

fn offsets_tiny_sizes_and_padding_change_nothing(engine: &Engine) {
    let values = [1.0, 5.0, 2.0, f64::NAN, 1.0, 1.0, 5.0, 4.0];
    for (level, size) in [(0.0, 1.0), (1e12, 1.0), (0.0, 2f64.powi(-100))] {
        let signals = Signals::from_f64(values.map(|x| level + size * x), [4, 4], 1).unwrap();
        let options = DistanceOptions::default().with_penalty(size * size);
        let found = distance(engine, &signals, None, &options, Progress::NONE).unwrap();
        let costs = found.values.iter().map(|&cost| f64::from(cost) * found.unit / size / size);
        assert_eq!(Vec::from_iter(costs), [0.0, 5.0, 5.0, 0.0], "{level} {size}");
        let found = nearest(engine, &signals, None, 1, &options, Progress::NONE).unwrap();
        assert_eq!(found[0].wide_cost, 5.0 * size * size);
    }
    let signals = Signals::from_f64(values.map(|x| 1e-200 * x), [4, 4], 1).unwrap();
    let refusal = distance(engine, &signals, None, &Default::default(), Progress::NONE);
    assert!(refusal.unwrap_err().to_string().contains("too tiny"));
}

fn signals_at_several_levels_keep_their_detail(engine: &Engine) {
    let shapes = [[1.0, 5.0, 2.0, 2.0], [1.0, 1.0, 5.0, 4.0], [1.0, 5.0, 5.0, 3.0]];
    let levels = [0.0, 1e9, 0.0, -3e12, 0.0];
    let values =
        levels.iter().flat_map(|level| shapes.as_flattened().iter().map(move |x| level + x));
    let signals = Signals::from_f64(Vec::from_iter(values), [4; 15], 1).unwrap();
    let options = DistanceOptions { path: true, ..Default::default() };
    let alone = Signals::from_f64(shapes.as_flattened(), [4; 3], 1).unwrap();
    let expected = distance(engine, &alone, None, &options, Progress::NONE).unwrap().values;
    for b in [None, Some(&signals)] {
        let costs = distance(engine, &signals, b, &options, Progress::NONE).unwrap().values;
        for (row, column) in (0..15 * 15).map(|at| (at / 15, at % 15)) {
            let cost = costs[row * 15 + column];
            match levels[row / 3] == levels[column / 3] {
                true => assert_eq!(cost, expected[row % 3 * 3 + column % 3], "{row} {column}"),
                false => assert!(cost > 1e18 && (b.is_some() || cost == costs[column * 15 + row])),
            }
        }
        let shard = DistanceOptions { shard: "1/3".parse().unwrap(), ..options };
        let part = distance(engine, &signals, b, &shard, Progress::NONE).unwrap().values;
        assert_eq!(part, costs[5 * 15..10 * 15]);
    }
    let found = nearest(engine, &signals, None, 1, &options, Progress::NONE).unwrap();
    let expected = nearest(engine, &alone, None, 1, &options, Progress::NONE).unwrap();
    for (got, expected) in found[3..6].iter().zip(expected) {
        assert_eq!((got.neighbour - 3, &got.path), (expected.neighbour, &expected.path));
    }
}

#[test]
fn one_long_pair_needs_no_matrix() {
    let [zeros, ones] = [0.0, 1.0].map(|value| Signals::one(vec![value; 120_000]).unwrap());
    let options =
        DistanceOptions { band: Some(Band::Samples(20)), path: true, ..Default::default() };
    let found = nearest(&Engine::cpu(), &zeros, Some(&ones), 1, &options, Progress::NONE).unwrap();
    assert_eq!((found[0].cost, found[0].path.as_ref().unwrap().len()), (120_000.0, 120_000));
}

#[test]
fn the_work_can_be_cancelled() {
    let stop = |_| std::ops::ControlFlow::Break(());
    let found =
        distance(&Engine::cpu(), &batch(5, 40, 1), None, &Default::default(), Progress::new(&stop));
    assert!(matches!(found, Err(Error::Cancelled)));
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let three = ("three.txt", "0 1 2\n0 0 1 2\n3 3\n");
    files
        .iter()
        .chain([&three])
        .for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());
    dir
}

fn run(dir: &TempDir, line: &str) -> common::Run {
    sdtw(dir, ["distance"].into_iter().chain(line.split(' ')))
}

#[test]
fn the_command_writes_a_matrix_a_list_or_a_path() {
    let dir = folder(&[("x.txt", "0\n10\n"), ("y.txt", "2\n9\n13\n")]);
    assert_eq!(run(&dir, "three.txt").ok(), "3 3\n0 0 14\n0 0 23\n14 23 0\n");
    assert_eq!(run(&dir, "x.txt three.txt --cost absolute").ok(), "1 3\n9 9 10\n");
    let header = "query\trank\tneighbour\tcost";
    let list = run(&dir, "three.txt --nearest 1").ok();
    assert_eq!(list, format!("{header}\n0\t1\t1\t0\n1\t1\t0\t0\n2\t1\t0\t14\n"));
    let path = run(&dir, "x.txt y.txt --path").ok();
    assert_eq!(path, format!("{header}\tpath\n0\t1\t0\t14\t0:0,1:1,1:2\n"));
}

#[test]
fn shards_join_into_the_whole() {
    let dir = folder(&[]);
    for flags in [
        "three.txt",
        "three.txt three.txt",
        "three.txt --nearest 2",
        "three.txt --nearest 1 --format json",
    ] {
        for count in [2, 5] {
            let parts =
                (0..count).map(|at| run(&dir, &format!("{flags} --shard {at}/{count}")).ok());
            assert_eq!(String::from_iter(parts), run(&dir, flags).ok(), "{flags} in {count}");
        }
    }
}

#[test]
fn names_stay_text_in_lists_and_heat_maps() {
    let dir = folder(&[("named.csv", "=A1,<b>&\n1,2\n2,3\n4,4\n")]);
    let list = run(&dir, "named.csv --layout columns --nearest 1").ok();
    assert!(list.contains("cost\tname\tneighbour_name\n0\t1\t1\t2\t'=A1\t<b>&\n"), "{list}");
    let json = run(&dir, "named.csv --layout columns --nearest 1 --format json").ok();
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json[1]["neighbours"][0]["name"], "=A1");
    run(&dir, "named.csv --layout columns --plot map.svg").ok();
    let svg = fs::read_to_string(dir.path().join("map.svg")).unwrap();
    assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>"));
}

#[test]
fn bad_input_is_named() {
    let many = format!("1000000 2\n{}", "1 2\n".repeat(1_000_000));
    let files = [
        ("gap.txt", "1 2 3\n1 nan 3\n"),
        ("none.txt", "1 2\nnan nan\n"),
        ("huge.txt", "1e30 1e30\n-1e30 1e30\n"),
    ];
    let dir = folder(&[&files[..], &[("many.raw", &many), ("in.svg", "1\n2\n")]].concat());
    run(&dir, "three.txt --band -1").fails(2, &["band", "0 or more"]);
    run(&dir, "three.txt --nearest 0").fails(2, &["1 or more"]);
    run(&dir, "three.txt --nearest 1 --plot a.svg").fails(2, &["--plot", "--nearest"]);
    run(&dir, "three.txt -o three.txt").fails(2, &["three.txt"]);
    run(&dir, "three.txt in.svg --plot in.svg").fails(2, &["in.svg"]);
    run(&dir, "three.txt --path").fails(1, &["one signal in A", "--nearest"]);
    run(&dir, "three.txt gap.txt --layout rows").fails(1, &["signal 1 of B", "sample 1"]);
    run(&dir, "none.txt --layout rows").fails(1, &["signal 1", "no sample"]);
    run(&dir, "huge.txt --layout rows").fails(1, &["signal 0 against signal 1", "overflows"]);
    run(&dir, "many.raw --layout rows").fails(1, &["too large", "--nearest", "--shard"]);
}
