// Kernels whose indices are the lanes of a vector, so that their results do not depend on its width.
#pragma once

#include "sixfold/compute/portable.hpp"

namespace sixfold::kernels {

/// Of the widest vector.
constexpr int kMostLanes = 16;

/// The base of a kernel whose `lanes<R>(index)` does as many indices as R has lanes. It is launched over a
/// multiple of kMostLanes.
template <typename Kernel>
struct InLanes {  // NOLINT(bugprone-crtp-constructor-accessibility): kernels are aggregates.
  SIXFOLD_HD void operator()(int index) const {
    static_cast<const Kernel*>(this)->template lanes<float>(index);
  }

  template <typename R>
  SIXFOLD_HD void simd(int begin, int end) const {
    const Kernel kernel = *static_cast<const Kernel*>(this);
    for (int index = begin; index < end; index += kLanesOf<R>) kernel.template lanes<R>(index);
  }
};

/// 0, 1, 2 and so on.
template <typename R>
SIXFOLD_HD R lane_numbers() {
  const float numbers[kMostLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return read<R>(numbers, 0);
}

}  // namespace sixfold::kernels
