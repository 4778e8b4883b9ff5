// The L-test (Padilla & Yeates 2003), and the twin laws that the lattice allows.
#include <algorithm>
#include <cmath>

#include "intensities.hpp"
#include "sixfold/crystal/symmetry.hpp"

namespace sixfold {
namespace {

constexpr double kLargestError = 0.2;  // Of the expected intensity.
constexpr double kLowestResolution = 10;
constexpr std::size_t kFewestPairs = 100;
constexpr double kSuspectL = 0.44;  // A twin fraction of about 0.1.
constexpr double kNearlyPerfectL = 0.42;
constexpr double kDeviationOfL = 0.29;  // Of one pair, untwinned.

/// French–Wilson lifts weak intensities, as twinning does. An acentric posterior is a Gaussian cut off at
/// zero, and this fit to its moments recovers the Gaussian's centre.
double as_measured(const Intensity& one) {
  if (!one.is_posterior) return one.value;
  const double of_half_gaussian = one.sigma * one.sigma / (0.571 * one.value * one.value);
  return one.value *
         (1 - of_half_gaussian * of_half_gaussian * of_half_gaussian * std::sqrt(of_half_gaussian));
}

/// Normalised intensities, or −1 where noise would blur the test. The choice goes by the shell's usual error:
/// a reflection's own grows with its intensity, and would bias the test.
std::vector<float> testable_intensities(const std::vector<Intensity>& intensities, const ThinShells& shells) {
  std::vector<float> z(intensities.size(), -1);
  for (const ThinShells::Shell& shell : shells.shells()) {
    if (shell.length * std::max(kLowestResolution, 2 / shells.longest()) < 1) continue;
    for (const std::size_t i : shell.members) {
      const Intensity& one = intensities[i];
      const double scale = one.expected * one.tau;
      const bool noisy = shell.sigma > kLargestError * scale || one.sigma > std::max(scale, one.value);
      if (one.typical && !one.centric && !noisy)
        z[i] = static_cast<float>(std::clamp(as_measured(one) / scale, 0.0, 1e3));
    }
  }
  return z;
}

/// Three even steps between reflections that the centring allows. Even steps cancel half-cell tNCS.
std::vector<gemmi::Miller> neighbour_steps(const gemmi::SpaceGroup& group) {
  if (group.centring_type() == 'R') return {{2, 2, 0}, {2, 0, 2}, {0, 2, -2}};
  return {{2, 0, 0}, {0, 2, 0}, {0, 0, 2}};
}

}  // namespace

std::vector<std::string> lower_symmetry(const gemmi::SpaceGroup& group) {
  const gemmi::GroupOps ops = group.operations();
  std::vector<gemmi::GroupOps> found;
  std::vector<std::string> names;
  for (const gemmi::SpaceGroup& lower : gemmi::spacegroup_tables::main) {
    if (!lower.is_sohncke() || lower.centring_type() != group.centring_type()) continue;
    const gemmi::GroupOps lower_ops = lower.operations();
    const std::size_t order = lower_ops.sym_ops.size();
    if (order >= ops.sym_ops.size() || (!found.empty() && order < found[0].sym_ops.size())) continue;
    const auto in_group = [&](const gemmi::Op& op) { return ops.find_by_rotation(op.rot) != nullptr; };
    const auto is_same = [&](const gemmi::GroupOps& known) { return known.has_same_rotations(lower_ops); };
    if (!std::ranges::all_of(lower_ops.sym_ops, in_group) || std::ranges::any_of(found, is_same)) continue;
    if (!found.empty() && order > found[0].sym_ops.size()) {
      found.clear();
      names.clear();
    }
    found.push_back(lower_ops);
    names.push_back(lower.xhm());
  }
  return names;
}

Twinning test_for_twinning(const ReflectionData& data, const std::vector<Intensity>& intensities,
                           const ThinShells& shells) {
  const std::vector<float> z = testable_intensities(intensities, shells);
  const std::vector<Reflection>& reflections = data.reflections;
  double sum = 0;
  std::size_t pairs = 0;
  for (const gemmi::Miller& step : neighbour_steps(*data.space_group)) {
    // The reflections are sorted, so their neighbours are too.
    std::size_t other = 0;
    for (std::size_t i = 0; i < z.size(); ++i) {
      if (z[i] < 0) continue;
      const gemmi::Miller& hkl = reflections[i].hkl;
      const gemmi::Miller wanted{hkl[0] + step[0], hkl[1] + step[1], hkl[2] + step[2]};
      while (other + 1 < z.size() && reflections[other].hkl < wanted) ++other;
      if (reflections[other].hkl != wanted || z[other] < 0 || z[i] + z[other] <= 0) continue;
      sum += std::abs(z[i] - z[other]) / (z[i] + z[other]);
      ++pairs;
    }
  }

  Twinning twinning;
  twinning.laws = twin_laws(data.cell, *data.space_group);
  if (pairs < kFewestPairs) return twinning;
  const double mean = sum / pairs;
  twinning.mean_abs_l = mean;
  // Without a law, only a twin so nearly perfect that it merges in too high a symmetry is possible.
  const double limit = twinning.laws.empty() ? kNearlyPerfectL : kSuspectL;
  twinning.suspected = mean < std::min(limit, 0.5 - 5 * kDeviationOfL / std::sqrt(pairs));
  if (twinning.suspected && mean < kNearlyPerfectL) {
    twinning.lower_symmetry = lower_symmetry(*data.space_group);
  }
  return twinning;
}

}  // namespace sixfold
