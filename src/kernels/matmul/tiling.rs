//! How a product is cut into blocks for `hip/matmul.hip`.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::Shape;
use crate::gpu::{Kernel, Launch};

/// Slices along k are a multiple of every tile's depth.
const SLICE_GRAIN: usize = 32;

/// A block's part of C, and how fast that is beside the largest tile on an H200, roughly.
#[derive(Clone, Copy, Debug)]
struct Tile {
    rows: usize,
    columns: usize,
    depth: usize,
    /// The rows and columns of one thread.
    share: [usize; 2],
    speed: f64,
}

const TILES: [Tile; 6] = [
    // For a matrix times a vector, or nearly so, which memory limits.
    Tile { rows: 64, columns: 8, depth: 16, share: [4, 4], speed: 0.3 },
    Tile { rows: 8, columns: 64, depth: 16, share: [4, 4], speed: 0.3 },
    Tile { rows: 32, columns: 32, depth: 32, share: [4, 4], speed: 0.55 },
    Tile { rows: 64, columns: 64, depth: 16, share: [8, 4], speed: 0.8 },
    Tile { rows: 64, columns: 128, depth: 8, share: [8, 8], speed: 0.94 },
    Tile { rows: 128, columns: 256, depth: 8, share: [8, 16], speed: 1.0 },
];

/// The tiles for accesses of `width` floats. Narrow ones need more addresses, for which the
/// largest tile has no registers left.
fn tiles(width: usize) -> impl Iterator<Item = Tile> {
    TILES.into_iter().take(TILES.len() - usize::from(width == 1))
}

impl Tile {
    fn threads(&self) -> usize {
        self.rows / self.share[0] * (self.columns / self.share[1])
    }

    fn kernel(&self, entry: &'static str, width: usize) -> Kernel {
        Kernel::new("matmul.hip", entry)
            .define("TILE_M", self.rows)
            .define("TILE_N", self.columns)
            .define("TILE_K", self.depth)
            .define("ROWS", self.share[0])
            .define("COLUMNS", self.share[1])
            .define("WIDTH", width)
    }
}

/// The kernel that adds the slices' products. It ignores the tile, but its file needs one.
pub fn add_planes_kernel() -> Kernel {
    TILES[0].kernel("matmul_add_planes", 1)
}

pub fn kernels() -> Vec<Kernel> {
    let of_width = |width| tiles(width).map(move |tile| tile.kernel("matmul", width));
    [1, 4].into_iter().flat_map(of_width).chain([add_planes_kernel()]).collect()
}

/// Rows start on 16-byte boundaries only when their lengths are multiples of 4.
fn width(shape: Shape) -> usize {
    if shape.n.is_multiple_of(4) && shape.k.is_multiple_of(4) { 4 } else { 1 }
}

/// A product with its tile. One with too few tiles to fill the device is also sliced along k.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub shape: Shape,
    tile: Tile,
    /// The steps along k in each slice but the last.
    pub slice: usize,
}

impl Tiling {
    fn new(shape: Shape, tile: Tile, slices: usize) -> Self {
        Self { shape, tile, slice: shape.k.div_ceil(slices).next_multiple_of(SLICE_GRAIN) }
    }

    pub fn slices(&self) -> usize {
        self.shape.k.div_ceil(self.slice)
    }

    fn tile_count(&self) -> usize {
        self.shape.m.div_ceil(self.tile.rows) * self.shape.n.div_ceil(self.tile.columns)
    }

    pub fn kernel(&self) -> Kernel {
        self.tile.kernel("matmul", width(self.shape))
    }

    pub fn launch(&self) -> Launch {
        let Launch { blocks: [tiles, ..], threads } =
            Launch::line(self.tile_count(), self.tile.threads());
        Launch { blocks: [tiles, self.slices() as u32, 1], threads }
    }

    /// The time of the busiest compute unit, in multiply-adds.
    fn cost(&self, compute_units: usize) -> f64 {
        /// Starting and ending a block takes as long as this many steps along k.
        const BLOCK_STEPS: usize = 48;
        /// The launch that adds the slices.
        const LAUNCH_COST: f64 = 7e5;
        let blocks = (self.tile_count() * self.slices()).div_ceil(compute_units) as f64;
        // A unit runs 128 threads at a time, and needs twice that to hide all latency.
        let load = blocks * self.tile.threads() as f64 / 128.0;
        let busy = load.min(0.6 + 0.2 * load).min(1.0);
        let work = self.tile.rows * self.tile.columns * (self.slice + BLOCK_STEPS);
        let adding = match self.slices() {
            1 => 0.0,
            slices => LAUNCH_COST + (self.shape.m * self.shape.n) as f64 * slices as f64,
        };
        blocks * work as f64 / (self.tile.speed * busy) + adding
    }
}

/// The tiling that should take least time.
pub fn fastest(shape: Shape, compute_units: usize) -> Tiling {
    const SLICES: [usize; 14] = [1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64, 128, 256, 512];
    let sliced = |tile| SLICES.map(|slices| Tiling::new(shape, tile, slices));
    // Slicing a product that fills the device would gain little and multiply its memory.
    let is_worthwhile = |tiling: &Tiling| {
        tiling.slices() == 1 || tiling.tile_count() * tiling.slices() <= 16 * compute_units
    };
    let all = tiles(width(shape)).flat_map(sliced).filter(is_worthwhile);
    all.min_by(|a, b| a.cost(compute_units).total_cmp(&b.cost(compute_units)))
        .expect("one slice is always possible")
}

/// A product of two by two ragged tiles for each kernel, half of them sliced.
pub fn small_cases(rng: &mut ChaCha8Rng) -> Vec<Tiling> {
    let mut cases = Vec::new();
    for width in [1, 4] {
        for (index, tile) in tiles(width).enumerate() {
            let mut past = |size: usize| size + 4 * rng.random_range(1..8) + width % 4;
            let shape =
                Shape { m: past(tile.rows), n: past(tile.columns), k: past(3 * tile.depth) };
            cases.push(Tiling::new(shape, tile, 1 + index % 2));
        }
    }
    cases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_deep_product_is_sliced_and_a_large_one_is_not() {
        let on_120_units = |m, n, k| fastest(Shape { m, n, k }, 120);
        let deep = on_120_units(64, 64, 1_000_000);
        assert!(deep.tile_count() * deep.slices() >= 120, "{deep:?}");
        assert_eq!(on_120_units(8192, 8192, 8192).slices(), 1);
        assert_eq!(on_120_units(1, 1, 1).slices(), 1);
    }

    #[test]
    fn a_vector_gets_a_thin_tile() {
        assert_eq!(fastest(Shape { m: 4096, n: 1, k: 4096 }, 120).tile.columns, 8);
        assert_eq!(fastest(Shape { m: 1, n: 4096, k: 4096 }, 120).tile.rows, 8);
    }
}
