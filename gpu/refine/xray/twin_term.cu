#include "runtime/launch.cuh"
#include "sixfold/refine/kernels/twin_term.hpp"

namespace sixfold {

SIXFOLD_GPU_KERNEL(refine::TwinScaleProducts);
SIXFOLD_GPU_KERNEL(refine::TwinAgreement);
SIXFOLD_GPU_KERNEL(refine::TwinSigmaAProfile);
SIXFOLD_GPU_KERNEL(refine::TwinLikelihood);
SIXFOLD_GPU_KERNEL(refine::TwinSlopes);
SIXFOLD_GPU_KERNEL(refine::TwinMapCoefficients);

}  // namespace sixfold
