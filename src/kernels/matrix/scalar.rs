//! The definition of the cumulative cost matrix, written to be read.
//!
//! Both modes use the cell of subsequence DTW, and differ only in the row above the matrix:
//!
//! ```text
//! global    0 | inf inf ...      subsequence    0 | 0 0 ...
//!         ----+------------                   ----+--------
//!         inf |                               inf |
//! ```

use super::Mode;
use crate::kernels::sdtw::{Scoring, scalar::cell};

/// The matrix, row after row, with a row for each query sample.
pub fn matrix(query: &[f32], reference: &[f32], mode: Mode, scoring: Scoring) -> Vec<f32> {
    let mut values = Vec::with_capacity(query.len() * reference.len());
    let mut row = vec![mode.row_above(); reference.len()];
    for (i, &q) in query.iter().enumerate() {
        let mut diagonal = if i == 0 { 0.0 } else { f32::INFINITY };
        let mut left = f32::INFINITY;
        for (j, &r) in reference.iter().enumerate() {
            let up = row[j];
            let (total, _) = cell(scoring, q, r, diagonal, up, left);
            (diagonal, left, row[j]) = (up, total, total);
        }
        values.extend_from_slice(&row);
    }
    values
}
