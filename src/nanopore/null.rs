//! The null model: how well a read would align if it were not from the reference.
//!
//! The best of many unrelated matches follows the extreme-value law. What a typical best is depends
//! on the read and on the genome's composition, so it is measured: each query is also searched, and
//! extended, in a decoy of random sequence. A place's *lead* over the decoy's best is the logarithm
//! of how many times rarer chance makes it. There are two, and neither is always the better guide:
//!
//! - by the cost of the query's match, which suits a read that is noisy throughout;
//! - by the score of the alignment, which also counts the rest of the read.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The relative spread of the best cost of `n` events, times `√n`. It belongs to the cost function,
/// not to a data set: it is the same for every pore at the decoy's size, and less further out.
const COST_SPREAD: f64 = 0.2;
/// What an event costs in the best of the unrelated matches, which turns that into a score's spread.
const CHANCE_COST: f64 = 0.375;
/// A shorter alignment is a lucky part of a query, and spreads as this many events do.
const LEAST_SPREAD_EVENTS: usize = 64;
/// The most queries that a read without a place gets. Each is another try for chance.
const TRIES: f64 = 7.0;
const LEAST_DECOY_BASES: usize = 8192;
/// A large reference has a decoy this many times smaller.
const DECOY_RATIO: usize = 32;

/// The lead of `cost` over the `decoy`'s, for a query of `events`.
pub fn lead_by_cost(cost: f32, decoy: f32, events: usize) -> f64 {
    let ratio = f64::from(decoy.max(f32::MIN_POSITIVE)) / f64::from(cost.max(f32::MIN_POSITIVE));
    ratio.ln() * (events as f64).sqrt() / COST_SPREAD
}

/// The lead of `score` over the `decoy`'s, for an alignment of `events`.
pub fn lead_by_score(score: f64, decoy: f64, events: usize) -> f64 {
    (score - decoy) / (CHANCE_COST * COST_SPREAD * (events.max(LEAST_SPREAD_EVENTS) as f64).sqrt())
}

/// How many places with both `leads` chance is expected to give a read in a reference of `decoys` decoys.
///
/// The errors of the two are largely independent, so they add in quadrature.
pub fn evalue(leads: [f64; 2], decoys: f64) -> f64 {
    let sum: f64 = leads.iter().map(|lead| decoys.ln() - lead).sum();
    TRIES * (sum / std::f64::consts::SQRT_2).exp()
}

/// Random bases in which each follows the two before it as often as it does in `strands`.
pub fn decoy_bases(strands: impl Iterator<Item = impl Iterator<Item = u8>>) -> Vec<u8> {
    // The prior keeps a tiny or repetitive reference from giving a decoy that repeats it.
    const PRIOR: u64 = 16;
    let mut counts = [[PRIOR; 4]; 16];
    let (mut context, mut total) = (0, 0);
    strands.flatten().for_each(|base| {
        counts[context][usize::from(base)] += 1;
        context = (context << 2 | usize::from(base)) & 15;
        total += 1;
    });
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let next_base = || {
        let [a, c, g, t] = counts[context];
        let draw = random.random_range(0..a + c + g + t);
        let base = u8::from(draw >= a) + u8::from(draw >= a + c) + u8::from(draw >= a + c + g);
        context = (context << 2 | usize::from(base)) & 15;
        base
    };
    std::iter::repeat_with(next_base).take(LEAST_DECOY_BASES.max(total / DECOY_RATIO)).collect()
}
