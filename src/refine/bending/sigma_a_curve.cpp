#include "sigma_a_curve.hpp"

#include <algorithm>
#include <cmath>

namespace sixfold::refine {
namespace {

constexpr double kHighestRung = (kernels::kRungs - 1) * kernels::kSigmaAStep;

/// By a parabola in σA² through the three nearest rungs.
double llg_between_rungs(const ShellProfile& profile, double sigma_a) {
  const double x = sigma_a / kernels::kSigmaAStep;
  const int middle = std::clamp(static_cast<int>(std::lround(x)), 1, kernels::kRungs - 2);
  const double t = x * x, t0 = gemmi::sq(middle - 1.0), t1 = gemmi::sq(middle + 0.0),
               t2 = gemmi::sq(middle + 1.0);
  const double below = (profile[middle] - profile[middle - 1]) / (t1 - t0);
  const double above = (profile[middle + 1] - profile[middle]) / (t2 - t1);
  return profile[middle - 1] + (t - t0) * (below + (t - t1) * (above - below) / (t2 - t0));
}

double shape_in_shell(double fall, int shell) {
  const double s2 = gemmi::sq(kFirstShellEdge + kFoldShellWidth * (shell + 0.5));
  return std::sqrt(1 - 0.95 * std::exp(-75 * s2)) * std::exp(-fall * s2);
}

}  // namespace

double sigma_a_in_shell(const SigmaACurve& curve, int shell) {
  return std::min(curve.level * shape_in_shell(curve.fall, shell), kHighestRung);
}

FittedCurve fit_sigma_a_curve(std::span<const ShellProfile> shells, std::size_t first) {
  // In Å²: those of rms errors from nothing to 1.5 Å.
  constexpr std::array kFalls{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.5, 8.0, 11.0, 15.0};
  constexpr int kLevels = 50;
  FittedCurve best;
  std::vector<double> shape(shells.size());
  for (const double fall : kFalls) {
    for (std::size_t shell = first; shell < shells.size(); ++shell)
      shape[shell] = shape_in_shell(fall, static_cast<int>(shell));
    for (int step = 1; step <= kLevels; ++step) {
      const double level = static_cast<double>(step) / kLevels;
      double llg = 0;
      for (std::size_t shell = first; shell < shells.size(); ++shell)
        llg += llg_between_rungs(shells[shell], std::min(level * shape[shell], kHighestRung));
      if (llg > best.llg) best = {{level, fall}, llg};
    }
  }
  return best;
}

}  // namespace sixfold::refine
