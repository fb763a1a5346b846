//! Lays jobs end to end along the lanes of waves.

use std::cmp::Reverse;

use super::variant::Variant;

/// Finds the most rows per lane, up to a preferred number, that a query fits. Any query fits a
/// kernel that pads. It fits another if leaving out one row in some lanes makes it fill them
/// exactly, which at 2 rows every query does.
pub struct Fitter<'a> {
    variant: &'a Variant,
    /// Ascending, from 2 or less.
    choices: &'a [usize],
    /// Lengths come in runs, and dividing is slow.
    latest: (usize, Fit),
}

#[derive(Clone, Copy, Default)]
pub struct Fit {
    /// Which of the variant's numbers of rows.
    pub choice: usize,
    pub lanes: usize,
}

impl<'a> Fitter<'a> {
    pub fn new(variant: &'a Variant, preferred: usize) -> Self {
        let allowed = variant.rows.partition_point(|&rows| rows <= preferred).max(1);
        Self { variant, choices: &variant.rows[..allowed], latest: Default::default() }
    }

    pub fn fit(&mut self, length: usize) -> Fit {
        if self.latest.0 != length {
            let fits = |&rows: &usize| {
                self.variant.pads(rows) || length.div_ceil(rows) * (rows - 1) <= length
            };
            let choice = self.choices.iter().rposition(fits).unwrap_or(0);
            self.latest = (length, Fit { choice, lanes: length.div_ceil(self.choices[choice]) });
        }
        self.latest.1
    }
}

/// What a job asks of a launch.
#[derive(Clone, Copy)]
pub struct Size {
    pub job: u32,
    pub lanes: u32,
    /// Jobs of one class take about as long.
    class: u32,
}

impl Size {
    pub fn new(job: u32, lanes: usize, columns: usize) -> Self {
        Self { job, lanes: lanes as u32, class: class_of(columns) }
    }
}

/// There are four classes to a doubling of the columns.
const fn class_of(columns: usize) -> u32 {
    (columns as u32 as f32).to_bits() >> (f32::MANTISSA_DIGITS - 3)
}

/// Where a job lies.
pub struct Place {
    pub first_lane: usize,
    /// Whether it has lanes in more than one wave, and so needs an edge in device memory.
    pub is_linked: bool,
}

/// Gives each job its place, in the order of the lanes, and then the number of waves.
///
/// A wave takes as long as its longest job, so like jobs go together, and the longest first. Each
/// gap at the end of a wave gets the job with the most lanes that fits.
pub fn pack(wave: usize, sizes: &mut [Size], mut on_place: impl FnMut(Size, Place)) -> usize {
    let bin_of = |size: &Size| (size.lanes as usize).min(wave + 1);
    sizes.sort_unstable_by_key(|size| Reverse(size.class << u8::BITS | bin_of(size) as u32));
    let mut layout = Layout { wave, next_lane: 0, chain_start: 0 };
    let mut bins: Vec<&[Size]> = vec![&[]; wave + 2];
    for class in sizes.chunk_by(|a, b| a.class == b.class) {
        // A bit for each bin that still has jobs.
        let mut filled = 0u128;
        for bin in class.chunk_by(|a, b| bin_of(a) == bin_of(b)) {
            bins[bin_of(&bin[0])] = bin;
            filled |= 1 << bin_of(&bin[0]);
        }
        while let Some(largest) = filled.checked_ilog2() {
            let fitting = filled & ((2 << layout.free()) - 1);
            let bin = fitting.checked_ilog2().unwrap_or(largest) as usize;
            // The last bin leaves nothing to choose.
            let count = if filled.is_power_of_two() { bins[bin].len() } else { 1 };
            for &size in bins[bin].split_off(..count).expect("its bit is set") {
                on_place(size, layout.place(size));
            }
            filled ^= u128::from(bins[bin].is_empty()) << bin;
        }
    }
    layout.waves()
}

/// Hands out lanes, job after job.
struct Layout {
    /// A power of two.
    wave: usize,
    next_lane: usize,
    /// The first of the waves that now wait for one another.
    chain_start: usize,
}

impl Layout {
    /// Each wave of a chain starts later than the one before, so chains stay short.
    const MAX_CHAIN: usize = 8;
    /// A job of fewer columns would spend much of its time waiting for that start.
    const CLASS_TO_LINK: u32 = class_of(8192);

    /// The lanes that are left in the latest wave.
    fn free(&self) -> usize {
        self.next_lane.wrapping_neg() & (self.wave - 1)
    }

    fn place(&mut self, Size { lanes, class, .. }: Size) -> Place {
        let (lanes, free) = (lanes as usize, self.free());
        let worth_linking = free > self.wave / 8
            && class >= Self::CLASS_TO_LINK
            && self.waves() - self.chain_start < Self::MAX_CHAIN;
        if lanes > free && !worth_linking {
            self.next_lane += free;
            self.chain_start = self.waves();
        }
        let first_lane = self.next_lane;
        self.next_lane += lanes;
        Place { first_lane, is_linked: (first_lane & (self.wave - 1)) + lanes > self.wave }
    }

    fn waves(&self) -> usize {
        (self.next_lane + self.wave - 1) >> self.wave.ilog2()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mixed_jobs_fill_their_waves_without_overlapping() {
        for wave in [32, 64] {
            let size = |job| Size::new(job, 1 + job as usize * 37 % 48, 5000);
            let mut sizes = Vec::from_iter((0..960).map(size));
            let (mut placed, mut next_lane, mut lanes) = (Vec::new(), 0, 0);
            let waves = pack(wave, &mut sizes, |size, place| {
                assert!(place.first_lane >= next_lane);
                assert_eq!(place.is_linked, size.lanes as usize > wave);
                next_lane = place.first_lane + size.lanes as usize;
                lanes += size.lanes as usize;
                placed.push(size.job);
            });
            placed.sort_unstable();
            assert!(placed.into_iter().eq(0..960));
            assert!(lanes * 100 >= waves * wave * 97, "{lanes} lanes in {waves} waves");
        }
    }
}
