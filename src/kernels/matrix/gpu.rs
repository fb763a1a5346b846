//! The host side of hip/matrix.hip.

use super::{Job, tiles_on_diagonal};
use crate::gpu::{Gpu, Kernel, Launch};
use crate::kernels::sdtw::Cost;
use crate::{Progress, Result};

const TILE_COLUMNS: usize = 128;
/// The device holds a slab of whole rows at a time, of at most this many cells if a row fits.
pub(super) const SLAB_CELLS: usize = 1 << 28;

pub(super) fn kernel(cost: Cost) -> Kernel {
    Kernel::new("matrix.hip", "matrix_diagonal")
        .define("TILE_COLUMNS", TILE_COLUMNS)
        .define("ABSOLUTE", cost == Cost::Absolute)
}

/// Fills `values` with the matrix.
pub(super) fn fill(
    gpu: &Gpu,
    job: Job,
    slab_cells: usize,
    values: &mut [f32],
    progress: Progress,
) -> Result<()> {
    let (wave, width) = (gpu.info().target.wave, job.reference.len());
    let slab_rows = (slab_cells / width).clamp(1, job.query.len());
    let slabs = job.query.len().div_ceil(slab_rows);
    let function = gpu.function(&kernel(job.scoring.cost))?;
    let (query, reference) = (gpu.upload(job.query)?, gpu.upload(job.reference)?);
    let mut cells = gpu.allocate::<f32>((slab_rows + 1) * width)?;
    cells.fill(0, width, job.mode.row_above().to_bits())?;

    for (index, slab) in values.chunks_mut(slab_rows * width).enumerate() {
        let rows = slab.len() / width;
        let corner = if index == 0 { 0.0 } else { f32::INFINITY };
        let (down, across) = (rows.div_ceil(wave), width.div_ceil(TILE_COLUMNS));
        for diagonal in 0..down + across - 1 {
            let bands = tiles_on_diagonal(diagonal, down, across);
            // SAFETY: `cells` holds the slab below one more row, and the tiles lie inside the slab.
            unsafe {
                function.launch(
                    Launch::line(bands.len(), wave),
                    &[
                        &cells,
                        &query.address(index * slab_rows),
                        &reference,
                        &(rows as u32),
                        &(width as u64),
                        &corner,
                        &job.scoring.penalty,
                        &(bands.start as u32),
                        &(diagonal as u64),
                    ],
                )
            }?;
            let share = (diagonal + 1) as f64 / (down + across - 1) as f64;
            progress.report((index as f64 + share) / slabs as f64)?;
        }
        cells.read(width, slab)?;
        cells.write(0, &slab[slab.len() - width..])?;
    }
    Ok(())
}
