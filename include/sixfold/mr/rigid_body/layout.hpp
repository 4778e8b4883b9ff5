// Where a call's buffers lie in an engine's memory. Run with no memory, the same code gives the planner its
// sizes.
#pragma once

#include <cstddef>

#include "sixfold/compute/device.hpp"
#include "sixfold/mr/rigid_body/likelihood_target.hpp"
#include "sixfold/mr/rigid_body/kernels/optimiser.hpp"
#include "sixfold/mr/rotation/kernel.hpp"

namespace sixfold {

/// Longer lists are worked through in rounds.
constexpr int kMostOrientationsPerRound = 1 << 18;
constexpr int kMostItemsPerRound = 4096;
constexpr int kMostPosesPerRound = 8192;
constexpr int kMostPosesPerFit = 512;
constexpr int kMostGivenShifts = 1024;

class Carver {
 public:
  explicit Carver(void* memory = nullptr) : memory_(static_cast<std::byte*>(memory)) {}

  template <typename T>
  T* take(std::size_t count) {
    constexpr std::size_t kAlignment = 256;
    std::byte* start = memory_ == nullptr ? nullptr : memory_ + used_;
    used_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    return reinterpret_cast<T*>(start);
  }
  std::size_t used() const { return used_; }

 private:
  std::byte* memory_;
  std::size_t used_ = 0;
};

struct SceneShape {
  int rows = 0;
  int operators = 1;
  int bodies = 1;
  int fixed = 0;
};

struct SceneBuffers {
  kernels::Symmetry* symmetry;
  kernels::TransformView* tables;
  Pose* fixed;
  kernels::SymmetryMate* fixed_mates;
  kernels::FixedSums fixed_sums;
};

SceneBuffers lay_out_scene(Carver& carver, const SceneShape& shape);

/// The packed table's shape, for reflections out to `d_min`.
kernels::PackedTable packed_shape(const TransformGrid& grid, const std::array<double, 3>& spread,
                                  double d_min);

/// Each fills in the pointers of `work`, whose counts are set, for a round of `work.count`.
void lay_out(Carver& carver, const SceneShape& shape, kernels::Rotations& work);
void lay_out(Carver& carver, const SceneShape& shape, kernels::Translations& work);
void lay_out(Carver& carver, const SceneShape& shape, kernels::Fits& work);

/// Sets the slots and the FFT's work area that `device` wants for `work.grid`.
void size_for_device(const Device& device, const SceneShape& shape, kernels::Translations& work);

template <typename Work>
Bytes bytes_of_call(const SceneShape& shape, Work work) {
  Carver carver;
  lay_out_scene(carver, shape);
  lay_out(carver, shape, work);
  return carver.used();
}

Bytes bytes_of(const TransformGrid& grid);
Bytes bytes_of(const ReflectionTable& table);

}  // namespace sixfold
