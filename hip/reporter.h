// What sdtw.hip keeps of the last row.

// The best end of a block: an `End`, or from a trace a `Traced`.
struct alignas(8) Report {
  u32 column, cost;
#if TRACE
  u64 origin;  // 1 + the job's column in which the path began; 0 if it came in from the left
#endif
};

// Turns a job's last row into the best end of each block.
struct Reporter {
  Report* out;
  u32 first_column;
#if TRACE
  struct Best {
    Way way;
    u32 column;

    // Without a branch: the whole wave would wait for this one lane.
    INLINE void take(bool counts, Way other, u32 other_column) {
      const bool is_better = counts & (other.cost < way.cost);
      way = choose(is_better, other, way), column = is_better ? other_column : column;
    }
  } best;
  u32 first_end, past_ends, block_end;

  INLINE void begin(const Job& job, bool has_last_row, u32) {
    best = {Way{INFINITE, 0}, 0};
    first_column = job.first_column;
    first_end = has_last_row ? job.first_end : NONE;
    past_ends = job.past_ends;
    block_end = smaller(job.first_end + GRAIN - (first_column + job.first_end) % GRAIN, past_ends);
  }

  INLINE void take(const Edge& row, u32 step) {
    if ((step + 1) * COLUMNS <= first_end) return;
    // A tile is no wider than a block, so it reaches into the next one at most.
    Best next = {Way{INFINITE, 0}, 0};
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) {
      const u32 column = step * COLUMNS + j;
      best.take((column >= first_end) & (column < block_end), row.at[j].ways[0], column);
      next.take((column >= block_end) & (column < past_ends), row.at[j].ways[0], column);
    }
    while (block_end <= (step + 1) * COLUMNS) {
      *out++ = Report{first_column + best.column, best.way.cost, best.way.origin};
      best = next;
      block_end = block_end == past_ends ? NONE : smaller(block_end + GRAIN, past_ends);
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
