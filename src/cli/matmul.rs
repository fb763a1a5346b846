//! `sdtw matmul`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Engine;
use crate::io::{Matrix, display_name, read_matrix, write_matrix};
use crate::kernels::matmul::{Shape, Validation, multiply, random_factors, validate};
use crate::timing::Timing;
use anyhow::bail;
use serde::Serialize;

use super::bench::{BenchArgs, Report, describe, float};
use super::common::{EngineArgs, Reported, print_note, usage_error};
use super::input::{InputArgs, protect_inputs};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// The rows of A and of C; files need no sizes
    #[arg(required_unless_present = "a", requires = "k")]
    m: Option<usize>,
    /// The columns of B and of C
    #[arg(required_unless_present = "a")]
    n: Option<usize>,
    /// The columns of A and the rows of B
    #[arg(required_unless_present = "a")]
    k: Option<usize>,
    /// Read A from a file instead of drawing it at random
    #[arg(long, value_name = "F", requires = "b")]
    a: Option<PathBuf>,
    /// Read B from a file
    #[arg(long, value_name = "F", requires = "a")]
    b: Option<PathBuf>,
    /// Write C: .raw, .npy, .csv, .tsv, .txt or .bin; - is standard output, in place of the report
    #[arg(short, long, value_name = "F")]
    output: Option<PathBuf>,
    /// Seed of the random A and B
    #[arg(long, value_name = "S", default_value_t = 0, conflicts_with = "a")]
    seed: u64,
    /// Compare C with a product that the CPU makes another way; exit 1 if they differ
    #[arg(long)]
    validate: bool,
    /// Show A, B and C
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    bench: BenchArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

#[derive(Serialize)]
struct Product<'a> {
    #[serde(flatten)]
    shape: Shape,
    #[serde(flatten)]
    timing: Timing,
    gflops: f64,
    #[serde(flatten)]
    matrices: Option<Matrices<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    valid: Option<bool>,
    #[serde(flatten)]
    validation: Option<Validation>,
}

#[derive(Serialize)]
struct Matrices<'a> {
    a: Vec<&'a [f32]>,
    b: Vec<&'a [f32]>,
    c: Vec<&'a [f32]>,
}

impl Report for Product<'_> {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", self.shape)?;
        if let Some(Matrices { a, b, c }) = &self.matrices {
            for (name, rows) in [("A", a), ("B", b), ("C", c)] {
                writeln!(out, "{name} =")?;
                for row in rows {
                    let cells: Vec<String> = row.iter().copied().map(float).collect();
                    writeln!(out, "  {}", cells.join(" "))?;
                }
            }
        }
        writeln!(out, "Time: {}", describe(&self.timing))?;
        writeln!(out, "Speed: {:.1} GFLOP/s in the kernel", self.gflops)?;
        let Some(Validation { wrong_count, wrong, .. }) = &self.validation else { return Ok(()) };
        for element in wrong {
            let (row, column, got) = (element.row, element.column, float(element.got));
            writeln!(out, "C[{row}][{column}] is {got}, expected {:?}", element.expected)?;
        }
        if *wrong_count == 0 {
            return writeln!(out, "Result: VALID");
        }
        writeln!(out, "Wrong elements: {wrong_count}\nResult: INVALID")
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if args.writes_to_stdout() && (args.bench.json || args.print || args.validate) {
        return Err(usage_error("-o - leaves no place for --json, --print or --validate"));
    }
    let sizes = args.m.zip(args.n).zip(args.k);
    let given = sizes.map(|((m, n), k)| Shape::new(m, n, k)).transpose().map_err(usage_error)?;
    args.engine.limit_threads();
    if let (Some(a), Some(b)) = (&args.a, &args.b) {
        protect_inputs(args.output.as_deref(), [a, b])?;
        let (shape, [a, b]) = read_factors([a, b], &args.input, given)?;
        let engine = args.engine.open(Some(shape.core_seconds()))?;
        return multiply_and_report(&args, &engine, shape, a.values(), b.values());
    }
    let shape = given.expect("clap requires sizes or files");
    // Random factors make this a benchmark, which should time the GPU however small it is.
    let engine = args.engine.open(None)?;
    let [a, b] = random_factors(&engine, shape, args.seed)?;
    multiply_and_report(&args, &engine, shape, &a, &b)
}

impl Args {
    fn writes_to_stdout(&self) -> bool {
        self.output.as_ref().is_some_and(|path| path == Path::new("-"))
    }
}

fn read_factors(
    paths: [&Path; 2],
    input: &InputArgs,
    given: Option<Shape>,
) -> anyhow::Result<(Shape, [Matrix; 2])> {
    if paths == ["-"; 2].map(Path::new) {
        return Err(usage_error("only one of --a and --b can be standard input"));
    }
    let (a, b) =
        (read_matrix(paths[0], &input.options())?, read_matrix(paths[1], &input.options())?);
    a.notes.iter().chain(&b.notes).for_each(print_note);
    let [a_name, b_name] = paths.map(|path| display_name(path).display());
    let found =
        format!("{a_name} is {} × {} and {b_name} is {} × {}", a.rows, a.cols, b.rows, b.cols);
    if a.cols != b.rows {
        bail!("{found}, which do not multiply: A needs as many columns as B has rows");
    }
    let shape = Shape::new(a.rows, b.cols, a.cols)?;
    if let Some(given) = given.filter(|&given| given != shape) {
        bail!("{found}, but M N K ask for {given}");
    }
    Ok((shape, [a, b]))
}

fn multiply_and_report(
    args: &Args,
    engine: &Engine,
    shape: Shape,
    a: &[f32],
    b: &[f32],
) -> anyhow::Result<()> {
    let [m, n, k] = shape.sizes();
    let runs = if args.writes_to_stdout() { args.bench.runs_if_timed() } else { args.bench.runs() };
    let (c, timing) = multiply(engine, shape, a, b, runs)?;
    let validation = args.validate.then(|| validate(engine, shape, a, b, &c)).transpose()?;
    let valid = validation.as_ref().map(|found| found.wrong_count == 0);
    if valid != Some(false) {
        if let Some(at) = c.iter().position(|value| !value.is_finite()) {
            bail!("C[{}][{}] overflows float32; scale A or B down", at / n, at % n);
        }
        if let Some(path) = &args.output {
            write_matrix(path, m, n, &c)?;
        }
    }
    if args.writes_to_stdout() {
        args.bench.note_timing(&timing);
        return Ok(());
    }
    let matrices = args.print.then(|| Matrices {
        a: a.chunks(k).collect(),
        b: b.chunks(n).collect(),
        c: c.chunks(n).collect(),
    });
    let gflops = shape.operations() / timing.kernel_s / 1e9;
    args.bench.print(engine, &Product { shape, timing, gflops, matrices, valid, validation })?;
    if valid == Some(false) { Err(Reported.into()) } else { Ok(()) }
}
