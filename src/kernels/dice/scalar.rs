//! The definition: a dynamic programme over dice, total and whether the face was seen.

use super::Roll;

/// The probability, in time that grows with (dice × sides)².
pub fn probability(roll: &Roll) -> f64 {
    // `chance[total][1]` is the chance of that total with the face seen, and `[0]` without.
    let mut chance = vec![[1.0, 0.0]];
    for die in 1..=roll.dice {
        let mut next = vec![[0.0; 2]; die * roll.sides + 1];
        for (total, &[unseen, seen]) in chance.iter().enumerate() {
            for face in 1..=roll.sides {
                next[total + face][usize::from(face == roll.seen)] += unseen / roll.sides as f64;
                next[total + face][1] += seen / roll.sides as f64;
            }
        }
        chance = next;
    }
    let at_least = |sum: usize| chance.iter().skip(sum).fold(0.0, |all, [_, seen]| all + seen);
    at_least(roll.sum.max(0) as usize) / at_least(0)
}
