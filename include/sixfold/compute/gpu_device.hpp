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

/// Starts the device's context, and tries a kernel. Throws CardFault.
std::shared_ptr<Device> make_gpu_device(int ordinal);

/// Loads cuFFT's code on the current device, so that a later plan need not wait for it. Never throws.
void warm_fft_library() noexcept;

}  // namespace sixfold
