// Orientations: conversions, distances under a point group, and a near-uniform grid.
#pragma once

#include <span>
#include <vector>

#include <gemmi/math.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/core/thread_pool.hpp"
#include "sixfold/mr/rigid_body/kernels/views.hpp"

namespace sixfold {

using kernels::Quaternion;

Quaternion quaternion_of(const gemmi::Mat33& rotation);
gemmi::Mat33 rotation_of(const Quaternion& quaternion);
Quaternion random_orientation(Random& random);

/// A crystal's rotations, in its orthogonal frame.
class PointGroup {
 public:
  explicit PointGroup(std::vector<gemmi::Mat33> rotations);

  const std::vector<gemmi::Mat33>& rotations() const { return rotations_; }
  /// Whether some rotation of the group brings them within `angle_rad` of each other.
  bool are_near(const Quaternion& first, const Quaternion& second, double angle_rad) const;

  /// About as many orientations as `grid` gives.
  double grid_size(double step_rad) const;
  /// Covers the group's unique part nearly as closely as a cubic lattice of that step would, with fewer
  /// points. Neighbours in the list are neighbours in space, which the rotation kernel's speed depends on.
  std::vector<Quaternion> grid(double step_rad, ThreadPool& threads) const;

  /// The places of up to `count` orientations, best first, each `angle_rad` or more from the better ones.
  std::vector<std::size_t> distinct_best(std::span<const Quaternion> orientations,
                                         std::span<const double> scores, std::size_t count,
                                         double angle_rad) const;

 private:
  std::vector<gemmi::Mat33> rotations_;
  std::vector<Quaternion> quaternions_;
};

/// The places of the `count` highest scores, best first; ties go to the earlier.
std::vector<std::size_t> best_first(std::span<const double> scores, std::size_t count);

}  // namespace sixfold
