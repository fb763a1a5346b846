// C (m x n) = A (m x k) * B (k x n), row-major.
//
// A block makes one TILE_M x TILE_N tile of C and each thread ROWS x COLUMNS of that, in registers.
// The block walks along k, TILE_K at a time, through two stages of shared memory: while it
// multiplies from one, the next part of A and B is on its way to the other.
//
// WIDTH is how many floats one access to device memory moves: 4 if n and k are multiples of 4, else 1.

constexpr int THREADS = (TILE_M / ROWS) * (TILE_N / COLUMNS);
// 32 neighbouring threads form a patch, which reads few distinct words of shared memory.
constexpr int LANES_ACROSS = THREADS > 32 ? 8 : TILE_N / COLUMNS;
constexpr int LANES_DOWN = 32 / LANES_ACROSS;
constexpr int PATCHES_ACROSS = TILE_N / (COLUMNS * LANES_ACROSS);
// A is fetched in slabs this deep, which with the padding in `Stage` spreads stores over the banks.
constexpr int SLAB = THREADS * WIDTH > 8 * TILE_M ? THREADS * WIDTH / TILE_M : 8;
constexpr int A_PASSES = TILE_M * SLAB / (WIDTH * THREADS);
constexpr int A_PIECES = TILE_M * TILE_K / (WIDTH * THREADS);
constexpr int B_PIECES = TILE_N * TILE_K / (WIDTH * THREADS);

struct alignas(4 * WIDTH) Piece {
  float at[WIDTH];
};

// Value by value, because AMD's compiler leaves a piece that is copied whole in scratch memory.
INLINE void load(float *to, const float *from, bool exists) {
#pragma unroll
  for (int i = 0; i < WIDTH; i++) to[i] = 0;
  if (!exists) return;
  const Piece piece = *(const Piece *)from;
#pragma unroll
  for (int i = 0; i < WIDTH; i++) to[i] = piece.at[i];
}

INLINE void store(float *to, const float *from) {
  Piece piece;
#pragma unroll
  for (int i = 0; i < WIDTH; i++) piece.at[i] = from[i];
  *(Piece *)to = piece;
}

struct alignas(16) Stage {
  float a[TILE_K][TILE_M + 4];  // transposed
  float b[TILE_K][TILE_N];
};

// Where in a stage this thread's piece `i` belongs.
INLINE u32 a_row(int i) { return threadIdx.x / (SLAB / WIDTH) + i % A_PASSES * (TILE_M / A_PASSES); }
INLINE u32 a_depth(int i) { return threadIdx.x % (SLAB / WIDTH) * WIDTH + i / A_PASSES * SLAB; }
INLINE u32 b_depth(int i) { return (threadIdx.x + i * THREADS) / (TILE_N / WIDTH); }
INLINE u32 b_column(int i) { return (threadIdx.x + i * THREADS) % (TILE_N / WIDTH) * WIDTH; }

INLINE u32 at_most(u32 x, u32 limit) { return x < limit ? x : limit; }

// This thread's share of the next stage, on its way from device memory.
struct Cargo {
  const float *a_from[A_PASSES], *b_from[B_PIECES];
  float a[A_PIECES][WIDTH], b[B_PIECES][WIDTH];

  // With PARTIAL, only the first `depth` of the stage's TILE_K steps exist; the rest become zeros.
  template <bool PARTIAL> INLINE void fetch(u32 depth) {
#pragma unroll
    for (int i = 0; i < A_PIECES; i++)
      load(a[i], a_from[i % A_PASSES] + i / A_PASSES * SLAB, !PARTIAL || a_depth(i) < depth);
#pragma unroll
    for (int i = 0; i < B_PIECES; i++) load(b[i], b_from[i], !PARTIAL || b_depth(i) < depth);
  }

  INLINE void advance(u32 depth, u32 n) {
#pragma unroll
    for (int i = 0; i < A_PASSES; i++) a_from[i] += depth;
#pragma unroll
    for (int i = 0; i < B_PIECES; i++) b_from[i] += (u64)depth * n;
  }

  INLINE void unload(Stage &stage) const {
#pragma unroll
    for (int i = 0; i < A_PIECES; i++) {
#pragma unroll
      for (int j = 0; j < WIDTH; j++) stage.a[a_depth(i) + j][a_row(i)] = a[i][j];
    }
#pragma unroll
    for (int i = 0; i < B_PIECES; i++) store(&stage.b[b_depth(i)][b_column(i)], b[i]);
  }
};

// The values of A and B that this thread multiplies at one step along k.
struct Operands {
  Quad a[ROWS / 4], b[COLUMNS / 4];

  INLINE void read(const Stage &stage, int depth, u32 row, u32 column) {
#pragma unroll
    for (int i = 0; i < ROWS / 4; i++) a[i] = *(const Quad *)&stage.a[depth][row + i * 4 * LANES_DOWN];
#pragma unroll
    for (int j = 0; j < COLUMNS / 4; j++) b[j] = *(const Quad *)&stage.b[depth][column + j * 4 * LANES_ACROSS];
  }

  INLINE void add_product(float (&sums)[ROWS][COLUMNS]) const {
#pragma unroll
    for (int step = 0; step < ROWS * COLUMNS; step++) {
      // Down one column and up the next, so that each multiply shares an operand with the last.
      const int j = step / ROWS, i = j % 2 ? ROWS - 1 - step % ROWS : step % ROWS;
      sums[i][j] = fused(a[i / 4].at[i % 4], b[j / 4].at[j % 4], sums[i][j]);
    }
  }
};

// Block (x, y) makes tile x from the y-th `slice` steps along k, and writes it to plane y of `c`.
// With `__restrict__`, NVIDIA's compiler would move the fetches past the barrier and start them late.
KERNEL(THREADS) matmul(const float *a, const float *b, float *c, u32 m, u32 n, u32 k, u32 slice) {
  __shared__ Stage stages[2];
  const u32 tiles_across = (n + TILE_N - 1) / TILE_N;
  const u32 top = blockIdx.x / tiles_across * TILE_M, left = blockIdx.x % tiles_across * TILE_N;
  const u32 patch = threadIdx.x / 32, lane = threadIdx.x % 32;
  const u32 row = patch / PATCHES_ACROSS * (ROWS * LANES_DOWN) + lane / LANES_ACROSS * 4;
  const u32 column = patch % PATCHES_ACROSS * (COLUMNS * LANES_ACROSS) + lane % LANES_ACROSS * 4;
  const u32 begin = blockIdx.y * slice, depth = at_most(slice, k - begin);

  // Past an edge of C, threads repeat the last row or column and drop the result.
  Cargo cargo;
#pragma unroll
  for (int i = 0; i < A_PASSES; i++) cargo.a_from[i] = a + (u64)at_most(top + a_row(i), m - 1) * k + begin + a_depth(i);
#pragma unroll
  for (int i = 0; i < B_PIECES; i++) cargo.b_from[i] = b + (u64)(begin + b_depth(i)) * n + at_most(left + b_column(i), n - WIDTH);

  // The short stage goes first, so that the loop needs no bounds.
  const u32 first_depth = (depth - 1) % TILE_K + 1;
  cargo.fetch<true>(first_depth);
  cargo.advance(first_depth, n);

  // Each step multiplies what the step before it read, so that no one waits for shared memory.
  float sums[ROWS][COLUMNS] = {};
  Operands operands[2] = {};
  for (int stages_left = (depth - 1) / TILE_K; stages_left >= 0; stages_left--) {
    Stage &stage = stages[stages_left & 1];
    cargo.unload(stage);
    if (stages_left > 0) cargo.fetch<false>(TILE_K);
    cargo.advance(TILE_K, n);
    __syncthreads();
#pragma unroll
    for (int step = 0; step < TILE_K; step++) {
      operands[step % 2].read(stage, step, row, column);
      operands[1 - step % 2].add_product(sums);
    }
  }
  operands[1].add_product(sums);

  c += (u64)blockIdx.y * m * n;
#pragma unroll
  for (int i = 0; i < ROWS; i++) {
    const u32 y = top + row + i / 4 * 4 * LANES_DOWN + i % 4;
#pragma unroll
    for (int j = 0; j < COLUMNS; j += WIDTH) {
      const u32 x = left + column + j / 4 * 4 * LANES_ACROSS + j % 4;
      if (y < m && x < n) store(c + (u64)y * n + x, &sums[i][j]);
    }
  }
}

// Adds `count` planes of `size` values, in order.
KERNEL(64) matmul_add_planes(const float *__restrict__ planes, float *__restrict__ c, u32 size, u32 count) {
  const u32 index = blockIdx.x * 64 + threadIdx.x;
  if (index >= size) return;
  float sum = 0;
#pragma unroll 8
  for (u32 plane = 0; plane < count; plane++) sum += planes[(u64)plane * size + index];
  c[index] = sum;
}
