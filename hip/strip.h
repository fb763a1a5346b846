// The rows that a lane of sdtw.hip holds, and the order in which it computes a tile of them.

// For each column of a tile, the step into each row: two bits a row, from the lowest on.
struct alignas(ALIGNMENT(4 * COLUMNS)) Moves {
  u32 at[COLUMNS];
};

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
  int padding;  // with PADS, this many rows stay zeros
  Moves moves;  // of the latest tile

  // Moves on by one tile. `edge` comes in as the row above and leaves as the last row.
  INLINE void advance(const Samples& reference, Edge& edge, float penalty, u32 channels) {
    Cell tile[ROWS + 1][COLUMNS + 1];
    tile[0][0] = corner;
#pragma unroll
    for (int i = 0; i < ROWS; i++) tile[i + 1][0] = column[i];
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) tile[0][j + 1] = edge.at[j];

    auto way_in = [&](int i, int j) { return enter(tile[i][j], tile[i][j + 1], tile[i + 1][j], penalty, i % 2 == 0); };
    auto keep = [&](int i, int j, Cell cell) {
      // Under zeros the way in costs 0 too. Put like that, NVIDIA's compiler predicates the sum.
#pragma unroll
      for (int w = 0; w < (PADS ? WAYS : 0); w++)
        cell.ways[w].cost = i >= padding ? cell.ways[w].cost : IS_AMD_CODE ? 0 : way_in(i, j).ways[w].cost;
      tile[i + 1][j + 1] = choose(i == 0 && skips_first_row, tile[0][j + 1], cell);
      if (MOVES) {
        const u32 move = move_into(way_in(i, j), tile[i][j], tile[i][j + 1], penalty);
        moves.at[j] = (i > 0 ? moves.at[j] : 0) | move << 2 * i % 32, pin(moves.at[j]);
      }
    };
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
