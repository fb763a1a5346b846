//! One `distance` from start to end: its matrix or its neighbours, its notes and its heat map.

use std::path::PathBuf;

use crate::distance::{DistanceOptions, distance_advising, nearest};
use crate::io::Output;
use crate::kernels::matrix::Matrix;
use crate::report::neighbours::Neighbours;
use crate::report::{Caller, HeatMap, Labels};
use crate::{Engine, Error, Progress, Result, Shard, Signals};

/// What to compute, and what to make of it.
pub(crate) struct DistanceRequest {
    pub caller: Caller,
    pub options: DistanceOptions,
    /// How many neighbours each signal gets, if they are wanted and not the matrix.
    pub nearest: Option<usize>,
    pub plot: Option<PathBuf>,
}

/// A, and B if there is one.
pub(crate) type Batches<'a> = (&'a Signals<'a>, Option<&'a Signals<'a>>);

impl DistanceRequest {
    /// Refuses options that have no meaning, alone or together.
    pub fn validate(&self) -> Result<()> {
        self.options.validate()?;
        if self.nearest == Some(0) {
            return Err(Error::Input("the number of neighbours must be 1 or more".into()));
        }
        if self.plot.is_some() && self.lists_neighbours() {
            let other =
                if self.options.path { self.caller.switch("path") } else { self.name_nearest() };
            let plot = self.caller.option("plot");
            return Err(Error::Input(format!(
                "{plot} draws the matrix, and cannot be used with {other}"
            )));
        }
        let shard = Some(self.options.shard).filter(|&shard| shard != Shard::WHOLE);
        super::validate_plot(self.caller, self.plot.as_deref(), shard)
    }

    /// A single pair's path is given as that of its one neighbour.
    pub fn lists_neighbours(&self) -> bool {
        self.nearest.is_some() || self.options.path
    }

    fn name_nearest(&self) -> String {
        match self.caller {
            Caller::Command => "--nearest".into(),
            Caller::Python => "sdtw.nearest".into(),
        }
    }

    /// Computes the matrix, and draws any heat map. Of the labels, the queries are A's.
    pub fn matrix(
        &self,
        engine: &Engine,
        batches: Batches,
        labels: &Labels,
        progress: Progress,
    ) -> Result<Matrix> {
        // Opened first, so that a bad path does not cost the whole matrix.
        let plot_output =
            self.plot.as_deref().map(|path| Output::create(Some(path))).transpose()?;
        let (nearest, shard) = (self.name_nearest(), self.caller.option("shard"));
        let advice = format!("{nearest} needs no matrix, and {shard} only a part of it");
        let matrix = distance_advising(engine, batches, &self.options, &advice, progress)?;
        if let Some(mut output) = plot_output {
            let svg = HeatMap { matrix: &matrix, labels }.to_svg()?;
            output.write(|out| out.write_all(svg.as_bytes()))?;
            output.finish()?;
        }
        Ok(matrix)
    }

    pub fn neighbours(
        &self,
        engine: &Engine,
        (a, b): Batches,
        on_note: &mut dyn FnMut(String),
        progress: Progress,
    ) -> Result<Neighbours> {
        let others = b.map_or(a.count() - 1, Signals::count);
        if self.nearest.is_none() && (a.count(), b.map(Signals::count)) != (1, Some(1)) {
            return Err(Error::Input(format!(
                "{} needs one signal in A and one in B, but A has {} and B {}; {} gives the path \
                 to each neighbour",
                self.caller.switch("path"),
                a.count(),
                b.map_or("is not given".into(), |b| b.count().to_string()),
                self.name_nearest()
            )));
        }
        let k = self.nearest.unwrap_or(1);
        if k > others {
            on_note(format!("each signal has only {others} to be compared with, not {k}"));
        }
        Ok(Neighbours {
            found: nearest(engine, a, b, k, &self.options, progress)?,
            shard: self.options.shard,
            queries: self.options.shard.range(a.count()),
            has_paths: self.options.path,
        })
    }
}
