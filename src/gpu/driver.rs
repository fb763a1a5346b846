//! What the rest of the crate needs from a vendor's runtime and compiler.

use std::ffi::c_void;

use super::Launch;
use crate::Result;

/// Who made a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// Through libamdhip64 and hipRTC.
    Amd,
    /// Through the CUDA driver and NVRTC.
    Nvidia,
}

/// What a kernel is compiled for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Who made the GPU.
    pub vendor: Vendor,
    /// Such as `gfx90a:sramecc+:xnack-` or `sm_90`.
    pub arch: String,
    /// Lanes in a wave: 64 or 32.
    pub wave: usize,
}

/// What launch plans need to know of a GPU.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The product name.
    pub name: String,
    /// What kernels are compiled for.
    pub target: Target,
    /// Compute units (AMD) or multiprocessors (NVIDIA).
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

/// An address in device memory.
pub(super) type DevicePtr = u64;

/// A loaded kernel, valid as long as its driver.
#[derive(Clone, Copy)]
pub(super) struct RawFunction(pub *mut c_void);

// SAFETY: both runtimes let any thread use a function handle.
unsafe impl Send for RawFunction {}
// SAFETY: as above.
unsafe impl Sync for RawFunction {}

/// One open device. Calls take effect in order; copies return when the host memory is free again.
///
/// The `unsafe` methods require addresses that came from this driver, with that many bytes left.
pub(super) trait Driver: Send + Sync {
    fn info(&self) -> &DeviceInfo;
    fn allocate(&self, bytes: usize) -> Result<DevicePtr>;
    unsafe fn free(&self, address: DevicePtr);
    fn allocate_pinned(&self, bytes: usize) -> Result<*mut u8>;
    unsafe fn free_pinned(&self, address: *mut u8);
    unsafe fn upload(&self, to: DevicePtr, from: &[u8]) -> Result<()>;
    unsafe fn download(&self, to: &mut [u8], from: DevicePtr) -> Result<()>;
    unsafe fn copy(&self, to: DevicePtr, from: DevicePtr, bytes: usize) -> Result<()>;
    unsafe fn fill(&self, to: DevicePtr, word: u32, words: usize) -> Result<()>;
    /// Loads machine code and finds the kernel `entry` in it.
    fn load(&self, code: &[u8], entry: &str) -> Result<RawFunction>;
    /// How many blocks of `threads` threads one compute unit holds at once.
    fn resident_blocks(&self, function: RawFunction, threads: usize) -> Result<usize>;
    /// `args` must point at values of the kernel's parameter types.
    unsafe fn launch(
        &self,
        function: RawFunction,
        shape: Launch,
        args: &mut [*mut c_void],
    ) -> Result<()>;
    fn synchronize(&self) -> Result<()>;
    /// Seconds on the device's clock that the work queued by `queue` takes.
    fn time(&self, queue: &mut dyn FnMut() -> Result<()>) -> Result<f64>;
    /// Sets `bytes` of L2 aside for persisting accesses; gives what was set aside before.
    fn set_persisting_l2(&self, bytes: usize) -> Result<usize>;
    /// Makes later launches keep this range in L2; 0 bytes ends that and releases the lines.
    fn set_persisting_window(&self, address: DevicePtr, bytes: usize) -> Result<()>;
}

/// A run-time compiler. It needs no device.
pub(super) trait Compiler: Send + Sync {
    /// Names the compiler and its version.
    fn version(&self) -> String;
    /// Compiles `source` to machine code for `target`.
    fn compile(&self, source: &str, target: &Target) -> Result<Vec<u8>>;
}
