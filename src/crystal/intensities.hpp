// The working form of the data, and the steps that prepare_observations takes with it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "sixfold/crystal/french_wilson.hpp"
#include "sixfold/crystal/observations.hpp"

namespace sixfold {

/// Reflections in one piece of threaded work.
inline constexpr std::size_t kReflectionGrain = 2048;

struct Intensity {
  double value = 0;          ///< I/ε.
  double sigma = 0;          ///< σ(I)/ε.
  double expected = 1;       ///< Σ: the Wilson curve with anisotropy.
  std::array<float, 3> s{};  ///< The orthogonal reciprocal vector.
  float length = 0;          ///< |s|.
  float tau = 1;
  bool centric = false;
  /// The value and sigma are already a posterior's mean and deviation.
  bool is_posterior = false;
  /// It tells of the Wilson curve: it is neither a possible absence nor in or beside a spoiled shell.
  bool typical = true;

  double w() const { return centric ? 2 : 1; }
  /// Normalised by `scale`. The amplitude's moments are left out where `is_posterior`.
  Posterior posterior(double scale) const {
    const double z = value / scale;
    const double error = sigma / scale;
    return is_posterior ? Posterior{z, error * error} : intensity_posterior(z, error, centric);
  }
};

/// Shells of resolution that are thin enough to show an ice ring.
class ThinShells {
 public:
  enum class State { Sound, Ring, Hollow };
  struct Shell {
    std::vector<std::size_t> members;  ///< Possible absences are left out.
    double length = 0;                 ///< The mean |s|.
    double mean = 0;                   ///< Of I/ε, with wild values tamed.
    double sigma = 0;                  ///< The median error.
    State state = State::Sound;
    double excess = 1;  ///< For a ring: its mean over its neighbours'.
  };

  /// Finds the spoiled shells, and marks the intensities in and beside them as not typical.
  ThinShells(std::vector<Intensity>& intensities, ThreadPool& threads);

  const std::vector<Shell>& shells() const { return shells_; }
  const Shell& at(float length) const { return shells_[shell_of_bin_[bin(length)]]; }
  double longest() const { return longest_; }

 private:
  std::size_t bin(float length) const;
  void divide(const std::vector<Intensity>& intensities);

  std::vector<Shell> shells_;
  std::vector<std::size_t> shell_of_bin_;
  double longest_ = 0;
};

/// ln Σ(s): a penalised quadratic spline in |s|, less sᵀBs/2 for a traceless B with the point group's
/// symmetry.
class WilsonCurve {
 public:
  /// Starts from the shells' means, with no anisotropy.
  WilsonCurve(const ReflectionData& data, const ThinShells& shells);

  /// Maximises the likelihood of the typical intensities, given their tau, and sets `expected` in all.
  void fit(std::vector<Intensity>& intensities, ThreadPool& threads);
  double isotropic(double length) const;
  double delta_b() const;

 private:
  static constexpr int kMostTensors = 5;
  struct Terms;
  struct Sums;

  Terms terms(const Intensity& intensity) const;
  double log_expected(const Terms& terms) const;
  std::vector<std::size_t> sample(const std::vector<Intensity>& intensities) const;
  void add(const Intensity& intensity, Sums& sums) const;
  double step(const std::vector<Sums>& pieces);

  int intervals_ = 0;
  double spacing_ = 0;
  std::vector<double> spline_;
  std::vector<gemmi::SMat33<double>> tensors_;  ///< An orthonormal basis for B.
  std::array<double, kMostTensors> anisotropy_{};
};

/// Looks for Patterson peaks, refines tau, and sets it in `intensities`, whose `expected` must be set.
std::optional<TranslationalNcs> find_translational_ncs(const ReflectionData& data,
                                                       std::vector<Intensity>& intensities,
                                                       ThreadPool& threads);

Twinning test_for_twinning(const ReflectionData& data, const std::vector<Intensity>& intensities,
                           const ThinShells& shells);
/// The groups without screw axes whose rotations are a largest proper subgroup of `group`'s.
std::vector<std::string> lower_symmetry(const gemmi::SpaceGroup& group);

std::vector<std::string> quality_warnings(const ThinShells& shells, const Observations& result);
/// Of translational NCS and twinning. Their wording depends on the indexing.
std::vector<std::string> symmetry_warnings(const DataStatistics& statistics);

}  // namespace sixfold
