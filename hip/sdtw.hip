// Sweeps, traces and moves of subsequence DTW; cell.h has the recurrence.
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
// long query spans many waves. Between waves the edge goes through device memory.
//
// Besides the defines of cell.h, the host gives ROWS, COLUMNS, STEPS_PER_SIGNAL, GRAIN, APART and:
//   CHANNELS  0 if a row's are too many for registers; each cell then reads them anew
//   PADS      how a query fills its lanes. 1: rows of zeros come before it, which suits any length.
//             0: as many lanes as must leave out their first row, which is a little faster
//   MOVES     1 to report the step into every cell, for walk.hip, instead of the last row

#include "cell.h"

#define NONE 0xffffffffu
// Strips of one channel load their samples a step ahead. The tallest without padding is meant for
// jobs that fill a wave; it saves those registers and brings them into the cache between signals.
#define LOADS_AHEAD (CHANNELS == 1 && (ROWS <= 48 || PADS))
// The plain cell has an order of its own on two kinds of AMD GPU; see `Strip::advance`.
#define IS_PLAIN (LOADS_AHEAD && WAYS == 1 && COST != COARSE && !MOVES)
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
  u32 first_report;      // of moves: its first word
  u32 outside;           // the cost of every cell in the column before it, unless that is stored
#if TRACE
  u32 first_end, past_ends;  // the ends to report on, counted from its first column
#else
  u32 column_in, column_out;  // where the column before it is and where its last one goes, or NONE
#endif
};

#include "exchange.h"
#include "reporter.h"
#include "samples.h"
#include "strip.h"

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
  const u32 lanes = (job.rows + ROWS - 1) / ROWS, spare_rows = lanes * ROWS - job.rows;
  const u32 delay = smaller(rank, lane);
  const bool reads_edge = lane == 0 && rank > 0;
  const bool writes_edge = !idle && lane == WAVE - 1 && rank + 1 < lanes;

  // A skipped row mirrors the row above it. Rows below 0 are the zeros above the matrix.
  Strip strip;
  strip.skips_first_row = !PADS && rank < spare_rows;
  const int first_row = idle ? -ROWS : (int)(rank * ROWS) - (int)(PADS ? spare_rows : smaller(rank + 1, spare_rows));
  strip.padding = rank == 0 ? spare_rows : 0;
  // Paths go down the zeros diagonally, so one from `row` begins `-row` columns on. Origins count from 1.
  auto zero_at = [](int row, int column) { return make_cell(0, column - row + 1); };
  auto cell_before = [&](int row) {
    if (row < 0) return zero_at(row, -1);
    Cell cell = make_cell(job.outside, 0);
#if !TRACE && !MOVES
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

#if MOVES
  Moves* const moves = (Moves*)((u32*)reports + job.first_report) + rank * steps;
#else
  Reporter reporter;
  reporter.out = reports + job.first_report;
  reporter.begin(job, rank + 1 == lanes, steps_per_block);
#endif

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
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
          if (TRACE && rank == 0) edge.at[j] = zero_at(first_row - 1, step * COLUMNS + j);
        Samples here;
#if LOADS_AHEAD
        here.copy(next), keep_order(), next.load(reference, job.reference, next_step, channels);
#else
        here.load(reference, job.reference, step, channels);
#endif
        keep_order();
        strip.advance(here, edge, penalty, channels);
        exchange.put(sink, edge);
#if MOVES
        moves[step] = strip.moves;
#else
        reporter.take(edge, step);
#endif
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

#if !TRACE && !MOVES
  if (idle || job.column_out == NONE) return;
  // Never true, as there are fewer waves; it keeps the loads that only warm the cache.
  bool differs = waves == NONE && touched == 0;
#pragma unroll
  for (int i = 0; i < ROWS; i++) {
    if (PADS ? first_row + i < 0 : i == 0 && strip.skips_first_row) continue;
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
