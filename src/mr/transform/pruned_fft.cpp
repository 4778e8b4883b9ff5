// The transform of a density that fills a small part of its box, for a sphere of the output only.
// Lines that are all zero, or wholly outside the sphere, are never transformed.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>

#include "density.hpp"
#include "sixfold/core/fft.hpp"
#include "sixfold/mr/transform/transform_steps.hpp"

namespace sixfold {
namespace {

using fft::ComplexLanes;
using fft::kLanes;
static_assert(BlurredDensity::kRowBlock == 2 * kLanes);

/// Not initialised.
using LaneArray = std::unique_ptr<ComplexLanes[]>;
LaneArray lane_array(std::size_t count) { return std::make_unique_for_overwrite<ComplexLanes[]>(count); }

int points_on_axis(const TransformGrid& grid, int axis) {
  const auto least = static_cast<std::size_t>(std::ceil(kPointsPerResolution * grid.reach[axis]));
  return static_cast<int>(fft::good_size(least));
}

/// Eight lines along one axis of the box.
class Lines {
 public:
  Lines(const fft::LanePlan& plan, int points) : plan_(plan), points_(points), values_(lane_array(points)) {}

  /// Transforms the `count` points from `first` on, which `load(n, value)` supplies; the rest are zero.
  template <typename Load>
  void transform(int first, int count, const Load& load) {
    std::memset(values_.get(), 0, points_ * sizeof(ComplexLanes));
    // At low resolution the blurred density can be wider than the box, and wraps.
    int place = (first % points_ + points_) % points_;
    for (int n = 0; n < count; ++n) {
      ComplexLanes value{};
      load(n, value);
      values_[place].r += value.r;
      values_[place].i += value.i;
      if (++place == points_) place = 0;
    }
    plan_.transform(values_.get(), fft::Sign::Plus);
  }
  const ComplexLanes& operator[](int index) const { return values_[index < 0 ? index + points_ : index]; }

 private:
  const fft::LanePlan& plan_;
  int points_;
  LaneArray values_;
};

class PrunedFft {
 public:
  PrunedFft(const TransformGrid& grid, std::span<const Scatterer> atoms)
      : grid_(grid),
        points_{points_on_axis(grid, 0), points_on_axis(grid, 1), points_on_axis(grid, 2)},
        plans_{fft::LanePlan(points_[0]), fft::LanePlan(points_[1]), fft::LanePlan(points_[2])},
        density_(atoms, {grid.box[0] / points_[0], grid.box[1] / points_[1], grid.box[2] / points_[2]},
                 grid.d_min),
        blocks_(density_.row_length() / kLanes),
        planes_(lane_array(place(grid.size(2), 0, 0))) {}

  std::size_t slabs() const { return density_.slabs(); }
  std::size_t bytes() const { return place(grid_.size(2), 0, 0) * sizeof(ComplexLanes); }

  /// Samples one slab of density and transforms it along z. Two real lines travel as one complex line.
  void transform_slab(std::size_t index) {
    const std::vector<float> slab = density_.slab(index);
    const std::size_t stride = density_.row_length();
    const int first_y = static_cast<int>(index) * BlurredDensity::kSlabRows;
    Lines lines(plans_[2], points_[2]);
    for (int y = first_y; y < std::min(first_y + BlurredDensity::kSlabRows, density_.size(1)); ++y) {
      for (int block = 0; block < blocks_; block += 2) {
        const float* column = &slab[(y - first_y) * density_.size(2) * stride + block * kLanes];
        lines.transform(density_.first(2), density_.size(2), [&](int z, ComplexLanes& value) {
          std::memcpy(&value, column + z * stride, sizeof value);
        });
        for (int k = 0; k < grid_.size(2); ++k) {
          const ComplexLanes& up = lines[k];
          const ComplexLanes& down = lines[-k];
          planes_[place(k, y, block)] = {up.r + down.r, up.i - down.i};
          planes_[place(k, y, block + 1)] = {up.i + down.i, down.r - up.r};
        }
      }
    }
  }

  /// Transforms plane k along y and then along x, into the table.
  void transform_plane(int k, std::complex<float>* table) const {
    int reach = grid_.reach[1];
    while (reach >= 0 && row_reach(grid_, reach, k) < 0) --reach;
    if (reach < 0) return;
    const LaneArray rows = transform_along_y(k, reach);
    Lines lines(plans_[0], points_[0]);
    for (int first_j = -reach; first_j <= reach; first_j += kLanes) {
      const int lanes = std::min(kLanes, reach + 1 - first_j);
      const ComplexLanes* group =
          &rows[static_cast<std::size_t>(first_j + reach) / kLanes * density_.row_length()];
      lines.transform(density_.first(0), density_.size(0),
                      [&](int x, ComplexLanes& value) { value = group[x]; });
      for (int lane = 0; lane < lanes; ++lane) {
        std::complex<float>* row = table + grid_.index(0, first_j + lane, k);
        const int last = row_reach(grid_, first_j + lane, k);
        for (int i = -last; i < 0; ++i) row[i] = {lines[i].r[lane], lines[i].i[lane]};
        for (int i = 0; i <= last; ++i) row[i] = {lines[i].r[lane], lines[i].i[lane]};
      }
    }
  }

 private:
  std::size_t place(int k, int y, int block) const {
    return (static_cast<std::size_t>(k) * density_.size(1) + y) * blocks_ + block;
  }

  /// Rows −reach…reach, transposed so that lanes run along j: indexed [group of rows][x].
  LaneArray transform_along_y(int k, int reach) const {
    const std::size_t length = density_.row_length();
    const int groups = 2 * reach / kLanes + 1;
    LaneArray rows = lane_array(groups * length);
    Lines lines(plans_[1], points_[1]);
    for (int block = 0; block * kLanes < density_.size(0); ++block) {
      lines.transform(density_.first(1), density_.size(1),
                      [&](int y, ComplexLanes& value) { value = planes_[place(k, y, block)]; });
      for (int row = 0; row < groups * kLanes; ++row) {
        const ComplexLanes& value = lines[std::min(row - reach, reach)];
        ComplexLanes* target = &rows[row / kLanes * length + block * kLanes];
        for (int lane = 0; lane < kLanes; ++lane) {
          target[lane].r[row % kLanes] = value.r[lane];
          target[lane].i[row % kLanes] = value.i[lane];
        }
      }
    }
    return rows;
  }

  const TransformGrid& grid_;
  std::array<int, 3> points_;
  std::array<fft::LanePlan, 3> plans_;
  BlurredDensity density_;
  int blocks_;
  LaneArray planes_;  ///< After the pass along z.
};

}  // namespace

MolecularTransform transform_by_fft(const Body& body, const TransformGrid& grid, ThreadPool& threads) {
  MolecularTransform transform{grid, ZeroedVector<std::complex<float>>(grid.samples()),
                               body.ensemble_variance};
  PrunedFft fft(grid, weighted_atoms(body, grid));
  threads.for_each(fft.slabs(), [&](std::size_t slab) { fft.transform_slab(slab); });
  threads.for_each(grid.size(2),
                   [&](std::size_t k) { fft.transform_plane(static_cast<int>(k), transform.values.data()); });
  normalise(transform, threads);
  return transform;
}

std::size_t fft_workspace_bytes(const Body& body, const TransformGrid& grid) {
  return PrunedFft(grid, weighted_atoms(body, grid)).bytes();
}

}  // namespace sixfold
