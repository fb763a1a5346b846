//! NumPy arrays as signals, without a copy.

use std::{iter, ptr::NonNull};

use numpy::{PyArray1, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::{Error, Result, Signals};

/// Signals back to back in one float32 array. Python passes `(samples, lengths)`.
#[derive(FromPyObject)]
pub struct Batch(Samples, Lengths);

#[derive(FromPyObject)]
enum Lengths {
    Equal(usize),
    Mixed(Vec<usize>),
}

impl Batch {
    /// How many samples there are in all.
    pub fn len(&self) -> usize {
        self.0.as_ref().len()
    }

    /// `role` stands where the command's messages name the file.
    pub fn validate(self, role: &str) -> Result<Signals<'static>> {
        let total = self.len();
        match self.1 {
            Lengths::Equal(length) => {
                let count = total.checked_div(length).unwrap_or(1);
                Signals::from_lengths(self.0, iter::repeat_n(length, count))
            }
            Lengths::Mixed(lengths) => Signals::from_lengths(self.0, lengths),
        }
        .map_err(|cause| Error::Input(format!("{role}: {cause}")))
    }
}

/// The memory of a contiguous array, which can be read without the GIL.
struct Samples {
    memory: NonNull<[f32]>,
    _owner: Py<PyArray1<f32>>,
}

// SAFETY: the memory is only read, and `Py` may be sent to and dropped on any thread.
unsafe impl Send for Samples {}
// SAFETY: as above.
unsafe impl Sync for Samples {}

impl<'py> FromPyObject<'_, 'py> for Samples {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = object.cast::<PyArray1<f32>>()?.to_owned();
        let memory = if array.is_empty() {
            NonNull::from(&[][..])
        } else {
            NonNull::from(array.try_readonly()?.as_slice()?)
        };
        Ok(Self { memory, _owner: array.unbind() })
    }
}

impl AsRef<[f32]> for Samples {
    fn as_ref(&self) -> &[f32] {
        // SAFETY: the owner keeps the memory alive, and NumPy does not resize an array that is
        // referred to. As with NumPy's own calls that release the GIL, other threads must not write
        // to it meanwhile.
        unsafe { self.memory.as_ref() }
    }
}
