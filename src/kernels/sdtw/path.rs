//! The warping path of one pair of signals, in memory that grows with their lengths alone.
//!
//! A small rectangle is computed whole, and the path is read off its cells from the end backwards.
//! A large one is cut into a grid. One pass keeps only the edges of the grid's squares; then each
//! square that the path goes through is a smaller rectangle with known edges:
//!
//! ```text
//!   # # . . .      The path goes through few squares,
//!   . # # . .      so all levels below the first add
//!   . . . # #      about a quarter to its time.
//! ```

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use fearless_simd::Level;

use super::scalar::cheapest_step;
use super::simd::Area;
use super::simd::stripes::{Edge, Record, Rectangle};
use super::{Rule, Scoring};
use crate::progress::Meter;
use crate::signals::Samples;
use crate::{Error, Result};

/// A rectangle of up to this many costs is kept whole; they fit the second-level cache.
const WHOLE_COSTS: usize = 1 << 17;
/// Squares along the longer side of a grid.
const GRID: usize = 8;
/// The sides of squares are multiples of this, which fills the kernel's vectors.
const SIDE_STEP: usize = 128;
/// Squares of at most this side bound the time between two chances to cancel, for any sane length.
const LARGEST_SIDE: usize = 1 << 16;

thread_local! {
    /// Kept, because fresh pages would take longer than a short path.
    static RECORD: RefCell<Record> = RefCell::default();
}

/// Two signals without gaps, and the paths that may join them.
#[derive(Clone)]
pub struct Pair<'a> {
    pub query: Samples<'a>,
    pub reference: Samples<'a>,
    pub scoring: Scoring,
    /// Paths keep to cells whose column less their row is in this range. Only for global paths.
    pub band: Option<Range<isize>>,
}

impl Pair<'_> {
    /// Each `[query sample, reference sample]` of the cheapest path to the last sample of both.
    /// `meter` is only asked whether to go on.
    pub fn path(&self, level: Level, meter: &Meter) -> Result<Vec<[usize; 2]>> {
        let (rows, columns, ways) = (self.query.len(), self.reference.len(), self.scoring.ways());
        let mut above = vec![self.scoring.mode.row_above(); (columns + 1) * ways];
        above[..ways].fill(0.0);
        let before = vec![f32::INFINITY; rows * ways];
        let at = Some((rows - 1, columns - 1, 0));
        let mut walk =
            Walk { pair: self, level, meter, at, path: Vec::with_capacity(rows + columns) };
        walk.follow(Square { rows: 0..rows, columns: 0..columns, above, before })?;
        walk.path.reverse();
        walk.path.shrink_to_fit();
        Ok(walk.path)
    }
}

/// A rectangle with the ways of the cells around it. `above` begins with the corner.
struct Square {
    rows: Range<usize>,
    columns: Range<usize>,
    above: Vec<f32>,
    before: Vec<f32>,
}

struct Walk<'a> {
    pair: &'a Pair<'a>,
    level: Level,
    meter: &'a Meter<'a>,
    /// The row, column and way that the path has been followed back to, until it has begun.
    at: Option<(usize, usize, usize)>,
    /// From the end backwards.
    path: Vec<[usize; 2]>,
}

impl Walk<'_> {
    /// The path's place, if that is in or after the first row and column of `square`.
    fn inside(&self, square: &Square) -> Option<(usize, usize, usize)> {
        self.at
            .filter(|&(row, column, _)| row >= square.rows.start && column >= square.columns.start)
    }

    /// Computes `square`, and gives its last row, from the corner on, and its last column.
    fn fill(&self, square: &Square, record: Option<&mut Record>) -> Result<(Vec<f32>, Vec<f32>)> {
        let Pair { query, reference, scoring, band } = self.pair;
        let area = Area {
            query: query.part(square.rows.clone()),
            reference: reference.part(square.columns.clone()),
            rule: Rule::new(*scoring, query.channels),
            meter: self.meter,
        };
        let shift = square.rows.start as isize - square.columns.start as isize;
        let band = band.as_ref().map(|band| band.start + shift..band.end + shift);
        let (mut row, mut column) =
            (Edge::of(square.above.clone()), Edge::of(square.before.clone()));
        Rectangle { area, row: &mut row, column: &mut column, band, record }.fill(self.level);
        self.meter.add(0)?;
        Ok((row.costs, column.costs))
    }

    /// Follows the path, which is inside `square`, until it leaves.
    fn follow(&mut self, mut square: Square) -> Result<()> {
        let Some((row, column, _)) = self.at else { return Ok(()) };
        let ways = self.pair.scoring.ways();
        // Nothing below or after the path matters.
        (square.rows.end, square.columns.end) = (row + 1, column + 1);
        square.above.truncate((square.columns.len() + 1) * ways);
        square.before.truncate(square.rows.len() * ways);
        let padded = |side: &Range<usize>| side.len().next_multiple_of(SIDE_STEP);
        if padded(&square.rows) * padded(&square.columns) * ways <= WHOLE_COSTS {
            return RECORD.with_borrow_mut(|record| self.follow_cells(&square, record));
        }

        let band_width = self.pair.band.as_ref().map_or(usize::MAX, |band| band.len());
        let side = (square.rows.len().max(square.columns.len()) / GRID).min(band_width);
        let side = side.clamp(1, LARGEST_SIDE).next_multiple_of(SIDE_STEP);
        let mut grid = self.grid(&square, side)?;
        while let Some((row, column, _)) = self.inside(&square) {
            let place = ((row - square.rows.start) / side, (column - square.columns.start) / side);
            self.follow(grid.remove(&place).ok_or_else(no_path)?)?;
        }
        Ok(())
    }

    /// The squares of `whole` that the band touches, by their place in the grid.
    fn grid(&self, whole: &Square, side: usize) -> Result<HashMap<(usize, usize), Square>> {
        let ways = self.pair.scoring.ways();
        let part = |all: &Range<usize>, number: usize| {
            all.start + number * side..all.end.min(all.start + (number + 1) * side)
        };
        let edge = |all: &[f32], number: usize, length: usize| {
            all[number * side * ways..][..length * ways].to_vec()
        };
        let (mut grid, mut last_rows) = (HashMap::new(), HashMap::<usize, Vec<f32>>::new());
        for down in 0..whole.rows.len().div_ceil(side) {
            let rows = part(&whole.rows, down);
            let touched = self.columns_in_band(&rows, &whole.columns);
            let mut last_column = None;
            let above_rows = std::mem::take(&mut last_rows);
            for across in touched.start / side..touched.end.div_ceil(side) {
                let columns = part(&whole.columns, across);
                let unreached = |cells: usize| vec![f32::INFINITY; cells * ways];
                let above = match above_rows.get(&across) {
                    _ if down == 0 => edge(&whole.above, across, columns.len() + 1),
                    Some(row) => row.clone(),
                    // The square above is outside the band, but the corner may be inside.
                    None => {
                        let mut row = unreached(columns.len() + 1);
                        if let Some(left) = across.checked_sub(1).and_then(|at| above_rows.get(&at))
                        {
                            row[..ways].copy_from_slice(&left[left.len() - ways..]);
                        } else if across == 0 {
                            row[..ways]
                                .copy_from_slice(&whole.before[(down * side - 1) * ways..][..ways]);
                        }
                        row
                    }
                };
                let before = match across {
                    0 => edge(&whole.before, down, rows.len()),
                    _ => last_column.take().unwrap_or_else(|| unreached(rows.len())),
                };
                let square = Square { rows: rows.clone(), columns, above, before };
                let (row, column) = self.fill(&square, None)?;
                last_rows.insert(across, row);
                last_column = Some(column);
                grid.insert((down, across), square);
            }
        }
        Ok(grid)
    }

    /// Which of `columns`, counted from their first, have a cell of `rows` in the band.
    fn columns_in_band(&self, rows: &Range<usize>, columns: &Range<usize>) -> Range<usize> {
        let Some(band) = &self.pair.band else { return 0..columns.len() };
        let within =
            |column: isize| (column - columns.start as isize).clamp(0, columns.len() as isize);
        let first = within(rows.start as isize + band.start) as usize;
        let end = within(rows.end as isize - 1 + band.end) as usize;
        if first < end { first..end } else { 0..0 }
    }

    fn follow_cells(&mut self, square: &Square, record: &mut Record) -> Result<()> {
        self.fill(square, Some(record))?;
        let (scoring, ways) = (self.pair.scoring, self.pair.scoring.ways());
        // Rows and columns count from the edges here, so the square's own begin at 1.
        let cost = |row: usize, column: usize, way: usize| match (row, column) {
            (0, _) => square.above[column * ways + way],
            (_, 0) => square.before[(row - 1) * ways + way],
            _ => record.get(row - 1, column - 1, way),
        };
        while let Some((row, column, way)) = self.inside(square) {
            self.path.push([row, column]);
            let (i, j) = (row - square.rows.start + 1, column - square.columns.start + 1);
            let (so_far, step) = cheapest_step(
                scoring.sources(way),
                scoring.penalty,
                cost(i - 1, j - 1, 0),
                |way| cost(i - 1, j, way),
                |way| cost(i, j - 1, way),
            );
            if !so_far.is_finite() {
                return Err(no_path());
            }
            self.at = step.back_from(row, column);
        }
        Ok(())
    }
}

fn no_path() -> Error {
    Error::Input("no warping path has a cost that float32 can hold".into())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::Progress;
    use crate::kernels::sdtw::simd::dispatch::levels;
    use crate::kernels::sdtw::{Cost, Mode, scalar};

    #[test]
    fn paths_are_the_scalar_ones_at_every_depth_and_in_any_band() {
        let (mut rng, levels) = (ChaCha8Rng::seed_from_u64(0), levels());
        for case in 0..90 {
            let (channels, rows) = (1 + case % 2, rng.random_range(1..[40, 300, 1200][case % 3]));
            let stretch = [None, None, Some(2), Some(3), Some(4)][rng.random_range(0..5)];
            let columns = rng.random_range(rows * 2 / 3 + 1..rows * 3 / 2 + 1).min(2 * rows - 1);
            let [query, reference] = [rows, columns].map(|length| {
                Vec::from_iter((0..length * channels).map(|_| rng.random_range(0..3) as f32))
            });
            let [query, reference] =
                [&query, &reference].map(|values| Samples { values, channels });
            let (mode, cost) =
                (Mode::ALL[rng.random_range(0..2)], Cost::ALL[rng.random_range(0..3)]);
            let scoring = Scoring { cost, penalty: rng.random_range(0..2) as f32, stretch, mode };
            let (longer, slack) =
                (columns as isize - rows as isize, rng.random_range(0..150) as isize);
            let band = (mode == Mode::Global && stretch.is_none() && rng.random_bool(0.8))
                .then(|| longer.min(0) - slack..longer.max(0) + slack + 1);
            let is_allowed = |i: usize, j: usize| {
                band.as_ref().is_none_or(|band| band.contains(&(j as isize - i as isize)))
            };
            let expected = scalar::path(query, reference, scoring, is_allowed);
            let pair = Pair { query, reference, scoring, band: band.clone() };
            let path = pair.path(levels[case / 3 % levels.len()], &Meter::new(Progress::NONE, 1.0));
            assert!(path.unwrap() == expected, "{rows} × {columns}, {scoring:?}, {band:?}");
        }
    }
}
