// One anti-diagonal of tiles of the cumulative cost matrix.
//
// A block is one wave, with a lane for each of the tile's rows. Each lane runs one column behind the
// lane above, and the tile passes through shared memory, so that whole rows are written together.

#include "cell.h"

KERNEL(WAVE)
matrix_diagonal(float* costs,        // of a slab of rows, below one more for the row above it
                Cell* last_row,      // the lowest cell so far in each column
                Cell* last_column,   // the latest cell so far in each row of the slab
                const float* query,  // from the slab's first row, with the channels of a sample side by side
                const float* reference,
                u32 channels, u32 rows, u64 columns,
                float corner,  // the cell before the row above the slab
                float penalty, u32 first_band, u64 diagonal_index) {
  // With TILE_COLUMNS a multiple of the bank count, the lanes' lag keeps them in different banks.
  __shared__ u32 tile[WAVE][TILE_COLUMNS];
  __shared__ Cell edge[TILE_COLUMNS];

  const int lane = threadIdx.x;
  const u32 band = first_band + blockIdx.x, first_row = band * WAVE;
  const u64 first_column = (diagonal_index - band) * TILE_COLUMNS;
  const int height = rows - first_row < WAVE ? rows - first_row : WAVE;
  const int width = columns - first_column < TILE_COLUMNS ? columns - first_column : TILE_COLUMNS;
  float* const row_above = costs + first_row * columns + first_column;

  for (int j = lane; j < width; j += WAVE) edge[j] = last_row[first_column + j];
  Cell left = make_cell(INFINITE), diagonal = make_cell(first_row + lane == 0 ? bits_of(corner) : INFINITE);
  if (lane < height && first_column > 0) {
    diagonal = make_cell(bits_of((row_above - 1)[lane * columns]));
    left = last_column[first_row + lane];
  }
  __syncthreads();

  const float* const q = query + (u64)(first_row + lane) * channels;
  for (int step = 0; step < width + height - 1; step++) {
    Cell up;
#pragma unroll
    for (int w = 0; w < WAYS; w++) up.ways[w].cost = from_lane_before(left.ways[w].cost);
    const int j = step - lane;
    if (j < 0 || j >= width || lane >= height) continue;
    if (lane == 0) up = edge[j];
    const float* const r = reference + (first_column + j) * channels;
    left = add_cost<0>(enter(diagonal, up, left, penalty), [&](u32 k) { return q[k]; }, [&](u32 k) { return r[k]; }, channels);
    diagonal = up;
    tile[lane][j] = left.ways[0].cost;
    if (lane == height - 1) last_row[first_column + j] = left;
  }
  if (lane < height) last_column[first_row + lane] = left;
  __syncthreads();

  for (int i = 0; i < height; i++)
    for (int j = lane; j < width; j += WAVE) row_above[(i + 1) * columns + j] = float_of(tile[i][j]);
}
