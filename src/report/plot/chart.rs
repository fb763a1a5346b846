//! Line charts in SVG, whose size does not grow with their data.

use std::ops::Range;

use rayon::prelude::*;

pub const WIDTH: f64 = 1000.0;
pub const LEFT: f64 = 72.0;
pub const RIGHT: f64 = WIDTH - 40.0;
pub const INK: &str = "#222";

/// The least and the greatest of `values`.
pub fn extremes(values: &[f32]) -> (f32, f32) {
    let start = (f32::INFINITY, f32::NEG_INFINITY);
    values.iter().fold(start, |(low, high), &value| (low.min(value), high.max(value)))
}

/// An SVG document under construction.
pub struct Svg(String);

impl Svg {
    pub fn new(height: f64) -> Self {
        Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"12\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
        ))
    }

    /// Adds the element `<tag_and_attributes/>`.
    pub fn shape(&mut self, tag_and_attributes: std::fmt::Arguments) {
        self.0 += &format!("<{tag_and_attributes}/>\n");
    }

    /// `text` may be a user's: it is escaped.
    pub fn text(&mut self, (x, y): (f64, f64), color: &str, attributes: &str, text: &str) {
        let is_forbidden =
            |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
        let text = text.replace(is_forbidden, " ");
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.0 += &format!(
            "<text x=\"{x:.1}\" y=\"{y:.1}\" fill=\"{color}\" {attributes}>{text}</text>\n"
        );
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

/// A frame that shows some samples across, and some values upwards.
pub struct Panel {
    pub top: f64,
    pub bottom: f64,
    samples: Range<usize>,
    values: Range<f64>,
}

impl Panel {
    pub fn new(top: f64, bottom: f64, samples: Range<usize>, traces: &[&Trace]) -> Self {
        let points = traces.iter().flat_map(|trace| &trace.0);
        let (low, high) = extremes(&points.map(|point| point.1).collect::<Vec<_>>());
        let (low, high) = (f64::from(low), f64::from(high));
        let margin = if high > low { (high - low) * 0.06 } else { (high.abs() * 0.01).max(1.0) };
        Self { top, bottom, samples, values: low - margin..high + margin }
    }

    fn x(&self, sample: f64) -> f64 {
        let share = (sample + 0.5 - self.samples.start as f64) / self.samples.len() as f64;
        LEFT + share * (RIGHT - LEFT)
    }

    fn y(&self, value: f64) -> f64 {
        let share = (value - self.values.start) / (self.values.end - self.values.start);
        self.bottom - share * (self.bottom - self.top)
    }

    /// The pixels across that `span` covers; enough to be seen.
    pub fn pixels(&self, span: Range<usize>) -> Range<f64> {
        let [left, right] = [span.start, span.end].map(|sample| self.x(sample as f64 - 0.5));
        let growth = (3.0 - (right - left)).max(0.0) / 2.0;
        left - growth..right + growth
    }

    pub fn band(&self, svg: &mut Svg, pixels: Range<f64>, color: &str) {
        let (x, width) = (pixels.start, pixels.end - pixels.start);
        let (y, height) = (self.top, self.bottom - self.top);
        svg.shape(format_args!(
            r#"rect x="{x:.1}" y="{y}" width="{width:.1}" height="{height}" fill="{color}" opacity="0.25""#
        ));
    }

    pub fn line(&self, svg: &mut Svg, trace: &Trace, color: &str) {
        let point =
            |&(x, y): &(usize, f32)| format!("{:.1},{:.1} ", self.x(x as f64), self.y(y.into()));
        // The first point twice, so that a lone sample shows as a dot.
        let points: String = trace.0.iter().take(1).chain(&trace.0).map(point).collect();
        let width = if trace.0.len() > 500 { 1.0 } else { 1.8 };
        svg.shape(format_args!(
            "polyline points=\"{points}\" fill=\"none\" stroke=\"{color}\" stroke-width=\"{width}\" \
             stroke-linejoin=\"round\" stroke-linecap=\"round\""
        ));
    }

    pub fn axes(&self, svg: &mut Svg, value_label: &str) {
        let Self { top, bottom, .. } = *self;
        let mut path = format!("M{LEFT},{top}V{bottom}H{RIGHT}");
        for (sample, _) in ticks(self.samples.start as f64..(self.samples.end - 1) as f64, 8.0, 1.0)
        {
            let x = self.x(sample);
            path += &format!("M{x:.1},{bottom}v5");
            svg.text((x, bottom + 18.0), INK, r#"text-anchor="middle""#, &sample.to_string());
        }
        for (value, label) in ticks(self.values.clone(), 6.0, 0.0) {
            let y = self.y(value);
            path += &format!("M{LEFT},{y:.1}h-5");
            svg.text((LEFT - 8.0, y + 4.0), INK, r#"text-anchor="end""#, &label);
        }
        svg.shape(format_args!(r#"path d="{path}" fill="none" stroke="{INK}""#));
        let centre = r#"text-anchor="middle""#;
        svg.text(((LEFT + RIGHT) / 2.0, bottom + 36.0), INK, centre, "reference sample");
        let upright = format!(r#"{centre} transform="rotate(-90)""#);
        svg.text((-(top + bottom) / 2.0, 14.0), INK, &upright, value_label);
    }
}

/// Round numbers in `range`, ends included, about `count` of them at most, with their labels.
fn ticks(range: Range<f64>, count: f64, least_step: f64) -> impl Iterator<Item = (f64, String)> {
    let rough = ((range.end - range.start) / count).max(least_step);
    let power = 10f64.powf(rough.log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|step| step * power >= rough).unwrap_or(10.0) * power;
    let largest = range.start.abs().max(range.end.abs());
    let decimals = |unit: f64| (unit.log10().floor() - step.log10().floor()).max(0.0) as usize;
    let (plain, scientific) = (decimals(1.0), decimals(largest));
    ((range.start / step).ceil() as i64..=(range.end / step).floor() as i64).map(move |index| {
        let value = index as f64 * step;
        let is_plain = (1e-3..1e7).contains(&largest);
        (
            value,
            if is_plain { format!("{value:.plain$}") } else { format!("{value:.scientific$e}") },
        )
    })
}

/// The points of a line: all of them, or the two extremes of each pixel across.
pub struct Trace(Vec<(usize, f32)>);

impl Trace {
    /// `values[index]` is drawn at sample `sample_of(index)`.
    pub fn new(values: &[f32], sample_of: impl Fn(usize) -> usize + Sync) -> Self {
        let per_pixel = values.len().div_ceil((RIGHT - LEFT) as usize);
        let points = values.par_chunks(per_pixel).enumerate().flat_map_iter(|(pixel, run)| {
            let sample = sample_of(pixel * per_pixel + run.len() / 2);
            let (low, high) = extremes(run);
            let pair = if run[0] <= run[run.len() - 1] { [low, high] } else { [high, low] };
            pair.into_iter().take(run.len()).map(move |value| (sample, value))
        });
        Self(points.collect())
    }
}
