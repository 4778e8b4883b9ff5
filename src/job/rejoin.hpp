// Making whole molecules of domains that were searched for apart.
#pragma once

#include "sixfold/model/placement.hpp"

namespace sixfold {

/// Moves each domain to the symmetry mate that continues another domain's chain, if there is one.
/// Returns each placement's molecule, numbered from zero.
std::vector<int> rejoin_domains(std::span<Placement> placements, const gemmi::UnitCell& cell,
                                const gemmi::SpaceGroup& group);

}  // namespace sixfold
