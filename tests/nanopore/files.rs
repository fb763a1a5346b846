//! `sdtw map` on files as people have them, good and bad.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use flate2::{Compression, write::GzEncoder};
use pod5lib::{Calibration, EndReason, EndReasonKind, ReadRecord, RunInfo};
use sdtw::Shard;
use sdtw::nanopore::simulate::{random_letters, write_reads};
use sdtw::nanopore::{Genome, Pore, Read, ReadFiles};
use slow5lib::header::{RecordCompression, SignalCompression};
use slow5lib::{Header, Slow5Reader, Slow5Writer};
use tempfile::TempDir;

use crate::common::{Run, command, sdtw, testdata};

/// A folder with a copy of the bundled sample.
struct Sample(TempDir);

impl Sample {
    fn new() -> Self {
        let sample = Self(TempDir::new().unwrap());
        for name in ["ref.fa", "reads.blow5", "truth.paf"] {
            sample.write(name, fs::read(testdata("nanopore").join(name)).unwrap());
        }
        sample
    }

    fn dir(&self) -> &Path {
        self.0.path()
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.dir().join(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.dir().join(name), bytes).unwrap();
    }

    fn map(&self, args: &str) -> Run {
        sdtw(self.dir(), ["map"].into_iter().chain(args.split(' ')))
    }

    fn rows(&self) -> String {
        self.map("ref.fa reads.blow5").ok()
    }

    fn reads(&self) -> Vec<Read> {
        let files = ReadFiles::open(&[self.dir().join("reads.blow5")], Shard::WHOLE).unwrap();
        files.reads().map(Result::unwrap).collect()
    }

    /// Writes the reads again under a changed header.
    fn rewrite(&self, name: &str, change: impl FnOnce(&mut Header)) {
        let mut reader = Slow5Reader::open(self.dir().join("reads.blow5")).unwrap();
        let mut header = reader.header().clone();
        change(&mut header);
        let mut writer = Slow5Writer::create(self.dir().join(name), header).unwrap();
        reader.records().for_each(|record| writer.write(&record.unwrap()).unwrap());
        writer.finish().unwrap();
    }

    fn write_pod5(&self, name: &str) -> Vec<Read> {
        let run = Arc::new(RunInfo {
            acquisition_id: "run".into(),
            sequencing_kit: "SQK-LSK109".into(),
            sample_rate: 4000,
            ..Default::default()
        });
        let mut writer = pod5lib::Writer::new();
        let mut reads = self.reads();
        for (read, number) in reads.iter_mut().zip(0u8..) {
            let record = ReadRecord::new(
                [number; 16],
                pod5lib::Pore { channel: 1, well: 1, pore_type: "not_set".into() },
                Calibration { offset: read.offset, scale: read.scale },
                number.into(),
                0,
                200.0,
                EndReason::from_reason_with_default_forced(EndReasonKind::SignalPositive),
                run.clone(),
            );
            read.id = record.read_id_str();
            writer.add_read(record, read.samples.clone());
        }
        writer.write_file(self.dir().join(name)).unwrap();
        reads
    }
}

#[test]
fn the_bundled_sample_maps_and_scores() {
    let sample = Sample::new();
    let run = sample.map("ref.fa reads.blow5 -o calls.paf");
    assert!(run.stderr.contains("16 placed") && run.stderr.contains("4 not from"), "{run:?}");
    assert_eq!(run.ok(), "");
    let score = sdtw(sample.dir(), ["eval", "truth.paf", "calls.paf"]).ok();
    assert!(score.starts_with("reads\t20\nright\t16\nwrong\t0\nunmapped\t4\n"), "{score}");
    let rows = String::from_utf8(sample.read("calls.paf")).unwrap();
    for (number, row) in rows.lines().enumerate() {
        assert!(row.starts_with(&format!("sim-1-{number}\t")));
        assert!(row.contains("\td1:f:") && row.contains("\td2:f:"), "{row}");
    }
}

#[test]
fn flags_change_the_decision_and_bad_values_are_wrong_usage() {
    let sample = Sample::new();
    let map = |flags: &str| sample.map(&format!("ref.fa reads.blow5 {flags}"));
    assert!(!map("--max-evalue inf").ok().contains('*'));
    assert!(!map("--max-evalue 1e-200").ok().contains("simulated"));
    for flag in
        ["--event-window 4", "--event-threshold 2", "--event-merge 0.2", "--query-events 70"]
    {
        let rows = map(flag).ok();
        assert_ne!(rows, sample.rows());
        assert_eq!(rows.matches("simulated").count(), 16, "{flag}");
    }
    map("--max-evalue 0").fails(2, &["E-value"]);
    map("--event-window 1").fails(2, &["window"]);
    map("--query-events 5").fails(2, &["32 to 2048"]);
    map("--pore r7").fails(2, &["r10.4.1"]);
}

#[test]
fn every_format_gives_the_same_rows() {
    let sample = Sample::new();
    let expected = sample.rows();
    for record in [RecordCompression::None, RecordCompression::Zlib, RecordCompression::Zstd] {
        for signal in [SignalCompression::None, SignalCompression::SvbZd, SignalCompression::ExZd] {
            sample.rewrite("other.blow5", |header| {
                (header.record_compression, header.signal_compression) = (record, signal);
            });
            assert_eq!(sample.map("ref.fa other.blow5").ok(), expected, "{record:?} {signal:?}");
        }
    }
    sample.rewrite("text.slow5", |_| ());
    assert_eq!(sample.map("ref.fa text.slow5").ok(), expected);
    let text = String::from_utf8(sample.read("text.slow5")).unwrap();
    sample.write("text.slow5", format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")));
    assert_eq!(sample.map("ref.fa text.slow5").ok(), expected);

    write_reads(&sample.dir().join("twin.blow5"), Pore::R9, sample.write_pod5("reads.pod5"))
        .unwrap();
    assert_eq!(sample.map("ref.fa reads.pod5").ok(), sample.map("ref.fa twin.blow5").ok());
}

#[test]
fn shards_and_threads_give_the_bytes_of_one_run_over_a_folder() {
    let sample = Sample::new();
    fs::create_dir_all(sample.dir().join("run/b")).unwrap();
    sample.rewrite("run/a.slow5", |_| ());
    sample.write_pod5("run/b/READS.POD5");
    sample.rewrite("run/c.blow5", |_| ());
    for other in ["run/c.blow5.idx", "run/._c.blow5", "run/old.fast5"] {
        sample.write(other, "not reads");
    }
    let run = sample.map("ref.fa run");
    assert!(run.stderr.contains("old.fast5") && run.stderr.contains("skipped 20 read"), "{run:?}");
    let whole = run.ok();
    // The BLOW5 file holds the reads of the SLOW5 file.
    assert_eq!(whole.lines().count(), 40);
    assert_eq!(sample.map("ref.fa run/a.slow5 run/b run/c.blow5 --threads 1").ok(), whole);
    for count in [2, 7, 23] {
        let parts = (0..count).map(|i| sample.map(&format!("ref.fa run --shard {i}/{count}")).ok());
        assert_eq!(parts.collect::<String>(), whole, "{count} shards");
    }
}

#[test]
fn a_shard_decodes_only_its_own_reads() {
    let sample = Sample::new();
    sample.rewrite("other.blow5", |header| header.record_compression = RecordCompression::Zlib);
    let expected = sample.map("ref.fa other.blow5 --shard 1/2").ok();
    let mut bytes = sample.read("other.blow5");
    bytes[1000..1100].fill(0xff);
    sample.write("other.blow5", bytes);
    assert_eq!(sample.map("ref.fa other.blow5 --shard 1/2").ok(), expected);
    let run = sample.map("ref.fa other.blow5 --shard 0/2");
    assert!(
        run.code == Some(1) && run.stderr.contains("other.blow5: record 1: damaged"),
        "{run:?}"
    );
}

#[test]
fn fasta_as_people_save_it_gives_the_same_rows() {
    let sample = Sample::new();
    let expected = sample.rows();
    let clean = String::from_utf8(sample.read("ref.fa")).unwrap();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(clean.as_bytes()).unwrap();
    let texts = [
        clean.replace('T', "U"),
        clean.to_lowercase(),
        clean.replace('\n', "\r\n"),
        clean.replace(">simulated", "\n>simulated genome, complete"),
        format!("\u{feff}{}", clean.trim_end()),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([gzip.finish().unwrap()]) {
        sample.write("other.fa", bytes);
        let run = sample.map("other.fa reads.blow5");
        assert!(!run.stderr.contains("note"), "{run:?}");
        assert_eq!(run.ok(), expected);
    }
    sample.write("other.fa", format!(">tiny\nACG\n{clean}>gap\n{}\n>empty\n", "N".repeat(99)));
    let run = sample.map("other.fa reads.blow5");
    assert_eq!(run.stderr.matches("note").count(), 1);
    assert!(run.stderr.contains("skipped 3") && run.stderr.contains("tiny"), "{run:?}");
    assert_eq!(run.ok(), expected);
}

#[test]
fn bad_fasta_is_explained() {
    let sample = Sample::new();
    for (text, cause) in [
        ("", "no sequence"),
        ("ACGT\n", "not FASTA"),
        (">a\rACGT\r", "CR alone"),
        (">a\nACG\n", "no contig has"),
        (">a\nACGT\n>protein\nMEEP\n", "line 3: 'E' at base 2 of protein"),
    ] {
        sample.write("bad.fa", text);
        sample.map("bad.fa reads.blow5").fails(1, &["bad.fa", cause]);
    }
}

#[test]
fn a_header_without_a_kit_or_with_another_asks_for_the_pore() {
    let sample = Sample::new();
    sample.rewrite("bare.blow5", |header| header.read_groups[0].attributes.clear());
    sample.map("ref.fa bare.blow5").fails(1, &["bare.blow5", "--pore"]);
    assert_eq!(sample.map("ref.fa bare.blow5 --pore R9").ok(), sample.rows());
    write_reads(&sample.dir().join("r10.blow5"), Pore::R10, sample.reads()).unwrap();
    sample.map("ref.fa reads.blow5 r10.blow5").fails(1, &["r9.4.1", "r10.blow5", "--pore"]);
}

#[test]
fn model_tables_are_read_with_any_header_and_columns() {
    let sample = Sample::new();
    let levels = include_bytes!("../../src/nanopore/models/r9.4.1.i8");
    let table = |tail: &str| -> String {
        let row = |(index, level): (usize, &u8)| {
            let kmer: String =
                (0..6).rev().map(|i| b"ACGT"[index >> (2 * i) & 3] as char).collect();
            format!("{kmer}\t{}{tail}\n", level.cast_signed())
        };
        levels.iter().enumerate().rev().map(row).collect()
    };
    let map = |text: String| {
        sample.write("pore.model", text);
        sample.map("ref.fa reads.blow5 --model pore.model")
    };
    let expected = sample.rows();
    assert_eq!(map(table("")).ok(), expected);
    assert_eq!(map(format!("#k\t6\nkmer\tmean\tstdv\n{}", table("\t1.5\r"))).ok(), expected);
    assert_eq!(map(table("").replace('\t', ",").replace('T', "U")).ok(), expected);
    map("AAAAAA\t1\n".into()).fails(1, &["pore.model", "4095 of 4096"]);
    map(table(",5")).fails(1, &["line 1", "not a finite number"]);
    map("AAAAAA\t\t1.5\n".into()).fails(1, &["line 1", "not a finite number"]);
    map(table("") + "ACG\t1\n").fails(1, &["line 4097", "not as long"]);
}

#[test]
fn bad_read_files_are_named_and_leave_earlier_output_whole() {
    let sample = Sample::new();
    sample.rewrite("reads.slow5", |_| ());
    sample.write_pod5("reads.pod5");
    sample.write("calls.paf", "earlier");
    let fails = |name: &str, cause: &str| {
        sample.map(&format!("ref.fa {name} -o calls.paf")).fails(1, &[name, cause]);
        assert_eq!(sample.read("calls.paf"), b"earlier");
    };
    for format in ["blow5", "slow5", "pod5"] {
        let (bytes, name) = (sample.read(&format!("reads.{format}")), format!("cut.{format}"));
        sample.write(&name, &bytes[..bytes.len() / 2]);
        fails(&name, "truncated");
        sample.write(&name, "");
        fails(&name, "empty");
    }
    sample.write("old.fast5", b"\x89HDF\r\n\x1a\n");
    fails("old.fast5", "slow5tools f2s");
    fails("truth.paf", ".blow5");
    fails("absent.blow5", "No such file");

    let mut bytes = sample.read("reads.pod5");
    let version = pod5lib::POD5_COMPAT_VERSION.as_bytes();
    let footer = bytes.windows(version.len()).rposition(|text| text == version).unwrap();
    bytes[footer..][..version.len()].copy_from_slice(b"0.0.15");
    sample.write("old.pod5", bytes);
    fails("old.pod5", "pod5 update");
}

#[test]
fn damage_to_any_byte_of_a_record_never_panics() {
    let sample = Sample::new();
    let mut read = sample.reads().swap_remove(0);
    read.samples.truncate(40);
    read.samples[20] = 30_000;
    write_reads(&sample.dir().join("reads.blow5"), Pore::R9, [read]).unwrap();
    for signal in [SignalCompression::None, SignalCompression::SvbZd, SignalCompression::ExZd] {
        sample.rewrite("plain.blow5", |header| {
            (header.record_compression, header.signal_compression) =
                (RecordCompression::None, signal);
        });
        let clean = sample.read("plain.blow5");
        let mut refused = 0;
        for (index, flip) in (0..clean.len()).flat_map(|index| [(index, 0x04), (index, 0xff)]) {
            let mut bytes = clean.clone();
            bytes[index] ^= flip;
            sample.write("plain.blow5", bytes);
            let files = ReadFiles::open(&[sample.dir().join("plain.blow5")], Shard::WHOLE);
            refused +=
                usize::from(!files.is_ok_and(|files| files.reads().all(|read| read.is_ok())));
        }
        assert!(refused > 40, "{signal:?}: {refused}");
    }
}

#[test]
fn damaged_files_among_good_ones_cost_only_their_own_reads() {
    let sample = Sample::new();
    fs::create_dir(sample.dir().join("run")).unwrap();
    sample.write_pod5("run/b.pod5");
    let expected = sample.map("ref.fa run").ok();
    let bytes = sample.read("run/b.pod5");
    sample.write("run/a.pod5", &bytes[..bytes.len() / 2]);
    sample.write("run/c.pod5", "");
    sample.map("ref.fa run -o calls.paf").fails(1, &["a.pod5: truncated", "c.pod5: it is empty"]);
    assert_eq!(sample.read("calls.paf"), expected.as_bytes());
}

#[test]
fn a_damaged_pod5_file_prints_no_panic() {
    let sample = Sample::new();
    sample.write("ref.fa", format!(">c\n{}", "ACGGTCATTGCATTAGCCGATAGCTTAGGCTAAC"));
    sample.write_pod5("reads.pod5");
    let clean = sample.read("reads.pod5");
    fs::create_dir(sample.dir().join("run")).unwrap();
    // The tables are at the end.
    for number in 0..200 {
        let mut bytes = clean.clone();
        bytes[clean.len() - 40 - 53 * number] ^= 0x7f;
        sample.write(&format!("run/{number}.pod5"), bytes);
    }
    let run = sample.map("ref.fa run");
    assert!(run.code == Some(1) && !run.stderr.contains("panicked"), "{run:?}");
}

#[test]
fn no_output_replaces_an_input_or_takes_the_name_of_reads() {
    let sample = Sample::new();
    let fasta = sample.read("ref.fa");
    std::os::unix::fs::symlink("ref.fa", sample.dir().join("link.svg")).unwrap();
    for flag in ["-o ref.fa", "--summary ref.fa", "--plot link.svg"] {
        sample.map(&format!("ref.fa reads.blow5 {flag}")).fails(2, &["is an input"]);
    }
    sample.map("ref.fa reads.blow5 -o new.POD5").fails(2, &["new.POD5", "reads"]);
    sample.map("ref.fa reads.blow5 -o x --summary ./x").fails(2, &["two outputs"]);
    assert_eq!(sample.read("ref.fa"), fasta);

    let reads = sample.read("reads.blow5");
    let appended = fs::File::options().append(true).open(sample.dir().join("reads.blow5")).unwrap();
    let run = command(sample.dir()).args(["map", "ref.fa", "."]).stdout(appended).output().unwrap();
    assert!(run.status.code() == Some(2) && sample.read("reads.blow5") == reads, "{run:?}");
}

#[test]
fn extensions_may_be_in_capitals() {
    let sample = Sample::new();
    sample.rewrite("reads.slow5", |_| ());
    for (name, capitals) in [("reads.blow5", "X.BLOW5"), ("reads.slow5", "X.Slow5")] {
        sample.write(capitals, sample.read(name));
        assert_eq!(sample.map(&format!("ref.fa {capitals}")).ok(), sample.rows());
    }
}

#[test]
fn the_summary_adds_up_the_rows_and_the_plot_keeps_names_as_text() {
    let sample = Sample::new();
    let other = String::from_utf8(random_letters(9000, 5)).unwrap();
    sample.write(
        "ref.fa",
        [format!(">=a<b\n{other}\n").into_bytes(), sample.read("ref.fa")].concat(),
    );
    let rows = sample.map("ref.fa reads.blow5 --summary depth.tsv --plot depth.svg").ok();
    let spans = rows.lines().map(|row| row.split('\t').nth(10).unwrap().parse::<usize>().unwrap());
    let bases: usize = spans.sum();
    let expected = format!(
        "contig\tlength\treads\tbases\tmean_depth\n'=a<b\t9000\t0\t0\t0.0000\n\
         simulated\t10000\t16\t{bases}\t{:.4}\n",
        bases as f64 / 1e4
    );
    assert_eq!(String::from_utf8(sample.read("depth.tsv")).unwrap(), expected);
    assert!(bases.abs_diff(16 * 500) < 300);
    assert!(String::from_utf8(sample.read("depth.svg")).unwrap().contains("=a&lt;b"));
}

#[test]
fn an_rna_model_is_read_in_either_direction() {
    let sample = Sample::new();
    let genome = Genome::read(&sample.dir().join("ref.fa")).unwrap();
    let (reads, _) = crate::simulate(&genome, Pore::Rna002, 4, 400);
    write_reads(&sample.dir().join("reads.blow5"), Pore::Rna002, reads).unwrap();
    let expected = sample.rows();
    assert_eq!(expected.matches("simulated").count(), 4);
    for places in [[4, 3, 2, 1, 0], [0, 1, 2, 3, 4]] {
        let row = |(index, level): (usize, &u8)| {
            let kmer: String =
                places.iter().map(|i| b"ACGU"[index >> (2 * i) & 3] as char).collect();
            format!("{kmer}\t{}\n", level.cast_signed())
        };
        let levels = include_bytes!("../../src/nanopore/models/rna002.i8");
        sample.write("pore.model", levels.iter().enumerate().map(row).collect::<String>());
        assert_eq!(sample.map("ref.fa reads.blow5 --model pore.model").ok(), expected);
    }
}

#[test]
fn replay_gives_the_same_rows_on_any_number_of_channels() {
    let sample = Sample::new();
    let replay = |flags: &str| {
        sdtw(sample.dir(), ["replay", "ref.fa", "reads.blow5"].into_iter().chain(flags.split(' ')))
    };
    let run = replay("--channels 32 --plot run.svg");
    for line in ["placed      16 (80.0%)", "foreign     4 (20.0%)", "slowest", "enrichment  1."] {
        assert!(run.stderr.contains(line), "{run:?}");
    }
    let rows = run.ok();
    assert!(rows.lines().all(|row| row.contains("\tsl:i:")) && rows.lines().count() == 20);
    assert_eq!(replay("--channels 3").ok(), rows);
    assert!(String::from_utf8(sample.read("run.svg")).unwrap().contains("placed 80.0%"));
    assert_eq!(
        replay("--channels 20 --chunk 0.05 --max-chunks 1")
            .ok()
            .matches("sl:i:200\tdc:Z:wait")
            .count(),
        20
    );
    replay("--chunk 0").fails(2, &["chunk"]);
}
