// The overall B of each rigid body, fitted to the amplitudes.
#pragma once

#include <span>
#include <vector>

#include "sixfold/crystal/observations.hpp"
#include "sixfold/maps/sites.hpp"

namespace sixfold {

/// What to add to the B of every atom of each body, in Å², so that their sum falls off as the working set
/// does. If that would take an atom below 1 Å², all the shifts are raised alike, which the overall scale
/// undoes: no difference in B, within a body or between two, is lost.
std::vector<double> fit_b_shifts(std::span<const std::vector<Site>> bodies, const ReflectionData& data,
                                 const Observations& observations, ThreadPool& threads);

}  // namespace sixfold
