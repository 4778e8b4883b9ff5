// The molecular transform: a body's structure factor as a continuous function, tabulated for interpolation.
#pragma once

#include <array>
#include <complex>
#include <cstddef>

#include "sixfold/core/thread_pool.hpp"
#include "sixfold/core/zeroed_vector.hpp"

namespace sixfold {

struct Body;

/// The table holds the half-space q_z ≥ 0 of the body frame; T(−q) is the conjugate of T(q).
/// The sample at q = (i/box[0], j/box[1], k/box[2]) is at ((k·size(1) + j + reach[1])·size(0) + i +
/// reach[0]).
struct TransformGrid {
  std::array<double, 3> box{};  ///< In Å: the reciprocal of the step on each axis.
  std::array<int, 3> reach{};   ///< The largest |index|; every cell that touches |q| ≤ 1/d_min is whole.
  double d_min = 0;

  int size(int axis) const { return axis == 2 ? reach[2] + 1 : 2 * reach[axis] + 1; }
  std::size_t samples() const { return static_cast<std::size_t>(size(0)) * size(1) * size(2); }
  std::size_t index(int i, int j, int k) const {
    return (static_cast<std::size_t>(k) * size(1) + j + reach[1]) * size(0) + i + reach[0];
  }
};

inline std::size_t bytes_of(const TransformGrid& grid) {
  return grid.samples() * sizeof(std::complex<float>);
}

struct MolecularTransform {
  TransformGrid grid;
  /// Σ f·exp(+2πi q·x), scaled so that trilinear interpolation has a mean square of 1 at every |q|.
  /// Zero in cells wholly beyond d_min.
  ZeroedVector<std::complex<float>> values;
  /// For an ensemble, the mean square displacement of its members from their mean, in Å².
  double ensemble_variance = 0;
};

struct TransformMethod {
  enum class Kind { Fft, Fp64, Int8 };
  Kind kind = Kind::Fft;
  int moduli = 0;  ///< For Int8.
};

TransformGrid transform_grid(const Body& body, double d_min);

/// By sampling the density and transforming it. The bytes do not depend on the thread count.
MolecularTransform transform_by_fft(const Body& body, const TransformGrid& grid, ThreadPool& threads);

/// The host memory that it needs beside the table, less a slab and a plane for each thread.
std::size_t fft_workspace_bytes(const Body& body, const TransformGrid& grid);

/// The trilinear value at `q`, in Å⁻¹ in the body frame, with |q| ≤ 1/d_min. Kernels have their own.
std::complex<double> interpolate(const MolecularTransform& transform, const std::array<double, 3>& q);

}  // namespace sixfold
