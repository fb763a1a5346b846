//! Draws the matches on the reference, and the query warped onto the best one.

mod chart;

use std::ops::Range;

use chart::{INK, LEFT, Panel, RIGHT, Svg, Trace};

use crate::{Match, Signals};

// Orange and blue stay apart for colour-blind readers.
const BEST: &str = "#d55e00";
const OTHER: &str = "#0072b2";
const REFERENCE: &str = "#555";
const HEADING: &str = r#"font-size="15" font-weight="bold""#;

/// A finished search, to be drawn.
pub struct Plot<'a> {
    /// What was searched for in what. It follows "3 matches of".
    pub title: String,
    /// The reference as it was searched.
    pub reference: &'a [f32],
    /// The queries as they were given.
    pub queries: &'a Signals<'a>,
    /// A name for each query.
    pub names: Option<&'a [String]>,
    /// Whether the search normalized its input.
    pub is_normalized: bool,
    /// What the search found.
    pub matches: &'a [Match],
    /// The best match's query as it was compared, and its path within the match's span.
    pub warping: Option<(Vec<f32>, Vec<[usize; 2]>)>,
}

impl Plot<'_> {
    /// The match that a plot enlarges: the one with the lowest cost per query sample.
    pub fn best_match<'m>(queries: &Signals, matches: &'m [Match]) -> Option<&'m Match> {
        let mean_cost = |found: &Match| found.cost / queries.length(found.query) as f32;
        matches.iter().min_by(|a, b| mean_cost(a).total_cmp(&mean_cost(b)))
    }

    /// An SVG document, whose size does not grow with the signals.
    pub fn to_svg(&self) -> String {
        // Costs grow with length, so queries are compared by the sample.
        let mean_cost = |found: &Match| found.cost / self.queries.get(found.query).len() as f32;
        let mut matches: Vec<&Match> = self.matches.iter().collect();
        matches.sort_by(|a, b| mean_cost(a).total_cmp(&mean_cost(b)));

        let mut svg = Svg::new(if matches.is_empty() { 300.0 } else { 640.0 });
        self.draw_overview(&mut svg, &matches);
        if let Some(best) = matches.first() {
            self.draw_best(&mut svg, best);
        }
        svg.finish()
    }

    fn value_label(&self) -> &'static str {
        if self.is_normalized { "z-score" } else { "value" }
    }

    /// `matches` come best first.
    fn draw_overview(&self, svg: &mut Svg, matches: &[&Match]) {
        let count = match matches.len() {
            0 => "No match".into(),
            1 => "1 match".into(),
            count => format!("{count} matches"),
        };
        svg.text((LEFT, 26.0), INK, HEADING, &format!("{count} of {}", shorten(&self.title, 90)));
        let trace = Trace::new(self.reference, |index| index);
        let panel = Panel::new(60.0, 250.0, 0..self.reference.len(), &[&trace]);
        panel.line(svg, &trace, REFERENCE);
        let pixels = |found: &&Match| panel.pixels(found.start..found.end);
        for band in merge(matches.iter().skip(1).map(pixels).collect()) {
            panel.band(svg, band, OTHER);
        }
        matches.iter().take(1).for_each(|best| panel.band(svg, pixels(best), BEST));

        let mut labelled: Vec<Range<f64>> = Vec::new();
        for (index, found) in matches.iter().enumerate() {
            let label = match (self.queries.count(), found.rank) {
                (1, rank) => format!("#{rank}"),
                (_, 1) => self.name(found, 16),
                (_, rank) => format!("{} #{rank}", self.name(found, 16)),
            };
            let (band, half_width) = (pixels(found), 4.0 * label.chars().count() as f64);
            let centre = ((band.start + band.end) / 2.0).min(RIGHT + 36.0 - half_width);
            let room = centre - half_width..centre + half_width;
            if labelled.iter().all(|other| other.end < room.start || room.end < other.start) {
                let color = if index == 0 { BEST } else { OTHER };
                svg.text((centre, panel.top - 6.0), color, r#"text-anchor="middle""#, &label);
                labelled.push(room);
            }
        }
        panel.axes(svg, self.value_label());
    }

    fn draw_best(&self, svg: &mut Svg, best: &Match) {
        let Match { start, end, cost, .. } = *best;
        let Some((query, path)) = &self.warping else { return };
        let warped: Vec<f32> = path.iter().map(|&[i, _]| query[i]).collect();
        let warped = Trace::new(&warped, |step| start + path[step][1]);

        let margin = ((end - start) / 6).max(2);
        let shown = start.saturating_sub(margin)..(end + margin).min(self.reference.len());
        let reference = Trace::new(&self.reference[shown.clone()], |index| shown.start + index);
        let panel = Panel::new(360.0, 590.0, shown.clone(), &[&reference, &warped]);
        panel.band(svg, panel.pixels(start..end), "#f3c9a8");
        panel.line(svg, &reference, REFERENCE);
        panel.line(svg, &warped, BEST);
        panel.axes(svg, self.value_label());

        let heading = format!("Best: {} at [{start}, {end}), cost {cost:?}", self.name(best, 40));
        svg.text((LEFT, 326.0), INK, HEADING, &heading);
        svg.text((LEFT, 348.0), REFERENCE, "", "— reference");
        svg.text((LEFT + 100.0, 348.0), BEST, "", "— query, warped");
    }

    fn name(&self, found: &Match, longest: usize) -> String {
        match self.names {
            Some(names) => shorten(&names[found.query], longest),
            None => format!("query {}", found.query),
        }
    }
}

fn shorten(text: &str, longest: usize) -> String {
    text.char_indices().nth(longest).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// Joins bands that overlap, so that there are never more of them than pixels.
fn merge(mut bands: Vec<Range<f64>>) -> Vec<Range<f64>> {
    bands.sort_by(|a, b| a.start.total_cmp(&b.start));
    bands.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    bands
}
