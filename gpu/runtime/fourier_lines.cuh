// A block's transform of a few lines in shared memory. threadIdx.x is the line, and threadIdx.y shares it
// out.
#pragma once

#include "launch.cuh"
#include "sixfold/compute/fourier_lines.hpp"

namespace sixfold::gpu {

constexpr int kSharedValues = 48 * 1024 / sizeof(Complex<float>);
static_assert(kLongestLine <= kSharedValues);

template <int Radix>
__device__ void share_stage(const FourierPlan& plan, const FourierStage& stage, Complex<float>* line,
                            int pitch) {
  const auto* roots = static_cast<const Complex<float>*>(__builtin_assume_aligned(plan.roots, 8));
  for (int i = threadIdx.y; i < stage.blocks * stage.span; i += blockDim.y) {
    // An integer division would cost as much as the butterfly.
    const int block = static_cast<int>((static_cast<float>(i) + 0.5F) * stage.per_span);
    const int j = i - block * stage.span;
    butterfly<Radix>(line + (block * stage.span * Radix + j) * pitch, stage.span * pitch, roots,
                     j * stage.blocks);
  }
}

/// In place. The elements of `line` are `pitch` apart, and start at the plan's places. Every thread of the
/// block must call it, and may use the result at once.
__device__ inline void transform_shared(const FourierPlan& plan, Complex<float>* line, int pitch) {
  __syncthreads();
  for (int s = 0; s < plan.stages; ++s) {
    const FourierStage stage = plan.stage[s];
    if (stage.radix == 2) share_stage<2>(plan, stage, line, pitch);
    if (stage.radix == 3) share_stage<3>(plan, stage, line, pitch);
    if (stage.radix == 4) share_stage<4>(plan, stage, line, pitch);
    if (stage.radix == 5) share_stage<5>(plan, stage, line, pitch);
    __syncthreads();
  }
}

}  // namespace sixfold::gpu
