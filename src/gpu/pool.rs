//! Device memory that is used again, since allocating and freeing it both wait for the device.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::Pod;

use super::{Buffer, Gpu};
use crate::Result;

type Spares<T> = Arc<Mutex<Vec<Buffer<T>>>>;

/// Lends buffers of one queue of one device.
pub struct Pool<T> {
    gpu: Gpu,
    spares: Spares<T>,
}

/// A buffer that goes back to its pool when it is dropped.
pub struct Pooled<T> {
    buffer: Option<Buffer<T>>,
    spares: Spares<T>,
}

impl<T: Pod> Pool<T> {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), spares: Arc::default() }
    }

    /// The bytes of the buffers that are not lent.
    pub fn size(&self) -> usize {
        self.spares.lock().unwrap_or_else(PoisonError::into_inner).iter().map(Buffer::size).sum()
    }

    /// Room for at least `len` elements, of unspecified content.
    pub fn take(&self, len: usize) -> Result<Pooled<T>> {
        let spare = self.spares.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut buffer = spare.map_or_else(|| self.gpu.allocate(len), Ok)?;
        buffer.reserve(len)?;
        Ok(Pooled { buffer: Some(buffer), spares: self.spares.clone() })
    }
}

impl<T> Deref for Pooled<T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        self.buffer.as_ref().expect("only `drop` takes the buffer")
    }
}

impl<T> DerefMut for Pooled<T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        self.buffer.as_mut().expect("only `drop` takes the buffer")
    }
}

impl<T> Drop for Pooled<T> {
    fn drop(&mut self) {
        self.spares.lock().unwrap_or_else(PoisonError::into_inner).extend(self.buffer.take());
    }
}
