// Fourier transforms between a grid and the reflections within a resolution limit.
//
// They differ from gemmi's in that they work plane by plane on all threads, never hold the grid whole, and
// skip the lines that lie outside the limit.
#pragma once

#include <complex>
#include <functional>
#include <span>

#include "grid.hpp"
#include "sixfold/maps/model_fit.hpp"

namespace sixfold {

using Complex = std::complex<float>;

/// Terms are shared among threads in ranges of this many.
constexpr std::size_t kTermsPerTask = 2048;

/// Writes plane `w` to `values`, u fastest; or returns false for a plane of zeros.
using PlaneSource = std::function<bool(int w, float* values)>;

/// F(h) = ∫ρ(x)·exp(2πi h·x) for each term, where ρ is the sum of all symmetry copies of the density from
/// `source`. It is zero beyond `d_min`, which is more than twice the grid's spacing.
std::vector<Complex> transform_density(const CellGrid& grid, double d_min, const PlaneSource& source,
                                       std::span<const MapTerm> terms, ThreadPool& threads);

/// Values by (h ≥ 0, k) within a resolution limit, and by w or l.
struct HalfSpectrum {
  HalfSpectrum(const CellGrid& grid, double d_min);

  std::size_t layer_size() const { return static_cast<std::size_t>(2 * k_max + 1) * (h_max + 1); }
  std::size_t index(int h, int k, int w) const { return w * layer_size() + (k + k_max) * (h_max + 1) + h; }

  int h_max;
  int k_max;
  ZeroedVector<Complex> values;
};

/// The map with the given coefficients, to `d_min`.
class Synthesis {
 public:
  Synthesis(const CellGrid& grid, double d_min, std::span<const MapTerm> terms,
            Complex (*coefficient)(const MapTerm&), ThreadPool& threads);

  /// Writes plane `w` to `values`. Threads may call it at once.
  void plane(int w, float* values) const;
  double rms() const { return rms_; }

 private:
  const CellGrid& grid_;
  HalfSpectrum spectrum_;
  double rms_ = 0;
};

}  // namespace sixfold
