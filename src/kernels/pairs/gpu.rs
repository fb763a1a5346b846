//! The host side of hip/pairs.hip, and what it shares with hip/windows.hip.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::Comparison;
use super::table::{Panel, Table};
use crate::gpu::{Buffer, Function, Gpu, Kernel, Launch};
use crate::{Result, memory};

/// As in hip/pairs.h.
pub const LOW_STRIP: usize = 8;
/// Enough waves to hide each other's waits. Those that do not fit a compute unit find no task left.
const WAVES_PER_UNIT: usize = 16;
/// Up to this many channels, a strip's samples stay in registers.
const MOST_IN_REGISTERS: usize = 16;

/// The panels that are on the device at one time.
pub const QUEUES: usize = 2;

pub type Quad = [f32; 4];

/// The specialisation of a kernel that is built on hip/pairs.h.
pub fn specialise(kernel: Kernel, comparison: Comparison) -> Kernel {
    kernel
        .define("COST", comparison.rule().cost as u8)
        .define("PENALIZED", comparison.rule().is_penalized())
        .define(
            "CHANNELS",
            if comparison.channels <= MOST_IN_REGISTERS { comparison.channels } else { 0 },
        )
        .define("BANDED", comparison.band.is_some())
}

pub fn kernel(comparison: Comparison) -> Kernel {
    specialise(Kernel::new("pairs.hip", "pair_costs"), comparison)
}

/// How many waves to launch for `tasks`, if each lane needs `quads` of device memory to itself.
pub fn wave_count(gpu: &Gpu, tasks: usize, quads: usize) -> usize {
    let info = gpu.info();
    let room = info.memory / 8 / (quads * info.target.wave * size_of::<Quad>());
    (info.compute_units * WAVES_PER_UNIT).min(tasks).min(room).max(1)
}

/// Appends a shared signal as `[column / 4][channel]`.
pub fn push_shared(quads: &mut Vec<Quad>, signal: &[f32], channels: usize) {
    let (whole, rest) = if channels == 1 { signal.as_chunks() } else { (&[][..], signal) };
    quads.extend_from_slice(whole);
    for frames in rest.chunks(4 * channels) {
        let value = |index: usize| frames.get(index).copied().unwrap_or(0.0);
        quads.extend((0..channels).map(|at| [0, 1, 2, 3].map(|j| value(j * channels + at))));
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Signal {
    first: u64,
    length: i32,
    band: i32,
}

impl Signal {
    fn new(table: &Table, first: usize, length: usize) -> Self {
        let band = table.comparison.radius(length) as i32;
        Self { first: first as u64, length: length as i32, band }
    }
}

fn lay_out_shared(table: &Table) -> (Vec<Signal>, Vec<Quad>) {
    let (mut signals, mut quads) = (Vec::new(), Vec::new());
    for (index, signal) in table.shared.signals.iter().enumerate() {
        signals.push(Signal::new(table, quads.len(), table.shared.length(index)));
        push_shared(&mut quads, signal, table.comparison.channels);
    }
    (signals, quads)
}

/// Each group's samples lie as `[row][channel][lane]`, with infinite ones in front of short signals.
fn lay_out_lanes(table: &Table) -> Result<(Vec<Signal>, Vec<f32>)> {
    let (width, mut lanes, mut groups, mut total) = (table.width, Vec::new(), Vec::new(), 0);
    for group in 0..table.group_count() {
        if table.is_too_ragged_for_a_gpu(group) {
            lanes.resize(lanes.len() + width, Signal::new(table, 0, 0));
            continue;
        }
        // Idle lanes take the last signal's length, so that they widen no band.
        let members = table.members(group);
        let length = |lane: usize| table.lanes.length((members.start + lane).min(members.end - 1));
        lanes.extend((0..width).map(|lane| Signal::new(table, total, length(lane))));
        let size = length(0).next_multiple_of(LOW_STRIP) * table.comparison.channels * width;
        groups.push((members, size));
        total += size;
    }
    let mut samples: Vec<f32> = memory::zeros(total as u128)?;
    let mut rest = &mut samples[..];
    let take = |(members, size)| (members, rest.split_off_mut(..size).expect("all have room"));
    Vec::from_iter(groups.into_iter().map(take)).into_par_iter().for_each(|(members, own)| {
        own.fill(f32::INFINITY);
        for (lane, signal) in table.lanes.signals[members].iter().enumerate() {
            let rows = own.rchunks_exact_mut(width);
            rows.zip(signal.iter().rev()).for_each(|(row, &value)| row[lane] = value);
        }
    });
    Ok((lanes, samples))
}

/// Both batches of a [`Table`] on the device.
pub struct GpuTable<'a> {
    table: &'a Table<'a>,
    shared: Buffer<Signal>,
    shared_samples: Buffer<Quad>,
    lanes: Buffer<Signal>,
    lane_samples: Buffer<f32>,
    /// Panels take turns in these. One's tail and its copy to the host then overlap the next one.
    queues: Vec<Queue>,
}

/// What one panel needs while it is on the device.
struct Queue {
    gpu: Gpu,
    function: Function,
    costs: Buffer<f32>,
    edges: Buffer<Quad>,
    taken: Buffer<u32>,
}

impl<'a> GpuTable<'a> {
    pub fn new(gpu: &Gpu, table: &'a Table<'a>, panels: &[Panel]) -> Result<Self> {
        // Sized once, since allocating waits for the whole device.
        let costs = panels.iter().map(|panel| table.size(panel)).max().unwrap_or(0);
        let edges = panels
            .iter()
            .map(|panel| shape(gpu, table, panel))
            .map(|(waves, quads)| waves * quads * table.width);
        let edges = edges.max().unwrap_or(0);
        let queue = |index: usize| {
            let gpu = if index == 0 { gpu.clone() } else { gpu.beside()? };
            Ok(Queue {
                function: gpu.function(&kernel(table.comparison))?,
                costs: gpu.allocate(costs)?,
                edges: gpu.allocate(edges)?,
                taken: gpu.allocate(1)?,
                gpu,
            })
        };
        // Side by side, as the device is idle until all three are ready.
        let (queues, ((shared, quads), lanes)) = rayon::join(
            || (0..panels.len().min(QUEUES)).map(queue).collect::<Result<_>>(),
            || rayon::join(|| lay_out_shared(table), || lay_out_lanes(table)),
        );
        let (lanes, samples) = lanes?;
        Ok(Self {
            table,
            queues: queues?,
            shared: gpu.upload(&shared)?,
            shared_samples: gpu.upload(&quads)?,
            lanes: gpu.upload(&lanes)?,
            lane_samples: gpu.upload(&samples)?,
        })
    }

    /// Starts on panel number `index`, and does not wait for it.
    pub fn launch(&mut self, index: usize, panel: &Panel) -> Result<()> {
        let Table { width, comparison, is_triangular, .. } = *self.table;
        let (first_lane, first_shared) = (panel.groups.start * width, panel.shared.start);
        let queue = &mut self.queues[index % QUEUES];
        let (waves, edge_quads) = shape(&queue.gpu, self.table, panel);
        queue.taken.fill(0, 1, 0)?;
        // SAFETY: `costs` holds any panel, `new` laid the samples out as the descriptions say, and
        // each wave's edge holds the panel's first shared signal, which is its longest.
        unsafe {
            queue.function.launch(
                Launch::line(waves, width),
                &[
                    &queue.costs,
                    &self.shared.address(first_shared),
                    &self.shared_samples,
                    &(panel.shared.len() as u32),
                    &self.lanes.address(first_lane),
                    &self.lane_samples,
                    &(panel.groups.len() as u32),
                    &((self.table.first_partner(first_shared) - first_lane) as u32),
                    &u32::from(is_triangular),
                    &(comparison.channels as u32),
                    &comparison.penalty,
                    &queue.edges,
                    &(edge_quads as u64),
                    &queue.taken,
                ],
            )
        }
    }

    /// Waits for panel number `index`, whose queue is then free.
    pub fn read(&self, index: usize, costs: &mut [f32]) -> Result<()> {
        self.queues[index % QUEUES].costs.read(0, costs)
    }
}

impl Drop for GpuTable<'_> {
    /// After a cancellation, another queue may still be reading the samples.
    fn drop(&mut self) {
        self.queues.iter().for_each(|queue| drop(queue.gpu.synchronize()));
    }
}

/// The waves for a panel, and the quads in each lane's edge.
fn shape(gpu: &Gpu, table: &Table, panel: &Panel) -> (usize, usize) {
    let quads = table.shared.length(panel.shared.start).div_ceil(4);
    (wave_count(gpu, panel.groups.len() * panel.shared.len(), quads), quads)
}
