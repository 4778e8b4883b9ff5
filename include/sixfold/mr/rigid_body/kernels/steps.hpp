// The launches that the likelihood's calls are made of. Each has its own loops on the CPU and on a GPU.
#pragma once

#include "sixfold/compute/device.hpp"
#include "sixfold/mr/rigid_body/kernels/optimiser.hpp"
#include "sixfold/mr/rigid_body/kernels/translation.hpp"
#include "sixfold/mr/rotation/kernel.hpp"

namespace sixfold::kernels {

/// Over reflections: fills the scene's fixed sums from poses in its first group.
struct SumFixedPart {
  Scene scene;
  const Pose* poses;
  SymmetryMate* mates;  ///< Scratch.
  int pose_count;
  bool with_b;

  void on_cpu(CpuStream& stream, int count) const;
  void on_gpu(GpuStream& stream, int count) const;
};

/// Over reflections: fills the packed table, the vectors and the columns.
struct PrepareRotations {
  Scene scene;
  TransformView table;
  Rotations work;

  void on_cpu(CpuStream& stream, int count) const;
  void on_gpu(GpuStream& stream, int count) const;
};

/// Over orientations. Here and below, sums are cleared beforehand.
struct Rotate {
  Rotations work;

  void on_cpu(CpuStream& stream, int count) const;
  void on_gpu(GpuStream& stream, int count) const;
};

/// Over reflections: fills the targets.
struct PrepareTranslations {
  Scene scene;
  Translations work;

  void on_cpu(CpuStream& stream, int count) const;
  void on_gpu(GpuStream& stream, int count) const;
};

/// Over items.
struct Translate {
  Scene scene;
  Translations work;

  void on_cpu(CpuStream& stream, int count) const;
  void on_gpu(GpuStream& stream, int count) const;
};

/// Over fits.
struct RunFits {
  Scene scene;
  Fits fits;

  void on_cpu(CpuStream& stream, int count) const;
  void on_gpu(GpuStream& stream, int count) const;
};

}  // namespace sixfold::kernels
