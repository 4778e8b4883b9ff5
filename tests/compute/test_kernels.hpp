// A kernel of each kind that launch.hpp knows.
#pragma once

#include "sixfold/compute/launch.hpp"

namespace sixfold::test {

using kernels::Sum;

template <typename R>
SIXFOLD_HD R wave(R x) {
  return kernels::logarithm(kernels::phase_factor(x).re + 2.0F);
}

struct Wave {
  const float* from;
  float* to;

  SIXFOLD_HD void operator()(int i) const { to[i] = wave(from[i]); }
};

struct WaveInLanes : Wave {
  template <typename R>
  SIXFOLD_HD void simd(int begin, int end) const {
    using kernels::store;
    for (; begin + kernels::kLanesOf<R> <= end; begin += kernels::kLanesOf<R>)
      store(to + begin, wave(kernels::read<R>(from, begin)));
    for (; begin < end; ++begin) (*this)(begin);
  }
};

struct Moments {
  static constexpr int kSums = 2;
  static constexpr int kGrain = 100;
  Sum* totals;

  SIXFOLD_HD void operator()(int i, Sum (&sums)[kSums]) const {
    sums[0] += i;
    sums[1] -= static_cast<Sum>(i) * i;
  }
};

struct Tally {
  Sum sum;
  std::int32_t count;
  std::int32_t highest;
  std::uint32_t bits;
};

struct Count {
  Tally* tally;

  SIXFOLD_HD void operator()(int i) const {
    kernels::add_atomically(&tally->sum, kernels::nearest_long(1e6 * i));
    kernels::add_atomically(&tally->count, 1);
    kernels::raise_atomically(&tally->highest, i % 1000);
    kernels::or_atomically(&tally->bits, 1U << (i % 5));
  }
};

}  // namespace sixfold::test
