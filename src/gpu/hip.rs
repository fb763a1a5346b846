//! AMD GPUs, through libamdhip64 and hipRTC.

use std::sync::Arc;

use super::driver::{Compiler, Driver};
use crate::{Error, Result};

pub(super) fn open(_index: usize) -> Result<(Arc<dyn Driver>, Arc<dyn Compiler>)> {
    Err(Error::Backend("hip: not implemented".into()))
}
