use proptest::{collection::vec, prelude::*};
use sdtw::internals::benchmark::{self, Differences};
use sdtw::internals::scalar;
use sdtw::kernels::pid_rollout::{
    Gains, Loop, MAX_DELAY, Outcome, Problem, Settings, best_candidates,
};
use sdtw::timing::Runs;
use sdtw::{Engine, Progress};

use crate::common::{on_each_backend, seeded_runner};
use crate::{folder, json, on_cpu};

on_each_backend!(
    agrees_with_the_definition,
    a_control_acts_after_exactly_its_delay,
    the_first_of_equal_scores_wins,
    a_score_that_is_not_finite_never_wins,
    many_loops_keep_their_order,
);

const PLANT: Loop = Loop { a: 1.0, b: 0.5, y0: 0.0, set_point: 1.0, delay: 0 };

fn proportional(kp: f32) -> Gains {
    Gains { kp, ki: 0.0, kd: 0.0 }
}

fn for_steps(steps: u32) -> Settings {
    Settings { steps, ..Settings::default() }
}

fn best(
    engine: &Engine,
    loops: &[Loop],
    candidates: &[Gains],
    settings: Settings,
) -> Vec<Option<Outcome>> {
    let problem = Problem::new(loops, candidates, settings).unwrap();
    best_candidates(engine, &problem, Runs::ONCE, Progress::NONE).unwrap().0
}

fn agrees_with_the_definition(engine: &Engine) {
    let value = |usual| prop_oneof![20 => usual, 1 => Just(0.0), 1 => -3e37f32..3e37];
    let delay = prop_oneof![3 => 0..20u32, 1 => 0..=MAX_DELAY];
    let plant = (value(0.5f32..1.2), value(-0.1..0.5), value(-2.0..2.0), value(-2.0..2.0), delay)
        .prop_map(|(a, b, y0, set_point, delay)| Loop { a, b, y0, set_point, delay });
    let gains = (value(0.0..3.0), value(0.0..0.4), value(0.0..0.4))
        .prop_map(|(kp, ki, kd)| Gains { kp, ki, kd });
    let settings = (1..300u32, 0.1f32..3.0, 0.5f32..12.0, 0.0f32..0.3, [0f32..9.0, 0.0..1.0])
        .prop_map(|(steps, dt, limit, band, [overshoot_weight, energy_weight])| Settings {
            dt,
            limit,
            band,
            overshoot_weight,
            energy_weight,
            ..for_steps(steps)
        });
    let problems =
        (vec(plant, 1..4), prop_oneof![vec(gains.clone(), 1..4), vec(gains, 1..700)], settings);
    let outcome = seeded_runner(60).run(&problems, |(loops, candidates, settings)| {
        let expected =
            loops.iter().map(|plant| scalar::best_candidate(plant, &candidates, &settings));
        prop_assert_eq!(best(engine, &loops, &candidates, settings), expected.collect::<Vec<_>>());
        Ok(())
    });
    outcome.unwrap();
}

fn a_control_acts_after_exactly_its_delay(engine: &Engine) {
    for delay in [0, 1, 19, 20, 127, 128, MAX_DELAY] {
        // The error stays 1 for `delay` steps; then the first control, 2, takes it to 0.
        let got =
            best(engine, &[Loop { delay, ..PLANT }], &[proportional(2.0)], for_steps(delay + 1));
        let waited = delay as f32;
        assert_eq!(
            got[0].unwrap().figures()[1..],
            [waited, waited, 0.0, waited, 4.0 * waited + 4.0]
        );
    }
}

fn the_first_of_equal_scores_wins(engine: &Engine) {
    let mut candidates = vec![proportional(0.1); 1100];
    for index in [601, 602, 640, 1099] {
        candidates[index] = proportional(1.0);
    }
    assert_eq!(best(engine, &[PLANT], &candidates, for_steps(20))[0].unwrap().candidate, 601);
}

fn a_score_that_is_not_finite_never_wins(engine: &Engine) {
    // Only the last candidate holds the first loop; the second runs away whatever the control.
    let unstable = Loop { a: 2.0, b: 1.0, y0: 1.0, set_point: 0.0, delay: 0 };
    let mut candidates = vec![proportional(0.0); 600];
    candidates[599] = proportional(2.0);
    let loops = [unstable, Loop { b: 0.0, ..unstable }];
    let got = best(engine, &loops, &candidates, for_steps(200));
    assert_eq!((got[0].unwrap().candidate, got[1]), (599, None));
}

fn many_loops_keep_their_order(engine: &Engine) {
    let loops: Vec<Loop> =
        (0..33_000).map(|index| Loop { set_point: index as f32, b: 0.0, ..PLANT }).collect();
    let got = best(engine, &loops, &[proportional(1.0)], for_steps(1));
    assert!(got.iter().zip(&loops).all(|(got, plant)| got.unwrap().iae == plant.set_point));
}

#[test]
fn the_benchmark_sees_a_difference() {
    let loops = benchmark::loops(1, true);
    let found = best(&Engine::cpu(), &loops, &benchmark::candidates(9), for_steps(50))[0].unwrap();
    let other = Outcome { candidate: found.candidate + 1, ise: 2.0 * found.ise, ..found };
    let differences = Differences::of([
        (Some(found), Some(found)),
        (Some(other), Some(found)),
        (None, Some(found)),
    ]);
    assert_eq!((differences.best_idx_diff_count, differences.max_quality_rel_err), (2, 1.0));
    assert_eq!(differences.max_abs_err, f64::from(found.ise));
}

#[test]
fn the_benchmark_reports_each_size() {
    let line = "pid-rollout --model fopdt --batch 5 --steps 40 --candidate-counts 1,70 --runs 1";
    let report = json(&on_cpu(".", &format!("{line} --json")).ok());
    let size = &report["sizes"][1];
    assert_eq!((&size["candidates"], &size["checked_loops"]), (&70.into(), &5.into()));
    assert_eq!((&size["max_abs_err"], &size["best_idx_diff_count"]), (&0.0.into(), &0.into()));
    assert_eq!(on_cpu(".", line).ok().lines().count(), 4);
}

const CANDIDATES: (&str, &str) = ("candidates.csv", "kp,ki,kd\n0.5,0,0\n2,0,0\n");
const TUNE: &str = "pid-rollout --loops loops.csv --candidates candidates.csv";

#[test]
fn files_give_one_row_for_each_loop() {
    let loops = "sp,name,y0,delay,b,a\n1,steady,0,0,0.5,1\n1,runaway,1,3,0,1e30\n";
    let dir = folder(&[("loops.csv", loops), CANDIDATES]);
    let run = on_cpu(&dir, &format!("{TUNE} --model fopdt --energy-weight 0.25"));
    assert!(run.stderr.contains("loop 1"), "{run:?}");
    assert_eq!(
        run.ok().replace('\t', " "),
        "loop best kp ki kd score iae ise overshoot settling energy\n\
         0 1 2 0 0 1 0 0 0 0 4\n\
         1 NA NA NA NA NA NA NA NA NA NA\n"
    );
    let report = json(&on_cpu(&dir, &format!("{TUNE} --model fopdt --json")).ok());
    assert_eq!((&report["loops"][0]["best"], &report["loops"][0]["kp"]), (&1.into(), &2.0.into()));
    assert!(report["loops"][1]["best"].is_null());

    on_cpu(&dir, TUNE).fails(1, &["loops.csv", "row 2", "--model fopdt"]);
    assert!(!on_cpu(&dir, &format!("{TUNE} --model ipdt")).ok().contains("NA"));
}

#[test]
fn bad_input_is_refused() {
    for (loops, flags, code, cause) in [
        ("b,delay,y0,sp\n1,-1,0,1\n", "", 1, "delay must be a whole number of steps from 0 to 255"),
        ("b,delay,y0,sp\n1,256,0,1\n", "", 1, "not 256"),
        ("b,delay,y0,sp\n1,1.5,0,1\n", "", 1, "not 1.5"),
        ("b,y0,sp\n1,0,1\n", "", 1, "no column \"delay\""),
        ("b,delay,y0,sp\n1,1,0,1\n", " --model fopdt", 1, "no column \"a\""),
        ("b,delay,y0,sp\nNaN,1,0,1\n", "", 1, "loops.csv"),
        ("b,delay,y0,sp\n", "", 1, "loops.csv"),
        ("", " --dt 0", 2, "dt must be"),
        ("", " --steps 0", 2, "steps must be"),
        ("", " --overshoot-weight -1", 2, "overshoot weight"),
    ] {
        let dir = folder(&[("loops.csv", loops), CANDIDATES]);
        on_cpu(&dir, &format!("{TUNE}{flags}")).fails(code, &[cause]);
    }
    let late = [Loop { delay: MAX_DELAY + 1, ..PLANT }];
    assert!(Problem::new(&late, &[proportional(1.0)], Settings::default()).is_err());
}
