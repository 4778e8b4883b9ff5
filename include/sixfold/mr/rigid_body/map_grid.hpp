// The least part of the cell that a translation function must cover.
#pragma once

#include <vector>

#include <gemmi/symmetry.hpp>
#include <gemmi/unitcell.hpp>

#include "sixfold/mr/rigid_body/likelihood_target.hpp"

namespace sixfold {

class MapGrids {
 public:
  MapGrids(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);

  /// With nothing fixed this is the Cheshire cell: a plane in polar groups, and a point in P1. Otherwise it
  /// is a primitive cell. Points lie at most `spacing` Å apart along each edge.
  MapGrid grid(bool with_fixed, double spacing) const;

 private:
  gemmi::UnitCell cell_;
  std::vector<gemmi::Vec3> edges_[2];  ///< Fractional; without and with a fixed part.
};

}  // namespace sixfold
