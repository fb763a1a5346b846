//! Binary samples: `.npy` files and headerless ones.

use std::{iter, ops::Range, path::Path};

use npyz::{DType, NpyHeader, Order};
use rayon::prelude::*;

use super::source::{Bytes, Source};
use super::{Dtype, Input, Layout, Matrix, Part, ReadOptions, layout};
use crate::{Error, Result, Shard, Signals};

/// A `rows` x `cols` view of binary samples.
pub(super) struct Array<'a> {
    name: &'a Path,
    bytes: Bytes,
    /// Where the first sample starts in `bytes`.
    offset: usize,
    dtype: Dtype,
    rows: usize,
    cols: usize,
    is_column_major: bool,
}

impl<'a> Array<'a> {
    pub fn headerless(source: Source<'a>, dtype: Dtype) -> Result<Self> {
        let name = source.name;
        let bytes = source.into_bytes()?;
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
        let cols = length / size;
        Ok(Self { name, bytes, offset: 0, dtype, rows: 1, cols, is_column_major: false })
    }

    pub fn npy(source: Source<'a>) -> Result<Self> {
        let name = source.name;
        let refuse = |cause: String| Error::in_file(name, cause);
        let bytes = source.into_bytes()?;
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
        let (rows, cols) = match *shape {
            [] => (1, 1),
            [cols] => (1, cols),
            [rows, cols] | [rows, cols, 1] => (rows, cols),
            _ => return Err(refuse(format!("its shape is {shape:?}; save 1 or 2 dimensions"))),
        };
        let needed = (u128::from(rows) * u128::from(cols)).saturating_mul(dtype.size() as u128);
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
        let is_column_major = header.order() == Order::Fortran;
        let (rows, cols) = (rows as usize, cols as usize);
        Ok(Self { name, bytes, offset, dtype, rows, cols, is_column_major })
    }

    pub fn of_matrix(name: &'a Path, matrix: Matrix) -> Self {
        let (rows, cols, dtype) = (matrix.rows, matrix.cols, Dtype::NATIVE_F32);
        let bytes = Box::new(MatrixBytes(matrix));
        Self { name, bytes, offset: 0, dtype, rows, cols, is_column_major: false }
    }

    pub fn into_matrix(self) -> Result<Matrix> {
        let (rows, cols) = (self.rows, self.cols);
        Ok(Matrix { rows, cols, signals: self.into_rows(0..rows)? })
    }

    pub fn into_part(mut self, options: &ReadOptions, shard: Shard) -> Result<Part> {
        let shape = (self.rows, self.cols);
        if self.cols == 1 {
            self.transpose();
        } else if self.rows > 1 {
            if let Some(picked) = layout::pick_columns(self.name, &[], shape, options)? {
                self.transpose();
                let samples = self.convert(picked.len(), |index| picked[index])?;
                let lengths = iter::repeat_n(self.cols, picked.len());
                let signals = Signals::from_lengths(samples, lengths);
                let signals = signals.map_err(|cause| Error::in_file(self.name, cause))?;
                return Ok(Part::of(Input::new(signals, None), shard));
            }
            match options.layout {
                Some(Layout::Rows) => {}
                Some(Layout::Columns) => self.transpose(),
                _ => self.check_rows_are_signals()?,
            }
        }
        let rows = shard.range(self.rows);
        let first = rows.start;
        let signals = (!rows.is_empty()).then(|| self.into_rows(rows)).transpose()?;
        Ok(Part::new(first, signals))
    }

    fn check_rows_are_signals(&self) -> Result<()> {
        // Of two columns, either may be the time.
        (0..if self.cols == 2 { 2 } else { 1 }).try_for_each(|col| {
            let values = (0..self.rows).map(|row| {
                let mut value = [0.0];
                self.convert_run(row, col, &mut value);
                value[0]
            });
            layout::refuse_time(self.name, col, values, col == 0 && self.rows > self.cols)
        })
    }

    fn transpose(&mut self) {
        (self.rows, self.cols, self.is_column_major) =
            (self.cols, self.rows, !self.is_column_major);
    }

    /// Samples from one row to the next, and from one column to the next.
    fn strides(&self) -> (usize, usize) {
        if self.is_column_major && self.rows > 1 { (1, self.rows) } else { (self.cols, 1) }
    }

    fn into_rows(self, rows: Range<usize>) -> Result<Signals<'static>> {
        let (name, first) = (self.name, rows.start);
        let lengths = iter::repeat_n(self.cols, rows.len());
        let is_aligned = (*self.bytes).as_ref()[self.offset..].as_ptr().cast::<f32>().is_aligned();
        let signals = if self.dtype == Dtype::NATIVE_F32 && is_aligned && self.strides().1 == 1 {
            let byte = |row| self.offset + row * self.cols * size_of::<f32>();
            let range = byte(rows.start)..byte(rows.end);
            Signals::from_lengths(InPlace { bytes: self.bytes, range }, lengths)
        } else {
            Signals::from_lengths(self.convert(rows.len(), |index| first + index)?, lengths)
        };
        signals.map_err(|cause| match first {
            0 => Error::in_file(name, cause),
            _ => Error::in_file(name, format_args!("in the shard from signal {first}, {cause}")),
        })
    }

    /// Converts `count` rows, of which number `index` is `row_at(index)`.
    fn convert(&self, count: usize, row_at: impl Fn(usize) -> usize + Sync) -> Result<Vec<f32>> {
        const RUN: usize = 1 << 16;
        let total = count * self.cols;
        let mut samples = bytemuck::try_zeroed_vec(total).map_err(|()| {
            Error::in_file(self.name, format_args!("{total} samples do not fit in memory"))
        })?;
        samples.par_chunks_mut(self.cols).enumerate().for_each(|(index, row)| {
            let runs = row.par_chunks_mut(RUN).enumerate();
            runs.for_each(|(run, out)| self.convert_run(row_at(index), run * RUN, out));
        });
        Ok(samples)
    }

    fn convert_run(&self, row: usize, col: usize, out: &mut [f32]) {
        let (row_stride, col_stride) = self.strides();
        let start = self.offset + (row * row_stride + col * col_stride) * self.dtype.size();
        self.dtype.convert(&(*self.bytes).as_ref()[start..], col_stride, out);
    }
}

/// Aligned float32 samples, used where they lie.
struct InPlace {
    bytes: Bytes,
    range: Range<usize>,
}

impl AsRef<[f32]> for InPlace {
    fn as_ref(&self) -> &[f32] {
        bytemuck::cast_slice(&(*self.bytes).as_ref()[self.range.clone()])
    }
}

struct MatrixBytes(Matrix);

impl AsRef<[u8]> for MatrixBytes {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(self.0.values())
    }
}
