#include "runtime/launch.cuh"
#include "sixfold/refine/kernels/bending.hpp"
#include "sixfold/refine/kernels/fold_likelihood.hpp"
#include "sixfold/refine/kernels/quasi_newton.hpp"

namespace sixfold {

SIXFOLD_GPU_KERNEL(kernels::BendAtoms);
SIXFOLD_GPU_KERNEL(kernels::DrawFits);
SIXFOLD_GPU_KERNEL(kernels::GatherFits);
SIXFOLD_GPU_KERNEL(kernels::PullAtoms);
SIXFOLD_GPU_KERNEL(kernels::PullPieces);
SIXFOLD_GPU_KERNEL(kernels::PullNodes);
SIXFOLD_GPU_KERNEL(kernels::CollectFits);
SIXFOLD_GPU_KERNEL(kernels::DealFits);
SIXFOLD_GPU_KERNEL(kernels::MixTwins);
SIXFOLD_GPU_KERNEL(kernels::PatchPowers);
SIXFOLD_GPU_KERNEL(kernels::WeighRows);
SIXFOLD_GPU_KERNEL(kernels::RowSlopes);
SIXFOLD_GPU_KERNEL(kernels::HeldOutLlgs);
SIXFOLD_GPU_KERNEL(kernels::MultiplyGradients);
SIXFOLD_GPU_KERNEL(kernels::SumProducts);
SIXFOLD_GPU_KERNEL(kernels::ChooseStep);
SIXFOLD_GPU_KERNEL(kernels::TakeStep);

}  // namespace sixfold
