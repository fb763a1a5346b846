//! The lower chart: the query warped onto its best match.

use std::ops::Range;

use super::chart::{Chart, INK, LEFT, Lane, PIXELS};
use super::svg::Svg;
use super::trace::Trace;
use super::{BEST, HEADING, Plot, REFERENCE};
use crate::Match;
use crate::report::matches::push_cost;
use crate::report::track::Track;
use crate::search::Alignment;

const SPAN: &str = "#f3c9a8";

pub fn draw(plot: &Plot, svg: &mut Svg, pixels: Range<f64>, best: &Match, alignment: &Alignment) {
    let Match { start, end, reference, .. } = *best;
    let margin = ((end - start) / 6).max(2);
    let shown = start.saturating_sub(margin)..(end + margin).min(plot.references.length(reference));
    let chart = Chart { top: pixels.start, bottom: pixels.end, samples: shown.clone() };

    let path = &alignment.path;
    let lane = |channel| {
        let zero =
            if plot.is_normalized { 0.0 } else { plot.references.origin(reference, channel) };
        let given = |signals, signal| Track::new(signals, signal, channel, zero);
        let compared = |values| Track::compared(values, channel, plot.references.channels());
        let (query, searched) = match plot.is_normalized {
            true => (compared(&alignment.query), compared(alignment.reference)),
            false => (given(plot.queries, best.query), given(plot.references, reference)),
        };
        let of_samples =
            |run: Range<usize>| searched.extent(shown.start + run.start..shown.start + run.end);
        let searched = Trace::new(shown.len(), PIXELS, of_samples, |index| shown.start + index);
        let of_steps =
            |steps: Range<usize>| path[steps].iter().map(|&[i, _]| query.at(i)).collect();
        let warped = Trace::new(path.len(), PIXELS, of_steps, |step| path[step][1]);
        let name = plot.lane_name(channel, if plot.is_normalized { "normalized" } else { "value" });
        Lane { name, zero, lines: vec![(searched, REFERENCE), (warped, BEST)] }
    };
    chart.shade(svg, Some(start..end), SPAN);
    chart.draw_lanes(svg, &(0..plot.lanes()).map(lane).collect::<Vec<_>>());
    chart.draw_axis(svg, &chart.sample_ticks(), "reference sample");

    svg.text((LEFT, chart.top - 34.0), INK, HEADING, &heading(plot, best));
    let legend = chart.top - 12.0;
    svg.text((LEFT, legend), REFERENCE, "", "— reference");
    svg.text((LEFT + 100.0, legend), BEST, "", "— query, warped");
    if plot.is_normalized {
        svg.text((LEFT + 230.0, legend), INK, "", "both normalized, as they were compared");
    }
}

fn heading(plot: &Plot, best: &Match) -> String {
    let place = match plot.references.count() {
        1 => String::new(),
        _ => format!(" of reference {}", plot.reference_name(best.reference, 30)),
    };
    let mut cost = Vec::new();
    push_cost(&mut cost, best);
    let (name, cost) = (plot.query_name(best, 30), String::from_utf8_lossy(&cost));
    format!("Best: {name} at [{}, {}){place}, cost {cost}", best.start, best.end)
}
