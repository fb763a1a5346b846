//! The host side of hip/matrix.hip.

use super::tiles_on_diagonal;
use crate::Result;
use crate::gpu::{Gpu, Kernel, Launch};
use crate::kernels::sdtw::simd::Area;
use crate::kernels::sdtw::{Mode, Rule};

const TILE_COLUMNS: usize = 128;
/// The device holds a slab of whole rows at a time, of at most this many cells if a row fits.
pub(super) const SLAB_CELLS: usize = 1 << 28;

pub(super) fn kernel(rule: Rule) -> Kernel {
    Kernel::new("matrix.hip", "matrix_diagonal")
        .define("TILE_COLUMNS", TILE_COLUMNS)
        .define("COST", rule.cost as u8)
        .define("WAYS", rule.ways)
}

/// Fills `values` with the matrix.
pub(super) fn fill(
    gpu: &Gpu,
    area: Area,
    mode: Mode,
    slab_cells: usize,
    values: &mut [f32],
) -> Result<()> {
    let (wave, width, rule) = (gpu.info().target.wave, area.reference.len(), area.rule);
    let slab_rows = (slab_cells / width).clamp(1, area.query.len());
    let function = gpu.function(&kernel(rule))?;
    let (query, reference) = (gpu.upload(area.query.values)?, gpu.upload(area.reference.values)?);
    let mut costs = gpu.allocate::<f32>((slab_rows + 1) * width)?;
    costs.fill(0, width, mode.row_above().to_bits())?;
    let mut last_row = gpu.allocate::<f32>(width * rule.ways)?;
    last_row.fill(0, width * rule.ways, mode.row_above().to_bits())?;
    let last_column = gpu.allocate::<f32>(slab_rows * rule.ways)?;

    for (index, slab) in values.chunks_mut(slab_rows * width).enumerate() {
        let rows = slab.len() / width;
        let corner = if index == 0 { 0.0 } else { f32::INFINITY };
        let (down, across) = (rows.div_ceil(wave), width.div_ceil(TILE_COLUMNS));
        for diagonal in 0..down + across - 1 {
            let bands = tiles_on_diagonal(diagonal, down, across);
            // SAFETY: `costs` holds the slab below one more row, the edges have a cell for each of
            // its rows and columns, and the tiles lie inside it.
            unsafe {
                function.launch(
                    Launch::line(bands.len(), wave),
                    &[
                        &costs,
                        &last_row,
                        &last_column,
                        &query.address(index * slab_rows * rule.channels),
                        &reference,
                        &(rule.channels as u32),
                        &(rows as u32),
                        &(width as u64),
                        &corner,
                        &rule.penalty,
                        &(bands.start as u32),
                        &(diagonal as u64),
                    ],
                )
            }?;
            area.meter.add(slab.len() / (down + across - 1))?;
        }
        costs.read(width, slab)?;
        costs.write(0, &slab[slab.len() - width..])?;
    }
    Ok(())
}
