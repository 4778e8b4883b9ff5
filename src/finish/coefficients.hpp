// σA and the map coefficients (Read 1986).
#pragma once

#include "scaling.hpp"

namespace sixfold {

/// Estimates σA from the fitted terms of `shell`, sets the figure of merit and the coefficients of all its
/// terms from their `f_model`, and returns σA.
double weigh_shell(Shell shell, const ReflectionData& data, const Observations& observations,
                   const std::vector<Amplitude>& amplitudes, std::vector<MapTerm>& terms);

}  // namespace sixfold
