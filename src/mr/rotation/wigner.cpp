#include "wigner.hpp"

#include <cmath>

namespace sixfold::harmonics {
namespace {

/// Smaller values are stored as zero, so that no product of two turns denormal.
constexpr double kNegligibleTerm = 1e-9;

/// By the recurrence down from m = l, which is stable (Trapani & Navaza 2006).
std::vector<Quad> table_of_order(int l) {
  const std::size_t width = quads_for(l + 1);
  std::vector<Quad> table((l + 1) * width);
  std::vector<double> above(l + 1);
  std::vector<double> here(l + 1);
  here[l] = std::ldexp(1.0, -l);
  for (int k = l; k > 0; --k) here[k - 1] = here[k] * std::sqrt((l + k) / (l - k + 1.0));
  for (int m = l; m >= 0; --m) {
    const double up = std::sqrt((l - m) * (l + m + 1.0));
    const double over_down = m > 0 ? 1 / std::sqrt((l + m) * (l - m + 1.0)) : 0;
    for (int k = 0; k <= l; ++k) {
      table[m * width + k / kLanes][k % kLanes] =
          std::abs(here[k]) < kNegligibleTerm ? 0 : static_cast<float>(here[k]);
      above[k] = -(2 * k * here[k] + up * above[k]) * over_down;
    }
    above.swap(here);
  }
  return table;
}

}  // namespace

RightAngleWigner::RightAngleWigner(int order, ThreadPool& threads) : tables_(order / 2 + 1) {
  threads.for_each(tables_.size(), [&](std::size_t task) {
    const std::size_t index = tables_.size() - 1 - task;
    tables_[index] = table_of_order(2 * static_cast<int>(index));
  });
}

}  // namespace sixfold::harmonics
