// The 16-bit lower bound of src/kernels/sdtw/coarse.rs. Every word holds two codes or two sums.

#define BOTH_HALVES(x) ((x) * 0x10001u)
#define MAX_SUMS BOTH_HALVES(0xffffu - 2 * 2047)

// Only Hopper's packed instructions make this pay. The plain version says what they compute.
#if HAS_PACKED_MINIMUM
INLINE u32 smaller_halves(u32 a, u32 b) {
  asm("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

// Codes are subnormal halves, which subtract exactly and leave the integer unit to the minima.
INLINE u32 add_distances(u32 q, u32 r, u32 before) {
  asm("{.reg .b32 d; sub.f16x2 d, %1, %2; abs.f16x2 d, d; fma.rn.relu.f16x2 d, d, %3, %4; add.u16x2 %0, %0, d;}"
      : "+r"(before)
      : "r"(q), "r"(r), "r"(BOTH_HALVES(0x3c00u) /* 1.0 */), "r"(PENALIZED ? 0 : BOTH_HALVES(0x8001u) /* -1 code */));
  return smaller_halves(before, MAX_SUMS);
}
#else
#ifdef __clang__
// With masks and shifts a tile would be too long for clang to unroll, and so leave the registers.
INLINE u32 smaller_halves(u32 a, u32 b) {
  typedef unsigned short Halves __attribute__((ext_vector_type(2)));
  return __builtin_bit_cast(u32, __builtin_elementwise_min(__builtin_bit_cast(Halves, a), __builtin_bit_cast(Halves, b)));
}
#else
INLINE u32 smaller_halves(u32 a, u32 b) { return smaller(a & 0xffff, b & 0xffff) | smaller(a >> 16, b >> 16) << 16; }
#endif

INLINE u32 add_distances(u32 q, u32 r, u32 before) {
  const u32 distances = q + r - 2 * smaller_halves(q, r);
  const u32 slack = PENALIZED ? 0 : smaller_halves(distances, BOTH_HALVES(1));
  return smaller_halves(before + distances - slack, MAX_SUMS);
}
#endif
