// Real-space correlation by chain.
#include <algorithm>
#include <map>

#include "features.hpp"

namespace sixfold {
namespace {

/// Around each atom: this many Å, or half the resolution where that is more.
constexpr double kLeastRadius = 1.5;

struct Moments {
  double n = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;

  void add(const Moments& other) {
    *this = {n + other.n, x + other.x, y + other.y, xx + other.xx, xy + other.xy, yy + other.yy};
  }
  double correlation() const {
    const double spread = (n * xx - x * x) * (n * yy - y * y);
    return spread > 0 ? (n * xy - x * y) / std::sqrt(spread) : 0;
  }
};

}  // namespace

std::vector<ChainFit> correlate_chains(const CellGrid& grid, const DensityMap& observed,
                                       const Synthesis& model, const std::vector<Site>& sites,
                                       ThreadPool& threads) {
  std::vector<ChainFit> fits;
  std::map<std::string, int> chain_numbers;
  std::vector<Sphere> surroundings;
  std::vector<int> owners;
  for (const Site& site : sites) {
    if (site.atom->is_hydrogen() || site.residue->is_water()) continue;
    const auto [entry, is_new] = chain_numbers.try_emplace(site.chain->name, fits.size());
    if (is_new) fits.push_back({.chain = site.chain->name});
    ++fits[entry->second].atoms;
    owners.push_back(entry->second);
    surroundings.emplace_back(grid, site.position, std::max(kLeastRadius, observed.d_min / 2));
  }

  const SphereSet spheres(grid, surroundings);
  const int nu = grid.size[0];
  std::vector<std::vector<Moments>> by_plane(grid.size[2]);
  threads.for_each(by_plane.size(), [&](std::size_t w) {
    // Each point counts once, for the last chain that claims it.
    std::vector<int> point_owners;
    spheres.for_each_chord(w, [&](const Chord& chord) {
      if (point_owners.empty()) point_owners.assign(grid.plane_points(), -1);
      for (int i = 0; i < chord.length; ++i)
        point_owners[chord.v * nu + wrap(chord.u + i, nu)] = owners[chord.sphere];
    });
    if (point_owners.empty()) return;
    ZeroedVector<float> calculated(grid.plane_points());
    model.plane(w, calculated.data());
    by_plane[w].resize(fits.size());
    for (std::size_t i = 0; i < point_owners.size(); ++i) {
      if (point_owners[i] < 0) continue;
      const double x = observed.values[w * point_owners.size() + i];
      const double y = calculated[i];
      by_plane[w][point_owners[i]].add({1, x, y, x * x, x * y, y * y});
    }
  });
  for (std::size_t chain = 0; chain < fits.size(); ++chain) {
    Moments total;
    for (const std::vector<Moments>& plane : by_plane)
      if (!plane.empty()) total.add(plane[chain]);
    fits[chain].correlation = total.correlation();
  }
  return fits;
}

}  // namespace sixfold
