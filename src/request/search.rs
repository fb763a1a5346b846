//! One search from start to end: its notes, its matches and its plot.

use std::path::PathBuf;

use crate::io::Output;
use crate::report::matches::Found;
use crate::report::notes::{self, SearchNotes};
use crate::report::{Caller, Labels, Plot};
use crate::{Cost, Engine, Error, Match, Normalization, Progress, Result};
use crate::{SearchOptions, Searcher, Shard, Signals};

/// What to find, and what to make of it.
pub(crate) struct SearchRequest {
    pub caller: Caller,
    pub options: SearchOptions,
    pub shard: Option<Shard>,
    pub plot: Option<PathBuf>,
}

impl SearchRequest {
    /// Refuses options that have no meaning, alone or together.
    pub fn validate(&self) -> Result<()> {
        self.options.validate()?;
        super::validate_plot(self.caller, self.plot.as_deref(), self.shard)
    }

    /// Refuses options that have no meaning under `normalization`.
    pub fn suits(&self, normalization: Normalization) -> Result<()> {
        if self.options.stretch.is_none() || !matches!(normalization, Normalization::Window { .. })
        {
            return Ok(());
        }
        let [stretch, band] = ["stretch", "band"].map(|name| self.caller.option(name));
        let window = self.caller.choice("normalize", "window");
        Err(Error::Input(format!(
            "{stretch} cannot be used with {window}, where {band} limits warping"
        )))
    }

    pub fn shard(&self) -> Shard {
        self.shard.unwrap_or(Shard::WHOLE)
    }
}

/// The queries that fall to one shard.
pub(crate) struct Queries<'a> {
    /// The number of the first one in the whole batch.
    pub first: usize,
    /// `None` if there are more shards than queries, and this one has none.
    pub signals: Option<Signals<'a>>,
}

impl<'a> Queries<'a> {
    #[cfg(feature = "python")]
    pub fn of_shard(whole: Signals<'a>, shard: Shard) -> Self {
        let range = shard.range(whole.count());
        let signals = if shard == Shard::WHOLE { Some(whole) } else { whole.slice(range.clone()) };
        Self { first: range.start, signals }
    }
}

/// References that are ready for any number of requests.
pub(crate) struct Prepared {
    searcher: Searcher<'static>,
    /// As they were given.
    references: Signals<'static>,
    normalization: Normalization,
}

impl Prepared {
    pub fn new(
        engine: &Engine,
        references: Signals<'static>,
        normalization: Normalization,
    ) -> Result<Self> {
        let searcher = Searcher::with_normalization(engine, references.clone(), normalization)?;
        Ok(Self { searcher, references, normalization })
    }

    /// The notes on the references, to be given once.
    pub fn notes(&self, caller: Caller) -> Vec<String> {
        notes::on_references(caller, &self.references, self.searcher.flattens())
    }

    /// Searches, and writes any plot. Notes on the input come before the work, which may be long.
    pub fn search(
        &mut self,
        queries: &Queries,
        request: &SearchRequest,
        labels: &Labels,
        on_note: &mut dyn FnMut(String),
        progress: Progress,
    ) -> Result<Found> {
        request.suits(self.normalization)?;
        let first = queries.first;
        let mut matches = match &queries.signals {
            Some(signals) => self
                .find(signals, request, labels, on_note, progress)
                .map_err(|error| error.in_part(first))?,
            None => Vec::new(),
        };
        matches.iter_mut().for_each(|found| found.query += first);
        Ok(Found {
            shard: request.shard(),
            queries: first..first + queries.signals.as_ref().map_or(0, Signals::count),
            matches,
            has_paths: request.options.path,
            has_references: self.references.count() > 1,
        })
    }

    fn find(
        &mut self,
        queries: &Signals,
        request: &SearchRequest,
        labels: &Labels,
        on_note: &mut dyn FnMut(String),
        progress: Progress,
    ) -> Result<Vec<Match>> {
        let SearchRequest { caller, options, plot, .. } = request;
        // Opened first, so that a bad path does not cost a whole search.
        let plot_output = plot.as_deref().map(|path| Output::create(Some(path))).transpose()?;
        let queries = &*queries.without_padding()?;
        let notes = SearchNotes {
            caller: *caller,
            queries,
            references: &self.references,
            normalization: self.normalization,
            options,
        };
        notes.before().for_each(&mut *on_note);
        let matches = self.searcher.search(queries, options, progress)?;
        progress.report(1.0)?;
        notes.after(&matches).for_each(on_note);

        if let Some(mut output) = plot_output {
            let best = Plot::best_match(queries, &matches);
            let alignment = best.map(|best| self.searcher.alignment(queries, options, best));
            let alignment = alignment.transpose()?;
            let plot = Plot {
                references: &self.references,
                queries,
                matches: &matches,
                alignment: alignment.as_ref(),
                is_normalized: self.normalization != Normalization::None
                    || options.cost == Cost::Cosine,
                labels,
            };
            let svg = plot.to_svg()?;
            output.write(|out| out.write_all(svg.as_bytes()))?;
            output.finish()?;
        }
        Ok(matches)
    }
}
