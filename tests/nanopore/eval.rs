//! `sdtw eval`.

use std::fs;

use serde_json::{Value, json};

use crate::common::{Run, sdtw};

/// Each row is `read strand contig start end quality`, and perhaps tags.
fn paf(rows: &[&str]) -> String {
    let expand = |row: &&str| {
        let fields: Vec<&str> = row.split(' ').collect();
        let [read, strand, contig, start, end, ref rest @ ..] = fields[..] else { unreachable!() };
        let rest = rest.join("\t");
        format!("{read}\t9\t0\t9\t{strand}\t{contig}\t999\t{start}\t{end}\t9\t9\t{rest}\r\n")
    };
    rows.iter().map(expand).collect()
}

fn eval(truth: &str, calls: &str, flags: &[&str]) -> Run {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("truth.paf"), truth).unwrap();
    fs::write(dir.path().join("calls.paf"), calls).unwrap();
    sdtw(dir.path(), [&["eval", "truth.paf", "calls.paf"], flags].concat())
}

#[test]
fn a_call_is_right_when_it_overlaps_a_true_interval_on_its_contig_and_strand() {
    let truth = paf(&[
        "overlap + a 100 200 60",
        "second + a 100 200 60",
        "second - b 300 400 60",
        "touching + a 100 200 60",
        "strand + a 100 200 60",
        "contig + a 100 200 60",
        "unmapped + a 100 200 60",
        "missing + a 100 200 60",
        "missing2 + a 100 200 60",
        "rejected * * 0 0 0",
    ]);
    let calls = paf(&[
        "overlap + b 0 50 0 tp:A:S",
        "overlap + a 199 300 60",
        "second - b 310 320 5",
        "touching + a 200 300 60",
        "strand - a 100 200 60",
        "contig + b 100 200 60",
        "unmapped * * * * 255",
        "rejected * * 0 0 0",
        "foreign + a 100 200 60",
    ]);
    let score = |flags| serde_json::from_str::<Value>(&eval(&truth, &calls, flags).ok()).unwrap();
    let expected = json!({
        "reads": 8, "right": 2, "wrong": 4, "unmapped": 2, "foreign": 2, "foreign_placed": 1,
        "missing": 2, "precision": 2.0 / 6.0, "recall": 0.25,
    });
    assert_eq!(score(&["--json"]), expected);
    assert_eq!(score(&["--json", "--min-mapq", "10"])["right"], 1);
}

#[test]
fn empty_files_have_no_shares_and_bad_rows_are_placed() {
    assert!(eval("", "", &[]).ok().ends_with("precision\tn/a\nrecall\tn/a\n"));
    eval("", "\nread 9 0 9\n", &[]).fails(1, &["calls.paf: line 2", "12 tab-separated"]);
    eval(&paf(&["read + a x 9 60"]), "", &[]).fails(1, &["truth.paf: line 1", "column 8"]);
}

#[test]
fn sam_and_bam_are_named_with_a_way_to_convert_them() {
    eval("BAM\x01\0\0", "", &[]).fails(1, &["truth.paf", "BAM", "sam2paf"]);
    eval("", "@HD\tVN:1.6\n", &[]).fails(1, &["calls.paf", "SAM", "sam2paf"]);
}
