// Banded global DTW of a signal in each lane against one that all share; src/kernels/pairs/scalar.rs
// defines it.
//
// A lane's own signal runs down the rows, and the shared one along the columns. A *strip* of rows is
// crossed four columns at a time, and leaves its last row, the *edge*, in memory for the next strip:
//
//             corner   top[0..4]       <- the edge that the strip above left
//     q[0]    left[0]  . . . .
//     q[1]    left[1]  . . . .
//     q[2]    left[2]  . . . .         -> the edge for the strip below
//
// All lanes are in the same columns, so those samples take scalar registers, which cost no reads.
// Signals of unequal lengths end in the same row: infinite samples pad them in front.
//
// The host defines what cell.h needs, BANDED as 0 or 1, and CHANNELS, which is 0 if they are too
// many for registers.

#include "cell.h"

// Rows come in multiples of the lowest strip. Taller ones send less through memory, and overshoot a band more.
#define LOW_STRIP 8
#define TALL_STRIP (CHANNELS != 1 ? LOW_STRIP : BANDED ? (IS_AMD_CODE ? 16 : 32) : REGISTERS_FOR_TWO_WAVES / 4)

// AMD's compilers have registers for no more channels than these.
#if IS_AMD_CODE && CHANNELS > (REGISTERS_FOR_TWO_WAVES < 256 ? 2 : 8)
#undef CHANNELS
#define CHANNELS 0
#endif

// What a lane needs to know of its pair. Only `own`, `edge`, `length` and `band` differ between lanes.
struct Problem {
  const float* own;    // [row][channel][lane], from this lane on
  const Quad* shared;  // [column / 4][channel]
  Quad* edge;          // [column / 4][lane], from this lane on
  int rows;            // With the padding.
  int length, columns, channels, band;
  float penalty;
};

// How far a lane has come through its pair.
struct Sweep {
  int row, padding;
  int written;       // The edge is infinite from this quad on, whatever memory holds.
  int below, above;  // The band is -below <= column - row <= above.
  int least_below, most_below, least_above, most_above;  // Over the lanes.
};

// What a strip holds between two tiles.
template <int ROWS> struct Strip {
  const float* own;
  float q[CHANNELS ? ROWS * CHANNELS : 1];
  u32 corner, left[ROWS];
};

// Crosses the tile under `top`, and gives its last row.
template <int ROWS, bool MASKED>
INLINE Quad cross_tile(const Problem& pair, const Sweep& sweep, Strip<ROWS>& strip, int quad, Quad top, Quad samples) {
  // The pins keep AMD's compilers from working ahead until they run out of registers: on what the
  // two kinds of tile have in common, on addresses, on masks and on later cells.
#pragma unroll
  for (int j = 0; j < 4 && MASKED && CHANNELS == 1; j++) pin(samples.at[j]);
  u32 row_stride = pair.channels * WAVE;
  const Quad* shared = pair.shared + u64(quad) * pair.channels;
  if (!CHANNELS) pin(row_stride), pin(shared);
#pragma unroll
  for (int at = 0; at < ROWS * CHANNELS && MASKED && CHANNELS > 1; at++) pin(strip.q[at]);
  u32 cells[ROWS + 1][5];
  cells[0][0] = strip.corner;
#pragma unroll
  for (int j = 0; j < 4; j++) cells[0][j + 1] = bits_of(top.at[j]);
#pragma unroll
  for (int i = 0; i < ROWS; i++) cells[i + 1][0] = strip.left[i];

  u32 into_band = 4 * quad - sweep.row + sweep.below, width = sweep.below + sweep.above;
  // The four cells of an anti-diagonal do not wait for each other.
#pragma unroll
  for (int step = 0; step < ROWS + 3; step++) {
    if (MASKED) pin(into_band);
#pragma unroll
    for (int j = 0; j < 4; j++) {
      const int i = step - j;
      if (i < 0 || i >= ROWS) continue;
      auto q = [&](u32 k) { return CHANNELS ? strip.q[i * CHANNELS + k] : strip.own[i * row_stride + k * WAVE]; };
      auto r = [&](u32 k) { return CHANNELS == 1 ? samples.at[j] : shared[k].at[j]; };
      const Cell before = enter(make_cell(cells[i][j]), make_cell(cells[i][j + 1]), make_cell(cells[i + 1][j]), pair.penalty, j % 2 == 0);
      const u32 cost = add_cost<CHANNELS>(before, q, r, pair.channels).ways[0].cost;
      cells[i + 1][j + 1] = MASKED && into_band + j - i > width ? INFINITE : cost;
      if (CHANNELS > 1 || (CHANNELS && BANDED && REGISTERS_FOR_TWO_WAVES < 256)) pin(cells[i + 1][j + 1]), keep_order();
    }
  }

  Quad bottom;
#pragma unroll
  for (int j = 0; j < 4; j++) bottom.at[j] = float_of(cells[ROWS][j + 1]);
  strip.corner = cells[0][4];
#pragma unroll
  for (int i = 0; i < ROWS; i++) strip.left[i] = cells[i + 1][4];
  return bottom;
}

// Crosses the next ROWS rows, and gives the cheapest cell of the last.
template <int ROWS> INLINE u32 cross_strip(const Problem& pair, Sweep& sweep) {
  const int row = sweep.row, last_row = row + ROWS - 1, quads = (pair.columns + 3) / 4;
  const int begin = BANDED ? max(row - sweep.most_below, 0) / 4 : 0;
  const int end = BANDED ? min((last_row + sweep.most_above) / 4 + 1, quads) : quads;
  Quad* edge = pair.edge + u64(begin) * WAVE;

  Strip<ROWS> strip;
  strip.own = pair.own + u64(row) * pair.channels * WAVE;
  // Every path begins at a 0 before the first column, in the row above the signal's first.
  strip.corner = begin > 0 ? bits_of(edge[-WAVE].at[3]) : row == sweep.padding ? 0 : INFINITE;
#pragma unroll
  for (int i = 0; i < ROWS; i++) strip.left[i] = sweep.padding - row == i + 1 ? 0 : INFINITE;
#pragma unroll
  for (int at = 0; at < ROWS * CHANNELS; at++) strip.q[at] = strip.own[at * WAVE];

  const float infinity = float_of(INFINITE);
  const Quad unreached = {{infinity, infinity, infinity, infinity}};
  u32 lowest = INFINITE;
  // Each tile's loads are made during the tile before. Their conditions keep NVIDIA's compiler
  // from putting them off to its end.
  Quad next_top = unreached, next_samples = pair.shared[begin];
  if (begin < sweep.written) next_top = *edge;
#pragma unroll 1
  for (int quad = begin; quad < end; quad++, edge += WAVE) {
    Quad top = next_top, samples = next_samples;
    if (quad + 1 < end) next_samples = pair.shared[quad + 1];
    if (quad + 1 < sweep.written) next_top = edge[WAVE];
    else if (BANDED) next_top = unreached;
#pragma unroll
    for (int j = 0; j < 4 && CHANNELS == 1; j++) samples.at[j] = float_of(same_in_all_lanes(bits_of(samples.at[j])));
    const bool is_inside = !BANDED || (last_row - 4 * quad <= sweep.least_below && 4 * quad + 3 - row <= sweep.least_above);
    const Quad bottom = is_inside ? cross_tile<ROWS, false>(pair, sweep, strip, quad, top, samples)
                                  : cross_tile<ROWS, true>(pair, sweep, strip, quad, top, samples);
    *edge = bottom;
#pragma unroll
    for (int j = 0; j < 4; j++) lowest = smaller(lowest, bits_of(bottom.at[j]));
  }
  sweep.row += ROWS;
  sweep.written = end;
  return lowest;
}

// Crosses the tallest strip of ROWS, half that, and so on, that has at most `room` rows.
template <int ROWS> INLINE u32 cross_tallest(const Problem& pair, Sweep& sweep, int room) {
  if constexpr (ROWS > LOW_STRIP)
    if (room < ROWS) return cross_tallest<ROWS / 2>(pair, sweep, room);
  return cross_strip<ROWS>(pair, sweep);
}

// The cost of this lane's pair. ABANDONS is for lanes of one length: it may then give infinity, if
// all their costs are over `limit`.
template <bool ABANDONS> INLINE float global_cost(const Problem& pair, float limit) {
  Sweep sweep;
  sweep.row = sweep.written = 0;
  sweep.padding = pair.rows - pair.length;
  if (BANDED) {
    sweep.below = pair.band + max(pair.length - pair.columns, 0) + sweep.padding;
    sweep.above = pair.band + max(pair.columns - pair.length, 0) - sweep.padding;
    sweep.least_below = -wave_max(-sweep.below), sweep.most_below = wave_max(sweep.below);
    sweep.least_above = -wave_max(-sweep.above), sweep.most_above = wave_max(sweep.above);
  }
  // A strip crosses as many columns outside the band as it has rows.
  const int tallest = BANDED ? (sweep.most_below + sweep.most_above) / 3 : TALL_STRIP;

  while (sweep.row < pair.rows) {
    const u32 lowest = cross_tallest<TALL_STRIP>(pair, sweep, min(pair.rows - sweep.row, tallest));
    if (ABANDONS && !in_any_lane(float_of(lowest) <= limit)) return float_of(INFINITE);
  }
  const int last = pair.columns - 1;
  return pair.edge[u64(last / 4) * WAVE].at[last % 4];
}

// The next task that no wave has taken.
INLINE u32 take_task(u32* taken) { return wave_max(lane_index() == 0 ? atomicAdd(taken, 1u) : 0); }
