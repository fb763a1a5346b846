//! Sweeps and traces on the [`stripes`](super::stripes) kernel, a run of columns at a time.

use std::ops::Range;

use fearless_simd::Level;

use super::Area;
use super::stripes::{Edge, Rectangle};
use super::tile::CELLS_PER_REPORT;
use crate::Result;
use crate::kernels::sdtw::{End, GRAIN, Trace, Traced};

/// A run's row and samples stay in the cache, and its ragged ends are a small part of it.
const RUN_COLUMNS: Range<usize> = 512..4096;

/// Computes `area` below a row of zeros, and hands the last row to `visit` in parts, each with its
/// first column. `column` has origins if they are wanted, and ends as the last column.
fn scan(
    level: Level,
    area: Area,
    column: &mut Edge,
    mut visit: impl FnMut(usize, &Edge) -> Result<()>,
) -> Result<()> {
    let (ways, width) = (area.rule.ways, area.reference.len());
    let run =
        (16 * CELLS_PER_REPORT / area.query.values.len()).clamp(RUN_COLUMNS.start, RUN_COLUMNS.end);
    let mut row = Edge::default();
    for first in (0..width).step_by(run) {
        let columns = first..width.min(first + run);
        row.costs.clear();
        row.costs.resize((columns.len() + 1) * ways, 0.0);
        if !column.origins.is_empty() {
            // A path leaves this row diagonally, so it begins in the column after its zero. The
            // row begins one column early, and origins count from 1.
            let origins = columns.start as u32 + 1..columns.end as u32 + 2;
            row.origins.clear();
            match ways {
                1 => row.origins.extend(origins),
                _ => row.origins.extend(origins.flat_map(|at| std::iter::repeat_n(at, ways))),
            }
        }
        let area = Area { reference: area.reference.part(columns), ..area };
        Rectangle { area, row: &mut row, column, band: None, record: None }.fill(level);
        visit(first, &row)?;
    }
    Ok(())
}

/// The best end in `columns` of a part of the last row that begins at column `first`.
fn best_end(row: &Edge, ways: usize, first: usize, columns: Range<usize>) -> End {
    let cells = &row.costs[(columns.start - first + 1) * ways..(columns.end - first + 1) * ways];
    let bits = cells.iter().map(|cost| cost.to_bits());
    // Without a stride, so that it is vectorized.
    let lowest = if ways == 1 { bits.clone().min() } else { bits.clone().step_by(ways).min() };
    let at = bits.step_by(ways).position(|bits| Some(bits) == lowest);
    lowest.zip(at).map_or(End::NONE, |(bits, at)| End::of_bits(bits, columns.start + at))
}

/// Cuts `columns` at the multiples of `block`, and gives each part with the number of its block.
fn blocks(columns: Range<usize>, block: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    (columns.start / block..columns.end.div_ceil(block)).map(move |number| {
        (number, columns.start.max(number * block)..columns.end.min((number + 1) * block))
    })
}

/// Lowers each of `minima` to the best end of its block, counted from the area's first column.
pub fn sweep(
    level: Level,
    area: Area,
    column: &mut Edge,
    block: usize,
    minima: &mut [End],
) -> Result<()> {
    let ways = area.rule.ways;
    scan(level, area, column, |first, row| {
        let width = row.costs.len() / ways - 1;
        for (number, columns) in blocks(first..first + width, block) {
            minima[number] = minima[number].min(best_end(row, ways, first, columns));
        }
        area.meter.add(width * area.query.len())
    })
}

/// Lowers `traced` to the blocks of `trace`, whose columns `area` is.
pub fn trace(level: Level, area: Area, trace: &Trace, traced: &mut [Traced]) -> Result<()> {
    let (ways, first_block) = (area.rule.ways, trace.blocks().start);
    let cells = area.query.len() * ways;
    let mut column = Edge { costs: vec![trace.outside(); cells], origins: vec![0; cells] };
    scan(level, area, &mut column, |first, row| {
        let (first, width) = (trace.begin + first, row.costs.len() / ways - 1);
        let wanted = trace.ends.start.max(first)..first + width;
        for (number, columns) in blocks(wanted.clone(), GRAIN).filter(|_| !wanted.is_empty()) {
            let (end, best) =
                (best_end(row, ways, first, columns), &mut traced[number - first_block]);
            if end < best.end {
                *best =
                    Traced { end, origin: row.origins[(end.column() - first + 1) * ways].into() };
            }
        }
        area.meter.add(0)
    })
}
