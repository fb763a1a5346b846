//! The definition of the normalizer, written to be read. Every other version gives these bytes.
//!
//! The first pass sums `d = x - x[0]` and `d²` in float64. Measuring from the first sample keeps a
//! large mean from swamping a small sigma, and float64 holds the square of any float32. The second
//! pass writes `(d - mean(d)) * (1 / sigma)`, rounded to float32.
//!
//! The order of the sums is fixed, and wide enough for vectors, waves and threads alike:
//!
//! ```text
//! tile    1,024 samples; lane l of 32 adds samples l, l + 32, l + 64, ... in turn
//! lanes   lane l adds lane l + 16, then l + 8, 4, 2 and 1
//! tiles   neighbours are added in pairs, then those pairs in pairs, up to the whole signal
//! ```

use std::ops::Add;

use bytemuck::{Pod, Zeroable};

use super::Moments;

pub(super) const LANES: usize = 32;
pub(super) const TILE: usize = 1024;

/// The sums of `d` and `d²` over a run of samples. hip/normalize.hip has the same layout.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Sums {
    pub plain: f64,
    pub squares: f64,
}

impl Add for Sums {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { plain: self.plain + other.plain, squares: self.squares + other.squares }
    }
}

/// What the second pass needs. hip/normalize.hip has the same layout.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Scale {
    origin: f64,
    mean: f64,
    sigma: f64,
    gain: f64,
}

impl Scale {
    /// From the sums over all `length` samples of a signal that begins with `origin`.
    pub fn new(origin: f64, sums: Sums, length: usize) -> Self {
        let mean = sums.plain / length as f64;
        let variance = sums.squares / length as f64 - mean * mean;
        let (sigma, gain) =
            if variance > 0.0 { (variance.sqrt(), 1.0 / variance.sqrt()) } else { (0.0, 0.0) };
        Self { origin, mean, sigma, gain }
    }

    #[inline(always)]
    pub fn apply(self, sample: f32) -> f32 {
        ((f64::from(sample) - self.origin - self.mean) * self.gain) as f32
    }

    pub fn moments(self) -> Moments {
        Moments { mu: self.origin + self.mean, sigma: self.sigma }
    }
}

/// Where the tree of sums divides a run of `length` items, of which there are 2 or more.
pub(super) fn middle(length: usize) -> usize {
    length.next_power_of_two() / 2
}

fn sums(samples: &[f32], origin: f64) -> Sums {
    if samples.len() > TILE {
        let (left, right) = samples.split_at(middle(samples.len()));
        return sums(left, origin) + sums(right, origin);
    }
    let mut lanes = [Sums::default(); LANES];
    for (index, &sample) in samples.iter().enumerate() {
        let d = f64::from(sample) - origin;
        let lane = &mut lanes[index % LANES];
        *lane = Sums { plain: lane.plain + d, squares: d.mul_add(d, lane.squares) };
    }
    for distance in [16, 8, 4, 2, 1] {
        for lane in 0..distance {
            lanes[lane] = lanes[lane] + lanes[lane + distance];
        }
    }
    lanes[0]
}

/// Normalizes one signal, which must not be empty.
pub fn normalize(signal: &[f32]) -> (Vec<f32>, Moments) {
    let origin = f64::from(signal[0]);
    let scale = Scale::new(origin, sums(signal, origin), signal.len());
    (signal.iter().map(|&sample| scale.apply(sample)).collect(), scale.moments())
}
