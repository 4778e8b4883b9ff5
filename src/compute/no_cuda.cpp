// The GPU interface of a build without CUDA.
#include "sixfold/compute/gpu_device.hpp"

#ifndef SIXFOLD_CUDA
namespace sixfold {
namespace {
constexpr const char* kNoCuda = "this build has no CUDA support (SIXFOLD_CUDA=OFF)";
}

GpuCensus count_gpus() { return {0, kNoCuda}; }

std::shared_ptr<Device> make_gpu_device(int /*ordinal*/, bool /*own_context*/) { throw CardFault(kNoCuda); }

}  // namespace sixfold
#endif
