//! Where ROCm's libraries are.
//!
//! A process must not hold two copies of one: two runtimes compete for the device, and a second
//! comgr aborts. So a copy that is loaded wins, and then the one that `import torch` would load.

use std::path::{Path, PathBuf};

use super::library::{self, Search};
use super::pip;

pub(super) const HOW_TO_INSTALL: &str =
    "Install ROCm 5.7 to 7, load its module, or set ROCM_PATH to the folder that holds its lib/";

/// Where the wheels of ROCm and of PyTorch keep the libraries, below `site-packages`.
const IN_WHEELS: [&str; 2] = ["_rocm_sdk_core/lib", "torch/lib"];

pub(super) fn runtime() -> Option<PathBuf> {
    find("libamdhip64", &[7, 6, 5], "hipInit", None)
}

/// The hipRTC that goes with `runtime`.
pub(super) fn compiler(runtime: Option<&Path>) -> Option<PathBuf> {
    find("libhiprtc", &[7, 6, 5], "hiprtcCreateProgram", runtime)
}

/// The library that compiles for the hipRTC at `compiler`.
pub(super) fn comgr(compiler: &Path) -> Option<PathBuf> {
    find("libamd_comgr", &[3, 2], "amd_comgr_get_isa_count", Some(compiler))
}

/// The library `name`, whose sonames end in `versions`, from the ROCm of `sibling` if it is there.
fn find(
    name: &str,
    versions: &[u32],
    symbol: &'static str,
    sibling: Option<&Path>,
) -> Option<PathBuf> {
    // Only development packages and PyTorch have the name without a version.
    let versioned = versions.iter().map(|version| format!("{name}.so.{version}"));
    let names = versioned.chain([format!("{name}.so")]).collect();
    let mut folders = Vec::from_iter(sibling.and_then(Path::parent).map(Path::to_owned));
    folders.extend(pip::importable(&IN_WHEELS));
    folders.extend(library::toolkit_folders(&["ROCM_PATH", "HIP_PATH"], "/opt/rocm"));
    let search = Search { names, symbol, folders, last_resort: || pip::installed(&IN_WHEELS) };
    search.loaded().or_else(|| search.candidates().next())
}
