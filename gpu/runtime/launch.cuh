// What the CUDA card's files share: error checks, warp sums, and each step's launcher.
#pragma once

#include <string>

#include <cuda_runtime.h>

#include "sixfold/compute/gpu_device.hpp"
#include "sixfold/mr/rigid_body/kernels/optimiser.hpp"
#include "sixfold/mr/rigid_body/kernels/translation.hpp"
#include "sixfold/mr/rotation/kernel.hpp"

namespace sixfold::gpu {

using namespace kernels;

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xFFFFFFFFU;
/// For kernels with a thread for each reflection.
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

__device__ inline void add_atomically(Sum* sum, Sum term) {
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), static_cast<unsigned long long>(term));
}

/// Every lane of the warp must call it.
__device__ inline void add_over_warp(Sum* sum, std::int32_t term) {
#if __CUDA_ARCH__ >= 800
  term = __reduce_add_sync(kWholeWarp, term);
#else
  for (int apart = kWarp / 2; apart > 0; apart /= 2) term += __shfl_xor_sync(kWholeWarp, term, apart);
#endif
  if (threadIdx.x % kWarp == 0) add_atomically(sum, term);
}

void launch_fixed_sums(cudaStream_t stream, const Scene& scene, const Pose* poses, SymmetryMate* mates,
                       int count, bool with_b);
void launch_fits(cudaStream_t stream, const Scene& scene, const Fits& fits);

void launch_rotation_setup(cudaStream_t stream, const Scene& scene, const TransformView& table,
                           const Rotations& work);
void launch_rotations(cudaStream_t stream, const Rotations& work);
void launch_staged_rotations(cudaStream_t stream, const Rotations& work, TableAccess access);

/// The items from `first` on, one in each of the first `count` slots.
struct Batch {
  int first;
  int count;
};

void launch_targets(cudaStream_t stream, const Scene& scene, const Translations& work);
void launch_amplitudes(cudaStream_t stream, const Scene& scene, const Translations& work, Batch batch);
void launch_coefficients(cudaStream_t stream, const Scene& scene, const Translations& work, Batch batch,
                         int group);
void launch_peaks(cudaStream_t stream, const Translations& work, Batch batch, int group);
void launch_shifted_llgs(cudaStream_t stream, const Scene& scene, const Translations& work, Batch batch);

std::unique_ptr<Stream> make_stream(int ordinal, TableAccess access);

}  // namespace sixfold::gpu
