//! `sdtw devices`.

use std::io::{self, Write};

use crate::Engine;
use crate::gpu::{Cache, DeviceInfo, Runtime, Vendor};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    for vendor in [Vendor::Amd, Vendor::Nvidia] {
        match Runtime::start(vendor) {
            Ok(runtime) => {
                writeln!(out, "{}: {}", vendor.backend_name(), runtime.version())?;
                for index in 0..runtime.device_count() {
                    list_device(&mut out, &runtime, index)?;
                }
            }
            Err(why_none) => writeln!(out, "{why_none}")?,
        }
    }
    writeln!(out, "cpu: {}", Engine::cpu().device_name())?;
    if let Some(cache) = Cache::from_environment() {
        writeln!(out, "kernel cache: {}", cache.folder().display())?;
    }
    Ok(())
}

fn list_device(out: &mut impl Write, runtime: &Runtime, index: usize) -> io::Result<()> {
    let DeviceInfo { name, target, compute_units, memory, .. } = match runtime.describe(index) {
        Ok(info) => info,
        Err(cause) => return writeln!(out, "  {index}: cannot be used: {cause}"),
    };
    let (arch, wave, gigabytes) = (&target.arch, target.wave, memory as f64 / 1e9);
    writeln!(
        out,
        "  {index}: {name}, {arch}, {compute_units} compute units, waves of {wave}, {gigabytes:.1} GB"
    )?;
    match runtime.compiler(&target).and_then(|compiler| compiler.verify().map(|()| compiler)) {
        Ok(compiler) => writeln!(out, "     compiler: {compiler}"),
        Err(cause) => writeln!(out, "     cannot be used: {cause}"),
    }
}
