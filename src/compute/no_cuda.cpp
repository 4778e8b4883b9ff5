// The GPU interface of a build without CUDA.
#include "sixfold/compute/gpu_device.hpp"

namespace sixfold {
namespace {
constexpr const char* kReason = "this build has no CUDA support (SIXFOLD_CUDA=OFF)";
}

GpuCensus count_gpus() { return {0, kReason}; }

std::shared_ptr<Device> make_gpu_device(int /*ordinal*/, TableAccess /*access*/) { throw CardFault(kReason); }

void warm_fft_library() noexcept {}

}  // namespace sixfold
