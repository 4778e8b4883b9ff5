// The native Patterson map, as far as translational NCS needs it.
#pragma once

#include <optional>
#include <vector>

#include "intensities.hpp"

namespace sixfold {

struct PattersonPeak {
  gemmi::Fractional position;
  double height = 0;      ///< As a share of the origin peak, interpolated.
  double resolution = 0;  ///< Of the map, in Å.
};

/// The highest peak that is clear of every lattice point, in a map of normalised intensities at about 10–5 Å.
std::optional<PattersonPeak> highest_patterson_peak(const ReflectionData& data,
                                                    const std::vector<Intensity>& intensities,
                                                    ThreadPool& threads);

}  // namespace sixfold
