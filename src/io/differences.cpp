// Tells columns of anomalous or isomorphous differences from observations, whatever their types say.
#include <algorithm>
#include <cmath>

#include <gemmi/stats.hpp>

#include "table.hpp"

namespace sixfold::io {
namespace {

constexpr std::size_t fewest_rows_to_judge = 30;

std::size_t sampling_step(const ColumnTable& table) { return 1 + table.rows() / 4000; }

struct ColumnSums {
  double values = 0;
  double sizes = 0;
  double sigmas = 0;
  std::size_t rows = 0;

  double signal_to_noise() const { return sigmas > 0 && rows >= fewest_rows_to_judge ? sizes / sigmas : NAN; }
};

ColumnSums sum_column(const ColumnTable& table, const Series& series) {
  ColumnSums sums;
  for (std::size_t row = 0; row < table.rows(); row += sampling_step(table)) {
    const Measurement m{table.at(row, series.value), series.sigma ? table.at(row, *series.sigma) : 1};
    if (!m.measured()) continue;
    sums.values += m.value;
    sums.sizes += std::abs(m.value);
    sums.sigmas += series.sigma ? m.sigma : 0;
    ++sums.rows;
  }
  return sums;
}

/// Whether a column follows the size of the mates' difference, and not their sum.
bool follows_difference(const ColumnTable& table, const Series& series, const std::vector<Series>& mates) {
  const auto on_scale = [&](const Series& mate, std::size_t row) -> double {
    const double value = table.at(row, mate.value);
    if (mate.quantity == series.quantity) return value;
    return mate.quantity == Quantity::Intensity ? std::sqrt(value) : value * value;
  };
  gemmi::Correlation with_difference;
  gemmi::Correlation with_sum;
  for (std::size_t row = 0; row < table.rows(); row += sampling_step(table)) {
    const double size = std::abs(table.at(row, series.value));
    const double plus = on_scale(mates[0], row);
    const double minus = on_scale(mates[1], row);
    if (!std::isfinite(size + plus + minus)) continue;
    with_difference.add_point(size, std::abs(plus - minus));
    with_sum.add_point(size, plus + minus);
  }
  return static_cast<std::size_t>(with_sum.n) >= fewest_rows_to_judge &&
         with_difference.coefficient() > std::max(0.8, with_sum.coefficient());
}

}  // namespace

std::vector<bool> find_differences(const ColumnTable& table,
                                   const std::vector<std::vector<Series>>& candidates) {
  std::vector<ColumnSums> sums;
  double strongest = 0;
  for (const std::vector<Series>& candidate : candidates)
    strongest = std::max(strongest, sums.emplace_back(sum_column(table, candidate[0])).signal_to_noise());
  std::vector<bool> found(candidates.size());
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const bool of_either_sign = sums[i].rows >= fewest_rows_to_judge && sums[i].values < 0.25 * sums[i].sizes;
    const bool near_noise = sums[i].signal_to_noise() < std::min(3.0, strongest / 5);
    found[i] = of_either_sign || near_noise || std::ranges::any_of(candidates, [&](const auto& mates) {
                 return candidates[i].size() == 1 && mates.size() == 2 &&
                        follows_difference(table, candidates[i][0], mates);
               });
  }
  return found;
}

}  // namespace sixfold::io
