#include "sixfold/refine/kernels/data_term.hpp"

#include "sixfold/compute/lanes.hpp"

namespace sixfold {

SIXFOLD_SIMD_KERNEL(refine::ScaleProducts);
SIXFOLD_SIMD_KERNEL(refine::ModelAgreement);
SIXFOLD_SIMD_KERNEL(refine::SigmaAProfile);
SIXFOLD_SIMD_KERNEL(refine::Likelihood);

}  // namespace sixfold
