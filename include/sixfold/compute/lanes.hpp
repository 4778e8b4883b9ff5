// The operations of portable.hpp on a Highway vector. Only files named *.simd.cpp include this: they are
// compiled once for each instruction set, and must call nothing that is not inlined, or the linker could put
// one set's copy in place of another's.
#pragma once

#include "sixfold/compute/launch.hpp"

// Below AVX2, Highway's MulAdd is not fused and would give other bits, so those CPUs take one lane.
#if defined(SIXFOLD_WIDE_LANES) && defined(__AVX2__)
#define HWY_COMPILE_ONLY_STATIC
#include <hwy/highway.h>

// Each instruction set has its own namespace, so that no function is shared between them.
namespace sixfold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::ScalableTag<std::int32_t>;

struct Ints {
  Ints() = default;
  SIXFOLD_HD Ints(hn::Vec<IntTag> vector) : v(vector) {}
  SIXFOLD_HD Ints(std::int32_t value) : v(hn::Set(IntTag(), value)) {}
  friend SIXFOLD_HD Ints operator+(Ints a, Ints b) { return hn::Add(a.v, b.v); }
  friend SIXFOLD_HD Ints operator-(Ints a, Ints b) { return hn::Sub(a.v, b.v); }
  friend SIXFOLD_HD Ints operator*(Ints a, Ints b) { return hn::Mul(a.v, b.v); }
  friend SIXFOLD_HD Ints operator&(Ints a, Ints b) { return hn::And(a.v, b.v); }
  friend SIXFOLD_HD Ints operator<<(Ints a, int bits) { return hn::ShiftLeftSame(a.v, bits); }
  friend SIXFOLD_HD Ints operator>>(Ints a, int bits) { return hn::ShiftRightSame(a.v, bits); }
  friend SIXFOLD_HD void store_lanes(std::int32_t* to, Ints a) { hn::StoreU(a.v, IntTag(), to); }

  hn::Vec<IntTag> v;
};

struct Floats {
  static constexpr int kLanes = hn::MaxLanes(FloatTag());

  Floats() = default;
  SIXFOLD_HD Floats(hn::Vec<FloatTag> vector) : v(vector) {}
  SIXFOLD_HD Floats(float value) : v(hn::Set(FloatTag(), value)) {}
  SIXFOLD_HD Floats operator-() const { return hn::Neg(v); }
  friend SIXFOLD_HD Floats operator+(Floats a, Floats b) { return hn::Add(a.v, b.v); }
  friend SIXFOLD_HD Floats operator-(Floats a, Floats b) { return hn::Sub(a.v, b.v); }
  friend SIXFOLD_HD Floats operator*(Floats a, Floats b) { return hn::Mul(a.v, b.v); }
  friend SIXFOLD_HD Floats operator/(Floats a, Floats b) { return hn::Div(a.v, b.v); }
  friend SIXFOLD_HD hn::Mask<FloatTag> operator<(Floats a, Floats b) { return hn::Lt(a.v, b.v); }

  hn::Vec<FloatTag> v;
};

SIXFOLD_HD Floats mul_add(Floats a, Floats b, Floats c) { return hn::MulAdd(a.v, b.v, c.v); }
SIXFOLD_HD Floats square_root(Floats x) { return hn::Sqrt(x.v); }
SIXFOLD_HD Floats select(hn::Mask<FloatTag> mask, Floats yes, Floats no) {
  return hn::IfThenElse(mask, yes.v, no.v);
}
SIXFOLD_HD Floats sign_of(Floats x) { return hn::CopySignToAbs(Floats(1.0F).v, x.v); }
SIXFOLD_HD Floats to_real(Ints i) { return hn::ConvertTo(FloatTag(), i.v); }
SIXFOLD_HD Floats at_least(Floats x, Floats bound) { return hn::Max(x.v, bound.v); }
SIXFOLD_HD Floats at_most(Floats x, Floats bound) { return hn::Min(x.v, bound.v); }
SIXFOLD_HD Ints bits_of(Floats x) { return hn::BitCast(IntTag(), x.v); }
SIXFOLD_HD Floats from_bits(Ints bits) { return hn::BitCast(FloatTag(), bits.v); }
SIXFOLD_HD Ints nearest_int(Floats x) { return hn::NearestInt(x.v); }
SIXFOLD_HD float highest_lane(Floats x) { return hn::ReduceMax(FloatTag(), x.v); }
SIXFOLD_HD void load(const float* from, Floats& value) { value = hn::LoadU(FloatTag(), from); }
SIXFOLD_HD void store(float* to, Floats value) { hn::StoreU(value.v, FloatTag(), to); }

SIXFOLD_HD void split(Floats u, Floats sign, Ints& whole, Floats& rest) {
  const Floats below = hn::Floor((u * sign).v);
  whole = hn::ConvertInRangeTo(IntTag(), below.v);
  rest = u * sign - below;
}

/// One 16-byte block from each of `index[0]`, `index[4]` and so on.
template <int FloatsPerIndex, typename Tag>
SIXFOLD_HD hn::Vec<Tag> load_blocks(Tag tag, const float* base, const std::int32_t* index) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, base + static_cast<std::ptrdiff_t>(*index) * FloatsPerIndex);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks<FloatsPerIndex>(half, base, index + hn::MaxLanes(half)),
                       load_blocks<FloatsPerIndex>(half, base, index));
  }
}

/// Whole blocks and a transpose are several times as fast as four gathers.
template <int FloatsPerIndex>
SIXFOLD_HD void load_transposed(const float* base, Ints index, Floats (&out)[4]) {
  const FloatTag tag;
  const hn::Repartition<double, FloatTag> pairs;
  std::int32_t lanes[Floats::kLanes];
  store_lanes(lanes, index);
  hn::Vec<FloatTag> rows[4];
  for (int i = 0; i < 4; ++i) rows[i] = load_blocks<FloatsPerIndex>(tag, base, lanes + i);
  const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(tag, rows[0], rows[1]));
  const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(tag, rows[2], rows[3]));
  const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(tag, rows[0], rows[1]));
  const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(tag, rows[2], rows[3]));
  out[0] = hn::BitCast(tag, hn::InterleaveLower(pairs, low01, low23));
  out[1] = hn::BitCast(tag, hn::InterleaveUpper(pairs, low01, low23));
  out[2] = hn::BitCast(tag, hn::InterleaveLower(pairs, high01, high23));
  out[3] = hn::BitCast(tag, hn::InterleaveUpper(pairs, high01, high23));
}

SIXFOLD_HD void load_complex_pair(const float* table, Ints index, Floats (&out)[4]) {
  load_transposed<2>(table, index, out);
}
SIXFOLD_HD void load_cell(const float* cells, Ints index, Floats (&out)[4]) {
  load_transposed<4>(cells, index, out);
}

}  // namespace sixfold::cpu::HWY_NAMESPACE

namespace sixfold {
using Lanes = cpu::HWY_NAMESPACE::Floats;
}
#else
namespace sixfold {
using Lanes = float;
}
#endif

#ifndef SIXFOLD_INSTRUCTION_SET
#define SIXFOLD_INSTRUCTION_SET Scalar
#endif

namespace sixfold {
constexpr InstructionSet kCompiledSet = InstructionSet::SIXFOLD_INSTRUCTION_SET;

template <InstructionSet Set, typename Kernel>
void run_lanes(const Kernel& kernel, int begin, int end) {
  kernel.template simd<Lanes>(begin, end);
}
}  // namespace sixfold

/// Compiles a kernel's `simd` loop for this instruction set. Use it in namespace sixfold.
#define SIXFOLD_SIMD_KERNEL(...) \
  template void run_lanes<kCompiledSet, __VA_ARGS__>(const __VA_ARGS__&, int, int)
