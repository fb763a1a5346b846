//! Each signal's nearest neighbours, without the matrix.

use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::DistanceOptions;
use super::job::{Job, overflow};
use crate::kernels::pairs::Sink;
use crate::progress::Meter;
use crate::{Engine, Error, Progress, Result, Signals, memory};

/// One of the signals nearest to a query.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbour {
    /// Which signal of A, from 0.
    pub query: usize,
    /// 1 for the nearest. Among equals the earliest comes first.
    pub rank: usize,
    /// Which signal of B, or of A if there is no B, from 0.
    pub neighbour: usize,
    /// The sum of cell costs and penalties along the path.
    pub cost: f32,
    /// The same cost. It differs only for signals so tiny that float32 cannot hold it.
    pub wide_cost: f64,
    /// Each `[query sample, neighbour's sample]` that is paired, in order, if it was asked for.
    pub path: Option<Vec<[usize; 2]>>,
}

/// The `k` signals of `b` that are nearest to each signal of `a`, ordered by query and then by rank.
///
/// Without `b`, they are the nearest *other* signals of `a`. If there are fewer than `k`, all are
/// given. Memory grows with the signals and the results alone.
pub fn nearest(
    engine: &Engine,
    a: &Signals,
    b: Option<&Signals>,
    k: usize,
    options: &DistanceOptions,
    progress: Progress,
) -> Result<Vec<Neighbour>> {
    options.validate()?;
    if k == 0 {
        return Err(Error::Input("the number of neighbours must be 1 or more".into()));
    }
    let (own, k) = (options.shard.range(a.count()), k.min(b.map_or(a.count() - 1, Signals::count)));
    let count = own.len() as u128 * k as u128;
    memory::ensure_available(count * (size_of::<Neighbour>() + size_of::<Key>()) as u128).map_err(
        |cause| Error::Input(format!("a list of {count} neighbours is too large: {cause}")),
    )?;
    let job = Job::new(engine, a, b, options)?;
    let shortlist = |query| Shortlist {
        itself: b.is_none().then_some(query),
        room: k,
        worst: u32::MAX,
        kept: BinaryHeap::with_capacity(k),
    };
    let mut shortlists: Vec<_> = own.clone().map(shortlist).collect();
    job.run(engine, &mut shortlists, progress)?;

    let mut found = Vec::with_capacity(count as usize);
    for (query, shortlist) in own.zip(shortlists) {
        for (rank, (bits, neighbour)) in (1..).zip(shortlist.kept.into_sorted_vec()) {
            if !f32::from_bits(bits).is_finite() {
                return Err(overflow(query, neighbour));
            }
            let wide_cost = job.scale.to_user(f32::from_bits(bits));
            found.push(Neighbour {
                query,
                rank,
                neighbour,
                cost: wide_cost as f32,
                wide_cost,
                path: None,
            });
        }
    }
    if options.path {
        // Any share of this is past the end, so it only gives the caller chances to cancel.
        let meter = Meter::new(progress, 1.0);
        meter.add(1)?;
        let trace = |it: &mut Neighbour| {
            job.path(it.query, it.neighbour, &meter).map(|path| it.path = Some(path))
        };
        engine.install(|| found.par_iter_mut().try_for_each(trace))?;
    }
    Ok(found)
}

/// The bits of a cost, which order as it does, and the neighbour.
type Key = (u32, usize);

/// The nearest signals that one query has met.
struct Shortlist {
    itself: Option<usize>,
    room: usize,
    /// No dearer cost can enter. It spares most pairs a look at the heap.
    worst: u32,
    kept: BinaryHeap<Key>,
}

impl Sink for Shortlist {
    #[inline]
    fn put(&mut self, other: usize, cost: f32) {
        let key = (cost.to_bits(), other);
        if key.0 > self.worst || self.itself == Some(other) {
            return;
        }
        if self.kept.len() < self.room {
            self.kept.push(key);
        } else if let Some(mut last) = self.kept.peek_mut().filter(|last| key < **last) {
            *last = key;
        }
        if self.kept.len() == self.room {
            self.worst = self.kept.peek().map_or(0, |last| last.0);
        }
    }
}
