//! The GPU layer. `cargo test` skips these; `.ci/steps/3*` run them.

mod common;

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use common::Run;
use libloading::Library;
use sdtw::internals::{Gpu, Vendor};

const SDTW: &str = env!("CARGO_BIN_EXE_sdtw");

/// The binary against the stand-in for ROCm.
mod stand_in {
    use super::*;

    const WITH_STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with-stand-in");
    const NORMALIZE: &str = "normalize in.raw -o out.raw --backend hip";

    /// A folder with the input of `NORMALIZE`.
    fn scratch() -> tempfile::TempDir {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("in.raw"), "2\n1 3\n").unwrap();
        dir
    }

    /// `variables` are set after the script's own.
    fn command(dir: &Path, wave: &str, variables: &[&str], args: &str) -> Command {
        let mut command = Command::new(WITH_STAND_IN);
        command
            .current_dir(dir)
            .args([wave, "env"])
            .args(variables)
            .arg(SDTW)
            .args(args.split(' '));
        command
    }

    fn run(dir: &Path, variables: &[&str], args: &str) -> Run {
        Run::of(&mut command(dir, "64", variables, args))
    }

    fn assert_normalizes(dir: &Path, variables: &[&str]) -> Run {
        let _ = fs::remove_file(dir.join("out.raw"));
        let run = run(dir, variables, NORMALIZE);
        let written = fs::read_to_string(dir.join("out.raw")).unwrap_or_default();
        let values = written.lines().skip(1).flat_map(str::split_whitespace);
        let values: Vec<f32> = values.map(|value| value.parse().unwrap()).collect();
        assert_eq!(values, [-1.0, 1.0], "{run:?}");
        run
    }

    /// Checks `kernel` on sources that the sed script `edit` has changed.
    fn check_edited(wave: &str, kernel: &str, edit: &str) -> Run {
        let args = format!("check --backend hip --kernel {kernel}");
        Run::of(command(Path::new("."), wave, &[], &args).env("SDTW_STAND_IN_EDIT", edit))
    }

    #[track_caller]
    fn assert_caught(kernel: &str, edit: &str, report: &str) {
        let run = check_edited("64", kernel, edit);
        assert!(run.code == Some(1) && run.stdout.contains(report), "{run:?}");
    }

    #[test]
    #[ignore = "needs clang"]
    fn catches_a_32_lane_assumption() {
        let edit = "s/return threadIdx.x % WAVE;/return threadIdx.x % 32;/";
        check_edited("32", "pairs", edit).ok();
        assert_caught("pairs", edit, "Failed pairs");
        assert_caught("sdtw", edit, "Failed sdtw");
    }

    #[test]
    #[ignore = "needs clang"]
    fn runs_the_padded_sweeps_that_only_nvidia_is_given() {
        check_edited("32", "sdtw", "s/#define PADS 0/#define PADS 1/").ok();
    }

    #[test]
    #[ignore = "needs clang"]
    fn catches_a_missing_barrier() {
        let race = "with no barrier between";
        assert_caught("normalize", r"s/__syncthreads\(\);/;/", race);
        assert_caught("sdtw", r"s/__builtin_amdgcn_wave_barrier\(\);//", race);
    }

    #[test]
    #[ignore = "needs clang"]
    fn catches_an_overrun_too_much_shared_memory_and_a_deadlock() {
        for (edit, report) in [
            (r"s/blockIdx\.x/(blockIdx.x + 1)/g", "out of bounds"),
            (
                r"s/__syncthreads\(\);/{ __shared__ volatile char x[65537]; x[0] = 0; }/",
                "a block has 65536",
            ),
            (r"s/__syncthreads\(\);/for (;;) pause_wave();/", "deadlock"),
        ] {
            assert_caught("normalize", edit, report);
        }
    }

    #[test]
    #[ignore = "needs clang"]
    fn any_failed_allocation_or_launch_is_an_error_that_keeps_earlier_output() {
        let dir = scratch();
        let (dir, output) = (dir.path(), dir.path().join("out.tsv"));
        let search = "search in.raw in.raw --normalize --path -o out.tsv --backend hip";
        run(dir, &[], search).ok();
        let result = fs::read(&output).unwrap();
        for (setting, message) in [("ALLOCATION", "cannot allocate"), ("LAUNCH", "cannot launch")] {
            fs::write(&output, "earlier").unwrap();
            for nth in 1.. {
                let run = run(dir, &[&format!("SDTW_STAND_IN_FAIL_{setting}={nth}")], search);
                if nth > 1 && run.code == Some(0) {
                    break;
                }
                run.fails(1, &[message]);
                assert_eq!(fs::read(&output).unwrap(), b"earlier");
            }
            assert_eq!(fs::read(&output).unwrap(), result);
        }
    }

    #[test]
    #[ignore = "needs clang"]
    fn devices_are_described_under_rocm_5_and_6() {
        let settings = ["SDTW_STAND_IN_DEVICES=2", "SDTW_STAND_IN_COMPUTE_UNITS=110"];
        for rocm in ["5", "6"] {
            let mut devices = command(Path::new("."), "64", &settings, "devices");
            let listing = Run::of(devices.env("SDTW_STAND_IN_ROCM", rocm)).ok();
            let second =
                "1: CPU stand-in 1, for tests only, gfx90a, 110 compute units, waves of 64, 4.3 GB";
            assert!(
                listing.contains(&format!("HIP {rocm}.0")) && listing.contains(second),
                "{listing}"
            );
        }
        let radeon = Run::of(&mut command(Path::new("."), "32", &[], "devices")).ok();
        assert!(radeon.contains("gfx1100, 4 work-group processors"), "{radeon}");
    }

    #[test]
    #[ignore = "needs clang"]
    fn a_device_is_chosen_by_its_number() {
        let (dir, two) = (scratch(), ["SDTW_STAND_IN_DEVICES=2"]);
        let second = run(dir.path(), &two, &format!("{NORMALIZE} --device 1"));
        second.fails(0, &["hip (CPU stand-in 1"]);
        let third = run(dir.path(), &two, &format!("{NORMALIZE} --device 2"));
        third.fails(1, &["there is no device 2, only 0 to 1"]);
    }

    /// What `auto` says that it takes, and what a large job then runs on.
    #[track_caller]
    fn assert_auto_takes(variables: &[&str], threads: usize, listed: &str, backend: &str) {
        let threads = format!("RAYON_NUM_THREADS={threads}");
        let (dir, variables) = (scratch(), [&[&*threads], variables].concat());
        let listing = run(dir.path(), &variables, "devices").ok();
        assert!(listing.contains(&format!("auto: {listed}")), "{listing}");
        fs::write(dir.path().join("input.raw"), "2\n1 3\n").unwrap();
        fs::write(dir.path().join("output_normalized.raw"), "2\n-1 1\n").unwrap();
        run(dir.path(), &variables, "check .").fails(0, &[&format!("back end: {backend}")]);
    }

    #[test]
    #[ignore = "needs clang"]
    fn auto_takes_the_largest_device_unless_the_cpu_is_faster() {
        let integrated = "SDTW_STAND_IN_COMPUTE_UNITS=2";
        let beside_a_card =
            [integrated, "SDTW_STAND_IN_DEVICES=3", "SDTW_STAND_IN_COMPUTE_UNITS_1=60"];
        assert_auto_takes(&beside_a_card, 16, "CPU stand-in 1", "hip (CPU stand-in 1");
        assert_auto_takes(&[integrated], 16, "the CPU, as no GPU is faster", "cpu");
        assert_auto_takes(&[integrated], 2, "CPU stand-in 0", "hip");
    }

    #[test]
    #[ignore = "needs clang"]
    fn auto_passes_over_a_device_whose_compiler_fails_or_is_too_old() {
        let broken = [OWN_CACHE, "SDTW_STAND_IN_CXX=false"];
        assert_auto_takes(&broken, 2, "the CPU, as hip: hipRTC", "cpu");
        assert_auto_takes(&["SDTW_STAND_IN_ARCH=gfx1250"], 2, "the CPU, as hip: hipRTC", "cpu");
    }

    #[test]
    #[ignore = "needs clang"]
    fn auto_takes_a_device_in_a_slurm_job_only_if_it_was_given_one() {
        assert_auto_takes(&["SLURM_JOB_ID=7"], 2, "the CPU, as this Slurm job", "cpu");
        assert_auto_takes(&["SLURM_JOB_ID=7", "SLURM_STEP_GPUS=0"], 2, "CPU stand-in 0", "hip");
    }

    #[test]
    #[ignore = "needs clang"]
    fn the_command_falls_back_on_the_rocm_of_a_wheel() {
        for wheel in ["torch", "_rocm_sdk_core"] {
            let dir = scratch();
            let site = dir.path().join("lib/python3.12/site-packages").join(wheel);
            fs::create_dir_all(&site).unwrap();
            let script = r#"cp -r "$ROCM_PATH/lib" "$0"; ROCM_PATH= exec "$@""#;
            let venv = format!("VIRTUAL_ENV={}", dir.path().display());
            let prefix = [&venv, "sh", "-c", script, site.to_str().unwrap()];
            let listing = run(dir.path(), &prefix, "devices").ok();
            assert!(listing.contains(&format!("{wheel}/lib/libamdhip64")), "{listing}");
        }
    }

    /// With two devices, it runs itself again under the stand-in.
    #[test]
    #[ignore = "needs clang"]
    fn the_callers_device_stays_selected() {
        let Some(rocm) = env::var_os("SDTW_STAND_IN_DEVICES").and(env::var_os("ROCM_PATH")) else {
            let mut again = Command::new(WITH_STAND_IN);
            again.arg("64").arg(env::current_exe().unwrap()).env("SDTW_STAND_IN_DEVICES", "2");
            let report = Run::of(again.args(["--ignored", "the_callers_device"])).ok();
            return assert!(report.contains(" 1 passed"), "{report}");
        };
        // SAFETY: the signatures are HIP's.
        unsafe {
            let hip = Library::new(Path::new(&rocm).join("lib/libamdhip64.so.6")).unwrap();
            let set = hip.get::<extern "C" fn(i32) -> u32>("hipSetDevice").unwrap();
            let get = hip.get::<extern "C" fn(&mut i32) -> u32>("hipGetDevice").unwrap();
            for (callers, ours) in [(0, 1), (1, 0)] {
                set(callers);
                let gpu = Gpu::open(Vendor::Amd, ours).unwrap();
                assert_eq!(gpu.upload(&[5u32]).unwrap().to_vec(1).unwrap(), [5]);
                drop(gpu);
                let mut selected = -1;
                get(&mut selected);
                assert_eq!(selected, callers);
            }
        }
    }

    #[test]
    #[ignore = "needs clang"]
    fn devices_that_slurm_names_twice_are_all_seen() {
        let granted =
            ["SDTW_STAND_IN_DEVICES=4", "ROCR_VISIBLE_DEVICES=1,3", "CUDA_VISIBLE_DEVICES=1,3"];
        let listing = run(Path::new("."), &granted, "devices").ok();
        assert_eq!(listing.matches("compiler: ").count(), 2, "{listing}");
    }

    #[test]
    #[ignore = "needs clang"]
    fn without_its_script_it_has_no_device() {
        run(scratch().path(), &["SDTW_STAND_IN_ARCH="], NORMALIZE).fails(1, &["sees no GPU"]);
    }

    const COMPILE: &str = "compile --arch gfx90a --kernel normalize";
    const OWN_CACHE: &str = "SDTW_CACHE_DIR=cache";

    /// The dynamic loader's log shows whether the compiler was needed.
    fn is_warm(dir: &Path) -> bool {
        let log = assert_normalizes(dir, &[OWN_CACHE, "LD_DEBUG=files"]).stderr;
        assert!(log.contains("libamdhip64"), "{log}");
        !log.lines().any(|line| line.contains("calling init") && line.contains("libhiprtc"))
    }

    #[test]
    #[ignore = "needs clang"]
    fn processes_fill_the_cache_at_once_for_a_device_that_names_its_features() {
        let dir = scratch();
        let start =
            |_| command(dir.path(), "32", &[OWN_CACHE], COMPILE).stderr(Stdio::null()).spawn();
        for login_node in [(); 4].map(start) {
            assert!(login_node.unwrap().wait().unwrap().success());
        }
        assert!(is_warm(dir.path()));
        for entry in fs::read_dir(dir.path().join("cache")).unwrap() {
            assert_eq!(entry.unwrap().file_name().len(), 64, "a temporary file is left");
        }
    }

    #[test]
    #[ignore = "needs clang"]
    fn a_login_node_compiles_for_channels_and_a_stretch_limit() {
        let dir = scratch();
        run(dir.path(), &[OWN_CACHE], "compile --arch gfx90a --channels 100 --stretch 4").ok();
        fs::write(dir.path().join("in.csv"), ("1,".repeat(99) + "2\n").repeat(3)).unwrap();
        let search = "search in.csv in.csv --channels --backend hip --stretch";
        let cached = [OWN_CACHE, "SDTW_STAND_IN_CXX=false"];
        run(dir.path(), &cached, &format!("{search} 4 --cost euclidean --path")).ok();
        run(dir.path(), &cached, &format!("{search} 3")).fails(1, &["cannot compile"]);
    }

    #[test]
    #[ignore = "needs clang"]
    fn diagnose_writes_its_report_whether_or_not_the_device_is_right() {
        let dir = scratch();
        let diagnose = |variables: &[&str]| {
            let run = run(dir.path(), variables, "diagnose --backend hip --quick -o report.txt");
            assert_eq!(fs::read_to_string(dir.path().join("report.txt")).unwrap(), run.stdout);
            run
        };
        let report = diagnose(&[]).ok();
        for part in
            ["gfx90a", "Passed sdtw!", "Passed long queries!", "planned\n", "Passed driver!"]
        {
            assert!(report.contains(part), "{report}");
        }
        for (setting, failure) in [("ARCH=", "Failed back end: "), ("FAIL_LAUNCH=1", "Failed sdtw")]
        {
            let run = diagnose(&[&format!("SDTW_STAND_IN_{setting}")]);
            assert!(run.code == Some(1) && run.stdout.contains(failure), "{run:?}");
        }
    }

    #[test]
    #[ignore = "needs clang"]
    fn a_damaged_cache_entry_is_replaced() {
        let dir = scratch();
        assert!(!is_warm(dir.path()));
        for entry in fs::read_dir(dir.path().join("cache")).unwrap() {
            let file = fs::File::options().write(true).open(entry.unwrap().path()).unwrap();
            file.set_len(1000).unwrap();
        }
        assert!(!is_warm(dir.path()));
        assert!(is_warm(dir.path()));
    }

    #[test]
    #[ignore = "needs clang"]
    fn a_read_only_home_fails_only_the_command_that_fills_the_cache() {
        // Not even root can make a folder there.
        let (dir, home) = (scratch(), ["SDTW_CACHE_DIR=", "XDG_CACHE_HOME=", "HOME=/proc"]);
        assert_normalizes(dir.path(), &home);
        run(dir.path(), &home, COMPILE).fails(1, &["/proc/.cache/sdtw", "SDTW_CACHE_DIR"]);
    }
}

/// The binary against AMD's libraries, on a machine without an AMD GPU.
mod rocm {
    use super::*;

    const COMPILE: &str = "compile --arch gfx90a --kernel dice";

    fn run(args: &str) -> Run {
        run_with(&[], args)
    }

    fn run_with(variables: &[(&str, &str)], args: &str) -> Run {
        Run::of(Command::new(SDTW).args(args.split(' ')).envs(variables.iter().copied()))
    }

    #[test]
    #[ignore = "needs ROCm"]
    fn options_from_the_environment_get_entries_of_their_own_and_fast_math_none() {
        let dir = tempfile::tempdir().unwrap();
        let cache = ("SDTW_CACHE_DIR", dir.path().to_str().unwrap());
        let entries = || fs::read_dir(&dir).unwrap().count();
        let adding =
            |option| run_with(&[cache, ("HIPRTC_COMPILE_OPTIONS_APPEND", option)], COMPILE);
        run_with(&[cache], COMPILE).ok();
        let plain = entries();
        adding("-ffast-math").fails(1, &["_APPEND=-ffast-math", "fast math would change"]);
        assert_eq!(entries(), plain);
        adding("-O1").ok();
        assert_eq!(entries(), 2 * plain);
    }

    #[test]
    #[ignore = "needs ROCm"]
    fn an_unusable_temporary_folder_is_named() {
        let settings = [("SDTW_CACHE_DIR", "/proc/none"), ("TMPDIR", "/proc/absent")];
        run_with(&settings, COMPILE).fails(1, &["cannot write in /proc/absent", "TMPDIR"]);
    }

    #[test]
    #[ignore = "needs ROCm"]
    fn a_comgr_that_is_loaded_already_is_the_only_one() {
        let (dir, lib) = (tempfile::tempdir().unwrap(), env::var("ROCM_PATH").unwrap() + "/lib");
        let copy = dir.path().join("libamd_comgr.so.2");
        fs::copy(format!("{lib}/libamd_comgr.so.2"), &copy).unwrap();
        let settings = [
            ("SDTW_CACHE_DIR", dir.path().to_str().unwrap()),
            ("LD_PRELOAD", copy.to_str().unwrap()),
            ("LD_LIBRARY_PATH", &lib),
        ];
        run_with(&settings, COMPILE).ok();
    }

    #[test]
    #[ignore = "needs ROCm and no device"]
    fn devices_explains_it_auto_goes_on_and_hip_fails() {
        let listing = run("devices").ok();
        assert!(listing.starts_with("hip: HIP ") && listing.contains("sees no GPU"), "{listing}");
        let auto = run("check");
        assert!(auto.code == Some(0) && !auto.stderr.contains("back end: hip"), "{auto:?}");
        run("check --backend hip").fails(1, &["hip:", "sees no GPU"]);
    }

    #[test]
    #[ignore = "needs ROCm"]
    fn an_unknown_target_is_an_error_and_no_crash() {
        run("compile --arch gfx999").fails(1, &["does not know gfx999", "gfx90a"]);
        run("compile --arch gfx700").fails(1, &["does not know gfx700"]);
        run("compile --arch gfx9-generic").fails(2, &["not a GPU architecture"]);
    }
}

/// The binary against two releases of NVRTC, whose `lib` folders' parents are named in
/// `OLD_NVRTC` (11.8) and `NEW_NVRTC` (13).
mod nvrtc {
    use super::*;

    #[test]
    #[ignore = "needs two releases of NVRTC"]
    fn an_old_one_does_not_hide_one_that_knows_the_target() {
        let [old, new] = ["OLD_NVRTC", "NEW_NVRTC"].map(|name| env::var(name).unwrap());
        for (arch, chosen) in [("sm_90", "libnvrtc.so.11"), ("sm_120", "libnvrtc.so.13")] {
            let mut compile = Command::new(SDTW);
            compile.args(["compile", "--kernel", "dice", "--arch", arch]);
            Run::of(compile.env("CUDA_HOME", &old).env("CUDA_PATH", &new)).fails(0, &[chosen]);
        }
    }
}
