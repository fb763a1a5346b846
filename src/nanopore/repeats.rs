//! Hides short tandem repeats, which unrelated genomes share.
//!
//! A microsatellite in a foreign read would match one in the reference far better than the null
//! model allows for. Arbitrary bases in its place match as chance does, and keep the coordinates.

use std::ops::Range;

use rayon::prelude::*;

const LONGEST_PERIOD: usize = 16;
/// A repeat is hidden once this many more bases than its first unit have followed it.
const THRESHOLD: u8 = 12;
const MISMATCH: u8 = 3;
/// Bounds how far past its end a repeat is still hidden.
const MOST_SCORE: u8 = THRESHOLD + 2 * MISMATCH;

/// Overwrites the tandem repeats in `bases`, which are codes 0 to 3, and tells where they were.
/// Equal input gives equal output.
///
/// Homopolymers stay: they are one level, in reads too.
pub fn scramble(bases: &mut [u8]) -> Vec<Range<usize>> {
    const PIECE: usize = 1 << 18;
    let pieces = bases.par_chunks_mut(PIECE).enumerate();
    pieces.flat_map_iter(|(number, piece)| scramble_piece(piece, number * PIECE)).collect()
}

fn scramble_piece(bases: &mut [u8], first: usize) -> Vec<Range<usize>> {
    let mut hidden: Vec<Range<usize>> = Vec::new();
    let original = bases.to_vec();
    // One running score for each period, the longest first.
    let mut scores = [0u8; LONGEST_PERIOD];
    let mut state = 0u32;
    let later = bases.iter_mut().zip(first..).skip(LONGEST_PERIOD);
    for (earlier, (base, at)) in original.windows(LONGEST_PERIOD).zip(later) {
        // Arrays of a fixed size and no branch, so that all periods share one vector.
        let earlier: [u8; LONGEST_PERIOD] = earlier.try_into().expect("windows are this long");
        let gains =
            earlier.map(|earlier| u8::from(earlier == *base).wrapping_neg() & (MISMATCH + 1));
        for (score, gain) in scores.iter_mut().zip(gains) {
            *score = score.saturating_add(gain).saturating_sub(MISMATCH).min(MOST_SCORE);
        }
        let is_repeat =
            scores.map(|score| score.saturating_sub(THRESHOLD - 1)) != [0; LONGEST_PERIOD];
        if !is_repeat {
            state = 0;
        } else if scores[LONGEST_PERIOD - 1] < THRESHOLD / 2 {
            // A linear congruential generator, of which the top bits are good.
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            *base = (state >> 30) as u8;
            match hidden.last_mut() {
                Some(run) if run.end == at => run.end += 1,
                _ => hidden.push(at..at + 1),
            }
        }
    }
    hidden
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nanopore::{genome::base_code, simulate::random_letters};

    fn changed_in(middle: &[u8]) -> usize {
        let letters = [&random_letters(5000, 1), middle, &random_letters(5000, 2)].concat();
        let bases: Vec<u8> = letters.into_iter().filter_map(base_code).collect();
        let mut scrambled = bases.clone();
        scramble(&mut scrambled);
        bases.iter().zip(scrambled).filter(|(before, after)| *before != after).count()
    }

    #[test]
    fn only_tandem_repeats_are_overwritten() {
        assert_eq!(changed_in(b""), 0);
        assert!(changed_in(&[b'A'; 120]) <= 4);
        for unit in ["CA", "GAA", "TTAGGG", "ACGGTCATTGCA"] {
            let changed = changed_in(unit.repeat(120 / unit.len()).as_bytes());
            assert!((50..120).contains(&changed), "{unit}: {changed}");
        }
    }
}
