//! Which GPU a job takes when it names none.

use std::cmp::Reverse;
use std::env;

use super::{Gpu, Runtime, Vendor};
use crate::{Error, Result};

/// A lane sweeps about 0.5e9 cells a second, and one of many CPU threads about this many times more.
const LANES_PER_THREAD: usize = 16;

/// Slurm sets at least one of these where it gives a job a GPU, or a share of one.
const SLURM_GRANTS: [&str; 4] =
    ["SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_SHARDS_ON_NODE"];

/// The largest usable GPU of `vendor`.
pub(crate) fn largest_of(vendor: Vendor) -> Result<Gpu> {
    largest(&[Runtime::start(vendor)?], 0)
}

/// The largest usable GPU that this job may take and that outruns `threads` CPU threads.
pub(crate) fn faster_than(threads: usize) -> Result<Gpu> {
    // Without device cgroups, such a job sees the GPUs of every other job on its node.
    let is_set = |name: &str| env::var_os(name).is_some_and(|value| !value.is_empty());
    if is_set("SLURM_JOB_ID") && !SLURM_GRANTS.into_iter().any(is_set) {
        return Err(Error::Backend("this Slurm job was given no GPU".into()));
    }
    let started = [Vendor::Amd, Vendor::Nvidia].map(Runtime::start);
    largest(&Vec::from_iter(started.into_iter().flatten()), threads * LANES_PER_THREAD)
}

/// Among equals the first wins. The error is that of the largest.
fn largest(runtimes: &[Runtime], least_lanes: usize) -> Result<Gpu> {
    let mut devices = Vec::new();
    for runtime in runtimes {
        for index in 0..runtime.device_count() {
            // One that does not answer comes last, and then says why.
            let lanes = runtime.describe(index).map_or(0, |info| info.lanes());
            devices.push((lanes, runtime, index));
        }
    }
    devices.sort_by_key(|&(lanes, ..)| Reverse(lanes));
    let none = if devices.is_empty() { "there is no GPU" } else { "no GPU is faster" };
    let mut first_error = None;
    for (_, runtime, index) in devices.into_iter().filter(|&(lanes, ..)| lanes >= least_lanes) {
        match runtime.open(index) {
            Ok(gpu) => return Ok(gpu),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or_else(|| Error::Backend(none.into())))
}
