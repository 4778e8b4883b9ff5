// Chains grown inside the crystal, all copies at once, so that they pack closely in any space group.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "monomers.hpp"
#include "occupancy.hpp"
#include "sixfold/simulate/simulate.hpp"

namespace sixfold::simulation {

/// The room that one domain is drawn to fill, in the molecule's frame.
struct Ball {
  gemmi::Position centre;
  double radius = 0;
};

/// One copy of a molecule in the crystal.
struct Site {
  gemmi::Transform to_crystal;
  int molecule = 0;
};

using Fold = std::vector<BuiltResidue>;

/// In Å³, for all its atoms.
double volume_of(const SimulatedComponent& component);
/// One, or with a hinge two along x; each holds an equal share of the residues, in order.
std::vector<Ball> domains_of(const SimulatedComponent& component);

/// Adds the atoms to `occupancy`. Returns nothing if the chain finds no room.
std::optional<Fold> grow_fold(const SimulatedComponent& component, std::span<const Site> sites,
                              Occupancy& occupancy, Random& random);

/// Puts a small rigid molecule in the deepest free pocket found around `target`, and adds it to `occupancy`.
std::optional<std::vector<gemmi::Position>> dock(std::span<const gemmi::Position> atoms, const Ball& target,
                                                 int molecule, Occupancy& occupancy, Random& random);

}  // namespace sixfold::simulation
