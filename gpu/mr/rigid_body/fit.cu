// Scoring and refining poses. Fits advance in lock step, with no word from the host between steps.
#include "runtime/launch.cuh"
#include "sixfold/mr/rigid_body/kernels/steps.hpp"

namespace sixfold::kernels {

using namespace gpu;

namespace {

__global__ void fixed_mates(Scene scene, const Pose* poses, SymmetryMate* mates, int count) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  if (i < count * scene.operators)
    mates[i] = mate_of(scene, poses[i / scene.operators], 0, i % scene.operators);
}

__global__ void fixed_sums(Scene scene, PoseSet fixed) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  if (i < scene.reflections.count) write_fixed_sums<float>(scene, fixed, i);
}

struct AddOverWarp {
  __device__ void operator()(int index, std::int32_t term) const { add_over_warp(sums + index, term); }

  Sum* sums;
};

/// The fit is the grid's fast index, so that blocks which run together read one shell of the table.
template <bool WithSlopes>
__global__ void __launch_bounds__(kBlock) evaluate(Scene scene, Fits fits) {
  const int fit = blockIdx.x;
  const int i = blockIdx.y * kBlock + threadIdx.x;
  if (i >= scene.reflections.count || fits.states[fit].done != 0) return;
  const PoseSet set = fits.trial_of(fit, scene.operators);
  AddOverWarp add{fits.sums_of(fit)};
  if constexpr (WithSlopes) {
    llg_and_slope_terms<float>(scene, set, i, add);
  } else {
    add(0, llg_term<float>(scene, set, i));
  }
}

/// A warp for each fit: one lane takes the optimiser's step, and then all make the next trial ready.
__global__ void next_trial(Scene scene, Fits fits, bool advance) {
  const int fit = (blockIdx.x * kBlock + threadIdx.x) / kWarp;
  const int lane = threadIdx.x % kWarp;
  if (fit >= fits.count) return;
  if (advance && lane == 0 && fits.states[fit].done == 0) Optimiser(scene, fits, fit).advance();
  __syncwarp();
  if (fits.states[fit].done != 0) return;
  for (int i = lane; i < fits.poses_per_fit * scene.operators; i += kWarp) update_mate(scene, fits, fit, i);
  for (int i = lane; i <= fits.parameters(); i += kWarp) fits.sums_of(fit)[i] = 0;
}

}  // namespace

void SumFixedPart::on_gpu(GpuStream& stream, int count) const {
  if (pose_count > 0) {
    fixed_mates<<<blocks_for(pose_count * scene.operators, kBlock), kBlock, 0, stream.handle()>>>(
        scene, poses, mates, pose_count);
  }
  fixed_sums<<<blocks_for(count, kBlock), kBlock, 0, stream.handle()>>>(scene,
                                                                        {poses, mates, pose_count, with_b});
  check_launch("fixed part");
}

void RunFits::on_gpu(GpuStream& queue, int count) const {
  cudaStream_t stream = queue.handle();
  const dim3 grid(count, blocks_for(scene.reflections.count, kBlock));
  const unsigned fit_blocks = blocks_for(fits.count * kWarp, kBlock);
  next_trial<<<fit_blocks, kBlock, 0, stream>>>(scene, fits, false);
  for (int step = 0; step < fits.options.evaluations; ++step) {
    if (step + 1 < fits.options.evaluations) {
      evaluate<true><<<grid, kBlock, 0, stream>>>(scene, fits);
    } else {
      evaluate<false><<<grid, kBlock, 0, stream>>>(scene, fits);
    }
    next_trial<<<fit_blocks, kBlock, 0, stream>>>(scene, fits, true);
  }
  check_launch("fit");
}

}  // namespace sixfold::kernels
