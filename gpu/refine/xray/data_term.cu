#include "runtime/launch.cuh"
#include "sixfold/refine/kernels/data_term.hpp"
#include "sixfold/refine/kernels/move_sites.hpp"

namespace sixfold {

SIXFOLD_GPU_KERNEL(refine::ScaleProducts);
SIXFOLD_GPU_KERNEL(refine::ModelAgreement);
SIXFOLD_GPU_KERNEL(refine::SigmaAProfile);
SIXFOLD_GPU_KERNEL(refine::Likelihood);
SIXFOLD_GPU_KERNEL(refine::MapCoefficients);
SIXFOLD_GPU_KERNEL(refine::SumColumns);
SIXFOLD_GPU_KERNEL(refine::SiteCurvatures);
SIXFOLD_GPU_KERNEL(refine::MoveSites);
SIXFOLD_GPU_KERNEL(refine::ShiftB);

}  // namespace sixfold
