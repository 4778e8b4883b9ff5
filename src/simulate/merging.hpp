// Crystals whose data are merged in another point group than their own.
#pragma once

#include "sixfold/core/random.hpp"
#include "sixfold/crystal/point_groups.hpp"
#include "sixfold/simulate/simulate.hpp"

namespace sixfold::simulation {

/// Null if the recipe has none. Throws InputError.
const gemmi::SpaceGroup* group_merged_in(const SimulationRecipe& recipe);

bool is_higher(const gemmi::SpaceGroup* other, const gemmi::SpaceGroup& group);

/// The first subgroup of `high` with the point group and lattice of `low`. Throws InputError.
PointGroupSetting subgroup_like(const gemmi::SpaceGroup& low, const gemmi::SpaceGroup& high,
                                const gemmi::UnitCell& cell);

/// How the data's reflections come from the crystal's.
struct Merging {
  gemmi::UnitCell cell;
  const gemmi::SpaceGroup* group;
  std::vector<gemmi::Op> domains;  ///< From the data's indices to those of each equal domain.
};

Merging merging_of(const gemmi::Structure& truth, const SimulationRecipe& recipe);

/// A crystal of a supergroup as one of `low`, with each further copy moved by `offset` Å rms. Throws
/// InputError.
SimulatedCrystal with_symmetry_broken(SimulatedCrystal crystal, const gemmi::SpaceGroup& low, double offset,
                                      Random& random);

}  // namespace sixfold::simulation
