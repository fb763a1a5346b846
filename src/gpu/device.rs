//! The safe face of an open GPU.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::Pod;

use super::cuda::Cuda;
use super::driver::{Driver, Platform, RawFunction};
use super::hip::Hip;
use super::{Arg, Buffer, Compiler, DeviceInfo, Kernel, Launch, Pinned, Target, Vendor};
use crate::Result;

/// A vendor's runtime that sees at least one GPU.
pub struct Runtime {
    vendor: Vendor,
    platform: Arc<dyn Platform>,
}

impl Runtime {
    /// Loads and starts the runtime. The error says why there is no GPU, and how to mend that.
    pub fn start(vendor: Vendor) -> Result<Self> {
        let platform: Arc<dyn Platform> = match vendor {
            Vendor::Amd => Arc::new(Hip::start()?),
            Vendor::Nvidia => Arc::new(Cuda::start()?),
        };
        Ok(Self { vendor, platform })
    }

    /// Names the runtime and its version.
    pub fn version(&self) -> String {
        self.platform.version()
    }

    /// How many devices are visible.
    pub fn device_count(&self) -> usize {
        self.platform.device_count()
    }

    /// What the visible device `index` is.
    pub fn describe(&self, index: usize) -> Result<DeviceInfo> {
        match self.device_count() {
            count if index < count => self.platform.describe(index),
            1 => Err(self.vendor.error(format!("there is no device {index}, only device 0"))),
            count => Err(self
                .vendor
                .error(format!("there is no device {index}, only 0 to {}", count - 1))),
        }
    }

    /// The compiler whose code this runtime loads.
    pub fn compiler(&self, target: &Target) -> Result<Compiler> {
        self.platform.compiler(target)
    }

    /// Opens the visible device `index`, if it has a working compiler.
    pub(super) fn open(&self, index: usize) -> Result<Gpu> {
        let info = self.describe(index)?;
        let compiler = Arc::new(self.compiler(&info.target)?);
        let driver = Arc::new(Driver::open(self.platform.clone(), index, info)?);
        Ok(Gpu { driver, compiler, loaded: Arc::default() })
    }
}

/// An open GPU with the kernels loaded so far. Clones share it, from any thread.
#[derive(Clone)]
pub struct Gpu {
    driver: Arc<Driver>,
    compiler: Arc<Compiler>,
    loaded: Arc<Mutex<HashMap<Kernel, RawFunction>>>,
}

impl Gpu {
    /// Opens the visible device `index` of `vendor`.
    pub fn open(vendor: Vendor, index: usize) -> Result<Self> {
        Runtime::start(vendor)?.open(index)
    }

    /// The same device with a queue of its own, whose work can overlap this one's.
    pub fn beside(&self) -> Result<Self> {
        let driver = Arc::new(self.driver.beside()?);
        Ok(Self { driver, compiler: self.compiler.clone(), loaded: Arc::default() })
    }

    /// What the device is.
    pub fn info(&self) -> &DeviceInfo {
        self.driver.info()
    }

    /// Device memory for `len` elements, of unspecified content.
    pub fn allocate<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::new(self.driver.clone(), len)
    }

    /// A copy of `values` on the device.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(values.len())?;
        buffer.write(0, values)?;
        Ok(buffer)
    }

    /// Page-locked host memory for `len` elements, zeroed.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        Pinned::new(self.driver.clone(), len)
    }

    /// Compiles and loads `kernel`, once.
    pub fn function(&self, kernel: &Kernel) -> Result<Function> {
        let loaded = || self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        // The lock is not held while compiling, so that threads can compile side by side.
        let known = loaded().get(kernel).copied();
        let raw = match known {
            Some(raw) => raw,
            None => {
                let raw = self.driver.load(self.compiler.compile(kernel)?, kernel.entry)?;
                loaded().insert(kernel.clone(), raw);
                raw
            }
        };
        Ok(Function { driver: self.driver.clone(), raw, entry: kernel.entry })
    }

    /// Waits for everything launched so far.
    pub fn synchronize(&self) -> Result<()> {
        self.driver.synchronize()
    }

    /// Seconds on the device's clock that the launches and copies made by `queue` take.
    pub fn time(&self, queue: impl FnOnce() -> Result<()>) -> Result<f64> {
        self.driver.time(queue)
    }

    /// Sets `bytes` of L2 aside for persisting accesses; gives what was set aside before.
    pub fn set_persisting_l2(&self, bytes: usize) -> Result<usize> {
        self.driver.set_persisting_l2(bytes)
    }

    /// Makes later launches keep the first `len` elements of `buffer` in L2; 0 ends that.
    pub fn set_persisting_window<T: Pod>(&self, buffer: &Buffer<T>, len: usize) -> Result<()> {
        buffer.require_on(self)?;
        self.driver
            .set_persisting_window(buffer.address(0), len.min(buffer.capacity()) * size_of::<T>())
    }
}

impl<T: Pod> Buffer<T> {
    /// Refuses a buffer of another device than `gpu`'s.
    pub fn require_on(&self, gpu: &Gpu) -> Result<()> {
        self.require_device_of(&gpu.driver)
    }
}

/// A kernel that is ready to launch.
pub struct Function {
    driver: Arc<Driver>,
    raw: RawFunction,
    entry: &'static str,
}

impl Function {
    /// How many blocks of `threads` threads fit a compute unit at once, if the runtime says.
    pub(crate) fn resident_blocks(&self, threads: usize) -> Option<usize> {
        self.driver.resident_blocks(self.raw, threads)
    }

    /// Queues the kernel and returns. A launch of no blocks does nothing.
    ///
    /// # Safety
    ///
    /// `args` must match the kernel's parameters in number and type, and the kernel must stay
    /// inside the buffers that it is given: the compiler sees neither.
    pub unsafe fn launch(&self, shape: Launch, args: &[&dyn Arg]) -> Result<()> {
        if shape.blocks.contains(&0) {
            return Ok(());
        }
        let mut pointers: Vec<*mut c_void> =
            args.iter().map(|arg| arg.bytes().as_ptr().cast_mut().cast()).collect();
        // SAFETY: the caller vouches for the types; the drivers only read through the pointers.
        unsafe { self.driver.launch(self.raw, self.entry, shape, &mut pointers) }
    }
}
