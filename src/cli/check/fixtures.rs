//! Fixture folders: inputs, and the output that is expected from them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::io::{ReadOptions, read_finite, read_matrix, write_matrix};
use crate::kernels::matrix::{Matrix, MatrixOptions, matrix};
use crate::kernels::{Verdict, normalize::normalize};
use crate::{Engine, Error, Progress, Result, SearchOptions, Searcher, Signals};

use super::precision::Precision;
use crate::cli::common::note;

const QUERY: &str = "query.raw";
const REFERENCE: &str = "reference.raw";
const INPUT: &str = "input.raw";

/// The most that one float32 rounding changes a value, relative to it.
const ROUNDING: f64 = f32::EPSILON as f64 / 2.0;

/// The file of expected values for each kind of test, and how that test runs.
type Kind = (&'static str, fn(&Engine, &Path) -> Result<Attempt>);
const KINDS: [Kind; 3] = [
    ("output_dtw.raw", global),
    ("output_sdtw.raw", subsequence),
    ("output_normalized.raw", normalizer),
];

struct Attempt {
    table: Matrix,
    /// How far float32 may take the value at a row and column from the exact one.
    rounding: Box<dyn Fn(usize, usize, f64) -> f64>,
}

/// The fixture folders in `dir`, with numbers in their order; `dir` itself if it is one.
pub fn find(dir: &Path) -> Result<Vec<PathBuf>> {
    // A folder that lacks some of its files counts, and fails.
    let is_fixture = |folder: &Path| {
        let mut files = KINDS.iter().map(|kind| kind.0).chain([QUERY, REFERENCE, INPUT]);
        files.any(|file| folder.join(file).try_exists().unwrap_or(true))
    };
    let mut folders = Vec::new();
    for entry in fs::read_dir(dir).map_err(Error::io(dir))? {
        let path = entry.map_err(Error::io(dir))?.path();
        if path.is_dir() && is_fixture(&path) {
            folders.push(path);
        }
    }
    folders.sort_by_key(|folder| (folder.as_os_str().len(), folder.clone()));
    if KINDS.iter().any(|kind| dir.join(kind.0).exists()) {
        folders.insert(0, dir.to_owned());
    }
    if folders.is_empty() {
        let cause = "there is no fixture here; one is a folder with files such as query.raw, \
                     reference.raw and output_dtw.raw";
        return Err(Error::in_file(dir, cause));
    }
    Ok(folders)
}

/// Runs every test that `folder` has expected values for.
pub fn run(engine: &Engine, folder: &Path) -> Result<Verdict> {
    let kinds: Vec<&Kind> = KINDS.iter().filter(|kind| folder.join(kind.0).exists()).collect();
    if kinds.is_empty() {
        return Ok(Verdict::Failed(format!(
            "it has none of {}",
            KINDS.map(|kind| kind.0).join(", ")
        )));
    }
    for (index, (expected, test)) in kinds.into_iter().enumerate() {
        let attempt = test(engine, folder)?;
        let name =
            if index == 0 { "attempt.raw".into() } else { expected.replace("output", "attempt") };
        let Matrix { rows, columns, values, .. } = &attempt.table;
        // Fixtures in a read-only folder can still be judged.
        if let Err(error) = write_matrix(&folder.join(name), *rows, *columns, values) {
            note(format_args!("note: the attempt was not saved: {error}"));
        }
        if let Some(difference) = first_difference(&attempt, &folder.join(expected))? {
            return Ok(Verdict::Failed(format!("{expected} {difference}")));
        }
    }
    Ok(Verdict::Passed)
}

fn first_difference(attempt: &Attempt, path: &Path) -> Result<Option<String>> {
    let (expected, precision) =
        (read_matrix(path, &ReadOptions::default())?, Precision::of_file(path)?);
    let Matrix { rows, columns, values, .. } = &attempt.table;
    let is_vector = |rows, columns| rows == 1 || columns == 1;
    let are_like_vectors = is_vector(*rows, *columns)
        && is_vector(expected.rows, expected.cols)
        && values.len() == expected.values().len();
    if (expected.rows, expected.cols) != (*rows, *columns) && !are_like_vectors {
        let (expected_rows, expected_columns) = (expected.rows, expected.cols);
        return Ok(Some(format!(
            "is {expected_rows} × {expected_columns}, but the result is {rows} × {columns}"
        )));
    }
    let mut cells = values.iter().zip(expected.values()).enumerate();
    Ok(cells.find_map(|(at, (&got, &expected))| {
        let (row, column, exact) = (at / columns, at % columns, f64::from(expected));
        let allowed =
            precision.written_rounding(exact) + (attempt.rounding)(row, column, got.into());
        // Written so that NaN differs.
        let is_close = (f64::from(got) - exact).abs() <= allowed;
        (!is_close).then(|| {
            format!("has {expected:?} at row {row}, column {column}, but the result is {got:?}")
        })
    }))
}

/// The signals of a file, and for each the most that rounding to float32 moved a sample.
fn input(folder: &Path, file: &str) -> Result<(Signals<'static>, Vec<f64>)> {
    let path = folder.join(file);
    let signals = read_finite(&path)?;
    let mut rounding = Precision::of_file(&path)?.input_rounding.into_iter();
    let errors = signals
        .iter()
        .map(|signal| rounding.by_ref().take(signal.len()).fold(0.0, f64::max))
        .collect();
    Ok((signals, errors))
}

/// Bounds the error of a sum of `cells` squared differences, each of them off by `input_error`.
fn cost_rounding(cost: f64, cells: usize, input_error: f64) -> f64 {
    // One rounding for each addition, two for the squared difference, one for the expected value.
    let arithmetic = (cells + 3) as f64 * ROUNDING * cost;
    let drift = (cells as f64).sqrt() * input_error;
    arithmetic + drift * (2.0 * cost.sqrt() + drift)
}

fn global(engine: &Engine, folder: &Path) -> Result<Attempt> {
    let (query, query_errors) = input(folder, QUERY)?;
    let (reference, reference_errors) = input(folder, REFERENCE)?;
    let table = matrix(engine, &query, &reference, &MatrixOptions::default(), Progress::NONE)?;
    let rounding = move |row, column, cost| {
        cost_rounding(cost, row + column + 1, query_errors[0] + reference_errors[0])
    };
    Ok(Attempt { table, rounding: Box::new(rounding) })
}

fn subsequence(engine: &Engine, folder: &Path) -> Result<Attempt> {
    let (queries, query_errors) = input(folder, QUERY)?;
    let (reference, reference_errors) = input(folder, REFERENCE)?;
    let matches = Searcher::new(engine, reference)?.search(
        &queries,
        &SearchOptions::default(),
        Progress::NONE,
    )?;
    let values = matches.iter().flat_map(|best| [best.start as f32, best.end as f32, best.cost]);
    let table = Matrix { rows: matches.len(), columns: 3, values: values.collect(), unit: 1.0 };
    let rounding = move |row: usize, column, cost| {
        let best = &matches[row];
        let cells = queries.get(best.query).len() + best.end - best.start;
        let input_error = query_errors[best.query] + reference_errors[0];
        if column == 2 { cost_rounding(cost, cells, input_error) } else { 0.0 }
    };
    Ok(Attempt { table, rounding: Box::new(rounding) })
}

fn normalizer(engine: &Engine, folder: &Path) -> Result<Attempt> {
    let (signals, input_errors) = input(folder, INPUT)?;
    let (normalized, moments) = normalize(engine, &signals)?;
    let (rows, columns) = (signals.count(), signals.get(0).len());
    let table = Matrix { rows, columns, values: normalized.samples().to_vec(), unit: 1.0 };
    let rounding = move |row: usize, _, value: f64| {
        // An error in the input moves the sample, the mean and sigma.
        let sigma = moments[row].sigma;
        let moved = if sigma > 0.0 { input_errors[row] / sigma } else { 0.0 };
        (2.0 + value.abs()) * (moved + 2.0 * ROUNDING)
    };
    Ok(Attempt { table, rounding: Box::new(rounding) })
}
