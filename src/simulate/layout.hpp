// The cell of a simulated crystal, and where its molecules go.
#pragma once

#include <vector>

#include "fold.hpp"

namespace sixfold::simulation {

struct Layout {
  gemmi::UnitCell cell;
  std::vector<std::vector<Site>> sites;  ///< For each component, its copies.
};

/// How many copies translational NCS, or a ring, relates; one with neither.
int copies_in_a_set(const SimulationRecipe& recipe);

/// Spreads the molecules and their mates evenly. Unless the recipe gives a cell, makes one of `cell_volume`,
/// with no more lattice symmetry than the group demands.
Layout lay_out(const SimulationRecipe& recipe, const gemmi::SpaceGroup& group, double cell_volume,
               Random& random);

}  // namespace sixfold::simulation
