// Writes the transform as one real matrix product.
//
// A term of an atom contributes X(i)·Y(j)·Z(k), each factor a Gaussian times exp(2πi·index·x/box). With every
// factor split into cosine and sine, eight real sums at (i, j, k) give the four samples (±i, ±j, k), for half
// the work of a complex product. Columns are the x factors, and rows are the products of y and z factors.
#pragma once

#include <array>
#include <complex>
#include <span>
#include <vector>

#include "sixfold/mr/transform/exact/products.hpp"

namespace sixfold {
struct Scatterer;
}

namespace sixfold::exact {

constexpr std::size_t round_up(std::size_t count, std::size_t block) {
  return (count + block - 1) / block * block;
}

/// No product for `atoms` atoms on `grid` is larger.
ProductSize largest_size(const TransformGrid& grid, std::size_t atoms, int moduli);

class Separation {
 public:
  /// With no moduli, for FP64.
  Separation(std::span<const Scatterer> atoms, const TransformGrid& grid, const Moduli& moduli,
             ThreadPool& threads);

  const Operands& operands() const { return operands_; }

  /// Writes the samples that some rows of the product hold. Real is float or double.
  template <typename Real>
  void combine(std::size_t first_row, std::span<const double> sums, std::complex<Real>* table,
               ThreadPool& threads) const;

 private:
  void scale_line(int line, int power, double norm);

  const TransformGrid& grid_;
  std::vector<std::array<int, 2>> table_rows_;  ///< The (j, k) of each four rows of the product.
  Operands operands_;
  std::vector<double> unscale_;  ///< For each line.
};

}  // namespace sixfold::exact
