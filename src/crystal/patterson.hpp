// The native Patterson map, as far as translational NCS needs it.
#pragma once

#include <optional>
#include <vector>

#include "intensities.hpp"

namespace sixfold {

/// The share of the origin peak above which a peak counts, however it is explained.
inline constexpr double kHighPeak = 0.2;

struct PattersonPeak {
  gemmi::Fractional position;
  double height = 0;      ///< As a share of the origin peak, interpolated.
  double resolution = 0;  ///< Of the map, in Å.
  double rho = 0;         ///< The correlation of a pair of copies that would give this height at this site.
  double deviations = 0;  ///< Above the noise at this site.
};

/// The best sign of translational NCS in a map of normalised intensities at about 10–5 Å, clear of every
/// lattice point: the highest peak above kHighPeak, or else the most significant that a pair of copies could
/// explain. A pair at a general u shares its overlap among 2n peaks, so in most groups it never reaches
/// kHighPeak.
std::optional<PattersonPeak> find_patterson_peak(const ReflectionData& data,
                                                 const std::vector<Intensity>& intensities,
                                                 ThreadPool& threads);

}  // namespace sixfold
