//! Draws a matrix of distances.

use std::fmt::Write;

use super::chart::INK;
use super::svg::{Svg, WIDTH};
use super::{HEADING, Labels, shorten};
use crate::kernels::matrix::Matrix;
use crate::{Error, Result};

/// A longer side is cut into this many runs of signals, and shows their means.
const MOST_CELLS: usize = 160;
/// A side of up to this many signals has a label for each.
const MOST_LABELS: usize = 40;
const SHADES: usize = 48;
/// From cheap to dear. Lightness falls all the way, so the order survives colour blindness and print.
const COLORS: [[f64; 3]; 4] =
    [[255.0, 250.0, 205.0], [110.0, 200.0, 185.0], [30.0, 110.0, 175.0], [10.0, 25.0, 85.0]];
const LEFT: f64 = 170.0;
const TOP: f64 = 50.0;
const SIDE: f64 = 640.0;

/// A matrix from [`distance`](crate::distance::distance), to be drawn.
#[derive(Clone, Copy)]
pub struct HeatMap<'a> {
    /// The costs.
    pub matrix: &'a Matrix,
    /// What to call things. The queries are the rows, and the references the columns.
    pub labels: &'a Labels,
}

impl HeatMap<'_> {
    /// An SVG document, whose size does not grow with the matrix.
    pub fn to_svg(&self) -> Result<String> {
        let Matrix { rows, columns, ref values, unit } = *self.matrix;
        if values.is_empty() || rows.checked_mul(columns) != Some(values.len()) {
            let cause = format!("{} values are no matrix of {rows} × {columns}", values.len());
            return Err(Error::Input(format!("cannot draw the heat map: {cause}")));
        }
        let (down, across) = (rows.min(MOST_CELLS), columns.min(MOST_CELLS));
        let means = self.means(down, across);
        let low = means.iter().copied().fold(f64::INFINITY, f64::min);
        let high = means.iter().copied().fold(0.0, f64::max);

        let mut svg = Svg::new(TOP + SIDE + 140.0);
        let title = shorten(&self.labels.title, 70);
        let heading = format!(
            "DTW cost of {rows} × {columns} pairs{}{title}",
            if title.is_empty() { "" } else { ": " }
        );
        svg.text((LEFT, 30.0), INK, HEADING, &heading);
        // The square root spreads the small costs, which are those that matter.
        let shade = |mean: f64| (((mean - low) / (high - low)).sqrt() * SHADES as f64) as usize;
        let mut outlines = vec![String::new(); SHADES];
        for (at, &mean) in means.iter().enumerate() {
            let outline = &mut outlines[shade(mean).min(SHADES - 1)];
            let _ = write!(outline, "M{} {}h1v1h-1z", at % across, at / across);
        }
        let scale = format!("scale({} {})", SIDE / across as f64, SIDE / down as f64);
        for (shade, outline) in outlines.iter().enumerate().filter(|(_, it)| !it.is_empty()) {
            svg.shape(format_args!(
                r#"path transform="translate({LEFT} {TOP}) {scale}" shape-rendering="crispEdges" fill="{}" d="{outline}""#,
                color(shade)
            ));
        }
        self.draw_labels(&mut svg);
        draw_key(&mut svg, low * unit, high * unit);
        if means.len() < values.len() {
            let note = "Each cell is the mean of neighbouring pairs.";
            svg.text((LEFT, TOP + SIDE + 130.0), INK, "", note);
        }
        Ok(svg.finish())
    }

    fn means(&self, down: usize, across: usize) -> Vec<f64> {
        let Matrix { rows, columns, ref values, .. } = *self.matrix;
        let run =
            |index: usize, runs: usize, all: usize| index * all / runs..(index + 1) * all / runs;
        let mean = |at: usize| {
            let (rows, own) = (run(at / across, down, rows), run(at % across, across, columns));
            let count = (rows.len() * own.len()) as f64;
            let cells = rows.flat_map(|row| &values[row * columns..][own.clone()]);
            cells.map(|&cell| f64::from(cell)).sum::<f64>() / count
        };
        (0..down * across).map(mean).collect()
    }

    fn draw_labels(&self, svg: &mut Svg) {
        for (offset, label) in ticks(self.matrix.rows, &self.labels.queries) {
            svg.text((LEFT - 6.0, TOP + offset + 4.0), INK, r#"text-anchor="end""#, &label);
        }
        for (offset, label) in ticks(self.matrix.columns, &self.labels.references) {
            let (x, y) = (LEFT + offset + 4.0, TOP + SIDE + 8.0);
            let turned = format!(r#"text-anchor="end" transform="rotate(-60 {x:.1} {y})""#);
            svg.text((x, y), INK, &turned, &label);
        }
    }
}

/// Where labels go along a side of `count` signals, and what they say.
fn ticks(count: usize, names: &[String]) -> impl Iterator<Item = (f64, String)> {
    let steps = (0..).flat_map(|power| [1, 2, 5].map(|digit| digit * 10usize.pow(power)));
    let step = steps.into_iter().find(|step| count <= step * MOST_LABELS).unwrap_or(count);
    (0..count).step_by(step).map(move |signal| {
        let label = names.get(signal).map_or_else(|| signal.to_string(), |name| shorten(name, 16));
        ((signal as f64 + 0.5) * SIDE / count as f64, label)
    })
}

fn draw_key(svg: &mut Svg, low: f64, high: f64) {
    let (left, height) = (WIDTH - 160.0, SIDE / SHADES as f64);
    for shade in 0..SHADES {
        let (y, fill) = (TOP + SIDE - (shade + 1) as f64 * height, color(shade));
        svg.shape(format_args!(
            r#"rect x="{left}" y="{y:.1}" width="20" height="{:.1}" fill="{fill}""#,
            height + 0.5
        ));
    }
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let rounded: f64 =
            format!("{:.2e}", low + share * share * (high - low)).parse().unwrap_or(0.0);
        let label = format!("{rounded:?}");
        svg.text(
            (left + 26.0, TOP + SIDE * (1.0 - share) + 4.0),
            INK,
            "",
            label.trim_end_matches(".0"),
        );
    }
}

fn color(shade: usize) -> String {
    let along = shade as f64 / (SHADES - 1) as f64 * (COLORS.len() - 1) as f64;
    let first = (along as usize).min(COLORS.len() - 2);
    let mix = |part: usize| {
        let (from, to) = (COLORS[first][part], COLORS[first + 1][part]);
        (from + (to - from) * (along - first as f64)) as u8
    };
    format!("#{:02x}{:02x}{:02x}", mix(0), mix(1), mix(2))
}
