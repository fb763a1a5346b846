//! The references of a search, and the one long signal that the back end gets for them.
//!
//! Several references lie end to end with a gap between, so that no match spans two. Under rolling
//! normalization that whole row is repeated, once for each window that the queries call for:
//!
//! ```text
//! | reference 0 | gap | reference 1 | gaps | reference 0 | gap | reference 1 |
//! |<------------ window 256 -------------->|<---------- window 384 ------->|
//! ```

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::filter::Filter;
use super::{MAX_REFERENCE_LENGTH, Normalization};
use crate::kernels::normalize::rolling::{Rolling, default_window, normalize_all};
use crate::kernels::normalize::{normalize, unit_samples};
use crate::kernels::sdtw::{Aligner, GRAIN, Reference};
use crate::signals::Units;
use crate::{Engine, Error, Result, Signals, memory};

/// Copying a value to new memory takes about as long as sweeping this many cells.
const COPY_WEIGHT: usize = 16;

pub struct References<'a> {
    /// As given, or normalized if that is done to each as a whole.
    pub signals: Signals<'a>,
    pub normalization: Normalization,
    /// Where each begins in the row.
    starts: Vec<usize>,
    /// The length of the row.
    pub columns: usize,
    /// What would keep their detail in float32, if they are compared as given.
    units: Units,
    /// Whether normalizing them as a whole has lost it.
    pub flattens: bool,
}

/// What a [`View`] is made for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kind {
    pub is_cosine: bool,
    /// The rolling window of each copy of the row; empty without rolling normalization.
    pub windows: Vec<usize>,
    /// For queries that the references' own units would flatten.
    pub units: Option<Units>,
}

/// The references on the back end, as the kernels compare them.
pub struct View<'a> {
    pub kind: Kind,
    /// What queries must be put in too.
    pub units: Units,
    pub reference: Reference<'a>,
    /// Made when a search first wants it.
    filter: Mutex<Option<Arc<Filter>>>,
}

impl<'a> References<'a> {
    pub fn new(
        engine: &Engine,
        signals: Signals<'a>,
        normalization: Normalization,
    ) -> Result<Self> {
        normalization.validate()?;
        let starts = Vec::from_iter((0..signals.count()).map(|at| signals.first_sample(at) + at));
        let columns = signals.total_length() + signals.count() - 1;
        if columns > MAX_REFERENCE_LENGTH {
            return Err(Error::Input(format!(
                "the reference has {columns} samples, and the limit is {MAX_REFERENCE_LENGTH}"
            )));
        }
        if signals.has_gaps()
            && (0..signals.count()).all(|at| signals.stretches(at).next().is_none())
        {
            return Err(Error::Input("every sample of the reference is NaN or missing".into()));
        }
        let units = Units::fitting(&signals);
        // Samples that were float32 from the start have lost nothing here.
        let flattens =
            normalization == Normalization::Global && units.flattens && signals.is_wide();
        let signals = match normalization {
            Normalization::Global => normalize(&engine.host(), &signals)?.0,
            _ => signals,
        };
        Ok(Self { signals, normalization, starts, columns, units, flattens })
    }

    /// Whether all queries need the same view, whatever they are.
    pub fn suit_any_query(&self) -> bool {
        match self.normalization {
            Normalization::None => !self.units.may_move(),
            Normalization::Rolling { window } => window.is_some(),
            _ => true,
        }
    }

    /// The rolling window for a query of `rows` samples, if there is one.
    pub fn window_for(&self, rows: usize) -> Option<usize> {
        let Normalization::Rolling { window } = self.normalization else { return None };
        Some(window.unwrap_or_else(|| default_window(rows)).min(self.columns))
    }

    /// The view that one query needs.
    pub fn kind_for(&self, queries: &Signals, query: usize, is_cosine: bool) -> Kind {
        let is_as_given = self.normalization == Normalization::None && !is_cosine;
        Kind {
            is_cosine,
            windows: Vec::from_iter(self.window_for(queries.length(query))),
            units: if is_as_given { self.units.moved_to(queries, query) } else { None },
        }
    }

    /// From one copy of the row to the next.
    pub fn stride(&self) -> usize {
        self.columns.next_multiple_of(GRAIN)
    }

    /// Which reference a column of a view is in, and the column at which that begins.
    pub fn locate(&self, column: usize) -> (usize, usize) {
        let within = if column < self.columns { column } else { column % self.stride() };
        let reference = self.starts.partition_point(|&start| start <= within) - 1;
        (reference, column - within + self.starts[reference])
    }

    /// The columns of a reference in the first copy of the row.
    pub fn range(&self, reference: usize) -> Range<usize> {
        self.starts[reference]..self.starts[reference] + self.signals.length(reference)
    }

    /// Loads a view, which a GPU keeps if it has at most `room` values.
    pub fn view(&self, aligner: &Aligner, kind: Kind, room: Option<usize>) -> Result<View<'a>> {
        let is_as_given = self.normalization == Normalization::None && !kind.is_cosine;
        let units = if is_as_given {
            kind.units.as_ref().unwrap_or(&self.units).clone()
        } else {
            Units::NONE
        };
        let in_reference = |cause| Error::Input(format!("the reference: {cause}"));
        let engine = aligner.cpu.engine();
        let row = match (kind.windows.is_empty(), kind.is_cosine) {
            (true, false) => {
                self.joined(engine, units.apply(&self.signals).map_err(in_reference)?)?
            }
            (true, true) => self.joined(engine, unit_samples(&self.signals))?,
            (false, false) => self.rolled(engine, &kind.windows)?,
            (false, true) => unit_samples(&self.rolled(engine, &kind.windows)?),
        };
        let reference = aligner.load_reference(row, room)?;
        Ok(View { kind, units, reference, filter: Mutex::default() })
    }

    /// Room for `copies` of the row, and where each reference goes in it, copy after copy.
    fn lay_out(
        &self,
        copies: usize,
        fill: impl FnOnce(Vec<&mut [f32]>) -> Result<()>,
    ) -> Result<Signals<'static>> {
        let (channels, length) =
            (self.signals.channels(), (copies - 1) * self.stride() + self.columns);
        let mut values = memory::zeros(length as u128 * channels as u128).map_err(|cause| {
            Error::Input(format!("a copy of the reference is too large: {cause}"))
        })?;
        let (mut places, mut gaps) = (Vec::with_capacity(copies * self.starts.len()), Vec::new());
        for mut row in values.chunks_mut(self.stride() * channels) {
            for reference in 0..self.starts.len() {
                let own = row.split_off_mut(..self.signals.range(reference).len());
                places.push(own.expect("the row has room for every reference"));
                gaps.extend(row.split_off_mut(..channels));
            }
            gaps.push(row);
        }
        // The threads of `fill` come first, since the first touch of a page is slow.
        fill(places)?;
        gaps.into_iter().for_each(|gap| gap.fill(f32::NAN));
        Ok(Signals::one_with_gaps(values, channels))
    }

    fn joined(&self, engine: &Engine, signals: Signals<'a>) -> Result<Signals<'a>> {
        if signals.count() == 1 {
            return Ok(signals);
        }
        self.lay_out(1, |places| {
            let copies = places.into_iter().zip(signals.iter()).collect();
            let copy = |(to, from): (&mut [f32], &[f32])| {
                to.copy_from_slice(from);
                Ok(())
            };
            engine.share(copies, signals.samples().len() * COPY_WEIGHT, copy).map(drop)
        })
    }

    fn rolled(&self, engine: &Engine, windows: &[usize]) -> Result<Signals<'static>> {
        let count = self.signals.count();
        self.lay_out(windows.len(), |places| {
            let job =
                |(at, output)| Rolling { signal: at % count, window: windows[at / count], output };
            normalize_all(engine, &self.signals, places.into_iter().enumerate().map(job).collect())
        })
    }
}

impl View<'_> {
    /// The filter with bounds for every `block` columns, if the reference has a spread to scale by.
    pub fn filter(&self, aligner: &Aligner, block: usize) -> Result<Option<Arc<Filter>>> {
        // Not held while the filter is made: a thread that waits in rayon may come here again.
        let kept = || self.filter.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(filter) = kept().clone().filter(|filter| filter.folding.block == block) {
            return Ok(Some(filter));
        }
        let filter = Filter::new(aligner, self.reference.samples().values, block)?.map(Arc::new);
        kept().clone_from(&filter);
        Ok(filter)
    }
}
