//! What the integration tests share.
#![allow(dead_code, unused_macros, unused_imports, reason = "each test crate uses a part")]

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use proptest::test_runner::{Config, RngSeed, TestRunner};
use sdtw::{Engine, EngineOptions};

/// The first GPU, AMD or NVIDIA.
pub static GPU: LazyLock<Engine> = LazyLock::new(|| {
    Engine::open(&EngineOptions { device: Some(0), ..Default::default() }).expect("a GPU")
});

/// Turns each `fn name(&Engine)` into the test `name::cpu` and the ignored test `name::gpu`.
macro_rules! on_each_backend {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn cpu() {
                super::$name(&sdtw::Engine::cpu());
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() {
                super::$name(&crate::common::GPU);
            }
        }
    )+};
}
pub(crate) use on_each_backend;

/// Runs the same `cases` cases every time.
pub fn seeded_runner(cases: u32) -> TestRunner {
    let rng_seed = RngSeed::Fixed(1);
    TestRunner::new(Config { cases, rng_seed, failure_persistence: None, ..Config::default() })
}

/// What a run of the binary left.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Runs `command` to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the command starts");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Asserts success and gives stdout.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    /// Asserts the exit code, and that stderr holds each of `parts`.
    #[track_caller]
    pub fn fails(self, code: i32, parts: &[&str]) {
        assert_eq!(self.code, Some(code), "{self:?}");
        for part in parts {
            assert!(self.stderr.contains(part), "no {part:?} in {self:?}");
        }
    }
}

/// The binary, set to run in `dir`.
pub fn command(dir: impl AsRef<Path>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sdtw"));
    command.current_dir(dir);
    command
}

/// Runs the binary in `dir`.
pub fn sdtw(dir: impl AsRef<Path>, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Run {
    Run::of(command(dir).args(args))
}

/// A path under `testdata/`.
pub fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(path)
}
