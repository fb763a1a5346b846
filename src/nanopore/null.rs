//! The null model: how well a query would match if the read were not from the reference.
//!
//! The best of many unrelated matches follows the extreme-value law: in a reference of `N` levels
//! the expected number that cost `c` or less is `N · exp((ln c − μ) / β)`.
//!
//! - `μ` depends on the query and on the genome's composition, so it is measured for each query,
//!   as its best cost in a decoy: random sequence of that composition.
//! - `β` is the relative spread of a sum of `n` terms, so it falls as `1 / √n`.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// `β · √n`. It belongs to the cost function, not to a data set: against random sequence it is
/// 0.2 for every pore at the decoy's size, and less further out, which errs on the safe side.
const TAIL_SCALE: f64 = 0.2;
const LEAST_DECOY_BASES: usize = 8192;
/// A large reference has a decoy this many times smaller.
const DECOY_RATIO: usize = 32;

/// The logarithm of how many times rarer chance makes `cost` than `other`, for a query of `events`.
pub fn lead(cost: f32, other: f32, events: usize) -> f64 {
    let ratio = f64::from(other.max(f32::MIN_POSITIVE)) / f64::from(cost.max(f32::MIN_POSITIVE));
    ratio.ln() * (events as f64).sqrt() / TAIL_SCALE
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
