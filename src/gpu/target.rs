//! What a GPU is, and what kernels are compiled for.

use std::str::FromStr;

use crate::{Error, Result};

/// Who made a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// Through libamdhip64 and hipRTC.
    Amd,
    /// Through the CUDA driver and NVRTC.
    Nvidia,
}

impl Vendor {
    /// The name that `--backend` takes.
    pub fn backend_name(self) -> &'static str {
        match self {
            Self::Amd => "hip",
            Self::Nvidia => "cuda",
        }
    }

    pub(super) fn error(self, message: impl std::fmt::Display) -> Error {
        Error::Backend(format!("{}: {message}", self.backend_name()))
    }
}

/// What a kernel is compiled for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Who made the GPU.
    pub vendor: Vendor,
    /// Such as `gfx90a` or `sm_90`.
    pub arch: String,
    /// Lanes in a wave: 64 or 32.
    pub wave: usize,
}

impl Target {
    /// The registers that a lane may use with a second wave on its SIMD unit, as in `platform.h`.
    pub fn registers_for_two_waves(&self) -> usize {
        if self.arch.starts_with("gfx906") || self.arch.starts_with("gfx908") { 128 } else { 256 }
    }
}

impl FromStr for Target {
    type Err = Error;

    /// Drops AMD's features, as in `gfx90a:sramecc+:xnack-`. Code that names none runs with any
    /// setting of them, so a login node and a device agree on one cache entry.
    fn from_str(name: &str) -> Result<Self> {
        let mut parts = name.split(':');
        let arch = parts.next().unwrap_or_default();
        let is_feature = |part: &str| part.ends_with(['+', '-']);
        let digits = |prefix, alphabet: &str| {
            let number = arch.strip_prefix(prefix)?;
            number.chars().all(|digit| alphabet.contains(digit)).then_some(number.len())
        };
        let (vendor, wave) = match (digits("gfx", "0123456789abcdef"), digits("sm_", "0123456789"))
        {
            (Some(3), _) if parts.clone().all(is_feature) => (Vendor::Amd, 64),
            (Some(4), _) if parts.all(is_feature) => (Vendor::Amd, 32),
            (_, Some(2..=3)) if arch == name => (Vendor::Nvidia, 32),
            _ => {
                return Err(Error::Input(format!(
                    "{name:?} is not a GPU architecture such as gfx90a, gfx1100 or sm_90"
                )));
            }
        };
        Ok(Self { vendor, arch: arch.into(), wave })
    }
}

/// What launch plans need to know of a GPU.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The product name.
    pub name: String,
    /// What kernels are compiled for.
    pub target: Target,
    /// Compute units (AMD up to gfx9), pairs of them (from gfx10) or multiprocessors (NVIDIA).
    pub compute_units: usize,
    /// Bytes of device memory.
    pub memory: usize,
    /// Bytes of L2 cache.
    pub l2_cache: usize,
    /// Bytes of L2 that can be set aside for a persisting window; 0 if the device has no such window.
    pub max_persisting_l2: usize,
    /// The longest persisting window, in bytes.
    pub max_persisting_window: usize,
}

impl DeviceInfo {
    /// What the vendor calls the units that `compute_units` counts.
    pub(crate) fn unit_name(&self) -> &'static str {
        match (self.target.vendor, self.target.wave) {
            (Vendor::Amd, 64) => "compute units",
            (Vendor::Amd, _) => "work-group processors",
            (Vendor::Nvidia, _) => "multiprocessors",
        }
    }

    /// Roughly the float32 operations that it starts in a clock cycle.
    pub(super) fn lanes(&self) -> usize {
        self.compute_units * if self.target.wave == 64 { 64 } else { 128 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_and_a_login_node_name_one_target() {
        let on_device: Target = "gfx90a:sramecc+:xnack-".parse().unwrap();
        assert_eq!(on_device, "gfx90a".parse().unwrap());
    }

    #[test]
    fn waves_are_64_lanes_wide_up_to_gfx9() {
        for (arch, wave) in [("gfx906", 64), ("gfx950", 64), ("gfx1030", 32), ("sm_120", 32)] {
            assert_eq!(arch.parse::<Target>().unwrap().wave, wave, "{arch}");
        }
    }

    #[test]
    fn other_names_are_refused() {
        for name in ["", "gfx", "gfx9-generic", "GFX90A", "gfx90a:x", "sm_9", "sm_90:xnack-", "90"]
        {
            assert!(name.parse::<Target>().is_err(), "{name}");
        }
    }
}
