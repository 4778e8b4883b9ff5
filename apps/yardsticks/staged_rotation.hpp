// Other ways for the rotation kernel to reach its table. They give its bits; docs/benchmarks.md has their
// speeds.
#pragma once

#include "sixfold/compute/device.hpp"
#include "sixfold/mr/rotation/kernel.hpp"

namespace sixfold {

enum class TableAccess {
  Direct,       ///< Through the L1 cache, as searches do.
  Staged,       ///< From boxes of cells that are first copied to shared memory.
  StagedAsync,  ///< The same with cp.async, from sm_80 on; below that it is Staged.
  StagedBulk,   ///< The same with the tensor memory accelerator, from sm_90 on; below that it is StagedAsync.
};

/// A RotationLaunch. The CPU has only the direct way.
struct RotateBy {
  TableAccess access;

  void operator()(Stream& stream, const kernels::Rotations& work) const;
};

struct StagedRotation {
  kernels::Rotations work;
  TableAccess access;

  void on_cpu(CpuStream& stream, int count) const;
  void on_gpu(GpuStream& stream, int count) const;
};

}  // namespace sixfold
