//! What each back end finds, and the list that `sdtw devices` prints of it.

use std::io::{self, Write};

use crate::Result;
use crate::gpu::{DeviceInfo, Vendor};

/// One vendor's back end.
pub(crate) struct GpuBackend {
    pub vendor: Vendor,
    /// The runtime's version and its devices, or why there are none.
    pub found: Result<(String, Vec<Device>)>,
}

/// One visible GPU.
pub(crate) struct Device {
    /// `None` if it does not even answer.
    pub info: Option<DeviceInfo>,
    /// What compiles its kernels, or why it cannot be used.
    pub compiler: Result<String>,
}

pub(crate) fn write(out: &mut dyn Write, backends: &[GpuBackend]) -> io::Result<()> {
    for GpuBackend { vendor, found } in backends {
        match found {
            Ok((version, devices)) => {
                writeln!(out, "{}: {version}", vendor.backend_name())?;
                for (index, device) in devices.iter().enumerate() {
                    write_device(out, index, device)?;
                }
            }
            Err(why_none) => writeln!(out, "{why_none}")?,
        }
    }
    Ok(())
}

fn write_device(out: &mut dyn Write, index: usize, device: &Device) -> io::Result<()> {
    write!(out, "  {index}: ")?;
    if let Some(info @ DeviceInfo { name, target, compute_units, memory, .. }) = &device.info {
        let (arch, wave, gigabytes) = (&target.arch, target.wave, *memory as f64 / 1e9);
        write!(out, "{name}, {arch}, {compute_units} {}, ", info.unit_name())?;
        write!(out, "waves of {wave}, {gigabytes:.1} GB\n     ")?;
    }
    match &device.compiler {
        Ok(compiler) => writeln!(out, "compiler: {compiler}"),
        Err(cause) => writeln!(out, "cannot be used: {cause}"),
    }
}
