//! Both batches as the kernel takes them.

use std::ops::Range;

use super::levels::Levels;
use super::{DistanceOptions, MAX_LENGTH};
use crate::kernels::normalize::{normalize, unit_samples};
use crate::kernels::pairs::{Comparison, Sink, for_each_pair};
use crate::kernels::sdtw::CostScale;
use crate::progress::Meter;
use crate::signals::Units;
use crate::{Cost, Engine, Error, Progress, Result, Signals};

pub struct Job<'a> {
    pub a: Signals<'a>,
    pub b: Option<Signals<'a>>,
    /// The signals of `a` that fall to the shard.
    pub own: Range<usize>,
    pub comparison: Comparison,
    pub scale: CostScale,
    /// If there are several, pairs are taken from here.
    levels: Option<Levels<'a>>,
}

impl<'a> Job<'a> {
    pub fn new(
        engine: &Engine,
        a: &Signals<'a>,
        b: Option<&Signals<'a>>,
        options: &DistanceOptions,
    ) -> Result<Self> {
        let DistanceOptions { cost, band, .. } = *options;
        let channels = a.channels();
        if let Some(other) = b.map(Signals::channels).filter(|&other| other != channels) {
            return Err(Error::Input(format!("A has {channels} channels, and B has {other}")));
        }
        let prepare = |name, signals: &Signals<'a>| -> Result<_> {
            let mut signals = checked(name, signals)?;
            if options.normalize {
                signals = normalize(&engine.host(), &signals)?.0;
            }
            Ok(if cost == Cost::Cosine { unit_samples(&signals) } else { signals })
        };
        let (a, b) = (prepare("A", a)?, b.map(|b| prepare("B", b)).transpose()?);
        // The units depend on no shard, and B is to A as a reference is to its queries.
        let units = match options.normalize || cost == Cost::Cosine {
            true => Units::NONE,
            false => Units::fitting(b.as_ref().unwrap_or(&a)),
        };
        let scale = CostScale::new(cost, units.gain());
        let penalty = scale.to_kernel(options.penalty, options.cost_unit);
        let convert = |name, signals| {
            units.apply(signals).map_err(|cause| Error::Input(format!("{name}: {cause}")))
        };
        Ok(Self {
            own: options.shard.range(a.count()),
            a: convert("A", &a)?,
            b: b.as_ref().map(|b| convert("B", b)).transpose()?,
            comparison: Comparison { cost, penalty, channels, band },
            scale,
            levels: Levels::of(a, b, &units),
        })
    }

    /// The batch that A is compared with.
    pub fn others(&self) -> &Signals<'a> {
        self.b.as_ref().unwrap_or(&self.a)
    }

    /// Gives each of the shard's signals its costs. That against itself may be left out.
    pub fn run(&self, engine: &Engine, sinks: &mut [impl Sink], progress: Progress) -> Result<()> {
        if let Some(levels) = &self.levels {
            return levels.run(engine, (self.own.clone(), self.comparison), sinks, progress);
        }
        let Some(own) = self.a.slice(self.own.clone()) else { return Ok(()) };
        let others =
            if own.count() == self.a.count() { self.b.as_ref() } else { Some(self.others()) };
        for_each_pair(engine, (&own, others), self.comparison, sinks, progress)
    }

    /// The warping path of a pair whose cost is finite.
    pub fn path(&self, signal: usize, other: usize, meter: &Meter) -> Result<Vec<[usize; 2]>> {
        match self.levels.as_ref().map(|levels| levels.pair(signal, other)).transpose()? {
            Some([a, b]) => self.comparison.path(a.samples(), b.samples(), meter),
            None => self.comparison.path(self.a.get(signal), self.others().get(other), meter),
        }
    }
}

/// The batch without its padding.
fn checked<'a>(name: &str, signals: &Signals<'a>) -> Result<Signals<'a>> {
    let refuse = |index, cause: &str| Error::Input(format!("signal {index} of {name} {cause}"));
    let signals = signals.without_padding().map_err(|error| match error {
        // The advice after the semicolon is for a search.
        Error::Query { index, cause } => match cause.split_once(';') {
            Some((place, _)) => {
                refuse(index, &format!("{place}; fill it, or cut the signal there"))
            }
            None => refuse(index, &cause),
        },
        other => other,
    })?;
    match (0..signals.count()).find(|&index| signals.length(index) > MAX_LENGTH) {
        Some(index) => {
            let length = signals.length(index);
            Err(refuse(index, &format!("has {length} samples, and the limit is {MAX_LENGTH}")))
        }
        None => Ok(signals.into_owned()),
    }
}

pub fn overflow(signal: usize, other: usize) -> Error {
    Error::Input(format!(
        "the cost of signal {signal} against signal {other} (both counted from 0) overflows \
         float32; scale or normalize the signals"
    ))
}
