//! The GPU layer. `cargo test` skips these; `.ci/steps/3*` run them.

mod common;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use common::{GPU, Run};
use sdtw::gpu::Launch;

const SDTW: &str = env!("CARGO_BIN_EXE_sdtw");

/// On whichever GPU there is.
mod any_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn copies_and_fills_touch_their_range_alone() {
        let gpu = GPU.gpu().unwrap();
        let mut buffer = gpu.upload(&[1u32, 2, 3, 4, 5, 6]).unwrap();
        buffer.fill(1, 2, u32::MAX).unwrap();
        buffer.write(4, &[9]).unwrap();
        let mut copy = gpu.upload(&[0; 6]).unwrap();
        assert!(gpu.time(|| copy.copy_from(&buffer, 5)).unwrap() >= 0.0);
        let mut pinned = gpu.pinned(5).unwrap();
        copy.read(1, &mut pinned).unwrap();
        assert_eq!(*pinned, [u32::MAX, u32::MAX, 4, 9, 0]);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_buffer_moves_between_threads() {
        let buffer = GPU.gpu().unwrap().upload(&[7u64, 8]).unwrap();
        assert_eq!(std::thread::spawn(move || buffer.to_vec(2)).join().unwrap().unwrap(), [7, 8]);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn too_large_a_block_or_grid_is_refused() {
        let gpu = GPU.gpu().unwrap();
        let kernel =
            &(sdtw::catalog::entries().next().unwrap().specialisations)(&gpu.info().target)[0];
        let function = gpu.function(kernel).unwrap();
        for (blocks, threads) in [([1, 1, 1], 1025), ([1 << 31, 1, 1], 64)] {
            // SAFETY: the kernel never starts, and the driver has more arguments than it can read.
            let refusal = unsafe { function.launch(Launch { blocks, threads }, &[&0u64 as _; 32]) };
            assert!(refusal.unwrap_err().to_string().contains("cannot launch"));
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn too_large_an_allocation_is_an_error_and_no_more() {
        let gpu = GPU.gpu().unwrap();
        let error = gpu.allocate::<u8>(gpu.info().memory * 64).err().unwrap().to_string();
        assert!(error.contains("MB of device memory"), "{error}");
        assert_eq!(gpu.upload(&[3u8]).unwrap().to_vec(1).unwrap(), [3]);
    }
}

/// The binary against the stand-in for ROCm.
mod stand_in {
    use super::*;

    const NORMALIZE: &str = "normalize in.raw -o out.raw --backend hip";

    /// A folder with the input of `NORMALIZE`.
    fn scratch() -> tempfile::TempDir {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("in.raw"), "2\n1 3\n").unwrap();
        dir
    }

    /// `variables` are set after the script's own.
    fn command(dir: &Path, wave: &str, variables: &[&str], args: &str) -> Command {
        let mut command =
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with-stand-in"));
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

    /// Runs `check` on sources that the sed script `edit` has changed.
    fn check_with_bug(wave: &str, edit: &str) -> Run {
        let mut check = command(Path::new("."), wave, &[], "check --backend hip");
        Run::of(check.env("SDTW_STAND_IN_EDIT", edit))
    }

    #[track_caller]
    fn assert_caught(edit: &str, report: &str) {
        let run = check_with_bug("64", edit);
        assert!(run.code == Some(1) && run.stdout.contains(report), "{run:?}");
    }

    #[test]
    #[ignore = "needs clang"]
    fn catches_a_32_lane_assumption() {
        let edit = "s/return threadIdx.x % WAVE;/return threadIdx.x % 32;/";
        check_with_bug("32", edit).ok();
        assert_caught(edit, "Failed sdtw");
    }

    #[test]
    #[ignore = "needs clang"]
    fn catches_a_missing_barrier() {
        assert_caught(r"s/__syncthreads\(\);/;/", "with no barrier between");
        assert_caught(r"s/__builtin_amdgcn_wave_barrier\(\);//", "with no barrier between");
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
            assert_caught(edit, report);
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

    #[test]
    #[ignore = "needs clang"]
    fn devices_that_slurm_names_twice_are_all_seen() {
        let granted =
            ["SDTW_STAND_IN_DEVICES=4", "ROCR_VISIBLE_DEVICES=1,3", "CUDA_VISIBLE_DEVICES=1,3"];
        let listing = run(Path::new("."), &granted, "devices").ok();
        assert_eq!(listing.matches("CPU stand-in").count(), 2, "{listing}");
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
        !log.contains("libhiprtc")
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

    fn run(args: &str) -> Run {
        Run::of(Command::new(SDTW).args(args.split(' ')))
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
