//! The host side of `hip/matmul.hip`. The matrices travel through pinned host memory.

use super::Shape;
use super::tiling::{Tiling, add_planes_kernel};
use crate::gpu::{Gpu, Launch};
use crate::memory;
use crate::timing::{Runs, Timing, measure};
use crate::{Engine, Result};

/// The block size of `matmul_add_planes`.
const ADDING_THREADS: usize = 64;

pub fn ensure_fits(gpu: &Gpu, shape: Shape) -> Result<()> {
    let (needed, info) = (shape.bytes(), gpu.info());
    if needed <= info.memory as u128 {
        return Ok(());
    }
    let (needed, present) = (needed as f64 / 1e9, info.memory as f64 / 1e9);
    Err(shape.too_large(format_args!(
        "it needs {needed:.1} GB of device memory, and {} has {present:.1} GB",
        info.name
    )))
}

pub fn multiply(
    engine: &Engine,
    gpu: &Gpu,
    tiling: Tiling,
    a: &[f32],
    b: &[f32],
    runs: Runs,
) -> Result<(Vec<f32>, Timing)> {
    let (shape, slices) = (tiling.shape, tiling.slices());
    let size = shape.m * shape.n;
    ensure_fits(gpu, shape)?;
    memory::ensure_available(shape.bytes() + (size * size_of::<f32>()) as u128)
        .map_err(|cause| shape.too_large(cause))?;
    let (mut device_a, mut device_b) = (gpu.allocate(a.len())?, gpu.allocate(b.len())?);
    let device_c = gpu.allocate::<f32>(size)?;
    let planes = match slices {
        1 => None,
        _ => Some((gpu.allocate::<f32>(slices * size)?, gpu.function(&add_planes_kernel())?)),
    };
    let product = gpu.function(&tiling.kernel())?;
    let (mut host_a, mut host_b) = (gpu.pinned(a.len())?, gpu.pinned(b.len())?);
    let mut host_c = gpu.pinned(size)?;
    host_a.copy_from_slice(a);
    host_b.copy_from_slice(b);

    let [m, n, k, slice] = [shape.m, shape.n, shape.k, tiling.slice].map(|size| size as u32);
    let ((), timing) = measure(engine, runs, |stopwatch| {
        device_a.write(0, &host_a)?;
        device_b.write(0, &host_b)?;
        stopwatch.kernel(|| {
            let output = planes.as_ref().map_or(&device_c, |(planes, _)| planes);
            // SAFETY: the arguments match `matmul`, and `output` has a plane for each slice.
            unsafe {
                product.launch(tiling.launch(), &[&device_a, &device_b, output, &m, &n, &k, &slice])
            }?;
            let Some((planes, add)) = &planes else { return Ok(()) };
            let launch = Launch::line(size.div_ceil(ADDING_THREADS), ADDING_THREADS);
            // SAFETY: the arguments match `matmul_add_planes`; only small products are sliced.
            unsafe { add.launch(launch, &[planes, &device_c, &(size as u32), &(slices as u32)]) }
        })?;
        device_c.read(0, &mut host_c)
    })?;
    let mut c = shape.zeros(size)?;
    c.copy_from_slice(&host_c);
    Ok((c, timing))
}
