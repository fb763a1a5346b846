// HIP's device-side names, for kernels compiled as plain C++. Add to it when a kernel needs more.
#include "lane.h"

#define __device__
#define __host__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
// Emulated thread-local storage calls the stand-in, which answers with the block's copy.
#define __shared__ static thread_local
#define alignas(bytes) __attribute__((aligned(bytes)))

#define threadIdx stand_in::thread_index()
#define blockIdx stand_in::block_index()
#define blockDim stand_in::block_size()
#define gridDim stand_in::grid_size()

typedef unsigned long size_t;

inline void __syncthreads() { stand_in::block_barrier(); }
inline void __threadfence() { asm volatile("" ::: "memory"); }
inline void __builtin_amdgcn_fence(int, const char*) { __threadfence(); }
#define __hip_atomic_load(at, order, scope) (*(const volatile unsigned*)(at))
#define __hip_atomic_store(at, value, order, scope) (void)(*(volatile unsigned*)(at) = (value))
inline void __builtin_amdgcn_wave_barrier() { stand_in::wave_barrier(); }
inline void __builtin_amdgcn_s_sleep(int) { stand_in::pause(); }

namespace stand_in {

inline int lane() { return threadIdx.x % STAND_IN_WAVE; }

template <class T> __forceinline__ T read_lane(T value, int source) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  if constexpr (sizeof(T) == 8) return __builtin_bit_cast(T, exchange(__builtin_bit_cast(unsigned long long, value), source));
  else return __builtin_bit_cast(T, (unsigned)exchange(__builtin_bit_cast(unsigned, value), source));
}

// Another lane may run just before a volatile read, but never before a write.
template <class T, class Update> T atomic(T* address, Update update) {
  T old = *(volatile T*)address;
  *(volatile T*)address = update(old);
  return old;
}

template <class T> using Same = __remove_cv(T);

template <class T> T argument(int index) {
  T value;
  read_argument(index, &value, sizeof value);
  return value;
}

template <class... Parameters> void call(void (*kernel)(Parameters...)) {
  // Unlike a call's parentheses, braces evaluate in order.
  struct Call {
    Call(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
  };
  int index = 0;
  Call{kernel, argument<Parameters>(index++)...};
}

constexpr unsigned first(unsigned threads, unsigned = 0) { return threads; }

}  // namespace stand_in

// HIP's shuffles work within groups of `width` lanes.
template <class T> __forceinline__ T __shfl(T x, int source, int width = STAND_IN_WAVE) {
  return stand_in::read_lane(x, (stand_in::lane() & -width) + (source & (width - 1)));
}
template <class T> __forceinline__ T __shfl_up(T x, unsigned delta, int width = STAND_IN_WAVE) {
  int self = stand_in::lane(), source = self - (int)delta;
  return stand_in::read_lane(x, source < (self & -width) ? self : source);
}
template <class T> __forceinline__ T __shfl_down(T x, unsigned delta, int width = STAND_IN_WAVE) {
  int self = stand_in::lane(), source = self + (int)delta;
  return stand_in::read_lane(x, source >= (self & -width) + width ? self : source);
}
template <class T> __forceinline__ T __shfl_xor(T x, int mask, int width = STAND_IN_WAVE) {
  int self = stand_in::lane(), source = self ^ mask;
  return stand_in::read_lane(x, source >= (self & -width) + width ? self : source);
}
inline unsigned long long __ballot(int vote) { return stand_in::ballot(vote); }
inline int __any(int vote) { return __ballot(vote) != 0; }
inline int __all(int vote) { return __ballot(!vote) == 0; }
inline int __builtin_amdgcn_readfirstlane(int x) { return stand_in::read_lane(x, 0); }
inline int __builtin_amdgcn_readlane(int x, int lane) { return stand_in::read_lane(x, lane); }

#define ATOMIC(name, result) \
  template <class T> T name(T* address, stand_in::Same<T> x) { return stand_in::atomic(address, [=](T old) { return result; }); }
ATOMIC(atomicAdd, old + x)
ATOMIC(atomicSub, old - x)
ATOMIC(atomicMin, x < old ? x : old)
ATOMIC(atomicMax, x > old ? x : old)
ATOMIC(atomicOr, old | x)
ATOMIC(atomicAnd, old & x)
ATOMIC(atomicExch, x)
#undef ATOMIC
template <class T> T atomicCAS(T* address, stand_in::Same<T> expected, stand_in::Same<T> x) {
  return stand_in::atomic(address, [=](T old) { return old == expected ? x : old; });
}

#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __float_as_int(x) __builtin_bit_cast(int, (float)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __fmaf_rn __builtin_fmaf
#define __fma_rn __builtin_fma
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffs __builtin_ffs
#define __ffsll __builtin_ffsll
#define fabsf __builtin_fabsf
#define fabs __builtin_fabs
#define fminf __builtin_fminf
#define fmin __builtin_fmin
#define fmaxf __builtin_fmaxf
#define fmax __builtin_fmax
#define sqrtf __builtin_sqrtf
#define sqrt __builtin_sqrt
#define isfinite __builtin_isfinite
#define isnan __builtin_isnan

template <class A, class B> __forceinline__ auto min(A a, B b) { return b < a ? b : a; }
template <class A, class B> __forceinline__ auto max(A a, B b) { return b > a ? b : a; }
__forceinline__ float min(float a, float b) { return fminf(a, b); }
__forceinline__ float max(float a, float b) { return fmaxf(a, b); }
