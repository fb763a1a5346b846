//! `devices`.

use pyo3::prelude::*;

use super::{Placement, work};
use crate::report::devices::GpuBackend;
use crate::{Backend, request};

/// The fields of `sdtw.Device`, as a dict.
#[derive(IntoPyObject, Default)]
pub struct Row {
    backend: &'static str,
    device: Option<usize>,
    name: Option<String>,
    problem: Option<String>,
}

#[pyfunction]
pub fn devices(py: Python) -> PyResult<Vec<Row>> {
    let cpu = Placement::CPU.open(py, None)?;
    let mut rows = Vec::new();
    for GpuBackend { vendor, found } in py.detach(|| work::guard(|| Ok(request::gpu_backends())))? {
        let backend = vendor.backend_name();
        match found {
            Ok((_, devices)) => rows.extend(devices.into_iter().zip(0..).map(|(it, index)| Row {
                backend,
                device: Some(index),
                name: it.info.map(|info| info.name),
                problem: it.compiler.err().map(|why| why.to_string()),
            })),
            Err(why) => {
                rows.push(Row { backend, problem: Some(why.to_string()), ..Row::default() })
            }
        }
    }
    rows.push(Row {
        backend: Backend::Cpu.name(),
        name: Some(cpu.device_name()),
        ..Row::default()
    });
    Ok(rows)
}
