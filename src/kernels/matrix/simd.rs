//! The matrix on the CPU: tiles on one anti-diagonal run side by side.

use std::cell::RefCell;

use fearless_simd::Level;

use super::tiles_on_diagonal;
use crate::kernels::sdtw::Mode;
use crate::kernels::sdtw::simd::Area;
use crate::kernels::sdtw::simd::stripes::{Edge, Record, Rectangle};
use crate::{Engine, Result};

/// A tile's cells wait in the second-level cache to be put in rows.
const TILE_ROWS: usize = 64;
const TILE_COLUMNS: usize = 1024;
/// Writing a cell to fresh memory takes about as long as sweeping this many.
const CELL_WEIGHT: usize = 32;

thread_local! {
    static RECORD: RefCell<Record> = RefCell::default();
}

/// Fills `values` with the matrix.
pub(super) fn fill(engine: &Engine, area: Area, mode: Mode, values: &mut [f32]) -> Result<()> {
    let (level, width, ways) = (Level::new(), area.reference.len(), area.rule.ways);
    let band = |values: &'_ [f32]| Edge::of(vec![f32::INFINITY; values.len() / width * ways]);
    let mut columns: Vec<Edge> = values.chunks(TILE_ROWS * width).map(band).collect();
    let mut bands: Vec<&mut [f32]> = values.chunks_mut(TILE_ROWS * width).collect();
    let (down, across) = (bands.len(), width.div_ceil(TILE_COLUMNS));
    // The row above each active band's tile, from the lowest band's. Each moves down a band a turn.
    let mut rows = std::collections::VecDeque::new();
    for diagonal in 0..down + across - 1 {
        if diagonal < across {
            let length = TILE_COLUMNS.min(width - diagonal * TILE_COLUMNS);
            let mut row = vec![mode.row_above(); (length + 1) * ways];
            if diagonal == 0 {
                row[..ways].fill(0.0);
            }
            rows.push_back(Edge::of(row));
        }
        if diagonal >= down {
            rows.pop_front();
        }
        let active = tiles_on_diagonal(diagonal, down, across);
        let sides = bands[active.clone()].iter_mut().zip(&mut columns[active.clone()]);
        let tiles: Vec<_> = active.zip(sides).zip(rows.iter_mut().rev()).collect();
        let work = tiles.len() * TILE_ROWS * TILE_COLUMNS * CELL_WEIGHT;
        engine.share(tiles, work, |((number, (band, column)), row)| {
            let first = (diagonal - number) * TILE_COLUMNS;
            let (height, columns) = (band.len() / width, first..width.min(first + TILE_COLUMNS));
            let query = area.query.part(number * TILE_ROWS..number * TILE_ROWS + height);
            let area = Area { query, reference: area.reference.part(columns.clone()), ..area };
            RECORD.with_borrow_mut(|record| {
                Rectangle { area, row, column, band: None, record: Some(record) }.fill(level);
                for (index, values) in band.chunks_mut(width).enumerate() {
                    let cells = values[columns.clone()].iter_mut().zip(record.row(index));
                    cells.for_each(|(value, cost)| *value = cost);
                }
            });
            area.meter.add(height * columns.len())
        })?;
    }
    Ok(())
}
