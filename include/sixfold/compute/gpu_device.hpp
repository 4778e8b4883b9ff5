// CUDA devices as cards. No CUDA header is needed to use them.
#pragma once

#include <memory>
#include <string>

#include "sixfold/compute/device.hpp"
#include "sixfold/compute/faults.hpp"

namespace sixfold {

struct GpuCensus {
  int count = 0;
  std::string why_none;
};

/// Those that CUDA_VISIBLE_DEVICES leaves. Starts no context.
GpuCensus count_gpus();

/// Starts the device's context, and tries a kernel. With `own_context`, it shares nothing with other cards of
/// the same GPU. Throws CardFault.
std::shared_ptr<Device> make_gpu_device(int ordinal, bool own_context = separation_asked_for().contexts);

}  // namespace sixfold
