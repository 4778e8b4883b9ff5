// The structure factors of a model's atoms and of the solvent between them.
#pragma once

#include "fourier.hpp"
#include "sixfold/maps/sites.hpp"

namespace sixfold {

/// Fc for each term, in electrons. No term lies beyond `d_min`.
std::vector<Complex> atomic_structure_factors(const std::vector<Site>& sites, const ReflectionData& data,
                                              double d_min, std::span<const MapTerm> terms,
                                              ThreadPool& threads);

/// The transform of a mask that is 1 in the solvent, for each term, in Å³. It is zero at high resolution.
std::vector<Complex> solvent_structure_factors(const std::vector<Site>& sites, const ReflectionData& data,
                                               double d_min, std::span<const MapTerm> terms,
                                               ThreadPool& threads);

}  // namespace sixfold
