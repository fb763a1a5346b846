//! A chart: lanes of values, one above the other, over one axis of samples.

use std::ops::Range;

use super::svg::{Svg, WIDTH};
use super::trace::Trace;
use crate::report::track::Extent;

pub const LEFT: f64 = 72.0;
pub const RIGHT: f64 = WIDTH - 40.0;
pub const PIXELS: usize = (RIGHT - LEFT) as usize;
pub const INK: &str = "#222";
pub const CENTRED: &str = r#"text-anchor="middle""#;
/// About how wide a letter is.
pub const LETTER: f64 = 8.0;
const BETWEEN_LANES: f64 = 12.0;
/// Values this many times as large as their range are labelled less a round number.
const OFFSET_OVER_RANGE: f64 = 1e4;

/// The lines of one channel.
pub struct Lane {
    pub name: String,
    /// The lines' values are measured from this.
    pub zero: f64,
    /// Each with its colour.
    pub lines: Vec<(Trace, &'static str)>,
}

pub struct Chart {
    pub top: f64,
    pub bottom: f64,
    pub samples: Range<usize>,
}

impl Chart {
    pub fn x(&self, sample: f64) -> f64 {
        let share = (sample + 0.5 - self.samples.start as f64) / self.samples.len() as f64;
        LEFT + share * (RIGHT - LEFT)
    }

    /// The pixels across that `span` covers; enough to be seen.
    pub fn pixels(&self, span: Range<usize>) -> Range<f64> {
        let [left, right] = [span.start, span.end].map(|sample| self.x(sample as f64 - 0.5));
        let growth = (3.0 - (right - left)).max(0.0) / 2.0;
        left - growth..right + growth
    }

    /// Shades `spans`, joining those that overlap, so that there are never more than pixels.
    pub fn shade(&self, svg: &mut Svg, spans: impl IntoIterator<Item = Range<usize>>, color: &str) {
        let mut bands: Vec<_> = spans.into_iter().map(|span| self.pixels(span)).collect();
        bands.sort_by(|a, b| a.start.total_cmp(&b.start));
        // Spans that only adjoin keep a white line between them, if they are wide enough for it.
        for band in bands.iter_mut().filter(|band| band.end - band.start > 6.0) {
            *band = band.start + 0.5..band.end - 0.5;
        }
        bands.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        let (y, height) = (self.top, self.bottom - self.top);
        for Range { start: x, end } in bands {
            let width = end - x;
            svg.shape(format_args!(
                r#"rect x="{x:.1}" y="{y}" width="{width:.1}" height="{height}" fill="{color}" opacity="0.25""#
            ));
        }
    }

    pub fn draw_lanes(&self, svg: &mut Svg, lanes: &[Lane]) {
        let pitch = (self.bottom - self.top + BETWEEN_LANES) / lanes.len() as f64;
        for (index, lane) in lanes.iter().enumerate() {
            let top = self.top + index as f64 * pitch;
            let points = lane.lines.iter().flat_map(|(trace, _)| &trace.0);
            let scale =
                Scale::new(top..top + pitch - BETWEEN_LANES, points.map(|it| it.1).collect());
            for (trace, color) in &lane.lines {
                self.draw_line(svg, &scale, trace, color);
            }
            scale.draw_axis(svg, lane);
        }
    }

    fn draw_line(&self, svg: &mut Svg, scale: &Scale, trace: &Trace, color: &str) {
        let mut path = String::new();
        for piece in trace.0.split(|point| point.1.is_nan()).filter(|piece| !piece.is_empty()) {
            path.push('M');
            // The first point twice, so that a lone sample shows as a dot.
            for &(sample, value) in piece[..1].iter().chain(piece) {
                path += &format!("{:.1},{:.1} ", self.x(sample as f64), scale.y(value));
            }
        }
        let width = if trace.0.len() > 500 { 1.0 } else { 1.8 };
        svg.shape(format_args!(
            "path d=\"{path}\" fill=\"none\" stroke=\"{color}\" stroke-width=\"{width}\" \
             stroke-linejoin=\"round\" stroke-linecap=\"round\""
        ));
    }

    /// Round sample numbers, with their labels.
    pub fn sample_ticks(&self) -> Vec<(f64, String)> {
        let range = self.samples.start as f64..(self.samples.end - 1) as f64;
        ticks(range, 8.0, 1.0).map(|(sample, _)| (sample, sample.to_string())).collect()
    }

    pub fn draw_axis(&self, svg: &mut Svg, ticks: &[(f64, String)], label: &str) {
        let bottom = self.bottom;
        let mut path = format!("M{LEFT},{bottom}H{RIGHT}");
        for (sample, label) in ticks {
            let x = self.x(*sample);
            path += &format!("M{x:.1},{bottom}v5");
            svg.text((x, bottom + 18.0), INK, CENTRED, label);
        }
        svg.shape(format_args!(r#"path d="{path}" fill="none" stroke="{INK}""#));
        svg.text(((LEFT + RIGHT) / 2.0, bottom + 36.0), INK, CENTRED, label);
    }
}

/// Where the values of one lane go.
struct Scale {
    pixels: Range<f64>,
    middle: f64,
    /// From the middle to either edge. Halves are kept because the whole range may overflow.
    reach: f64,
}

impl Scale {
    fn new(pixels: Range<f64>, values: Extent) -> Self {
        let Extent { low, high } =
            if values.is_empty() { [0.0].into_iter().collect() } else { values };
        let (middle, half) = (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0);
        let reach = if half > 0.0 { half * 1.12 } else { (middle.abs() * 0.01).max(1.0) };
        Self { pixels, middle, reach: reach.min(f64::MAX) }
    }

    fn y(&self, value: f64) -> f64 {
        let share = ((value - self.middle) / self.reach).clamp(-1.0, 1.0) / 2.0 + 0.5;
        self.pixels.end - share * (self.pixels.end - self.pixels.start)
    }

    fn draw_axis(&self, svg: &mut Svg, lane: &Lane) {
        let Range { start: top, end: bottom } = self.pixels;
        let level = lane.zero + self.middle;
        let power = 10f64.powf((20.0 * self.reach).log10().ceil());
        let has_offset = level.abs() > OFFSET_OVER_RANGE * 2.0 * self.reach;
        let offset = if has_offset { (level / power).round() * power } else { 0.0 };
        let middle = self.middle + (lane.zero - offset);

        let mut path = format!("M{LEFT},{top:.1}V{bottom:.1}");
        let count = ((bottom - top) / 32.0).max(4.0);
        for (value, label) in ticks(middle - self.reach..middle + self.reach, count, 0.0) {
            let y = self.y(value - (lane.zero - offset));
            path += &format!("M{LEFT},{y:.1}h-5");
            svg.text((LEFT - 8.0, y + 4.0), INK, r#"text-anchor="end""#, &label);
        }
        svg.shape(format_args!(r#"path d="{path}" fill="none" stroke="{INK}""#));
        let upright = format!(r#"{CENTRED} transform="rotate(-90)""#);
        svg.text((-(top + bottom) / 2.0, 14.0), INK, &upright, &lane.name);
        if has_offset {
            let decimals = (-power.log10().round()).max(0.0) as usize;
            let is_plain = (1e-3..1e21).contains(&offset.abs());
            let text =
                if is_plain { format!("{offset:+.decimals$}") } else { format!("{offset:+e}") };
            svg.text((LEFT + 6.0, top + 10.0), INK, r#"font-weight="bold""#, &text);
        }
    }
}

/// Round numbers in `range`, ends included, about `count` of them at most, with their labels.
fn ticks(range: Range<f64>, count: f64, least_step: f64) -> impl Iterator<Item = (f64, String)> {
    let rough = (range.end / count - range.start / count).max(least_step);
    let power = 10f64.powf(rough.log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|step| step * power >= rough).unwrap_or(10.0) * power;
    let largest = range.start.abs().max(range.end.abs());
    let decimals = |unit: f64| (unit.log10().floor() - step.log10().floor()).max(0.0) as usize;
    let (plain, scientific) = (decimals(1.0), decimals(largest));
    let indices = (range.start / step).ceil() as i64..=(range.end / step).floor() as i64;
    // At the very ends of float64 there is no round step, and so no tick.
    indices.take(if step.is_normal() { count as usize + 2 } else { 0 }).map(move |index| {
        let value = index as f64 * step;
        let is_plain = (1e-3..1e7).contains(&largest);
        (
            value,
            if is_plain { format!("{value:.plain$}") } else { format!("{value:.scientific$e}") },
        )
    })
}
