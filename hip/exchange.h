// How the lanes of sdtw.hip hand the edges of their tiles down.

#define EDGE_WAYS (COLUMNS * WAYS)
#define ALIGNMENT(bytes) ((bytes) % 16 == 0 ? 16 : (bytes) % 8 == 0 ? 8 : 4)

// The top or bottom row of a tile.
struct alignas(ALIGNMENT(EDGE_WAYS * sizeof(Way))) Edge {
  Cell at[COLUMNS];
};

// A wave's shared memory: slots that each hold an edge. Cut in parts of up to 16 bytes, with the
// same part of all slots side by side, so that lanes do not meet in a bank.
struct Exchange {
  // Slot `lane` is that lane's own. The runs IN and OUT hold the edges between this wave and its
  // neighbours, one for each step between two signals.
  static constexpr int IN = WAVE, OUT = IN + STEPS_PER_SIGNAL, ZEROS = OUT + STEPS_PER_SIGNAL;
  static constexpr int PART_WAYS = ALIGNMENT(sizeof(Edge)) / sizeof(Way), PARTS = EDGE_WAYS / PART_WAYS;
  struct alignas(ALIGNMENT(sizeof(Edge))) Part {
    Way at[PART_WAYS];
  } parts[PARTS][ZEROS + 1];

  INLINE Edge get(u32 slot) const {
    Edge edge;
#pragma unroll
    for (int p = 0; p < PARTS; p++) {
      const Part part = parts[p][slot];
#pragma unroll
      for (int k = 0; k < PART_WAYS; k++) edge.at[(p * PART_WAYS + k) / WAYS].ways[(p * PART_WAYS + k) % WAYS] = part.at[k];
    }
    return edge;
  }

  INLINE void put(u32 slot, const Edge& edge) {
#pragma unroll
    for (int p = 0; p < PARTS; p++) {
      Part part;
#pragma unroll
      for (int k = 0; k < PART_WAYS; k++) part.at[k] = edge.at[(p * PART_WAYS + k) / WAYS].ways[(p * PART_WAYS + k) % WAYS];
      parts[p][slot] = part;
    }
  }
};
