#include <algorithm>

#include <cooperative_groups.h>

#include "runtime/launch.cuh"
#include "sixfold/refine/kernels/conjugate_gradients.hpp"
#include "sixfold/refine/kernels/normal_equations.hpp"
#include "sixfold/refine/kernels/residuals.hpp"

namespace sixfold {

SIXFOLD_GPU_KERNEL(refine::MeasureTerms);
SIXFOLD_GPU_KERNEL(refine::FillBoxes);
SIXFOLD_GPU_KERNEL(refine::FindContacts);
SIXFOLD_GPU_KERNEL(refine::TallyPairs);
SIXFOLD_GPU_KERNEL(refine::BuildEquations);
SIXFOLD_GPU_KERNEL(refine::ClipStep);

namespace refine {
namespace {

constexpr int kLargestSolverBlock = 512;

/// An iteration is a few microseconds of work, less than a launch costs, so the grid stays and waits for
/// itself.
__global__ void __launch_bounds__(kLargestSolverBlock) solve_equations(SolveEquations solve, int atoms) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  const int thread = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int threads = static_cast<int>(gridDim.x * blockDim.x);
  const int iterations = solve.iterate(atoms, [&](const SolverPass& pass) {
    kernels::Sum sums[1] = {};
    for (int atom = thread; atom < atoms; atom += threads) pass(atom, sums);
    for (int apart = gpu::kWarp / 2; apart > 0; apart /= 2) {
      sums[0] += __shfl_xor_sync(gpu::kWholeWarp, sums[0], apart);
    }
    if (threadIdx.x % gpu::kWarp == 0) kernels::add_atomically(pass.totals, sums[0]);
    grid.sync();
  });
  if (thread == 0) *solve.vectors.iterations = iterations;
}

}  // namespace

void SolveEquations::on_gpu(GpuStream& stream, int atoms) const {
  int device = 0;
  int processors = 0;
  gpu::check(cudaGetDevice(&device), "finding the current device");
  gpu::check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device),
             "counting processors");
  // All blocks must be resident at once, which one for each processor always is.
  const int warps = static_cast<int>(gpu::blocks_for(atoms, gpu::kWarp * processors));
  const int block = std::min(warps * gpu::kWarp, kLargestSolverBlock);
  const unsigned blocks = std::min(gpu::blocks_for(atoms, block), static_cast<unsigned>(processors));
  SolveEquations solve = *this;
  void* arguments[] = {&solve, &atoms};
  gpu::check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(&solve_equations), blocks, block, arguments,
                                         0, stream.handle()),
             "solve_equations");
}

}  // namespace refine
}  // namespace sixfold
