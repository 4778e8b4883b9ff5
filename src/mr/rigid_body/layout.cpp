#include "sixfold/mr/rigid_body/layout.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sixfold/compute/real_fft.hpp"
#include "sixfold/core/thread_pool.hpp"
#include "sixfold/mr/rigid_body/kernels/steps.hpp"

namespace sixfold {

using kernels::Sum;
using kernels::SymmetryMate;

namespace {

/// `amplitude_floats` is what each needs beside its map. The CPU works on a map for each thread. With a
/// smaller batch than a GPU's, the kernels that have a thread for each reflection would leave most of a large
/// card idle.
int maps_at_once(const Device& device, const MapGrid& grid, std::size_t amplitude_floats) {
  constexpr std::size_t kMostHostBytes = 1'500'000'000;
  constexpr std::size_t kBatchPoints = 16 << 20;
  constexpr std::size_t kBatchAmplitudes = 32 << 20;
  const std::size_t points = grid.points();
  if (const ThreadPool* threads = device.threads()) {
    const std::size_t bytes = sizeof(float) * (2 * points + amplitude_floats);
    return static_cast<int>(std::clamp<std::size_t>(kMostHostBytes / bytes, 1, threads->size()));
  }
  return static_cast<int>(
      std::clamp<std::size_t>(std::min(kBatchPoints / points, kBatchAmplitudes / amplitude_floats), 1, 128));
}

}  // namespace

LikelihoodTarget LikelihoodTarget::in_group(int group) const {
  LikelihoodTarget single = *this;
  single.groups = 1;
  for (int op = 0; op < symmetry.operators; ++op) {
    std::ranges::copy(symmetry.translation[group][op], single.symmetry.translation[0][op]);
  }
  return single;
}

SceneBuffers lay_out_scene(MemoryLayout& layout, const SceneShape& shape) {
  return {layout.take<kernels::Symmetry>(1),
          layout.take<kernels::TransformView>(shape.bodies),
          layout.take<Pose>(shape.fixed),
          layout.take<SymmetryMate>(static_cast<std::size_t>(shape.fixed) * shape.operators),
          {layout.take<float>(shape.rows), layout.take<float>(shape.rows), layout.take<float>(shape.rows)}};
}

kernels::PackedTable packed_shape(const TransformGrid& grid, const std::array<double, 3>& spread,
                                  double d_min) {
  kernels::PackedTable packed{};
  // The samples are raised to undo the damping of interpolating T, which |T|² does not suffer.
  double raised_by = 1;
  for (int axis = 0; axis < 3; ++axis) {
    packed.reach[axis] = (static_cast<int>(grid.box[axis] / d_min) + 3) / 2 * 2;
    packed.table_reach[axis] = grid.reach[axis];
    packed.box[axis] = static_cast<float>(grid.box[axis]);
    const double angle = std::numbers::pi * spread[axis] / grid.box[axis];
    raised_by += 2 * angle * angle / 3;
  }
  packed.scale = static_cast<float>(1 / raised_by);
  return packed;
}

void lay_out(MemoryLayout& layout, const SceneShape& shape, kernels::Rotations& work) {
  const std::size_t rows = shape.rows;
  auto* cells = layout.take<float>(4 * work.packed.cells());
  if (cells != nullptr) {
    work.packed.centre = cells + 4 * work.packed.index(work.packed.reach[0], work.packed.reach[1], 0);
  }
  work.vectors = layout.take<float>(3 * rows * shape.operators);
  work.columns = layout.take<float>(rows * kernels::kRotationColumns);
  work.orientations = layout.take<Quaternion>(work.count);
  work.sums = layout.take<Sum>(work.count);
}

void lay_out(MemoryLayout& layout, const SceneShape& shape, kernels::Translations& work) {
  const std::size_t rows = shape.rows;
  const std::size_t slots = work.slots;
  const std::size_t results = static_cast<std::size_t>(work.count) * work.groups * work.peaks;
  work.mates = layout.take<SymmetryMate>(slots * work.poses_per_item * shape.operators);
  work.amplitudes = layout.take<float>(slots * rows * (2 * shape.operators + 2));
  work.items = layout.take<Pose>(static_cast<std::size_t>(work.count) * work.poses_per_item);
  work.shifts = layout.take<Shift>(results);
  work.sums = layout.take<Sum>(results);
  if (!work.with_map) return;
  work.targets = layout.take<std::int32_t>(rows * kernels::term_count(shape.operators, work.with_fixed));
  work.coefficients = layout.take<Sum>(slots * work.grid.coefficients());
  work.maps = layout.take<float>(slots * work.grid.points());
  work.segments = layout.take<kernels::MapPoint>(slots * kernels::kMapSegments);
  for (int axis = 0; axis < 3; ++axis) work.axes[axis] = plan_lines(work.grid.size[axis], layout);
}

void lay_out(MemoryLayout& layout, const SceneShape& shape, kernels::Fits& work) {
  const std::size_t fits = work.count;
  const std::size_t poses = fits * work.poses_per_fit;
  work.groups = layout.take<std::int32_t>(fits);
  work.best = layout.take<Pose>(poses);
  work.trial = layout.take<Pose>(poses);
  work.mates = layout.take<SymmetryMate>(poses * shape.operators);
  work.sums = layout.take<Sum>(fits * (1 + work.parameters()));
  work.states = layout.take<kernels::FitState>(fits);
  work.vectors = layout.take<float>(fits * work.parameters() * kernels::kFitVectors);
}

SceneShape shape_of(const LikelihoodTarget& target) {
  return {target.limit.rows, target.symmetry.operators, static_cast<int>(target.bodies.size()),
          static_cast<int>(target.fixed.size())};
}

kernels::Rotations rotation_shape(const SceneShape& scene, const kernels::PackedTable& packed,
                                  std::size_t count) {
  kernels::Rotations work{};
  work.packed = packed;
  work.with_fixed = scene.fixed > 0;
  work.reflections = scene.rows;
  work.operators = scene.operators;
  work.count = static_cast<int>(std::min<std::size_t>(count, kMostOrientationsPerRound));
  return work;
}

kernels::Translations translation_shape(const Device& device, const SceneShape& scene,
                                        const TranslationSearch& search, int groups, std::size_t count) {
  kernels::Translations work{};
  work.grid = search.grid;
  work.with_fixed = scene.fixed > 0;
  work.with_map = search.grid.points() > 1;
  work.poses_per_item = search.poses_per_item;
  work.groups = groups;
  work.peaks = search.peaks;
  work.count = static_cast<int>(std::min<std::size_t>(count, kMostItemsPerRound));
  work.slots =
      maps_at_once(device, work.grid, static_cast<std::size_t>(scene.rows) * (2 * scene.operators + 2));
  return work;
}

kernels::Translations shift_shape(int poses_per_item, std::size_t shifts) {
  kernels::Translations work{};
  work.poses_per_item = poses_per_item;
  work.groups = work.slots = work.count = 1;
  work.peaks = static_cast<int>(shifts);
  return work;
}

kernels::Fits fit_shape(int poses_per_fit, std::size_t count) {
  kernels::Fits work{};
  work.poses_per_fit = poses_per_fit;
  work.count = static_cast<int>(std::min<std::size_t>(count, kMostPosesPerRound / poses_per_fit));
  return work;
}

double translation_cost(const SceneShape& scene, const TranslationSearch& search, int groups) {
  const double per_group =
      2.0 * search.grid.points() + scene.rows * (kernels::term_count(scene.operators, scene.fixed > 0) +
                                                 0.3 * search.peaks * (scene.operators + 4));
  return 3.0 * scene.rows * scene.operators * search.poses_per_item + groups * per_group;
}

double fit_cost(const SceneShape& scene, int poses_per_fit, int evaluations) {
  return 4.0 * scene.rows * (scene.operators * (2 * poses_per_fit - 1) + 1) * evaluations;
}

Bytes bytes_of(const ReflectionTable& table) { return table.values.size() * sizeof(float); }

}  // namespace sixfold
