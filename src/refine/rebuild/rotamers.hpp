// The search of one side chain's rotamers.
#pragma once

#include <optional>

#include "surroundings.hpp"

namespace sixfold::refine {

/// Moves the residue's side chain if it lies outside its density, and another rotamer fits clearly better.
std::optional<Rebuilt> try_rotamers(Surroundings& surroundings, int residue);

}  // namespace sixfold::refine
