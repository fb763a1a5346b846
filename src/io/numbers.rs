//! Values that have been read, in the least memory that loses nothing.

use std::path::Path;

use crate::{Error, MAX_CHANNELS, Result, Signals, memory};

/// Float32 for as long as that is exact, and float64 from then on.
#[derive(Default)]
pub(super) struct Numbers {
    /// At most one of these two has values.
    pub narrow: Vec<f32>,
    pub wide: Vec<f64>,
    /// What float64 rounded off each integer past 2^53. Those after its end have no remainder.
    pub remainders: Vec<f32>,
}

pub(super) fn fits_float32(value: f64) -> bool {
    (f64::from(value as f32) == value) | value.is_nan()
}

impl Numbers {
    pub fn len(&self) -> usize {
        self.narrow.len() + self.wide.len()
    }

    /// Each remainder comes with its index in `values`.
    pub fn append(&mut self, values: &[f64], remainders: &[(usize, f32)]) -> Result<(), String> {
        let start = self.len();
        if !remainders.is_empty() {
            self.remainders.resize(start + values.len(), 0.0);
            remainders.iter().for_each(|&(at, remainder)| self.remainders[start + at] = remainder);
        }
        let fits = || values.iter().fold(true, |all, &value| all & fits_float32(value));
        if self.wide.is_empty() && remainders.is_empty() && fits() {
            reserve(&mut self.narrow, values.len())?;
            self.narrow.extend(values.iter().map(|&value| value as f32));
        } else {
            reserve(&mut self.wide, self.narrow.len() + values.len())?;
            self.wide.extend(std::mem::take(&mut self.narrow).into_iter().map(f64::from));
            self.wide.extend_from_slice(values);
        }
        Ok(())
    }

    pub fn truncate(&mut self, length: usize) {
        self.narrow.truncate(length);
        self.wide.truncate(length);
        self.remainders.truncate(length);
    }

    /// Turns rows of `lengths.len()` values into columns of these lengths.
    pub fn into_columns(self, lengths: &[usize]) -> Self {
        fn turn<T: Copy + Default>(rows: Vec<T>, lengths: &[usize]) -> Vec<T> {
            if rows.is_empty() || lengths.len() == 1 {
                return rows;
            }
            let mut columns = Vec::with_capacity(lengths.iter().sum());
            for (column, &length) in lengths.iter().enumerate() {
                let at = |row| rows.get(row * lengths.len() + column).copied().unwrap_or_default();
                columns.extend((0..length).map(at));
            }
            columns
        }
        let (narrow, wide) = (turn(self.narrow, lengths), turn(self.wide, lengths));
        Self { narrow, wide, remainders: turn(self.remainders, lengths) }
    }

    /// The values as float32, if all are finite. `place` names a value by its index.
    pub fn into_finite(self, place: impl Fn(usize) -> String) -> Result<Vec<f32>, String> {
        let mut values = self.narrow;
        values.extend(self.wide.iter().map(|&value| value as f32));
        refuse_non_finite(&values, place).map(|()| values)
    }

    /// Cuts the values of the file `name` into signals, whose `channels` lie side by side.
    pub fn into_signals(
        self,
        name: &Path,
        lengths: Vec<usize>,
        channels: usize,
    ) -> Result<Signals<'static>> {
        check_channels(name, channels)?;
        let Self { narrow, mut wide, mut remainders } = self;
        if wide.is_empty() {
            return Signals::from_f32(narrow, lengths, channels)
                .map_err(|it| Error::in_file(name, it));
        }
        let mut origins = Vec::new();
        if remainders.iter().any(|&remainder| remainder != 0.0) {
            remainders.resize(wide.len(), 0.0);
            let mut start = 0;
            for length in &lengths {
                let end = start + length * channels;
                for first in start..start + channels {
                    let origin = middle(&wide[first..end], channels);
                    for at in (first..end).step_by(channels) {
                        wide[at] = wide[at] - origin + f64::from(remainders[at]);
                    }
                    origins.push(origin);
                }
                start = end;
            }
        }
        Signals::from_residuals(wide, origins, lengths, channels)
            .map_err(|it| Error::in_file(name, it))
    }
}

fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<(), String> {
    if values.capacity() - values.len() < more {
        let full = |_| "its samples do not fit in memory; a float32 .npy file would";
        values.try_reserve(more).map_err(full)?;
        memory::ask_for_huge_pages(values);
    }
    Ok(())
}

/// The median of some of every `stride`th value, so that a dropout does not move it.
fn middle(values: &[f64], stride: usize) -> f64 {
    const SAMPLE: usize = 63;
    let known = values.iter().copied().step_by(stride).filter(|value| !value.is_nan());
    let mut sample: Vec<f64> = known.clone().step_by(known.count() / SAMPLE + 1).collect();
    sample.sort_by(f64::total_cmp);
    sample.get(sample.len() / 2).copied().unwrap_or(0.0)
}

pub(super) fn refuse_non_finite(
    values: &[f32],
    place: impl Fn(usize) -> String,
) -> Result<(), String> {
    match values.iter().position(|value| !value.is_finite()) {
        None => Ok(()),
        Some(at) if values[at].is_nan() => {
            Err(format!("{}: the value is missing or NaN", place(at)))
        }
        Some(at) => Err(format!("{}: the value is not a finite float32", place(at))),
    }
}

pub(super) fn check_channels(name: &Path, channels: usize) -> Result<()> {
    if channels <= MAX_CHANNELS {
        return Ok(());
    }
    let cause = format!(
        "that would make {channels} channels, and the most is {MAX_CHANNELS}; --channels=columns \
         and --channels=rows say which way they run"
    );
    Err(Error::in_file(name, cause))
}
