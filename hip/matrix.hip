// One anti-diagonal of tiles of the cumulative cost matrix; src/kernels/matrix/scalar.rs defines it.
//
// A block is one wave, with a lane for each of the tile's rows. Each lane runs one column behind the
// lane above, and the tile passes through shared memory, so that whole rows are written together.
//
// `cells` begins with the row above the matrix, and `corner` is the cell before that row.

#include "cell.h"

KERNEL(WAVE) matrix_diagonal(float* cells, const float* query, const float* reference, u32 rows, u64 columns,
                             float corner, float penalty, u32 first_band, u64 diagonal_index) {
  const float infinity = float_of(INFINITE);
  // With TILE_COLUMNS a multiple of the bank count, the lanes' lag keeps them in different banks.
  __shared__ float tile[WAVE][TILE_COLUMNS], above[TILE_COLUMNS], r[TILE_COLUMNS];

  int lane = threadIdx.x;
  u32 band = first_band + blockIdx.x, first_row = band * WAVE;
  u64 first_column = (diagonal_index - band) * TILE_COLUMNS;
  int height = rows - first_row < WAVE ? rows - first_row : WAVE;
  int width = columns - first_column < TILE_COLUMNS ? columns - first_column : TILE_COLUMNS;
  float* row_above = cells + first_row * columns + first_column;

  for (int j = lane; j < width; j += WAVE) {
    above[j] = row_above[j];
    r[j] = reference[first_column + j];
  }
  float q = 0, left = infinity, diagonal = first_row + lane == 0 ? corner : infinity;
  if (lane < height) {
    q = query[first_row + lane];
    if (first_column > 0) {
      diagonal = (row_above - 1)[lane * columns];
      left = (row_above - 1)[(lane + 1) * columns];
    }
  }
  __syncthreads();

  for (int step = 0; step < width + height - 1; step++) {
    float up = from_lane_before(left);
    int j = step - lane;
    if (j < 0 || j >= width) continue;
    if (lane == 0) up = above[j];
    u32 best = smallest(bits_of(diagonal), bits_of(up + penalty), bits_of(left + penalty));
    left = float_of(add_cost(q, r[j], best));
    diagonal = up;
    tile[lane][j] = left;
  }
  __syncthreads();

  for (int i = 0; i < height; i++)
    for (int j = lane; j < width; j += WAVE) row_above[(i + 1) * columns + j] = tile[i][j];
}
