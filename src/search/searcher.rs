//! The entry to a search: brings queries and references to the same form, and hands them on.

use std::borrow::Cow;

use super::batch::{OnStage, Search, Stage};
use super::concurrent::Crew;
use super::references::{Kind, References, View};
use super::windows::WindowSearcher;
use super::{Alignment, Cost, MAX_QUERY_LENGTH, Match, Normalization, SearchOptions, Tuning};
use crate::kernels::normalize::{normalize, unit_samples};
use crate::kernels::sdtw::path::Pair;
use crate::progress::Meter;
use crate::{Engine, Error, Progress, Result, Signals};

/// A GPU gets the copies for several rolling windows at once, so that all queries share their
/// launches, as long as those have at most this many values. The CPU takes one at a time.
const MOST_COPIED_VALUES: usize = 1 << 27;

/// A query shares a view with one of this many latest groups. There are fewer default windows.
const KINDS_COMPARED: usize = 64;

/// One or more references, ready to be searched many times. On a GPU they stay on the device, as
/// do the compiled kernels.
pub struct Searcher<'a> {
    pub(super) engine: Engine,
    pub(super) references: References<'a>,
    /// The latest view, which the next search can usually use again.
    pub(super) view: Option<View<'a>>,
    /// Under [`Normalization::Window`], this searches instead.
    windows: Option<WindowSearcher<'a>>,
    crew: Crew,
    tuning: Tuning,
}

impl<'a> Searcher<'a> {
    /// Prepares `references`, one or more, for values aligned as given.
    pub fn new(engine: &Engine, references: Signals<'a>) -> Result<Self> {
        Self::with_normalization(engine, references, Normalization::None)
    }

    /// Like [`new`](Self::new), but z-normalizes each reference now and each query when it comes.
    pub fn normalizing(engine: &Engine, references: Signals<'a>) -> Result<Self> {
        Self::with_normalization(engine, references, Normalization::Global)
    }

    /// Like [`new`](Self::new), with any [`Normalization`].
    pub fn with_normalization(
        engine: &Engine,
        references: Signals<'a>,
        normalization: Normalization,
    ) -> Result<Self> {
        Self::tuned(engine, references, normalization, Tuning::default())
    }

    pub(super) fn tuned(
        engine: &Engine,
        references: Signals<'a>,
        normalization: Normalization,
        tuning: Tuning,
    ) -> Result<Self> {
        let references = References::new(engine, references, normalization)?;
        let crew = Crew::new(engine)?;
        let windows = match normalization {
            Normalization::Window { band } => {
                Some(WindowSearcher::new(engine, references.signals.clone(), band))
            }
            _ => None,
        };
        let mut searcher =
            Self { engine: engine.clone(), references, view: None, windows, crew, tuning };
        if matches!(normalization, Normalization::None | Normalization::Global) {
            searcher.load(Kind::default())?;
        }
        Ok(searcher)
    }

    /// The references: normalized under [`Normalization::Global`], and else as they were given.
    pub fn references(&self) -> &Signals<'a> {
        &self.references.signals
    }

    /// The values of all [`references`](Self::references), as float32.
    pub fn reference(&self) -> &[f32] {
        self.references().samples()
    }

    /// Whether the reference's range is so wide that [`Normalization::Global`] has made most of its
    /// neighbouring samples equal.
    pub fn flattens(&self) -> bool {
        self.references.flattens
    }

    /// The matches of every query, ordered by query and then by rank.
    pub fn search(
        &mut self,
        queries: &Signals,
        options: &SearchOptions,
        progress: Progress,
    ) -> Result<Vec<Match>> {
        self.search_by_stage(queries, options, progress, None)
    }

    pub(super) fn search_by_stage(
        &mut self,
        queries: &Signals,
        options: &SearchOptions,
        progress: Progress,
        mut finished: Option<&mut OnStage>,
    ) -> Result<Vec<Match>> {
        let queries = self.checked(queries, options)?;
        if let Some(windows) = &self.windows {
            let matches = windows.search(&queries, options, progress)?;
            finished.map_or(Ok(()), |finished| finished(Stage::Sweep { float_cells: 0.0 }))?;
            return Ok(matches);
        }
        let cells = queries.total_length() as f64 * self.references.columns as f64;
        let (meter, is_cosine) = (Meter::new(progress, cells), options.cost == Cost::Cosine);
        let mut groups = self.groups(&queries, is_cosine);
        if groups.len() == 1 {
            return self.search_view(groups.remove(0).0, &queries, options, &meter, finished);
        }
        let mut matches = Vec::new();
        for (kind, members) in groups {
            let part = queries.pick(&members)?;
            let found = self.search_view(kind, &part, options, &meter, finished.as_deref_mut());
            let found = found.map_err(|error| error.among(&members))?;
            matches.extend(
                found.into_iter().map(|found| Match { query: members[found.query], ..found }),
            );
        }
        matches.sort_unstable_by_key(|found| (found.query, found.rank));
        Ok(matches)
    }

    /// A match that [`search`](Self::search) has given for these `queries` and `options`, with its
    /// path and the values that were compared.
    pub fn alignment(
        &mut self,
        queries: &Signals,
        options: &SearchOptions,
        found: &Match,
    ) -> Result<Alignment<'_>> {
        let foreign =
            || Error::Input("the match is not one of these queries and references".into());
        let query =
            queries.slice(found.query..found.query.saturating_add(1)).ok_or_else(foreign)?;
        let query = self.checked(&query, options).map_err(|error| error.in_part(found.query))?;
        let is_inside = found.reference < self.references().count()
            && found.start < found.end
            && found.end <= self.references().length(found.reference);
        if !is_inside {
            return Err(foreign());
        }
        if self.windows.is_some() {
            let windows =
                self.windows.as_mut().filter(|_| found.end - found.start == query.length(0));
            return windows.ok_or_else(foreign)?.alignment(&query, options, found);
        }
        self.load(self.references.kind_for(&query, 0, options.cost == Cost::Cosine))?;
        let view = self.view.as_ref().expect("it has just been loaded");
        let query = self.compared(view, &query)?;
        let reference = view.reference.samples().part(self.references.range(found.reference));
        let pair = Pair {
            query: query.signal(0),
            reference: reference.part(found.start..found.end),
            scoring: options.goal(view.units.gain()).scoring,
            band: None,
        };
        let mut path =
            pair.path(self.crew.aligner().cpu.level, &Meter::new(Progress::NONE, 1.0))?;
        path.iter_mut().for_each(|[_, column]| *column += found.start);
        Ok(Alignment { query: query.samples().to_vec(), reference: reference.values, path })
    }

    /// Refuses a search that has no meaning, and gives the queries without their padding.
    fn checked<'q>(
        &self,
        queries: &'q Signals,
        options: &SearchOptions,
    ) -> Result<Cow<'q, Signals<'q>>> {
        options.validate()?;
        queries.require_channels_of(self.references())?;
        let queries = queries.without_padding()?;
        refuse_long_queries(&queries)?;
        Ok(queries)
    }

    /// The views that `queries` need, each with the queries that need it unless it is the only one.
    fn groups(&self, queries: &Signals, is_cosine: bool) -> Vec<(Kind, Vec<usize>)> {
        let kind_for = |query| self.references.kind_for(queries, query, is_cosine);
        if self.references.suit_any_query() {
            return vec![(kind_for(0), Vec::new())];
        }
        let mut groups: Vec<(Kind, Vec<usize>)> = Vec::new();
        for query in 0..queries.count() {
            let kind = kind_for(query);
            match groups.iter_mut().rev().take(KINDS_COMPARED).find(|group| group.0 == kind) {
                Some((_, members)) => members.push(query),
                None => groups.push((kind, vec![query])),
            }
        }
        let room = if self.engine.gpu().is_some() { MOST_COPIED_VALUES } else { 0 };
        let copies =
            self.tuning.copies.unwrap_or(room / (self.references.stride() * queries.channels()));
        groups.sort_by_key(|(kind, _)| kind.windows.first().copied());
        groups.dedup_by(|(kind, members), (joined, all)| {
            let joins = (1..copies).contains(&joined.windows.len());
            if joins {
                joined.windows.append(&mut kind.windows);
                all.append(members);
            }
            joins
        });
        groups
    }

    fn load(&mut self, kind: Kind) -> Result<()> {
        if self.view.as_ref().is_none_or(|view| view.kind != kind) {
            // Freed first, so that the old and the new need not fit together.
            self.view = None;
            let aligner = self.crew.aligner();
            self.view = Some(self.references.view(aligner, kind, self.tuning.reference_room)?);
        }
        Ok(())
    }

    fn search_view(
        &mut self,
        kind: Kind,
        queries: &Signals,
        options: &SearchOptions,
        meter: &Meter,
        finished: Option<&mut OnStage>,
    ) -> Result<Vec<Match>> {
        self.load(kind)?;
        let view = self.view.as_ref().expect("it has just been loaded");
        // The back end normalizes what it can where the samples are going anyway.
        let normalizes = self.references.normalization != Normalization::None
            && !(queries.is_wide() || queries.channels() > 1 || view.kind.is_cosine);
        let queries =
            if normalizes { Cow::Borrowed(queries) } else { self.compared(view, queries)? };
        let goal = &options.goal(view.units.gain());
        let search = Search {
            references: &self.references,
            view,
            goal,
            normalizes,
            meter,
            tuning: self.tuning,
        };
        self.crew.search(search, &queries, finished)
    }

    /// `queries` as the kernels compare them with `view`.
    pub(super) fn compared<'q>(
        &self,
        view: &View,
        queries: &'q Signals<'q>,
    ) -> Result<Cow<'q, Signals<'q>>> {
        let queries = match self.references.normalization {
            Normalization::None => Cow::Borrowed(queries),
            _ => Cow::Owned(normalize(&self.engine.host(), queries)?.0),
        };
        if view.kind.is_cosine {
            return Ok(Cow::Owned(unit_samples(&queries)));
        }
        if view.units.leaves(&queries) {
            return Ok(queries);
        }
        view.units.apply_to_queries(&queries).map(Cow::Owned)
    }
}

pub(super) fn refuse_long_queries(queries: &Signals) -> Result<()> {
    let suspects = if queries.total_length() > MAX_QUERY_LENGTH { queries.count() } else { 0 };
    if let Some(index) = (0..suspects).find(|&index| queries.length(index) > MAX_QUERY_LENGTH) {
        let cause = format!(
            "has {} samples, and the limit is {MAX_QUERY_LENGTH}; are the queries and the reference swapped?",
            queries.length(index)
        );
        return Err(Error::Query { index, cause });
    }
    Ok(())
}
