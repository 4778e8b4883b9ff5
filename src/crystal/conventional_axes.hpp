// The axes on which a point group has its usual name.
#pragma once

#include "sixfold/crystal/point_groups.hpp"

namespace sixfold {

/// A lattice is taken to have the symmetry of one within this angle of it.
constexpr double kMostObliquityDeg = 3;

/// `rotations` are some of the lattice's, which has the centring of `lattice`.
PointGroupSetting on_conventional_axes(Rotations rotations, const gemmi::UnitCell& cell,
                                       const gemmi::SpaceGroup& lattice);

/// From indexing.cpp: the change of basis to the shortest primitive cell.
gemmi::Op reduction(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);

}  // namespace sixfold
