//! NVIDIA GPUs, through the CUDA driver. Names, types and numbers are those of `cuda.h`.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::null;
use std::sync::atomic::{AtomicPtr, Ordering};

use libloading::Library;

use super::driver::{Calls, DevicePtr, Platform, Stream};
use super::library::{self, Status, symbol};
use super::{Compiler, DeviceInfo, Target, Vendor, nvrtc};
use crate::Result;

const CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: c_int = 16;
const CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: c_int = 38;
const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: c_int = 76;
const CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE: c_int = 108;
const CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE: c_int = 109;
const CU_LIMIT_PERSISTING_L2_CACHE_SIZE: c_int = 6;
const CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW: c_int = 1;
const CU_ACCESS_PROPERTY_STREAMING: c_int = 1;
const CU_ACCESS_PROPERTY_PERSISTING: c_int = 2;
const CUDA_ERROR_NO_DEVICE: Status = 100;

/// `CUaccessPolicyWindow`, padded to the 64 bytes of the union that holds it.
#[repr(C)]
struct AccessPolicyWindow {
    start: DevicePtr,
    bytes: usize,
    hit_ratio: f32,
    on_hit: c_int,
    on_miss: c_int,
    padding: [u8; 36],
}

/// The functions that differ from HIP's.
struct OwnCalls {
    init: unsafe extern "C" fn(c_uint) -> Status,
    version: unsafe extern "C" fn(*mut c_int) -> Status,
    error_name: unsafe extern "C" fn(Status, *mut *const c_char) -> Status,
    device_count: unsafe extern "C" fn(*mut c_int) -> Status,
    device: unsafe extern "C" fn(*mut c_int, c_int) -> Status,
    name: unsafe extern "C" fn(*mut c_char, c_int, c_int) -> Status,
    memory: unsafe extern "C" fn(*mut usize, c_int) -> Status,
    attribute: unsafe extern "C" fn(*mut c_int, c_int, c_int) -> Status,
    retain_context: unsafe extern "C" fn(*mut *mut c_void, c_int) -> Status,
    push_context: unsafe extern "C" fn(*mut c_void) -> Status,
    pop_context: unsafe extern "C" fn(*mut *mut c_void) -> Status,
    get_limit: unsafe extern "C" fn(*mut usize, c_int) -> Status,
    set_limit: unsafe extern "C" fn(c_int, usize) -> Status,
    set_stream_attribute: unsafe extern "C" fn(Stream, c_int, *const AccessPolicyWindow) -> Status,
    reset_persisting_l2: unsafe extern "C" fn() -> Status,
}

fn look_up(library: &Library) -> Result<(Calls, OwnCalls), String> {
    // SAFETY: each field has the signature of its symbol. A `CUdeviceptr` is passed like a pointer.
    unsafe {
        let shared = Calls {
            allocate: symbol(library, "cuMemAlloc_v2")?,
            free: symbol(library, "cuMemFree_v2")?,
            allocate_pinned: symbol(library, "cuMemHostAlloc")?,
            free_pinned: symbol(library, "cuMemFreeHost")?,
            upload: symbol(library, "cuMemcpyHtoDAsync_v2")?,
            download: symbol(library, "cuMemcpyDtoHAsync_v2")?,
            copy: symbol(library, "cuMemcpyDtoDAsync_v2")?,
            fill: symbol(library, "cuMemsetD32Async")?,
            create_stream: symbol(library, "cuStreamCreate")?,
            synchronize: symbol(library, "cuStreamSynchronize")?,
            destroy_stream: symbol(library, "cuStreamDestroy_v2")?,
            create_event: symbol(library, "cuEventCreate")?,
            record_event: symbol(library, "cuEventRecord")?,
            await_event: symbol(library, "cuEventSynchronize")?,
            elapsed_ms: symbol(library, "cuEventElapsedTime")?,
            destroy_event: symbol(library, "cuEventDestroy_v2")?,
            load_module: symbol(library, "cuModuleLoadData")?,
            unload_module: symbol(library, "cuModuleUnload")?,
            find_function: symbol(library, "cuModuleGetFunction")?,
            occupancy: symbol(library, "cuOccupancyMaxActiveBlocksPerMultiprocessor").ok(),
            launch: symbol(library, "cuLaunchKernel")?,
        };
        let own = OwnCalls {
            init: symbol(library, "cuInit")?,
            version: symbol(library, "cuDriverGetVersion")?,
            error_name: symbol(library, "cuGetErrorName")?,
            device_count: symbol(library, "cuDeviceGetCount")?,
            device: symbol(library, "cuDeviceGet")?,
            name: symbol(library, "cuDeviceGetName")?,
            memory: symbol(library, "cuDeviceTotalMem_v2")?,
            attribute: symbol(library, "cuDeviceGetAttribute")?,
            retain_context: symbol(library, "cuDevicePrimaryCtxRetain")?,
            push_context: symbol(library, "cuCtxPushCurrent_v2")?,
            pop_context: symbol(library, "cuCtxPopCurrent_v2")?,
            get_limit: symbol(library, "cuCtxGetLimit")?,
            set_limit: symbol(library, "cuCtxSetLimit")?,
            set_stream_attribute: symbol(library, "cuStreamSetAttribute")?,
            reset_persisting_l2: symbol(library, "cuCtxResetPersistingL2Cache")?,
        };
        Ok((shared, own))
    }
}

pub(super) struct Cuda {
    shared: Calls,
    own: OwnCalls,
    /// 1000 × major + 10 × minor.
    version: c_int,
    devices: Vec<Device>,
}

struct Device {
    handle: c_int,
    /// The primary context, which other libraries share. It is made on first use and kept to the end.
    context: AtomicPtr<c_void>,
}

impl Cuda {
    pub fn start() -> Result<Self> {
        let fail = |message| Vendor::Nvidia.error(message);
        let library = library::load(Path::new("libcuda.so.1")).map_err(|cause| {
            fail(format!(
                "NVIDIA's driver was not found ({cause}). On a machine with an NVIDIA GPU, install \
                 the driver; in a container, pass the GPU in"
            ))
        })?;
        let (shared, own) = look_up(&library).map_err(|cause| {
            fail(format!("the driver is too old ({cause}). Install one for CUDA 11.2 or later"))
        })?;
        let mut cuda = Self { shared, own, version: 0, devices: Vec::new() };
        // SAFETY: it takes no pointer.
        let status = unsafe { (cuda.own.init)(0) };
        let mut count = 0;
        if status != CUDA_ERROR_NO_DEVICE {
            cuda.check(status)?;
            // SAFETY: it writes one integer.
            cuda.check(unsafe { (cuda.own.device_count)(&mut count) })?;
        }
        if count == 0 {
            return Err(fail(
                "the driver sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES; under Slurm, \
                 ask for one with --gres=gpu:1"
                    .into(),
            ));
        }
        // SAFETY: it writes one integer.
        let status = unsafe { (cuda.own.version)(&mut cuda.version) };
        cuda.check(status)?;
        for ordinal in 0..count {
            let mut handle = 0;
            // SAFETY: it writes one integer.
            cuda.check(unsafe { (cuda.own.device)(&mut handle, ordinal) })?;
            cuda.devices.push(Device { handle, context: AtomicPtr::default() });
        }
        Ok(cuda)
    }

    /// The newest major version of CUDA whose code this driver loads.
    fn major_version(&self) -> u32 {
        self.version.cast_unsigned() / 1000
    }

    fn check(&self, status: Status) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let name = self.error_name(status);
        Err(Vendor::Nvidia.error(format!("the driver answers {name}. Check it with nvidia-smi")))
    }
}

impl Platform for Cuda {
    fn calls(&self) -> &Calls {
        &self.shared
    }

    fn version(&self) -> String {
        format!("driver for CUDA {}.{}", self.major_version(), self.version % 1000 / 10)
    }

    fn device_count(&self) -> usize {
        self.devices.len()
    }

    fn describe(&self, device: usize) -> Result<DeviceInfo> {
        let handle = self.devices[device].handle;
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: it writes one integer.
            self.check(unsafe { (self.own.attribute)(&mut value, attribute, handle) })
                .map(|()| value.max(0) as usize)
        };
        let (mut name, mut memory) = ([0u8; 256], 0);
        // SAFETY: the buffer has that length.
        self.check(unsafe { (self.own.name)(name.as_mut_ptr().cast(), name.len() as _, handle) })?;
        // SAFETY: it writes one size.
        self.check(unsafe { (self.own.memory)(&mut memory, handle) })?;
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(DeviceInfo {
            name: library::text(&name),
            target: format!("sm_{major}{minor}").parse()?,
            compute_units: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            memory,
            l2_cache: attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            max_persisting_l2: attribute(CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE)?,
            max_persisting_window: attribute(CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE)?,
        })
    }

    fn compiler(&self, target: &Target) -> Result<Compiler> {
        let major = Some(self.major_version());
        nvrtc::find(&target.arch, major, |library| Compiler::at(library, target))
    }

    fn on_device(&self, device: usize, work: &mut dyn FnMut() -> Status) -> Status {
        let device = &self.devices[device];
        let mut context = device.context.load(Ordering::Acquire);
        if context.is_null() {
            // SAFETY: it writes one handle; threads that race here get the same one.
            match unsafe { (self.own.retain_context)(&mut context, device.handle) } {
                0 => device.context.store(context, Ordering::Release),
                failure => return failure,
            }
        }
        // SAFETY: the context is retained.
        let pushed = unsafe { (self.own.push_context)(context) };
        if pushed != 0 {
            return pushed;
        }
        let status = work();
        // SAFETY: it writes one handle.
        unsafe { (self.own.pop_context)(&mut context) };
        status
    }

    fn error_name(&self, status: Status) -> String {
        let mut name = null();
        // SAFETY: it writes a static C string, or null.
        unsafe {
            (self.own.error_name)(status, &mut name);
            library::text_at(name)
        }
    }

    fn set_persisting_l2(&self, bytes: usize, before: &mut usize) -> Status {
        // SAFETY: the first writes one size; the second takes no pointer.
        unsafe {
            match (self.own.get_limit)(before, CU_LIMIT_PERSISTING_L2_CACHE_SIZE) {
                0 => (self.own.set_limit)(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, bytes),
                failure => failure,
            }
        }
    }

    unsafe fn set_persisting_window(&self, on: Stream, start: DevicePtr, bytes: usize) -> Status {
        let window = AccessPolicyWindow {
            start,
            bytes,
            hit_ratio: 1.0,
            on_hit: CU_ACCESS_PROPERTY_PERSISTING,
            on_miss: CU_ACCESS_PROPERTY_STREAMING,
            padding: [0; _],
        };
        let attribute = CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW;
        // SAFETY: the caller vouches for the stream, and the window is only read.
        unsafe {
            match (self.own.set_stream_attribute)(on, attribute, &window) {
                0 if bytes == 0 => (self.own.reset_persisting_l2)(),
                status => status,
            }
        }
    }
}
