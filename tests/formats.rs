//! Files as people have them give the clean file's signals, or a message that names the cause.

use std::fmt::Write;
use std::fs;
use std::io::{Cursor, Write as _};

use sdtw::io::{self, BlankLines, ChannelAxis, Input, Layout, ReadOptions, Table, Wanted};
use sdtw::kernels::normalize::normalize;
use sdtw::{Engine, Progress, Result, SearchOptions, Searcher, Signals};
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
    // As text, so that NaN equals itself.
    let found: Vec<&[f32]> = input.signals.iter().collect();
    let expected: Vec<&[f32]> = expected.iter().map(R::as_ref).collect();
    assert!(
        format!("{found:?}") == format!("{expected:?}"),
        "{shown:?}: {:.200}",
        format!("{found:?}")
    );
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

fn channels(axis: ChannelAxis) -> ReadOptions {
    ReadOptions { channels: Some(axis), ..plain() }
}

fn dtype(name: &str) -> ReadOptions {
    ReadOptions { dtype: Some(name.parse().unwrap()), ..plain() }
}

fn npy(descr: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let fields = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:117}\n").as_bytes(), data].concat()
}

const NAN: f32 = f32::NAN;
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
        "\u{feff}value\r\n1.5\r\n-2\r\n30.25\r\n\r\n",
        "\n\nvalue\n\n1.5\n\n-2\n\n30.25\n",
        "value\r\r\n1.5\r\r\n-2\r\r\n30.25\r\r\n",
        "\"x\"\n\"1\" 1.5\n\"2\" -2\n\"3\" 30.25\n",
        "5V\n1.5\n-2\n30.25",
        "Na\n1.5\n-2\n30.25",
        "Sampled at 100 Hz\n1.5 -2 30.25",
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
        "Export,,\nday,v,note\n2024-01-01 10:00,1.5,\"a, b\nc\"\n2024-01-02,-2,\n2024-01-03,30.25\n",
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
        ("\r\n1\r\n2\r\nx\r\n", "line 4, value 1: \"x\" is not a number"),
        ("v\r\n1,2,3\r\n\r\n4,x,6\r\n", "line 4, value 2"),
        ("?\n1\n2", "line 1"),
        ("<0.01\n1\n2", "line 1"),
        ("v\nabout 9.5\n1\n2", "line 2"),
        ("1\n#DIV/0!\n2", "line 2"),
        ("v\n9\n\n\n1\n2\n3", "line 3: blank lines"),
        ("v\n\n\n1\n2\n3", "line 2: blank lines"),
        ("v\n9\n\n1\n\n2", "--blank-lines"),
        ("0\n9.0\n1.0\n2.0\n3.0", "--header"),
        ("450\n9.50\n1.25", "--header"),
        ("0,1,2\n5,6,7\n8,9,7", "--header"),
        ("v\n3,070\n950\n12,400", "thousands"),
        ("v\n3.070\n950\n12.400", "thousands"),
        ("1,2,3\n,,\n4,5,6", "only separators"),
        ("1 2-3", "\"2-3\" is not a number"),
        ("1,2 3,4,5", "\"2 3\" is not a number"),
        ("1 inf", "not finite"),
        ("1,5\n2,25\n3\n", "--decimal-comma"),
        ("1,234\t2,345\t3,456", "--decimal-comma"),
        ("1,5;1.234;3", "point among decimal commas"),
        ("0,1,2\n0.5,0.1,0.2\n", "--header"),
        ("a,b\n1,5,2\n", "the header has 2 names"),
        ("\0\0\u{1}\0", "--dtype"),
    ] {
        refuses("a.csv", text, &plain(), cause);
    }
    for (text, cause) in [
        ("t,w\n0,1\n", "no column \"v\""),
        ("t\n0\n1\n", "no column \"v\""),
        ("v,v\n0,1\n", "both called"),
        ("t;v\n0;3,070\n1;950\n2;12,400", "thousands"),
        ("t;v\n0;3.070\n1;950\n2;12.400", "thousands"),
        ("t,v\n0,1\nt,v\n0,2\n", "line 3"),
        ("id,v\nA,3,070\nB,12,400", "thousands"),
        ("v\nabout 9.5\n1\n2", "line 2"),
        ("t,v\n0,error\n1,2\n", "line 2"),
        ("id,v\nA,1\n#7,2\nB,3", "line 3: it may be a row or a comment"),
        ("t,v,note\n0,1,\"open\n1,2,\n2,3,\"again\n", "never closed"),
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
        ("3\n1 inf 3", "line 2, value 2"),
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
        (npy("<f8", false, "1,", &f64::INFINITY.to_le_bytes()), "finite"),
        (npy("<f4", false, "1, 1, 1, 1", &[0; 4]), "dimensions"),
        (npy("<f4", false, "1,", &[0; 4])[..40].to_vec(), "header"),
        (b"1 2 3".to_vec(), "NumPy"),
    ] {
        refuses("a.npy", bytes, &plain(), cause);
    }
    refuses("a.bin", [0; 5], &dtype("int16"), "truncated");
    refuses("a.csv.xz", [0xfd, 0x37], &dtype("int16"), "compressed");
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
fn decimals_of_any_length_are_those_of_the_standard_parser() {
    for digits in 1..19 {
        let cell = |at: u64| {
            let number = format!("{:0digits$}", at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 12);
            let (whole, decimals) = number[..digits].split_at(at as usize % (digits + 1));
            format!("{}{whole}.{decimals}", ["", "-"][at as usize / 19 % 2])
        };
        let cells = Vec::from_iter((1..500).map(cell));
        let parsed = Vec::from_iter(cells.iter().map(|cell| cell.parse::<f64>().unwrap()));
        let expected = Signals::from_f64(parsed, [cells.len()], 1).unwrap();
        // The mean shows bits that the float32 samples do not.
        let moments = |signals: &Signals| normalize(&Engine::cpu(), signals).unwrap().1;
        for separator in [" ", ",", "\n", "\r\n"] {
            let signals = read("a.txt", cells.join(separator), &plain()).unwrap().signals;
            assert_eq!(signals.samples(), expected.samples(), "{digits} digits");
            assert_eq!(moments(&signals), moments(&expected), "{digits} digits");
        }
    }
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

#[test]
fn no_row_with_a_number_is_lost() {
    let labelled: String = (0..5000).map(|row| format!("epoch {row},{}\n", row % 7)).collect();
    let values: Vec<f32> = (0..5000).map(|row| (row % 7) as f32).collect();
    for wanted in ["v", "1"] {
        gives("a.csv", format!("step,v\n{labelled}"), &column(wanted), &[&values]);
        for text in [
            "id,v,diff\nA,1.5,\nA,-2,-6\nA,30.25,1\n",
            "id,v,mean\nA,1.5,NaN\nA,-2,NaN\nA,30.25,1\n",
            "id,v,note\nA,1.5,\nB,-2,\nC,30.25,last\n",
            "id,v,w\nA,1.5,pending\nB,-2,1\nC,30.25,2\n",
            "id,v\n7,1.5\nB3,-2\n9,30.25\n",
            "Title,of it\nt,v\ns,mV\n\n0,1.5\n1,-2\n2,30.25\n,\n",
            "Rate,100,Hz\nt,v\n0,1.5\n1,-2\n2,30.25\n",
            "Sensor log\nt v\n0 1.5\n1 -2\n2 30.25\n",
            "\"v\" \"w\"\n\"1\" 1.5 \"a b\"\n\"2\" -2 NA\n\"3\" 30.25 \"c\"\n",
            "v\tw\n1\t1.5\t0\n2\t-2\t0\n3\t30.25\t0\n",
        ] {
            gives("a.csv", text, &column(wanted), &[SIGNAL]);
        }
    }
    gives("a.csv", "1\n2\n3", &column("1"), &[[1.0, 2.0, 3.0]]);
    gives("a.csv", &labelled, &column("1"), &[&values]);
    gives("a.csv", b"Temp \xb0C,v\n20,1.5\n20,-2\n21,30.25", &column("v"), &[SIGNAL]);
    for name in ["5V", "2m_temperature", "Na", "450"] {
        gives("a.csv", format!("{name},x\n1.5,0\n-2,0\n30.25,0"), &column(name), &[SIGNAL]);
    }
}

#[test]
fn the_top_of_a_file_is_settled_by_a_name_or_a_flag() {
    let top = |skip, header| ReadOptions { skip, header, ..column("1") };
    let scope = "Model,MSO54\nChannel,CH1\nSample Interval,1e-2\nTIME,CH1\n0,1.5\n1,-2\n2,30.25\n";
    gives("a.csv", scope, &column("CH1"), &[SIGNAL]);
    assert!(read("a.csv", scope, &column("CH1")).unwrap().notes[0].contains("start on line 5"));
    refuses("a.csv", scope, &column("1"), "--skip 3");
    gives("a.csv", scope, &top(3, None), &[SIGNAL]);
    gives("a.csv", scope, &top(4, Some(false)), &[SIGNAL]);
    refuses("a.csv", scope, &top(99, None), "no numbers");

    let numbered = "sample,450\n0,1.5\n1,-2\n2,30.25\n";
    refuses("a.csv", numbered, &column("1"), "--header");
    gives("a.csv", numbered, &top(0, Some(true)), &[SIGNAL]);
    gives("a.csv", "0\n9.0\n1.0", &top(0, Some(false)), &[[0.0, 9.0, 1.0]]);
    let doubtful = read("a.csv", "0\n9\n1", &plain()).unwrap();
    assert_eq!(doubtful.signals.get(0), [0.0, 9.0, 1.0]);
    assert!(doubtful.notes[0].contains("--header"), "{:?}", doubtful.notes);
    assert!(read("a.csv", "v\n0\n9\n1", &plain()).unwrap().notes.is_empty());

    // Flags that may be meant for another file drop nothing from one that reads well.
    let optional = |skip, header| ReadOptions { top_is_optional: true, ..top(skip, header) };
    gives("a.csv", "1.5\n-2\n30.25", &optional(2, Some(true)), &[SIGNAL]);
    gives("a.csv", scope, &optional(3, None), &[SIGNAL]);
    gives("a.csv", numbered, &optional(0, Some(true)), &[SIGNAL]);
}

#[test]
fn a_header_that_is_one_name_short_stands_above_row_names() {
    for text in [
        "v\n0,1.5\n1,-2.0\n2,30.25\n",
        "v,w\n0,1.5,\n1,-2.0,7\n2,30.25,8\n",
        "v,w\n2024-01-01,1.5,6\n2024-01-02,-2.0,7\n2024-01-03,30.25,8\n",
        "v,w\n10,1.5,6\n14,-2.0,7\n15,30.25,8\n",
        "w\tv\n0.0\t6\t1.5\n0.5\t7\t-2\n1.0\t8\t30.25\n",
        "time\tv\n1\t0\t1.5\n2\t0.1\t-2\n3\t0.2\t30.25\n",
    ] {
        gives("a.csv", text, &column("v"), &[SIGNAL]);
        assert!(read("a.csv", text, &column("v")).unwrap().notes[0].contains("row names"));
    }
    // These commas may lie inside numbers.
    for text in ["t,v\n0,1,5\n1,2,25\n", "id,v\nA,3,070.5\nB,12,400.5\n", "v\n1,5\n2,25\n"] {
        refuses("a.csv", text, &column("v"), "--decimal-comma");
    }
}

#[test]
fn numbers_that_may_be_names_are_never_taken_on_trust() {
    let late = format!("450,500\n{}1.5,7\n", ",7\n".repeat(1100));
    for (text, wanted) in [
        (",450.5,500\n0,1.5,7\n1,-2,8\n", "1"),
        ("450,500\n7,9.0\n8,1.5\n", "0"),
        ("id,0,1\nA,5,6\nB,7,8\n", "1"),
        ("time,450\n0,1.5\n1,-2\n", "1"),
        (&late, "0"),
    ] {
        refuses("a.csv", text, &column(wanted), "line 1");
        refuses("a.csv", text, &column(wanted), "--header");
    }
    gives("a.csv", "0,1\n1,5\n2,3\n", &column("1"), &[[1.0, 5.0, 3.0]]);
}

#[test]
fn preambles_may_hold_dates_counts_and_the_name_itself() {
    let rows = "TIME,CH1\n0,1.5\n1,-2\n2,30.25\n";
    gives("a.csv", format!("Logger\n2024-01-01 10:00\n{rows}"), &column("1"), &[SIGNAL]);
    let scope = format!("Label,CH1\n,,\n1500\n{rows}");
    gives("a.csv", &scope, &column("CH1"), &[SIGNAL]);
    refuses("a.csv", &scope, &column("1"), "--skip");
}

#[test]
fn missing_values_keep_their_places() {
    let gaps = ReadOptions { blank_lines: Some(BlankLines::Gaps), ..column("v") };
    for (text, options) in [
        ("v\n\"\"\n1\n\"\"\n\"\"\n2\n", plain()),
        ("NaN\n1\nNA\n#N/A\n2\n", plain()),
        (",1,,null,2,,\n", plain()),
        ("v\n\n1\n\n\n2\n\n", gaps.clone()),
        ("t,v\n0,\n1,1\n,\n3\n\n4,2\n,\n", gaps.clone()),
        ("id;v\nA;\nB;1\nC;<NA>\n;\nE;2", column("1")),
    ] {
        gives("a.csv", text, &options, &[[NAN, 1.0, NAN, NAN, 2.0]]);
    }
    let skip = ReadOptions { blank_lines: Some(BlankLines::Skip), ..plain() };
    gives("a.csv", "v\n\n1\n\n\n2\n3", &skip, &[[1.0, 2.0, 3.0]]);

    // Wherever a block ends, and however late the first value comes.
    let late = [vec![NAN; 300_000], vec![1.0, 2.0]].concat();
    gives("a.csv", format!("v\n{}1\n2", "\r\n".repeat(300_000)), &gaps, &[&late]);
    gives("a.csv", format!("v\n{}1\n2", "\"\"\n".repeat(300_000)), &plain(), &[&late]);
    gives("a.csv", format!("id,v\n{}B,1\nC,2", "A,\n".repeat(300_000)), &gaps, &[&late]);
    let unnamed = format!("{}7,1\n7,2", "7,\n".repeat(300_000));
    gives("a.csv", &unnamed, &column("1"), &[&late]);
    refuses("a.csv", &unnamed, &plain(), "line 300001");
    for count in 65_534..65_538 {
        let cause = format!("line {}: blank lines", count + 1);
        refuses("a.txt", "1\n".repeat(count) + "\n2\n", &plain(), &cause);
    }
}

#[test]
fn large_offsets_and_tiny_values_keep_their_detail() {
    let pattern = [1, 5, 2];
    let reference = [&[0; 50][..], &pattern, &[0; 50]].concat();
    let check = |name: &str, options: ReadOptions, file: &dyn Fn(&[u64]) -> Vec<u8>| {
        let signals = |steps| read(name, file(steps), &options).unwrap().signals;
        let engine = Engine::cpu();
        let mut searcher = Searcher::new(&engine, signals(&reference)).unwrap();
        let found = searcher.search(&signals(&pattern), &SearchOptions::default(), Progress::NONE);
        let best = &found.unwrap()[0];
        assert_eq!((best.start, best.end, best.cost), (50, 53, 0.0), "{name} {options:?}");
    };
    for base in [1_000_000_000u64, 1_700_000_000_000_000_000, u64::MAX - 9] {
        let text = |steps: &[u64], start: &str, before: &str| {
            let lines = steps.iter().map(|step| format!("{before}{}\n", base + step));
            (start.to_owned() + &lines.collect::<String>()).into_bytes()
        };
        let binary =
            |steps: &[u64]| Vec::from_iter(steps.iter().flat_map(|it| (base + it).to_be_bytes()));
        check("a.txt", plain(), &|steps| text(steps, "", ""));
        check("a.csv", column("v"), &|steps| text(steps, "id,v\n", "A,"));
        check("a.raw", plain(), &|steps| text(steps, &format!("{} 1\n", steps.len()), ""));
        check("a.bin", dtype("uint64be"), &binary);
        check("a.npy", plain(), &|it| npy(">u8", false, &format!("{},", it.len()), &binary(it)));
    }
    for (base, unit) in [(1e9, 1.0), (1e7, 0.01), (0.0, 1e-23), (0.0, 1e-60)] {
        let values =
            |steps: &[u64]| Vec::from_iter(steps.iter().map(|&it| base + it as f64 * unit));
        check("a.bin", dtype("float64"), &|it| bytemuck::cast_slice(&values(it)).to_vec());
        check("a.csv", plain(), &|it| format!("{:?}", values(it)).replace(['[', ']'], "").into());
    }
}

#[test]
fn channels_run_along_columns_or_rows() {
    let (columns, rows) = (channels(ChannelAxis::Columns), channels(ChannelAxis::Rows));
    let picked = |names: [&str; 2]| ReadOptions {
        columns: names.map(String::from).into(),
        ..columns.clone()
    };
    let (across, down) = ([0, 5, 1, 6, 2, 7], [0, 1, 2, 5, 6, 7]);
    for (name, bytes, options) in [
        ("a.csv", b"0,5\n1,6\n2,7".to_vec(), &columns),
        ("a.csv", b"0,1,2\n5,6,7".to_vec(), &rows),
        ("a.csv", b"t,y,x\n0,5,0\n1,6,1\n2,7,2".to_vec(), &picked(["x", "y"])),
        ("a.txt", b"# x y\n0 5\n1 6\n2 7".to_vec(), &columns),
        ("a.raw", b"3 2\n0 5\n1 6\n2 7".to_vec(), &columns),
        ("a.npy", npy("|u1", false, "3, 2", &across), &columns),
        ("a.npy", npy("|u1", true, "1, 3, 2", &down), &columns),
        ("a.npy", npy("|u1", false, "2, 3", &down), &rows),
        ("a.npy", npy("|u1", false, "3, 3", &[5, 9, 0, 6, 9, 1, 7, 9, 2]), &picked(["2", "0"])),
        ("a.npz", npz(&[("y", "3,", &down[3..]), ("x", "3,", &down[..3])]), &picked(["x", "y"])),
    ] {
        assert_eq!(read(name, &bytes, options).unwrap().signals.channels(), 2);
        gives(name, bytes, options, &[across.map(f32::from)]);
    }
    refuses("a.csv", "t,x\n0,5\n1,6", &columns, "--column");
    refuses("a.npy", npy("|u1", false, "2, 2000", &[0; 4000]), &columns, "--channels=rows");
    let batch = npy("|u1", false, "2, 2, 2", &[1, 2, 3, 4, 5, 6, 7, 8]);
    gives("a.npy", &batch, &rows, &[[1.0, 3.0, 2.0, 4.0], [5.0, 7.0, 6.0, 8.0]]);
    for shape in ["2, 1, 3", "2, 3, 1"] {
        gives(
            "a.npy",
            npy("|u1", false, shape, &down),
            &plain(),
            &[[0.0, 1.0, 2.0], [5.0, 6.0, 7.0]],
        );
    }
}

#[test]
fn a_signal_with_channels_is_not_taken_for_a_batch() {
    let noise = |at: usize| (at * at * 31 % 251) as u8;
    let table = |width: usize, value: &dyn Fn(usize, usize) -> u8| {
        let values = Vec::from_iter((0..100 * width).map(|at| value(at / width, at % width)));
        let line = |row: &[u8]| format!("{row:?}\n").replace(['[', ']', ','], "");
        let text: String = values.chunks(width).map(line).collect();
        [("a.npy", npy("|u1", false, &format!("100, {width}"), &values)), ("a.txt", text.into())]
    };
    let slow = |row: usize, col: usize| noise(col + 9) / 2 + (row % 40).abs_diff(20) as u8;
    let tiny = table(3, &|row, col| noise(3 * row + col));
    for (name, bytes) in tiny.iter().chain(&table(13, &slow)) {
        refuses(name, bytes, &plain(), "--channels");
        refuses(name, bytes, &plain(), "--layout rows");
        assert_eq!(read(name, bytes, &layout(Layout::Rows)).unwrap().signals.count(), 100);
    }
    let windows = table(10, &|row, col| slow(row + col, 0));
    for (name, bytes) in table(10, &|row, col| noise(10 * row + col)).iter().chain(&windows) {
        assert_eq!(read(name, bytes, &plain()).unwrap().signals.count(), 100);
        refuses(name, bytes, &ReadOptions { wanted: Wanted::Recordings, ..plain() }, "one signal");
    }
    let raw = [b"100 3\n", &tiny[1].1[..]].concat();
    assert_eq!(read("a.raw", raw, &plain()).unwrap().signals.count(), 100);
}

/// Each array is a name, a shape and bytes.
fn npz(arrays: &[(&str, &str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, shape, values) in arrays {
        zip.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&npy("|u1", false, shape, values)).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn wav(channels: u16, bits_per_sample: u16, samples: &[i32]) -> Vec<u8> {
    let (mut bytes, sample_format) = (Cursor::new(Vec::new()), hound::SampleFormat::Int);
    let spec = hound::WavSpec { channels, sample_rate: 8000, bits_per_sample, sample_format };
    let mut writer = hound::WavWriter::new(&mut bytes, spec).unwrap();
    samples.iter().for_each(|&sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
    bytes.into_inner()
}

#[test]
fn archives_audio_and_gzip_are_read_unless_damaged() {
    let archive = npz(&[("up", "3,", &[1, 2, 3]), ("down", "2,", &[5, 4])]);
    gives("a.npz", &archive, &plain(), &[&[1.0, 2.0, 3.0][..], &[5.0, 4.0]]);
    assert_eq!(read("a.npz", &archive, &plain()).unwrap().names.unwrap(), ["up", "down"]);
    gives("a.npz", &archive, &column("down"), &[[5.0, 4.0]]);
    refuses("a.npz", &archive, &column("left"), "its arrays are");
    refuses("a.npz", npz(&[("v", "2,", &[1, 2]), ("rate", "", &[8])]), &plain(), "--column");
    refuses(
        "a.npz",
        npz(&[("a", "2, 3", &[1; 6]), ("b", "2, 3", &[2; 6])]),
        &plain(),
        "--channels",
    );

    for bits in [8, 16, 24, 32] {
        let samples = [1, -2, 0].map(|quarters| quarters << (bits - 3));
        gives("a.wav", wav(1, bits, &samples), &dtype("int16"), &[[0.25, -0.5, 0.0]]);
    }
    let stereo = wav(2, 8, &[32, 64, -32, -64]);
    refuses("a.wav", &stereo, &plain(), "--channels");
    gives("a.wav", &stereo, &column("1"), &[[0.5, -0.5]]);
    gives("a.wav", &stereo, &channels(ChannelAxis::Columns), &[[0.25, 0.5, -0.25, -0.5]]);

    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"t,v\n0,1.5\n1,-2\n2,30.25\n").unwrap();
    let gzip = gzip.finish().unwrap();
    gives("a.csv.gz", &gzip, &column("v"), &[SIGNAL]);

    for (name, whole) in [("a.npz", archive), ("a.wav", wav(1, 16, &[1, 2, 3])), ("a.gz", gzip)] {
        for length in 1..whole.len() {
            refuses(name, &whole[..length], &plain(), "damaged");
        }
        for at in 0..whole.len() {
            let mut bytes = whole.clone();
            bytes[at] ^= 0x90;
            if let Err(error) = read(name, bytes, &plain()) {
                assert!(error.to_string().contains(name), "{error}");
            }
        }
    }
}

#[test]
fn other_formats_are_named_with_a_way_to_convert_them() {
    let edf = format!("{:168}01.02.2410.00.00{:72}", "0", "512");
    for (extension, bytes, advice) in [
        ("edf", edf.as_bytes(), "EDF"),
        ("parquet", b"PAR1\x15\x04", "read_parquet"),
        ("mat", b"MATLAB 5.0 MAT-file", "loadmat"),
        ("xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "read_excel"),
    ] {
        for name in [format!("a.{extension}"), "a.dat".into()] {
            refuses(&name, bytes, &plain(), advice);
            refuses(&name, bytes, &dtype("int16"), advice);
        }
    }
}

#[test]
fn channels_gaps_and_float64_are_written_as_they_are() {
    let dir = TempDir::new().unwrap();
    let values = [1e9 + 0.5, f64::NAN, 1e-60, 4.0, -5.0, 6.0, 7.0, 1.0];
    let formats: [(&[usize], &[&str]); 3] = [
        (&[4], &["a.npy", "a.npz", "a.csv", "a.tsv", "a.txt", "a.raw"]),
        (&[2, 2], &["a.npy", "a.npz"]),
        (&[3, 1], &["a.npz"]),
    ];
    for (lengths, names) in formats {
        let signals = Signals::from_f64(values, lengths.iter().copied(), 2).unwrap();
        for path in names.iter().map(|name| dir.path().join(name)) {
            io::write_signals(&path, &signals, None).unwrap();
            let back = io::read(&path, &channels(ChannelAxis::Columns)).unwrap().signals;
            assert!(back.bounds().eq(signals.bounds()) && back.channels() == 2, "{path:?}");
            let text = dir.path().join("first.csv");
            io::write_signals(&text, &back.slice(0..1).unwrap(), None).unwrap();
            assert!(fs::read_to_string(text).unwrap().starts_with("1000000000.5,NaN\n1e-60,4\n"));
        }
    }
}

#[test]
fn bad_arguments_and_values_are_errors() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("a.csv");
    for (rows, cols, values) in [(2, 2, &[1.0][..]), (0, 0, &[]), (usize::MAX, 2, &[1.0, 2.0])] {
        assert!(io::write_matrix(&path, rows, cols, values).is_err());
    }
    assert!(io::write_signals(&path, &Signals::one([1.0]).unwrap(), Some(&[])).is_err());
    assert!(io::write_matrix(&dir.path().join("a.wav"), 1, 1, &[1.0]).is_err());
    for (text, cause) in [("a,b\n1,NaN\n2,3", "NaN"), ("a,b\n1,1e39\n2,3", "finite float32")] {
        fs::write(&path, text).unwrap();
        assert!(io::read_matrix(&path, &plain()).unwrap_err().to_string().contains(cause));
        assert!(Table::read(&path, &["a", "b"]).unwrap_err().to_string().contains(cause));
        assert!(Table::read(&path, &[]).is_err());
    }
}

#[test]
fn any_text_gives_signals_or_an_error() {
    use rand::{RngExt, SeedableRng};
    let pieces = [
        "\n", "\n", "\n", ",", ",", " ", "\t", ";", "\"", "#", "0", "1", "2.0", "v", "t", "NA",
        "\r",
    ];
    let (dir, mut rng) = (TempDir::new().unwrap(), rand_chacha::ChaCha8Rng::seed_from_u64(1));
    let all = [
        plain(),
        column("v"),
        column("1"),
        layout(Layout::Columns),
        channels(ChannelAxis::Columns),
        channels(ChannelAxis::Rows),
    ];
    let path = dir.path().join("piped");
    for _ in 0..3000 {
        let length = rng.random_range(1..20);
        let text: String = (0..length).map(|_| pieces[rng.random_range(0..pieces.len())]).collect();
        fs::write(&path, &text).unwrap();
        let header = [None, None, Some(true), Some(false)][rng.random_range(0..4)];
        let options = ReadOptions { header, ..all[rng.random_range(0..all.len())].clone() };
        let outcome = std::panic::catch_unwind(|| {
            io::read(&path, &options).map(drop).map_err(|it| it.to_string())
        });
        match outcome {
            Ok(outcome) => assert!(outcome.is_ok() || outcome.unwrap_err().contains("piped")),
            Err(_) => panic!("{text:?} with {options:?}"),
        }
    }
}
