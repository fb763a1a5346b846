//! Chooses rows per lane and pieces of the reference, by a small model of the kernel's time.
//!
//! Time is counted in plain cells of one lane. A wave takes as long whether or not its lanes are full,
//! and the waves of a launch share the device's SIMD units evenly. A unit takes its waves in
//! rounds, of as many as the compiled kernel leaves registers for.

use super::launch::WAVES_PER_BLOCK;
use super::layout::{Fitter, Size, pack};
use super::variant::{MAX_COLUMNS, Variant};
use crate::gpu::{DeviceInfo, Gpu, Vendor};
use crate::kernels::sdtw::{Plan, settling_columns};

/// SIMD units in an AMD compute unit or work-group processor; schedulers in an NVIDIA one.
const SIMDS_PER_UNIT: usize = 4;
/// What a step costs beyond its cells, in rows, and what more a wave loses with no other to
/// hide its latency. Both fitted on an H200.
const STEP_OVERHEAD: f64 = 2.5;
const LONE_WAVE_OVERHEAD: f64 = 4.5;
/// Likewise, for a step whose samples are not in the cache.
const MISS_OVERHEAD: f64 = 6.0;
/// What padding adds to a cell.
const PADDING_OVERHEAD: f64 = 0.04;
/// The share of time that waves lose when they wait for one another. NVIDIA's was fitted. AMD's is
/// an estimate: a signal takes under 1% of the instructions, and a second wave covers the wait.
const NVIDIA_LINK_OVERHEAD: f64 = 0.1;
const AMD_LINK_OVERHEAD: f64 = 0.03;
/// A launch with its copies takes about 50 µs.
const LAUNCH_OVERHEAD: f64 = 25_000.0;
/// Bounds a launch to a fraction of a second, for progress and for displays' watchdogs.
const CELLS_PER_UNIT_AND_LAUNCH: usize = 10_000_000_000;
/// The host takes about 25 ns to describe a job.
const JOB_OVERHEAD: f64 = 12.0;
/// This many queries stand for a batch.
const SAMPLE: usize = 256;
/// Mixed lengths may take this share more waves than their sample, and one too many takes a round.
const MIXED_SLACK: f64 = 0.025;
/// A wave that runs on alone after the others takes this many times as long as its cells would.
const TAIL_SLOWDOWN: f64 = 3.5;
/// The edges between waves take at most this share of the memory, and this many bytes.
const EDGE_SHARE: usize = 8;
const MAX_EDGE_BYTES: usize = 1 << 31;
/// The reference is not cut into more pieces than it takes to give each SIMD unit this many waves.
const MOST_WAVES_PER_SIMD: usize = 8;
/// The instructions of a plain cell.
const PLAIN_OPERATIONS: f64 = 3.0;

/// Plans launches of one variant of the kernel on one device.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub device: &'a DeviceInfo,
    pub variant: &'a Variant,
    occupancy: Occupancy<'a>,
}

/// How many waves of a kernel a SIMD unit holds at once.
#[derive(Clone, Copy)]
enum Occupancy<'a> {
    /// The runtime is asked, which compiles the kernel.
    Compiled(&'a Gpu),
    Assumed(usize),
}

impl<'a> Planner<'a> {
    pub fn new(gpu: &'a Gpu, variant: &'a Variant) -> Self {
        Self { device: gpu.info(), variant, occupancy: Occupancy::Compiled(gpu) }
    }

    /// Plans `queries` over `columns` columns, at most `max_slab` at a time.
    pub fn plan(
        self,
        queries: &[u32],
        length: impl Fn(u32) -> usize,
        columns: usize,
        max_slab: usize,
    ) -> Vec<Plan> {
        let time =
            |planner: Planner, group: &Group| group.best_split(planner, columns, max_slab).time;
        let length_at = |index: usize| length(queries[index]);
        let preferred = fastest(self, [queries.len(), columns], length_at, time);
        let plan = |(rows, queries): (usize, Vec<u32>)| {
            let lengths = sample(queries.len(), |index| length(queries[index]));
            let Split { slab, pieces, .. } =
                Group { rows, count: queries.len(), lengths }.best_split(self, columns, max_slab);
            Plan { queries, slab, pieces, rows }
        };
        by_rows(queries, &length, preferred, self.variant).into_iter().map(plan).collect()
    }

    /// The rows per lane with which one launch of `jobs`, whose rows and columns `size` gives,
    /// ends soonest.
    pub fn rows_for_launch<J>(self, jobs: &[J], size: impl Fn(&J) -> (usize, usize)) -> usize {
        let columns = jobs.iter().map(|job| size(job).1).sum::<usize>() / jobs.len();
        let tail = jobs.iter().map(|job| size(job).1).max().unwrap_or(0) - columns;
        let time = |planner: Planner, group: &Group| {
            let column = TAIL_SLOWDOWN * group.rows as f64 * self.weight()
                + STEP_OVERHEAD
                + LONE_WAVE_OVERHEAD;
            group.launch_time(planner, group.footprint(self.device, columns), 1, columns)
                + column * tail as f64
        };
        fastest(self, [jobs.len(), columns], |index| size(&jobs[index]).0, time)
    }

    /// The waves with `rows` rows per lane that a SIMD unit holds at once.
    fn resident_waves(self, rows: usize) -> usize {
        let gpu = match self.occupancy {
            Occupancy::Compiled(gpu) => gpu,
            Occupancy::Assumed(waves) => return waves,
        };
        // If the kernel does not compile, its launch will say why.
        let function = gpu.function(&self.variant.kernel(rows)).ok();
        let threads = WAVES_PER_BLOCK * self.device.target.wave;
        let blocks = function.and_then(|function| function.resident_blocks(threads));
        blocks.map_or(usize::MAX, |blocks| (blocks * WAVES_PER_BLOCK).div_ceil(SIMDS_PER_UNIT))
    }

    /// How many plain cells one of the variant's takes as long as.
    fn weight(self) -> f64 {
        self.variant.operations() as f64 / PLAIN_OPERATIONS
    }
}

/// The items for each number of rows per lane.
fn by_rows<T: Copy>(
    items: &[T],
    length: impl Fn(T) -> usize,
    preferred: usize,
    variant: &Variant,
) -> Vec<(usize, Vec<T>)> {
    let (mut groups, mut fitter) =
        (vec![Vec::new(); variant.rows.len()], Fitter::new(variant, preferred));
    for &item in items {
        groups[fitter.fit(length(item)).choice].push(item);
    }
    variant.rows.iter().copied().zip(groups).filter(|(_, items)| !items.is_empty()).collect()
}

fn sample(count: usize, length: impl Fn(usize) -> usize) -> Vec<usize> {
    (0..count).step_by(count.div_ceil(SAMPLE)).map(length).collect()
}

fn fastest(
    planner: Planner,
    [count, columns]: [usize; 2],
    length: impl Fn(usize) -> usize,
    time: impl Fn(Planner, &Group) -> f64,
) -> usize {
    let (sample, choices) = (sample(count, length), &planner.variant.rows);
    let total_time = |planner: Planner, preferred: usize| -> f64 {
        let group = |(rows, lengths): (usize, Vec<usize>)| Group {
            rows,
            count: (lengths.len() * count).div_ceil(sample.len()),
            lengths,
        };
        by_rows(&sample, |length| length, preferred, planner.variant)
            .into_iter()
            .map(|entry| time(planner, &group(entry)))
            .sum()
    };
    // Each choice has a quick bound on its time, and a closer one with room for any number of
    // waves. So only one that can still win is laid out, or compiled to learn its occupancy.
    let lanes = planner.device.compute_units * SIMDS_PER_UNIT * planner.device.target.wave;
    let cells =
        sample.iter().sum::<usize>() as f64 / sample.len() as f64 * (count * columns) as f64;
    let bound =
        |rows: usize| cells / lanes as f64 * (planner.weight() + STEP_OVERHEAD / rows as f64);
    let closer = [Planner { occupancy: Occupancy::Assumed(usize::MAX), ..planner }, planner];
    let mut rivals = Vec::from_iter(choices.iter().map(|&rows| (bound(rows), rows, closer.iter())));
    loop {
        let best = rivals.iter_mut().min_by(|a, b| a.0.total_cmp(&b.0));
        let (time, rows, closer) = best.expect("there are choices");
        match closer.next() {
            Some(&planner) if choices.len() > 1 => *time = total_time(planner, *rows),
            _ => return *rows,
        }
    }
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
        let size = |length: &usize| Size::new(0, length.div_ceil(self.rows), columns);
        // Each length as often as the others.
        let count = SAMPLE.next_multiple_of(self.lengths.len());
        let mut sizes = Vec::from_iter(self.lengths.iter().map(size).cycle().take(count));
        let mut linked = 0;
        let waves =
            pack(device.target.wave, &mut sizes, |_, at| linked += usize::from(at.is_linked));
        let is_mixed = self.lengths.iter().any(|&length| length != self.lengths[0]);
        let waves = waves as f64 * if is_mixed { 1.0 + MIXED_SLACK } else { 1.0 };
        Footprint { waves: waves / count as f64, edges: linked as f64 / count as f64 }
    }

    fn launch_time(
        &self,
        planner: Planner,
        footprint: Footprint,
        pieces: usize,
        columns: usize,
    ) -> f64 {
        let Planner { device, variant, .. } = planner;
        let waves = footprint.waves * (self.count * pieces) as f64;
        let per_simd = (waves / (device.compute_units * SIMDS_PER_UNIT) as f64).ceil();
        let lanes = self.longest().div_ceil(self.rows);
        // Without LOADS_AHEAD (hip/sdtw.hip), it takes a wave's lanes to keep the cache warm.
        let is_padded = variant.pads(self.rows);
        let misses =
            if self.rows > 48 && !is_padded { 1.0 - (lanes as f64 / 32.0).min(1.0) } else { 0.0 };
        // The overheads are those of a step, spread over the columns of the widest tile.
        let steps = (MAX_COLUMNS / variant.columns) as f64;
        let overhead = steps * (STEP_OVERHEAD + misses * MISS_OVERHEAD);
        let at_once = if per_simd > 1.0 { planner.resident_waves(self.rows) as f64 } else { 1.0 };
        let idle = |waves: f64| if waves > 0.0 { LONE_WAVE_OVERHEAD / waves.powi(2) } else { 0.0 };
        let weight = planner.weight() + if is_padded { PADDING_OVERHEAD } else { 0.0 };
        let busy = per_simd * (self.rows as f64 * weight + overhead)
            + steps * ((per_simd / at_once).floor() * idle(at_once) + idle(per_simd % at_once));
        let link_overhead = match device.target.vendor {
            Vendor::Amd if at_once > 1.0 => AMD_LINK_OVERHEAD,
            _ => NVIDIA_LINK_OVERHEAD,
        };
        let per_column = busy * (1.0 + link_overhead * (2.0 * footprint.edges).min(1.0));
        // Each lane starts a step after the one before, and each wave some more.
        let waits = (lanes - 1) / device.target.wave * variant.steps_per_signal();
        let ramp = (lanes + waits) * variant.columns;
        per_column * (columns + ramp) as f64
            + LAUNCH_OVERHEAD
            + JOB_OVERHEAD * (self.count * pieces) as f64
    }

    fn best_split(&self, planner: Planner, columns: usize, max_slab: usize) -> Split {
        let Planner { device, variant, .. } = planner;
        let footprint = self.footprint(device, columns);
        let samples = self.lengths.iter().sum::<usize>() * self.count / self.lengths.len();
        let edge_bytes = (device.memory / EDGE_SHARE).min(MAX_EDGE_BYTES);
        let edge_room = edge_bytes / size_of::<f32>() / (variant.edge_words() / variant.columns);
        let work = (samples as f64 * planner.weight()) as usize;
        let slab = (CELLS_PER_UNIT_AND_LAUNCH * device.compute_units / work)
            .min((edge_room as f64 / (footprint.edges * self.count as f64)) as usize)
            .min(max_slab);
        let slabs = columns.div_ceil(slab.max(1));
        let slab = columns.div_ceil(slabs);

        let (waves, settling) =
            (footprint.waves * self.count as f64, settling_columns(self.longest()));
        let split = |pieces: usize| {
            let time = |pieces, columns| self.launch_time(planner, footprint, pieces, columns);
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
        let candidates =
            (0..=MOST_WAVES_PER_SIMD).map(|per_simd| filling(per_simd).min(slab / settling).max(1));
        candidates
            .map(split)
            .min_by(|a, b| a.time.total_cmp(&b.time))
            .expect("there are candidates")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::sdtw::{Rule, Scoring};

    fn device(arch: &str, compute_units: usize) -> DeviceInfo {
        DeviceInfo {
            name: String::new(),
            target: arch.parse().unwrap(),
            compute_units,
            memory: 32 << 30,
            l2_cache: 0,
            max_persisting_l2: 0,
            max_persisting_window: 0,
        }
    }

    /// The rows per lane, and the share of the lanes' time that goes to cells of the result if
    /// waves are dealt evenly, when a SIMD unit holds `resident` waves.
    fn plan(
        device: &DeviceInfo,
        resident: usize,
        [count, length, columns]: [usize; 3],
    ) -> (usize, f64) {
        let variant = &Variant::sweep(Rule::new(Scoring::default(), 1), &device.target);
        let planner = Planner { device, variant, occupancy: Occupancy::Assumed(resident) };
        let plans = planner.plan(&vec![0; count], |_| length, columns, usize::MAX);
        let [Plan { rows, pieces, slab, .. }] = plans[..] else { panic!("{plans:?}") };
        let size = Size::new(0, length.div_ceil(rows), slab / pieces);
        let waves = pack(device.target.wave, &mut vec![size; count * pieces], |_, _| ());
        let simds = device.compute_units * SIMDS_PER_UNIT;
        assert!(waves * 10 >= simds * 9, "{waves} waves on {simds} SIMDs");
        let piece = slab / pieces + if pieces > 1 { settling_columns(length) } else { 0 };
        let offered = waves.next_multiple_of(simds) * device.target.wave * rows * piece;
        (rows, (count * length * slab) as f64 / offered as f64)
    }

    /// `scripts/amd_machine_code.py` holds the kernels of these two heights to its limits, and
    /// the lower to the number of waves that is assumed here.
    #[test]
    fn the_standard_batch_fills_amd_gpus_with_strips_of_25_or_32_rows() {
        // An MI300X has so many units that the reference is cut in short pieces, which overlap.
        let gpus = [
            ("gfx908", 120, 2, 0.9),
            ("gfx90a", 110, 3, 0.9),
            ("gfx942", 304, 3, 0.8),
            ("gfx1100", 48, 2, 0.9),
        ];
        for (arch, compute_units, least_resident, least_share) in gpus {
            for resident in least_resident..=10 {
                let (rows, share) =
                    plan(&device(arch, compute_units), resident, [512, 2000, 100_000]);
                assert!([25, 32].contains(&rows), "{arch}, {resident} waves: {rows} rows");
                assert!(share > least_share, "{arch}, {resident} waves: {share}");
            }
        }
    }

    #[test]
    fn a_wave_that_is_left_over_takes_a_round_of_its_own() {
        let device = &device("gfx942", 1);
        let variant = &Variant::sweep(Rule::new(Scoring::default(), 1), &device.target);
        let time = |waves: usize, resident| {
            let planner = Planner { device, variant, occupancy: Occupancy::Assumed(resident) };
            let group = Group { rows: 32, count: waves * SIMDS_PER_UNIT, lengths: vec![2048] };
            group.launch_time(planner, group.footprint(device, 1 << 20), 1, 1 << 20)
        };
        assert_eq!(time(2, 2), time(2, 8));
        assert!((time(3, 2) / (time(2, 2) + time(1, 2)) - 1.0).abs() < 0.01);
        assert!(time(3, 3) < 0.97 * time(3, 2));
    }

    #[test]
    fn one_query_short_queries_and_long_queries_fill_a_device() {
        for device in [device("sm_90", 132), device("gfx908", 120)] {
            for batch in [[1, 2000, 100_000_000], [100_000, 100, 10_000], [8, 50_000, 1_000_000]] {
                let (_, share) = plan(&device, 2, batch);
                assert!(share > 0.75, "{batch:?} on {}: {share}", device.target.arch);
            }
        }
    }
}
