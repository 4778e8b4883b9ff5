#include "test_kernels.hpp"

#include "sixfold/compute/lanes.hpp"

namespace sixfold {

SIXFOLD_SIMD_KERNEL(test::WaveInLanes);

}  // namespace sixfold
