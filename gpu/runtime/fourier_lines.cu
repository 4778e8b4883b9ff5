// On a GPU a block transforms a few neighbouring lines in shared memory.
#include "runtime/fourier_lines.cuh"

namespace sixfold::kernels {
namespace {

constexpr int kFourierThreads = 256;

__global__ void transform_lines(const __grid_constant__ FourierLines pass) {
  extern __shared__ __align__(8) Complex<float> shared_lines[];
  const int lines = blockDim.x;
  const int line = blockIdx.x * lines + threadIdx.x;
  const int row = line / pass.lines_per_row;
  Complex<float>* work = shared_lines + threadIdx.x;
  Line<float>(pass.from, blockIdx.y, row, line % pass.lines_per_row)
      .fetch(pass.plan, threadIdx.y, blockDim.y, work, lines);
  gpu::transform_shared(pass.plan, work, lines);
  Line<float>(pass.to, blockIdx.y, row, line % pass.lines_per_row)
      .deliver(pass.plan.length, threadIdx.y, blockDim.y, work, lines);
}

}  // namespace

void FourierLines::on_gpu(GpuStream& stream, int count) const {
  int lines = kMostLanes;
  while (lines * plan.length > gpu::kSharedValues) lines /= 2;
  const int per_copy = lines_per_row * rows;
  transform_lines<<<dim3(per_copy / lines, count / per_copy), dim3(lines, kFourierThreads / lines),
                    lines * plan.length * sizeof(Complex<float>), stream.handle()>>>(*this);
  gpu::check_launch("transform_lines");
}

}  // namespace sixfold::kernels
