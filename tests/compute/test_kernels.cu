#include "runtime/launch.cuh"
#include "test_kernels.hpp"

namespace sixfold {

SIXFOLD_GPU_KERNEL(test::Wave);
SIXFOLD_GPU_KERNEL(test::WaveInLanes);
SIXFOLD_GPU_KERNEL(test::Moments);
SIXFOLD_GPU_KERNEL(test::Count);

}  // namespace sixfold
