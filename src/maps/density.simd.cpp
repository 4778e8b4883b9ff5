#include "sixfold/maps/kernels/density.hpp"

#include "sixfold/compute/lanes.hpp"

namespace sixfold {

SIXFOLD_SIMD_KERNEL(kernels::DrawPlanes);
SIXFOLD_SIMD_KERNEL(kernels::GatherGaussians);

}  // namespace sixfold
