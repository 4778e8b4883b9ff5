// Finds the neighbours of a point among bare coordinates, with no crystal and no model around them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <gemmi/math.hpp>

namespace sixfold {

class PointGrid {
 public:
  PointGrid(std::span<const gemmi::Vec3> points, double radius);

  /// Calls `visit(index, squared distance)` for each point within the radius, in a fixed order.
  template <typename Visit>
  void for_neighbours(const gemmi::Vec3& centre, const Visit& visit) const {
    std::array<int, 3> low{};
    std::array<int, 3> high{};
    for (int axis = 0; axis < 3; ++axis) {
      const double place = (centre.at(axis) - corner_.at(axis)) * cells_per_length_;
      if (!(place > -1 && place < size_[axis] + 1)) return;
      const int cell = static_cast<int>(place + 1) - 1;
      low[axis] = std::max(cell - 1, 0);
      high[axis] = std::min(cell + 1, size_[axis] - 1);
    }
    for (int z = low[2]; z <= high[2]; ++z) {
      for (int y = low[1]; y <= high[1]; ++y) {
        const std::size_t row = (static_cast<std::size_t>(z) * size_[1] + y) * size_[0];
        for (std::size_t n = starts_[row + low[0]]; n < starts_[row + high[0] + 1]; ++n) {
          const double distance_sq = entries_[n].position.dist_sq(centre);
          if (distance_sq <= radius_sq_) visit(entries_[n].index, distance_sq);
        }
      }
    }
  }

  /// The nearest point within the radius.
  std::optional<std::size_t> nearest(const gemmi::Vec3& centre) const;
  /// The nearest point at any distance. There must be one.
  std::size_t nearest_anywhere(const gemmi::Vec3& centre) const;

 private:
  struct Entry {
    gemmi::Vec3 position;
    std::size_t index = 0;
  };

  double radius_sq_;
  double cells_per_length_ = 1;
  gemmi::Vec3 corner_;
  std::array<int, 3> size_{};
  std::vector<std::size_t> starts_;
  std::vector<Entry> entries_;
};

}  // namespace sixfold
