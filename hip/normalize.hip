// The two-pass z-normalizer; src/kernels/normalize/scalar.rs defines the order of its sums.
//
// A thread keeps its samples in registers, so a signal that fits one block is read from device
// memory once. The kernel depends on the length:
//
//   normalize_short  GROUP lanes hold a signal, and a wave several
//   normalize_whole  a block holds a signal, with a tile in each 32 lanes
//   normalize_sum, normalize_join and normalize_apply  a block holds a piece of one

constexpr int LANES = 32;
// The slots of a thread are skipped this many at a time, if none of them has a sample.
constexpr int RUN = 4;

struct Sums {
  double plain, squares;
  INLINE Sums operator+(Sums other) const { return {plain + other.plain, squares + other.squares}; }
};

INLINE Sums with_lane(Sums sums, int mask) { return sums + Sums{from_lane_xor(sums.plain, mask), from_lane_xor(sums.squares, mask)}; }

struct Scale {
  double origin, mean, sigma, gain;
};

// Part of a long signal. Keep in step with `Piece` in src/kernels/normalize/gpu.rs.
struct Piece {
  u64 start;
  u32 length;
  u32 signal;  // which of the long ones
};

// Likewise `Long`.
struct Long {
  u64 start, length, index;
  u32 first_piece, pieces;
};

// The samples of one thread: SLOTS of them, STRIDE apart.
template <int SLOTS, int STRIDE> struct Held {
  float x[SLOTS];
  float* first;
  int left;  // from the first to the end of the signal or piece

  // Padding with the origin adds exact zeros to the sums.
  INLINE void load(float* samples, int offset, int length, float origin) {
    first = samples + offset, left = length - offset;
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) x[slot] = slot * STRIDE < left ? first[slot * STRIDE] : origin;
  }

  template <class Visit> INLINE void each_slot(Visit visit) const {
    unrolled<SLOTS / RUN>([&](int run) INLINE_BODY {
      if (run * RUN * STRIDE >= left) return;
#pragma unroll
      for (int slot = 0; slot < RUN; slot++) visit(run * RUN + slot);
    });
  }

  // The sums of the tile that STRIDE neighbouring lanes hold. Each stands for several of the definition's.
  INLINE Sums tile_sums(double origin) const {
    constexpr int OWN = LANES / STRIDE;
    Sums lanes[OWN] = {};
    each_slot([&](int slot) INLINE_BODY {
      const double d = (double)x[slot] - origin;
      Sums& sums = lanes[slot % OWN];
      sums = {sums.plain + d, fused(d, d, sums.squares)};
    });
#pragma unroll
    for (int distance = OWN / 2; distance > 0; distance /= 2)
#pragma unroll
      for (int lane = 0; lane < distance; lane++) lanes[lane] = lanes[lane] + lanes[lane + distance];
#pragma unroll
    for (int mask = STRIDE / 2; mask > 0; mask /= 2) lanes[0] = with_lane(lanes[0], mask);
    return lanes[0];
  }

  INLINE void store(Scale scale) const {
    each_slot([&](int slot) INLINE_BODY {
      const float normalized = (float)(((double)x[slot] - scale.origin - scale.mean) * scale.gain);
      if (slot * STRIDE < left) first[slot * STRIDE] = normalized;
    });
  }
};

// What a block holds: a tile in each LANES threads.
struct Tiles : Held<TILE / LANES, LANES> {
  INLINE void load(float* samples, int length, float origin) {
    Held::load(samples, threadIdx.x / LANES * TILE + threadIdx.x % LANES, length, origin);
  }

  // Gives every thread the sums of the whole block.
  INLINE Sums block_sums(double origin) const {
    __shared__ Sums of_tile[MAX_THREADS / LANES];
    Sums sums = tile_sums(origin);
    if (threadIdx.x % LANES == 0) of_tile[threadIdx.x / LANES] = sums;
    __syncthreads();

    int tiles = blockDim.x / LANES, leaves = 1;
    while (leaves < tiles) leaves *= 2;
    int tile = threadIdx.x & (leaves - 1);
    sums = tile < tiles ? of_tile[tile] : Sums{0, 0};
    for (int mask = 1; mask < leaves; mask *= 2) sums = with_lane(sums, mask);
    return sums;
  }
};

INLINE Scale scale_of(double origin, Sums sums, u64 length) {
  double mean = sums.plain / length;
  double variance = sums.squares / length - mean * mean;
  if (!(variance > 0)) return {origin, mean, 0, 0};
  double sigma = sqrt(variance);
  return {origin, mean, sigma, 1 / sigma};
}

// Where a signal lies. Without `bounds`, every signal has `longest` samples.
struct Place {
  u64 start, length;
  INLINE Place(const u64* bounds, u32 longest, u64 index)
      : start(bounds ? bounds[index] : index * longest), length(bounds ? bounds[index + 1] - start : longest) {}
};

// Takes the signals from `first` to before `end`, but for those longer than `longest`.
KERNEL(SHORT_THREADS) normalize_short(float* samples, const u64* bounds, u32 longest, u64 first, u64 end, Scale* scales) {
  const u64 index = first + (u64)blockIdx.x * (SHORT_THREADS / GROUP) + threadIdx.x / GROUP;
  const Place place(bounds, longest, index < end ? index : first);
  // Every lane must reach the shuffles.
  const int length = index < end && place.length <= longest ? place.length : 0;
  const float origin = length > 0 ? samples[place.start] : 0;
  Held<SHORT_SLOTS, GROUP> held;
  held.load(samples + place.start, threadIdx.x % GROUP, length, origin);
  const Scale scale = scale_of(origin, held.tile_sums(origin), length);
  held.store(scale);
  if (length > 0 && threadIdx.x % GROUP == 0) scales[index] = scale;
}

// Likewise, with a block for each.
KERNEL(MAX_THREADS) normalize_whole(float* samples, const u64* bounds, u32 longest, u64 first, u64, Scale* scales) {
  const u64 index = first + blockIdx.x;
  const Place place(bounds, longest, index);
  if (place.length > longest) return;
  const float origin = samples[place.start];
  Tiles tiles;
  tiles.load(samples + place.start, place.length, origin);
  const Scale scale = scale_of(origin, tiles.block_sums(origin), (u32)place.length);
  tiles.store(scale);
  if (threadIdx.x == 0) scales[index] = scale;
}

KERNEL(MAX_THREADS) normalize_sum(float* samples, const Long* signals, const Piece* pieces, Sums* results) {
  const Piece piece = pieces[blockIdx.x];
  const float origin = samples[signals[piece.signal].start];
  Tiles tiles;
  tiles.load(samples + piece.start, piece.length, origin);
  const Sums sums = tiles.block_sums(origin);
  if (threadIdx.x == 0) results[blockIdx.x] = sums;
}

// A block adds up the pieces of one signal, in pairs, where they lie.
KERNEL(MAX_THREADS) normalize_join(const float* samples, const Long* signals, Sums* results, Scale* scales) {
  const Long signal = signals[blockIdx.x];
  Sums* const sums = results + signal.first_piece;
  for (u64 distance = 1; distance < signal.pieces; distance *= 2) {
    for (u64 at = 2 * distance * threadIdx.x; at + distance < signal.pieces; at += 2 * distance * blockDim.x)
      sums[at] = sums[at] + sums[at + distance];
    __syncthreads();
  }
  if (threadIdx.x == 0) scales[signal.index] = scale_of(samples[signal.start], sums[0], signal.length);
}

KERNEL(MAX_THREADS) normalize_apply(float* samples, const Long* signals, const Piece* pieces, const Scale* scales) {
  // Backwards, because the cache still holds the pieces that were summed last.
  const Piece piece = pieces[gridDim.x - 1 - blockIdx.x];
  Tiles tiles;
  tiles.load(samples + piece.start, piece.length, 0);
  tiles.store(scales[signals[piece.signal].index]);
}
