// What the simulated atoms and their intensities must agree on.
#pragma once

#include "sixfold/simulate/simulate.hpp"

namespace sixfold::simulation {

/// Of the zinc atom in an anomalous crystal.
constexpr double heavy_atom_b = 20;

}  // namespace sixfold::simulation
