// The cost of one DTW cell. The host defines ABSOLUTE as 0 or 1.
//
// Costs are never negative, so their bits order as they do. An integer minimum of three is exact,
// and one instruction on AMD and on recent NVIDIA GPUs.

#define INFINITE 0x7f800000u

INLINE u32 smaller(u32 a, u32 b) { return a < b ? a : b; }
INLINE u32 smallest(u32 a, u32 b, u32 c) { return smaller(smaller(a, b), c); }

// The bits of cost(q, r) + before.
INLINE u32 add_cost(float q, float r, u32 before) {
  const float d = q - r;
  return bits_of(ABSOLUTE ? fabsf(d) + float_of(before) : fused(d, d, float_of(before)));
}
