#include "domain_intensities.hpp"

#include "sixfold/compute/lanes.hpp"

namespace sixfold {

SIXFOLD_SIMD_KERNEL(kernels::DomainIntensities);

}  // namespace sixfold
