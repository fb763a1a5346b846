//! The summary and the plot that go with mapped reads.

use std::path::Path;

use crate::Result;
use crate::io::Output;
use crate::nanopore::{Call, Contig};
use crate::report::coverage::Coverage;

/// Both files are opened first, so that a bad path costs no work.
pub(crate) struct CoverageFiles<'a> {
    coverage: Coverage<'a>,
    summary: Option<Output>,
    plot: Option<Output>,
}

impl<'a> CoverageFiles<'a> {
    pub fn create(
        contigs: &'a [Contig],
        summary: Option<&Path>,
        plot: Option<&Path>,
    ) -> Result<Self> {
        let create = |path: Option<&Path>| path.map(|path| Output::create(Some(path))).transpose();
        Ok(Self {
            coverage: Coverage::new(contigs),
            summary: create(summary)?,
            plot: create(plot)?,
        })
    }

    pub fn add(&mut self, call: &Call) {
        if self.summary.is_some() || self.plot.is_some() {
            self.coverage.add(call);
        }
    }

    pub fn finish(self) -> Result<()> {
        if let Some(mut summary) = self.summary {
            summary.write(|out| self.coverage.write_table(out))?;
            summary.finish()?;
        }
        let Some(mut plot) = self.plot else { return Ok(()) };
        plot.write(|out| out.write_all(self.coverage.to_svg().as_bytes()))?;
        plot.finish()
    }
}
