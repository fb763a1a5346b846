//! What the command and Python both do between parsing and printing.
//!
//! Each builds a request from its flags or keywords, and runs it here. The request knows its
//! [`Caller`](crate::report::Caller), so notes and messages name options in that caller's words.

pub(crate) mod normalize;
pub(crate) mod search;

use std::num::NonZeroUsize;

use crate::gpu::{Runtime, Vendor};
use crate::report::devices::{Device, GpuBackend};

/// The CPUs that Slurm granted. Not every cluster enforces them by affinity or cgroup.
pub(crate) fn slurm_cpus() -> Option<usize> {
    let count = |name| std::env::var(name).ok()?.parse::<NonZeroUsize>().ok();
    let granted = count("SLURM_CPUS_PER_TASK").or_else(|| count("SLURM_CPUS_ON_NODE"))?;
    Some(granted.min(std::thread::available_parallelism().ok()?).get())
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
