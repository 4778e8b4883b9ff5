// The molecular transform by any method, and the exact sums behind `fp64` and `int8`.
#pragma once

#include <complex>
#include <cstddef>
#include <vector>

#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {

class ExactProducts;

/// `products` is null for the host, and is not used for `fft`. With `int8`, the bytes are the same with any.
/// Throws InputError if the number of moduli is out of range.
MolecularTransform compute_transform(const Body& body, const TransformGrid& grid, TransformMethod method,
                                     ThreadPool& threads, ExactProducts* products);

/// The atoms of all members.
std::size_t count_scatterers(const Body& body);

/// The device memory that a card needs while it computes a transform; none for `fft`.
std::size_t exact_workspace_bytes(const TransformGrid& grid, std::size_t atoms, TransformMethod method);

struct ExactSums {
  /// Σ f·exp(+2πi q·x) over `weighted_atoms`, laid out as the table is; zero beyond `row_reach`.
  std::vector<std::complex<double>> values;
  double product_seconds = 0;
};

/// The table before it is normalised and rounded to single precision. `method` is not `fft`.
ExactSums exact_sums(const Body& body, const TransformGrid& grid, TransformMethod method, ThreadPool& threads,
                     ExactProducts* products);

}  // namespace sixfold
