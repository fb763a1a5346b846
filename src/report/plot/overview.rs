//! The upper chart: all references side by side, with every match and gap marked.

use std::ops::Range;

use rayon::prelude::*;

use super::chart::{CENTRED, Chart, INK, LEFT, LETTER, Lane, PIXELS, RIGHT};
use super::svg::Svg;
use super::trace::{Trace, runs};
use super::{BEST, HEADING, OTHER, Plot, REFERENCE, shorten};
use crate::report::track::{Extent, Track};
use crate::{Match, Signals};

const GAP: &str = "#777";
/// Up to this many references have lines between them.
const MOST_BORDERS: usize = 100;

/// `matches` come best first.
pub fn draw(plot: &Plot, svg: &mut Svg, pixels: Range<f64>, matches: &[&Match]) {
    let row = Row::new(plot.references);
    let chart = Chart { top: pixels.start, bottom: pixels.end, samples: 0..row.len() };
    svg.text((LEFT, 26.0), INK, HEADING, &heading(plot, matches.len()));

    let lane = |channel| {
        let zero = plot.references.origin(0, channel);
        let extent = |samples| row.extent(samples, channel, zero);
        let lines = vec![(Trace::new(row.len(), PIXELS, extent, |sample| sample), REFERENCE)];
        Lane { name: plot.lane_name(channel, "value"), zero, lines }
    };
    chart.draw_lanes(svg, &(0..plot.lanes()).map(lane).collect::<Vec<_>>());
    chart.shade(svg, matches.iter().skip(1).map(|found| row.span(found)), OTHER);
    chart.shade(svg, matches.first().map(|best| row.span(best)), BEST);
    label_matches(plot, svg, &chart, matches.iter().map(|&found| (found, row.span(found))));
    if plot.references.has_gaps() {
        let gaps: Vec<_> = runs(row.len(), PIXELS).filter(|run| row.has_gap(run.clone())).collect();
        chart.shade(svg, join_adjoining(gaps), GAP);
        svg.text((RIGHT, chart.bottom + 36.0), GAP, r#"text-anchor="end""#, "grey: missing values");
    }
    match plot.references.count() {
        1 => chart.draw_axis(svg, &chart.sample_ticks(), "reference sample"),
        _ => draw_reference_axis(plot, svg, &chart, &row),
    }
}

fn heading(plot: &Plot, matches: usize) -> String {
    let mut text = match matches {
        0 => "No match".into(),
        1 => "1 match".into(),
        count => format!("{count} matches"),
    };
    if !plot.labels.title.is_empty() {
        text += &format!(" of {}", shorten(&plot.labels.title, 70));
    }
    if plot.lanes() < plot.references.channels() {
        text +=
            &format!(" (the first {} of {} channels)", plot.lanes(), plot.references.channels());
    }
    text
}

/// Labels as many as there is room for, the best first.
fn label_matches<'m>(
    plot: &Plot,
    svg: &mut Svg,
    chart: &Chart,
    matches: impl Iterator<Item = (&'m Match, Range<usize>)>,
) {
    let mut taken: Vec<Range<f64>> = Vec::new();
    for (index, (found, span)) in matches.enumerate() {
        let label = match (plot.queries.count(), found.rank) {
            (1, rank) => format!("#{rank}"),
            (_, 1) => plot.query_name(found, 16),
            (_, rank) => format!("{} #{rank}", plot.query_name(found, 16)),
        };
        let band = chart.pixels(span);
        if let Some(centre) = take_room(&mut taken, (band.start + band.end) / 2.0, &label) {
            let color = if index == 0 { BEST } else { OTHER };
            svg.text((centre, chart.top - 6.0), color, CENTRED, &label);
        }
    }
}

/// Where `label` can stand near `centre`, unless others are in the way.
fn take_room(taken: &mut Vec<Range<f64>>, centre: f64, label: &str) -> Option<f64> {
    let half_width = LETTER * (label.chars().count() + 1) as f64 / 2.0;
    let centre = centre.clamp(half_width, RIGHT + 36.0 - half_width);
    let room = centre - half_width..centre + half_width;
    let is_free = taken.iter().all(|other| other.end < room.start || room.end < other.start);
    is_free.then(|| taken.push(room)).map(|()| centre)
}

fn draw_reference_axis(plot: &Plot, svg: &mut Svg, chart: &Chart, row: &Row) {
    let (mut ticks, mut taken) = (Vec::new(), Vec::new());
    let count = plot.references.count();
    let step = if count <= MOST_BORDERS { 1 } else { 10usize.pow((count / 2).ilog10()) };
    for reference in (0..count).step_by(step) {
        let middle = (row.starts[reference] + row.starts[reference + 1] - 1) as f64 / 2.0;
        let label = plot.reference_name(reference, 24);
        if take_room(&mut taken, chart.x(middle), &label).is_some() {
            ticks.push((middle, label));
        }
    }
    if count <= MOST_BORDERS {
        let Chart { top, bottom, .. } = chart;
        let border = |&start: &usize| format!("M{:.1},{top}V{bottom}", chart.x(start as f64 - 0.5));
        let path: String = row.starts[1..count].iter().map(border).collect();
        svg.shape(format_args!(r#"path d="{path}" stroke="{INK}" stroke-dasharray="4 3""#));
    }
    chart.draw_axis(svg, &ticks, "reference");
}

fn join_adjoining(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.dedup_by(|next, kept| {
        let adjoins = next.start == kept.end;
        if adjoins {
            kept.end = next.end;
        }
        adjoins
    });
    spans
}

/// The references one after the other, with their samples numbered through.
struct Row<'a> {
    references: &'a Signals<'a>,
    /// Where each begins, and where the last one ends.
    starts: Vec<usize>,
}

impl<'a> Row<'a> {
    fn new(references: &'a Signals<'a>) -> Self {
        let starts = references.bounds().map(|bound| bound / references.channels()).collect();
        Self { references, starts }
    }

    fn len(&self) -> usize {
        self.references.total_length()
    }

    fn span(&self, found: &Match) -> Range<usize> {
        let start = self.starts[found.reference];
        start + found.start..start + found.end
    }

    /// Each reference that `samples` touch, and its own numbers for them.
    fn parts(&self, samples: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let first = self.starts.partition_point(|&start| start <= samples.start) - 1;
        let all = self.starts.windows(2).enumerate().skip(first);
        all.take_while(move |(_, own)| own[0] < samples.end).map(move |(reference, own)| {
            (reference, samples.start.max(own[0]) - own[0]..samples.end.min(own[1]) - own[0])
        })
    }

    fn extent(&self, samples: Range<usize>, channel: usize, zero: f64) -> Extent {
        let extent = |(at, samples)| Track::new(self.references, at, channel, zero).extent(samples);
        self.parts(samples).map(extent).fold(Extent::EMPTY, Extent::join)
    }

    fn has_gap(&self, samples: Range<usize>) -> bool {
        let channels = self.references.channels();
        self.parts(samples).any(|(reference, Range { start, end })| {
            self.references.values(reference).part(start * channels..end * channels).count_gaps(1)
                > 0
        })
    }
}
