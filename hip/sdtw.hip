// Subsequence DTW:  D[i][j] = cost(q[i], r[j]) + min(D[i-1][j-1], D[i-1][j] + P, D[i][j-1] + P).
//
// A job is one query against one stretch of the reference. Each of its lanes keeps ROWS rows in
// registers and takes COLUMNS columns a step, one step behind the lane that holds the rows above:
//
//              reference ->
//     lane 0   . . . . . . [3]        [n]: the tile that the lane computes in the wave's step 3.
//     lane 1   . . . . [2]            Its top edge is the bottom edge that the lane above left
//     lane 2   . . [1]                in the step before, passed down through shared memory.
//     lane 3   [0]
//
// The host lays jobs end to end along the lanes, so a wave may hold several short queries, and a
// long query spans many waves. Between waves the edge goes through device memory. A query that
// does not fill its lanes exactly leaves out the first row in as many lanes as it must.
//
// The host defines ROWS, COLUMNS, STEPS_PER_SIGNAL, ABSOLUTE, PENALIZED, TRACE and COARSE.
// With TRACE each cell also carries the column in which its path began. With COARSE it holds two
// 16-bit lower bounds instead of a cost.

#include "cell.h"

// The arithmetic on a cell's bits.
#if COARSE
// The lower bound of src/kernels/sdtw/coarse.rs. Every word holds two codes or two sums.
#define MAX_SUMS BOTH_HALVES(0xffffu - 2 * 2047)
#define HIGHEST 0xffffffffu
INLINE u32 cheapest(u32 a, u32 b, u32 c) { return smaller_halves(smaller_halves(a, b), c); }
INLINE u32 with_penalty(u32 cost, float penalty) { return cost + bits_of(penalty); }
INLINE u32 with_cell(float q, float r, u32 cost) {
  return smaller_halves(add_distances(cost, bits_of(q), bits_of(r), !PENALIZED), MAX_SUMS);
}
#else
#define HIGHEST INFINITE
INLINE u32 cheapest(u32 a, u32 b, u32 c) { return smallest(a, b, c); }
INLINE u32 with_penalty(u32 cost, float penalty) { return bits_of(float_of(cost) + penalty); }
INLINE u32 with_cell(float q, float r, u32 cost) { return add_cost(r, q, cost); }
#endif

#define NONE 0xffffffffu
// Strips load their samples a step ahead. The tallest, which are meant for jobs that fill a wave,
// save those registers and bring the samples into the cache between signals instead.
#define LOADS_AHEAD (ROWS <= 48 && 4 * ROWS < REGISTERS_FOR_TWO_WAVES)

// Offsets count elements. Keep in step with `DeviceJob`.
struct Job {
  u32 query, rows;       // where its samples begin, and how many they are
  u32 reference, steps;  // likewise, the second in units of COLUMNS
  u32 first_column;      // in the whole reference
  u32 first_lane;
  u32 edge;              // where the edge between its waves goes, in units of COLUMNS
  u32 out;               // where its results go
  u32 outside;           // the cost of every cell in the column before it, unless that is stored
  // Sweep: where the column before it is and where its last one goes, or NONE.
  // Trace: the columns to report, `from` up to `to`.
  u32 from, to;
};

struct Cell {
  u32 cost;
#if TRACE
  u32 origin;  // 1 + the column in which the path began; 0 if it came in from the left
#endif
};

// A sweep reports a minimum with its column, as an `End`; a trace, a cell with its origin.
struct alignas(8) Report {
  u32 column, cost;
};

struct alignas(16) Edge {
  Cell at[COLUMNS];
};

// A wave's shared memory: slots that each hold an edge. Cut in 16-byte parts, with the same part
// of all slots side by side, so that lanes do not meet in a bank.
struct Exchange {
  // Slot `lane` is that lane's own. The runs IN and OUT hold the edges between this wave and its
  // neighbours, one for each step between two signals.
  static constexpr int IN = WAVE, OUT = IN + STEPS_PER_SIGNAL, ZEROS = OUT + STEPS_PER_SIGNAL;
  static constexpr int PARTS = sizeof(Edge) / 16;
  struct alignas(16) Part {
    Cell at[COLUMNS / PARTS];
  } parts[PARTS][ZEROS + 1];

  INLINE Edge get(u32 slot) const {
    Edge edge;
#pragma unroll
    for (int p = 0; p < PARTS; p++) {
      const Part part = parts[p][slot];
#pragma unroll
      for (int k = 0; k < COLUMNS / PARTS; k++) edge.at[p * COLUMNS / PARTS + k] = part.at[k];
    }
    return edge;
  }

  INLINE void put(u32 slot, const Edge& edge) {
#pragma unroll
    for (int p = 0; p < PARTS; p++) {
      Part part;
#pragma unroll
      for (int k = 0; k < COLUMNS / PARTS; k++) part.at[k] = edge.at[p * COLUMNS / PARTS + k];
      parts[p][slot] = part;
    }
  }
};

struct alignas(16) Samples {
  float at[COLUMNS];
};

INLINE Cell make_cell(u32 cost, u32 origin) {
#if TRACE
  return Cell{cost, origin};
#else
  return Cell{cost};
#endif
}

INLINE Cell choose(bool first, Cell a, Cell b) {
#if TRACE
  return Cell{first ? a.cost : b.cost, first ? a.origin : b.origin};
#else
  return Cell{first ? a.cost : b.cost};
#endif
}

// The cheapest way into a cell. Among equals the diagonal wins, then up.
// Neighbours on an anti-diagonal share an operand. `swapped` puts it in the same place for both,
// where NVIDIA's operand cache saves a register read; those reads bound the kernel.
INLINE Cell best_step(Cell diagonal, Cell up, Cell left, float penalty, bool swapped) {
  if (PENALIZED) {
    up.cost = with_penalty(up.cost, penalty);
    left.cost = with_penalty(left.cost, penalty);
  }
  const u32 cost = swapped ? cheapest(diagonal.cost, left.cost, up.cost) : cheapest(diagonal.cost, up.cost, left.cost);
  Cell best = choose(diagonal.cost == cost, diagonal, choose(up.cost == cost, up, left));
  best.cost = cost;
#if TRACE
  compute_together(best.cost, best.origin);
#endif
  return best;
}

// What a lane holds of the matrix.
struct Strip {
  float query[ROWS];
  Cell column[ROWS];  // the latest column
  Cell corner;        // the cell above it
  bool skips_first_row;

  // Moves on by one tile. `edge` comes in as the row above and leaves as the last row.
  INLINE void advance(const Samples& reference, Edge& edge, float penalty) {
    Cell tile[ROWS + 1][COLUMNS + 1];
    tile[0][0] = corner;
#pragma unroll
    for (int i = 0; i < ROWS; i++) tile[i + 1][0] = column[i];
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) tile[0][j + 1] = edge.at[j];

    auto way_in = [&](int i, int j) { return best_step(tile[i][j], tile[i][j + 1], tile[i + 1][j], penalty, i % 2 == 0); };
    auto keep = [&](int i, int j, Cell cell) { tile[i + 1][j + 1] = choose(i == 0 && skips_first_row, tile[0][j + 1], cell); };
    auto compute = [&](int i, int j) {
      if (i < 0 || i >= ROWS) return;
      Cell cell = way_in(i, j);
      cell.cost = with_cell(query[i], reference.at[j], cell.cost);
      keep(i, j, cell);
    };
#if HAS_PACKED_FLOAT && !ABSOLUTE
    // Two cells an instruction: one walks along the even rows, one along the odd rows just behind.
    compute(0, 0);
#pragma unroll
    for (int k = 0; k < (ROWS + 1) / 2 * COLUMNS; k++) {
      const int i0 = (k + 1) / COLUMNS * 2, j0 = (k + 1) % COLUMNS, i1 = k / COLUMNS * 2 + 1, j1 = k % COLUMNS;
      if (i0 >= ROWS || i1 >= ROWS) {
        compute(i0, j0), compute(i1, j1);
        continue;
      }
      Cell a = way_in(i0, j0), b = way_in(i1, j1);
      const Pair d = Pair{query[i0], query[i1]} - Pair{reference.at[j0], reference.at[j1]};
      const Pair sum = fused(d, d, Pair{float_of(a.cost), float_of(b.cost)});
      a.cost = bits_of(sum.x), b.cost = bits_of(sum.y);
      keep(i0, j0, a), keep(i1, j1, b);
    }
#else
#pragma unroll
    for (int antidiagonal = 0; antidiagonal < ROWS + COLUMNS - 1; antidiagonal++) {
#pragma unroll
      for (int j = COLUMNS - 1; j >= 0; j--) compute(antidiagonal - j, j);
    }
#endif

    corner = tile[0][COLUMNS];
#pragma unroll
    for (int i = 0; i < ROWS; i++) column[i] = tile[i + 1][COLUMNS];
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) edge.at[j] = tile[ROWS][j + 1];
  }
};

// Turns a job's last row into its results.
struct Reporter {
  Report* out;
#if TRACE
  u32 from, count;

  INLINE void begin(const Job& job, bool has_last_row, u32) {
    from = has_last_row ? job.from : NONE;
    count = job.to - job.from;
  }

  INLINE void take(const Edge& row, u32 step) {
    if ((step + 1) * COLUMNS <= from) return;
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) {
      const u32 index = step * COLUMNS + j - from;
      if (index < count) out[index] = Report{row.at[j].origin, row.at[j].cost};
    }
  }
#else
  Report best;  // of the current block; at cost 0 in the other lanes, so that they never branch
  u32 block_steps, block_end, steps, first_column;

  INLINE void begin(const Job& job, bool has_last_row, u32 steps_per_block) {
    best = Report{0, has_last_row ? HIGHEST : 0};
    block_steps = steps_per_block;
    steps = job.steps;
    first_column = job.first_column;
    block_end = has_last_row ? smaller(block_steps, steps) : NONE;
  }

  INLINE void take(const Edge& row, u32 step) {
    u32 lowest = best.cost;
#pragma unroll
    for (int j = 0; j < COLUMNS; j += 2) lowest = cheapest(row.at[j].cost, row.at[j + 1].cost, lowest);
    if (lowest == best.cost && step + 1 != block_end) return;
    if (lowest != best.cost) {
      best.cost = lowest;
#pragma unroll
      for (int j = COLUMNS - 1; j >= 0; j--)
        if (row.at[j].cost == lowest) best.column = step * COLUMNS + j;
    }
    if (step + 1 == block_end) {
      *out++ = Report{first_column + best.column, best.cost};
      best = Report{0, HIGHEST};
      block_end = smaller(block_end + block_steps, steps);
    }
  }
#endif
};

// `signals[0]` hands out wave numbers, `signals[1 + w]` counts the steps whose edge wave w has
// written, and `changed[job]` is set when a job's last column differs from what was there.
// All start at 0. `reference` has one step of slack for the look-ahead.
KERNEL(4 * WAVE)
sdtw(const Job* __restrict__ jobs, const u32* __restrict__ job_of_lane, u32 waves,
     const float* __restrict__ queries, const float* __restrict__ reference, float penalty,
     u32 steps_per_block, u32* columns, Edge* edges, u32* signals, u32* changed, Report* reports) {
  const u32 lane = lane_index();
  // Numbered in the order in which they start, waves only ever wait for one that is running.
  const u32 wave = from_lane(lane == 0 ? atomicAdd(signals, 1u) : 0u, 0);
  if (wave >= waves) return;
  volatile u32* const written = signals + 1 + wave;

  const u32 job_index = job_of_lane[wave * WAVE + lane];
  const bool idle = job_index == NONE;
  const Job job = jobs[idle ? 0 : job_index];
  const u32 steps = idle ? 0 : job.steps;
  const u32 rank = idle ? 0 : wave * WAVE + lane - job.first_lane;
  const u32 lanes = (job.rows + ROWS - 1) / ROWS, short_lanes = lanes * ROWS - job.rows;
  const u32 delay = smaller(rank, lane);
  const bool reads_edge = lane == 0 && rank > 0;
  const bool writes_edge = !idle && lane == WAVE - 1 && rank + 1 < lanes;

  // A skipped row mirrors the row above it, and row -1 is the zeros above the matrix.
  Strip strip;
  strip.skips_first_row = rank < short_lanes;
  const int first_row = (int)(rank * ROWS) - (int)smaller(rank + 1, short_lanes);
  auto cell_before = [&](int row) {
    if (row < 0) return make_cell(0, 1);
    return make_cell(TRACE || job.from == NONE ? job.outside : columns[job.from + row], 0);
  };
  strip.corner = cell_before(first_row - !strip.skips_first_row);
#pragma unroll
  for (int i = 0; i < ROWS; i++) {
    strip.query[i] = first_row + i < 0 ? 0.0f : queries[job.query + first_row + i];
    strip.column[i] = cell_before(first_row + i);
  }

  Reporter reporter;
  reporter.out = reports + job.out;
  reporter.begin(job, rank + 1 == lanes, steps_per_block);

  u32 wave_steps = steps + delay;
  for (int mask = 1; mask < WAVE; mask *= 2) wave_steps = ~smaller(~wave_steps, ~from_lane_xor(wave_steps, mask));

  __shared__ Exchange exchanges[4];
  Exchange& exchange = exchanges[threadIdx.x / WAVE];
  if (lane == 0) exchange.put(Exchange::ZEROS, Edge{});
  const u32 steps_in = from_lane(reads_edge ? steps : 0, 0);
  const u32 steps_out = from_lane(writes_edge ? steps : 0, WAVE - 1);
  const Samples* const samples = (const Samples*)(reference + job.reference);
  Samples next = samples[0];
  u32 touched = 0, touching = 0;

  for (u32 tick = 0; tick < wave_steps; tick += STEPS_PER_SIGNAL) {
    if (tick < steps_in) {
      const u32 needed = smaller(tick + STEPS_PER_SIGNAL, steps_in);
      const u32 link = from_lane(job.edge, 0);
      while (written[-1] < needed) pause_wave();
      device_fence();
      if (tick + lane < needed) exchange.put(Exchange::IN + lane, edges[link + tick + lane]);
    }
    if (!LOADS_AHEAD) {
      touched |= touching;
      touching = bits_of(samples[smaller(tick + STEPS_PER_SIGNAL + delay, steps)].at[0]);
    }
    wave_barrier();

    u32 source = rank == 0 ? Exchange::ZEROS : reads_edge ? Exchange::IN : lane - 1;
    u32 sink = writes_edge ? Exchange::OUT : lane;
    const u32 first_step = tick - delay;
    const u32 last_step = first_step + smaller(STEPS_PER_SIGNAL, wave_steps - tick);
#pragma unroll 1
    for (u32 step = first_step; step != last_step; step++, source += reads_edge, sink += writes_edge) {
      Edge edge = exchange.get(source);
      wave_barrier();
      if (step < steps) {
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)  // Off the zeros, a path begins one column further on.
          if (TRACE && rank == 0) edge.at[j] = make_cell(0, step * COLUMNS + j + 2);
        const Samples here = LOADS_AHEAD ? next : samples[step];
        if (LOADS_AHEAD) next = samples[step + 1];
        strip.advance(here, edge, penalty);
        exchange.put(sink, edge);
        reporter.take(edge, step);
      }
      wave_barrier();
    }

    if (steps_out > 0) {
      const u32 link = from_lane(job.edge, WAVE - 1), step = from_lane(first_step, WAVE - 1) + lane;
      if (lane < STEPS_PER_SIGNAL && step < steps_out) edges[link + step] = exchange.get(Exchange::OUT + lane);
      device_fence();
      wave_barrier();
      if (writes_edge && tick + STEPS_PER_SIGNAL > delay) *written = first_step + STEPS_PER_SIGNAL;
    }
  }

  if (TRACE || idle || job.to == NONE) return;
  // Never true, as there are fewer waves; it keeps the loads that only warm the cache.
  bool differs = waves == NONE && touched == 0;
#pragma unroll
  for (int i = 0; i < ROWS; i++) {
    if (i == 0 && strip.skips_first_row) continue;
    u32& stored = columns[job.to + first_row + i];
    differs |= stored != strip.column[i].cost;
    stored = strip.column[i].cost;
  }
  if (differs) changed[job_index] = 1;
}
