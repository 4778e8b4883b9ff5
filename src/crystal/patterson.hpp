// The native Patterson map, as far as translational NCS needs it.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "intensities.hpp"

namespace sixfold {

/// The share of the origin peak above which a peak counts, however it is explained.
inline constexpr double kHighPeak = 0.2;

struct PattersonPeak {
  gemmi::Fractional position;
  double height = 0;      ///< As a share of the origin peak, interpolated.
  double rho = 0;         ///< The correlation of a pair of copies that would give this height at this site.
  double deviations = 0;  ///< Above the noise at this site.
};

/// Of normalised intensities at about 10–5 Å, with the origin peak scaled to 1 and then removed.
struct PattersonGrid {
  std::array<int, 3> size{};
  std::vector<float> values;  ///< z runs fastest. Empty without data.
  double noise = 0;           ///< At a general position, for independent intensities.

  float at(std::array<int, 3> point) const;
  double interpolate(const gemmi::Fractional& position) const;
};

class Patterson {
 public:
  /// The intensities are divided by their tau, and the vectors within `known` give no peak.
  Patterson(const ReflectionData& data, const std::vector<Intensity>& intensities, ThreadPool& threads,
            std::span<const TncsSet> known = {});

  /// In Å.
  double resolution() const { return resolution_; }
  /// The signs of translational NCS, clear of every lattice point and unrelated by symmetry: first the peaks
  /// above kHighPeak by height, and then the most significant that a pair of copies could explain. A pair at
  /// a general u shares its overlap among 2n peaks, so in most groups it never reaches kHighPeak.
  const std::vector<PattersonPeak>& peaks() const { return peaks_; }
  /// Beside copies at the origin and at `shifts`: up to `count` places for another, whose vectors to all of
  /// them lie on peaks. Best first, by the lowest of those (Buerger's minimum function).
  std::vector<gemmi::Fractional> places_for_a_copy(std::span<const gemmi::Fractional> shifts,
                                                   std::size_t count) const;

 private:
  const ReflectionData* data_;
  double resolution_;
  PattersonGrid grid_;
  std::vector<PattersonPeak> peaks_;
};

}  // namespace sixfold
