//! Draws when a replay's reads were decided, and how long its batches took.

use super::chart::{Chart, INK, LEFT, Lane, PIXELS, RIGHT};
use super::svg::Svg;
use super::trace::Trace;
use super::{BEST, HEADING, OTHER, REFERENCE};
use crate::report::replay::{DECISIONS, ReplaySummary};

impl ReplaySummary {
    /// An SVG document, whose size does not grow with the reads.
    pub fn to_svg(&self) -> String {
        let mut svg = Svg::new(620.0);
        if self.reads() == 0 {
            svg.text((LEFT, 26.0), INK, HEADING, "No reads");
        } else {
            self.draw_decisions(&mut svg);
            self.draw_batches(&mut svg);
        }
        svg.finish()
    }

    fn draw_decisions(&self, svg: &mut Svg) {
        let heading = format!("{} reads: enrichment {:.2} times", self.reads(), self.enrichment());
        svg.text((LEFT, 26.0), INK, HEADING, &heading);
        let most = self.tallies.iter().filter_map(|tally| tally.by_chunks.keys().last()).max();
        let chart = Chart { top: 44.0, bottom: 260.0, samples: 0..most.map_or(1, |most| most + 1) };
        let mut lines = Vec::new();
        for (index, color) in [OTHER, BEST, REFERENCE].into_iter().enumerate() {
            let tally = &self.tallies[index];
            let percent = |chunks| {
                let so_far: usize = tally.by_chunks.range(..=chunks).map(|(_, reads)| reads).sum();
                100.0 * so_far as f64 / self.reads() as f64
            };
            let steps = chart.samples.clone().step_by(chart.samples.len().div_ceil(PIXELS));
            lines.push((Trace(steps.map(|chunks| (chunks, percent(chunks))).collect()), color));
            let legend = format!("{} {:.1}%", DECISIONS[index], percent(usize::MAX));
            svg.text((RIGHT - 120.0 * (3 - index) as f64, 26.0), color, "", &legend);
        }
        chart.draw_lanes(svg, &[Lane { name: "% of reads so far".into(), zero: 0.0, lines }]);
        chart.draw_axis(
            svg,
            &chart.sample_ticks(),
            &format!("chunks of {} s", self.flow_cell.chunk),
        );
    }

    fn draw_batches(&self, svg: &mut Svg) {
        let (seconds, chunk) = (&self.batch_seconds, self.flow_cell.chunk);
        svg.text(
            (LEFT, 332.0),
            INK,
            HEADING,
            &format!("Batches of {} channels", self.flow_cell.channels),
        );
        svg.text((RIGHT - 120.0, 332.0), BEST, "", "one chunk");
        let chart = Chart { top: 350.0, bottom: 566.0, samples: 1..seconds.len() + 1 };
        let level = |value| Trace(vec![(1, value), (seconds.len(), value)]);
        let times = Trace::new(
            seconds.len(),
            PIXELS,
            |run| seconds[run].iter().copied().collect(),
            |at| at + 1,
        );
        let lines = vec![(level(0.0), "#ccc"), (level(chunk), BEST), (times, OTHER)];
        chart.draw_lanes(svg, &[Lane { name: "seconds".into(), zero: 0.0, lines }]);
        chart.draw_axis(svg, &chart.sample_ticks(), "batch");
    }
}
