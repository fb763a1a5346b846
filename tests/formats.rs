//! Files as people have them give the clean file's signals, or a message that names the cause.

use std::fmt::Write;
use std::fs;

use sdtw::io::{self, Input, Layout, ReadOptions, Table};
use sdtw::{Result, Signals};
use tempfile::TempDir;

fn read(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Input> {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join(name), bytes).unwrap();
    io::read(&dir.path().join(name), options)
}

#[track_caller]
fn gives<R: AsRef<[f32]>>(
    name: &str,
    bytes: impl AsRef<[u8]>,
    options: &ReadOptions,
    expected: &[R],
) {
    let shown: String = String::from_utf8_lossy(bytes.as_ref()).chars().take(100).collect();
    let input = read(name, bytes, options).unwrap_or_else(|error| panic!("{shown:?}: {error}"));
    assert!(input.signals.iter().eq(expected.iter().map(R::as_ref)), "{shown:?}: {input:?}");
}

#[track_caller]
fn refuses(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions, cause: &str) {
    let message = read(name, bytes, options).expect_err(cause).to_string();
    assert!(message.contains(name) && message.contains(cause), "no {cause:?} in: {message}");
}

fn plain() -> ReadOptions {
    ReadOptions::default()
}

fn column(wanted: &str) -> ReadOptions {
    ReadOptions { columns: vec![wanted.into()], ..plain() }
}

fn layout(layout: Layout) -> ReadOptions {
    ReadOptions { layout: Some(layout), ..plain() }
}

fn dtype(name: &str) -> ReadOptions {
    ReadOptions { dtype: Some(name.parse().unwrap()), ..plain() }
}

fn npy(descr: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let fields = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:117}\n").as_bytes(), data].concat()
}

const SIGNAL: [f32; 3] = [1.5, -2.0, 30.25];

#[test]
fn one_signal_however_it_is_written() {
    for text in [
        "1.5 -2 30.25",
        "1.5,-2,30.25,\n",
        "1.5, -2, 3.025e1\n",
        "1.5\t-2\t30.25\n",
        "1,5;-2;30,25\r\n",
        "1.5;-2;30.25",
        "1,5 -2 30,25",
        "1.5 ,-2 ,30.25",
        "1,5\t-2\t30,25",
        "1.5\n-2\n30.25",
        "1.5\r-2\r30.25\r",
        "1.5,\n-2,\n30.25,\n",
        "\u{feff}value\r\n1.5\r\n\r\n-2\r\n30.25\r\n\r\n",
        "Run 3\n\nChannel 1\n  1.5 \n\u{2212}2\n+30.25\n",
        "# made by numpy\n1.5\n# a gap\n-2\n30.25\n",
        "\"value\"\n\"1,5\"\n\"-2\"\n\"30,25\"\n",
        "a,b,c\n1.5,-2,30.25\n",
    ] {
        gives("a.csv", text, &plain(), &[SIGNAL]);
    }
    let utf16 = "\u{feff}µV\r\n1.5\r\n-2\r\n30.25".encode_utf16().flat_map(u16::to_le_bytes);
    gives("a.txt", utf16.collect::<Vec<u8>>(), &plain(), &[SIGNAL]);
    gives("a.txt", b"\xb5V\n1.5\n-2\n30.25", &plain(), &[SIGNAL]);
    let decimal_comma = ReadOptions { decimal_comma: true, ..plain() };
    gives("a.csv", "value\n1,5\n-2\n30,25\n", &decimal_comma, &[SIGNAL]);
}

#[test]
fn a_table_of_time_and_value_needs_a_column() {
    for text in [
        "time,value\n0,1.5\n1,-2\n2,30.25\n",
        "Zeit;Wert\n0,1;1,5\n0,2;-2\n0,3;30,25\n",
        "0 1.5\n1 -2\n2 30.25\n",
        "0 1,5\n1 -2\n2 30,25\n",
        "0,1.5,7\n1,-2,8\n2,30.25,3\n3\n",
        "# t v\n0 1.5\n1 -2\n2 30.25\n",
        ",0\n0,1.5\n1,-2\n2,30.25\n",
        "when,v\n1700000000,1.5\n1700000001,-2\n1700000002,30.25\n",
        "Export,,\nday,v,note\n2024-01-01 10:00,1.5,\"a, b\nc\"\n,,\n2024-01-02,-2,\n2024-01-03,30.25\n",
        "Mon\t1.5\nTue\t-2\nWed\t30.25\n",
        "t,v\ns,-\n0,1.5\n1,-2\n2,30.25\n",
    ] {
        refuses("a.csv", text, &plain(), "--column");
        gives("a.csv", text, &column("1"), &[SIGNAL]);
    }
    gives("a.csv", "Value,Time (s)\n1.5,0\n-2,1\n30.25,2", &column("value"), &[SIGNAL]);
    gives("a.txt", "# t v\n0 1.5\n1 -2\n2 30.25\n", &column("v"), &[SIGNAL]);

    let table: Vec<u8> = (0..20u8).flat_map(|time| [time, time % 3]).collect();
    let values: Vec<f32> = (0..20u8).map(|time| f32::from(time % 3)).collect();
    let raw: String = table.chunks(2).map(|row| format!("{} {}\n", row[0], row[1])).collect();
    for (name, bytes) in
        [("a.npy", npy("|u1", false, "20, 2", &table)), ("a.raw", format!("20 2\n{raw}").into())]
    {
        refuses(name, &bytes, &plain(), "--column");
        gives(name, &bytes, &column("1"), &[&values]);
    }
}

#[test]
fn batches_run_along_rows_or_under_names() {
    let batch: [&[f32]; 2] = [&[3.0, 1.0, 2.0], &[4.0]];
    for text in ["3 1 2\n4\n", "3,1,2\n4,,\n", "up,down\n3,4\n1,\n2,\n"] {
        gives("a.csv", text, &plain(), &batch);
    }
    assert_eq!(
        read("a.csv", "up,down\n3,4\n1,5", &plain()).unwrap().names.unwrap(),
        ["up", "down"]
    );
    gives("a.csv", "1,2\n3,4", &layout(Layout::Rows), &[[1.0, 2.0], [3.0, 4.0]]);
    gives("a.csv", "1,2\n3,4", &layout(Layout::Columns), &[[1.0, 3.0], [2.0, 4.0]]);
}

#[test]
fn bad_text_is_refused_with_its_place() {
    for (text, cause) in [
        ("", "empty"),
        (" \n\n", "no numbers"),
        ("time,value\n", "no numbers"),
        ("1\r\n\r\n2\r\nx\r\n", "line 4, value 1: \"x\" is not a number"),
        ("v\r\n1,2,3\r\n\r\n4,x,6\r\n", "line 4, value 2"),
        ("N/A\n1\n2", "line 1"),
        ("1\n#N/A\n2", "line 2"),
        ("v\n1\n\"\"\n2", "line 3, value 1: the value is missing"),
        ("1,,3", "line 1, value 2: the value is missing"),
        ("1 2-3", "\"2-3\" is not a number"),
        ("1,2 3,4,5", "\"2 3\" is not a number"),
        ("1 1e39", "not a finite float32"),
        ("1,5\n2,25\n3\n", "--decimal-comma"),
        ("1,234\t2,345\t3,456", "--decimal-comma"),
        ("1,5;1.234;3", "point among decimal commas"),
        ("0,1,2\n0.5,0.1,0.2\n", "pandas"),
        ("a,b\n1,5,2\n", "the header has 2 names"),
        ("\0\0\u{1}\0", "--dtype"),
    ] {
        refuses("a.csv", text, &plain(), cause);
    }
    for (text, cause) in [
        ("t,w\n0,1\n", "no column \"v\""),
        ("t\n0\n1\n", "no column \"v\""),
        ("v,v\n0,1\n", "both called"),
        ("t,v\n0,1\n1,\n2,3\n", "line 3, value 2: the value is missing"),
        ("t,v\n0,1\n1,2,5\n", "line 3: it has more than 2 values"),
        ("t v w\n0 1 2\n1 2\n", "line 3: it has 2 values"),
        ("t,v\n0,1\n1,2\nEnd,3\n", "line 4"),
        ("day,v\nMon,1\nTue,2\nTotal,3\n", "line 4"),
        ("t,v,note\n0,1,\"open\n1,2,\n", "never closed"),
    ] {
        refuses("a.csv", text, &column("v"), cause);
    }
}

#[test]
fn raw_files_agree_with_their_header() {
    for text in [
        "3\n1.5\n-2.0\n30.25",
        "1 3\n1.5 -2 30.25\n",
        "3 1\r\n1.5\r\n-2\r\n30.25\r\n",
        "3\n1.5 -2 30.25",
    ] {
        gives("a.raw", text, &plain(), &[SIGNAL]);
        gives("piped", text, &plain(), &[SIGNAL]);
    }
    for (text, cause) in [
        ("1.5 2\n", "rows cols"),
        ("0\n", "1 or more"),
        ("4\n1 2 3", "truncated"),
        ("2\n1 2 3", "says 2 values, but 3 follow"),
        ("2 3\n1 2 3\n", "says 2 rows, but 1 follow"),
        ("2 3\n1 2\n3 4\n5 6", "row 0 (from 0) has 2"),
        ("1000000000000\n1 2 3", "1000000000000"),
        ("99999999999 99999999999\n1 2 3", "99999999999"),
        ("3\n1 nan 3", "line 2, value 2"),
    ] {
        refuses("a.raw", text, &plain(), cause);
    }
    refuses("piped", "2\n1\n0\n", &plain(), "--layout");
    gives("piped", "2\n1\n0\n", &layout(Layout::Raw), &[[1.0, 0.0]]);
    gives("piped", "2\n1\n0\n", &layout(Layout::Columns), &[[2.0, 1.0, 0.0]]);
    gives("a.txt", "2\n1\n0\n", &plain(), &[[2.0, 1.0, 0.0]]);
}

#[test]
fn every_binary_type_in_either_byte_order() {
    macro_rules! check {
        ($($type:ty, $code:literal, $name:literal;)+) => {$(
            let values = [3 as $type, -7i8 as $type, 100 as $type];
            let expected = [values.map(|value| value as f32)];
            let (little, big) = (values.map(<$type>::to_le_bytes).concat(), values.map(<$type>::to_be_bytes).concat());
            gives("a.npy", npy(concat!("<", $code), false, "3,", &little), &plain(), &expected);
            gives("a.npy", npy(concat!(">", $code), true, "3, 1", &big), &plain(), &expected);
            gives("a.raw", &little, &dtype($name), &expected);
            gives("a.bin", &big, &dtype(concat!($name, "be")), &expected);
        )+};
    }
    check! {
        f32, "f4", "float32"; f64, "f8", "float64";
        i8, "i1", "int8"; i16, "i2", "int16"; i32, "i4", "int32"; i64, "i8", "int64";
        u8, "u1", "uint8"; u16, "u2", "uint16"; u32, "u4", "uint32"; u64, "u8", "uint64";
    }
    gives("a.bin", [0x00, 0xbe, 0x01, 0x00], &dtype("float16"), &[[-1.5, 2f32.powi(-24)]]);
    gives("a.raw", "3\n1.5 -2 30.25\n", &dtype("int8"), &[SIGNAL]);
}

#[test]
fn fortran_order_gives_the_same_rows() {
    let rows = [[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let by_column = [1.0f32, 4.0, 2.0, 5.0, 3.0, 6.0].map(f32::to_le_bytes).concat();
    gives("a.npy", npy("<f4", true, "2, 3", &by_column), &plain(), &rows);
    gives("a.npy", npy("<f4", false, "3, 2", &by_column), &layout(Layout::Columns), &rows);
}

#[test]
fn bad_binary_is_refused() {
    for (bytes, cause) in [
        (npy("<f4", false, "3,", &[0; 8]), "truncated"),
        (npy("<f4", false, "1,", &[0; 8]), "8 follow"),
        (npy("<f4", false, "1000000, 1000000", &[0; 8]), "4000000000000 bytes"),
        (npy("<f4", false, "99999999999, 99999999999", &[0; 8]), "truncated"),
        (npy("<f4", false, "0, 5", &[]), "no samples"),
        (npy("<f4", false, "2, 2, 2", &[0; 32]), "dimensions"),
        (npy("<c8", false, "1,", &[0; 8]), "floats or integers"),
        (npy("|O", false, "1,", &[0; 8]), "floats or integers"),
        (npy("<f8", false, "1,", &1e300f64.to_le_bytes()), "finite float32"),
        (npy("<f4", false, "1,", &[0; 4])[..40].to_vec(), "header"),
        (b"1 2 3".to_vec(), "NumPy"),
    ] {
        refuses("a.npy", bytes, &plain(), cause);
    }
    refuses("a.bin", [0; 5], &dtype("int16"), "truncated");
    refuses("a.csv.gz", [0x1f, 0x8b], &dtype("int16"), "compressed");
}

#[test]
fn text_of_many_blocks_is_joined_exactly() {
    let values: Vec<f32> = (0..300_000u64).map(|i| (i * i % 9973) as f32 / 8.0).collect();
    let cells: Vec<String> = values.iter().map(f32::to_string).collect();
    for separator in [" ", ",", " ; ", "\r\n"] {
        gives("a.txt", cells.join(separator), &plain(), &[&values]);
    }
    let rows: Vec<String> = cells.chunks(70_001).map(|row| row.join(",")).collect();
    gives("a.csv", rows.join("\n"), &plain(), &values.chunks(70_001).collect::<Vec<_>>());
    refuses("a.txt", cells.join(",") + ",x", &plain(), "line 1, value 300001");
    refuses("a.txt", cells.join("\r\n") + "\r\nx", &plain(), "line 300001, value 1");

    let mut table = String::from("t,note,v\n");
    cells.iter().for_each(|cell| writeln!(table, "0,\"two\nlines\",{cell}").unwrap());
    gives("a.csv", table, &column("v"), &[&values]);
}

#[test]
fn what_is_written_reads_back_exactly() {
    let dir = TempDir::new().unwrap();
    let values = [0.1, -0.0, 1e-45, f32::MAX, 16_777_216.0, -1.0 / 3.0];
    for name in ["a.raw", "a.npy", "a.csv", "a.tsv", "a.txt"] {
        let path = dir.path().join(name);
        for (rows, cols) in [(2, 3), (6, 1), (1, 6)] {
            io::write_matrix(&path, rows, cols, &values).unwrap();
            let matrix = io::read_matrix(&path, &plain()).unwrap();
            assert_eq!((matrix.rows, matrix.cols), (rows, cols), "{name}");
            assert!(matrix.values().iter().map(|it| it.to_bits()).eq(values.map(f32::to_bits)));
        }
    }
    let signals = Signals::from_lengths(values, [5, 1]).unwrap();
    let (path, names) = (dir.path().join("a.csv"), ["a, b".to_owned(), "c".to_owned()]);
    for names in [None, Some(&names[..])] {
        io::write_signals(&path, &signals, names).unwrap();
        let input = io::read(&path, &plain()).unwrap();
        assert!(input.signals.iter().eq(signals.iter()));
        assert_eq!(input.names.as_deref(), names);
    }
    assert!(io::write_signals(&dir.path().join("a.npy"), &signals, None).is_err());
}

#[test]
fn a_table_gives_the_columns_that_are_wanted() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("a.csv");
    fs::write(&path, "name;KP;ki\nfirst;0,5;1\nsecond;2;3\n").unwrap();
    let table = Table::read(&path, &["ki", "kp", "kd"]).unwrap();
    assert_eq!((table.rows(), table.get("kp")), (2, Some(&[0.5, 2.0][..])));
    assert!(table.column("kd").unwrap_err().to_string().contains("no column \"kd\""));
}
