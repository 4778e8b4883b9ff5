// What a folder's twin needs to launch its kernels: the stream, error checks, and the generic launch.
#pragma once

#include <string>

#include <cuda_runtime.h>

#include "sixfold/compute/launch.hpp"

namespace sixfold {

/// A CUDA stream.
class GpuStream : public Stream {
 public:
  /// Throws std::logic_error unless its card is current.
  virtual cudaStream_t handle() const = 0;

  GpuStream* on_gpu() final { return this; }
};

namespace gpu {

using namespace kernels;

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xFFFFFFFFU;
/// For kernels with a thread for each index.
constexpr int kBlock = 128;

inline void check(cudaError_t status, const char* step) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, unless the context is lost.
  throw CardFault(std::string(step) + ": " + cudaGetErrorString(status));
}

inline void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }

inline unsigned blocks_for(long long threads, int block) {
  return static_cast<unsigned>((threads + block - 1) / block);
}

/// Every lane of the warp must call it.
template <typename Integer>
__device__ void add_over_warp(Sum* sum, Integer term) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof term == 4) {
    term = __reduce_add_sync(kWholeWarp, term);
  } else
#endif
  {
    for (int apart = kWarp / 2; apart > 0; apart /= 2) term += __shfl_xor_sync(kWholeWarp, term, apart);
  }
  if (threadIdx.x % kWarp == 0) add_atomically(sum, static_cast<Sum>(term));
}

template <typename Kernel>
__global__ void __launch_bounds__(kBlock) each_index(const __grid_constant__ Kernel kernel, unsigned count) {
  const unsigned index = blockIdx.x * kBlock + threadIdx.x;
  if constexpr (SummingKernel<Kernel>) {
    Sum sums[Kernel::kSums] = {};
    if (index < count) kernel(static_cast<int>(index), sums);
    for (int k = 0; k < Kernel::kSums; ++k) add_over_warp(kernel.totals + k, sums[k]);
  } else if (index < count) {
    kernel(static_cast<int>(index));
  }
}

}  // namespace gpu

template <typename Kernel>
void launch_threads(GpuStream& stream, const Kernel& kernel, int count) {
  gpu::each_index<<<gpu::blocks_for(count, gpu::kBlock), gpu::kBlock, 0, stream.handle()>>>(kernel, count);
  gpu::check_launch("launching a kernel");
}

}  // namespace sixfold

/// Compiles a kernel for the GPU, with a thread for each index. Use it in namespace sixfold.
#define SIXFOLD_GPU_KERNEL(...) template void launch_threads<__VA_ARGS__>(GpuStream&, const __VA_ARGS__&, int)
