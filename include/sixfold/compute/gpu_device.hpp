// CUDA devices as cards. No CUDA header is needed to use them.
#pragma once

#include <memory>
#include <string>

#include "sixfold/compute/device.hpp"

namespace sixfold {

struct GpuCensus {
  int count = 0;
  std::string why_none;
};

/// Those that CUDA_VISIBLE_DEVICES leaves. Starts no context.
GpuCensus count_gpus();

/// How the rotation function reaches its table. All give the same bits; docs/benchmarks.md has their speeds.
enum class TableAccess {
  Direct,       ///< Through the L1 cache.
  Staged,       ///< From boxes of cells that are first copied to shared memory.
  StagedAsync,  ///< The same with cp.async, from sm_80 on; below that it is Staged.
  StagedBulk,   ///< The same with the tensor memory accelerator, from sm_90 on; below that it is StagedAsync.
};

/// Starts the device's context, and tries a kernel. Throws CardFault.
std::shared_ptr<Device> make_gpu_device(int ordinal, TableAccess access = TableAccess::Direct);

/// Loads cuFFT's code on the current device, so that a later plan need not wait for it. Never throws.
void warm_fft_library() noexcept;

}  // namespace sixfold
