#include "features.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace sixfold {
namespace {

constexpr std::size_t kMostFeatures = 20;

/// The high points of a map, joined into regions across the faces of their boxes and of the cell.
class Regions {
 public:
  Regions(const CellGrid& grid, const std::vector<std::vector<HighPoint>>& planes) : grid_(grid) {
    for (const std::vector<HighPoint>& plane : planes)
      points_.insert(points_.end(), plane.begin(), plane.end());
    row_starts_.resize(static_cast<std::size_t>(grid.size[1]) * grid.size[2] + 1);
    for (const HighPoint& point : points_) ++row_starts_[point.index / grid.size[0] + 1];
    std::partial_sum(row_starts_.begin(), row_starts_.end(), row_starts_.begin());
    parents_.resize(points_.size());
    std::iota(parents_.begin(), parents_.end(), 0);
    for (std::uint32_t i = 0; i < points_.size(); ++i) {
      const auto [u, v, w] = place_of(i);
      for (const auto other : {find(u + 1, v, w), find(u, v + 1, w), find(u, v, w + 1)})
        if (other) join(i, *other);
    }
  }

  std::size_t size() const { return points_.size(); }
  float height_of(std::uint32_t i) const { return points_[i].height; }

  gemmi::Fractional position_of(std::uint32_t i) const {
    const auto [u, v, w] = place_of(i);
    return {1.0 * u / grid_.size[0], 1.0 * v / grid_.size[1], 1.0 * w / grid_.size[2]};
  }

  /// The highest point of the region that holds point `i`.
  std::uint32_t peak_of(std::uint32_t i) {
    while (parents_[i] != i) i = parents_[i] = parents_[parents_[i]];
    return i;
  }

  std::optional<std::uint32_t> find(const gemmi::Fractional& position) const {
    return find(gemmi::iround(position.x * grid_.size[0]), gemmi::iround(position.y * grid_.size[1]),
                gemmi::iround(position.z * grid_.size[2]));
  }

 private:
  std::array<int, 3> place_of(std::uint32_t i) const {
    const int index = points_[i].index;
    const int row = index / grid_.size[0];
    return {index % grid_.size[0], row % grid_.size[1], row / grid_.size[1]};
  }

  std::optional<std::uint32_t> find(int u, int v, int w) const {
    const std::uint32_t row = wrap(w, grid_.size[2]) * grid_.size[1] + wrap(v, grid_.size[1]);
    const std::uint32_t index = row * grid_.size[0] + wrap(u, grid_.size[0]);
    for (std::uint32_t i = row_starts_[row]; i < row_starts_[row + 1]; ++i)
      if (points_[i].index == index) return i;
    return {};
  }

  void join(std::uint32_t a, std::uint32_t b) {
    a = peak_of(a);
    b = peak_of(b);
    if (height_of(a) < height_of(b)) std::swap(a, b);
    parents_[b] = a;
  }

  const CellGrid& grid_;
  std::vector<HighPoint> points_;
  std::vector<std::uint32_t> row_starts_;
  std::vector<std::uint32_t> parents_;
};

/// The peak and the description of each region that meets the criteria. Its position is the centre of the
/// density above the contour.
std::vector<std::pair<std::uint32_t, MapFeature>> measure(Regions& regions, const CellGrid& grid,
                                                          const FeatureCriteria& criteria) {
  struct Sums {
    gemmi::Vec3 moment;
    double excess = 0, density = 0, points = 0;
  };
  std::vector<Sums> sums(regions.size());
  for (std::uint32_t i = 0; i < regions.size(); ++i) {
    const std::uint32_t peak = regions.peak_of(i);
    if (regions.height_of(peak) < criteria.least_height) continue;
    const double excess = regions.height_of(i) - criteria.contour;
    sums[peak].moment +=
        excess * shortest_offset(grid.cell, regions.position_of(i) - regions.position_of(peak));
    sums[peak].excess += excess;
    sums[peak].density += regions.height_of(i);
    sums[peak].points += 1;
  }
  const double point_volume = grid.cell.volume / grid.points();
  std::vector<std::pair<std::uint32_t, MapFeature>> features;
  for (std::uint32_t peak = 0; peak < regions.size(); ++peak) {
    const Sums& sum = sums[peak];
    if (sum.excess <= 0 || sum.points * point_volume < criteria.least_volume) continue;
    const gemmi::Position centre =
        grid.cell.orthogonalize(regions.position_of(peak)) + gemmi::Position(sum.moment / sum.excess);
    features.emplace_back(peak, MapFeature{.position = centre,
                                           .height = regions.height_of(peak),
                                           .volume = sum.points * point_volume,
                                           .score = sum.density * point_volume});
  }
  return features;
}

void move_to_nearest_atom(MapFeature& feature, const gemmi::UnitCell& cell,
                          const std::vector<gemmi::FTransform>& symmetry, const std::vector<Site>& sites) {
  const Site* nearest = nullptr;
  gemmi::Vec3 best;
  double best_sq = std::numeric_limits<double>::infinity();
  for (const gemmi::FTransform& op : symmetry) {
    const gemmi::Fractional copy = op.apply(cell.fractionalize(feature.position));
    for (const Site& site : sites) {
      const gemmi::Vec3 offset = shortest_offset(cell, copy - site.position);
      if (offset.length_sq() >= best_sq) continue;
      nearest = &site;
      best = offset;
      best_sq = offset.length_sq();
    }
  }
  if (nearest == nullptr) return;
  feature.position = nearest->atom->pos + gemmi::Position(best);
  feature.distance = std::sqrt(best_sq);
  feature.nearest_residue = residue_name(*nearest);
}

}  // namespace

std::vector<HighPoint> find_high_points(const CellGrid& grid, int w, const float* values, double rms,
                                        double contour) {
  std::vector<HighPoint> points;
  if (rms <= 0) return points;
  const float level = contour * rms;
  const std::size_t count = grid.plane_points();
  for (std::size_t i = 0; i < count; ++i) {
    if (values[i] > level)
      points.push_back({static_cast<std::uint32_t>(w * count + i), static_cast<float>(values[i] / rms)});
  }
  return points;
}

std::vector<MapFeature> find_features(const CellGrid& grid, const std::vector<std::vector<HighPoint>>& planes,
                                      const FeatureCriteria& criteria, const std::vector<Site>& sites,
                                      ThreadPool& threads) {
  Regions regions(grid, planes);
  auto candidates = measure(regions, grid, criteria);
  std::ranges::stable_sort(candidates, std::greater(),
                           [&](const auto& entry) { return entry.second.*criteria.rank_by; });

  const std::vector<gemmi::FTransform> symmetry = symmetry_transforms(grid.operations);
  std::vector<bool> listed(regions.size());
  std::vector<MapFeature> features;
  for (const auto& [peak, feature] : candidates) {
    if (listed[peak] || features.size() == kMostFeatures) continue;
    features.push_back(feature);
    for (const gemmi::FTransform& op : symmetry)
      if (const auto copy = regions.find(op.apply(regions.position_of(peak))))
        listed[regions.peak_of(*copy)] = true;
  }
  threads.for_each(features.size(),
                   [&](std::size_t i) { move_to_nearest_atom(features[i], grid.cell, symmetry, sites); });
  return features;
}

}  // namespace sixfold
