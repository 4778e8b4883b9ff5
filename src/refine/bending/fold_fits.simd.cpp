#include "sixfold/compute/lanes.hpp"
#include "sixfold/refine/kernels/bending.hpp"
#include "sixfold/refine/kernels/fold_likelihood.hpp"
#include "sixfold/refine/kernels/quasi_newton.hpp"

namespace sixfold {

SIXFOLD_SIMD_KERNEL(kernels::GatherFits);
SIXFOLD_SIMD_KERNEL(kernels::RowSlopes);
SIXFOLD_SIMD_KERNEL(kernels::HeldOutLlgs);
SIXFOLD_SIMD_KERNEL(kernels::MultiplyGradients);
SIXFOLD_SIMD_KERNEL(kernels::TakeStep);

}  // namespace sixfold
