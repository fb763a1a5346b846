use std::fs;

use proptest::prelude::*;
use sdtw::internals::scalar;
use sdtw::kernels::matmul::{Shape, multiply, random_factors, validate};
use sdtw::timing::Runs;
use sdtw::{Engine, EngineOptions};

use crate::common::{on_each_backend, seeded_runner};
use crate::{folder, json, on_cpu};

on_each_backend!(agrees_with_the_definition, validation_needs_both_errors_or_nan);

fn agrees_with_the_definition(engine: &Engine) {
    let shapes = prop_oneof![
        (1..150usize, 1..150usize, 1..150usize),
        (1..150usize, 1..40usize, 1..40usize).prop_map(|(m, n, k)| (m, 4 * n, 4 * k)),
        (1..9usize, 1..9usize, 1000..9000usize),
    ];
    let outcome = seeded_runner(40).run(&(shapes, any::<u64>()), |((m, n, k), seed)| {
        let shape = Shape::new(m, n, k).unwrap();
        let [a, b] = random_factors(engine, shape, seed).unwrap();
        let (c, _) = multiply(engine, shape, &a, &b, Runs::ONCE).unwrap();
        prop_assert_eq!(c.len(), m * n);
        // Each of k roundings is within an epsilon of sums near √k / 12, and they add up at random.
        let tolerance = 2.0 * k as f64 * f64::from(f32::EPSILON);
        for (got, expected) in c.into_iter().zip(scalar::multiply(&a, &b, n)) {
            prop_assert!((f64::from(got) - expected).abs() <= tolerance, "{got}, not {expected}");
        }
        Ok(())
    });
    outcome.unwrap();
}

fn validation_needs_both_errors_or_nan(engine: &Engine) {
    let shape = Shape::new(40, 2, 1).unwrap();
    let (a, b) = ([1.0; 40], [1000.0, 0.001]);
    let mut c = [[1000.9, 0.0019]; 40].concat();
    assert_eq!(validate(engine, shape, &a, &b, &c).unwrap().wrong_count, 0);

    (c[3], c[4]) = (f32::NAN, 1001.1);
    c[50..].fill(0.0021);
    let found = validate(engine, shape, &a, &b, &c).unwrap();
    let places: Vec<_> = found.wrong.iter().map(|wrong| (wrong.row, wrong.column)).collect();
    assert_eq!((found.wrong_count, places.len()), (32, 10));
    assert_eq!(places[..3], [(1, 1), (2, 0), (25, 0)]);
}

#[test]
fn every_thread_count_gives_the_same_bytes() {
    let shape = Shape::new(131, 203, 600).unwrap();
    let product = |threads| {
        let options = EngineOptions {
            backend: sdtw::Backend::Cpu,
            threads: Some(threads),
            ..Default::default()
        };
        let engine = Engine::open(&options).unwrap();
        let [a, b] = random_factors(&engine, shape, 7).unwrap();
        multiply(&engine, shape, &a, &b, Runs::ONCE).unwrap().0
    };
    let alone = product(1);
    assert!([2, 3, 8].into_iter().all(|threads| product(threads) == alone));
}

#[test]
fn the_command_reports_speed_and_ends_with_the_verdict() {
    let text = on_cpu(".", "matmul 3 4 5 --validate --print --runs 3").ok();
    assert!(text.contains("GFLOP/s") && text.ends_with("Result: VALID\n"), "{text}");
    assert_eq!(text.lines().filter(|line| line.starts_with("  ")).count(), 3 + 5 + 3);

    let report = json(&on_cpu(".", "matmul 3 4 5 --validate --json").ok());
    assert_eq!(report["valid"], true);
    let [gflops, seconds] = ["gflops", "kernel_s"].map(|field| report[field].as_f64().unwrap());
    assert!((gflops * 1e9 * seconds - 120.0).abs() < 1e-6, "{report}");
}

#[test]
fn files_are_multiplied() {
    let dir = folder(&[("a.csv", "1,2,3\n4,5,6\n"), ("b.raw", "3 1\n1\n0.5\n-1\n")]);
    for sizes in ["", " 2 1 3"] {
        on_cpu(&dir, &format!("matmul{sizes} --a a.csv --b b.raw -o c.raw")).ok();
        assert_eq!(fs::read_to_string(dir.path().join("c.raw")).unwrap(), "2 1\n-1\n0.5\n");
    }
    assert_eq!(on_cpu(&dir, "matmul --a a.csv --b b.raw -o -").ok(), "2 1\n-1\n0.5\n");
    on_cpu(&dir, "matmul --a a.csv --b a.csv").fails(1, &["a.csv is 2 × 3", "do not multiply"]);
    on_cpu(&dir, "matmul 2 3 1 --a a.csv --b b.raw").fails(1, &["b.raw is 3 × 1", "M N K"]);
}

#[test]
fn a_wrong_or_overflowing_product_fails_and_is_not_written() {
    let dir = folder(&[
        ("cancels.raw", "1 3\n1e8 1 -1e8\n"),
        ("ones.raw", "3 1\n1\n1\n1\n"),
        ("huge.raw", "1 1\n1e30\n"),
        ("c.raw", "earlier"),
    ]);
    let run = on_cpu(&dir, "matmul --a cancels.raw --b ones.raw --validate -o c.raw");
    assert!(run.stdout.contains("C[0][0] is 0, expected 1.0\n"), "{run:?}");
    assert!(run.stdout.ends_with("Result: INVALID\n"), "{run:?}");
    run.fails(1, &[]);
    on_cpu(&dir, "matmul --a huge.raw --b huge.raw -o c.raw").fails(1, &["C[0][0] overflows"]);
    assert_eq!(fs::read_to_string(dir.path().join("c.raw")).unwrap(), "earlier");
}

#[test]
fn bad_sizes_are_refused() {
    on_cpu(".", "matmul 4 0 4").fails(2, &["N must be"]);
    on_cpu(".", "matmul 4 4").fails(2, &["<K>"]);
    on_cpu(".", "matmul 4 4 99999999999").fails(2, &["K must be"]);
    on_cpu(".", "matmul 900000000 900000000 1").fails(1, &["too large", "memory"]);
}
