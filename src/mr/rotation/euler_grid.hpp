// The rotation function, less its mean, on a grid of R = Rz(α)·Ry(β)·Rz(γ) in the symmetry frame.
#pragma once

#include <complex>
#include <vector>

#include "expansion.hpp"
#include "sixfold/core/zeroed_vector.hpp"

namespace sixfold::harmonics {

/// α spans 2π/fold, and γ a whole turn. β runs to π, or to π/2 in a dihedral group, and a little beyond both
/// ends.
class EulerGrid {
 public:
  struct Point {
    float value = 0;
    int alpha = 0;
    int beta = 0;
    int gamma = 0;
  };

  EulerGrid(const ModelExpansion::Terms& model, const DataExpansion& data, const SymmetryFrame& frame,
            ThreadPool& threads);

  double mean() const { return mean_; }
  double rms() const { return rms_; }
  /// In β and γ, in radians.
  double step() const;

  double interpolate(const Rotation& rotation) const;
  Rotation rotation_at(const Point& point) const;
  /// The points above `floor` that no neighbour exceeds, in the grid's order.
  std::vector<Point> local_maxima(float floor, ThreadPool& threads) const;

 private:
  static constexpr int kMargin = 2;

  /// Sets the terms of one m in every section. Returns their share of the variance.
  double fill_terms(const ModelExpansion::Terms& model, const DataExpansion& data, int m);
  void transform_section(int beta, int order);
  bool is_local_maximum(const Point& point) const;
  std::size_t section_start(int beta) const {
    return static_cast<std::size_t>(beta + kMargin) * (alphas_ / 2 + 1) * turn_;
  }
  const float* row(int alpha, int beta) const {
    return reinterpret_cast<const float*>(&sections_[section_start(beta)]) +
           static_cast<std::size_t>(alpha) * turn_;
  }

  int fold_;
  bool dihedral_;
  int turn_;  ///< Points in a whole turn of β or γ.
  int alphas_;
  int last_beta_;
  double mean_ = 0;
  double rms_ = 0;
  /// Each holds Fourier terms by m and m′ at first, and then, in the same memory, real values by α and γ.
  ZeroedVector<std::complex<float>> sections_;
};

}  // namespace sixfold::harmonics
