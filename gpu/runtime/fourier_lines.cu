// On a GPU a block transforms a few neighbouring lines in shared memory.
#include "runtime/launch.cuh"
#include "sixfold/compute/fourier_lines.hpp"

namespace sixfold::kernels {
namespace {

constexpr int kFourierThreads = 256;
constexpr int kSharedValues = 48 * 1024 / sizeof(Complex<float>);
static_assert(kLongestLine <= kSharedValues);

template <int Radix>
__device__ void share_stage(const FourierPlan& plan, int span, Complex<float>* work, int lines) {
  const int blocks = plan.length / (Radix * span);
  for (int i = threadIdx.y; i < blocks * span; i += blockDim.y) {
    const int j = i % span;
    butterfly<Radix>(work + ((i - j) * Radix + j) * lines, span * lines, plan.roots, j * blocks);
  }
}

__global__ void transform_lines(const __grid_constant__ FourierLines pass) {
  extern __shared__ Complex<float> shared_lines[];
  const int lines = blockDim.x;
  const int line = blockIdx.x * lines + threadIdx.x;
  const int row = line / pass.lines_per_row;
  Complex<float>* work = shared_lines + threadIdx.x;
  Line<float>(pass.from, blockIdx.y, row, line % pass.lines_per_row)
      .fetch(pass.plan, threadIdx.y, blockDim.y, work, lines);
  __syncthreads();
  for (int s = 0; s < pass.plan.stages; ++s) {
    const FourierStage stage = pass.plan.stage[s];
    if (stage.radix == 2) share_stage<2>(pass.plan, stage.span, work, lines);
    if (stage.radix == 3) share_stage<3>(pass.plan, stage.span, work, lines);
    if (stage.radix == 4) share_stage<4>(pass.plan, stage.span, work, lines);
    if (stage.radix == 5) share_stage<5>(pass.plan, stage.span, work, lines);
    __syncthreads();
  }
  Line<float>(pass.to, blockIdx.y, row, line % pass.lines_per_row)
      .deliver(pass.plan.length, threadIdx.y, blockDim.y, work, lines);
}

}  // namespace

void FourierLines::on_gpu(GpuStream& stream, int count) const {
  int lines = kMostLanes;
  while (lines * plan.length > kSharedValues) lines /= 2;
  const int per_copy = lines_per_row * rows;
  transform_lines<<<dim3(per_copy / lines, count / per_copy), dim3(lines, kFourierThreads / lines),
                    lines * plan.length * sizeof(Complex<float>), stream.handle()>>>(*this);
  gpu::check_launch("transform_lines");
}

}  // namespace sixfold::kernels
