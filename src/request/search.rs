//! One search from start to end: its notes, its matches and its plot.

use std::path::PathBuf;

use crate::io::Output;
use crate::kernels::normalize::normalize;
use crate::report::matches::Found;
use crate::report::notes::SearchNotes;
use crate::report::{Caller, Plot};
use crate::{Engine, Error, Match, Progress, Result, SearchOptions, Searcher, Shard, Signals};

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
        let Some(path) = &self.plot else { return Ok(()) };
        let [plot, shard] = ["plot", "shard"].map(|name| self.caller.option(name));
        if self.shard.is_some() {
            return Err(Error::Input(format!("{plot} cannot be used with {shard}")));
        }
        if path.extension().is_some_and(|found| !found.eq_ignore_ascii_case("svg")) {
            return Err(Error::Input(format!(
                "{plot} draws SVG; give it a name that ends in .svg"
            )));
        }
        Ok(())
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

/// What a plot calls things.
#[derive(Default)]
pub(crate) struct Labels {
    pub title: String,
    pub queries: Option<Vec<String>>,
}

/// References that are ready for any number of requests.
pub(crate) struct Prepared {
    searcher: Searcher<'static>,
    engine: Engine,
    /// As they were given.
    references: Signals<'static>,
    normalizes: bool,
}

impl Prepared {
    pub fn new(engine: &Engine, references: Signals<'static>, normalizes: bool) -> Result<Self> {
        let prepare = if normalizes { Searcher::normalizing } else { Searcher::new };
        let searcher = prepare(engine, references.clone())?;
        Ok(Self { searcher, engine: engine.clone(), references, normalizes })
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
            is_normalized: self.normalizes,
            options,
        };
        notes.before().for_each(&mut *on_note);
        let matches = self.searcher.search(queries, options, progress)?;
        progress.report(1.0)?;
        notes.after(&matches).for_each(on_note);

        if let Some(mut output) = plot_output {
            let best = Plot::best_match(queries, &matches);
            let plot = Plot {
                title: labels.title.clone(),
                reference: self.searcher.reference(),
                queries,
                names: labels.queries.as_deref(),
                is_normalized: self.normalizes,
                matches: &matches,
                warping: best.map(|best| self.warping(queries, options, best)).transpose()?,
            };
            output.write(|out| out.write_all(plot.to_svg().as_bytes()))?;
            output.finish()?;
        }
        Ok(matches)
    }

    fn warping(
        &self,
        queries: &Signals,
        options: &SearchOptions,
        best: &Match,
    ) -> Result<(Vec<f32>, Vec<[usize; 2]>)> {
        let mut query = Signals::one(queries.get(best.query))?;
        if self.normalizes {
            query = normalize(&self.engine, &query)?.0;
        }
        // Searching a match's own span finds the same path, so only this one need be recovered.
        let options = SearchOptions { top: None, max_cost: None, path: true, ..*options };
        let span = Signals::one(&self.searcher.reference()[best.start..best.end])?;
        let found = Searcher::new(&self.engine, span)?.search(&query, &options, Progress::NONE)?;
        Ok((query.samples().to_vec(), found.into_iter().flat_map(|it| it.path).flatten().collect()))
    }
}
