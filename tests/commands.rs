//! `prepare`, `normalize`, `matrix` and `check` as a user runs them.

mod common;

use std::fs;
use std::path::Path;

use common::{Run, command, testdata};
use sdtw::internals::{kernel_count, scalar};
use sdtw::io::{ReadOptions, read};
use tempfile::TempDir;

const BATCH: [&str; 3] = [
    "query-string/query.raw",
    "reference-string/random-number-string.raw",
    "reference-string/normalized-reference-string.raw",
];

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    dir
}

fn run(dir: &TempDir, line: &str) -> Run {
    Run::of(command(dir).env("SDTW_BACKEND", "cpu").args(line.split(' ')))
}

fn text(dir: &TempDir, file: impl AsRef<Path>) -> String {
    fs::read_to_string(dir.path().join(file)).unwrap()
}

#[test]
fn prepare_writes_the_batch_that_its_seed_decides() {
    let dir = folder_with(&[]);
    for (name, seed) in [("a", 7), ("b", 7), ("c/d", 8)] {
        let sizes = "--queries 3 --query-length 50 --reference-length 4000";
        run(&dir, &format!("prepare --dir {name} --seed {seed} {sizes}")).ok();
    }
    for file in BATCH {
        let of = |name| text(&dir, Path::new(name).join(file));
        assert!(of("a") == of("b") && of("a") != of("c/d"), "{file}");
    }
    let [queries, reference, normalized] = BATCH.map(|file| {
        read(&dir.path().join("a").join(file), &ReadOptions::default()).unwrap().signals
    });
    assert_eq!((queries.count(), queries.get(2).len(), reference.samples().len()), (3, 50, 4000));
    assert_ne!(queries.get(0), &reference.samples()[..50]);
    assert!(reference.samples().iter().all(|sample| (58.0..120.0).contains(sample)));
    let (expected, moments) = scalar::normalize(reference.samples());
    assert!((moments.mu - 89.0).abs() < 1.0 && (moments.sigma - 17.9).abs() < 0.5, "{moments:?}");
    assert_eq!(normalized.samples(), expected);
}

#[test]
fn prepare_refuses_impossible_sizes() {
    let dir = folder_with(&[]);
    run(&dir, "prepare --queries 0").fails(2, &["--queries"]);
    run(&dir, "prepare --query-length 1").fails(2, &["--query-length"]);
    run(&dir, "prepare --queries 4000000000 --query-length 1000000").fails(1, &["too large", "GB"]);
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
}

#[test]
fn normalize_reports_moments_apart_from_the_signals() {
    let dir = folder_with(&[("in.raw", "2 2\n2 6\n5 5"), ("in.csv", "volts\n2\n6\n")]);
    let report = "signal\tmu\tsigma\n0\t4.0\t2.0\n1\t5.0\t0.0\n";
    assert_eq!(run(&dir, "normalize in.raw -o out.raw").ok(), report);
    assert_eq!(text(&dir, "out.raw"), "2 2\n-1 1\n0 0\n");
    for stdout in ["-", "/dev/stdout"] {
        let piped = run(&dir, &format!("normalize in.raw -o {stdout}"));
        assert!(piped.stderr.ends_with(report), "{piped:?}");
        assert_eq!(piped.ok(), text(&dir, "out.raw"));
    }
    let named = run(&dir, "normalize in.csv -o in.csv").ok();
    assert_eq!(named, "signal\tmu\tsigma\tname\n0\t4.0\t2.0\tvolts\n");
    assert_eq!(text(&dir, "in.csv"), "volts\n-1\n1\n");
}

#[test]
fn normalize_reports_a_formula_as_text() {
    let dir = folder_with(&[("in.csv", "=A1+1\n2\n6\n")]);
    let report = run(&dir, "normalize in.csv -o out.csv").ok();
    assert_eq!(report, "signal\tmu\tsigma\tname\n0\t4.0\t2.0\t'=A1+1\n");
    assert_eq!(text(&dir, "out.csv"), "=A1+1\n-1\n1\n");
}

#[test]
fn normalize_takes_channels_gaps_and_offsets() {
    let dir = folder_with(&[("in.csv", "x,y\n1000000002,5\n,5\n1000000006,5\n")]);
    let report = run(&dir, "normalize in.csv --channels -o out.csv").ok();
    assert_eq!(report, "signal\tmu\tsigma\tchannel\n0\t1000000004.0\t2.0\tx\n0\t5.0\t0.0\ty\n");
    assert_eq!(text(&dir, "out.csv"), "x,y\n-1,0\nNaN,0\n1,0\n");
}

#[test]
fn matrix_takes_channels_gaps_and_tiny_values() {
    let dir = folder_with(&[
        ("q.csv", "x,y\n0,0\n"),
        ("r.csv", "x,y\n3,4\nNaN,1\n6,8\n"),
        ("tiny.txt", "0 1e-30"),
    ]);
    let found = run(&dir, "matrix q.csv r.csv --channels --cost euclidean --mode subsequence -o -");
    assert!(found.stderr.contains("1 of 3 reference samples"), "{found:?}");
    assert_eq!(found.ok(), "1 3\n5 inf 10\n");
    let cells = run(&dir, "matrix tiny.txt tiny.txt --penalty 2e-60 -o -").ok();
    let beside_diagonal: f64 = cells.split_whitespace().nth(3).unwrap().parse().unwrap();
    assert!((beside_diagonal / 3e-60 - 1.0).abs() < 1e-6, "{cells}");
}

#[test]
fn matrix_takes_its_options() {
    let dir = folder_with(&[("q.raw", "2\n0 10"), ("r.raw", "1 3\n5 2 13\n")]);
    let matrix = |flags: &str| run(&dir, &format!("matrix q.raw r.raw -o -{flags}")).ok();
    assert_eq!(matrix(""), "2 3\n25 29 198\n50 89 38\n");
    assert_eq!(matrix(" --mode subsequence"), "2 3\n25 4 169\n50 68 13\n");
    assert_eq!(matrix(" --cost absolute --penalty 1"), "2 3\n5 8 22\n11 13 11\n");
    assert_eq!(matrix(" --stretch 2"), "2 3\n25 29 inf\n50 89 38\n");
    assert_eq!(run(&dir, "matrix q.raw q.raw --normalize -o -").ok(), "2 2\n0 4\n4 0\n");
}

#[test]
fn bad_input_leaves_earlier_output_whole() {
    let long = format!("3000000\n{}", "1 ".repeat(3_000_000));
    let dir = folder_with(&[
        ("out.raw", "earlier"),
        ("good.raw", "2\n1 2"),
        ("two.raw", "2 2\n1 2\n3 4"),
        ("inf.raw", "2\n1 inf"),
        ("huge.raw", "2\n1e30 -1e30"),
        ("long.raw", &long),
    ]);
    for (line, code, parts) in [
        ("normalize absent.raw", 1, &["absent.raw"][..]),
        ("normalize inf.raw", 1, &["inf.raw", "not finite"]),
        ("matrix two.raw good.raw", 1, &["two.raw", "2 signals, and must be one"]),
        ("matrix huge.raw good.raw", 1, &["overflows"]),
        ("matrix long.raw long.raw", 1, &["3000000 × 3000000", "36000.0 GB"]),
        ("matrix good.raw good.raw --penalty -1", 2, &["penalty"]),
    ] {
        run(&dir, &format!("{line} -o out.raw")).fails(code, parts);
        assert_eq!(text(&dir, "out.raw"), "earlier");
    }
}

fn copy_of_fixtures(name: &str) -> TempDir {
    let dir = folder_with(&[]);
    for folder in fs::read_dir(testdata(name)).unwrap().map(Result::unwrap) {
        let copy = dir.path().join("f").join(folder.file_name());
        fs::create_dir_all(&copy).unwrap();
        for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), copy.join(file.file_name())).unwrap();
        }
    }
    dir
}

#[test]
fn our_fixtures_pass() {
    for (name, count) in [("dtw", 10), ("normalizer", 6)] {
        let passes: String = (0..count).map(|number| format!("Passed f/{number}!\n")).collect();
        let dir = copy_of_fixtures(name);
        assert_eq!(run(&dir, "check f").ok(), format!("{passes}{count}/{count} tests passed\n"));
        assert!(dir.path().join("f/0/attempt.raw").exists());
    }
}

#[test]
fn one_slightly_wrong_cell_fails_each_of_our_fixtures() {
    for (name, number, file) in [
        ("dtw", 0..6, "output_dtw.raw"),
        ("dtw", 6..10, "output_sdtw.raw"),
        ("normalizer", 0..6, "output_normalized.raw"),
    ] {
        let dir = copy_of_fixtures(name);
        for number in number {
            let path = format!("f/{number}/{file}");
            let expected = text(&dir, &path);
            let (rest, last) =
                expected.split_at(expected.trim_end().rfind([' ', '\n']).unwrap() + 1);
            let last: f32 = last.trim_end().parse().unwrap();
            let wrong = last + 0.001 * last.abs().max(1.0);
            fs::write(dir.path().join(&path), format!("{rest}{wrong}")).unwrap();
            let outcome = run(&dir, &format!("check f/{number}"));
            let failure = format!("Failed f/{number}: {file} has {wrong:?} at row");
            assert!(outcome.stdout.starts_with(&failure), "{outcome:?}");
            outcome.fails(1, &[]);
        }
    }
}

#[test]
fn check_allows_the_written_digits_and_no_more() {
    // The matrix is 0.1089 2.8978.
    for (expected, failure) in [
        ("1 2\n0.1 2.9", None),
        ("2\n1.09e-1\r\n2.90e0\r\n", None),
        ("1 2\n0.1 2.8", Some("has 2.8 at row 0, column 1, but the result is 2.897")),
        ("1 2\n0.110 2.898", Some("has 0.11 at row 0, column 0")),
        ("1 2\n0 3", Some("has 0.0 at row 0, column 0")),
        ("1 2\n0.1 nan", Some("output_dtw.raw")),
        ("1 3\n0.1 2.9 2.9", Some("is 1 × 3, but the result is 1 × 2")),
    ] {
        let dir = folder_with(&[
            ("f/0/query.raw", "1\n0.33"),
            ("f/0/reference.raw", "2\n0\n2"),
            ("f/0/output_dtw.raw", expected),
        ]);
        let outcome = run(&dir, "check f");
        match failure {
            None => assert_eq!(outcome.ok(), "Passed f/0!\n1/1 tests passed\n"),
            Some(cause) => {
                assert!(outcome.stdout.contains(cause), "{outcome:?}");
                assert!(outcome.stdout.ends_with("\n0/1 tests passed\n"), "{outcome:?}");
                outcome.fails(1, &[]);
            }
        }
    }
}

#[test]
fn check_fails_on_missing_and_incomplete_fixtures() {
    let dir = folder_with(&[("empty/notes/todo.txt", ""), ("f/0/query.raw", "1\n1")]);
    run(&dir, "check absent").fails(1, &["absent"]);
    run(&dir, "check empty").fails(1, &["no fixture"]);
    let outcome = run(&dir, "check f");
    assert!(outcome.stdout.contains("Failed f/0: it has none of output_dtw.raw"), "{outcome:?}");
    outcome.fails(1, &[]);
}

#[test]
fn check_names_every_kernel_and_counts_no_skipped_one() {
    let report = run(&folder_with(&[]), "check").ok();
    assert!(report.contains("Passed normalize!\n"), "{report}");
    assert!(report.contains("\nSkipped l2-cache: "), "{report}");
    let passed = report.matches("Passed ").count();
    let skipped = kernel_count() - passed;
    assert!(report.ends_with(&format!("\n{passed}/{passed} tests passed, {skipped} skipped\n")));
}
