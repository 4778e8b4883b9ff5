// σA and the map coefficients (Read 1986).
#pragma once

#include "scaling.hpp"

namespace sixfold {

/// Estimates σA, sets the figure of merit and the coefficients of all terms from their
/// `f_model`, and returns the σA of each shell.
std::vector<double> weigh_terms(const std::vector<Shell>& shells, const ReflectionData& data,
                                const Observations& observations, const std::vector<Amplitude>& amplitudes,
                                SigmaASource source, std::vector<MapTerm>& terms, ThreadPool& threads);

/// By 1/d.
using SigmaACurve = std::function<double(double)>;

/// The same, where σA is known.
std::vector<double> weigh_terms_by(const SigmaACurve& curve, const std::vector<Shell>& shells,
                                   const ReflectionData& data, const Observations& observations,
                                   const std::vector<Amplitude>& amplitudes, std::vector<MapTerm>& terms,
                                   ThreadPool& threads);

}  // namespace sixfold
