//! The two steps that reads and references both go through, so that they come out alike.

use crate::kernels::normalize::moving::normalize_rolling;

/// Levels in the window that each level is normalized by.
pub const NORMALIZING_WINDOW: usize = 256;

/// A run of levels of current, each with the position at which it begins.
#[derive(Debug, Default)]
pub struct Levels {
    pub values: Vec<f32>,
    /// One longer than `values`: the last is where the last level ends.
    pub bounds: Vec<u32>,
}

impl Levels {
    /// Joins consecutive `(level, width)` steps that differ by less than `least_step`.
    ///
    /// A detector cannot see the boundary between two like k-mers, and splits a long stay into
    /// several events. Afterwards both sides have one level for each visible step, and a stall, a
    /// homopolymer or a poly(A) tail is a single one.
    pub fn merged(steps: impl ExactSizeIterator<Item = (f32, u32)>, least_step: f32) -> Self {
        let (mut values, mut bounds) = (vec![0.0; steps.len() + 1], vec![0; steps.len() + 1]);
        let (mut count, mut position) = (0, 0);
        let (mut sum, mut weight) = (0.0f32, 0.0f32);
        for (level, width) in steps {
            // Without a branch, which could not be predicted.
            let is_new = (level * weight - sum).abs() >= least_step * weight;
            let kept = f32::from(u8::from(!is_new));
            bounds[count] = position;
            count += usize::from(is_new);
            sum = sum * kept + level * width as f32;
            weight = weight * kept + width as f32;
            values[count - 1] = sum / weight;
            position += width;
        }
        bounds[count] = position;
        values.truncate(count);
        bounds.truncate(count + 1);
        Self { values, bounds }
    }

    /// Adds `later`, whose positions count from the end of these levels.
    pub fn append(&mut self, later: Self) {
        let end = self.bounds.pop().unwrap_or(0);
        self.values.extend(later.values);
        self.bounds.extend(later.bounds.iter().map(|bound| end + bound));
    }
}

/// Z-normalizes each level by the levels around it.
///
/// A local window takes out the pore's drift, and the base composition that would otherwise shift
/// a short query against a whole genome. No window counts as flatter than `least_deviation`.
pub fn normalize_locally(levels: &[f32], least_deviation: f32) -> Vec<f32> {
    let mut scores = vec![0.0; levels.len()];
    normalize_rolling(levels, NORMALIZING_WINDOW, least_deviation.into(), &mut scores);
    scores
}

/// The mean and the population standard deviation.
pub fn mean_and_deviation(values: impl ExactSizeIterator<Item = f32>) -> (f32, f32) {
    let count = values.len().max(1) as f64;
    let (sum, squares) =
        values.map(f64::from).fold((0.0, 0.0), |(sum, squares), x| (sum + x, squares + x * x));
    let mean = sum / count;
    (mean as f32, (squares / count - mean * mean).max(0.0).sqrt() as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn like_steps_become_their_weighted_mean() {
        let levels = Levels::merged([(1.0, 3), (2.0, 1), (9.0, 2), (1.0, 4)].into_iter(), 1.5);
        assert_eq!(levels.values, [1.25, 9.0, 1.0]);
        assert_eq!(levels.bounds, [0, 4, 6, 10]);
    }
}
