// The operations that kernels are written in, for one lane. lanes.hpp has the same for a SIMD vector.
// Each is exact or correctly rounded, so that every back end gets the same bits.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

// Always inlined: the CPU card compiles kernels for several instruction sets, and the linker must not be left
// to choose between their copies.
#ifdef __CUDACC__
#define SIXFOLD_HD __host__ __device__ __forceinline__
#else
#define SIXFOLD_HD inline __attribute__((always_inline))
#endif

namespace sixfold::kernels {

/// Adding 1.5·2²³ leaves a number's integer part in the low bits of the sum.
constexpr float kRounder = 12582912.0F;
constexpr std::int32_t kRounderBits = 0x4B400000;

SIXFOLD_HD float mul_add(float a, float b, float c) { return fmaf(a, b, c); }
SIXFOLD_HD float square_root(float x) { return sqrtf(x); }
SIXFOLD_HD double mul_add(double a, double b, double c) { return fma(a, b, c); }
SIXFOLD_HD double square_root(double x) { return sqrt(x); }
SIXFOLD_HD float select(bool condition, float yes, float no) { return condition ? yes : no; }
SIXFOLD_HD float sign_of(float x) { return copysignf(1.0F, x); }
SIXFOLD_HD float to_real(std::int32_t i) { return static_cast<float>(i); }

#ifdef __CUDA_ARCH__
SIXFOLD_HD float at_least(float x, float bound) { return fmaxf(x, bound); }
SIXFOLD_HD float at_most(float x, float bound) { return fminf(x, bound); }
SIXFOLD_HD std::int32_t bits_of(float x) { return __float_as_int(x); }
SIXFOLD_HD float from_bits(std::int32_t bits) { return __int_as_float(bits); }
SIXFOLD_HD std::int32_t nearest_int(float x) { return __float2int_rn(x); }
SIXFOLD_HD long long nearest_long(float x) { return __float2ll_rn(x); }
SIXFOLD_HD long long nearest_long(double x) { return __double2ll_rn(x); }
#else
SIXFOLD_HD float at_least(float x, float bound) { return x > bound ? x : bound; }
SIXFOLD_HD float at_most(float x, float bound) { return x < bound ? x : bound; }
SIXFOLD_HD std::int32_t bits_of(float x) { return __builtin_bit_cast(std::int32_t, x); }
SIXFOLD_HD float from_bits(std::int32_t bits) { return __builtin_bit_cast(float, bits); }
SIXFOLD_HD std::int32_t nearest_int(float x) { return static_cast<std::int32_t>(lrintf(x)); }
SIXFOLD_HD long long nearest_long(float x) { return llrintf(x); }
SIXFOLD_HD long long nearest_long(double x) { return llrint(x); }
#endif

// Only integers are combined atomically, since their result does not depend on the order.
#ifdef __CUDA_ARCH__
SIXFOLD_HD void add_atomically(std::int32_t* sum, std::int32_t term) { atomicAdd(sum, term); }
SIXFOLD_HD void add_atomically(long long* sum, long long term) {
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), static_cast<unsigned long long>(term));
}
SIXFOLD_HD void or_atomically(std::uint32_t* word, std::uint32_t bits) { atomicOr(word, bits); }
SIXFOLD_HD void raise_atomically(std::int32_t* highest, std::int32_t value) { atomicMax(highest, value); }
SIXFOLD_HD std::int32_t exchange_atomically(std::int32_t* word, std::int32_t value) {
  return atomicExch(word, value);
}
#else
SIXFOLD_HD void add_atomically(std::int32_t* sum, std::int32_t term) {
  __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);
}
SIXFOLD_HD void add_atomically(long long* sum, long long term) {
  __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);
}
SIXFOLD_HD void or_atomically(std::uint32_t* word, std::uint32_t bits) {
  __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
}
/// What it returns does depend on the order.
SIXFOLD_HD std::int32_t exchange_atomically(std::int32_t* word, std::int32_t value) {
  return __atomic_exchange_n(word, value, __ATOMIC_RELAXED);
}
SIXFOLD_HD void raise_atomically(std::int32_t* highest, std::int32_t value) {
  std::int32_t seen = __atomic_load_n(highest, __ATOMIC_RELAXED);
  while (seen < value &&
         !__atomic_compare_exchange_n(highest, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}
#endif

/// Splits `sign`·`u`, where `sign` is ±1, into its floor and the rest.
SIXFOLD_HD void split(float u, float sign, std::int32_t& whole, float& rest) {
#ifdef __CUDA_ARCH__
  const float shifted = __fmaf_rd(u, sign, kRounder);
  whole = bits_of(shifted) - kRounderBits;
  rest = fmaf(u, sign, kRounder - shifted);
#else
  const float below = floorf(u * sign);
  whole = static_cast<std::int32_t>(below);
  rest = u * sign - below;
#endif
}

SIXFOLD_HD float highest_lane(float x) { return x; }
SIXFOLD_HD void store_lanes(std::int32_t* to, std::int32_t value) { *to = value; }
SIXFOLD_HD void load(const float* from, float& value) { value = *from; }
SIXFOLD_HD void store(float* to, float value) { *to = value; }

/// The four floats of complex numbers `index` and `index + 1`.
SIXFOLD_HD void load_complex_pair(const float* table, std::int32_t index, float (&out)[4]) {
#ifdef __CUDA_ARCH__
  const float2 first = __ldg(reinterpret_cast<const float2*>(table) + index);
  const float2 second = __ldg(reinterpret_cast<const float2*>(table) + index + 1);
  out[0] = first.x, out[1] = first.y, out[2] = second.x, out[3] = second.y;
#else
  std::memcpy(out, table + 2 * static_cast<std::ptrdiff_t>(index), sizeof out);
#endif
}

/// The four words of 16-byte cell `index`.
SIXFOLD_HD void load_cell(const float* cells, std::int32_t index, float (&out)[4]) {
#ifdef __CUDA_ARCH__
  const float4 cell = __ldg(reinterpret_cast<const float4*>(cells) + index);
  out[0] = cell.x, out[1] = cell.y, out[2] = cell.z, out[3] = cell.w;
#else
  std::memcpy(out, cells + 4 * static_cast<std::ptrdiff_t>(index), sizeof out);
#endif
}

template <typename R>
constexpr int kLanesOf = sizeof(R) / sizeof(float);  // NOLINT(bugprone-sizeof-expression): R may be float.

/// The integers that go with the lane type R.
template <typename R>
using IntOf = decltype(bits_of(R()));

template <typename R>
SIXFOLD_HD R read(const float* array, std::ptrdiff_t index) {
  R value;
  load(array + index, value);
  return value;
}

}  // namespace sixfold::kernels
