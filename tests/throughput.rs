//! `sdtw analyse-throughput`.

mod common;

use std::fs;

use common::sdtw;
use serde_json::Value;
use tempfile::TempDir;

const QUERY_FILE: &str = "query-string/query.raw";

fn small_batch() -> TempDir {
    let dir = TempDir::new().unwrap();
    sdtw(&dir, "prepare --queries 5 --query-length 70 --reference-length 900".split(' ')).ok();
    dir
}

#[test]
fn json_has_every_run_and_the_mean_after_warm_up() {
    let dir = small_batch();
    let json = sdtw(&dir, ["analyse-throughput", "4", "--json", "--backend=cpu"]).ok();
    let report: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(report["backend"], "cpu");
    assert!(report["device"].is_string());
    let sizes = ["queries", "query_length", "reference_length", "checked_queries"];
    assert_eq!(sizes.map(|field| report[field].as_u64().unwrap()), [5, 70, 900, 5]);

    let runs = report["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 4);
    let number = |times: &Value, field: &str| times[field].as_f64().unwrap();
    for times in runs.iter().chain([&report["mean"]]) {
        assert!(number(times, "total_s") >= number(times, "normalize_s") + number(times, "sdtw_s"));
        let cells = number(times, "cells_per_s") * number(times, "sdtw_s");
        assert_eq!(cells.round(), 5.0 * 70.0 * 900.0);
    }
    let counted = number(&runs[2], "sdtw_s") + number(&runs[3], "sdtw_s");
    assert_eq!(number(&report["mean"], "sdtw_s"), counted / 2.0);
}

#[test]
fn one_run_always_counts_under_every_name() {
    let dir = small_batch();
    for (name, runs, warm_ups) in [
        ("analyse-throughput", "1", 0),
        ("analyse_throughput", "2", 1),
        ("analyze-throughput", "3", 2),
    ] {
        let text = sdtw(&dir, [name, runs]).ok();
        assert_eq!(text.matches("(warm-up)").count(), warm_ups, "{text}");
        assert!(text.contains("query samples/s") && text.contains("\nmean"), "{text}");
    }
}

#[test]
fn a_bad_count_is_wrong_usage() {
    let dir = small_batch();
    for runs in ["0", "-3", "many", "1.5", "99999999999999999999"] {
        sdtw(&dir, ["analyse-throughput", runs]).fails(2, &[runs]);
    }
}

#[test]
fn a_damaged_batch_is_named_and_left_alone() {
    let dir = small_batch();
    let queries = dir.path().join(QUERY_FILE);
    fs::write(&queries, "5 70\n1 2 3\n").unwrap();
    sdtw(&dir, ["analyse-throughput"]).fails(1, &[QUERY_FILE]);
    fs::remove_dir_all(dir.path().join("reference-string")).unwrap();
    fs::write(&queries, "3\n1 2 3\n").unwrap();
    sdtw(&dir, ["analyse-throughput"]).fails(1, &["normalized-reference-string.raw"]);
    assert_eq!(fs::read_to_string(&queries).unwrap(), "3\n1 2 3\n");
}
