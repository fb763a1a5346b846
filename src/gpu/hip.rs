//! AMD GPUs, through libamdhip64 of ROCm 5.7 to 7.

use std::ffi::{c_char, c_int};
use std::fs::OpenOptions;
use std::path::{Path, PathBuf};
use std::{env, io, mem};

use hip_sys::runtime::{self as sys, hipDeviceAttribute_t};

use super::driver::{Calls, Platform};
use super::library::{self, Status, required};
use super::rocm::{self, HOW_TO_INSTALL};
use super::{Compiler, DeviceInfo, Target, Vendor, hiprtc};
use crate::Result;

/// The functions that differ from CUDA's.
struct OwnCalls {
    init: unsafe extern "C" fn(u32) -> Status,
    version: unsafe extern "C" fn(*mut c_int) -> Status,
    error_name: unsafe extern "C" fn(Status) -> *const c_char,
    device_count: unsafe extern "C" fn(*mut c_int) -> Status,
    /// Only needed among several devices.
    get_device: Option<unsafe extern "C" fn(*mut c_int) -> Status>,
    set_device: unsafe extern "C" fn(c_int) -> Status,
    attribute: unsafe extern "C" fn(*mut c_int, hipDeviceAttribute_t, c_int) -> Status,
    properties: GetProperties,
}

/// ROCm 6 changed the struct, and gave the function that fills the new one a new name.
enum GetProperties {
    Rocm5(unsafe extern "C" fn(*mut sys::hipDeviceProp_tR0000, c_int) -> Status),
    Rocm6(unsafe extern "C" fn(*mut sys::hipDeviceProp_tR0600, c_int) -> Status),
}

fn look_up(path: &Path) -> Result<(Calls, OwnCalls), String> {
    // SAFETY: the bindings were generated from this library's headers.
    let hip = unsafe { sys::Runtime::from_library(library::load(path)?) }
        .map_err(|error| library::explain(&error))?;
    let shared = Calls {
        allocate: required(&hip.hipMalloc)?,
        free: required(&hip.hipFree)?,
        allocate_pinned: required(&hip.hipHostMalloc)?,
        free_pinned: required(&hip.hipHostFree)?,
        upload: required(&hip.hipMemcpyHtoDAsync)?,
        download: required(&hip.hipMemcpyDtoHAsync)?,
        copy: required(&hip.hipMemcpyDtoDAsync)?,
        fill: required(&hip.hipMemsetD32Async)?,
        create_stream: required(&hip.hipStreamCreateWithFlags)?,
        synchronize: required(&hip.hipStreamSynchronize)?,
        destroy_stream: required(&hip.hipStreamDestroy)?,
        create_event: required(&hip.hipEventCreateWithFlags)?,
        record_event: required(&hip.hipEventRecord)?,
        await_event: required(&hip.hipEventSynchronize)?,
        elapsed_ms: required(&hip.hipEventElapsedTime)?,
        destroy_event: required(&hip.hipEventDestroy)?,
        load_module: required(&hip.hipModuleLoadData)?,
        unload_module: required(&hip.hipModuleUnload)?,
        find_function: required(&hip.hipModuleGetFunction)?,
        occupancy: required(&hip.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor).ok(),
        launch: required(&hip.hipModuleLaunchKernel)?,
    };
    let properties = match hip.hipGetDevicePropertiesR0600 {
        Ok(function) => GetProperties::Rocm6(function),
        // SAFETY: in every version, the plain name fills the old struct.
        Err(_) => GetProperties::Rocm5(unsafe {
            library::symbol(&library::load(path)?, "hipGetDeviceProperties")?
        }),
    };
    let own = OwnCalls {
        init: required(&hip.hipInit)?,
        version: required(&hip.hipRuntimeGetVersion)?,
        error_name: required(&hip.hipGetErrorName)?,
        device_count: required(&hip.hipGetDeviceCount)?,
        get_device: required(&hip.hipGetDevice).ok(),
        set_device: required(&hip.hipSetDevice)?,
        attribute: required(&hip.hipDeviceGetAttribute)?,
        properties,
    };
    Ok((shared, own))
}

pub(super) struct Hip {
    shared: Calls,
    own: OwnCalls,
    path: PathBuf,
    device_count: usize,
}

impl Hip {
    pub fn start() -> Result<Self> {
        let fail = |message| Vendor::Amd.error(message);
        let path = rocm::runtime()
            .ok_or_else(|| fail(format!("ROCm's libamdhip64 was not found. {HOW_TO_INSTALL}")))?;
        let (shared, own) = look_up(&path).map_err(|cause| {
            fail(format!("cannot use {} ({cause}). {HOW_TO_INSTALL}", path.display()))
        })?;
        let mut hip = Self { shared, own, path, device_count: 0 };
        let mut count = 0;
        // SAFETY: the first takes no pointer; the second writes one integer.
        let status = unsafe {
            match (hip.own.init)(0) {
                0 => (hip.own.device_count)(&mut count),
                failure => failure,
            }
        };
        // Which of the two means "none" depends on the version.
        if ![sys::hipErrorNoDevice, sys::hipErrorInvalidDevice].contains(&status) {
            hip.check(status)?;
        }
        if count <= 0 {
            return Err(fail(format!("{} sees no GPU. {}", hip.version(), why_no_device())));
        }
        hip.device_count = count as usize;
        Ok(hip)
    }

    fn check(&self, status: Status) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let (path, name) = (self.path.display(), self.error_name(status));
        Err(Vendor::Amd.error(format!("{path} answers {name}. Check ROCm with rocminfo")))
    }

    /// The product name, the architecture, which no attribute gives, and the bytes of memory.
    fn properties(&self, device: c_int) -> Result<(String, String, usize)> {
        let text = |field: &[c_char]| library::text(bytemuck::cast_slice(field));
        // SAFETY: zeros are valid in both structs, and each function fills the one that it is given.
        unsafe {
            match self.own.properties {
                GetProperties::Rocm5(fill) => {
                    let mut old = mem::zeroed();
                    self.check(fill(&mut old, device))?;
                    Ok((text(&old.name), text(&old.gcnArchName), old.totalGlobalMem))
                }
                GetProperties::Rocm6(fill) => {
                    let mut new = mem::zeroed();
                    self.check(fill(&mut new, device))?;
                    Ok((text(&new.name), text(&new.gcnArchName), new.totalGlobalMem))
                }
            }
        }
    }
}

/// The value that `HIP_VISIBLE_DEVICES` needs if HIP would apply one list of devices twice.
///
/// Slurm by default puts a job's GPUs in both `ROCR_VISIBLE_DEVICES` and `CUDA_VISIBLE_DEVICES`.
/// ROCm picks by the first and renumbers from 0, then HIP picks from those by the second.
fn renumbered_devices() -> Option<String> {
    let list = |name| env::var(name).ok().filter(|list| !list.is_empty());
    let granted = list("ROCR_VISIBLE_DEVICES")?;
    let is_repeated =
        list("HIP_VISIBLE_DEVICES").is_none() && list("CUDA_VISIBLE_DEVICES")? == granted;
    let numbers: Vec<_> = (0..granted.split(',').count()).map(|index| index.to_string()).collect();
    Some(numbers.join(",")).filter(|numbers| is_repeated && *numbers != granted)
}

/// Makes HIP see all the GPUs that Slurm granted, by setting `HIP_VISIBLE_DEVICES` if need be.
///
/// # Safety
///
/// No other thread may be running, as for [`env::set_var`].
pub unsafe fn reconcile_visible_devices() {
    if let Some(devices) = renumbered_devices() {
        // SAFETY: the caller vouches for it.
        unsafe { env::set_var("HIP_VISIBLE_DEVICES", devices) }
    }
}

fn why_no_device() -> &'static str {
    if renumbered_devices().is_some() {
        return "HIP applies CUDA_VISIBLE_DEVICES on top of ROCR_VISIBLE_DEVICES: unset the former";
    }
    // ROCm reaches every GPU through this file.
    match OpenOptions::new().read(true).write(true).open("/dev/kfd").map_err(|error| error.kind()) {
        Err(io::ErrorKind::NotFound) => {
            "There is no /dev/kfd: this machine has no AMD GPU or no amdgpu driver, or a container \
             needs --device /dev/kfd --device /dev/dri"
        }
        Err(io::ErrorKind::PermissionDenied) => {
            "You may not open /dev/kfd: join the groups render and video; under Slurm, ask for a \
             GPU with --gres=gpu:1"
        }
        _ => {
            "Check rocminfo, ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES; under Slurm, ask for a \
             GPU with --gres=gpu:1"
        }
    }
}

impl Platform for Hip {
    fn calls(&self) -> &Calls {
        &self.shared
    }

    fn version(&self) -> String {
        let mut version = 0;
        // SAFETY: it writes one integer.
        match unsafe { (self.own.version)(&mut version) } {
            0 => {
                let (major, minor) = (version / 10_000_000, version / 100_000 % 100);
                format!("HIP {major}.{minor} ({})", self.path.display())
            }
            _ => format!("HIP ({})", self.path.display()),
        }
    }

    fn device_count(&self) -> usize {
        self.device_count
    }

    fn describe(&self, device: usize) -> Result<DeviceInfo> {
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: it writes one integer.
            self.check(unsafe { (self.own.attribute)(&mut value, attribute, device as c_int) })
                .map(|()| value.max(0) as usize)
        };
        let (name, arch, memory) = self.properties(device as c_int)?;
        Ok(DeviceInfo {
            // ROCm takes names from a table in libdrm, which may be absent or older than the card.
            name: if name.is_empty() { format!("AMD {arch}") } else { name },
            target: arch.parse().map_err(|cause| Vendor::Amd.error(cause))?,
            compute_units: attribute(sys::hipDeviceAttributeMultiprocessorCount)?,
            memory,
            l2_cache: attribute(sys::hipDeviceAttributeL2CacheSize)?,
            max_persisting_l2: 0,
            max_persisting_window: 0,
        })
    }

    fn compiler(&self, target: &Target) -> Result<Compiler> {
        Compiler::at(hiprtc::find(Some(&self.path))?, target)
    }

    fn on_device(&self, device: usize, work: &mut dyn FnMut() -> Status) -> Status {
        let mut before = 0;
        if let Some(get_device) = self.own.get_device {
            // SAFETY: it writes one integer.
            unsafe { get_device(&mut before) };
        }
        if before == device as c_int {
            return work();
        }
        // SAFETY: it takes no pointer.
        let select = |device| unsafe { (self.own.set_device)(device) };
        let status = match select(device as c_int) {
            0 => work(),
            failure => failure,
        };
        select(before);
        status
    }

    fn error_name(&self, status: Status) -> String {
        // SAFETY: it gives a static C string.
        unsafe { library::text_at((self.own.error_name)(status)) }
    }
}
