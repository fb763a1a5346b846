// Every difference between vendors and wave widths. This header precedes each kernel's source.
// The host defines WAVE (64 or 32 lanes), because `warpSize` is not a constant in every ROCm.

// hipRTC takes further options from the environment.
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "fast math would change the results"
#endif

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

// Every lane must reach these too. Their results are known to be the same in all lanes, so the
// compiler can keep them in scalar registers.
#ifdef __CUDACC_RTC__
INLINE bool in_any_lane(bool x) { return __any_sync(~0u, x); }
#else
INLINE bool in_any_lane(bool x) { return __any(x); }
#endif
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
INLINE u32 same_in_all_lanes(u32 x) { return __reduce_or_sync(~0u, x); }
INLINE int wave_max(int x) { return __reduce_max_sync(~0u, x); }
#else
#ifdef __CUDACC_RTC__
INLINE u32 same_in_all_lanes(u32 x) { return x; }
#else
INLINE u32 same_in_all_lanes(u32 x) { return __builtin_amdgcn_readfirstlane(x); }
#endif
INLINE int wave_max(int x) {
  for (int mask = 1; mask < WAVE; mask *= 2) x = max(x, from_lane_xor(x, mask));
  return same_in_all_lanes(x);
}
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

// Two independent float32 operations can share an instruction, and dependent ones need a pause between.
#if defined(__GFX11__) || defined(__GFX12__)
#define HAS_DUAL_ISSUE 1
#else
#define HAS_DUAL_ISSUE 0
#endif

// Two unsigned 16-bit integers in a word, worked on at once. `add_distances` gives
// sum + max(|a - b| - slack, 0) in each half, for a and b below 2048 and a slack of 0 or 1.
#define BOTH_HALVES(x) ((x) * 0x10001u)
// NVRTC 11.8 knows Hopper, but not these instructions of it.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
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

// Signals between the waves of one device. Every lane that wrote data calls `release_fence`; after
// a `wave_barrier`, one calls `store_signal`. The data can be read once `await_signal` has returned.
#ifndef __CUDACC_RTC__
INLINE void release_fence() { __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent"); }
INLINE void store_signal(u32* at, u32 value) { __hip_atomic_store(at, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
INLINE void await_signal(const u32* at, u32 least) {
  while (__hip_atomic_load(at, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) < least) pause_wave();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
}
#elif __CUDA_ARCH__ >= 700
// The signal's own store and last load carry the ordering, as NVRTC 11 has no one-way fence.
INLINE void release_fence() {}
INLINE void store_signal(u32* at, u32 value) { asm volatile("st.release.gpu.u32 [%0], %1;" : : "l"(at), "r"(value) : "memory"); }
INLINE void await_signal(const u32* at, u32 least) {
  u32 value;
  for (;; pause_wave()) {
    asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
    if (value >= least) break;
  }
  asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
}
#else
// Before Volta there are no scoped atomics.
INLINE void release_fence() { __threadfence(); }
INLINE void store_signal(u32* at, u32 value) { *(volatile u32*)at = value; }
INLINE void await_signal(const u32* at, u32 least) {
  while (*(const volatile u32*)at < least) pause_wave();
  __threadfence();
}
#endif

// Hints for AMD's compiler, which change no result:
//   uniform     every lane has this value, so it is counted and branched on once a wave
//   pin         this value is in a register by here
//   keep_order  no instruction moves past this point
//   hold        this value is computed before the next `keep_order`. LLVM 17 needs telling, but
//               LLVM 22 answers every pin with a no-op on gfx942 and gfx950
//   TWO_WAVES   the kernel leaves registers for a second wave on its SIMD unit
#ifdef __AMDGCN__
#define IS_AMD_CODE 1
#define TWO_WAVES __attribute__((amdgpu_waves_per_eu(2)))
INLINE u32 uniform(u32 x) { return __builtin_amdgcn_readfirstlane(x); }
template <class T> INLINE void pin(T& x) { asm volatile("" : "+v"(x)); }
template <class T> INLINE void hold(T& x) {
  if (__clang_major__ < 20) pin(x);
}
INLINE void keep_order() { __builtin_amdgcn_sched_barrier(0); }
#else
#define IS_AMD_CODE 0
#define TWO_WAVES
INLINE u32 uniform(u32 x) { return x; }
template <class T> INLINE void pin(T&) {}
template <class T> INLINE void hold(T&) {}
INLINE void keep_order() {}
#endif

// Calls `body` with 0 to COUNT - 1. AMD's compilers ignore `#pragma unroll` on a long body.
#ifdef __AMDGCN__
#define INLINE_BODY __attribute__((always_inline))
template <int COUNT, class Body> INLINE void unrolled(const Body& body) {
  if constexpr (COUNT > 0) unrolled<COUNT - 1>(body), body(COUNT - 1);
}
#else
#define INLINE_BODY
template <int COUNT, class Body> INLINE void unrolled(const Body& body) {
#pragma unroll
  for (int index = 0; index < COUNT; index++) body(index);
}
#endif

// Has both values computed before either is used. Left alone, clang 22 puts off a chain of selects
// to the end of an unrolled loop, and spills the comparisons that they wait on.
INLINE void compute_together(u32& a, u32& b) {
#ifdef __AMDGCN__
  asm("" : "+v"(a), "+v"(b));
#endif
}

// Hides how a value was made. Left alone, NVIDIA's compiler takes a minimum of three apart if the
// result is compared.
INLINE void keep_whole(u32& x) {
#ifdef __CUDACC_RTC__
  asm("" : "+r"(x));
#endif
}

// The registers that a lane may use with a second wave on its SIMD unit.
#if defined(__gfx906__) || defined(__gfx908__)
#define REGISTERS_FOR_TWO_WAVES 128
#else
#define REGISTERS_FOR_TWO_WAVES 256
#endif
