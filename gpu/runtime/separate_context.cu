#include <stdexcept>
#include <string>

#include "launch.cuh"
#include "separate_context.cuh"

namespace sixfold::gpu {
namespace {

/// Through the runtime, so that the program starts where there is no driver to link.
template <typename Function>
Function from_driver(const char* name) {
  constexpr unsigned kCuda13 = 13000;
  void* address = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &address, kCuda13, cudaEnableDefault), name);
  if (address == nullptr) throw CardFault(std::string("the driver has no ") + name);
  return reinterpret_cast<Function>(address);
}

void check_driver(CUresult status, const char* step) {
  if (status != CUDA_SUCCESS) throw CardFault(std::string(step) + ": CUDA error " + std::to_string(status));
}

}  // namespace

SeparateContext::SeparateContext(int ordinal)
    : set_current_(from_driver<PFN_cuCtxSetCurrent_v4000>("cuCtxSetCurrent")),
      destroy_(from_driver<PFN_cuCtxDestroy_v4000>("cuCtxDestroy")),
      attributes_(from_driver<PFN_cuPointerGetAttributes_v7000>("cuPointerGetAttributes")) {
  CUdevice device = 0;
  check_driver(from_driver<PFN_cuDeviceGet_v2000>("cuDeviceGet")(&device, ordinal), "cuDeviceGet");
  check_driver(from_driver<PFN_cuCtxCreate_v12050>("cuCtxCreate")(&context_, nullptr, 0, device),
               "cuCtxCreate");
}

void SeparateContext::make_current() const { check_driver(set_current_(context_), "cuCtxSetCurrent"); }

void SeparateContext::require_not_foreign(std::uintptr_t address) const {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_CONTEXT;
  CUcontext owner = nullptr;
  void* answer = static_cast<void*>(&owner);
  if (address == 0 || attributes_(1, &attribute, &answer, address) != CUDA_SUCCESS) return;
  if (owner != nullptr && owner != context_) throw std::logic_error("another card's buffer was used");
}

}  // namespace sixfold::gpu
