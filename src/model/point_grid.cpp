#include "sixfold/model/point_grid.hpp"

#include <limits>
#include <numeric>

namespace sixfold {

PointGrid::PointGrid(std::span<const gemmi::Vec3> points, double radius) : radius_sq_(radius * radius) {
  gemmi::Box<gemmi::Vec3> box;
  for (const gemmi::Vec3& point : points) box.extend(point);
  if (points.empty()) box.extend({});
  corner_ = box.minimum;
  const gemmi::Vec3 extent = box.get_size();
  // Cells grow if a stray point would make them far outnumber the points.
  const double most_cells = 8 + 4 * std::cbrt(static_cast<double>(points.size()));
  cells_per_length_ = 1 / std::max(radius, std::max({extent.x, extent.y, extent.z}) / most_cells);
  for (int axis = 0; axis < 3; ++axis)
    size_[axis] = static_cast<int>(extent.at(axis) * cells_per_length_) + 1;

  const auto cell_of = [&](const gemmi::Vec3& point) {
    const gemmi::Vec3 place = (point - corner_) * cells_per_length_;
    return (static_cast<std::size_t>(place.z) * size_[1] + static_cast<std::size_t>(place.y)) * size_[0] +
           static_cast<std::size_t>(place.x);
  };
  starts_.resize(static_cast<std::size_t>(size_[0]) * size_[1] * size_[2] + 1);
  for (const gemmi::Vec3& point : points) ++starts_[cell_of(point)];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.resize(points.size());
  for (std::size_t n = points.size(); n-- > 0;) entries_[--starts_[cell_of(points[n])]] = {points[n], n};
}

std::optional<std::size_t> PointGrid::nearest(const gemmi::Vec3& centre) const {
  std::optional<std::size_t> best;
  double least = std::numeric_limits<double>::infinity();
  for_neighbours(centre, [&](std::size_t index, double distance_sq) {
    if (distance_sq >= least) return;
    least = distance_sq;
    best = index;
  });
  return best;
}

std::size_t PointGrid::nearest_anywhere(const gemmi::Vec3& centre) const {
  if (const std::optional<std::size_t> near = nearest(centre)) return *near;
  return std::ranges::min_element(entries_, {},
                                  [&](const Entry& entry) { return entry.position.dist_sq(centre); })
      ->index;
}

}  // namespace sixfold
