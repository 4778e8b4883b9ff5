// A CUDA context for one virtual card alone, so that tests on one GPU find what would fail on several.
#pragma once

#include <cstdint>

#include <cudaTypedefs.h>

namespace sixfold::gpu {

/// The runtime works in whichever context is current. Failures throw CardFault.
class SeparateContext {
 public:
  explicit SeparateContext(int ordinal);
  ~SeparateContext() { destroy_(context_); }
  SeparateContext(const SeparateContext&) = delete;
  SeparateContext& operator=(const SeparateContext&) = delete;

  void make_current() const;
  /// Throws std::logic_error if the driver says that another context allocated it. The contexts of one GPU
  /// can reach each other's memory, so nothing else would fail.
  void require_not_foreign(std::uintptr_t address) const;

 private:
  PFN_cuCtxSetCurrent_v4000 set_current_;
  PFN_cuCtxDestroy_v4000 destroy_;
  PFN_cuPointerGetAttributes_v7000 attributes_;
  CUcontext context_ = nullptr;
};

}  // namespace sixfold::gpu
