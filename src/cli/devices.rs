//! `sdtw devices`.

use std::io::{self, Write};

use crate::gpu::{Cache, choice};
use crate::{Engine, report, request};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<()> {
    Ok(write(&mut io::stdout().lock())?)
}

pub fn write(out: &mut dyn Write) -> io::Result<()> {
    report::devices::write(out, &request::gpu_backends())?;
    writeln!(out, "cpu: {}", Engine::cpu().device_name())?;
    match choice::faster_than(Engine::cpu().threads()) {
        Ok(gpu) => writeln!(out, "auto: {}, for all but small jobs", gpu.info().name)?,
        Err(why_none) => writeln!(out, "auto: the CPU, as {why_none}")?,
    }
    if let Some(cache) = Cache::from_environment() {
        writeln!(out, "kernel cache: {}", cache.folder().display())?;
    }
    Ok(())
}
