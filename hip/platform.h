// Every difference between vendors and wave widths. This header precedes each kernel's source.
// The host defines WAVE (64 or 32 lanes), because `warpSize` is not a constant in every ROCm.

typedef unsigned int u32;
typedef unsigned long long u64;

#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads) void
#define INLINE __device__ __forceinline__

// Four floats that move as one 16-byte access.
struct alignas(16) Quad {
  float at[4];
};

INLINE u32 bits_of(float x) { return __float_as_uint(x); }
INLINE float float_of(u32 x) { return __uint_as_float(x); }

// The compilers never fuse a multiply and an add on their own; these round once.
INLINE float fused(float a, float b, float c) { return __fmaf_rn(a, b, c); }
INLINE double fused(double a, double b, double c) { return __fma_rn(a, b, c); }

INLINE int lane_index() { return threadIdx.x % WAVE; }

// Every lane of the wave must reach a shuffle. `from_lane_before` gives lane 0 an unspecified value.
#ifdef __CUDACC_RTC__
template <class T> INLINE T from_lane(T x, int lane) { return __shfl_sync(~0u, x, lane); }
template <class T> INLINE T from_lane_xor(T x, int mask) { return __shfl_xor_sync(~0u, x, mask); }
template <class T> INLINE T from_lane_before(T x) { return __shfl_up_sync(~0u, x, 1); }
#else
template <class T> INLINE T from_lane(T x, int lane) { return __shfl(x, lane, WAVE); }
template <class T> INLINE T from_lane_xor(T x, int mask) { return __shfl_xor(x, mask, WAVE); }
template <class T> INLINE T from_lane_before(T x) { return __shfl_up(x, 1, WAVE); }
#endif

// Lets the lanes of one wave pass values through shared memory. Every lane must reach it.
INLINE void wave_barrier() {
#ifdef __CUDACC_RTC__
  __syncwarp();
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#endif
}

// Two floats worked on at once: one instruction where the target has packed float32.
#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define HAS_PACKED_FLOAT 1
typedef float Pair __attribute__((ext_vector_type(2)));
INLINE Pair fused(Pair a, Pair b, Pair c) { return __builtin_elementwise_fma(a, b, c); }
#else
#define HAS_PACKED_FLOAT 0
#endif

// Two unsigned 16-bit integers in a word, worked on at once. `add_distances` gives
// sum + max(|a - b| - slack, 0) in each half, for a and b below 2048 and a slack of 0 or 1.
#define BOTH_HALVES(x) ((x) * 0x10001u)
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
INLINE u32 smaller_halves(u32 a, u32 b) {
  asm("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

// Such integers are subnormal halves, which subtract exactly and leave the integer unit free.
INLINE u32 add_distances(u32 sum, u32 a, u32 b, u32 slack) {
  const u32 one = BOTH_HALVES(0x3c00u), less_slack = slack * BOTH_HALVES(0x8001u);
  asm("{.reg .b32 d; sub.f16x2 d, %1, %2; abs.f16x2 d, d; fma.rn.relu.f16x2 d, d, %3, %4; add.u16x2 %0, %0, d;}"
      : "+r"(sum)
      : "r"(a), "r"(b), "r"(one), "r"(less_slack));
  return sum;
}
#elif defined(__clang__)
// With masks and shifts a tile would be too long for clang to unroll, and so leave the registers.
typedef short Halves __attribute__((ext_vector_type(2)));
typedef unsigned short UnsignedHalves __attribute__((ext_vector_type(2)));
INLINE UnsignedHalves halves_of(u32 x) { return __builtin_bit_cast(UnsignedHalves, x); }

INLINE u32 smaller_halves(u32 a, u32 b) {
  return __builtin_bit_cast(u32, __builtin_elementwise_min(halves_of(a), halves_of(b)));
}

INLINE u32 add_distances(u32 sum, u32 a, u32 b, u32 slack) {
  const Halves distances = __builtin_elementwise_abs((Halves)(halves_of(a) - halves_of(b)));
  const UnsignedHalves less = __builtin_elementwise_sub_sat((UnsignedHalves)distances, halves_of(BOTH_HALVES(slack)));
  return sum + __builtin_bit_cast(u32, less);
}
#else
INLINE u32 smaller_halves(u32 a, u32 b) { return __vminu2(a, b); }
INLINE u32 add_distances(u32 sum, u32 a, u32 b, u32 slack) { return sum + __vsubus2(__vabsdiffu2(a, b), BOTH_HALVES(slack)); }
#endif

// Orders this thread's accesses to device memory as other blocks see them.
INLINE void device_fence() { __threadfence(); }

// Lets other waves run while this one waits for one of them.
INLINE void pause_wave() {
#ifdef __CUDACC_RTC__
#if __CUDA_ARCH__ >= 700
  __nanosleep(64);
#endif
#else
  __builtin_amdgcn_s_sleep(1);
#endif
}

// Has both values computed before either is used. Left alone, clang 22 puts off a chain of selects
// to the end of an unrolled loop, and spills the comparisons that they wait on.
INLINE void compute_together(u32& a, u32& b) {
#ifdef __AMDGCN__
  asm("" : "+v"(a), "+v"(b));
#endif
}

// The registers that a lane may use with a second wave on its SIMD unit.
#if defined(__gfx906__) || defined(__gfx908__)
#define REGISTERS_FOR_TWO_WAVES 128
#else
#define REGISTERS_FOR_TWO_WAVES 256
#endif
