//! The definition, summed in float64.

/// The product of the rows in `a` with `b`, which has `n` columns.
#[inline(always)]
pub fn multiply(a: &[f32], b: &[f32], n: usize) -> Vec<f64> {
    let k = b.len() / n;
    let mut c = vec![0.0; a.len() / k * n];
    for (depth, b_row) in b.chunks(n).enumerate() {
        for (a_row, c_row) in a.chunks(k).zip(c.chunks_mut(n)) {
            let factor = f64::from(a_row[depth]);
            for (sum, &value) in c_row.iter_mut().zip(b_row) {
                *sum += factor * f64::from(value);
            }
        }
    }
    c
}
