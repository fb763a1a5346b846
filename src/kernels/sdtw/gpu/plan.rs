//! Chooses rows per lane and pieces of the reference, by a small model of the kernel's time.
//!
//! Time is counted in cells of one lane. A wave takes as long whether or not its lanes are full,
//! and the waves of a launch share the device's SIMD units evenly.

use std::collections::BTreeMap;

use super::COLUMNS;
use super::layout::{Fitter, Layout};
use crate::gpu::{DeviceInfo, Target, Vendor};
use crate::kernels::sdtw::{Plan, settling_columns};

/// SIMD units in an AMD compute unit or work-group processor; schedulers in an NVIDIA one.
const SIMDS_PER_UNIT: usize = 4;
/// What a step costs beyond its cells, in rows, and what more a wave loses with no other to
/// hide its latency. Both fitted on an H200.
const STEP_OVERHEAD: f64 = 2.5;
const LONE_WAVE_OVERHEAD: f64 = 4.5;
/// Likewise, for a step whose samples are not in the cache.
const MISS_OVERHEAD: f64 = 6.0;
/// The share of time that waves lose when they wait for one another.
const LINK_OVERHEAD: f64 = 0.1;
/// A launch with its copies takes about 50 µs.
const LAUNCH_OVERHEAD: f64 = 25_000.0;
/// Bounds a launch to a fraction of a second, for progress and for displays' watchdogs.
const CELLS_PER_UNIT_AND_LAUNCH: usize = 10_000_000_000;
/// The host takes about 25 ns to describe a job.
const JOB_OVERHEAD: f64 = 12.0;
/// This many queries stand for a batch.
const SAMPLE: usize = 256;

/// The rows per lane that sweeps are compiled for. Close steps leave few lanes idle; AMD stops
/// where a second wave still has registers.
pub fn sweep_rows(target: &Target) -> &'static [usize] {
    match target.vendor {
        Vendor::Amd => &[2, 5, 8, 16, 20, 25, 32],
        Vendor::Nvidia => &[2, 5, 8, 16, 20, 25, 32, 48, 63],
    }
}

/// Likewise for traces, whose cells take twice the registers.
pub const TRACE_ROWS: &[usize] = &[2, 5, 8, 16];

/// Plans `queries` over `columns` columns, at most `max_slab` at a time.
pub fn plan(
    device: &DeviceInfo,
    queries: &[u32],
    length: impl Fn(u32) -> usize,
    columns: usize,
    max_slab: usize,
) -> Vec<Plan> {
    let choices = sweep_rows(&device.target);
    let best_split = |group: &Group| group.best_split(device, columns, max_slab);
    let preferred = fastest(
        choices,
        queries.len(),
        |index| length(queries[index]),
        |group| best_split(group).time,
    );
    let plan = |(rows, queries): (usize, Vec<u32>)| {
        let lengths = sample(queries.len(), |index| length(queries[index]));
        let Split { slab, pieces, .. } = best_split(&Group { rows, count: queries.len(), lengths });
        Plan { queries, slab, pieces, rows }
    };
    by_rows(queries, &length, preferred, choices).into_iter().map(plan).collect()
}

/// The rows per lane with which one launch of `count` jobs ends soonest.
pub fn rows_for_launch(
    device: &DeviceInfo,
    choices: &[usize],
    count: usize,
    length: impl Fn(usize) -> usize,
    columns: usize,
) -> usize {
    fastest(choices, count, length, |group| {
        group.launch_time(device, group.footprint(device, columns), 1, columns)
    })
}

/// The items for each number of rows per lane.
fn by_rows<T: Copy>(
    items: &[T],
    length: impl Fn(T) -> usize,
    preferred: usize,
    choices: &[usize],
) -> BTreeMap<usize, Vec<T>> {
    let (mut groups, mut fitter) =
        (BTreeMap::<usize, Vec<T>>::new(), Fitter::new(choices, preferred));
    for &item in items {
        groups.entry(choices[fitter.fit(length(item)).choice]).or_default().push(item);
    }
    groups
}

fn sample(count: usize, length: impl Fn(usize) -> usize) -> Vec<usize> {
    (0..count).step_by(count.div_ceil(SAMPLE)).map(length).collect()
}

fn fastest(
    choices: &[usize],
    count: usize,
    length: impl Fn(usize) -> usize,
    time: impl Fn(&Group) -> f64,
) -> usize {
    let sample = sample(count, length);
    let total_time = |preferred: usize| -> f64 {
        let group = |(rows, lengths): (usize, Vec<usize>)| Group {
            rows,
            count: (lengths.len() * count).div_ceil(sample.len()),
            lengths,
        };
        by_rows(&sample, |length| length, preferred, choices)
            .into_iter()
            .map(|entry| time(&group(entry)))
            .sum()
    };
    let timed = choices.iter().map(|&rows| (total_time(rows), rows));
    timed.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(choices[0], |(_, rows)| rows)
}

/// Queries that share a kernel.
struct Group {
    rows: usize,
    count: usize,
    /// Of a sample of them.
    lengths: Vec<usize>,
}

/// What one query takes, on average.
#[derive(Clone, Copy)]
struct Footprint {
    waves: f64,
    edges: f64,
}

struct Split {
    slab: usize,
    pieces: usize,
    time: f64,
}

impl Group {
    fn longest(&self) -> usize {
        self.lengths.iter().copied().max().unwrap_or(1)
    }

    fn footprint(&self, device: &DeviceInfo, columns: usize) -> Footprint {
        let mut layout = Layout::new(device.target.wave);
        let sample = self.lengths.iter().cycle().take(SAMPLE);
        let linked = sample
            .filter(|length| layout.place(length.div_ceil(self.rows), columns).is_linked)
            .count();
        Footprint {
            waves: layout.waves() as f64 / SAMPLE as f64,
            edges: linked as f64 / SAMPLE as f64,
        }
    }

    fn launch_time(
        &self,
        device: &DeviceInfo,
        footprint: Footprint,
        pieces: usize,
        columns: usize,
    ) -> f64 {
        let waves = footprint.waves * (self.count * pieces) as f64;
        let per_simd = (waves / (device.compute_units * SIMDS_PER_UNIT) as f64).ceil();
        let lanes = self.longest().div_ceil(self.rows);
        // Without LOADS_AHEAD (hip/sdtw.hip), it takes a wave's lanes to keep the cache warm.
        let misses = if self.rows > 48 { 1.0 - (lanes as f64 / 32.0).min(1.0) } else { 0.0 };
        let busy = per_simd * (self.rows as f64 + STEP_OVERHEAD + misses * MISS_OVERHEAD)
            + LONE_WAVE_OVERHEAD / per_simd.powi(2);
        let per_column = busy * (1.0 + LINK_OVERHEAD * (2.0 * footprint.edges).min(1.0));
        // Each lane starts a step after the one before, and each wave some more.
        let ramp = (lanes + (lanes - 1) / device.target.wave * super::STEPS_PER_SIGNAL) * COLUMNS;
        per_column * (columns + ramp) as f64
            + LAUNCH_OVERHEAD
            + JOB_OVERHEAD * (self.count * pieces) as f64
    }

    fn best_split(&self, device: &DeviceInfo, columns: usize, max_slab: usize) -> Split {
        let footprint = self.footprint(device, columns);
        let samples = self.lengths.iter().sum::<usize>() * self.count / self.lengths.len();
        let edge_room = (device.memory / 8).min(1 << 31) / size_of::<f32>();
        let slab = (CELLS_PER_UNIT_AND_LAUNCH * device.compute_units / samples)
            .min((edge_room as f64 / (footprint.edges * self.count as f64)) as usize)
            .min(max_slab);
        let slabs = columns.div_ceil(slab.max(1));
        let slab = columns.div_ceil(slabs);

        let (waves, settling) =
            (footprint.waves * self.count as f64, settling_columns(self.longest()));
        let split = |pieces: usize| {
            let time = |pieces, columns| self.launch_time(device, footprint, pieces, columns);
            // The head of each piece is a launch of its own, and all but the first run again.
            let time = match pieces {
                1 => time(1, slab),
                _ => {
                    time(pieces, settling)
                        + time(pieces, slab / pieces - settling)
                        + time(pieces - 1, settling)
                }
            };
            Split { slab, pieces, time: time * slabs as f64 }
        };
        let simds = device.compute_units * SIMDS_PER_UNIT;
        let filling = |per_simd: usize| ((per_simd * simds) as f64 / waves) as usize;
        let candidates = (0..=8).map(|per_simd| filling(per_simd).min(slab / settling).max(1));
        candidates
            .map(split)
            .min_by(|a, b| a.time.total_cmp(&b.time))
            .expect("there are candidates")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(vendor: Vendor, wave: usize, compute_units: usize) -> DeviceInfo {
        DeviceInfo {
            name: String::new(),
            target: Target { vendor, arch: String::new(), wave },
            compute_units,
            memory: 32 << 30,
            l2_cache: 0,
            max_persisting_l2: 0,
            max_persisting_window: 0,
        }
    }

    /// The share of the lanes' time that goes to cells of the result, if waves are dealt evenly.
    fn useful_share(device: &DeviceInfo, count: usize, length: usize, columns: usize) -> f64 {
        let plans = plan(device, &vec![0; count], |_| length, columns, usize::MAX);
        let [Plan { rows, pieces, slab, .. }] = plans[..] else { panic!("{plans:?}") };
        let mut layout = Layout::new(device.target.wave);
        for _ in 0..count * pieces {
            layout.place(length.div_ceil(rows), slab / pieces);
        }
        let simds = device.compute_units * SIMDS_PER_UNIT;
        assert!(layout.waves() * 10 >= simds * 9, "{} waves on {simds} SIMDs", layout.waves());
        let piece = slab / pieces + if pieces > 1 { settling_columns(length) } else { 0 };
        let offered = layout.waves().next_multiple_of(simds) * device.target.wave * rows * piece;
        (count * length * slab) as f64 / offered as f64
    }

    #[test]
    fn the_standard_batch_fills_mi100_mi250_and_mi300x() {
        for compute_units in [120, 110, 304] {
            let share = useful_share(&device(Vendor::Amd, 64, compute_units), 512, 2000, 100_000);
            assert!(share > 0.8, "{compute_units} compute units: {share}");
        }
    }

    #[test]
    fn one_query_short_queries_and_long_queries_fill_a_device() {
        for device in [device(Vendor::Nvidia, 32, 132), device(Vendor::Amd, 64, 120)] {
            for (count, length, columns) in
                [(1, 2000, 100_000_000), (100_000, 100, 10_000), (8, 50_000, 1_000_000)]
            {
                let share = useful_share(&device, count, length, columns);
                assert!(share > 0.75, "{count} x {length} on {:?}: {share}", device.target.vendor);
            }
        }
    }
}
