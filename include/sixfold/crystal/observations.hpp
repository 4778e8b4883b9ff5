// Data prepared for likelihood: French–Wilson amplitudes, and normalised effective amplitudes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sixfold/core/thread_pool.hpp"
#include "sixfold/crystal/reflection_data.hpp"

namespace sixfold {

struct Observation {
  float s2 = 0;  ///< 1/d², in Å⁻².
  float f = 0;   ///< French–Wilson amplitude (or the amplitude given), on the data's scale, uncorrected.
  float sigma_f = 0;
  float wilson_f = 1;        ///< The rms amplitude that Wilson's distribution expects, with ε and tau.
  float e = 0;               ///< Effective normalised amplitude (Read & McCoy 2016), already divided by √tau.
  float weight = 0;          ///< Its D, from 0.05 to 1.
  float tau = 1;             ///< Expected intensity factor of translational NCS.
  std::uint8_t epsilon = 1;  ///< Without centring.
  bool centric = false;
  bool outlier = false;
  bool maybe_absent = false;  ///< Absent in some space group with the data's point group and lattice.

  bool usable() const { return !outlier && !maybe_absent; }
};

struct WilsonShell {
  double d = 0;  ///< At the middle of the shell, in Å.
  double mean_intensity = 0;
  double fitted_intensity = 0;
};

inline constexpr int kMostTncsOrder = 12;

/// Copies that share an orientation.
struct TncsSet {
  std::vector<gemmi::Fractional> shifts;  ///< From the first copy to each of the others.
  double rho = 0;   ///< Their share of the scattering, times their correlation at low resolution.
  double beta = 0;  ///< The correlation falls as exp(−beta·s²).

  int order() const { return static_cast<int>(shifts.size()) + 1; }
};

struct TranslationalNcs {
  std::vector<TncsSet> sets;  ///< Never empty.
  double peak_height = 0;     ///< At `shift()`, as a share of the Patterson origin peak.

  const gemmi::Fractional& shift() const { return sets.front().shifts.front(); }
};

struct Twinning {
  std::optional<double> mean_abs_l;  ///< 0.5 untwinned, 0.375 for a perfect twin.
  bool suspected = false;
  std::vector<gemmi::Op> laws;  ///< As hkl operators: the lattice's rotations modulo the point group.
  std::vector<std::string>
      lower_symmetry;  ///< Space groups to try, where twinning may mimic the point group.
};

struct DataStatistics {
  double d_min = 0;
  double d_max = 0;
  std::size_t reflections = 0;
  std::size_t outliers = 0;
  double completeness = 0;  ///< From 0 to 1.
  double wilson_b = 0;
  double anisotropic_delta_b = 0;  ///< The spread of the anisotropy tensor's eigenvalues, in Å².
  std::vector<WilsonShell> wilson;
  std::optional<TranslationalNcs> tncs;
  Twinning twinning;
  std::vector<std::string> warnings;
};

struct Observations {
  std::vector<Observation> values;  ///< One for each of the data's reflections, in their order.
  DataStatistics statistics;
};

/// Does not depend on the screw axes of the data's space group. Throws InputError for too few reflections.
Observations prepare_observations(const ReflectionData& data, ThreadPool& threads);

}  // namespace sixfold
