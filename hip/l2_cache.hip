// Streams through a buffer once while cycling through its hot start. One thread takes one quad.

// Small whole numbers, so that sums are exact. src/kernels/l2_cache/scalar.rs has the same formula.
KERNEL(THREADS) l2_fill(Quad *buffer, u32 quads) {
  const u32 quad = blockIdx.x * THREADS + threadIdx.x;
  if (quad >= quads) return;
  Quad values;
  for (u32 i = 0; i < 4; i++) values.at[i] = (float)(1 + ((quad * 4 + i) * 2654435761u >> 24));
  buffer[quad] = values;
}

// Nothing writes the hot part and each streaming quad has one owner, so there is no race.
KERNEL(THREADS) l2_sweep(Quad *buffer, u32 hot_quads, u32 streaming_quads) {
  const u32 quad = blockIdx.x * THREADS + threadIdx.x;
  if (quad >= streaming_quads) return;
  const Quad hot = buffer[quad % hot_quads];
  Quad values = buffer[hot_quads + quad];
  for (int i = 0; i < 4; i++) values.at[i] += hot.at[i];
  buffer[hot_quads + quad] = values;
}
