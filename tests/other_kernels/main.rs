//! `pid-rollout`, `dice`, `matmul` and `l2-cache`, as a library and as commands.

#[path = "../common/mod.rs"]
mod common;
mod dice;
mod l2_cache;
mod matmul;
mod pid_rollout;

use std::{fs, path::Path};

use serde_json::Value;
use tempfile::TempDir;

/// Runs a command line that has no quoting, on the CPU.
fn on_cpu(dir: impl AsRef<Path>, line: &str) -> common::Run {
    common::sdtw(dir, line.split(' ').chain(["--backend", "cpu"]))
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).expect("one JSON value")
}

/// A scratch folder with these names and contents.
fn folder(files: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (name, text) in files {
        fs::write(dir.path().join(name), text).unwrap();
    }
    dir
}
