#include <algorithm>
#include <set>
#include <tuple>

#include "sixfold/core/random.hpp"
#include "sixfold/crystal/lattice_orbits.hpp"
#include "sixfold/mr/symmetry/twinned_fit.hpp"

namespace sixfold {
namespace {

/// Below this the bulk solvent, which rigid pieces lack, is much of the signal.
constexpr double kLowestSampled = 7;
constexpr double kFinestSampled = 2.3;
/// A large crystal's sample stops here, and is then thinned.
constexpr double kCoarsestSampled = 3;
constexpr std::size_t kMostRows = 6000;
constexpr std::size_t kRowsPerShell = 500;

/// The least of its images, with their Friedel mates. Nothing if two of them are the same.
std::optional<gemmi::Miller> general_orbit_of(const gemmi::Miller& hkl, const Rotations& rotations) {
  gemmi::Miller least = hkl;
  for (const gemmi::Op::Rot& rotation : rotations) {
    const gemmi::Miller image = gemmi::Op{rotation, {}}.apply_to_hkl(hkl);
    const gemmi::Miller opposite{-image[0], -image[1], -image[2]};
    if (opposite == hkl || (image == hkl && rotation != gemmi::Op::identity().rot)) return {};
    least = std::min({least, image, opposite});
  }
  return least;
}

/// From low resolution to high.
std::vector<std::size_t> distinct_measurements(const Dataset& dataset, const Rotations& highest) {
  const std::vector<Observation>& values = dataset.observations.values;
  const double lowest = std::max(kLowestSampled, 2 * resolution_of(dataset));
  std::set<gemmi::Miller> seen;
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Reflection& reflection = dataset.data.reflections[i];
    const double d = 1 / std::sqrt(values[i].s2);
    if (!values[i].usable() || reflection.flag == FreeFlag::Free || d > lowest || d < kFinestSampled)
      continue;
    const std::optional<gemmi::Miller> orbit = general_orbit_of(reflection.hkl, highest);
    if (orbit && seen.insert(*orbit).second) chosen.push_back(i);
  }
  std::ranges::stable_sort(chosen, {}, [&](std::size_t i) { return values[i].s2; });
  while (chosen.size() > kMostRows && values[chosen.back()].s2 * gemmi::sq(kCoarsestSampled) > 1)
    chosen.pop_back();
  return chosen;
}

}  // namespace

ReflectionSample sample_reflections(const Dataset& dataset, const Rotations& highest) {
  const std::vector<std::size_t> chosen = distinct_measurements(dataset, highest);
  const std::size_t count = std::min(chosen.size(), kMostRows);
  const LatticeOrbits orbits(dataset.data);
  ReflectionSample sample{.shells = std::max(static_cast<int>(count / kRowsPerShell), count < 200 ? 1 : 2),
                          .d_min = kLowestSampled};
  for (std::size_t n = 0; n < count; ++n) {
    const std::size_t i = chosen[n * chosen.size() / count];
    const gemmi::Miller& hkl = dataset.data.reflections[i].hkl;
    const Observation& o = dataset.observations.values[i];
    sample.rows.push_back({gemmi::Vec3(hkl), o.e, o.weight * o.weight, o.tau,
                           static_cast<int>(n * sample.shells / count),
                           static_cast<int>(Random(3, orbits.of(hkl)).below(ReflectionSample::kFolds))});
    sample.d_min = 1 / std::sqrt(o.s2);
  }
  // Neighbours read the same part of a molecular transform.
  std::ranges::sort(sample.rows, {}, [](const ReflectionSample::Row& row) {
    return std::tuple(row.hkl.x, row.hkl.y, row.hkl.z);
  });
  return sample;
}

}  // namespace sixfold
