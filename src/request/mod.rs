//! What the command and Python both do between parsing and printing.
//!
//! Each builds a request from its flags or keywords, and runs it here. The request knows its
//! [`Caller`], so notes and messages name options in that caller's words.

pub(crate) mod coverage;
pub(crate) mod distance;
pub(crate) mod normalize;
pub(crate) mod search;

use std::num::NonZeroUsize;
use std::path::Path;

use crate::gpu::{Runtime, Vendor};
use crate::report::Caller;
use crate::report::devices::{Device, GpuBackend};
use crate::{Error, Result, Shard};

/// The CPUs that Slurm granted. Not every cluster enforces them by affinity or cgroup.
pub(crate) fn slurm_cpus() -> Option<usize> {
    let count = |name| std::env::var(name).ok()?.parse::<NonZeroUsize>().ok();
    let granted = count("SLURM_CPUS_PER_TASK").or_else(|| count("SLURM_CPUS_ON_NODE"))?;
    Some(granted.min(std::thread::available_parallelism().ok()?).get())
}

/// Refuses a plot of one shard, or under the name of another format.
pub(crate) fn validate_plot(
    caller: Caller,
    path: Option<&Path>,
    part: Option<Shard>,
) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let [plot, shard] = ["plot", "shard"].map(|name| caller.option(name));
    if part.is_some() {
        return Err(Error::Input(format!("{plot} cannot be used with {shard}")));
    }
    if path.extension().is_some_and(|found| !found.eq_ignore_ascii_case("svg")) {
        return Err(Error::Input(format!("{plot} draws SVG; give it a name that ends in .svg")));
    }
    Ok(())
}

/// Starts each GPU back end, and tries the compiler of each device.
pub(crate) fn gpu_backends() -> [GpuBackend; 2] {
    [Vendor::Amd, Vendor::Nvidia].map(|vendor| {
        let found = Runtime::start(vendor).map(|runtime| {
            let devices = (0..runtime.device_count()).map(|index| device(&runtime, index));
            (runtime.version(), devices.collect())
        });
        GpuBackend { vendor, found }
    })
}

fn device(runtime: &Runtime, index: usize) -> Device {
    match runtime.describe(index) {
        Ok(info) => {
            let compiler = runtime.compiler(&info.target);
            let compiler = compiler.and_then(|it| it.verify().map(|()| it.to_string()));
            Device { info: Some(info), compiler }
        }
        Err(cause) => Device { info: None, compiler: Err(cause) },
    }
}
