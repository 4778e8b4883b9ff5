// The ways in which the copies that translational NCS relates can lie, as one rigid item of a search.
#pragma once

#include <vector>

#include "sixfold/mr/rigid_body/crystal.hpp"

namespace sixfold {

/// The fractional offset of each copy from the first.
using TncsPattern = std::vector<gemmi::Vec3>;

/// The distinct sizes of the crystal's sets of parallel copies, up to `most`.
std::vector<int> tncs_orders(const Crystal& crystal, int most);

/// Every distinct pattern of `order` copies that gives the Patterson peaks of a set: the map tells neither
/// which symmetry mate goes with an orientation, nor a pattern from its inverse. A single copy has one.
std::vector<TncsPattern> tncs_patterns(const Crystal& crystal, int order);

}  // namespace sixfold
