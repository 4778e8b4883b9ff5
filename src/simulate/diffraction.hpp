// The intensities that a simulated crystal gives. They come from gemmi's density and FFT, and share no code
// with the search, so that tests which use them are independent of it.
#pragma once

#include "sixfold/simulate/simulate.hpp"

namespace sixfold::simulation {

ReflectionData diffract(const SimulatedCrystal& crystal, const SimulationRecipe& recipe);

/// Of the zinc atom in an anomalous crystal.
constexpr double heavy_atom_b = 20;

}  // namespace sixfold::simulation
