// The higher space groups that the chains of a placed model obey, or nearly.
#pragma once

#include <string>
#include <vector>

#include "sixfold/crystal/point_groups.hpp"

namespace gemmi {
struct Structure;
}

namespace sixfold {

struct ObeyedGroup {
  PointGroupSetting setting;
  IdentifiedGroup identified;
  double rmsd = 0;  ///< Of the trace from its image, under the operator that it obeys least; in Å.
  std::vector<std::string> chains;  ///< Those that make its asymmetric unit.
};

/// The highest first. `model` stands in that cell and group.
std::vector<ObeyedGroup> groups_obeyed_by(const gemmi::Structure& model, const gemmi::UnitCell& cell,
                                          const gemmi::SpaceGroup& group);

}  // namespace sixfold
