#include "yardsticks/direct_sum.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include <gemmi/it92.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/mr/transform/transform_steps.hpp"

namespace sixfold {
namespace {

long double form_factor(gemmi::El element, long double stol2) {
  const auto& coefficients = gemmi::IT92<double>::get(element, 0);
  long double sum = coefficients.c();
  for (int n = 0; n < 4; ++n) sum += coefficients.a(n) * std::exp(-coefficients.b(n) * stol2);
  return sum;
}

std::complex<long double> sum_at(std::span<const Scatterer> atoms, const std::array<long double, 3>& q) {
  const long double stol2 = (q[0] * q[0] + q[1] * q[1] + q[2] * q[2]) / 4;
  std::map<gemmi::El, std::complex<long double>> of_element;
  for (const Scatterer& atom : atoms) {
    const long double turns = q[0] * atom.position.x + q[1] * atom.position.y + q[2] * atom.position.z;
    of_element[atom.element] +=
        std::polar(atom.occupancy * std::exp(-atom.b * stol2), 2 * std::numbers::pi_v<long double> * turns);
  }
  std::complex<long double> sum = 0;
  for (const auto& [element, part] : of_element) sum += part * form_factor(element, stol2);
  return sum;
}

std::array<int, 3> sample_within_sphere(const TransformGrid& grid, Random random) {
  for (;;) {
    const int i = static_cast<int>(random.below(grid.size(0))) - grid.reach[0];
    const int j = static_cast<int>(random.below(grid.size(1))) - grid.reach[1];
    const int k = static_cast<int>(random.below(grid.size(2)));
    if (std::abs(i) <= row_reach(grid, j, k)) return {i, j, k};
  }
}

}  // namespace

DirectSums::DirectSums(const Body& body, const TransformGrid& grid, std::size_t count, ThreadPool& threads)
    : indices_(count), values_(count) {
  const std::vector<Scatterer> atoms = weighted_atoms(body, grid);
  threads.for_each(count, [&](std::size_t n) {
    const std::array<int, 3> index = n == 0 ? std::array<int, 3>{} : sample_within_sphere(grid, Random(1, n));
    std::array<long double, 3> q{};
    for (int axis = 0; axis < 3; ++axis) q[axis] = index[axis] / static_cast<long double>(grid.box[axis]);
    indices_[n] = grid.index(index[0], index[1], index[2]);
    values_[n] = sum_at(atoms, q);
  });
}

double DirectSums::largest_error(std::span<const std::complex<double>> table) const {
  long double error = 0;
  long double amplitude = 0;
  for (std::size_t n = 0; n < values_.size(); ++n) {
    const long double difference = std::abs(std::complex<long double>(table[indices_[n]]) - values_[n]);
    if (std::isnan(difference)) return HUGE_VAL;
    error = std::max(error, difference);
    amplitude = std::max(amplitude, std::abs(values_[n]));
  }
  return static_cast<double>(error / amplitude);
}

}  // namespace sixfold
