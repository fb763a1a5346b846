//! Reads a stretch of values for each lane, so that a vector holds one value of every stretch.

use fearless_simd::prelude::*;

/// The most lanes of a vector.
pub const MAX_LANES: usize = 16;

/// Fills `samples`, a multiple of a vector's length, with `values` from `first(lane)` on in each of
/// `count` lanes. Spare lanes repeat the last, and zeros follow the values.
#[inline(always)]
pub fn gather<S: Simd, const V: usize>(
    simd: S,
    values: &[f32],
    (count, first): (usize, impl Fn(usize) -> usize),
    samples: &mut [[S::f32s; V]],
) {
    let (lanes, ahead) = (S::f32s::LEN, samples.len());
    for v in 0..count.div_ceil(lanes) {
        for (samples, offset) in samples.chunks_exact_mut(lanes).zip((0..).step_by(lanes)) {
            let mut square = [S::f32s::splat(simd, 0.0); MAX_LANES];
            for (lane, row) in square[..lanes].iter_mut().enumerate() {
                let first = first((v * lanes + lane).min(count - 1)) + offset;
                let rest = values.get(first..).unwrap_or_default();
                prefetch(rest, ahead);
                *row = match rest.get(..lanes) {
                    Some(values) => S::f32s::from_slice(simd, values),
                    None => S::f32s::from_slice(simd, &padded(rest)[..lanes]),
                };
            }
            // Interleaving the two halves, once for each bit of an index, transposes the square.
            for _ in 0..lanes.ilog2() {
                let before = square;
                for at in 0..lanes / 2 {
                    (square[2 * at], square[2 * at + 1]) =
                        before[at].interleave(before[at + lanes / 2]);
                }
            }
            for lane in 0..lanes {
                samples[lane][v] = square[lane];
            }
        }
    }
}

/// Asks for the next tile's values early. The hardware does not follow so many streams by itself.
#[inline(always)]
fn prefetch(_values: &[f32], _ahead: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: x86-64 has SSE, and a prefetch reads nothing, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(_values.as_ptr().wrapping_add(_ahead).cast()) }
    }
}

#[cold]
fn padded(values: &[f32]) -> [f32; MAX_LANES] {
    std::array::from_fn(|at| values.get(at).copied().unwrap_or(0.0))
}
