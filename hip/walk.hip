// Follows the moves that sdtw.hip has stored, from a span's last cell back to its first row.

// The moves of `move_into` in cell.h, other than the diagonal.
#define UP 1
#define LEFT 2
#define END 3

// Keep in step with `Walk` in src/kernels/sdtw/gpu/paths.rs.
struct Walk {
  u32 first_word;  // of its moves, which lie lane after lane
  u32 stride;      // the words of a lane
  u32 rows, columns;
  u32 first_step;
};

// A block is one thread, since the threads of a wave would wait for one another's loads. It
// writes the moves that it takes, a byte each, from the end backwards, and then END.
KERNEL(1) walk(const Walk* __restrict__ walks, u32 lane_rows, const u32* __restrict__ moves, unsigned char* steps) {
  const Walk walk = walks[blockIdx.x];
  const u32* lane = moves + walk.first_word + (walk.rows - 1) / lane_rows * walk.stride;
  steps += walk.first_step;
  u32 row_in_lane = lane_rows - 1, column = walk.columns - 1;
  for (u32 row = walk.rows - 1; row > 0;) {
    const u32 move = lane[column] >> 2 * row_in_lane & 3;
    *steps++ = move;
    if (move != UP) column--;
    if (move == LEFT) continue;
    row--;
    if (row_in_lane-- == 0) row_in_lane = lane_rows - 1, lane -= walk.stride;
  }
  *steps = END;
}
