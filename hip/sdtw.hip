// Sweeps and traces of subsequence DTW; cell.h has the recurrence.
//
// A job is one query against one range of the reference. Each of its lanes keeps a strip of ROWS
// rows in registers and takes a tile of COLUMNS columns a step, one step behind the lane above:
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
// Besides the defines of cell.h, the host gives ROWS, COLUMNS, STEPS_PER_SIGNAL, GRAIN, APART
// and CHANNELS. CHANNELS is 0 if a row's are too many for registers; each cell then reads them anew.

#include "cell.h"

#define NONE 0xffffffffu
#define QUADS (CHANNELS > 0 ? (CHANNELS + 3) / 4 : 1)
// Strips of one channel load their samples a step ahead. The largest, which are meant for jobs that fill a wave,
// save those registers and bring the samples into the cache between signals instead.
#define LOADS_AHEAD (CHANNELS == 1 && ROWS <= 48)
// The plain cell has an order of its own on two kinds of AMD GPU; see `Strip::advance`.
#define IS_PLAIN (LOADS_AHEAD && WAYS == 1 && COST != COARSE)
#define WALKS_IN_PAIRS (IS_PLAIN && HAS_PACKED_FLOAT && COST == SQUARED)
#define SUBTRACTS_AHEAD (IS_PLAIN && HAS_DUAL_ISSUE && !TRACE)
#define LAG (COLUMNS / 2)

// Offsets count elements. Keep in step with `DeviceJob`.
struct Job {
  u32 query, rows;       // where its samples begin, and how many they are
  u32 reference, steps;  // likewise, the second in tiles
  u32 first_column;      // in the whole reference
  u32 first_lane;
  u32 edge;              // where the edge between its waves goes, in tiles
  u32 first_report;
  u32 outside;           // the cost of every cell in the column before it, unless that is stored
#if TRACE
  u32 first_end, past_ends;  // the ends to report on, counted from its first column
#else
  u32 column_in, column_out;  // where the column before it is and where its last one goes, or NONE
#endif
};

// The best end of a block: an `End`, or from a trace a `Traced`.
struct alignas(8) Report {
  u32 column, cost;
#if TRACE
  u64 origin;  // 1 + the job's column in which the path began; 0 if it came in from the left
#endif
};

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

#if CHANNELS == 1
// The reference over a tile.
struct Samples {
  float at[COLUMNS];
#if WALKS_IN_PAIRS
  Pair pairs[LAG];  // of samples LAG apart
#endif

  INLINE void load(const float* reference, u32 first_column, u32 step, u32) {
    // A sweep begins on a tile, and a trace anywhere.
    constexpr int RUN = TRACE || COLUMNS % 4 != 0 ? 1 : 4;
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
      if (CHANNELS == 0 || 4 * k + c < CHANNELS) sum.add(q.at[c], r.at[c]);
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

// What a lane holds of the matrix.
struct Strip {
#if CHANNELS == 1
  float query[ROWS];
#else
  Sample<(CHANNELS > 0)> query[ROWS];
#endif
  Cell column[ROWS];  // the latest column
  Cell corner;        // the cell above it
  bool skips_first_row;

  // Moves on by one tile. `edge` comes in as the row above and leaves as the last row.
  INLINE void advance(const Samples& reference, Edge& edge, float penalty, u32 channels) {
    Cell tile[ROWS + 1][COLUMNS + 1];
    tile[0][0] = corner;
#pragma unroll
    for (int i = 0; i < ROWS; i++) tile[i + 1][0] = column[i];
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) tile[0][j + 1] = edge.at[j];

    auto way_in = [&](int i, int j) { return enter(tile[i][j], tile[i][j + 1], tile[i + 1][j], penalty, i % 2 == 0); };
    auto keep = [&](int i, int j, Cell cell) { tile[i + 1][j + 1] = choose(i == 0 && skips_first_row, tile[0][j + 1], cell); };
    auto is_row = [](int i) { return i >= 0 && i < ROWS; };
#if WALKS_IN_PAIRS || SUBTRACTS_AHEAD
    auto finish = [&](int i, int j, Cell cell, float d) {
      cell.ways[0].cost = with_difference(cell.ways[0].cost, d);
      keep(i, j, cell);
    };
#endif
#if WALKS_IN_PAIRS
    // Two cells an instruction: one walks along the even rows, one along the odd rows half a tile
    // behind. That way the same four pairs of samples serve every row.
    auto row = [](int k) { return k / COLUMNS * 2; };
    auto differences = [&](int k) {
      const Pair samples = reference.pairs[k % LAG];
      return Pair{query[row(k + LAG)], query[row(k) + 1]} - (k % COLUMNS < LAG ? samples.yx : samples);
    };
    // The first and the last LAG cells have no partner, but they share their subtractions.
    constexpr int PAIRS = (ROWS - 1) * LAG;
    Pair lone[LAG], d = differences(0);
#pragma unroll
    for (int j = 0; j < LAG; j++) lone[j] = Pair{query[0], query[ROWS - 1]} - reference.pairs[j];
#pragma unroll
    for (int j = 0; j < LAG; j++) finish(0, j, way_in(0, j), lone[j].x);
#pragma unroll
    for (int k = 0; k < PAIRS; k++) {
      const int i0 = row(k + LAG), j0 = (k + LAG) % COLUMNS, i1 = row(k) + 1, j1 = k % COLUMNS;
      Cell a = way_in(i0, j0), b = way_in(i1, j1);
      Pair sum = fused(d, d, Pair{float_of(a.ways[0].cost), float_of(b.ways[0].cost)});
      // gfx942 idles if a packed result is used at once, so the next differences go in between.
      keep_order();
      if (k + 1 < PAIRS) d = differences(k + 1), hold(d);
      hold(sum), keep_order();
      a.ways[0].cost = bits_of(sum.x), b.ways[0].cost = bits_of(sum.y);
      keep(i0, j0, a), keep(i1, j1, b);
    }
#pragma unroll
    for (int j = 0; j < LAG; j++) finish(ROWS - 1, LAG + j, way_in(ROWS - 1, LAG + j), lone[j].y);
#else
#if SUBTRACTS_AHEAD
    float d[COLUMNS] = {reference.at[0] - query[0]};
#endif
    unrolled<ROWS + COLUMNS - 1>([&](int antidiagonal) INLINE_BODY {
#if SUBTRACTS_AHEAD
      // All minima first. Then the sums and the next differences are independent, and pair up.
      Cell entered[COLUMNS];
#pragma unroll
      for (int j = 0; j < COLUMNS; j++)
        if (is_row(antidiagonal - j)) entered[j] = way_in(antidiagonal - j, j);
      keep_order();
#pragma unroll
      for (int j = 0; j < COLUMNS; j++) {
        const int i = antidiagonal - j;
        if (is_row(i)) finish(i, j, entered[j], d[j]);
        if (is_row(i + 1)) d[j] = reference.at[j] - query[i + 1];
      }
#else
#pragma unroll
      for (int j = COLUMNS - 1; j >= 0; j--) {
        const int i = antidiagonal - j;
#if CHANNELS == 1
        if (is_row(i)) keep(i, j, with_sample(way_in(i, j), query[i], reference.at[j]));
#else
        if (is_row(i)) keep(i, j, with_samples(way_in(i, j), query[i], reference.at[j], channels));
#endif
      }
      // Left alone, AMD's compilers work far ahead, and run out of registers.
#pragma unroll
      for (int k = COLUMNS * WAYS - 1; k >= 0; k--)
        if (const int j = k / WAYS; is_row(antidiagonal - j)) pin(tile[antidiagonal - j + 1][j + 1].ways[k % WAYS].cost);
#endif
      keep_order();
    });
#endif

    corner = tile[0][COLUMNS];
#pragma unroll
    for (int i = 0; i < ROWS; i++) column[i] = tile[i + 1][COLUMNS];
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) edge.at[j] = tile[ROWS][j + 1];
  }
};

// Turns a job's last row into the best end of each block.
struct Reporter {
  Report* out;
  u32 first_column;
#if TRACE
  Way best;
  u32 best_column, first_end, past_ends, block_end;

  INLINE void begin(const Job& job, bool has_last_row, u32) {
    best = Way{INFINITE, 0}, best_column = 0;
    first_column = job.first_column;
    first_end = has_last_row ? job.first_end : NONE;
    past_ends = job.past_ends;
    block_end = smaller(job.first_end + GRAIN - (first_column + job.first_end) % GRAIN, past_ends);
  }

  INLINE void take(const Edge& row, u32 step) {
    if ((step + 1) * COLUMNS <= first_end) return;
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) {
      const u32 column = step * COLUMNS + j;
      if (column >= first_end && row.at[j].ways[0].cost < best.cost) best = row.at[j].ways[0], best_column = column;
      if (column + 1 == block_end) {
        *out++ = Report{first_column + best_column, best.cost, best.origin};
        best.cost = INFINITE;
        block_end = smaller(block_end + GRAIN, past_ends);
      }
    }
  }
#else
  Report best;  // of the current block; at cost 0 in the other lanes, so that they never branch
  u32 block_steps, block_end, steps;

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
    for (int j = 0; j < COLUMNS; j += 2) lowest = cheapest(row.at[j].ways[0].cost, row.at[(j + 1) % COLUMNS].ways[0].cost, lowest);
    // With `&&`, LLVM 17 branches twice.
    if ((lowest == best.cost) & (step + 1 != block_end)) return;
    if (lowest != best.cost) {
      best.cost = lowest;
#pragma unroll
      for (int j = COLUMNS - 1; j >= 0; j--)
        if (row.at[j].ways[0].cost == lowest) best.column = step * COLUMNS + j;
    }
    if (step + 1 == block_end) {
      *out++ = Report{first_column + best.column, best.cost};
      best = Report{0, HIGHEST};
      block_end = smaller(block_end + block_steps, steps);
    }
  }
#endif
};

KERNEL(4 * WAVE) TWO_WAVES
sdtw(const Job* __restrict__ jobs,
     const u32* __restrict__ job_of_lane,  // NONE for an idle lane
     u32 waves,
     const float* __restrict__ queries,
     const float* __restrict__ reference,  // with a tile of slack after each job, for the look-ahead
     u32 channels,
     float penalty,
     u32 steps_per_block,  // of a sweep
     u32* columns,         // that sweeps store, with the ways of each cell side by side
     Edge* edges,          // between waves
     u32* signals,         // from 0: [0] hands out wave numbers, [1 + w] counts the edges that wave w has written
     u32* changed,         // from 0: set for each job whose last column differs from what was stored
     Report* reports) {
  const u32 lane = lane_index();
  // Numbered in the order in which they start, waves only ever wait for one that is running.
  const u32 wave = from_lane(lane == 0 ? atomicAdd(signals, 1u) : 0u, 0);
  if (wave >= waves) return;
  u32* const written = signals + 1 + wave;

  // An idle lane goes through the motions with the first job, and touches none of its rows.
  const u32 job_index = job_of_lane[wave * WAVE + lane];
  const bool idle = job_index == NONE;
  const Job job = jobs[idle ? 0 : job_index];
  const u32 steps = idle ? 0 : job.steps;
  const u32 rank = idle ? 0 : wave * WAVE + lane - job.first_lane;
  const u32 lanes = (job.rows + ROWS - 1) / ROWS, short_lanes = lanes * ROWS - job.rows;
  const u32 delay = smaller(rank, lane);
  const bool reads_edge = lane == 0 && rank > 0;
  const bool writes_edge = !idle && lane == WAVE - 1 && rank + 1 < lanes;

  // A skipped row mirrors the row above it. Rows below 0 are the zeros above the matrix.
  Strip strip;
  strip.skips_first_row = rank < short_lanes;
  const int first_row = idle ? -ROWS : (int)(rank * ROWS) - (int)smaller(rank + 1, short_lanes);
  auto cell_before = [&](int row) {
    if (row < 0) return make_cell(0, 1);
    Cell cell = make_cell(job.outside, 0);
#if !TRACE
#pragma unroll
    for (int w = 0; w < WAYS; w++)
      if (job.column_in != NONE) cell.ways[w].cost = columns[job.column_in + row * WAYS + w];
#endif
    return cell;
  };
  strip.corner = cell_before(first_row - !strip.skips_first_row);
#pragma unroll
  for (int i = 0; i < ROWS; i++) {
    const int row = first_row + i;
#if CHANNELS == 1
    strip.query[i] = row < 0 ? 0.0f : queries[job.query + row];
#else
    strip.query[i].load(queries, job.query + (row < 0 ? 0 : row), channels);
#endif
    strip.column[i] = cell_before(row);
  }

  Reporter reporter;
  reporter.out = reports + job.first_report;
  reporter.begin(job, rank + 1 == lanes, steps_per_block);

  // The most steps of any lane: a maximum is the complement of the minimum of complements.
  u32 wave_steps = steps + delay;
  for (int mask = 1; mask < WAVE; mask *= 2) wave_steps = ~smaller(~wave_steps, ~from_lane_xor(wave_steps, mask));
  wave_steps = uniform(wave_steps);

  __shared__ Exchange exchanges[4];
  Exchange& exchange = exchanges[threadIdx.x / WAVE];
  if (lane == 0) exchange.put(Exchange::ZEROS, Edge{});
  const u32 steps_in = from_lane(reads_edge ? steps : 0, 0);
  const u32 steps_out = from_lane(writes_edge ? steps : 0, WAVE - 1);
  Samples next;
#if LOADS_AHEAD
  next.load(reference, job.reference, 0, channels);
  // Without this, AMD's compilers wait for the first loads again in every step.
#pragma unroll
  for (int j = 0; j < COLUMNS; j++) pin(next.at[j]);
#endif
  u32 touched = 0, touching = 0;

  for (u32 tick = 0; tick < wave_steps; tick += STEPS_PER_SIGNAL) {
    if (tick < steps_in) {
      const u32 needed = smaller(tick + STEPS_PER_SIGNAL, steps_in);
      const u32 link = from_lane(job.edge, 0);
      await_signal(written - 1, needed);
      if (tick + lane < needed) exchange.put(Exchange::IN + lane, edges[link + tick + lane]);
    }
    if (CHANNELS == 1 && !LOADS_AHEAD) {
      touched |= touching;
      touching = bits_of((reference + job.reference)[(u64)smaller(tick + STEPS_PER_SIGNAL + delay, steps) * COLUMNS]);
    }
    wave_barrier();

    u32 source = rank == 0 ? Exchange::ZEROS : reads_edge ? Exchange::IN : lane - 1;
    u32 sink = writes_edge ? Exchange::OUT : lane;
    const u32 first_step = tick - delay;
    u32 left = uniform(smaller(STEPS_PER_SIGNAL, wave_steps - tick));
    const u32 last_step = first_step + left;
    // The two conditions agree; each vendor's compiler makes the shorter loop of its own.
#pragma unroll 1
    for (u32 next_step = first_step; IS_AMD_CODE ? left > 0 : next_step != last_step; left--, source += reads_edge, sink += writes_edge) {
      Edge edge = exchange.get(source);
      wave_barrier();
      const bool is_active = next_step < steps;
      next_step++, pin(next_step);
      // One wait for the whole edge, and not one on each path.
      pin(edge.at[COLUMNS - 1].ways[WAYS - 1].cost);
      if (is_active) {
        const u32 step = next_step - 1;
        // A path leaves the zeros diagonally, so it begins in the next column; origins count from 1.
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
          if (TRACE && rank == 0) edge.at[j] = make_cell(0, step * COLUMNS + j + 2);
        Samples here;
#if LOADS_AHEAD
        here.copy(next), keep_order(), next.load(reference, job.reference, next_step, channels);
#else
        here.load(reference, job.reference, step, channels);
#endif
        keep_order();
        strip.advance(here, edge, penalty, channels);
        exchange.put(sink, edge);
        reporter.take(edge, step);
      }
      wave_barrier();
    }

    if (steps_out > 0) {
      const u32 link = from_lane(job.edge, WAVE - 1), step = from_lane(first_step, WAVE - 1) + lane;
      if (lane < STEPS_PER_SIGNAL && step < steps_out) edges[link + step] = exchange.get(Exchange::OUT + lane);
      release_fence();
      wave_barrier();
      if (writes_edge && tick + STEPS_PER_SIGNAL > delay) store_signal(written, first_step + STEPS_PER_SIGNAL);
    }
  }

#if !TRACE
  if (idle || job.column_out == NONE) return;
  // Never true, as there are fewer waves; it keeps the loads that only warm the cache.
  bool differs = waves == NONE && touched == 0;
#pragma unroll
  for (int i = 0; i < ROWS; i++) {
    if (i == 0 && strip.skips_first_row) continue;
#pragma unroll
    for (int w = 0; w < WAYS; w++) {
      u32& stored = columns[job.column_out + first_row * WAYS + i * WAYS + w];
      differs |= stored != strip.column[i].ways[w].cost;
      stored = strip.column[i].ways[w].cost;
    }
  }
  if (differs) changed[job_index] = 1;
#endif
}
