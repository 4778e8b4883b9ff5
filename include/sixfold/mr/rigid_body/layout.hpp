// The buffers, sizes and costs of the likelihood's calls.
#pragma once

#include <cstddef>

#include "sixfold/compute/device.hpp"
#include "sixfold/compute/memory_layout.hpp"
#include "sixfold/mr/rigid_body/kernels/optimiser.hpp"
#include "sixfold/mr/rigid_body/likelihood_target.hpp"
#include "sixfold/mr/rotation/kernel.hpp"

namespace sixfold {

/// Longer lists are worked through in rounds.
constexpr int kMostOrientationsPerRound = 1 << 18;
constexpr int kMostItemsPerRound = 4096;
constexpr int kMostPosesPerRound = 8192;
constexpr int kMostGivenShifts = 1024;
using kernels::kMostPosesPerFit;

struct TranslationSearch {
  MapGrid grid{};
  int poses_per_item = 1;
  int peaks = 4;  ///< For each item and group.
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

SceneBuffers lay_out_scene(MemoryLayout& layout, const SceneShape& shape);

/// The packed table's shape, for reflections out to `d_min`.
kernels::PackedTable packed_shape(const TransformGrid& grid, const std::array<double, 3>& spread,
                                  double d_min);

/// Each fills in the pointers of `work`, whose counts are set, for a round of `work.count`.
void lay_out(MemoryLayout& layout, const SceneShape& shape, kernels::Rotations& work);
void lay_out(MemoryLayout& layout, const SceneShape& shape, kernels::Translations& work);
void lay_out(MemoryLayout& layout, const SceneShape& shape, kernels::Fits& work);

template <typename Work>
SceneBuffers lay_out_call(MemoryLayout& layout, const SceneShape& shape, Work& work) {
  const SceneBuffers buffers = lay_out_scene(layout, shape);
  lay_out(layout, shape, work);
  return buffers;
}

template <typename Work>
Bytes bytes_of_call(const SceneShape& shape, Work work) {
  return bytes_of_layout([&](MemoryLayout& layout) { lay_out_call(layout, shape, work); });
}

Bytes bytes_of(const ReflectionTable& table);

SceneShape shape_of(const LikelihoodTarget& target);
/// The shapes of calls on `count` items, for bytes_of_call.
kernels::Rotations rotation_shape(const SceneShape& scene, const kernels::PackedTable& packed,
                                  std::size_t count);
kernels::Translations translation_shape(const Device& device, const SceneShape& scene,
                                        const TranslationSearch& search, int groups, std::size_t count);
kernels::Translations shift_shape(int poses_per_item, std::size_t shifts);
kernels::Fits fit_shape(int poses_per_fit, std::size_t count);

/// In look-ups of the rotation function, for one item.
double translation_cost(const SceneShape& scene, const TranslationSearch& search, int groups);
double fit_cost(const SceneShape& scene, int poses_per_fit, int evaluations);

}  // namespace sixfold
