//! NVIDIA's run-time compiler. Names and types are those of `nvrtc.h`.

use std::ffi::c_int;
use std::path::{Path, PathBuf};

use super::library::{self, Search, Status, symbol};
use super::rtc::Rtc;
use super::{Vendor, pip};
use crate::Result;

/// Major versions of CUDA, newest first, with NVRTC's soname and the PyPI package that has it.
const VERSIONS: [(u32, &str, &str); 3] = [
    (13, "libnvrtc.so.13", "nvidia-cuda-nvrtc"),
    (12, "libnvrtc.so.12", "nvidia-cuda-nvrtc-cu12"),
    (11, "libnvrtc.so.11.2", "nvidia-cuda-nvrtc-cu11"),
];

/// Every operation rounds as IEEE 754 says, so that results match the CPU's.
pub(super) fn options(arch: &str) -> Vec<String> {
    let target = format!("--gpu-architecture={arch}");
    let options = [
        &target,
        "--std=c++17",
        "--fmad=false",
        "--ftz=false",
        "--prec-div=true",
        "--prec-sqrt=true",
        // As in HIP, kernels may call `constexpr` functions.
        "--device-as-default-execution-space",
    ];
    options.map(String::from).into()
}

/// The first compiler for `arch` that `accept` takes, of those whose code a driver of CUDA
/// `driver_major` loads. If it takes none, the error is that of the first.
pub(super) fn find<T>(
    arch: &str,
    driver_major: Option<u32>,
    accept: impl Fn(PathBuf) -> Result<T>,
) -> Result<T> {
    // CUDA 13 dropped the GPUs before Turing.
    let is_before_turing = arch.trim_start_matches("sm_").parse().is_ok_and(|sm: u32| sm < 75);
    let newest = driver_major.unwrap_or(u32::MAX).min(if is_before_turing { 12 } else { 13 });
    let usable: Vec<_> = VERSIONS.iter().filter(|(major, ..)| *major <= newest.max(11)).collect();
    let search = Search {
        names: usable.iter().map(|(_, soname, _)| (*soname).into()).collect(),
        symbol: "nvrtcVersion",
        folders: library::toolkit_folders(&["CUDA_HOME", "CUDA_PATH"], "/usr/local/cuda"),
        last_resort: || pip::installed(&["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"]),
    };
    let mut first_error = None;
    for library in search.candidates() {
        match accept(library) {
            Ok(compiler) => return Ok(compiler),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or_else(|| {
        let (_, soname, package) = usable[0];
        Vendor::Nvidia.error(format!(
            "NVRTC ({soname}, or an older one) was not found. Run `pip install {package}`, or set \
             CUDA_HOME to a CUDA toolkit"
        ))
    }))
}

pub(super) fn load(path: &Path) -> Result<Rtc, String> {
    // NVRTC opens these by name, which fails outside the loader's folders unless they are loaded.
    for builtins in library::entries(path.parent().unwrap_or(path), "libnvrtc-builtins.so.") {
        let _ = library::load(&builtins);
    }
    let nvrtc = library::load(path)?;
    // SAFETY: each field has the signature of its symbol, and the list is as long as NVRTC asked for.
    unsafe {
        type GetIntegers = unsafe extern "C" fn(*mut c_int) -> Status;
        let mut count = 0;
        symbol::<GetIntegers>(&nvrtc, "nvrtcGetNumSupportedArchs")?(&mut count);
        let mut numbers = vec![0; count.max(0) as usize];
        symbol::<GetIntegers>(&nvrtc, "nvrtcGetSupportedArchs")?(numbers.as_mut_ptr());
        Ok(Rtc {
            targets: numbers.iter().map(|number| format!("sm_{number}")).collect(),
            error_name: symbol(&nvrtc, "nvrtcGetErrorString")?,
            create: symbol(&nvrtc, "nvrtcCreateProgram")?,
            compile: symbol(&nvrtc, "nvrtcCompileProgram")?,
            destroy: symbol(&nvrtc, "nvrtcDestroyProgram")?,
            log: (symbol(&nvrtc, "nvrtcGetProgramLogSize")?, symbol(&nvrtc, "nvrtcGetProgramLog")?),
            code: (symbol(&nvrtc, "nvrtcGetCUBINSize")?, symbol(&nvrtc, "nvrtcGetCUBIN")?),
        })
    }
}
