// The two-pass z-normalizer; src/kernels/normalize/scalar.rs defines the order of its sums.
//
// A block keeps a piece of a signal in registers, one tile in each group of 32 lanes, so a wave of
// 64 holds two tiles. A signal that fits one block is read from device memory once. A longer one
// is cut into pieces, which `normalize_sum` and `normalize_apply` each read.

constexpr int LANES = 32;
constexpr int SLOTS = TILE / LANES;

struct Sums {
  double plain, squares;
};

struct Scale {
  double origin, mean, sigma, gain;
};

struct Piece {
  u64 start;
  u64 signal_start;
  u32 length;
  u32 signal;
};

struct PieceSums {
  double origin;
  Sums sums;
};

// The first of this thread's samples in a piece; the others follow LANES apart.
INLINE int first_sample() { return threadIdx.x / LANES * TILE + threadIdx.x % LANES; }

// Padding with the origin adds exact zeros to the sums.
INLINE void load(float (&x)[SLOTS], const float* piece, int length, float origin) {
  const float* own = piece + first_sample();
  int left = length - first_sample();
#pragma unroll
  for (int slot = 0; slot < SLOTS; slot++) x[slot] = slot * LANES < left ? own[slot * LANES] : origin;
}

INLINE void store(float* piece, int length, const float (&x)[SLOTS], Scale scale) {
  float* own = piece + first_sample();
  int left = length - first_sample();
#pragma unroll
  for (int slot = 0; slot < SLOTS; slot++) {
    float normalized = (float)(((double)x[slot] - scale.origin - scale.mean) * scale.gain);
    if (slot * LANES < left) own[slot * LANES] = normalized;
  }
}

INLINE Sums add_lane(Sums sums, int mask) {
  return {sums.plain + from_lane_xor(sums.plain, mask), sums.squares + from_lane_xor(sums.squares, mask)};
}

// Gives every thread the sums of the whole block.
INLINE Sums block_sums(const float (&x)[SLOTS], double origin) {
  Sums sums = {0, 0};
#pragma unroll
  for (int slot = 0; slot < SLOTS; slot++) {
    double d = (double)x[slot] - origin;
    sums = {sums.plain + d, fused(d, d, sums.squares)};
  }
#pragma unroll
  for (int mask = LANES / 2; mask > 0; mask /= 2) sums = add_lane(sums, mask);

  __shared__ Sums of_tile[MAX_THREADS / LANES];
  if (threadIdx.x % LANES == 0) of_tile[threadIdx.x / LANES] = sums;
  __syncthreads();

  int tiles = blockDim.x / LANES, leaves = 1;
  while (leaves < tiles) leaves *= 2;
  int tile = threadIdx.x & (leaves - 1);
  sums = tile < tiles ? of_tile[tile] : Sums{0, 0};
  for (int mask = 1; mask < leaves; mask *= 2) sums = add_lane(sums, mask);
  return sums;
}

INLINE Scale scale_of(double origin, Sums sums, int length) {
  double mean = sums.plain / length;
  double variance = sums.squares / length - mean * mean;
  if (!(variance > 0)) return {origin, mean, 0, 0};
  double sigma = sqrt(variance);
  return {origin, mean, sigma, 1 / sigma};
}

// Each block takes a whole signal, unless that is longer than `longest`. Without `bounds`, every
// signal is that long.
KERNEL(MAX_THREADS) normalize_whole(float* samples, const u64* bounds, u32 longest, u64 first, Scale* scales) {
  u64 index = first + blockIdx.x;
  u64 start = bounds ? bounds[index] : index * longest;
  u64 length = bounds ? bounds[index + 1] - start : longest;
  if (length > longest) return;
  float* signal = samples + start;
  float origin = signal[0], x[SLOTS];
  load(x, signal, length, origin);
  Scale scale = scale_of(origin, block_sums(x, origin), length);
  store(signal, length, x, scale);
  if (threadIdx.x == 0) scales[index] = scale;
}

KERNEL(MAX_THREADS) normalize_sum(const float* samples, const Piece* pieces, PieceSums* results) {
  Piece piece = pieces[blockIdx.x];
  float origin = samples[piece.signal_start], x[SLOTS];
  load(x, samples + piece.start, piece.length, origin);
  Sums sums = block_sums(x, origin);
  if (threadIdx.x == 0) results[blockIdx.x] = {origin, sums};
}

KERNEL(MAX_THREADS) normalize_apply(float* samples, const Piece* pieces, const Scale* scales) {
  // Backwards, because the cache still holds the pieces that were summed last.
  Piece piece = pieces[gridDim.x - 1 - blockIdx.x];
  float x[SLOTS];
  load(x, samples + piece.start, piece.length, 0);
  store(samples + piece.start, piece.length, x, scales[piece.signal]);
}
