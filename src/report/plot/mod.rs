//! Draws the matches on the reference, and the query warped onto the best one.

mod chart;
mod coverage;
mod detail;
mod heat_map;
mod overview;
#[cfg(feature = "cli")]
mod replay;
mod svg;
mod trace;

pub use heat_map::HeatMap;
use svg::Svg;

use crate::search::Alignment;
use crate::{Error, Match, Result, Signals};

// Orange and blue stay apart for colour-blind readers.
const BEST: &str = "#d55e00";
const OTHER: &str = "#0072b2";
const REFERENCE: &str = "#555";
const HEADING: &str = r#"font-size="15" font-weight="bold""#;
/// Up to this many channels are all drawn. Of more, only the first few are.
const MOST_LANES: usize = 6;
const LANES_OF_MANY: usize = 3;

/// What a plot calls things. Whatever has no name here goes by its number.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    /// What was searched for in what. It follows "3 matches of".
    pub title: String,
    /// A name for each query.
    pub queries: Vec<String>,
    /// A name for each reference.
    pub references: Vec<String>,
    /// A name for each channel.
    pub channels: Vec<String>,
}

/// A finished search, to be drawn.
///
/// ```
/// use sdtw::report::{Labels, Plot};
/// use sdtw::{Engine, Progress, SearchOptions, Searcher, Signals};
///
/// let (queries, references) = (Signals::one([0.0, 2.0])?, Signals::one([9.0, 0.0, 2.0, 9.0])?);
/// let mut searcher = Searcher::new(&Engine::cpu(), references.clone())?;
/// let options = SearchOptions::default();
/// let matches = searcher.search(&queries, &options, Progress::NONE)?;
///
/// let best = Plot::best_match(&queries, &matches).expect("there is a match");
/// let plot = Plot {
///     references: &references,
///     queries: &queries,
///     matches: &matches,
///     alignment: Some(&searcher.alignment(&queries, &options, best)?),
///     is_normalized: false,
///     labels: &Labels::default(),
/// };
/// assert!(plot.to_svg()?.contains("Best: query 0 at [1, 3), cost 0"));
/// # Ok::<(), sdtw::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Plot<'a> {
    /// The references as they were given.
    pub references: &'a Signals<'a>,
    /// The queries as they were given.
    pub queries: &'a Signals<'a>,
    /// What the search found.
    pub matches: &'a [Match],
    /// That of the [best match](Self::best_match), which is then drawn enlarged.
    pub alignment: Option<&'a Alignment<'a>>,
    /// Whether the search normalized the signals or, for the cosine cost, their samples. The
    /// enlarged match then shows the values that were compared.
    pub is_normalized: bool,
    /// What to call things.
    pub labels: &'a Labels,
}

impl Plot<'_> {
    /// The match that a plot enlarges: the first with the lowest cost per query sample.
    pub fn best_match<'m>(queries: &Signals, matches: &'m [Match]) -> Option<&'m Match> {
        best_first(queries, matches).first().copied()
    }

    /// An SVG document, whose size does not grow with the signals.
    ///
    /// It is an error if the matches or the alignment are not those of these signals.
    pub fn to_svg(&self) -> Result<String> {
        let matches = best_first(self.queries, self.matches);
        let enlarged = matches.first().copied().zip(self.alignment);
        self.check(enlarged)?;

        let height = (self.lanes() as f64 * 72.0).max(190.0);
        let overview = 60.0..60.0 + height;
        let detail = overview.end + 110.0..overview.end + 110.0 + height;
        let mut svg = Svg::new(50.0 + if enlarged.is_some() { detail.end } else { overview.end });
        overview::draw(self, &mut svg, overview, &matches);
        if let Some((best, alignment)) = enlarged {
            detail::draw(self, &mut svg, detail, best, alignment);
        }
        Ok(svg.finish())
    }

    fn check(&self, enlarged: Option<(&Match, &Alignment)>) -> Result<()> {
        let Self { references, queries, .. } = self;
        let fits = |found: &Match| {
            found.query < queries.count()
                && found.reference < references.count()
                && found.start < found.end
                && found.end <= references.length(found.reference)
        };
        let follows = |(best, alignment): (&Match, &Alignment)| {
            let Alignment { query, reference, path, .. } = alignment;
            let rows = (query.len() / queries.channels()).min(queries.length(best.query));
            reference.len() == references.range(best.reference).len()
                && path.iter().all(|[i, j]| *i < rows && (best.start..best.end).contains(j))
        };
        let cause = if queries.channels() != references.channels() {
            "the queries and the references differ in their channels"
        } else if !self.matches.iter().all(fits) {
            "a match lies outside the queries or the references"
        } else if !enlarged.is_none_or(follows) {
            "the alignment is not that of the best match"
        } else {
            return Ok(());
        };
        Err(Error::Input(format!("cannot draw the plot: {cause}")))
    }

    fn lanes(&self) -> usize {
        Some(self.references.channels()).filter(|&all| all <= MOST_LANES).unwrap_or(LANES_OF_MANY)
    }

    fn lane_name(&self, channel: usize, if_alone: &str) -> String {
        match self.labels.channels.get(channel) {
            _ if self.references.channels() == 1 => if_alone.into(),
            Some(name) => shorten(name, 9),
            None => format!("channel {channel}"),
        }
    }

    fn query_name(&self, found: &Match, longest: usize) -> String {
        let name = self.labels.queries.get(found.query);
        name.map_or_else(|| format!("query {}", found.query), |name| shorten(name, longest))
    }

    fn reference_name(&self, reference: usize, longest: usize) -> String {
        let name = self.labels.references.get(reference);
        name.map_or_else(|| reference.to_string(), |name| shorten(name, longest))
    }
}

/// Costs grow with length, so queries are compared by the sample, their padding left out.
fn best_first<'m>(queries: &Signals, matches: &'m [Match]) -> Vec<&'m Match> {
    let unpadded = queries.without_padding();
    let queries = unpadded.as_deref().unwrap_or(queries);
    let mean_cost = |found: &Match| found.wide_cost / queries.length(found.query) as f64;
    let mut known: Vec<_> = matches.iter().filter(|found| found.query < queries.count()).collect();
    known.sort_by(|a, b| mean_cost(a).total_cmp(&mean_cost(b)));
    known
}

fn shorten(text: &str, longest: usize) -> String {
    text.char_indices().nth(longest).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}
