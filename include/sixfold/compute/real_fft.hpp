// The Fourier transform of a real grid at low frequencies, with the same bits on every card.
#pragma once

#include <array>
#include <cstddef>

#include "sixfold/compute/fourier_lines.hpp"

namespace sixfold {

class MemoryLayout;
class Stream;

namespace kernels {

/// With u fastest. Each row is followed by at least kMostLanes − 1 floats of padding.
struct RealGrid {
  float* values;
  int size[3];
  int pitch;

  SIXFOLD_HD long long plane_pitch() const { return static_cast<long long>(pitch) * size[1]; }
  /// Of several, one after another.
  SIXFOLD_HD RealGrid copy(int index) const {
    return {values + index * plane_pitch() * size[2], {size[0], size[1], size[2]}, pitch};
  }
};

/// The terms with k ≥ 0, and no index beyond its reach.
struct Spectrum {
  float* values;
  int reach[3];
  int imaginary;  ///< From a term's real part.

  SIXFOLD_HD float* at(int h, int k, int l) const {
    return values + 2LL * imaginary * (h + reach[0]) + k * (2 * reach[2] + 1) + l + reach[2];
  }
  SIXFOLD_HD long long floats() const { return 2LL * imaginary * (2 * reach[0] + 1); }
  SIXFOLD_HD Spectrum copy(int index) const {
    return {values + index * floats(), {reach[0], reach[1], reach[2]}, imaginary};
  }
};

}  // namespace kernels

/// The least even length from `least` on with no prime factor above 5. Throws ResourceError if it is too
/// long.
int fft_length(double least);

/// Takes room for its tables from `layout`.
kernels::FourierPlan plan_lines(int length, MemoryLayout& layout);
void upload_tables(Stream& stream, const kernels::FourierPlan& plan);

struct RealFftShape {
  std::array<int, 3> size{};   ///< Each from fft_length.
  std::array<int, 3> reach{};  ///< The highest frequencies wanted: below half of the size.
  int copies = 1;              ///< The grids that are transformed together.

  /// The floats of the two buffers that a transform works in.
  std::size_t grid_floats() const;
  std::size_t spectrum_floats() const;
};

/// Both directions have the sign of exp(+2πi·h·x), are not normalised, and destroy their input.
class RealFft {
 public:
  /// Takes its tables from `layout`. Transforms that take turns can share the two buffers.
  RealFft(const RealFftShape& shape, float* grid, float* spectrum, MemoryLayout& layout);
  void upload_tables(Stream& stream) const;

  const kernels::RealGrid& grid() const { return grid_; }
  const kernels::Spectrum& spectrum() const { return spectrum_; }
  /// Of all the grids.
  int rows() const { return grid_.size[1] * grid_.size[2] * copies_; }

  void clear_grid(Stream& stream) const;
  void clear_spectrum(Stream& stream) const;
  /// From a grid of int32.
  void analyse(Stream& stream) const;
  /// To a grid of floats. The terms with k < 0 are taken to be the conjugates of their opposites.
  void synthesise(Stream& stream) const;

 private:
  kernels::RealGrid grid_;
  kernels::Spectrum spectrum_;
  int copies_;
  std::array<kernels::FourierLines, 3> passes_;  ///< Of the analysis: along v, w and u.
};

}  // namespace sixfold
