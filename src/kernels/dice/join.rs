//! The probability for all the dice from the tables of their two halves.

use super::Roll;

/// Each half is its unseen and its seen row, over totals that count faces from 0.
pub fn join(roll: &Roll, halves: [[&[f64]; 2]; 2]) -> f64 {
    let highest = (roll.dice * (roll.sides - 1)) as i64;
    let needed = roll.sum.saturating_sub(roll.dice as i64).clamp(0, highest + 1);
    let [first, second] = halves.map(|[unseen, seen]| unseen.iter().zip(seen));
    let reached = ways_to_reach(needed, first.clone(), second.clone());
    // Falling short is reaching a total from the other end.
    let short = ways_to_reach(highest + 1 - needed, first.rev(), second.rev());
    reached / (reached + short)
}

/// The ways in which the halves total `needed` or more, with the face seen in either.
fn ways_to_reach<'a, Half>(needed: i64, first: Half, second: Half) -> f64
where
    Half: DoubleEndedIterator<Item = (&'a f64, &'a f64)> + ExactSizeIterator,
{
    let mut second = (0..second.len()).zip(second).rev().peekable();
    let [mut ways, mut any_tail, mut seen_tail] = [Compensated::default(); 3];
    for (total, (unseen, seen)) in first.enumerate() {
        while let Some((_, (unseen, seen))) =
            second.next_if(|(other, _)| (total + other) as i64 >= needed)
        {
            any_tail.add(unseen + seen);
            seen_tail.add(*seen);
        }
        ways.add(seen * any_tail.sum + unseen * seen_tail.sum);
    }
    ways.sum
}

/// Kahan's sum, whose error does not grow with the number of totals.
#[derive(Clone, Copy, Default)]
struct Compensated {
    sum: f64,
    excess: f64,
}

impl Compensated {
    fn add(&mut self, value: f64) {
        let corrected = value - self.excess;
        let sum = self.sum + corrected;
        self.excess = (sum - self.sum) - corrected;
        self.sum = sum;
    }
}
