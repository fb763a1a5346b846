//! The product on the CPU: each thread gives one part of C to the matrixmultiply crate.

use std::sync::atomic::{AtomicPtr, Ordering};

use rayon::prelude::*;

use super::Shape;

/// Handing fewer operations to another thread costs more than it saves.
const TASK_OPERATIONS: f64 = 2e6;
/// Parts are a multiple of the library's register tile.
const GRAIN: usize = 16;

pub fn multiply(shape: Shape, a: &[f32], b: &[f32], c: &mut [f32]) {
    assert_eq!([a.len(), b.len(), c.len()], shape.lengths());
    let Shape { m, n, k } = shape;
    let threads = rayon::current_num_threads().min((shape.operations() / TASK_OPERATIONS) as usize);
    // Each part packs its rows of A and its columns of B, so square parts pack least.
    let part_size = |down: usize| {
        let size =
            |length: usize, parts| length.div_ceil(parts).next_multiple_of(GRAIN).min(length);
        (size(m, down), size(n, threads / down))
    };
    let sizes = (1..=threads).rev().map(part_size);
    let (height, width) =
        sizes.min_by_key(|(rows, columns)| (rows + GRAIN) * (columns + GRAIN)).unwrap_or((m, n));

    let across = n.div_ceil(width);
    let c = AtomicPtr::new(c.as_mut_ptr());
    (0..m.div_ceil(height) * across).into_par_iter().for_each(|part| {
        let (top, left) = (part / across * height, part % across * width);
        let (rows, columns) = (height.min(m - top), width.min(n - left));
        let (a, b) = (a[top * k..].as_ptr(), b[left..].as_ptr());
        let (a_stride, stride) = (k as isize, n as isize);
        // SAFETY: the lengths were asserted above, and no two parts share an element of C.
        unsafe {
            let c = c.load(Ordering::Relaxed).add(top * n + left);
            matrixmultiply::sgemm(
                rows, k, columns, 1.0, a, a_stride, 1, b, stride, 1, 0.0, c, stride, 1,
            );
        }
    });
}
