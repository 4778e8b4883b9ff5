#include "sixfold/mr/rigid_body/layout.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sixfold {

using kernels::Sum;
using kernels::SymmetryMate;

LikelihoodTarget LikelihoodTarget::in_group(int group) const {
  LikelihoodTarget single = *this;
  single.groups = 1;
  for (int op = 0; op < symmetry.operators; ++op) {
    std::ranges::copy(symmetry.translation[group][op], single.symmetry.translation[0][op]);
  }
  return single;
}

SceneBuffers lay_out_scene(Carver& carver, const SceneShape& shape) {
  return {carver.take<kernels::Symmetry>(1),
          carver.take<kernels::TransformView>(shape.bodies),
          carver.take<Pose>(shape.fixed),
          carver.take<SymmetryMate>(static_cast<std::size_t>(shape.fixed) * shape.operators),
          {carver.take<float>(shape.rows), carver.take<float>(shape.rows), carver.take<float>(shape.rows)}};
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

void lay_out(Carver& carver, const SceneShape& shape, kernels::Rotations& work) {
  const std::size_t rows = shape.rows;
  auto* cells = carver.take<float>(4 * work.packed.cells());
  if (cells != nullptr) {
    work.packed.centre = cells + 4 * work.packed.index(work.packed.reach[0], work.packed.reach[1], 0);
  }
  work.vectors = carver.take<float>(3 * rows * shape.operators);
  work.columns = carver.take<float>(rows * kernels::kRotationColumns);
  work.orientations = carver.take<Quaternion>(work.count);
  work.sums = carver.take<Sum>(work.count);
}

void size_for_device(const Device& device, const SceneShape& shape, kernels::Translations& work) {
  work.slots = device.slots(work.grid, static_cast<std::size_t>(shape.rows) * (2 * shape.operators + 2));
  work.fft_work_bytes = work.with_map ? device.fft_work_bytes(work.grid, work.slots) : 0;
}

void lay_out(Carver& carver, const SceneShape& shape, kernels::Translations& work) {
  const std::size_t rows = shape.rows;
  const std::size_t slots = work.slots;
  const std::size_t results = static_cast<std::size_t>(work.count) * work.groups * work.peaks;
  work.mates = carver.take<SymmetryMate>(slots * work.poses_per_item * shape.operators);
  work.amplitudes = carver.take<float>(slots * rows * (2 * shape.operators + 2));
  work.items = carver.take<Pose>(static_cast<std::size_t>(work.count) * work.poses_per_item);
  work.shifts = carver.take<Shift>(results);
  work.sums = carver.take<Sum>(results);
  if (!work.with_map) return;
  work.targets = carver.take<std::int32_t>(rows * kernels::term_count(shape.operators, work.with_fixed));
  work.coefficients = carver.take<Sum>(slots * work.grid.coefficients());
  work.maps = carver.take<float>(slots * work.grid.points());
  work.segments = carver.take<kernels::MapPoint>(slots * kernels::kMapSegments);
  work.fft_work = carver.take<std::byte>(work.fft_work_bytes);
}

void lay_out(Carver& carver, const SceneShape& shape, kernels::Fits& work) {
  const std::size_t fits = work.count;
  const std::size_t poses = fits * work.poses_per_fit;
  work.groups = carver.take<std::int32_t>(fits);
  work.best = carver.take<Pose>(poses);
  work.trial = carver.take<Pose>(poses);
  work.mates = carver.take<SymmetryMate>(poses * shape.operators);
  work.sums = carver.take<Sum>(fits * (1 + work.parameters()));
  work.states = carver.take<kernels::FitState>(fits);
  work.vectors = carver.take<float>(fits * work.parameters() * kernels::kFitVectors);
}

Bytes bytes_of(const TransformGrid& grid) { return grid.samples() * sizeof(std::complex<float>); }

Bytes bytes_of(const ReflectionTable& table) { return table.values.size() * sizeof(float); }

}  // namespace sixfold
