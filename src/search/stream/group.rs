//! Queries that share their units, with the recent samples in those units.
//!
//! A stream has no whole to fit [`Units`] to. But a match lies near its query, so they are fitted
//! to the queries. Mostly none are needed, and there is one group.

use fearless_simd::Level;

use super::column::Tracer;
use super::follower::Follower;
use super::skim::Skimmer;
use super::{Cost, Match, Value, WatchOptions};
use crate::kernels::normalize::unit_samples;
use crate::kernels::sdtw::Rule;
use crate::progress::Meter;
use crate::search::options::Goal;
use crate::signals::{Samples, Units};
use crate::{Engine, Error, Progress, Result, Signals};

/// Tracing around a match takes about as long as sweeping this many columns.
const COLUMNS_PER_TRACE: usize = 2048;
/// The kernels number the cells of all stored columns in 32 bits.
const MOST_SAMPLES: usize = 1 << 29;

/// What all groups are made with.
pub struct Setting<'a> {
    pub engine: &'a Engine,
    pub options: &'a WatchOptions,
    /// Where the stream begins.
    pub position: usize,
    /// The most samples that are appended at a time.
    pub slice: usize,
    /// The most samples that a match waits for, by its query's length.
    pub patience: &'a dyn Fn(usize) -> usize,
}

pub struct Group {
    /// The number of each query among all, and how many matches it has had.
    members: Vec<(usize, usize)>,
    followers: Vec<Follower>,
    pub skimmer: Skimmer,
    signals: Compared,
    units: Units,
    goal: Goal,
    /// How many samples the followers may go back by.
    reach: usize,
    /// With a larger value, a cost that is within the limit could overflow.
    pub largest: f64,
}

/// The signals as the kernels compare them.
struct Compared {
    queries: Signals<'static>,
    recent: Vec<f32>,
    /// The position in the stream of the first recent sample.
    first: usize,
    level: Level,
    rule: Rule,
    limit: f32,
    meter: Meter<'static>,
}

impl Compared {
    fn recent(&self) -> Samples<'_> {
        Samples { values: &self.recent, channels: self.rule.channels }
    }

    fn tracer(&self, query: usize) -> Tracer<'_> {
        let Self { first, level, rule, limit, ref meter, .. } = *self;
        let query = self.queries.signal(query);
        Tracer { level, query, recent: self.recent(), first, rule, limit, meter }
    }
}

impl Group {
    /// Puts each query in the first group whose units keep its detail.
    pub fn all_of(queries: &Signals, setting: &Setting) -> Result<Vec<Self>> {
        if queries.total_length() > MOST_SAMPLES {
            return Err(Error::Input(format!(
                "the queries have {} samples in all, and the limit is {MOST_SAMPLES}",
                queries.total_length()
            )));
        }
        let WatchOptions { max_cost, cost, .. } = *setting.options;
        let mut groups: Vec<(Units, Vec<usize>)> = Vec::new();
        for query in 0..queries.count() {
            let share = max_cost / queries.length(query) as f64;
            let tolerance = if cost == Cost::Squared { share.sqrt() } else { share };
            let own = match cost {
                Cost::Cosine => Units::NONE,
                _ => Units::fitting_query(queries, query, tolerance),
            };
            let suits = |units: &Units| match own.is_none() {
                true => units.is_none(),
                false => *units == own || units.suit_query(queries, query, tolerance),
            };
            match groups.iter_mut().find(|(units, _)| suits(units)) {
                Some((_, members)) => members.push(query),
                None => groups.push((own, vec![query])),
            }
        }
        let group = |(units, members)| Self::new(queries, members, units, setting);
        groups.into_iter().map(group).collect()
    }

    fn new(all: &Signals, members: Vec<usize>, units: Units, setting: &Setting) -> Result<Self> {
        let Setting { engine, options, position, slice, patience } = *setting;
        let queries = all.pick(&members)?;
        let queries = match options.cost {
            Cost::Cosine => unit_samples(&queries),
            _ => units.apply_to_queries(&queries).map_err(|error| error.among(&members))?,
        };
        let goal = options.for_search().goal(units.gain());
        let rule = Rule::new(goal.scoring, queries.channels());
        let skimmer = Skimmer::new(engine, &queries, rule, position, slice)?;
        let signals = Compared {
            queries,
            recent: Vec::new(),
            first: position,
            level: Level::new(),
            rule,
            limit: goal.most_cost,
            meter: Meter::new(Progress::NONE, 1.0),
        };
        let patience = |query| patience(signals.queries.length(query));
        let follower =
            |query| Follower::new(&signals.tracer(query), patience(query), all.count() > 1);
        Ok(Self {
            followers: (0..members.len()).map(follower).collect(),
            reach: (0..members.len()).map(patience).max().unwrap_or(0),
            largest: largest_value(&signals, &units, options.cost),
            members: members.into_iter().map(|query| (query, 0)).collect(),
            skimmer,
            signals,
            units,
            goal,
        })
    }

    /// Adds whole samples to the recent ones.
    pub fn append<T: Value>(&mut self, values: &[T]) -> Result<()> {
        let (recent, channels) = (&mut self.signals.recent, self.signals.rule.channels);
        let old = recent.len();
        // A value past float32 costs more than the limit, so no match touches it, as with a gap.
        let narrow =
            |value: f64| Some(value as f32).filter(|it| it.is_finite()).unwrap_or(f32::NAN);
        if self.goal.scoring.cost == Cost::Cosine {
            let wide = Vec::from_iter(values.iter().map(|value| value.exact().nearest));
            let wide = Signals::from_f64(wide, [values.len() / channels], channels)?;
            recent.extend_from_slice(unit_samples(&wide).samples());
        } else if self.units.is_none() {
            recent.extend(values.iter().map(|value| narrow(value.exact().nearest)));
        } else {
            recent.resize(old + values.len(), 0.0);
            for channel in 0..channels {
                let (convert, gain) = (self.units.converter(channel, 0.0), self.units.gain());
                for (to, from) in
                    recent[old..].iter_mut().zip(values).skip(channel).step_by(channels)
                {
                    *to = narrow(convert(from.exact().nearest) + from.exact().remainder * gain);
                }
            }
        }
        Ok(())
    }

    /// Adds the matches that the appended samples decide, each after the time at which they do.
    pub fn decide(&mut self, has_ended: bool, decided: &mut Vec<(usize, Match)>) -> Result<()> {
        let Self { signals, skimmer, .. } = self;
        let (recent, limit) = (signals.recent(), signals.limit);
        let unswept = recent.part(skimmer.position() - signals.first..recent.len());
        skimmer.sweep(&signals.queries, unswept, signals.rule)?;

        // Samples are dropped in long runs, since each follower must then move its column.
        let now = signals.first + recent.len();
        let kept_from = match recent.len() > 2 * self.reach {
            true => (now - self.reach).min(skimmer.position()),
            false => signals.first,
        };
        let (signals, skimmer, mut rows) = (&*signals, &*skimmer, 0);
        let mut busy = Vec::new();
        for (query, follower) in self.followers.iter_mut().enumerate() {
            if follower.has_work(skimmer.suspects(query, limit), kept_from) {
                rows += signals.queries.length(query);
                busy.push((query, follower));
            }
        }
        let cells = rows * signals.rule.weight() * COLUMNS_PER_TRACE.min(64 * unswept.len());
        let found = skimmer.engine().share(busy, cells, |(query, follower)| {
            let (tracer, suspects) = (&signals.tracer(query), skimmer.suspects(query, limit));
            let mut spans = Vec::new();
            follower.follow(tracer, suspects, &mut spans);
            if has_ended {
                follower.finish(tracer, suspects, &mut spans);
            }
            follower.let_go(tracer, kept_from);
            Ok((query, spans))
        })?;

        for (member, spans) in found {
            let (query, rank) = &mut self.members[member];
            for (time, span) in spans {
                *rank += 1;
                let wide_cost = self.goal.scale.to_user(span.cost);
                let found = Match {
                    query: *query,
                    rank: *rank,
                    start: span.start,
                    end: span.end,
                    reference: 0,
                    cost: wide_cost as f32,
                    wide_cost,
                    path: None,
                };
                decided.push((time, found));
            }
        }
        let Compared { recent, first, rule, .. } = &mut self.signals;
        recent.drain(..(kept_from - *first) * rule.channels);
        *first = kept_from;
        Ok(())
    }

    #[cfg(test)]
    pub fn samples_held(&self) -> usize {
        self.signals.recent().len()
    }
}

/// A cost that overflows is past any limit that float32 holds. With a higher limit it could be a
/// match, so values are refused that are this large.
fn largest_value(signals: &Compared, units: &Units, cost: Cost) -> f64 {
    if signals.limit < f32::MAX || cost == Cost::Cosine {
        return f64::MAX;
    }
    let terms = signals.queries.iter().map(<[f32]>::len).max().unwrap_or(1);
    let share = f64::from(f32::MAX) / (4 * terms) as f64;
    let distance = if cost == Cost::Absolute { share } else { share.sqrt() };
    let queries = Samples { values: signals.queries.samples(), channels: 1 };
    let room = distance - f64::from(queries.largest());
    let offsets = (0..signals.rule.channels).map(|channel| units.restore(channel, 0.0).abs());
    offsets.fold(0.0, f64::max) + room / units.gain()
}
