// How a lane of sdtw.hip reads the samples of its tile.

#define QUADS (CHANNELS > 0 ? (CHANNELS + 3) / 4 : 1)

#if CHANNELS == 1
// The reference over a tile.
struct Samples {
  float at[COLUMNS];
#if WALKS_IN_PAIRS
  Pair pairs[LAG];  // of samples LAG apart
#endif

  INLINE void load(const float* reference, u32 first_column, u32 step, u32) {
    // Only a sweep is sure to begin on a tile.
    constexpr int RUN = TRACE || MOVES || COLUMNS % 4 != 0 ? 1 : 4;
    struct alignas(4 * RUN) Run {
      float at[RUN];
    };
    const Run* const runs = (const Run*)(reference + first_column) + (u64)step * (COLUMNS / RUN);
    // In small parts, here and below: LLVM 17 copies a whole array through scratch memory.
#pragma unroll
    for (int j = 0; j < COLUMNS; j += RUN) {
      const Run run = runs[j / RUN];
#pragma unroll
      for (int k = 0; k < RUN; k++) at[j + k] = run.at[k];
    }
  }

  // Takes over what was loaded ahead.
  INLINE void copy(const Samples& other) {
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) at[j] = other.at[j];
#if WALKS_IN_PAIRS
#pragma unroll
    for (int j = 0; j < LAG; j++) {
      Pair pair = {at[j], at[j + LAG]};
      pin(pair);
      pairs[j] = pair, at[j] = pair.x, at[j + LAG] = pair.y;
    }
#endif
  }
};
#else
// Signals of several channels lie in groups of 32 samples. A group has the first four channels of
// all its samples, then the next four, and so on, with zeros to fill up. Samples APART apart
// are neighbours. That is the usual width of a tile, so neighbouring lanes read the same cache line.
// A query has the neighbours of each quad swapped: NVIDIA's registers alternate between two banks,
// and a difference of two in one bank takes twice as long.
// `grouped` in src/kernels/sdtw/gpu/reference.rs lays them out.
#define GROUP 32
INLINE const Quad* first_quad(const float* signal, u32 sample, u32 channels) {
  const u32 quads = CHANNELS > 0 ? QUADS : (channels + 3) / 4;
  return (const Quad*)signal + (u64)(sample / GROUP) * (quads * GROUP) + sample % APART * (GROUP / APART) + sample % GROUP / APART;
}

// The channels of one sample: in registers if HELD, else read when they are needed.
template <bool HELD> struct Sample {
  const Quad* in_memory;
  Quad held[HELD ? QUADS : 1];

  INLINE void load(const float* signal, u32 sample, u32 channels) {
    in_memory = first_quad(signal, sample, channels);
#pragma unroll
    for (int k = 0; k < (HELD ? QUADS : 0); k++) held[k] = in_memory[k * GROUP];
  }

  INLINE Quad quad(u32 k) const { return HELD ? held[k] : in_memory[k * GROUP]; }
};

// The reference over a tile. A single row uses each value once, so holding them would save nothing.
struct Samples {
  Sample<(ROWS > 1)> at[COLUMNS];

  INLINE void load(const float* reference, u32 first_column, u32 step, u32 channels) {
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) at[j].load(reference, first_column + step * COLUMNS + j, channels);
  }
};

// `cell` with the cost of pairing two samples added.
template <class Q, class R> INLINE Cell with_samples(Cell cell, const Q& query, const R& reference, u32 channels) {
  Sum sum = {cell};
  auto add = [&](u32 k) INLINE_BODY {
    const Quad q = query.quad(k), r = reference.quad(k);
#pragma unroll
    for (int c = 0; c < 4; c++)
      if (CHANNELS == 0 || 4 * k + c < CHANNELS) sum.add(q.at[c ^ 1], r.at[c]);
  };
  if (CHANNELS > 0) {
    unrolled<QUADS>(add);
  } else {
#pragma unroll 8
    for (u32 k = 0; 4 * k < channels; k++) add(k);
  }
  return sum.total();
}
#endif
