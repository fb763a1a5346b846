//! Runs generic vector code with the instructions that the CPU has.
//!
//! All of a kernel must be inlined into [`Vectorized::run`]. A helper that is not loses those
//! instructions, and silently runs tens of times slower.

use fearless_simd::{Level, prelude::*};

/// Work that is written once for every instruction set.
pub trait Vectorized: Sized {
    type Output;

    fn run<S: Simd>(self, simd: S) -> Self::Output;

    /// Unlike `fearless_simd::dispatch!`, makes no copy for SSE4.2, which lacks FMA as SSE2 does.
    #[cfg(target_arch = "x86_64")]
    fn dispatch(self, level: Level) -> Self::Output {
        fn with<S: Simd, W: Vectorized>(simd: S, work: W) -> W::Output {
            simd.vectorize(
                #[inline(always)]
                || work.run(simd),
            )
        }
        match (level.as_avx512(), level.as_avx2()) {
            (Some(simd), _) => with(simd, self),
            (_, Some(simd)) => with(simd, self),
            _ => with(level.as_sse2().expect("x86-64 has SSE2"), self),
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn dispatch(self, level: Level) -> Self::Output {
        fearless_simd::dispatch!(level, simd => self.run(simd))
    }
}

/// AVX-512 and NEON have 32 vector registers, the others 16.
pub const fn has_many_registers<S: Simd>() -> bool {
    S::f32s::LEN == 16 || cfg!(target_arch = "aarch64")
}

/// Runs a hot loop in a function of its own. In one that also makes calls, the compiler keeps
/// parts of a tile on the stack, at two thirds of the speed.
#[inline(never)]
pub fn without_calls<S: Simd>(simd: S, hot_loop: impl FnOnce()) {
    simd.vectorize(hot_loop);
}

/// Every instruction set that this CPU has and that kernels are compiled for.
pub fn levels() -> Vec<Level> {
    let mut levels = vec![Level::new(), Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(Level::new().as_avx2().map(Level::Avx2));
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}
