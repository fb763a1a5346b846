//! The host side of `hip/l2_cache.hip`.

use rayon::prelude::*;

use super::{Row, scalar};
use crate::gpu::{Buffer, Gpu, Kernel, Launch};
use crate::timing::{Runs, Timing, measure};
use crate::{Engine, Result};

const THREADS: usize = 256;
/// The values that come back at a time to be checked.
const CHECKED_AT_ONCE: usize = 1 << 23;

fn kernel(entry: &'static str) -> Kernel {
    Kernel::new("l2_cache.hip", entry).define("THREADS", THREADS)
}

pub fn kernels() -> Vec<Kernel> {
    ["l2_fill", "l2_sweep"].map(kernel).into()
}

fn over_quads(quads: u32) -> Launch {
    Launch::line((quads as usize).div_ceil(THREADS), THREADS)
}

/// Holds a persisting window open, and puts the device back as it was even after a failure.
struct Window<'a> {
    gpu: &'a Gpu,
    buffer: &'a Buffer<f32>,
    earlier_set_aside: Option<usize>,
}

impl<'a> Window<'a> {
    /// `None` on a device that has no such window.
    fn open(gpu: &'a Gpu, buffer: &'a Buffer<f32>, hot: usize) -> Result<Option<Self>> {
        let info = gpu.info();
        if info.max_persisting_l2 == 0 || info.max_persisting_window == 0 {
            return Ok(None);
        }
        let bytes = hot * size_of::<f32>();
        let earlier = gpu.set_persisting_l2(bytes.min(info.max_persisting_l2))?;
        let window = Self { gpu, buffer, earlier_set_aside: Some(earlier) };
        gpu.set_persisting_window(
            buffer,
            bytes.min(info.max_persisting_window) / size_of::<f32>(),
        )?;
        Ok(Some(window))
    }

    /// Gives the bytes that the driver really had set aside, which it may have rounded.
    fn close(&mut self) -> Result<usize> {
        let Some(earlier) = self.earlier_set_aside.take() else { return Ok(0) };
        let closed = self.gpu.set_persisting_window(self.buffer, 0);
        closed.and(self.gpu.set_persisting_l2(earlier))
    }
}

impl Drop for Window<'_> {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

/// Times sweeps of `buffer`, whose first `hot` values are hot, without and with a window. Both
/// lengths are multiples of 4. The inner error is the first wrong value that the sweeps left.
pub fn measure_row(
    engine: &Engine,
    gpu: &Gpu,
    buffer: &Buffer<f32>,
    hot: usize,
    runs: Runs,
) -> Result<Result<Row, String>> {
    let (fill, sweep) = (gpu.function(&kernel("l2_fill"))?, gpu.function(&kernel("l2_sweep"))?);
    let (quads, hot_quads) = ((buffer.capacity() / 4) as u32, (hot / 4) as u32);
    let streaming_quads = quads - hot_quads;
    // SAFETY: the arguments match `l2_fill`, and the buffer has that many quads.
    unsafe { fill.launch(over_quads(quads), &[buffer, &quads]) }?;
    let time_sweeps = || -> Result<Timing> {
        // SAFETY: the arguments match `l2_sweep`, and the two parts make up the buffer.
        let launch = || unsafe {
            sweep.launch(over_quads(streaming_quads), &[buffer, &hot_quads, &streaming_quads])
        };
        Ok(measure(engine, runs, |stopwatch| stopwatch.kernel(launch))?.1)
    };

    let baseline = time_sweeps()?;
    let (persisting, set_aside) = match Window::open(gpu, buffer, hot)? {
        Some(mut window) => (Some(time_sweeps()?), window.close()?),
        None => (None, 0),
    };
    let sweeps = baseline.runs + persisting.map_or(0, |timing| timing.runs);
    let wrong = first_wrong_value(engine, gpu, buffer, hot, sweeps as u32)?;
    Ok(wrong.map_or(Ok(Row { baseline, persisting, set_aside }), Err))
}

fn first_wrong_value(
    engine: &Engine,
    gpu: &Gpu,
    buffer: &Buffer<f32>,
    hot: usize,
    sweeps: u32,
) -> Result<Option<String>> {
    let mut staging = gpu.pinned::<f32>(CHECKED_AT_ONCE.min(buffer.capacity()))?;
    for start in (0..buffer.capacity()).step_by(CHECKED_AT_ONCE) {
        let values = &mut staging[..CHECKED_AT_ONCE.min(buffer.capacity() - start)];
        buffer.read(start, values)?;
        let expected = |offset| scalar::value(start + offset, hot, sweeps);
        let is_wrong = |&(offset, value): &(usize, &f32)| *value != expected(offset);
        let found = engine.install(|| values.par_iter().enumerate().find_first(is_wrong));
        if let Some((offset, value)) = found {
            let (index, expected) = (start + offset, expected(offset));
            return Ok(Some(format!(
                "with {hot} hot values and {sweeps} sweeps, value {index} is {value}, not {expected}"
            )));
        }
    }
    Ok(None)
}
