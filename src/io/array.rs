//! Arrays of binary samples, and which of their axes are signals, samples and channels.

use std::{marker::PhantomData, ops::Range, path::Path};

use bytemuck::Pod;
use npyz::{DType, NpyHeader, Order};
use rayon::prelude::*;

use super::numbers::{Numbers, check_channels, fits_float32, refuse_non_finite};
use super::source::Bytes;
use super::{ChannelAxis, Dtype, Layout, Matrix, Part, ReadOptions, channels, layout};
use crate::{Error, Result, Shard, Signals, memory};

/// Values in a file or in memory, with up to three axes.
pub(super) struct Array<'a> {
    name: &'a Path,
    bytes: Bytes,
    /// Where the first value starts in `bytes`.
    offset: usize,
    dtype: Dtype,
    axes: Vec<Axis>,
    /// As [`Numbers::remainders`], for an array that was text.
    remainders: Vec<f32>,
    /// Whether the format says that rows are signals, however short.
    pub rows_are_declared: bool,
}

#[derive(Clone)]
struct Axis {
    /// Values from one index to the next.
    stride: usize,
    indices: Range<usize>,
    /// If only some are taken, `indices` counts in these.
    picked: Option<Vec<usize>>,
}

impl Axis {
    const ONE: Self = Self { stride: 0, indices: 0..1, picked: None };

    fn len(&self) -> usize {
        self.indices.len()
    }

    /// How far the `index`th of those that are taken lies from the start of the array.
    fn at(&self, index: usize) -> usize {
        let index = self.indices.start + index;
        self.stride * self.picked.as_ref().map_or(index, |picked| picked[index])
    }

    fn pick(&self, picked: Vec<usize>) -> Self {
        Self { stride: self.stride, indices: 0..picked.len(), picked: Some(picked) }
    }
}

/// The axes of signals, samples and channels.
type View = [Axis; 3];

impl<'a> Array<'a> {
    fn new(name: &'a Path, bytes: Bytes, dtype: Dtype, shape: &[usize]) -> Self {
        let axis = |at: usize| Axis {
            stride: shape[at + 1..].iter().product(),
            indices: 0..shape[at],
            picked: None,
        };
        let axes = (0..shape.len()).map(axis).collect();
        Self {
            name,
            bytes,
            offset: 0,
            dtype,
            axes,
            remainders: Vec::new(),
            rows_are_declared: false,
        }
    }

    pub fn headerless(name: &'a Path, bytes: Bytes, dtype: Dtype) -> Result<Self> {
        let (length, size) = ((*bytes).as_ref().len(), dtype.size());
        if length % size != 0 {
            return Err(Error::in_file(
                name,
                format_args!(
                    "{length} bytes are not a whole number of {size}-byte samples; the file is \
                     truncated, or --dtype is wrong"
                ),
            ));
        }
        Ok(Self::new(name, bytes, dtype, &[length / size]))
    }

    pub fn npy(name: &'a Path, bytes: Bytes) -> Result<Self> {
        let refuse = |cause: String| Error::in_file(name, cause);
        let mut data = (*bytes).as_ref();
        let header = NpyHeader::from_reader(&mut data).map_err(|cause| {
            let cause = layout::excerpt(&cause.to_string());
            refuse(format!("the .npy header is truncated or damaged: {cause}"))
        })?;
        let dtype: Dtype = match header.dtype() {
            DType::Plain(plain) => plain.to_string().parse().ok(),
            _ => None,
        }
        .ok_or_else(|| {
            let dtype = header.dtype().descr();
            refuse(format!("its dtype is {dtype}; save an array of floats or integers"))
        })?;
        let shape = header.shape();
        if shape.len() > 3 {
            return Err(refuse(format!("its shape is {shape:?}; save 1, 2 or 3 dimensions")));
        }
        let needed =
            shape.iter().fold(dtype.size() as u128, |all, &it| all.saturating_mul(it.into()));
        if needed != data.len() as u128 {
            return Err(refuse(format!(
                "the header's shape {shape:?} needs {needed} bytes, but {} follow it{}",
                data.len(),
                if needed > data.len() as u128 { "; the file is truncated" } else { "" }
            )));
        }
        if needed == 0 {
            return Err(refuse(format!("its shape is {shape:?}, so it has no samples")));
        }
        let offset = (*bytes).as_ref().len() - data.len();
        let mut shape: Vec<usize> = shape.iter().map(|&size| size as usize).collect();
        let is_reversed = header.order() == Order::Fortran;
        if is_reversed {
            shape.reverse();
        }
        let mut array = Self { offset, ..Self::new(name, bytes, dtype, &shape) };
        if is_reversed {
            array.reverse_axes();
        }
        Ok(array)
    }

    pub fn of_numbers(name: &'a Path, numbers: Numbers, shape: &[usize]) -> Self {
        let Numbers { narrow, wide, remainders } = numbers;
        let (bytes, dtype): (Bytes, _) = match wide.is_empty() {
            true => (Box::new(AsBytes(narrow)), Dtype::NATIVE_F32),
            false => (Box::new(AsBytes(wide)), Dtype::NATIVE_F64),
        };
        Self { remainders, ..Self::new(name, bytes, dtype, shape) }
    }

    pub fn reverse_axes(&mut self) {
        self.axes.reverse();
    }

    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(Axis::len).collect()
    }

    pub fn into_matrix(self) -> Result<Matrix> {
        let name = self.name;
        let (rows, cols) = match (&self.axes[..], &self.shape()[..]) {
            ([], _) => (Axis::ONE, Axis::ONE),
            ([cols], _) => (Axis::ONE, cols.clone()),
            ([rows, cols], _) | ([rows, cols, _], [_, _, 1]) => (rows.clone(), cols.clone()),
            (_, shape) => {
                let cause = format!("its shape is {shape:?}; save 1 or 2 dimensions");
                return Err(Error::in_file(name, cause));
            }
        };
        let (view, width) = ([rows, cols.clone(), Axis::ONE], cols.len());
        let place = |at: usize| format!("row {}, column {} (both from 0)", at / width, at % width);
        let (rows, cols) = (view[0].len(), width);
        let values = match self.run_in_place::<f32>(&view, Dtype::NATIVE_F32) {
            Some(range) => {
                let values = InPlace::<f32>(self.bytes, range, PhantomData);
                refuse_non_finite(values.as_ref(), place).map(|()| Signals::one(values))
            }
            None => self.numbers(&view)?.into_finite(place).map(Signals::one),
        };
        let signals = values.map_err(|cause| Error::in_file(name, cause))??;
        Ok(Matrix { rows, cols, signals, notes: Vec::new() })
    }

    pub fn into_part(self, options: &ReadOptions, shard: Shard) -> Result<Part> {
        let (name, mut view) = (self.name, self.view(options)?);
        let is_batch = self.axes.len() == 3;
        options.check_count(name, view[0].len(), is_batch)?;
        check_channels(name, view[2].len())?;
        let is_partial =
            view.iter().map(Axis::len).product::<usize>() < self.shape().iter().product();
        view[0].indices = shard.range(view[0].len());
        let first = view[0].indices.start;
        let signals = (view[0].len() > 0).then(|| self.into_signals(&view));
        let signals = signals.transpose().map_err(|cause| match first {
            0 => cause,
            _ => Error::Input(format!("{cause} (in the shard that starts at signal {first})")),
        })?;
        let mut part = Part::new(first, signals);
        (part.form.is_partial, part.form.is_batch) = (is_partial, is_batch);
        Ok(part)
    }

    fn view(&self, options: &ReadOptions) -> Result<View> {
        let (name, shape) = (self.name, self.shape());
        let (batch, rows, cols) = match self.axes.clone().as_slice() {
            [] => return Ok([Axis::ONE; 3]),
            [samples] => return Ok([Axis::ONE, samples.clone(), Axis::ONE]),
            [rows, cols] => (Axis::ONE, rows.clone(), cols.clone()),
            [batch, rows, cols, ..] => (batch.clone(), rows.clone(), cols.clone()),
        };
        if let Some(axis) = options.channels {
            let (samples, all) =
                if axis == ChannelAxis::Rows { (cols, rows) } else { (rows, cols) };
            let picked = layout::pick_columns(name, &[], (samples.len(), all.len()), options)?;
            return Ok([batch, samples, picked.map_or(all.clone(), |picked| all.pick(picked))]);
        }
        let (rows, cols) = match shape[..] {
            [_, _] => (rows, cols),
            // tslearn's batches and aeon's.
            [_, _, 1] => (batch, rows),
            [_, 1, _] => (batch, cols),
            _ => {
                return Err(Error::in_file(
                    name,
                    format_args!(
                        "its shape is {shape:?}. For a batch of signals with channels, pass \
                         --channels if they are the last of the 3 dimensions, or --channels=rows"
                    ),
                ));
            }
        };
        if cols.len() == 1 {
            return Ok([cols, rows, Axis::ONE]);
        }
        if rows.len() > 1 {
            if let Some(picked) =
                layout::pick_columns(name, &[], (rows.len(), cols.len()), options)?
            {
                return Ok([cols.pick(picked), rows, Axis::ONE]);
            }
            match options.layout {
                Some(Layout::Columns) => return Ok([cols, rows, Axis::ONE]),
                None | Some(Layout::Raw) if shape.len() == 2 => {
                    self.check_rows_are_signals(&rows, &cols)?
                }
                _ => {}
            }
        }
        Ok([rows, cols, Axis::ONE])
    }

    fn check_rows_are_signals(&self, rows: &Axis, cols: &Axis) -> Result<()> {
        // Of two columns, either may be the time.
        for col in 0..if cols.len() == 2 { 2 } else { 1 } {
            let values = (0..rows.len()).map(|row| {
                let mut value = [0.0];
                self.decode(rows.at(row) + cols.at(col), 1, &mut value);
                value[0]
            });
            layout::refuse_time(self.name, col, values, col == 0 && rows.len() > cols.len())?;
        }
        if cols.len() > channels::NARROW || self.rows_are_declared {
            return Ok(());
        }
        let top = Axis { indices: 0..rows.len().min(channels::ROWS), ..rows.clone() };
        let lengths = vec![cols.len(); top.len()];
        let top =
            self.numbers(&[top, cols.clone(), Axis::ONE])?.into_signals(self.name, lengths, 1)?;
        layout::refuse_channels(self.name, &top, rows.len())
    }

    fn into_signals(self, view: &View) -> Result<Signals<'static>> {
        let (lengths, channels) = (vec![view[1].len(); view[0].len()], view[2].len());
        let signals = if let Some(range) = self.run_in_place::<f32>(view, Dtype::NATIVE_F32) {
            Signals::from_f32(InPlace::<f32>(self.bytes, range, PhantomData), lengths, channels)
        } else if let Some(range) = self.run_in_place::<f64>(view, Dtype::NATIVE_F64) {
            Signals::from_f64(InPlace::<f64>(self.bytes, range, PhantomData), lengths, channels)
        } else {
            return self.numbers(view)?.into_signals(self.name, lengths, channels);
        };
        signals.map_err(|cause| Error::in_file(self.name, cause))
    }

    /// Which bytes hold the values of `view`, if they can be used where they lie, as `T`.
    fn run_in_place<T>(&self, view: &View, dtype: Dtype) -> Option<Range<usize>> {
        let mut count = 1;
        for axis in view.iter().rev().filter(|axis| axis.len() > 1) {
            if axis.picked.is_some() || axis.stride != count {
                return None;
            }
            count *= axis.len();
        }
        let first: usize = view.iter().map(|axis| axis.at(0)).sum();
        let start = self.offset + first * self.dtype.size();
        let is_aligned = (*self.bytes).as_ref()[start..].as_ptr().cast::<T>().is_aligned();
        (self.dtype == dtype && is_aligned && self.remainders.is_empty())
            .then(|| start..start + count * dtype.size())
    }

    /// Copies the values of `view`.
    fn numbers(&self, view: &View) -> Result<Numbers> {
        let decode = |first, stride, out: &mut [f64]| self.decode(first, stride, out);
        let remainders = |first: usize, stride: usize, out: &mut [f64]| {
            self.dtype.remainders(self.bytes_from(first), stride, out);
            let from_text = self.remainders.get(first..).unwrap_or_default().iter().step_by(stride);
            out.iter_mut().zip(from_text).for_each(|(out, &value)| *out = value.into());
        };
        let mut numbers = Numbers::default();
        let may_be_long = self.dtype.has_long_integers() || !self.remainders.is_empty();
        if may_be_long && self.gather::<()>(view, remainders, |value| (value == 0.0, ()))?.is_none()
        {
            let found = self.gather(view, remainders, |value| (true, value as f32))?;
            numbers.remainders = found.unwrap_or_default();
        } else if let Some(narrow) =
            self.gather(view, decode, |it| (fits_float32(it), it as f32))?
        {
            return Ok(Numbers { narrow, ..numbers });
        }
        numbers.wide = self.gather(view, decode, |value| (true, value))?.unwrap_or_default();
        Ok(numbers)
    }

    /// Decodes `view` in runs, and converts each value. `None` if `convert` says that one is unfit.
    fn gather<T: Pod + Send>(
        &self,
        [signals, samples, channels]: &View,
        decode: impl Fn(usize, usize, &mut [f64]) + Sync,
        convert: impl Fn(f64) -> (bool, T) + Sync,
    ) -> Result<Option<Vec<T>>> {
        const RUN: usize = 1 << 11;
        let (width, size) = (channels.len(), samples.len() * channels.len());
        let mut all: Vec<T> = memory::zeros((signals.len() * size) as u128)
            .map_err(|cause| Error::in_file(self.name, cause))?;
        let runs = all.par_chunks_mut(size).enumerate().flat_map(|(signal, own)| {
            own.par_chunks_mut(RUN * width).enumerate().map(move |(run, out)| (signal, run, out))
        });
        let fill = |(signal, run, out): (usize, usize, &mut [T])| {
            let (mut buffer, mut fits) = (vec![0.0; out.len() / width], true);
            for channel in 0..width {
                let first = signals.at(signal) + samples.at(run * RUN) + channels.at(channel);
                decode(first, samples.stride.max(1), &mut buffer);
                let put = |(out, &value): (&mut T, &f64)| {
                    let is_fit;
                    (is_fit, *out) = convert(value);
                    fits &= is_fit;
                };
                match width {
                    // Without a stride, so that it is vectorized.
                    1 => out.iter_mut().zip(&buffer).for_each(put),
                    _ => out[channel..].iter_mut().step_by(width).zip(&buffer).for_each(put),
                }
            }
            fits
        };
        Ok(runs.all(fill).then_some(all))
    }

    fn bytes_from(&self, value: usize) -> &[u8] {
        &(*self.bytes).as_ref()[self.offset + value * self.dtype.size()..]
    }

    fn decode(&self, first: usize, stride: usize, out: &mut [f64]) {
        self.dtype.decode(self.bytes_from(first), stride, out);
    }
}

/// Aligned values, used where they lie.
struct InPlace<T>(Bytes, Range<usize>, PhantomData<T>);

impl<T: Pod> AsRef<[T]> for InPlace<T> {
    fn as_ref(&self) -> &[T] {
        bytemuck::cast_slice(&(*self.0).as_ref()[self.1.clone()])
    }
}

struct AsBytes<T>(Vec<T>);

impl<T: Pod> AsRef<[u8]> for AsBytes<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}
