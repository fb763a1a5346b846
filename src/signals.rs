//! Validated input: one or more signals of finite float32 samples.

use std::{fmt, ops::Range, sync::Arc};

use rayon::prelude::*;

use crate::{Error, Result};

/// One or more signals, none empty and every sample finite, stored back to back.
///
/// The samples may be owned, borrowed or memory-mapped; cloning never copies them.
#[derive(Clone)]
pub struct Signals<'a> {
    storage: Arc<dyn AsRef<[f32]> + Send + Sync + 'a>,
    /// Signal `i` is `storage[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<usize>,
    common_length: Option<usize>,
}

impl<'a> Signals<'a> {
    fn new(storage: Arc<dyn AsRef<[f32]> + Send + Sync + 'a>, bounds: Vec<usize>) -> Self {
        let first = bounds[1] - bounds[0];
        let common_length =
            bounds.windows(2).all(|pair| pair[1] - pair[0] == first).then_some(first);
        Self { storage, bounds, common_length }
    }

    /// One signal.
    pub fn one(samples: impl AsRef<[f32]> + Send + Sync + 'a) -> Result<Self> {
        let length = samples.as_ref().len();
        Self::from_lengths(samples, [length])
    }

    /// Copies each row into a signal of its own.
    pub fn from_rows<R: AsRef<[f32]>>(rows: &[R]) -> Result<Self> {
        let rows: Vec<&[f32]> = rows.iter().map(R::as_ref).collect();
        Self::from_lengths(rows.concat(), rows.iter().map(|row| row.len()))
    }

    /// Cuts `samples` into consecutive signals of the given lengths, without copying.
    pub fn from_lengths(
        samples: impl AsRef<[f32]> + Send + Sync + 'a,
        lengths: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        let mut bounds = vec![0];
        let mut total = 0usize;
        for length in lengths {
            if length == 0 {
                return Err(Error::Input(format!("signal {} has no samples", bounds.len() - 1)));
            }
            total = total.saturating_add(length);
            bounds.push(total);
        }
        let values = samples.as_ref();
        if bounds.len() == 1 {
            return Err(Error::Input("there is no signal".into()));
        }
        if total != values.len() {
            return Err(Error::Input(format!(
                "the lengths add up to {total}, but there are {} samples",
                values.len()
            )));
        }
        if let Some(position) = first_not_finite(values) {
            let signal = bounds.partition_point(|&bound| bound <= position) - 1;
            return Err(Error::Input(format!(
                "sample {} of signal {signal} (both counted from 0) is {}; every sample must be a finite float32",
                position - bounds[signal],
                values[position]
            )));
        }
        Ok(Self::new(Arc::new(samples), bounds))
    }

    /// The same lengths with other samples, which the caller knows to be finite.
    pub(crate) fn with_samples(&self, samples: Vec<f32>) -> Signals<'static> {
        assert_eq!(samples.len(), self.samples().len());
        Signals::new(Arc::new(samples), self.bounds().collect())
    }

    /// How many signals there are; at least 1.
    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The length of every signal, if all have the same.
    pub fn common_length(&self) -> Option<usize> {
        self.common_length
    }

    /// Every sample, signal after signal.
    pub fn samples(&self) -> &[f32] {
        &(*self.storage).as_ref()[self.bounds[0]..self.bounds[self.count()]]
    }

    /// Where signal `index` lies in [`samples`](Self::samples).
    pub fn range(&self, index: usize) -> Range<usize> {
        self.bounds[index] - self.bounds[0]..self.bounds[index + 1] - self.bounds[0]
    }

    /// Where each signal begins in [`samples`](Self::samples), and then where the last one ends.
    pub fn bounds(&self) -> impl ExactSizeIterator<Item = usize> {
        self.bounds.iter().map(|bound| bound - self.bounds[0])
    }

    /// The samples of signal `index`.
    pub fn get(&self, index: usize) -> &[f32] {
        &self.samples()[self.range(index)]
    }

    /// Each signal in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        (0..self.count()).map(|index| self.get(index))
    }

    /// The signals in `range`, sharing their samples; `None` if that is no signal.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        let bounds = self.bounds.get(range.start..=range.end).filter(|bounds| bounds.len() > 1)?;
        Some(Self::new(self.storage.clone(), bounds.to_vec()))
    }
}

impl fmt::Debug for Signals<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} signals of {} samples in all", self.count(), self.samples().len())
    }
}

fn first_not_finite(values: &[f32]) -> Option<usize> {
    const CHUNK: usize = 1 << 20;
    // No early exit inside a chunk, so that the scan is vectorized.
    let is_bad = |chunk: &[f32]| chunk.iter().fold(false, |bad, value| bad | !value.is_finite());
    let chunk = if values.len() > 4 * CHUNK {
        values.par_chunks(CHUNK).position_first(is_bad)
    } else {
        values.chunks(CHUNK).position(is_bad)
    }?;
    let offset = values[chunk * CHUNK..].iter().position(|value| !value.is_finite())?;
    Some(chunk * CHUNK + offset)
}
