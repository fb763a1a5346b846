//! `Mapper`.

use std::path::PathBuf;

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::{Keywords, Placement, warn, work};
use crate::io::refuse_to_overwrite;
use crate::nanopore::{
    self, Call, Decision, Genome, MapOptions, Model, Move, Place, Pore, Read, Reference,
};
use crate::report::Caller;
use crate::report::notes::skipped_contigs;
use crate::request::coverage::CoverageFiles;
use crate::request::validate_plot;
use crate::{Engine, Error};

/// Counts as long work, which Ctrl-C can stop.
const LONG_SECONDS: f64 = 1.0;

/// A read as `_mapper.py` hands it over. What is not known is `None`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Signal<'py> {
    id: String,
    samples: PyReadonlyArray1<'py, i16>,
    calibration: Option<(f32, f32)>,
    sampling_rate: Option<f32>,
}

/// The fields of `sdtw.Place`, as a dict.
#[derive(IntoPyObject)]
pub struct PlaceFields<'py> {
    contig: String,
    strand: &'static str,
    start: usize,
    end: usize,
    sample_start: usize,
    sample_end: usize,
    quality: u8,
    base_samples: Option<Bound<'py, PyArray2<i64>>>,
}

impl<'py> PlaceFields<'py> {
    fn new(py: Python<'py>, place: &Place) -> PyResult<Self> {
        let (mut bounds, mut sample) = (Vec::new(), place.samples.start as i64);
        for step in &place.moves {
            match *step {
                Move::Base(samples) => {
                    bounds.extend([sample, sample + samples as i64]);
                    sample += samples as i64;
                }
                Move::SkipBases(bases) => bounds.resize(bounds.len() + 2 * bases, sample),
                Move::SkipSamples(samples) => sample += samples as i64,
            }
        }
        let bases = bounds.len() / 2;
        Ok(Self {
            contig: place.contig.name.clone(),
            strand: place.strand.symbol(),
            start: place.bases.start,
            end: place.bases.end,
            sample_start: place.samples.start,
            sample_end: place.samples.end,
            quality: place.quality,
            base_samples: (bases > 0)
                .then(|| PyArray1::from_vec(py, bounds).reshape([bases, 2]))
                .transpose()?,
        })
    }
}

/// The fields of `sdtw.Call`, as a dict.
#[derive(IntoPyObject)]
pub struct CallFields<'py> {
    decision: String,
    place: Option<PlaceFields<'py>>,
    supplementary: Vec<PlaceFields<'py>>,
    secondary: Vec<PlaceFields<'py>>,
    evalue: Option<f64>,
    paf: String,
}

impl<'py> CallFields<'py> {
    fn new(py: Python<'py>, decision: Decision, call: &Call) -> PyResult<Self> {
        let fields = |place| PlaceFields::new(py, place);
        Ok(Self {
            decision: decision.to_string(),
            place: call.place.as_ref().map(fields).transpose()?,
            supplementary: call.supplementary.iter().map(fields).collect::<PyResult<_>>()?,
            secondary: call.secondary.iter().map(fields).collect::<PyResult<_>>()?,
            evalue: call.evidence.map(|evidence| evidence.evalue),
            paf: call.to_string(),
        })
    }
}

#[pyclass(frozen, module = "sdtw._native")]
pub struct Mapper {
    mapper: nanopore::Mapper<'static>,
    engine: Engine,
    /// The FASTA file and any model.
    inputs: Vec<PathBuf>,
}

fn options(keywords: &Keywords, pore: Pore) -> PyResult<MapOptions> {
    let mut options = MapOptions::new(pore);
    options.max_evalue = keywords.get("max_evalue")?;
    options.query_events = keywords.count("query_events")?;
    options.secondary = keywords.count("secondary")?.unwrap_or(0);
    options.align = keywords.switch("align")?;
    let events = &mut options.events;
    events.window = keywords.count("event_window")?.unwrap_or(events.window);
    events.threshold = keywords.get::<Option<_>>("event_threshold")?.unwrap_or(events.threshold);
    events.merge = keywords.get::<Option<_>>("event_merge")?.unwrap_or(events.merge);
    options.validate()?;
    Ok(options)
}

impl Mapper {
    fn read(&self, signal: &Signal) -> PyResult<Read> {
        let sampling_rate =
            signal.sampling_rate.unwrap_or(self.mapper.reference().pore().sampling_rate());
        let (offset, scale) = signal.calibration.unwrap_or((f32::NAN, f32::NAN));
        Ok(Read {
            id: signal.id.clone(),
            samples: signal.samples.to_vec()?,
            offset,
            scale,
            sampling_rate,
        })
    }
}

#[pymethods]
impl Mapper {
    #[new]
    fn new(py: Python, keywords: Keywords) -> PyResult<Self> {
        let pore: Pore = keywords.get::<String>("pore")?.parse()?;
        let options = options(&keywords, pore)?;
        let (fasta, model): (PathBuf, Option<PathBuf>) =
            (keywords.get("fasta")?, keywords.get("model")?);
        let engine = Placement::new(&keywords)?.open(py, None)?;
        let mapper = work::run(py, &engine, 0, LONG_SECONDS, |_| {
            let model = model.as_deref().map_or_else(|| Ok(Model::built_in(pore)), Model::read)?;
            let reference = Reference::new(Genome::read(&fasta)?, &model, pore);
            let reference = reference.map_err(|cause| Error::in_file(&fasta, cause))?;
            nanopore::Mapper::new(&engine, reference, options)
        })?;
        warn(py, Vec::from_iter(skipped_contigs(mapper.reference())))?;
        Ok(Self { mapper, engine, inputs: [fasta].into_iter().chain(model).collect() })
    }

    fn contigs(&self) -> Vec<(&str, usize)> {
        self.mapper
            .reference()
            .contigs()
            .iter()
            .map(|contig| (&*contig.name, contig.length))
            .collect()
    }

    fn warm_up(&self, py: Python, reads: usize) -> PyResult<()> {
        work::run(py, &self.engine, 0, LONG_SECONDS, |_| self.mapper.warm_up(reads))
    }

    fn map<'py>(
        &self,
        py: Python<'py>,
        reads: Vec<Signal>,
        keywords: Keywords,
    ) -> PyResult<Vec<CallFields<'py>>> {
        let (summary, plot): (Option<PathBuf>, Option<PathBuf>) =
            (keywords.get("summary")?, keywords.get("plot")?);
        validate_plot(Caller::Python, plot.as_deref(), None)?;
        summary
            .iter()
            .chain(&plot)
            .try_for_each(|path| refuse_to_overwrite(Some(path), &self.inputs))?;
        let mut coverage = CoverageFiles::create(
            self.mapper.reference().contigs(),
            summary.as_deref(),
            plot.as_deref(),
        )?;
        let mut calls = Vec::with_capacity(reads.len());
        // A batch at a time, so that Ctrl-C is heard and few samples are copied at once.
        for signals in reads.chunks(self.mapper.batch_reads()) {
            let mut batch: Vec<Read> =
                signals.iter().map(|signal| self.read(signal)).collect::<PyResult<_>>()?;
            let are_known: Vec<bool> =
                signals.iter().map(|signal| signal.calibration.is_some()).collect();
            calls.extend(work::run(py, &self.engine, 0, LONG_SECONDS, |_| {
                batch
                    .iter_mut()
                    .zip(are_known)
                    .filter(|(_, is_known)| !is_known)
                    .for_each(|(read, _)| read.estimate_calibration());
                self.mapper.map(batch)
            })?);
            py.check_signals()?;
        }
        calls.iter().for_each(|call| coverage.add(call));
        coverage.finish()?;
        let decision = |call: &Call| match (&call.place, call.evidence) {
            (Some(_), _) => Decision::Placed,
            (None, Some(_)) => Decision::Foreign,
            (None, None) => Decision::Wait,
        };
        calls.iter().map(|call| CallFields::new(py, decision(call), call)).collect()
    }

    fn decide<'py>(&self, py: Python<'py>, reads: Vec<Signal>) -> PyResult<Vec<CallFields<'py>>> {
        let reads = reads.iter().map(|signal| self.read(signal)).collect::<PyResult<_>>()?;
        let answers = work::run(py, &self.engine, 0, LONG_SECONDS, |_| self.mapper.decide(reads))?;
        answers.iter().map(|(decision, call)| CallFields::new(py, *decision, call)).collect()
    }
}
