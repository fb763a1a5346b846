//! Lays jobs end to end along the lanes of waves.

/// Finds the most rows per lane, up to a preferred number, that a query fits. It fits if leaving
/// out one row in some lanes makes it fill them exactly; at 2 rows every query does.
pub struct Fitter<'a> {
    /// Ascending, from 2 or less.
    choices: &'a [usize],
    /// Lengths come in runs, and dividing is slow.
    latest: (usize, Fit),
}

#[derive(Clone, Copy, Default)]
pub struct Fit {
    /// Which of the choices.
    pub choice: usize,
    pub lanes: usize,
}

impl<'a> Fitter<'a> {
    pub fn new(choices: &'a [usize], preferred: usize) -> Self {
        let allowed = choices.partition_point(|&rows| rows <= preferred).max(1);
        Self { choices: &choices[..allowed], latest: Default::default() }
    }

    pub fn fit(&mut self, length: usize) -> Fit {
        if self.latest.0 != length {
            let fits = |&rows: &usize| length.div_ceil(rows) * (rows - 1) <= length;
            let choice = self.choices.iter().rposition(fits).unwrap_or(0);
            self.latest = (length, Fit { choice, lanes: length.div_ceil(self.choices[choice]) });
        }
        self.latest.1
    }
}

/// Hands out lanes, job after job.
pub struct Layout {
    /// A power of two.
    wave: usize,
    next_lane: usize,
    /// The first of the waves that now wait for one another.
    chain_start: usize,
}

/// Where a job lies.
pub struct Place {
    pub first_lane: usize,
    /// Whether it has lanes in more than one wave, and so needs an edge in device memory.
    pub is_linked: bool,
}

impl Layout {
    /// Each wave of a chain starts later than the one before, so chains stay short.
    const MAX_CHAIN: usize = 8;
    /// A job of fewer columns would spend much of its time waiting for that start.
    const COLUMNS_TO_LINK: usize = 8192;

    pub fn new(wave: usize) -> Self {
        Self { wave, next_lane: 0, chain_start: 0 }
    }

    pub fn place(&mut self, lanes: usize, columns: usize) -> Place {
        let free = self.next_lane.wrapping_neg() & (self.wave - 1);
        let worth_linking = free > self.wave / 8
            && columns >= Self::COLUMNS_TO_LINK
            && self.waves() - self.chain_start < Self::MAX_CHAIN;
        if lanes > free && !worth_linking {
            self.next_lane += free;
            self.chain_start = self.waves();
        }
        let first_lane = self.next_lane;
        self.next_lane += lanes;
        Place { first_lane, is_linked: (first_lane & (self.wave - 1)) + lanes > self.wave }
    }

    pub fn waves(&self) -> usize {
        (self.next_lane + self.wave - 1) >> self.wave.ilog2()
    }
}
