// A body's blurred density on a coarse grid, a slab at a time.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "sixfold/model/body.hpp"

namespace sixfold {

/// The grid must have this many points for each d_min.
inline constexpr double kPointsPerResolution = 2.5;

/// The blur keeps aliasing small. It multiplies the transform by a function of |q|, which scaling removes.
class BlurredDensity {
 public:
  static constexpr int kSlabRows = 4;
  /// Rows are padded to a multiple of this.
  static constexpr int kRowBlock = 16;

  BlurredDensity(std::span<const Scatterer> atoms, const std::array<double, 3>& spacing, double d_min);

  /// Point n of an axis lies at (first + n)·spacing.
  int first(int axis) const { return first_[axis]; }
  int size(int axis) const { return size_[axis]; }
  int row_length() const { return (size_[0] + kRowBlock - 1) / kRowBlock * kRowBlock; }
  std::size_t slabs() const { return atoms_of_slab_.size(); }

  /// The density for kSlabRows values of y, indexed [y][z][x].
  std::vector<float> slab(std::size_t index) const;

 private:
  struct Blob {
    std::array<double, 3> centre;  ///< In grid points.
    std::array<double, 2> height;
    std::array<double, 2> decay;  ///< Each term is height·exp(−decay·r²), r in Å.
    std::array<int, 3> low;
    std::array<int, 3> high;  ///< Inclusive.
  };

  std::array<double, 3> spacing_;
  std::array<int, 3> first_{};
  std::array<int, 3> size_{};
  std::vector<Blob> blobs_;
  std::vector<std::vector<std::size_t>> atoms_of_slab_;
};

}  // namespace sixfold
