//! Handles to signals that an [`Aligner`](super::Aligner) has loaded, and a task made of them.

use std::ops::Range;
use std::sync::OnceLock;

use bytemuck::cast_slice;

use super::Rule;
use crate::gpu::{Buffer, Pooled};
use crate::kernels::normalize::normalize;
use crate::progress::Meter;
use crate::signals::Samples;
use crate::{Engine, Result, Signals};

/// A reference on the back end. The aligners of one device can share it.
pub struct Reference<'a> {
    pub(super) host: HostReference<'a>,
    /// `None` on the CPU, and if it is too large to stay on the device.
    pub(super) device: Option<Buffer<f32>>,
}

pub(super) enum HostReference<'a> {
    Samples(Signals<'a>),
    /// For the [`coarse`](super::coarse) recurrence.
    Codes(Vec<u32>),
}

impl Reference<'_> {
    /// Its samples. The kernels move codes in the same registers, so those come as such too.
    pub fn samples(&self) -> Samples<'_> {
        match &self.host {
            HostReference::Samples(signal) => signal.signal(0),
            HostReference::Codes(words) => Samples { values: cast_slice(words), channels: 1 },
        }
    }
}

/// A batch of queries on the back end.
pub struct Queries<'a> {
    /// As they were given. Only their lengths are sure to be those of what is searched for.
    pub(super) given: &'a Signals<'a>,
    pub(super) host: HostQueries,
    pub(super) device: Option<Pooled<f32>>,
}

pub(super) enum HostQueries {
    AsGiven,
    /// A GPU normalizes its own copy, and the host follows only when it needs the samples.
    Normalized(OnceLock<Signals<'static>>),
    /// For the [`coarse`](super::coarse) recurrence, laid out like the given samples.
    Codes(Vec<u32>),
}

impl Queries<'_> {
    pub fn count(&self) -> usize {
        self.given.count()
    }

    /// The length of a query, which is its matrix's number of rows.
    #[inline]
    pub fn rows(&self, query: u32) -> usize {
        self.given.length(query as usize)
    }

    /// The samples that are searched for.
    pub fn on_host(&self, engine: &Engine) -> Result<OnHost<'_>> {
        let values = match &self.host {
            HostQueries::AsGiven => self.given.samples(),
            HostQueries::Codes(words) => cast_slice(words),
            HostQueries::Normalized(cache) => match cache.get() {
                Some(normalized) => normalized.samples(),
                None => {
                    let (normalized, _) = normalize(&engine.host(), self.given)?;
                    cache.get_or_init(|| normalized).samples()
                }
            },
        };
        Ok(OnHost { layout: self.given, values })
    }
}

/// The samples of [`Queries`] in the host's memory.
#[derive(Clone, Copy)]
pub struct OnHost<'a> {
    layout: &'a Signals<'a>,
    pub values: &'a [f32],
}

impl<'a> OnHost<'a> {
    pub fn get(self, query: u32) -> Samples<'a> {
        let values = &self.values[self.layout.range(query as usize)];
        Samples { values, channels: self.layout.channels() }
    }
}

/// What stays the same while a batch of queries is searched.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub queries: &'a Queries<'a>,
    pub reference: &'a Reference<'a>,
    /// How many columns of the reference each query is searched in.
    pub columns: usize,
    /// Where those begin for each query, at a multiple of [`GRAIN`](super::GRAIN); empty if at 0.
    pub first_columns: &'a [u32],
    pub rule: Rule,
    pub meter: &'a Meter<'a>,
}

impl Task<'_> {
    #[inline]
    pub fn rows(&self, query: u32) -> usize {
        self.queries.rows(query)
    }

    /// The columns that `query` is searched in.
    #[inline]
    pub fn range(&self, query: u32) -> Range<usize> {
        let first = self.first_columns.get(query as usize).map_or(0, |&first| first as usize);
        first..first + self.columns
    }
}
