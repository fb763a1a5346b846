//! `sdtw search`, as a user runs it.

mod common;

use std::fs::{self, File};
use std::path::Path;

use common::{Run, command, sdtw, testdata};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use tempfile::TempDir;

const HEADER: &str = "query\trank\tstart\tend\tcost";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());
    dir
}

fn run(dir: impl AsRef<Path>, args: &str) -> Run {
    sdtw(dir.as_ref(), ["search"].into_iter().chain(args.split_whitespace()))
}

fn search(query: &str, reference: &str, flags: &str) -> Run {
    run(folder(&[("q.txt", query), ("r.txt", reference)]), &format!("q.txt r.txt {flags}"))
}

fn search_samples(query: &[f32], reference: &[f32], flags: &str) -> (Run, TempDir) {
    let dir = folder(&[]);
    for (name, samples) in [("q.npy", query), ("r.npy", reference)] {
        sdtw::io::write_matrix(&dir.path().join(name), 1, samples.len(), samples).unwrap();
    }
    (run(&dir, &format!("q.npy r.npy {flags}")), dir)
}

/// The rows under the header, with spaces for tabs.
fn rows(run: Run) -> Vec<String> {
    let output = run.ok();
    assert!(output.starts_with(HEADER), "{output}");
    output.lines().skip(1).map(|line| line.replace('\t', " ")).collect()
}

fn noise(seed: u64, length: usize) -> Vec<f32> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..length).map(|_| rng.random_range(-1.0..1.0)).collect()
}

#[test]
fn cost_has_no_square_root() {
    assert_eq!(rows(search("0 10", "50 2 13 50", "")), ["0 1 1 3 13"]);
    assert_eq!(rows(search("0 10", "50 2 13 50", "--cost absolute")), ["0 1 1 3 5"]);
}

#[test]
fn an_exact_copy_costs_nothing() {
    let run = search("0 1 2 3", "10 10 0 1 2 3 10 10", "");
    assert!(!run.stderr.contains("note"), "{run:?}");
    assert_eq!(rows(run), ["0 1 2 6 0"]);
}

#[test]
fn a_longer_query_is_never_swapped() {
    let run = search("10 10 0 1 2 3 10 10", "0 1 2 3", "");
    assert!(run.stderr.contains("the query is longer than the reference"), "{run:?}");
    assert_eq!(rows(run), ["0 1 3 4 210"]);
}

#[test]
fn matches_share_no_sample() {
    assert_eq!(rows(search("1 2 3", "1 1 1 2 3 1", "--top 9"))[..2], ["0 1 2 5 0", "0 2 0 1 5"]);
    // The best path to every other end uses sample 2, until the reference goes on.
    assert_eq!(rows(search("1 2 1", "1 2 1 2 1", "--top 2")), ["0 1 0 3 0"]);
    assert_eq!(rows(search("1 2 1", "1 2 1 2 1 2 1", "--top 2")), ["0 1 0 3 0", "0 2 4 7 0"]);
}

#[test]
fn nan_is_named_with_its_file_and_place() {
    search("1 2 3", "NaN 9 1 2 3 9", "").fails(1, &["r.txt", "line 1, value 1", "NaN"]);
    search_samples(&[1.0], &[9.0, 1.0, f32::NAN], "").0.fails(1, &["r.npy", "sample 2", "NaN"]);
}

#[test]
fn a_constant_query_normalizes_to_zeros() {
    assert_eq!(rows(search("5 5 5", "1 2 3", "--normalize")), ["0 1 1 2 0"]);
}

#[test]
fn an_overflow_is_an_error() {
    search("1e30 1.1e30", "-1e30 -1.1e30 -1e30", "").fails(1, &["overflows"]);
    search("1 2 3\n1e30 1e30 1e30", "1 2 3 4", "--layout rows --shard 1/2")
        .fails(1, &["query 1 ", "overflows"]);
}

#[test]
fn max_cost_finds_every_planted_copy() {
    let (query, mut reference) = (noise(1, 100), noise(2, 1_000_000));
    let starts = (0..20).map(|copy| 777 + 49_999 * copy);
    starts.clone().for_each(|start| reference[start..start + 100].copy_from_slice(&query));
    let row = |(start, rank)| format!("0 {rank} {start} {} 0", start + 100);
    let all: Vec<String> = starts.zip(1..).map(row).collect();
    assert_eq!(rows(search_samples(&query, &reference, "--max-cost 1").0), all);
    assert_eq!(rows(search_samples(&query, &reference, "--max-cost 1 --top 3").0), all[..3]);
}

#[test]
fn a_path_needs_no_matrix() {
    let reference = noise(3, 10_000_000);
    let (run, _) = search_samples(&reference[7_000_000..][..2000], &reference, "--path");
    let path: Vec<String> = (0..2000).map(|i| format!("{i}:{}", 7_000_000 + i)).collect();
    assert_eq!(rows(run), [format!("0 1 7000000 7002000 0 {}", path.join(","))]);
}

#[test]
fn a_penalty_stops_a_collapse() {
    let (query, reference) = ("5 5.25 ".repeat(5), format!("0 5.125 0 {}0", "5.5 5.75 ".repeat(5)));
    let run = search(&query, &reference, "");
    assert!(run.stderr.contains("--penalty"), "{run:?}");
    assert_eq!(rows(run), ["0 1 1 2 0.15625"]);
    assert_eq!(rows(search(&query, &reference, "--penalty 1")), ["0 1 3 13 2.5"]);
}

#[test]
fn ranges_that_do_not_meet_get_a_note() {
    for (query, reference, row) in [("90 91", "-1 0 1", "0 1 2 3 16021"), ("0", "3 2", "0 1 1 2 4")]
    {
        let run = search(query, reference, "");
        assert!(run.stderr.contains("do not meet; --normalize"), "{run:?}");
        assert_eq!(rows(run), [row]);
    }
    assert!(!search("90 91", "-1 0 1", "--normalize").stderr.contains("note"));
}

#[test]
fn names_appear_and_stay_text() {
    let dir = folder(&[("q.csv", "=A1,\"<b>\t&\"\n2,9\n1,\n"), ("r.txt", "9 2 1")]);
    let found = rows(run(&dir, "q.csv r.txt --plot p.svg"));
    assert_eq!(found, ["0 1 1 3 0 '=A1", "1 1 0 1 0 <b> &"]);
    let svg = fs::read_to_string(dir.path().join("p.svg")).unwrap();
    assert!(svg.contains(">&lt;b&gt; &amp;<") && !svg.contains("<b>"), "{svg}");

    run(&dir, "q.csv r.txt --path -o out.json").ok();
    let json: serde_json::Value =
        serde_json::from_reader(File::open(dir.path().join("out.json")).unwrap()).unwrap();
    let found = json!({"rank": 1, "start": 0, "end": 1, "cost": 0, "path": [[0, 0]]});
    assert_eq!(json[1], json!({"query": 1, "name": "<b>\t&", "matches": [found]}));
}

#[test]
fn shards_join_to_the_whole() {
    let dir = folder(&[
        ("q.raw", "3 3\n70 80 90\n\n1 2 3\n3 2 2\n"),
        ("q.csv", "a,b,c\n80,1,3\n70,2,2\n,3,2\n"),
        ("r.txt", "1 2 3 2 1 2 3"),
    ]);
    let values = [70.0, 80.0, 90.0, 1.0, 2.0, 3.0, 3.0, 2.0, 2.0];
    sdtw::io::write_matrix(&dir.path().join("q.npy"), 3, 3, &values).unwrap();
    for (queries, format) in
        ["q.raw", "q.csv", "q.npy"].into_iter().flat_map(|it| [(it, "tsv"), (it, "json")])
    {
        // The first query has no match, and some of the seven shards have no query.
        let args = format!("{queries} r.txt --max-cost 1 --path --format {format}");
        let whole = run(&dir, &args).ok();
        for count in [2, 7] {
            let shard = |index| run(&dir, &format!("{args} --shard {index}/{count}")).ok();
            assert_eq!((0..count).map(shard).collect::<String>(), whole, "{args}");
        }
    }
}

#[test]
fn a_shard_decodes_only_its_own_queries() {
    let dir = folder(&[("q.raw", "2 3\n1 2 3\n4 x 6\n"), ("r.txt", "1 2 3")]);
    assert_eq!(rows(run(&dir, "q.raw r.txt --shard 0/2")), ["0 1 0 3 0"]);
    run(&dir, "q.raw r.txt --shard 1/2").fails(1, &["q.raw", "line 3, value 2"]);
}

#[test]
fn a_column_is_for_the_file_that_it_fits() {
    let dir = folder(&[("batch.txt", "5 6 7\n7 6 5"), ("r.csv", "time,value\n0,7\n1,6\n2,5\n")]);
    run(&dir, "batch.txt r.csv").fails(1, &["r.csv", "--column"]);
    for flag in ["--column value", "--column 1", "--reference-column 1"] {
        assert_eq!(rows(run(&dir, &format!("batch.txt r.csv {flag}")))[1], "1 1 0 3 0");
    }
    assert_eq!(rows(run(&dir, "r.csv r.csv --column value")), ["0 1 0 3 0 value"]);
    let two_columns = run(&dir, "r.csv r.csv --query-column value --reference-column time");
    assert_eq!(rows(two_columns), ["0 1 2 3 50 value"]);
    run(&dir, "batch.txt batch.txt").fails(1, &["batch.txt", "one signal"]);
}

#[test]
fn standard_input_takes_every_format() {
    let dir = folder(&[
        ("q.txt", "2 3"),
        ("raw", "1 3\n9 2 3"),
        ("text", "9\n2\n3"),
        ("bin", "\t\0\x02\0\x03\0"),
    ]);
    sdtw::io::write_matrix(&dir.path().join("r.npy"), 1, 3, &[9.0, 2.0, 3.0]).unwrap();
    for name in ["raw", "text", "bin", "r.npy"] {
        let mut command = command(&dir);
        command.args(["search", "q.txt", "-", "--dtype", "int16"]);
        command.stdin(File::open(dir.path().join(name)).unwrap());
        assert_eq!(rows(Run::of(&mut command)), ["0 1 1 3 0"], "{name}");
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    for flags in [
        "--top 0",
        "--penalty -1",
        "--max-cost nan",
        "--shard 2/2",
        "--dtype i8",
        "-o r.txt",
        "--plot a.png",
    ] {
        search("1", "1", flags).fails(2, &["error"]);
    }
    run(folder(&[]), "- -").fails(2, &["standard input"]);
}

#[test]
fn a_failed_run_leaves_earlier_output() {
    let dir = folder(&[("q.txt", "1e30"), ("r.txt", "-1e30"), ("out", "earlier")]);
    run(&dir, "q.txt r.txt -o out").fails(1, &["overflows"]);
    run(&dir, "absent.txt r.txt -o out").fails(1, &["absent.txt"]);
    assert_eq!(fs::read_to_string(dir.path().join("out")).unwrap(), "earlier");
}

#[test]
fn a_plot_does_not_grow_with_its_data() {
    let size = |query: &[f32], reference: &[f32], flags: &str| {
        let (run, dir) = search_samples(query, reference, &format!("--plot p.svg {flags}"));
        run.ok();
        let svg = fs::read_to_string(dir.path().join("p.svg")).unwrap();
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
        svg.len()
    };
    assert!(size(&noise(4, 10), &noise(5, 1_000_000), "--top 5000 --normalize") < 100_000);
    assert!(size(&noise(4, 10_000), &noise(5, 20_000), "") < 100_000);
    assert!(size(&[1.0], &[1.0], "") < 10_000);
    assert!(size(&[1.0], &[3e38, -3e38, 2.0], "--max-cost 0") < 10_000);
}

#[test]
fn the_samples_hold_three_dips() {
    let from_text = rows(run(testdata("search"), "query.txt reference.txt --max-cost 1"));
    let from_table = run(testdata("search"), "query.txt recording.csv --column value --max-cost 1");
    assert_eq!(from_text.len(), 3);
    assert_eq!(rows(from_table), from_text);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(sdtw(".", ["completions", shell]).ok().contains("max-cost"), "{shell}");
    }
}
