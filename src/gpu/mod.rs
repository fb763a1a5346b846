//! One small driver with HIP and CUDA behind it. It knows no kernel.
//!
//! Every vendor library is loaded at run time. A [`Gpu`] pairs a device with a [`Compiler`], which
//! turns a [`Kernel`] into machine code and keeps that on disk.

mod buffer;
mod cache;
pub(crate) mod check;
pub(crate) mod choice;
mod compiler;
mod cuda;
mod device;
mod driver;
mod hip;
mod hiprtc;
mod kernel;
mod library;
mod nvrtc;
pub(crate) mod pip;
mod pool;
mod rocm;
mod rtc;
mod target;

pub use buffer::{Buffer, Pinned};
pub use cache::Cache;
pub use compiler::Compiler;
pub use device::{Function, Gpu, Runtime};
pub use hip::reconcile_visible_devices;
pub use kernel::{Arg, Kernel, Launch};
pub(crate) use pool::{Pool, Pooled};
pub use target::{DeviceInfo, Target, Vendor};
