// From a translation function's coefficients to its maps, on a GPU.
#pragma once

#include "runtime/launch.cuh"
#include "sixfold/mr/rigid_body/kernels/translation.hpp"

namespace sixfold::gpu {

/// Of the first `count` slots. The coefficients are still packed sums, and are destroyed.
void launch_maps(cudaStream_t stream, const Translations& work, int count);

}  // namespace sixfold::gpu
