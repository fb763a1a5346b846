//! One open device. HIP mirrors CUDA's driver interface call for call, so this code is written
//! once, over a table of functions; [`Platform`] holds what differs.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::fmt::Display;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use hip_sys::runtime::{
    hipEvent_t as Event, hipFunction_t, hipModule_t as Module, hipStreamNonBlocking,
};

use super::library::Status;
use super::{Compiler, DeviceInfo, Launch, Target};
use crate::Result;

pub(super) type Stream = hip_sys::runtime::hipStream_t;
/// An address in device memory.
pub(super) type DevicePtr = u64;
type Address = *mut c_void;

/// The functions that have one signature in both runtimes, in HIP's types.
#[rustfmt::skip]
pub(super) struct Calls {
    pub allocate: unsafe extern "C" fn(*mut Address, usize) -> Status,
    pub free: unsafe extern "C" fn(Address) -> Status,
    pub allocate_pinned: unsafe extern "C" fn(*mut Address, usize, c_uint) -> Status,
    pub free_pinned: unsafe extern "C" fn(Address) -> Status,
    pub upload: unsafe extern "C" fn(Address, Address, usize, Stream) -> Status,
    pub download: unsafe extern "C" fn(Address, Address, usize, Stream) -> Status,
    pub copy: unsafe extern "C" fn(Address, Address, usize, Stream) -> Status,
    pub fill: unsafe extern "C" fn(Address, c_int, usize, Stream) -> Status,
    pub create_stream: unsafe extern "C" fn(*mut Stream, c_uint) -> Status,
    pub synchronize: unsafe extern "C" fn(Stream) -> Status,
    pub destroy_stream: unsafe extern "C" fn(Stream) -> Status,
    pub create_event: unsafe extern "C" fn(*mut Event, c_uint) -> Status,
    pub record_event: unsafe extern "C" fn(Event, Stream) -> Status,
    pub await_event: unsafe extern "C" fn(Event) -> Status,
    pub elapsed_ms: unsafe extern "C" fn(*mut f32, Event, Event) -> Status,
    pub destroy_event: unsafe extern "C" fn(Event) -> Status,
    pub load_module: unsafe extern "C" fn(*mut Module, *const c_void) -> Status,
    pub unload_module: unsafe extern "C" fn(Module) -> Status,
    pub find_function: unsafe extern "C" fn(*mut hipFunction_t, Module, *const c_char) -> Status,
    /// Blocks that fit a compute unit, function, threads, dynamic shared bytes. Plans can do without.
    pub occupancy: Option<unsafe extern "C" fn(*mut c_int, hipFunction_t, c_int, usize) -> Status>,
    /// Function, blocks (3), threads (3), dynamic shared bytes, stream, arguments, extras.
    pub launch: unsafe extern "C" fn(
        hipFunction_t, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Stream,
        *mut Address, *mut Address,
    ) -> Status,
}

/// A vendor's runtime, loaded and started, with at least one device.
pub(super) trait Platform: Send + Sync {
    fn calls(&self) -> &Calls;
    /// Names the runtime and its version.
    fn version(&self) -> String;
    fn device_count(&self) -> usize;
    fn describe(&self, device: usize) -> Result<DeviceInfo>;
    /// A working compiler whose code this runtime loads.
    fn compiler(&self, target: &Target) -> Result<Compiler>;
    /// Sends the calls of `work` to `device`. Afterwards this thread's calls go where they went
    /// before, as other libraries in the process rely on that.
    fn on_device(&self, device: usize, work: &mut dyn FnMut() -> Status) -> Status;
    fn error_name(&self, status: Status) -> String;
    /// Sets `bytes` of the selected device's L2 aside, and gives what was set aside `before`.
    fn set_persisting_l2(&self, _bytes: usize, _before: &mut usize) -> Status {
        hip_sys::runtime::hipErrorNotSupported
    }
    /// Makes later launches on the live `stream` keep this range in L2; 0 bytes ends that.
    unsafe fn set_persisting_window(&self, _: Stream, _start: DevicePtr, _bytes: usize) -> Status {
        hip_sys::runtime::hipErrorNotSupported
    }
}

/// A runtime's handle to a stream, module or function.
#[derive(Clone, Copy)]
pub(super) struct Handle<T>(T);

// SAFETY: both runtimes let any thread use a handle.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<*mut T> {}

/// A loaded kernel, valid as long as its driver.
pub(super) type RawFunction = Handle<hipFunction_t>;

/// Calls take effect in order, from any thread; copies return when the host memory is free again.
///
/// The `unsafe` methods require addresses that came from this driver, with that many bytes left.
pub(super) struct Driver {
    platform: Arc<dyn Platform>,
    device: usize,
    info: DeviceInfo,
    stream: Handle<Stream>,
    /// With their code, which HIP reads in place.
    modules: Mutex<Vec<(Handle<Module>, Vec<u8>)>>,
}

impl Driver {
    pub fn open(platform: Arc<dyn Platform>, device: usize, info: DeviceInfo) -> Result<Self> {
        let mut stream = null_mut();
        let mut driver =
            Self { platform, device, info, stream: Handle(stream), modules: Mutex::default() };
        // SAFETY: it writes one handle. CUDA's flag has the same value.
        driver.call("start", |calls| unsafe {
            (calls.create_stream)(&mut stream, hipStreamNonBlocking)
        })?;
        driver.stream = Handle(stream);
        Ok(driver)
    }

    pub fn beside(&self) -> Result<Self> {
        Self::open(self.platform.clone(), self.device, self.info.clone())
    }

    /// Whether `other` is a queue of the same device, and so may use the same memory.
    pub fn shares_device_with(&self, other: &Self) -> bool {
        (self.info.target.vendor, self.device) == (other.info.target.vendor, other.device)
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn call(&self, action: impl Display, mut call: impl FnMut(&Calls) -> Status) -> Result<()> {
        let status = self.platform.on_device(self.device, &mut || call(self.platform.calls()));
        if status == 0 {
            return Ok(());
        }
        let DeviceInfo { name, target, memory, .. } = &self.info;
        let (gigabytes, cause) = (*memory as f64 / 1e9, self.platform.error_name(status));
        Err(target.vendor.error(format!("cannot {action} on {name} ({gigabytes:.1} GB): {cause}")))
    }

    /// Waits for the work that may use something, then releases it. `Drop` has no use for an error.
    fn release(&self, release: impl FnMut(&Calls) -> Status) {
        let _ = self.synchronize();
        let _ = self.call("release", release);
    }

    pub fn allocate(&self, bytes: usize) -> Result<DevicePtr> {
        let (mut address, megabytes) = (null_mut(), bytes as f64 / 1e6);
        // SAFETY: it writes one address.
        self.call(format_args!("allocate {megabytes:.1} MB of device memory"), |calls| unsafe {
            (calls.allocate)(&mut address, bytes)
        })?;
        Ok(address as DevicePtr)
    }

    pub unsafe fn free(&self, address: DevicePtr) {
        // SAFETY: the caller vouches for the address.
        self.release(|calls| unsafe { (calls.free)(address as Address) });
    }

    pub fn allocate_pinned(&self, bytes: usize) -> Result<*mut u8> {
        let (mut address, megabytes) = (null_mut(), bytes as f64 / 1e6);
        // SAFETY: it writes one address.
        self.call(format_args!("pin {megabytes:.1} MB of host memory"), |calls| unsafe {
            (calls.allocate_pinned)(&mut address, bytes, 0)
        })?;
        Ok(address.cast())
    }

    pub unsafe fn free_pinned(&self, address: *mut u8) {
        // SAFETY: the caller vouches for the address.
        self.release(|calls| unsafe { (calls.free_pinned)(address.cast()) });
    }

    pub unsafe fn upload(&self, to: DevicePtr, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for `to`; `from` is only read, and outlives the wait.
        self.call("copy to the device", |calls| unsafe {
            (calls.upload)(to as Address, from.as_ptr() as Address, from.len(), self.stream.0)
        })?;
        self.synchronize()
    }

    pub unsafe fn download(&self, to: &mut [u8], from: DevicePtr) -> Result<()> {
        // Waiting inside the copy could hold up the copies of other streams.
        self.synchronize()?;
        // SAFETY: the caller vouches for `from`; `to` outlives the wait.
        self.call("copy results back", |calls| unsafe {
            (calls.download)(to.as_mut_ptr().cast(), from as Address, to.len(), self.stream.0)
        })?;
        self.synchronize()
    }

    pub unsafe fn copy(&self, to: DevicePtr, from: DevicePtr, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        self.call("copy", |calls| unsafe {
            (calls.copy)(to as Address, from as Address, bytes, self.stream.0)
        })
    }

    pub unsafe fn fill(&self, to: DevicePtr, word: u32, words: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        self.call("fill memory", |calls| unsafe {
            (calls.fill)(to as Address, word.cast_signed(), words, self.stream.0)
        })
    }

    /// Loads machine code and finds the kernel `entry` in it.
    pub fn load(&self, code: Vec<u8>, entry: &str) -> Result<RawFunction> {
        let name = CString::new(entry).expect("a kernel's name has no zero byte");
        let (mut module, mut function) = (null_mut(), null_mut());
        // SAFETY: `code` is a whole code object from the vendor's compiler.
        self.call(format_args!("load the kernel {entry}"), |calls| unsafe {
            (calls.load_module)(&mut module, code.as_ptr().cast())
        })?;
        self.modules.lock().unwrap_or_else(PoisonError::into_inner).push((Handle(module), code));
        // SAFETY: the module is loaded, and the name is a C string.
        self.call(format_args!("find the kernel {entry}"), |calls| unsafe {
            (calls.find_function)(&mut function, module, name.as_ptr())
        })?;
        Ok(Handle(function))
    }

    /// How many blocks of `threads` threads fit a compute unit at once, if the runtime says.
    pub fn resident_blocks(&self, function: RawFunction, threads: usize) -> Option<usize> {
        let (occupancy, mut blocks) = (self.platform.calls().occupancy?, 0);
        // SAFETY: the function is loaded; it writes one integer.
        let ask = |_: &Calls| unsafe { occupancy(&mut blocks, function.0, threads as c_int, 0) };
        self.call("ask for the occupancy", ask).ok()?;
        (blocks > 0).then_some(blocks as usize)
    }

    /// `args` must point at values of the kernel's parameter types.
    pub unsafe fn launch(
        &self,
        function: RawFunction,
        entry: &str,
        Launch { blocks: [x, y, z], threads }: Launch,
        args: &mut [Address],
    ) -> Result<()> {
        let (stream, args) = (self.stream.0, args.as_mut_ptr());
        // SAFETY: the caller vouches for the arguments, which are copied before this returns.
        self.call(format_args!("launch the kernel {entry}"), |calls| unsafe {
            (calls.launch)(function.0, x, y, z, threads, 1, 1, 0, stream, args, null_mut())
        })
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.call("finish the queued work", |calls| unsafe { (calls.synchronize)(self.stream.0) })
    }

    /// Seconds on the device's clock that the work queued by `queue` takes.
    pub fn time(&self, queue: impl FnOnce() -> Result<()>) -> Result<f64> {
        let (start, end) = (Mark::new(self)?, Mark::new(self)?);
        start.record()?;
        queue()?;
        end.record()?;
        // SAFETY: the event is live.
        self.call("finish the timed work", |calls| unsafe { (calls.await_event)(end.event) })?;
        let mut milliseconds = 0.0;
        // SAFETY: the device has passed both events.
        self.call("read the clock", |calls| unsafe {
            (calls.elapsed_ms)(&mut milliseconds, start.event, end.event)
        })?;
        Ok(f64::from(milliseconds) / 1e3)
    }

    /// Sets `bytes` of L2 aside for persisting accesses; gives what was set aside before.
    pub fn set_persisting_l2(&self, bytes: usize) -> Result<usize> {
        let mut before = 0;
        self.call("set L2 aside", |_| self.platform.set_persisting_l2(bytes, &mut before))?;
        Ok(before)
    }

    /// Makes later launches keep this range in L2; 0 bytes ends that and releases the lines.
    pub fn set_persisting_window(&self, start: DevicePtr, bytes: usize) -> Result<()> {
        self.synchronize()?;
        // SAFETY: the stream is live.
        self.call("set a persisting window", |_| unsafe {
            self.platform.set_persisting_window(self.stream.0, start, bytes)
        })
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if self.stream.0.is_null() {
            return;
        }
        for (module, _) in self.modules.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            // SAFETY: every function holds the driver, so none is left.
            self.release(|calls| unsafe { (calls.unload_module)(module.0) });
        }
        // SAFETY: the stream is live, and this is its last use.
        self.release(|calls| unsafe { (calls.destroy_stream)(self.stream.0) });
    }
}

/// A point in the stream whose time the device notes.
struct Mark<'a> {
    driver: &'a Driver,
    event: Event,
}

impl<'a> Mark<'a> {
    fn new(driver: &'a Driver) -> Result<Self> {
        let mut event = null_mut();
        // SAFETY: it writes one handle.
        driver.call("make a timer", |calls| unsafe { (calls.create_event)(&mut event, 0) })?;
        Ok(Self { driver, event })
    }

    fn record(&self) -> Result<()> {
        // SAFETY: the event and the stream are live.
        self.driver.call("read the clock", |calls| unsafe {
            (calls.record_event)(self.event, self.driver.stream.0)
        })
    }
}

impl Drop for Mark<'_> {
    fn drop(&mut self) {
        // SAFETY: the event is live, and this is its last use.
        self.driver.release(|calls| unsafe { (calls.destroy_event)(self.event) });
    }
}
