// The yardstick for the transform's accuracy: atom by atom in long double, with nothing separated.
#pragma once

#include <complex>
#include <cstddef>
#include <span>
#include <vector>

#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {

class DirectSums {
 public:
  /// Sums at `count` seeded samples of the table, the origin among them.
  DirectSums(const Body& body, const TransformGrid& grid, std::size_t count, ThreadPool& threads);

  /// The largest error of ExactSums::values at those samples, as a share of the largest amplitude.
  double largest_error(std::span<const std::complex<double>> table) const;

 private:
  std::vector<std::size_t> indices_;
  std::vector<std::complex<long double>> values_;
};

}  // namespace sixfold
