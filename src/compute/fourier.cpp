// The translation function's FFT, a map at a time.
#include <complex>

// This header sets pocketfft's options, which must be the same wherever it is compiled.
#include <gemmi/fourier.hpp>

#include "loops.hpp"

namespace sixfold::cpu {

void inverse_fourier(const Translations& work, int slot) {
  const MapGrid& grid = work.grid;
  auto* coefficients = reinterpret_cast<std::complex<float>*>(
      work.coefficients + static_cast<std::ptrdiff_t>(slot) * grid.coefficients());
  float* map = work.maps + static_cast<std::ptrdiff_t>(slot) * grid.points();
  const auto strides = [&](std::ptrdiff_t row, std::ptrdiff_t element) {
    return pocketfft::stride_t{grid.size[1] * row * element, row * element, element};
  };
  const pocketfft::stride_t complex_strides = strides(grid.half_row(), sizeof(std::complex<float>));
  pocketfft::shape_t shape(grid.size, grid.size + 3);
  pocketfft::shape_t half = shape;
  half[2] = grid.half_row();
  const pocketfft::shape_t axes = grid.size[0] > 1 ? pocketfft::shape_t{0, 1} : pocketfft::shape_t{1};
  pocketfft::c2c(half, complex_strides, complex_strides, axes, pocketfft::BACKWARD, coefficients,
                 coefficients, 1.0F);
  pocketfft::c2r(shape, complex_strides, strides(grid.size[2], sizeof(float)), 2, pocketfft::BACKWARD,
                 coefficients, map, 1.0F);
}

}  // namespace sixfold::cpu
