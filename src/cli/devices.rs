//! `sdtw devices`.

use std::io::{self, Write};

use crate::gpu::Cache;
use crate::{Engine, report, request};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    report::devices::write(&mut out, &request::gpu_backends())?;
    writeln!(out, "cpu: {}", Engine::cpu().device_name())?;
    if let Some(cache) = Cache::from_environment() {
        writeln!(out, "kernel cache: {}", cache.folder().display())?;
    }
    Ok(())
}
