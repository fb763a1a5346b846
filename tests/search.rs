//! `sdtw search`, as a user runs it.

mod common;

use std::fs::{self, File};
use std::path::Path;

use common::{Run, command, sdtw, testdata};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sdtw::report::{Labels, Plot};
use sdtw::{Engine, Progress, SearchOptions, Searcher, Signals};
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
    assert_eq!(rows(search("1 2 1", "1 2 1 2 1", "--top 2")), ["0 1 0 3 0", "0 2 3 5 1"]);
    assert_eq!(rows(search("1 2 1", "1 2 1 2 1 2 1", "--top 2")), ["0 1 0 3 0", "0 2 4 7 0"]);
}

#[test]
fn adjoining_repeats_are_all_found() {
    let starts = |flags| {
        let found = rows(search("0 5 0", "0 5 0 5 0 5 0 5 0", flags));
        found.iter().map(|row| row.split(' ').nth(2).unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(starts("--top 4"), "0 4 7 3");
    assert_eq!(starts("--top 4 --overlap 1"), "0 2 4 6");

    let period: Vec<f32> =
        (0..100).map(|at| (at as f32 * std::f32::consts::TAU / 100.0).sin()).collect();
    let noisy =
        period.iter().cycle().zip(noise(6, 10_000)).map(|(clean, noise)| clean + 0.09 * noise);
    assert_eq!(
        rows(search_samples(&period, &noisy.collect::<Vec<_>>(), "--max-cost 1").0).len(),
        100
    );
}

#[test]
fn nan_is_a_gap_in_a_reference_and_padding_at_the_end_of_a_query() {
    let found = search("1 2 3 NaN", "NaN 9 1 2 3 9", "");
    assert!(found.stderr.contains("1 of 6 reference samples is missing"), "{found:?}");
    assert_eq!(rows(found), ["0 1 2 5 0"]);
    assert_eq!(rows(search("1 2 3", "9 1 2 3 NaN 9 1 2 3", "--top 2")), ["0 1 1 4 0", "0 2 6 9 0"]);
    search("1 NaN 3", "1 2 3", "").fails(1, &["query 0", "sample 1"]);
}

#[test]
fn a_query_without_a_match_is_told_why() {
    for (reference, flags, cause) in [
        ("2 2 2 2 2", "--max-cost 1", "within --max-cost"),
        (
            "1 1 NaN 1 1",
            "--stretch 2",
            "with --stretch 2, a run of 2 reference samples without a gap",
        ),
        ("1 1", "--stretch 2 --max-cost 9", "at most 4 query samples"),
    ] {
        let found = search("1 1 1 1 1", reference, flags);
        assert_eq!(found.stderr.matches("no match").count(), 1 + reference.matches("NaN").count());
        assert!(found.stderr.contains(cause), "{found:?}");
        assert!(rows(found).is_empty());
    }
}

#[test]
fn detail_survives_an_offset_and_a_tiny_size() {
    for offset in [1_000_000_000, 1u64 << 62] {
        let text = |values: &[u64]| {
            values.iter().map(|it| format!("{}\n", offset + it)).collect::<String>()
        };
        let reference = text(&[&[0; 50][..], &[1, 5, 2], &[0; 50]].concat());
        assert_eq!(rows(search(&text(&[1, 5, 2]), &reference, "")), ["0 1 50 53 0"]);
    }
    let found = rows(search("0 1e-29", "5e-29 2e-30 1.3e-29 5e-29", "--top 3 --max-cost 14e-60"));
    let [only] = &found[..] else { panic!("{found:?}") };
    let cost: f64 = only.strip_prefix("0 1 1 3 ").unwrap().parse().unwrap();
    assert!((cost / 13e-60 - 1.0).abs() < 1e-6, "{cost}");
}

#[test]
fn channels_share_one_path() {
    let (query, reference) = ("0 5\n1 6\n2 7", "9 9\n0 5\n1 6\n2 7\n9 9");
    assert_eq!(rows(search(query, reference, "--channels --path")), ["0 1 1 4 0 0:1,1:2,2:3"]);
    assert_eq!(
        rows(search("0 1 2\n5 6 7", "9 0 1 2 9\n9 5 6 7 9", "--channels=rows")),
        ["0 1 1 4 0"]
    );
    assert_eq!(rows(search("0 0\n0 0", "9 0\n3 4", "--channels --cost euclidean")), ["0 1 1 2 10"]);
    assert_eq!(
        rows(search("0 2\n3 0", "1 0\n0 7\n9 0", "--channels --cost cosine")),
        ["0 1 1 3 0"]
    );
    search(query, "1 2 3\n4 5 6", "--channels").fails(1, &["channels"]);
    search(&"1 5 3\n2 4 9\n".repeat(50), "1 2 3", "").fails(1, &["--channels", "--layout rows"]);
}

#[test]
fn a_stretch_limit_rules_out_a_long_plateau() {
    let reference = format!("0 {}0 9 0 4 0", "5 ".repeat(30));
    assert_eq!(rows(search("0 5 0", &reference, "")), ["0 1 0 32 0"]);
    assert_eq!(rows(search("0 5 0", &reference, "--stretch 2")), ["0 1 33 36 1"]);
}

#[test]
fn rolling_normalization_follows_a_drift_that_gets_a_note_otherwise() {
    let steady = noise(7, 5000);
    let drifting: Vec<f32> =
        steady.iter().zip(0..).map(|(it, at)| it + at as f32 / 400.0).collect();
    let search = |signal: &[f32], flags| search_samples(&signal[700..800], signal, flags).0;
    let whole = search(&drifting, "--normalize");
    for advice in ["--normalize=rolling", "--normalize=window"] {
        assert!(whole.stderr.contains(advice), "{whole:?}");
    }
    for found in [
        search(&drifting, "--normalize=rolling"),
        search(&drifting, "--normalize=rolling --rolling-window 100"),
        search(&steady, "--normalize=global"),
    ] {
        assert!(!found.stderr.contains("note"), "{found:?}");
        assert!(rows(found)[0].starts_with("0 1 700 800 "));
    }
    let dir = folder(&[("q.txt", "2 6"), ("r.txt", "0 1")]);
    assert_eq!(rows(run(&dir, "--normalize q.txt r.txt")), ["0 1 0 2 0"]);
}

#[test]
fn matches_are_ranked_over_several_references() {
    let dir = folder(&[("q.txt", "1 2 3"), ("a.txt", "9 1 2 4"), ("b.txt", "3 7 1 2 3")]);
    let header = format!("{HEADER}\tpath\treference\n");
    let found = run(&dir, "q.txt a.txt b.txt --top 2 --path --plot p.svg");
    assert!(found.stdout.starts_with(&header), "{found:?}");
    assert_eq!(rows(found), ["0 1 2 5 0 0:2,1:3,2:4 1", "0 2 1 3 1 0:1,1:2,2:2 0"]);
    let svg = fs::read_to_string(dir.path().join("p.svg")).unwrap();
    assert!(svg.contains("[2, 5) of reference b.txt"), "{svg}");
    let json = run(&dir, "q.txt a.txt b.txt --format json").ok();
    assert!(json.contains(r#""cost":0,"reference":1}"#), "{json}");
    run(&dir, "q.txt a.txt b.txt -o b.txt").fails(2, &["b.txt is an input"]);
}

#[test]
fn a_plot_of_anothers_matches_is_an_error() {
    let (short, long) =
        (Signals::one([1.0]).unwrap(), Signals::from_rows(&[[1.0, 2.0]; 2]).unwrap());
    let mut searcher =
        Searcher::new(&Engine::cpu(), Signals::one([9.0, 1.0, 2.0]).unwrap()).unwrap();
    let options = SearchOptions::default();
    let matches = searcher.search(&long, &options, Progress::NONE).unwrap();
    let alignment = searcher.alignment(&long, &options, &matches[0]).unwrap();
    let (references, labels) = (&Signals::one([9.0, 1.0, 2.0]).unwrap(), &Labels::default());
    let alignment = Some(&alignment);
    let plot = Plot {
        references,
        queries: &long,
        matches: &matches,
        alignment,
        is_normalized: false,
        labels,
    };
    assert!(plot.to_svg().unwrap().contains("2 matches"));
    assert!(Plot { references: &short, ..plot }.to_svg().is_err());
    assert!(Plot { queries: &short, ..plot }.to_svg().is_err());
    assert!(Plot { queries: &short, matches: &matches[..1], ..plot }.to_svg().is_err());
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
        "--plot a.svg --shard 0/2",
        "--stretch 0",
        "--stretch 5",
        "--overlap -1",
        "--normalize=moving",
        "--normalize rolling",
        "--rolling-window 9",
        "--normalize=rolling --rolling-window 1",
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
    let gaps: Vec<f32> = noise(5, 100_000).iter().map(|it| it.sqrt()).collect();
    assert!(size(&[0.5], &gaps, "--top 9") < 100_000);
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

#[test]
fn excerpts_are_found_at_every_level_of_a_reference() {
    use sdtw::{Engine, Progress, SearchOptions, Searcher, Signals};

    let level = |at: usize| [0.0, 1e12, -1e12, 1e9][at / 1000];
    let reference = Vec::from_iter((0..4000).map(|at| level(at) + (at * at % 1009) as f64 / 7.0));
    let starts = [100, 1100, 2100, 3100, 1300];
    let queries = starts.map(|start| &reference[start..start + 40]).concat();
    let queries = Signals::from_f64(queries, [40; 5], 1).unwrap();
    let whole = Signals::from_f64(&reference, [4000], 1).unwrap();
    let mut searcher = Searcher::new(&Engine::cpu(), whole).unwrap();
    let found = searcher.search(&queries, &SearchOptions::default(), Progress::NONE).unwrap();
    let found = Vec::from_iter(found.iter().map(|it| (it.start, it.end, it.cost)));
    assert_eq!(found, starts.map(|start| (start, start + 40, 0.0)));
}
