// Compares queries with z-normalized windows, a window to a lane; src/kernels/pairs/windows/mod.rs
// describes their layout and the lower bound. A block is one wave. The host defines RUN.

#include "pairs.h"

// One sample of a query's lower bound.
struct alignas(16) Term {
  u32 sample;
  float lower, upper;
};

struct Limits {
  float cost, bound;
};

struct Hit {
  u32 query, slot;
  float cost;
};

// The host's `Shape`.
struct Shape {
  u32 length, channels, band, stride, slots;
  u32 terms;  // For each channel: `length`, or 0 if the cost has no such bound.
  u32 has_unit_frames;
  float penalty;
};

// A lane's window.
struct Window {
  const float *values, *scales, *shifts;
  u32 stride, span;

  INLINE float at(u32 sample, u32 channel) const {
    return fused(values[u64(channel) * span + sample], scales[u64(channel) * stride], shifts[u64(channel) * stride]);
  }
};

// Whether any lane's window may cost `limit` or less.
INLINE bool may_match(const Shape& shape, const Window& window, const Term* terms, float limit) {
  const u32 BETWEEN_VOTES = 16;
  // An empty slot, or a window with a gap, has a shift of NaN.
  float gaps = 0;
  for (u32 channel = 0; channel < shape.channels; channel++) gaps += 0 * window.shifts[u64(channel) * shape.stride];
  u32 bound = bits_of(gaps);
  for (u32 channel = 0; channel < shape.channels; channel++, terms += shape.terms) {
    for (u32 first = 0; first < shape.terms; first += BETWEEN_VOTES) {
      if (!in_any_lane(float_of(bound) <= limit)) return false;
#pragma unroll 4
      for (u32 index = first; index < min(first + BETWEEN_VOTES, shape.terms); index++) {
        const Term term = terms[index];
        const float z = window.at(term.sample, channel);
        bound = with_channel(bound, z, fminf(fmaxf(z, term.lower), term.upper));
      }
    }
  }
  return in_any_lane(float_of(bound) <= limit);
}

// Writes the window as `Problem::own` wants it.
INLINE void write_rows(const Shape& shape, const Window& window, u32 rows, float* __restrict__ own) {
  const u32 padding = rows - shape.length;
#pragma unroll 4
  for (u32 row = 0; row < rows; row++) {
    float* frame = own + u64(row) * shape.channels * WAVE;
    const bool is_scaled = shape.has_unit_frames && row >= padding;
    float squares = 0;
    for (u32 channel = 0; is_scaled && channel < shape.channels; channel++) {
      const float z = window.at(row - padding, channel);
      squares = fused(z, z, squares);
    }
    for (u32 channel = 0; channel < shape.channels; channel++) {
      float z = row < padding ? float_of(INFINITE) : window.at(row - padding, channel);
      if (is_scaled && squares != 0) z /= sqrtf(squares);
      frame[channel * WAVE] = z;
    }
  }
}

// Appends to `hits` each window of `runs` that costs a query's limit or less. `counters` holds the
// tasks taken, then the hits. `scratch` has `scratch_quads` for each lane of each block.
KERNEL(WAVE) TWO_WAVES
window_costs(Hit* hits, u32* counters, Shape shape, const float* values, const float* scales,
             const float* shifts, const u32* runs, u32 run_count, const Quad* queries, const Term* terms,
             const Limits* limits, u32 query_count, Quad* scratch, u64 scratch_quads) {
  if (CHANNELS == 1) shape.channels = 1;
  // There are too many arguments for AMD's scalar registers.
  pin(hits), pin(counters), pin(values), pin(scales), pin(shifts), pin(shape.stride), pin(shape.slots);
  pin(runs), pin(limits), pin(shape.penalty);
  const u32 lane = lane_index(), quads = (shape.length + 3) / 4, span = 2 * shape.stride;
  Quad* const edge = scratch + blockIdx.x * scratch_quads * WAVE;
  float* const own = (float*)(edge + u64(quads) * WAVE) + lane;

  for (u32 task; (task = take_task(counters)) < run_count * query_count;) {
    const u32 query = task % query_count, run = runs[task / query_count];
    const Limits limit = limits[query];
#pragma unroll 1
    for (u32 first = run * RUN; first < (run + 1) * RUN; first += WAVE) {
      const u32 slot = min(first + lane, shape.slots - 1), offset = slot % shape.stride;
      const u64 plane = u64(slot / shape.stride) * shape.channels, moments = plane * shape.stride + offset;
      const Window window = {values + plane * span + offset, scales + moments, shifts + moments, shape.stride, span};
      if (!may_match(shape, window, terms + u64(query) * shape.channels * shape.terms, limit.bound)) continue;

      Problem pair;
      pair.own = own, pair.edge = edge + lane;
      pair.shared = queries + u64(query) * quads * shape.channels;
      pair.rows = (shape.length + LOW_STRIP - 1) / LOW_STRIP * LOW_STRIP;
      pair.length = pair.columns = shape.length;
      pair.channels = CHANNELS ? CHANNELS : shape.channels, pair.band = shape.band, pair.penalty = shape.penalty;
      write_rows(shape, window, pair.rows, own);
      const float cost = global_cost<true>(pair, limit.cost);
      if (cost <= limit.cost && first + lane < shape.slots) hits[atomicAdd(counters + 1, 1u)] = {query, slot, cost};
    }
  }
}
