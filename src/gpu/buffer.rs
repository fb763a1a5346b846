//! Typed memory that a driver owns: on the device, or pinned on the host.

use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut},
    ptr::NonNull,
    slice,
    sync::Arc,
};

use bytemuck::Pod;

use super::Arg;
use super::driver::{DevicePtr, Driver};
use crate::{Error, Result};

/// An array in device memory, freed on drop. A range outside it is a bug, and panics.
pub struct Buffer<T> {
    driver: Arc<Driver>,
    address: DevicePtr,
    len: usize,
    element: PhantomData<T>,
}

/// Never 0, which the drivers refuse.
fn byte_count<T>(len: usize) -> Result<usize> {
    let bytes = len.max(1).checked_mul(size_of::<T>());
    bytes.ok_or_else(|| Error::Input(format!("{len} values do not fit in memory")))
}

impl<T: Pod> Buffer<T> {
    pub(super) fn new(driver: Arc<Driver>, len: usize) -> Result<Self> {
        let address = driver.allocate(byte_count::<T>(len)?)?;
        Ok(Self { driver, address, len, element: PhantomData })
    }

    /// How many elements it holds.
    pub fn capacity(&self) -> usize {
        self.len
    }

    /// The bytes that it takes.
    pub fn size(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// Refuses a buffer of another device than `driver`'s, whose address would mean something else.
    pub(super) fn require_device_of(&self, driver: &Driver) -> Result<()> {
        match self.driver.shares_device_with(driver) {
            true => Ok(()),
            false => Err(Error::Backend("a buffer of one GPU was given to another".into())),
        }
    }

    /// Grows to at least `len` elements. Growing loses the content.
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        if len > self.len {
            // Free first, so that the old and the new need not fit together.
            *self = Self::new(self.driver.clone(), 0)?;
            *self = Self::new(self.driver.clone(), len)?;
        }
        Ok(())
    }

    /// The device address of element `offset`, to pass part of the buffer to a kernel.
    pub fn address(&self, offset: usize) -> u64 {
        self.span(offset, 0)
    }

    fn span(&self, offset: usize, len: usize) -> DevicePtr {
        assert!(offset <= self.len && len <= self.len - offset, "range outside a device buffer");
        self.address + (offset * size_of::<T>()) as u64
    }

    /// Copies `values` to the elements from `offset` on.
    pub fn write(&mut self, offset: usize, values: &[T]) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        // SAFETY: `span` checks the range.
        unsafe { self.driver.upload(self.span(offset, values.len()), bytemuck::cast_slice(values)) }
    }

    /// Makes `values` the first elements, growing if need be.
    pub fn assign(&mut self, values: &[T]) -> Result<()> {
        self.reserve(values.len())?;
        self.write(0, values)
    }

    /// Waits for the device and copies the elements from `offset` on into `values`.
    pub fn read(&self, offset: usize, values: &mut [T]) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        let from = self.span(offset, values.len());
        // SAFETY: `span` checks the range.
        unsafe { self.driver.download(bytemuck::cast_slice_mut(values), from) }
    }

    /// Waits for the device and gives the first `len` elements.
    pub fn to_vec(&self, len: usize) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(len);
        self.read(0, &mut values)?;
        Ok(values)
    }

    /// Copies the first `len` elements of `other` over this buffer's, on the device.
    pub fn copy_from(&mut self, other: &Self, len: usize) -> Result<()> {
        other.require_device_of(&self.driver)?;
        if len == 0 {
            return Ok(());
        }
        // SAFETY: `span` checks both ranges.
        unsafe { self.driver.copy(self.span(0, len), other.span(0, len), len * size_of::<T>()) }
    }

    /// Sets every 32-bit word of `len` elements from `offset` on to `word`.
    pub fn fill(&mut self, offset: usize, len: usize, word: u32) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        // SAFETY: `span` checks the range.
        unsafe { self.driver.fill(self.span(offset, len), word, len * size_of::<T>() / 4) }
    }
}

impl<T> Arg for Buffer<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(&self.address)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: the address came from this driver, which waits for kernels that use it.
        unsafe { self.driver.free(self.address) }
    }
}

/// An array in page-locked host memory, which the device copies at full speed.
pub struct Pinned<T> {
    driver: Arc<Driver>,
    start: NonNull<T>,
    len: usize,
}

// SAFETY: it owns its memory, like a `Vec`.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl<T: Pod> Pinned<T> {
    pub(super) fn new(driver: Arc<Driver>, len: usize) -> Result<Self> {
        let address = driver.allocate_pinned(byte_count::<T>(len)?)?;
        let start = NonNull::new(address.cast::<T>())
            .ok_or_else(|| Error::Backend("the driver pinned no host memory".into()))?;
        // SAFETY: the allocation holds `len` elements, and zero bytes are a valid `Pod`.
        unsafe { start.write_bytes(0, len) };
        Ok(Self { driver, start, len })
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: `new` initialized `len` elements.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and `self` is borrowed uniquely.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        // SAFETY: the address came from this driver, and copies have returned.
        unsafe { self.driver.free_pinned(self.start.as_ptr().cast()) }
    }
}
