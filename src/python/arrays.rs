//! NumPy arrays as signals. Floats are not copied.

use std::{iter, ptr::NonNull};

use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::{Error, Result, Signals};

/// The readers' rule for a table that could be a batch, or one signal with channels.
#[pyfunction]
pub fn may_be_channels(rows: Batch) -> bool {
    rows.validate("rows").is_ok_and(|rows| crate::io::may_be_channels(&rows))
}

/// The list of blocks that `python/sdtw/_arrays.py` makes of what a user passes.
#[derive(FromPyObject)]
pub struct Batch(Vec<Block>);

impl Batch {
    /// How many values there are in all.
    pub fn len(&self) -> usize {
        self.0.iter().map(Block::len).sum()
    }

    pub fn channels(&self) -> usize {
        self.0.first().map_or(1, |block| block.channels.max(1))
    }

    /// `role` stands where the command's messages name the file.
    pub fn validate(mut self, role: &str) -> Result<Signals<'static>> {
        let name = |role: &str, cause| Error::Input(format!("{role}: {cause}"));
        if self.0.len() == 1 {
            return self.0.remove(0).into_signals().map_err(|cause| name(role, cause));
        }
        if let Some(joined) = self.concatenate() {
            return joined.map_err(|cause| name(role, cause));
        }
        let parts = self.0.into_iter().enumerate().map(|(index, block)| {
            block.into_signals().map_err(|cause| name(&format!("{role}[{index}]"), cause))
        });
        Signals::join(&parts.collect::<Result<Vec<_>>>()?).map_err(|cause| name(role, cause))
    }

    /// Joins floats of one type in a single pass, which matters for thousands of short signals.
    fn concatenate(&self) -> Option<Result<Signals<'static>>> {
        let (channels, mut narrow, mut wide) = (self.channels(), Vec::new(), Vec::new());
        for block in &self.0 {
            match &block.numbers {
                _ if block.channels != channels => return None,
                Numbers::Narrow(values) => narrow.push(values.as_ref()),
                Numbers::Wide(values) => wide.push(values.as_ref()),
                _ => return None,
            }
        }
        let lengths = self.0.iter().flat_map(|block| iter::repeat_n(block.length, block.count));
        match (narrow.is_empty(), wide.is_empty()) {
            (_, true) => Some(Signals::from_f32(narrow.concat(), lengths, channels)),
            (true, _) => Some(Signals::from_f64(wide.concat(), lengths, channels)),
            _ => None,
        }
    }
}

/// Signals of one length: a C-ordered array of (samples), (signals, samples) or (signals, samples,
/// channels). Integers have no NaN, so they may come as a pair with a mask of the missing ones.
pub struct Block {
    pub numbers: Numbers,
    pub missing: Option<Memory<bool>>,
    count: usize,
    length: usize,
    channels: usize,
}

pub enum Numbers {
    Narrow(Memory<f32>),
    Wide(Memory<f64>),
    Signed(Memory<i64>),
    Unsigned(Memory<u64>),
}

impl<'py> FromPyObject<'_, 'py> for Block {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(pair) = object.cast::<PyTuple>() {
            let (block, missing): (Self, _) = pair.extract()?;
            return Ok(Self { missing: Some(missing), ..block });
        }
        let (count, length, channels) = match *object.cast::<PyUntypedArray>()?.shape() {
            [length] => (1, length, 1),
            [count, length] => (count, length, 1),
            [count, length, channels] => (count, length, channels),
            _ => return Err(PyTypeError::new_err("a block has 1, 2 or 3 dimensions")),
        };
        // Asked first, because a failed extraction takes a good part of a small call's time.
        let numbers = if object.is_instance_of::<PyArrayDyn<f64>>() {
            Numbers::Wide(object.extract()?)
        } else if object.is_instance_of::<PyArrayDyn<f32>>() {
            Numbers::Narrow(object.extract()?)
        } else if object.is_instance_of::<PyArrayDyn<i64>>() {
            Numbers::Signed(object.extract()?)
        } else {
            Numbers::Unsigned(object.extract()?)
        };
        Ok(Self { numbers, missing: None, count, length, channels })
    }
}

impl Block {
    /// How many values there are.
    pub fn len(&self) -> usize {
        self.count * self.length * self.channels
    }

    fn into_signals(self) -> Result<Signals<'static>> {
        let Self { numbers, missing, count, length, channels } = self;
        let lengths = iter::repeat_n(length, count);
        let signals = match numbers {
            Numbers::Narrow(values) => Signals::from_f32(values, lengths, channels),
            Numbers::Wide(values) => Signals::from_f64(values, lengths, channels),
            Numbers::Signed(values) => Signals::from_integers(values.as_ref(), lengths, channels),
            Numbers::Unsigned(values) => Signals::from_integers(values.as_ref(), lengths, channels),
        }?;
        match missing {
            Some(missing) => with_gaps(&signals, missing.as_ref()),
            None => Ok(signals),
        }
    }
}

fn with_gaps(signals: &Signals, missing: &[bool]) -> Result<Signals<'static>> {
    let (all, channels) = (0..signals.count(), signals.channels());
    let values = all.clone().map(|signal| signals.values(signal));
    let values = values.flat_map(|values| (0..values.len()).map(move |index| values.at(index)));
    let residuals: Vec<f64> =
        values.zip(missing).map(|(value, &is_gap)| if is_gap { f64::NAN } else { value }).collect();
    let origins = (0..all.end * channels).map(|at| signals.origin(at / channels, at % channels));
    let lengths = all.map(|signal| signals.length(signal));
    Signals::from_residuals(residuals, origins.collect(), lengths, channels)
}

/// The memory of a contiguous array, which can be read without the GIL.
pub struct Memory<T> {
    values: NonNull<[T]>,
    _owner: Py<PyAny>,
}

// SAFETY: the memory is only read, and `Py` may be sent to and dropped on any thread.
unsafe impl<T: Sync> Send for Memory<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Memory<T> {}

impl<'py, T: Element> FromPyObject<'_, 'py> for Memory<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = object.cast::<PyArrayDyn<T>>()?;
        let values = match array.is_empty() {
            true => NonNull::from(&[][..]),
            // SAFETY: see `as_ref`.
            false => NonNull::from(unsafe { array.as_slice() }?),
        };
        Ok(Self { values, _owner: object.to_owned().unbind() })
    }
}

impl<T> AsRef<[T]> for Memory<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: the owner keeps the memory alive, and NumPy does not resize an array that is
        // referred to. As with NumPy's own calls that release the GIL, other threads must not write
        // to it meanwhile.
        unsafe { self.values.as_ref() }
    }
}
