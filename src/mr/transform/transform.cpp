// The table's shape, and the weights of the atoms that go into it.
#include "sixfold/mr/transform/transform.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "sixfold/mr/transform/transform_steps.hpp"

namespace sixfold {
namespace {

constexpr double kBoxPerExtent = 3.5;
constexpr double kAtomDiameter = 3;
/// With fewer steps than this out to d_min, the radial scale changes too much within one cell.
constexpr double kLeastSteps = 12;
/// An atom whose B exceeds the least by more than this is as good as absent; its density would be costly.
constexpr float kLargestRelativeB = 1000;

/// Linear interpolation with a step of 1/box multiplies the wave of an atom at x by sinc²(x/box).
double interpolation_damping(const gemmi::Vec3& position, const TransformGrid& grid) {
  double damping = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double angle = std::numbers::pi * position.at(axis) / grid.box[axis];
    if (std::abs(angle) > 1e-8) damping *= gemmi::sq(std::sin(angle) / angle);
  }
  return damping;
}

}  // namespace

TransformGrid transform_grid(const Body& body, double d_min) {
  TransformGrid grid;
  grid.d_min = d_min;
  for (int axis = 0; axis < 3; ++axis) {
    const double extent = 2 * body.half_extent.at(axis) + kAtomDiameter;
    grid.box[axis] = std::ceil(std::max(kBoxPerExtent * extent, kLeastSteps * d_min));
    // One sample closes the last cell, and one is spare for round-off.
    grid.reach[axis] = static_cast<int>(grid.box[axis] / d_min) + 2;
  }
  return grid;
}

int row_reach(const TransformGrid& grid, int j, int k) {
  constexpr double kRoundOff = 1.001;
  const auto nearest = [&](int index, int axis) { return std::max(std::abs(index) - 1, 0) / grid.box[axis]; };
  const double room = gemmi::sq(kRoundOff / grid.d_min) - gemmi::sq(nearest(j, 1)) - gemmi::sq(nearest(k, 2));
  if (room < 0) return -1;
  return std::min(static_cast<int>(std::sqrt(room) * grid.box[0]) + 1, grid.reach[0]);
}

std::vector<Scatterer> weighted_atoms(const Body& body, const TransformGrid& grid) {
  std::vector<Scatterer> atoms;
  float least_b = std::numeric_limits<float>::max();
  for (const std::vector<Scatterer>& member : body.members) {
    // Members count equally, whatever their size and overall B.
    double power = 0;
    double b_sum = 0;
    for (const Scatterer& atom : member) {
      const int electrons = std::max(gemmi::Element(atom.element).atomic_number(), 1);
      const double atom_power = gemmi::sq(static_cast<double>(atom.occupancy) * electrons);
      power += atom_power;
      b_sum += atom_power * atom.b;
    }
    for (Scatterer atom : member) {
      atom.occupancy /= static_cast<float>(std::sqrt(power) * interpolation_damping(atom.position, grid));
      atom.b -= static_cast<float>(b_sum / power);
      least_b = std::min(least_b, atom.b);
      atoms.push_back(atom);
    }
  }
  for (Scatterer& atom : atoms) atom.b = std::min(atom.b - least_b, kLargestRelativeB);
  return atoms;
}

}  // namespace sixfold
