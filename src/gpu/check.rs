//! Tries the driver's own promises on a device, for `sdtw diagnose`.

use std::thread;

use super::{Gpu, Kernel, Launch};
use crate::Result;

/// The first promise that `gpu` breaks.
pub(crate) fn first_fault(gpu: &Gpu) -> Result<Option<&'static str>> {
    let promises = [
        (keeps_to_ranges(gpu)?, "a copy or a fill went outside its range, or took no time"),
        (serves_any_thread(gpu)?, "another thread read other values from a buffer"),
        (refuses_large_launches(gpu)?, "too large a block or grid was launched"),
        (survives_large_allocations(gpu)?, "too large an allocation was not refused cleanly"),
    ];
    Ok(promises.into_iter().find(|(is_kept, _)| !is_kept).map(|(_, fault)| fault))
}

fn keeps_to_ranges(gpu: &Gpu) -> Result<bool> {
    let mut buffer = gpu.upload(&[1u32, 2, 3, 4, 5, 6])?;
    buffer.fill(1, 2, u32::MAX)?;
    buffer.write(4, &[9])?;
    let mut copy = gpu.upload(&[0; 6])?;
    let seconds = gpu.time(|| copy.copy_from(&buffer, 5))?;
    let mut pinned = gpu.pinned(5)?;
    copy.read(1, &mut pinned)?;
    Ok(*pinned == [u32::MAX, u32::MAX, 4, 9, 0] && seconds > 0.0)
}

fn serves_any_thread(gpu: &Gpu) -> Result<bool> {
    let buffer = gpu.upload(&[7u64, 8])?;
    let read = thread::spawn(move || buffer.to_vec(2)).join();
    Ok(read.ok().transpose()?.is_some_and(|values| values == [7, 8]))
}

fn refuses_large_launches(gpu: &Gpu) -> Result<bool> {
    let function = gpu.function(&Kernel::probe())?;
    Ok([([1, 1, 1], 1025), ([1 << 31, 1, 1], 32)].into_iter().all(|(blocks, threads)| {
        // SAFETY: the kernel has no parameters and touches no memory.
        unsafe { function.launch(Launch { blocks, threads }, &[]) }.is_err()
    }))
}

fn survives_large_allocations(gpu: &Gpu) -> Result<bool> {
    let is_refused = gpu.allocate::<u8>(gpu.info().memory * 64).is_err();
    Ok(is_refused && gpu.upload(&[3u8])?.to_vec(1)? == [3])
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs a GPU"]
    fn the_driver_keeps_its_promises() {
        assert_eq!(super::first_fault(crate::Engine::first_gpu().gpu().unwrap()).unwrap(), None);
    }
}
