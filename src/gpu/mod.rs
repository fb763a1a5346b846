//! One small driver interface with HIP and CUDA behind it. It knows no kernel.

mod buffer;
mod cuda;
mod device;
mod driver;
mod hip;
mod kernel;

pub use buffer::{Buffer, Pinned};
pub use device::{Function, Gpu, Launch};
pub use driver::{DeviceInfo, Target, Vendor};
pub use kernel::{Arg, Kernel};
