// The frame in which the point group shows in Euler angles: its main axis is z, and a twofold across that is
// y.
#pragma once

#include <span>
#include <vector>

#include <Eigen/Geometry>
#include <gemmi/math.hpp>

namespace sixfold::harmonics {

using Rotation = Eigen::Quaterniond;

struct SymmetryFrame {
  explicit SymmetryFrame(std::span<const gemmi::Mat33> point_group);

  Rotation from_crystal = Rotation::Identity();
  int fold = 1;                    ///< Of the z axis.
  bool dihedral = false;           ///< Whether y is a twofold.
  std::vector<Rotation> elements;  ///< The whole group, in this frame.
  /// One element for each coset of the rotations about z and y: three in a cubic group, and else one.
  std::vector<Rotation> cosets;
};

}  // namespace sixfold::harmonics
