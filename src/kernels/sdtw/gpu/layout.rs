//! Lays jobs end to end along the lanes of waves.

/// The lanes that a query takes at `rows` rows a lane, if it fits: each lane can leave out one row.
pub fn lanes_for(length: usize, rows: usize) -> Option<usize> {
    let lanes = length.div_ceil(rows);
    (lanes * (rows - 1) <= length).then_some(lanes)
}

/// The largest of `choices` (ascending, from 2) up to `preferred` that a query fits.
pub fn rows_for(length: usize, preferred: usize, choices: &[usize]) -> usize {
    let fits = |&&rows: &&usize| rows <= preferred && lanes_for(length, rows).is_some();
    *choices.iter().rfind(fits).unwrap_or(&choices[0])
}

/// Hands out lanes, job after job.
pub struct Layout {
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
        let free = self.next_lane.next_multiple_of(self.wave) - self.next_lane;
        let worth_linking = free > self.wave / 8
            && columns >= Self::COLUMNS_TO_LINK
            && self.waves() - self.chain_start < Self::MAX_CHAIN;
        if lanes > free && !worth_linking {
            self.next_lane += free;
            self.chain_start = self.waves();
        }
        let first_lane = self.next_lane;
        self.next_lane += lanes;
        Place { first_lane, is_linked: first_lane % self.wave + lanes > self.wave }
    }

    pub fn waves(&self) -> usize {
        self.next_lane.div_ceil(self.wave)
    }
}
