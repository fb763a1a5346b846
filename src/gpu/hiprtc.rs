//! AMD's run-time compiler.

use std::ffi::c_char;
use std::path::{Path, PathBuf};
use std::ptr::null;

use super::driver::Status;
use super::library::{self, Search, required, symbol};
use super::rtc::Rtc;
use super::{Vendor, hip};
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

/// Looks beside `sibling` first, so that the parts come from one ROCm.
fn find_near(mut search: Search, sibling: Option<&Path>) -> Option<PathBuf> {
    search.folders.splice(..0, sibling.and_then(Path::parent).map(Path::to_owned));
    search.find()
}

/// The compiler that goes with the library `runtime`, or else the installed one.
pub(super) fn find(runtime: Option<&Path>) -> Result<PathBuf> {
    find_near(hip::search("libhiprtc", &[7, 6, 5], "hiprtcCreateProgram"), runtime).ok_or_else(
        || Vendor::Amd.error(format!("ROCm's libhiprtc was not found. {}", hip::HOW_TO_INSTALL)),
    )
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
    let search = hip::search("libamd_comgr", &[3, 2], "amd_comgr_get_isa_count");
    let comgr = library::load(&find_near(search, Some(hiprtc)).ok_or("libamd_comgr is missing")?)?;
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
