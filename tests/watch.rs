//! `sdtw watch`.

mod common;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::{fs, thread};

use common::{Run, command, sdtw, testdata};
use tempfile::TempDir;

const HEADER: &str = "query\tstart\tend\tcost\n";

/// A folder with the query as `q.txt`.
fn folder(query: &str) -> TempDir {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("q.txt"), query).unwrap();
    dir
}

fn start(dir: &TempDir, flags: &str) -> (Child, BufReader<ChildStdout>) {
    let mut command = command(dir);
    command.args(["watch", "q.txt"]).args(flags.split(' '));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let rows = BufReader::new(child.stdout.take().unwrap());
    (child, rows)
}

fn next_line(rows: &mut impl BufRead) -> String {
    let mut line = String::new();
    rows.read_line(&mut line).unwrap();
    line
}

/// Watches `stream` in a file and through a pipe, which must give the same rows.
fn watch(query: &str, flags: &str, stream: impl AsRef<[u8]>) -> Run {
    let (dir, stream) = (folder(query), stream.as_ref());
    fs::write(dir.path().join("stream"), stream).unwrap();
    let of_file = sdtw(&dir, ["watch", "q.txt", "stream"].into_iter().chain(flags.split(' ')));

    let (mut child, mut rows) = start(&dir, flags);
    let (mut input, mut piped) = (child.stdin.take().unwrap(), String::new());
    thread::scope(|scope| {
        // A run that fails stops reading.
        scope.spawn(move || drop(input.write_all(stream)));
        rows.read_to_string(&mut piped).unwrap();
    });
    assert_eq!((child.wait().unwrap().code(), &piped), (of_file.code, &of_file.stdout));
    of_file
}

fn rows(run: &Run) -> Vec<String> {
    let rows = run.stdout.strip_prefix(HEADER).unwrap_or_else(|| panic!("{run:?}"));
    rows.lines().map(|row| row.replace('\t', " ")).collect()
}

#[test]
fn text_is_read_as_search_reads_it() {
    for (flags, stream) in [
        ("", "9\n1\n2\n3\n9\n"),
        ("", "9 1 2 3 9"),
        ("", "\u{feff}value\r\n9\r\n1\r\n2\r\n3"),
        ("", "9\r1\r2\r3\r"),
        ("", "1 5\n9 1 2 3 9\n"),
        ("", "# volts\nnan\n1\n2\n3\n"),
        (" --blank-lines gaps", "v\n\n1\n2\n3\n"),
        (" --column v", "time,v\n0,\n1,1\n2,2\n3,3\n"),
        (" --skip 1 --header --column 1", "Run 7\n0;1\n0;9,5\n1;1,0\n2;2,0\n3;3,0\n"),
    ] {
        let run = watch("1 2 3", &format!("--max-cost 0.5{flags}"), stream);
        assert_eq!((run.code, rows(&run)), (Some(0), vec!["0 1 4 0".into()]), "{stream:?} {run:?}");
    }
}

#[test]
fn channels_come_as_columns_or_interleaved() {
    let query = "0,5\n1,6\n2,7\n";
    let binary = [9i16, 9, 0, 5, 1, 6, 2, 7, 9, 9].map(i16::to_le_bytes).concat();
    let flags = "--max-cost 1 --channels --no-header";
    assert_eq!(rows(&watch(query, flags, "9,9\n0,5\n1,6\n2,7\n9,9\n")), ["0 1 4 0"]);
    assert_eq!(rows(&watch(query, &format!("{flags} --dtype int16"), binary)), ["0 1 4 0"]);
    watch(query, flags, "9,9,9\n7,7,7\n").fails(1, &["channels", "--column"]);
    watch("1 2", "--max-cost 1", "a,b\n7,7\n8,8\n").fails(1, &["2 columns", "--column"]);
}

#[test]
fn long_integers_keep_their_last_bit() {
    let [a, b, c] = [1, 5, 2].map(|it| (1u64 << 62) + it);
    let (query, stream) = (format!("{a} {b} {c}"), [7, 7, a, a, a, 7, a, b, c + 1, 7, 7, 7, 7]);
    let text = stream.map(|it| format!("{it}\n")).concat();
    assert_eq!(rows(&watch(&query, "--max-cost 1", text)), ["0 6 9 1"]);
    let binary = stream.map(u64::to_le_bytes).concat();
    assert_eq!(rows(&watch(&query, "--max-cost 1 --dtype uint64", binary)), ["0 6 9 1"]);
}

#[test]
fn a_fault_ends_the_run_after_the_matches_so_far() {
    for filler in [0, 600_000] {
        let stream = "9\n".repeat(filler) + "1\n2\n3\n9\n1\n2\n3.5\noops\n1\n2\n3\n";
        let run = watch("1 2 3", "--max-cost 2", stream);
        let row =
            |start: usize, cost| format!("0 {} {} {cost}", filler + start, filler + start + 3);
        assert_eq!(rows(&run), [row(0, "0"), row(4, "0.25")]);
        run.fails(1, &[&format!("line {}", filler + 8), "oops"]);
    }
    let floats = |values: &[f32]| values.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    for (stream, cause) in [
        (floats(&[1.0, 2.0, 3.0, f32::INFINITY, 1.0, 2.0, 3.0]), "sample 3 "),
        ([floats(&[1.0, 2.0, 3.0]), vec![0]].concat(), "truncated"),
    ] {
        let run = watch("1 2 3", "--max-cost 0 --dtype float32", stream);
        assert_eq!(rows(&run), ["0 0 3 0"]);
        run.fails(1, &[cause]);
    }
    watch("1 2 3", "--max-cost 0", "9\n9\n".to_owned() + &"1 ".repeat(1 << 21))
        .fails(1, &["line 3 has no end"]);
}

#[test]
fn a_slow_producer_gets_each_row_at_once() {
    let dir = folder("1 2 3");
    for (flags, top, pattern) in [
        ("--max-cost 0", &b"v\n"[..], &b"1\n2\n3\n"[..]),
        ("--max-cost 0 --dtype uint8", b"", &[1, 2, 3]),
    ] {
        let (mut child, mut rows) = start(&dir, flags);
        assert_eq!(next_line(&mut rows), HEADER);
        let mut input = child.stdin.take().unwrap();
        input.write_all(top).unwrap();
        for start in [0, 3, 6] {
            pattern.iter().for_each(|&byte| input.write_all(&[byte]).unwrap());
            assert_eq!(next_line(&mut rows), format!("0\t{start}\t{}\t0\n", start + 3));
        }
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_closed_pipe_ends_a_run_that_has_nothing_to_print() {
    let dir = folder("1 2 3");
    let (mut child, mut rows) = start(&dir, "--max-cost 0");
    assert_eq!(next_line(&mut rows), HEADER);
    drop(rows);
    let mut input = child.stdin.take().unwrap();
    while input.write_all("9\n".repeat(1000).as_bytes()).is_ok() {}
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_recording_gives_the_rows_of_search() {
    let run = |command: &str| {
        let files = [command, "query.txt", "reference.txt"];
        sdtw(testdata("search"), files.into_iter().chain(["--max-cost", "40", "--stretch", "3"]))
            .ok()
    };
    let (watched, searched) = (run("watch"), run("search"));
    let place = |row: &str, skipped: usize| row.splitn(skipped + 1, '\t').last().map(str::to_owned);
    let mut found = Vec::from_iter(watched.lines().map(|row| place(row, 1)));
    let mut expected = Vec::from_iter(searched.lines().map(|row| place(row, 2)));
    found.sort();
    expected.sort();
    assert!(found.len() > 2 && found == expected, "{watched} {searched}");
}

#[test]
fn wrong_usage_is_refused() {
    let dir = folder("1 2 3");
    sdtw(&dir, ["watch", "q.txt"]).fails(2, &["--max-cost"]);
    sdtw(&dir, ["watch", "q.txt", "--max-cost", "-1"]).fails(2, &["0 or more"]);
    sdtw(&dir, ["watch", "-", "--max-cost", "1"]).fails(2, &["standard input"]);
    assert_eq!(sdtw(&dir, ["watch", "q.txt", "--max-cost", "1"]).ok(), HEADER);
}
