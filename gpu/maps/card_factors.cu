#include "runtime/launch.cuh"
#include "sixfold/maps/kernels/density.hpp"
#include "sixfold/maps/kernels/mask.hpp"
#include "sixfold/maps/kernels/reflections.hpp"

namespace sixfold {

SIXFOLD_GPU_KERNEL(kernels::PlaceGaussians);
SIXFOLD_GPU_KERNEL(kernels::DrawGaussians);
SIXFOLD_GPU_KERNEL(kernels::FoldRows);
SIXFOLD_GPU_KERNEL(kernels::ExtendRows);
SIXFOLD_GPU_KERNEL(kernels::GatherGaussians);
SIXFOLD_GPU_KERNEL(kernels::SumGradients);
SIXFOLD_GPU_KERNEL(kernels::ExcludeSpheres);
SIXFOLD_GPU_KERNEL(kernels::GrowSolvent);
SIXFOLD_GPU_KERNEL(kernels::CollectFactors);
SIXFOLD_GPU_KERNEL(kernels::DealFactors);

}  // namespace sixfold
