//! Which specialisations of `hip/sdtw.hip` there are, and the shape of their tiles.

use crate::gpu::{Kernel, Target, Vendor};
use crate::kernels::sdtw::{CellCost, GRAIN, Rule};

/// The widest tile.
pub const MAX_COLUMNS: usize = 8;
/// The rows per lane of the plain kernels. Close steps leave few lanes idle; AMD stops where a
/// second wave still has registers.
const AMD_SWEEP_ROWS: &[usize] = &[2, 5, 8, 16, 20, 25, 32];
const NVIDIA_SWEEP_ROWS: &[usize] = &[2, 5, 8, 16, 20, 25, 32, 48, 63];
/// Float32 sweeps on NVIDIA have these too, which pad. There that takes one instruction a row.
const PADDED_ROWS: &[usize] = &[50, 56, 60, 64];
const TRACE_ROWS: &[usize] = &[2, 5, 8, TALLEST_TRACE];
/// A word holds the moves of this many rows, and AMD's scalar registers the masks of their padding.
const TALLEST_TRACE: usize = 16;
/// The rows per lane of the others, as far as they fit the registers.
const OTHER_ROWS: &[usize] = &[2, 3, 4, 6, 8, 10, 12, 16, 25, 32, 48];
/// Of those, this many are compiled besides the least.
const OTHER_CHOICES: usize = 4;
/// What a lane needs besides its strip and its tile's samples and edges.
const SPARE_REGISTERS: usize = 44;
/// The same for a single row, with its cell and the loads that are under way.
const SINGLE_ROW_SPARE_REGISTERS: usize = 80;
/// A tile of more operations than this is too long for the compilers to unroll.
const MAX_TILE_OPERATIONS: usize = 1700;
/// The most words in a tile's edge, so that four waves' edges fit shared memory.
const MAX_EDGE_WORDS: usize = 16;
/// The most values of the reference that a lane holds, if its tile has more than two columns. On
/// AMD, also if it has two.
const MAX_TILE_VALUES: usize = 56;
/// With more, the registers hold no two rows beside two columns.
const MOST_CHANNELS_IN_TWO_COLUMNS: usize = 51;
/// Words of edge between two looks at the wave before: each look costs a fence, and delays the
/// wave after. A wave moves one edge a lane, so there are at most 32 steps between two.
const WORDS_PER_SIGNAL: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Sweep,
    Trace,
    Moves,
}

/// The kernel for one kind of job, but for its number of rows.
#[derive(Clone, Debug)]
pub struct Variant {
    rule: Rule,
    kind: Kind,
    /// Whether a strip's channels fit the registers.
    holds_channels: bool,
    vendor: Vendor,
    /// Columns of a lane's tile.
    pub columns: usize,
    /// The rows per lane that it is compiled for, ascending from 2, or only 1.
    pub rows: Vec<usize>,
}

impl Variant {
    pub fn sweep(rule: Rule, target: &Target) -> Self {
        Self::new(rule, Kind::Sweep, target)
    }

    pub fn trace(rule: Rule, target: &Target) -> Self {
        Self::new(rule, Kind::Trace, target)
    }

    /// For cells of one way only. It has one number of rows, and needs no more registers than a trace.
    pub fn moves(rule: Rule, target: &Target) -> Option<Self> {
        let mut variant = Self { kind: Kind::Moves, ..Self::trace(rule, target) };
        variant.rows.drain(..variant.rows.len() - 1);
        (rule.ways == 1).then_some(variant)
    }

    fn new(rule: Rule, kind: Kind, target: &Target) -> Self {
        let traces = kind == Kind::Trace;
        let mut variant = Self {
            rule,
            kind,
            holds_channels: true,
            vendor: target.vendor,
            columns: widest_tile(rule.channels),
            rows: Vec::new(),
        };
        if variant.is_plain() {
            let mut rows = match target.vendor {
                _ if traces => TRACE_ROWS.to_vec(),
                Vendor::Amd => AMD_SWEEP_ROWS.to_vec(),
                Vendor::Nvidia if rule.cost == CellCost::Coarse => NVIDIA_SWEEP_ROWS.to_vec(),
                Vendor::Nvidia => [NVIDIA_SWEEP_ROWS, PADDED_ROWS].concat(),
            };
            rows.sort_unstable();
            return Self { rows, ..variant };
        }
        let (channels, registers) = (rule.channels, target.registers_for_two_waves());
        let most_values = match target.vendor {
            Vendor::Amd => MAX_TILE_VALUES * registers / 256,
            Vendor::Nvidia => usize::MAX,
        };
        while variant.columns > 1
            && (variant.edge_words() > MAX_EDGE_WORDS
                || variant.columns * channels > most_values
                || variant.registers(OTHER_ROWS[0], target) > registers)
        {
            variant.columns /= 2;
        }
        let fits = |&rows: &usize| {
            (rows <= TALLEST_TRACE || !traces)
                && variant.registers(rows, target) <= registers
                && rows * variant.columns * variant.operations() <= MAX_TILE_OPERATIONS
        };
        let fitting: Vec<usize> = OTHER_ROWS.iter().copied().filter(fits).collect();
        if fitting.is_empty() {
            // A single row needs no registers for the reference's samples.
            let holds_channels = channels + SINGLE_ROW_SPARE_REGISTERS <= registers;
            return Self { holds_channels, columns: 1, rows: vec![1], ..variant };
        }
        let choices = if traces { OTHER_CHOICES / 2 } else { OTHER_CHOICES };
        let mut rows = vec![OTHER_ROWS[0]];
        rows.extend(fitting.iter().skip(fitting.len().saturating_sub(choices).max(1)));
        Self { rows, ..variant }
    }

    /// An estimate of a lane's registers, which `scripts/amd_machine_code.py` puts to the test.
    fn registers(&self, rows: usize, target: &Target) -> usize {
        let channels = self.rule.channels;
        let strip = rows * (channels + self.cell_words());
        let tile = self.columns * channels + 3 * self.edge_words();
        // AMD's compilers also keep an address and a value for each channel that is being loaded,
        // beyond the few that the spare ones cover, and need some more for a tall strip.
        let extra = match target.vendor {
            Vendor::Amd => 3 * channels.saturating_sub(3) + rows / 3,
            Vendor::Nvidia => 0,
        };
        strip + tile + extra + SPARE_REGISTERS
    }

    fn is_plain(&self) -> bool {
        self.rule.channels == 1 && self.rule.ways == 1
    }

    /// Whether the kernel with `rows` rows per lane puts rows of zeros before a query.
    pub fn pads(&self, rows: usize) -> bool {
        match (self.kind, self.vendor) {
            (Kind::Sweep, Vendor::Amd) => false,
            (Kind::Sweep, Vendor::Nvidia) if self.is_plain() => PADDED_ROWS.contains(&rows),
            (Kind::Sweep, Vendor::Nvidia) => rows > OTHER_ROWS[0],
            _ => true,
        }
    }

    fn cell_words(&self) -> usize {
        self.rule.ways << usize::from(self.kind == Kind::Trace)
    }

    pub fn edge_words(&self) -> usize {
        self.columns * self.cell_words()
    }

    /// Roughly the instructions of a cell: 3 for the plain sweep.
    pub fn operations(&self) -> usize {
        let Rule { channels, ways, .. } = self.rule;
        let steps = (ways - 1).max(1) * if self.kind == Kind::Sweep { 1 } else { 5 };
        channels * (1 + ways) + steps
    }

    pub fn steps_per_signal(&self) -> usize {
        (WORDS_PER_SIGNAL / self.edge_words().next_power_of_two()).min(32)
    }

    pub fn kernel(&self, rows: usize) -> Kernel {
        // Adding a penalty of 0 changes no bit, so only the busiest kernels are worth a second copy.
        let is_busiest =
            self.kind != Kind::Moves && self.rule.channels == 1 && self.cell_words() <= 2;
        Kernel::new("sdtw.hip", "sdtw")
            .define("ROWS", rows)
            .define("COLUMNS", self.columns)
            .define("STEPS_PER_SIGNAL", self.steps_per_signal())
            .define("GRAIN", GRAIN)
            .define("CHANNELS", if self.holds_channels { self.rule.channels } else { 0 })
            .define("APART", apart(self.rule.channels))
            .define("COST", self.rule.cost as u8)
            .define("WAYS", self.rule.ways)
            .define("PENALIZED", self.rule.is_penalized() || !is_busiest)
            .define("TRACE", self.kind == Kind::Trace)
            .define("MOVES", self.kind == Kind::Moves)
            .define("PADS", self.pads(rows))
    }
}

/// The width of tile that the layout of a signal suits; `APART` in `hip/samples.h`.
pub fn apart(channels: usize) -> usize {
    if channels > MOST_CHANNELS_IN_TWO_COLUMNS { 1 } else { widest_tile(channels) }
}

/// The columns of a tile over `channels` channels, unless registers or shared memory are short.
fn widest_tile(channels: usize) -> usize {
    match channels {
        1 => MAX_COLUMNS,
        _ => 1 << (MAX_TILE_VALUES / channels).clamp(2, MAX_COLUMNS / 2).ilog2(),
    }
}

/// The kernel that follows stored moves back.
pub fn walk_kernel() -> Kernel {
    Kernel::new("walk.hip", "walk")
}

/// Every kernel that a search under `rule` may run on `target`, with a penalty or without.
pub fn kernels(rule: Rule, target: &Target) -> Vec<Kernel> {
    let mut kernels = vec![walk_kernel()];
    for penalty in [0, 1] {
        let rule = Rule { penalty, ..rule };
        let mut variants = vec![Variant::sweep(rule, target)];
        if rule.cost != CellCost::Coarse {
            variants.push(Variant::trace(rule, target));
            variants.extend(Variant::moves(rule, target));
        }
        for variant in variants {
            kernels.extend(variant.rows.iter().map(|&rows| variant.kernel(rows)));
        }
    }
    kernels
}
