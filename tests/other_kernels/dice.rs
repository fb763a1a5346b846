use proptest::prelude::*;
use sdtw::internals::scalar;
use sdtw::kernels::dice::{Roll, probability};
use sdtw::timing::Runs;
use sdtw::{Engine, Progress};

use crate::common::{on_each_backend, seeded_runner};
use crate::{json, on_cpu};

on_each_backend!(agrees_with_the_definition, tails_keep_their_accuracy);

fn chance(engine: &Engine, roll: &Roll) -> f64 {
    probability(engine, roll, Runs::ONCE, Progress::NONE).unwrap().0
}

#[track_caller]
fn assert_close(got: f64, expected: f64) {
    assert!((got - expected).abs() <= 1e-12 * expected, "{got:e}, not {expected:e}");
}

fn agrees_with_the_definition(engine: &Engine) {
    let sizes = prop_oneof![(1..20usize, 1..20usize), (1..6usize, 14..300usize)];
    let rolls = sizes.prop_flat_map(|(dice, sides)| {
        (1..=sides, -1..=(dice * sides + 1) as i64)
            .prop_map(move |(seen, sum)| Roll::new(dice, sides, seen, sum).unwrap())
    });
    let outcome = seeded_runner(100).run(&rolls, |roll| {
        let got = chance(engine, &roll);
        assert_close(got, scalar::probability(&roll));
        prop_assert_eq!(got, chance(&Engine::cpu(), &roll));
        prop_assert_eq!(got > 0.0, roll.is_possible());
        Ok(())
    });
    outcome.unwrap();
}

fn tails_keep_their_accuracy(engine: &Engine) {
    // From `exact_dice` in scripts/check_kernels.py.
    for (dice, sides, seen, sum, expected) in [
        (50, 50, 1, 1234, 0.6065038966315277),
        (50, 30, 1, 1300, 2.5399419266958173e-23),
        (100, 100, 37, 5050, 0.48982360644831696),
        (100, 100, 37, 9900, 4.493242602639278e-165),
        (100, 100, 100, 10000, 1.5773675300856056e-200),
        (151, 100, 1, 15000, 2.9203494359289905e-298),
        (3001, 6, 6, 13800, 3.3275825270501023e-285),
    ] {
        assert_close(chance(engine, &Roll::new(dice, sides, seen, sum).unwrap()), expected);
    }
}

#[test]
fn long_rows_are_shared_between_threads() {
    // The other die has 10,001 faces that suffice, and 2 · 50,000 - 1 rolls show a 7.
    let roll = Roll::new(2, 50_000, 7, 40_007).unwrap();
    assert_eq!(chance(&Engine::cpu(), &roll), 2.0 * 10_001.0 / 99_999.0);
}

#[test]
fn the_command_prints_the_probability_alone() {
    for (arguments, answer) in [
        ("2 6 6 12", "0.09090909090909091"),
        ("2 3 2 4", "0.6"),
        ("1 9 3 3", "1"),
        ("1 9 3 4", "0"),
        ("4 6 2 -5", "1"),
    ] {
        assert_eq!(on_cpu(".", &format!("dice {arguments}")).ok(), format!("{answer}\n"));
    }
    let report = json(&on_cpu(".", "dice 2 3 2 4 --json --runs 3").ok());
    assert_eq!((&report["probability"], &report["runs"]), (&0.6.into(), &3.into()));
}

#[test]
fn a_probability_below_float64_is_not_passed_off_as_impossible() {
    let run = on_cpu(".", "dice 500 6 6 3000");
    assert!(run.stderr.contains("above 0"), "{run:?}");
    assert_eq!(run.ok(), "0\n");
}

#[test]
fn bad_arguments_are_refused() {
    for (arguments, cause) in [
        ("2 6 7 3", "V must be"),
        ("2 6 0 3", "V must be"),
        ("0 6 1 3", "N_DICE must be"),
        ("2 0 1 3", "MAX_SIDE must be"),
        ("-2 6 1 3", "N_DICE"),
        ("1000000 18446744073709551615 1 3", "at most 1000000000"),
    ] {
        on_cpu(".", &format!("dice {arguments}")).fails(2, &[cause]);
    }
}
