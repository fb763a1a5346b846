//! AMD's run-time compiler.

use std::env;
use std::ffi::c_char;
use std::path::{Path, PathBuf};
use std::ptr::null;

use super::library::{self, Status, required, symbol};
use super::rtc::Rtc;
use super::{Vendor, rocm};
use crate::Result;

/// Every operation rounds as IEEE 754 says, so that results match the CPU's.
pub(super) fn options(arch: &str) -> Vec<String> {
    let target = format!("--offload-arch={arch}");
    let options = [
        &target,
        "-O3",
        "-std=c++17",
        "-ffp-contract=off",
        "-fno-gpu-flush-denormals-to-zero",
        "-fhip-fp32-correctly-rounded-divide-sqrt",
    ];
    options.map(String::from).into()
}

/// hipRTC and comgr add the options in these variables to ours.
pub(super) const OPTION_VARIABLES: &[&str] = &[
    "HIPRTC_COMPILE_OPTIONS_APPEND",
    "HIPRTC_LINK_OPTIONS_APPEND",
    "AMD_COMGR_DRIVER_OPTIONS_APPEND",
];

/// The compiler that goes with the library `runtime`, or else the installed one.
pub(super) fn find(runtime: Option<&Path>) -> Result<PathBuf> {
    rocm::compiler(runtime).ok_or_else(|| {
        Vendor::Amd.error(format!("ROCm's libhiprtc was not found. {}", rocm::HOW_TO_INSTALL))
    })
}

/// Why hipRTC cannot make its temporary files, if so. It then fails with an empty log.
pub(super) fn temporary_folder_problem() -> Option<String> {
    // In the order in which LLVM reads them.
    let named = ["TMPDIR", "TMP", "TEMP", "TEMPDIR"].into_iter().find_map(env::var_os);
    let folder = PathBuf::from(named.unwrap_or("/tmp".into()));
    let cause = tempfile::tempfile_in(&folder).err()?.kind();
    let folder = folder.display();
    Some(format!(
        "it cannot write in {folder} ({cause}). Set TMPDIR to a folder that you can write"
    ))
}

pub(super) fn load(path: &Path) -> Result<Rtc, String> {
    // SAFETY: the bindings were generated from this library's header.
    let rtc = unsafe { hip_sys::rtc::Rtc::from_library(library::load(path)?) }
        .map_err(|error| library::explain(&error))?;
    Ok(Rtc {
        targets: known_targets(path)?,
        error_name: required(&rtc.hiprtcGetErrorString)?,
        create: required(&rtc.hiprtcCreateProgram)?,
        compile: required(&rtc.hiprtcCompileProgram)?,
        destroy: required(&rtc.hiprtcDestroyProgram)?,
        log: (required(&rtc.hiprtcGetProgramLogSize)?, required(&rtc.hiprtcGetProgramLog)?),
        code: (required(&rtc.hiprtcGetCodeSize)?, required(&rtc.hiprtcGetCode)?),
    })
}

/// hipRTC crashes on a target that it does not know, and has no list. The library that compiles
/// for it, comgr, has one.
fn known_targets(hiprtc: &Path) -> Result<Vec<String>, String> {
    let comgr = library::load(&rocm::comgr(hiprtc).ok_or("libamd_comgr is missing")?)?;
    // SAFETY: the signatures are those of `amd_comgr.h`; names are static C strings.
    unsafe {
        let get_count: unsafe extern "C" fn(*mut usize) -> Status =
            symbol(&comgr, "amd_comgr_get_isa_count")?;
        let get_name: unsafe extern "C" fn(usize, *mut *const c_char) -> Status =
            symbol(&comgr, "amd_comgr_get_isa_name")?;
        let mut count = 0;
        get_count(&mut count);
        let targets = (0..count).filter_map(|index| {
            let mut name = null();
            get_name(index, &mut name);
            let name = library::text_at(name);
            let arch = name.strip_prefix("amdgcn-amd-amdhsa--")?;
            // The list has these too, but compiling for one ends the process all the same.
            let crashes =
                arch.ends_with("generic") || arch.starts_with("gfx6") || arch.starts_with("gfx7");
            (!crashes).then(|| arch.into())
        });
        Ok(targets.collect())
    }
}
