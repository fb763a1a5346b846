//! NVIDIA GPUs, through the CUDA driver and NVRTC.

use std::sync::Arc;

use super::driver::{Compiler, Driver};
use crate::{Error, Result};

pub(super) fn open(_index: usize) -> Result<(Arc<dyn Driver>, Arc<dyn Compiler>)> {
    Err(Error::Backend("cuda: not implemented".into()))
}
