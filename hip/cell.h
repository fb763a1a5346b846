// One cell of the DTW matrix; src/kernels/sdtw/scalar.rs defines it.
//
// The host defines COST. It may also define:
//   WAYS       how many kinds of path a cell keeps under a stretch limit (`Sources` in scoring.rs)
//   PENALIZED  0 if the penalty is 0
//   TRACE      1 if each way also carries where its path began
//   MOVES      1 if `move_into` is used
//
// Costs are never negative, so their bits order as they do. An integer minimum of three is exact,
// and one instruction on AMD and on recent NVIDIA GPUs. A gap is NaN, whose bits order after
// infinity's, so no minimum takes it either.

#define SQUARED 0
#define ABSOLUTE 1
#define EUCLIDEAN 2
// The lower bound of src/kernels/sdtw/coarse.rs: every word holds two codes or two sums.
#define COARSE 3

#ifndef WAYS
#define WAYS 1
#endif
#ifndef PENALIZED
#define PENALIZED 1
#endif
#ifndef MOVES
#define MOVES 0
#endif
#ifndef TRACE
#define TRACE 0
#endif

#define INFINITE 0x7f800000u

INLINE u32 smaller(u32 a, u32 b) { return a < b ? a : b; }

// The arithmetic on a cost's bits. No minimum exceeds HIGHEST.
#if COST == COARSE
#define HIGHEST 0xffffffffu
// `MAX_SUM` in rule.rs.
#define MAX_SUMS BOTH_HALVES(0xffffu - 2 * 2047)
INLINE u32 cheaper(u32 a, u32 b) { return smaller_halves(a, b); }
INLINE u32 with_penalty(u32 cost, float penalty) { return cost + bits_of(penalty); }
INLINE u32 with_channel(u32 cost, float q, float r) {
  return smaller_halves(add_distances(cost, bits_of(q), bits_of(r), !PENALIZED), MAX_SUMS);
}
#else
#define HIGHEST INFINITE
INLINE u32 cheaper(u32 a, u32 b) { return smaller(a, b); }
INLINE u32 with_penalty(u32 cost, float penalty) { return bits_of(float_of(cost) + penalty); }
INLINE u32 with_difference(u32 cost, float d) {
  return bits_of(COST == ABSOLUTE ? fabsf(d) + float_of(cost) : fused(d, d, float_of(cost)));
}
INLINE u32 with_channel(u32 cost, float q, float r) { return with_difference(cost, r - q); }
#endif

INLINE u32 cheapest(u32 a, u32 b, u32 c) { return cheaper(cheaper(a, b), c); }

struct Way {
  u32 cost;
#if TRACE
  u32 origin;
#endif
};

struct Cell {
  Way ways[WAYS];
};

// A cell whose ways all have this cost and origin.
INLINE Cell make_cell(u32 cost, u32 origin = 0) {
  Cell cell;
#pragma unroll
  for (int w = 0; w < WAYS; w++) {
    cell.ways[w].cost = cost;
#if TRACE
    cell.ways[w].origin = origin;
#endif
  }
  return cell;
}

INLINE Way choose(bool first, Way a, Way b) {
#if TRACE
  return Way{first ? a.cost : b.cost, first ? a.origin : b.origin};
#else
  return Way{first ? a.cost : b.cost};
#endif
}

INLINE Cell choose(bool first, Cell a, Cell b) {
#pragma unroll
  for (int w = 0; w < WAYS; w++) a.ways[w] = choose(first, a.ways[w], b.ways[w]);
  return a;
}

// Which way of the upper and of the left neighbour way `w` can come from, or -1.
INLINE constexpr int from_up(int w) { return w == 0 ? (WAYS <= 2 ? WAYS - 1 : WAYS - 2) : w == 2 ? 1 : w == 4 ? 2 : -1; }
INLINE constexpr int from_left(int w) { return w == 0 ? WAYS - 1 : w == 3 ? 1 : w == 5 ? 3 : -1; }

// The cheapest step into each way: the cell before its own cost is added. Among equals the
// diagonal wins, then up.
//
// Neighbours on an anti-diagonal share an operand. `swapped` puts it in the same place for both,
// where NVIDIA's operand cache saves a register read; those reads bound the kernel.
INLINE Cell enter(Cell diagonal_cell, Cell up_cell, Cell left_cell, float penalty, bool swapped = false) {
  const Way diagonal = diagonal_cell.ways[0];
  auto sideways = [&](Cell from, int w) {
    // Where there is no such step, the diagonal stands in for it.
    Way way = w < 0 ? diagonal : from.ways[w < 0 ? 0 : w];
    if (PENALIZED && w >= 0) way.cost = with_penalty(way.cost, penalty);
    return way;
  };
  Cell cell;
#pragma unroll
  for (int w = 0; w < WAYS; w++) {
    const Way up = sideways(up_cell, from_up(w)), left = sideways(left_cell, from_left(w));
    u32 cost = swapped ? cheapest(diagonal.cost, left.cost, up.cost) : cheapest(diagonal.cost, up.cost, left.cost);
    if (TRACE || MOVES) keep_whole(cost);
    Way& best = cell.ways[w];
    best = choose(diagonal.cost == cost, diagonal, choose(up.cost == cost, up, left));
    best.cost = cost;
#if TRACE
    compute_together(best.cost, best.origin);
#endif
  }
  return cell;
}

// Which step `enter` took into a cell of one way: 0 for the diagonal, 1 for up, and 2 for left.
INLINE u32 move_into(Cell entered, Cell diagonal, Cell up, float penalty) {
  const u32 cost = entered.ways[0].cost;
  return diagonal.ways[0].cost == cost ? 0 : with_penalty(up.ways[0].cost, penalty) == cost ? 1 : 2;
}

// Adds the cost of pairing two samples to every way of a cell, one channel at a time.
struct Sum {
  Cell cell;
  u32 squares;

  INLINE void add(float q, float r) {
    if (COST == EUCLIDEAN) squares = with_channel(squares, q, r);
#pragma unroll
    for (int w = 0; w < WAYS; w++)
      if (COST != EUCLIDEAN) cell.ways[w].cost = with_channel(cell.ways[w].cost, q, r);
  }

  INLINE Cell total() {
#pragma unroll
    for (int w = 0; w < WAYS; w++)
      if (COST == EUCLIDEAN) cell.ways[w].cost = bits_of(sqrtf(float_of(squares)) + float_of(cell.ways[w].cost));
    return cell;
  }
};

// For samples of one channel.
INLINE Cell with_sample(Cell cell, float q, float r) {
  Sum sum = {cell};
  sum.add(q, r);
  return sum.total();
}

// For samples whose channel `k` is `q(k)` and `r(k)`. They have UNROLLED channels, or if that is 0,
// `channels`.
template <int UNROLLED, class Q, class R> INLINE Cell add_cost(Cell cell, Q q, R r, u32 channels = UNROLLED) {
  Sum sum = {cell};
  if (UNROLLED > 0) {
#pragma unroll
    for (int k = 0; k < UNROLLED; k++) sum.add(q(k), r(k));
  } else {
#pragma unroll 8
    for (u32 k = 0; k < channels; k++) sum.add(q(k), r(k));
  }
  return sum.total();
}
