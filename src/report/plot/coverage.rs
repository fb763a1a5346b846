//! Draws the depth of the placed reads along the genome.

use super::chart::{Chart, INK, LEFT, LETTER, Lane};
use super::svg::Svg;
use super::trace::Trace;
use super::{HEADING, OTHER};
use crate::report::coverage::Coverage;

impl Coverage<'_> {
    /// An SVG document, whose size does not grow with the genome.
    pub fn to_svg(&self) -> String {
        let mut svg = Svg::new(340.0);
        let heading = format!("Coverage: mean depth {:.2}", self.mean_depth());
        svg.text((LEFT, 26.0), INK, HEADING, &heading);
        let chart = Chart { top: 44.0, bottom: 284.0, samples: 0..self.length() };
        let spans = || self.starts.windows(2).map(|ends| ends[0]..ends[1]);
        let width =
            |span: &std::ops::Range<usize>| chart.x(span.end as f64) - chart.x(span.start as f64);
        if let [contig] = self.contigs {
            chart.draw_axis(&mut svg, &chart.sample_ticks(), &format!("base of {}", contig.name));
        } else {
            // Every other contig is shaded, and those with room for it are named.
            chart.shade(&mut svg, spans().step_by(2).filter(|span| width(span) >= 3.0), "#bbb");
            let names = spans().zip(self.contigs).filter(|(span, contig)| {
                width(span) >= LETTER * contig.name.chars().count() as f64
            });
            let ticks: Vec<_> = names
                .map(|(span, contig)| (span.start.midpoint(span.end) as f64, contig.name.clone()))
                .collect();
            let label = format!("{} contigs of {} bases in all", self.contigs.len(), self.length());
            chart.draw_axis(&mut svg, &ticks, &label);
        }
        let floor = Trace(vec![(0, 0.0), (self.length() - 1, 0.0)]);
        let lines = vec![(floor, "#ccc"), (Trace(self.depths().collect()), OTHER)];
        chart.draw_lanes(&mut svg, &[Lane { name: "depth".into(), zero: 0.0, lines }]);
        svg.finish()
    }
}
