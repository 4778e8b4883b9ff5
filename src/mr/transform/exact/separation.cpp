#include "separation.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include <gemmi/it92.hpp>

#include "sixfold/mr/transform/transform_steps.hpp"

namespace sixfold::exact {
namespace {

/// These two lines come first. Padding is a line of zeros, and a column is an x line times ones.
constexpr int kZeros = 0;
constexpr int kOnes = 1;

/// The line of an index's cosine. That of its sine is the next.
int cosine_line(const TransformGrid& grid, int axis, int index) {
  for (int earlier = 0; earlier < axis; ++earlier) index += grid.reach[earlier] + 1;
  return 2 + 2 * index;
}

int count_lines(const TransformGrid& grid) { return cosine_line(grid, 2, grid.reach[2] + 1); }

std::vector<std::array<int, 2>> rows_within_sphere(const TransformGrid& grid) {
  std::vector<std::array<int, 2>> rows;
  for (int k = 0; k <= grid.reach[2]; ++k) {
    for (int j = 0; j <= grid.reach[1] && row_reach(grid, j, k) >= 0; ++j) rows.push_back({j, k});
  }
  return rows;
}

/// The atoms by element, each element padded to whole strips with atoms of no occupancy.
struct SortedAtoms {
  explicit SortedAtoms(std::span<const Scatterer> unsorted) {
    const Scatterer padding{.occupancy = 0};
    std::map<gemmi::El, std::vector<Scatterer>> by_element;
    for (const Scatterer& atom : unsorted) by_element[atom.element].push_back(atom);
    for (const auto& [element, group] : by_element) {
      atoms.insert(atoms.end(), group.begin(), group.end());
      atoms.resize(round_up(atoms.size(), kStrip), padding);
      element_of_strip.resize(atoms.size() / kStrip, static_cast<int>(elements.size()));
      elements.push_back(element);
    }
    atoms.resize(round_up(atoms.size(), kAtomBlock), padding);
    element_of_strip.resize(atoms.size() / kStrip, 0);
  }

  std::vector<Scatterer> atoms;
  std::vector<gemmi::El> elements;
  std::vector<int> element_of_strip;
};

/// Fills the cosine and the sine line of one index. The x lines carry the occupancies and the terms' heights.
void fill_lines(const SortedAtoms& sorted, const TransformGrid& grid, int axis, int index,
                Operands& operands) {
  const std::size_t line = cosine_line(grid, axis, index);
  const double q = index / grid.box[axis];
  const double stol2 = q * q / 4;
  double* cosines = &operands.waves[line * sorted.atoms.size()];
  double* sines = cosines + sorted.atoms.size();
  for (const Scatterer& atom : sorted.atoms) {
    const double weight = axis == 0 || atom.occupancy == 0 ? atom.occupancy : 1;
    const double amplitude = weight * std::exp(-atom.b * stol2);
    const double angle = 2 * std::numbers::pi * q * atom.position.at(axis);
    *cosines++ = amplitude * std::cos(angle);
    *sines++ = amplitude * std::sin(angle);
  }
  const std::size_t per_line = sorted.elements.size() * kTerms;
  double* gaussian = &operands.gaussians[line * per_line];
  for (const gemmi::El element : sorted.elements) {
    const auto& form_factor = gemmi::IT92<double>::get(element, 0);
    for (int term = 0; term < kTerms; ++term, ++gaussian) {
      const bool constant = term == kTerms - 1;
      const double height = constant ? form_factor.c() : form_factor.a(term);
      const double width = constant ? 0 : form_factor.b(term);
      gaussian[0] = gaussian[per_line] = (axis == 0 ? height : 1) * std::exp(-width * stol2);
    }
  }
}

/// The length that rows and columns may have before they are rounded. By the Cauchy–Schwarz inequality their
/// products then stay below half the product of the moduli.
double longest_vector(const Moduli& moduli, int depth) {
  constexpr double kRoundOff = 1e-6;
  double product = 1;
  for (int n = 0; n < moduli.count; ++n) product *= moduli.of[n].value;
  const double rounded = std::sqrt(product / 2) * (1 - kRoundOff);
  // Rounding adds at most a half to an element, and at most doubles it.
  return std::max(rounded - std::sqrt(depth) / 2, rounded / 2);
}

}  // namespace

ProductSize largest_size(const TransformGrid& grid, std::size_t atoms, int moduli) {
  const std::size_t elements = std::min(atoms, static_cast<std::size_t>(gemmi::El::END));
  return {.rows = round_up(4 * rows_within_sphere(grid).size(), kRowBlock),
          .columns = round_up(2 * grid.reach[0] + 2, kColumnBlock),
          .lines = static_cast<std::size_t>(count_lines(grid)),
          .atoms = round_up(atoms + elements * (kStrip - 1), kAtomBlock),
          .elements = elements,
          .moduli = moduli};
}

Separation::Separation(std::span<const Scatterer> atoms, const TransformGrid& grid, const Moduli& moduli,
                       ThreadPool& threads)
    : grid_(grid), table_rows_(rows_within_sphere(grid)), unscale_(count_lines(grid), 1) {
  for (const auto& [j, k] : table_rows_) {
    for (int n = 0; n < 4; ++n) {
      operands_.rows.push_back({cosine_line(grid, 1, j) + n % 2, cosine_line(grid, 2, k) + n / 2});
    }
  }
  for (int n = 0; n < 2 * grid.reach[0] + 2; ++n)
    operands_.columns.push_back({cosine_line(grid, 0, 0) + n, kOnes});
  operands_.rows.resize(round_up(operands_.rows.size(), kRowBlock), {kZeros, kZeros});
  operands_.columns.resize(round_up(operands_.columns.size(), kColumnBlock), {kZeros, kZeros});

  const SortedAtoms sorted(atoms);
  operands_.moduli = moduli;
  operands_.element_of_strip = sorted.element_of_strip;
  operands_.elements = static_cast<int>(sorted.elements.size());
  operands_.waves.resize(unscale_.size() * sorted.atoms.size());
  operands_.gaussians.resize(unscale_.size() * sorted.elements.size() * kTerms, 1);
  std::fill_n(&operands_.waves[kOnes * sorted.atoms.size()], sorted.atoms.size(), 1);

  const double length = moduli.count > 0 ? longest_vector(moduli, operands_.depth()) : 0;
  for (int axis = 0; axis < 3; ++axis) {
    threads.for_each(grid.reach[axis] + 1, [&](std::size_t index) {
      fill_lines(sorted, grid, axis, static_cast<int>(index), operands_);
      if (moduli.count == 0) return;
      // A row is no longer than the product of its lines' 4-norms, so it is scaled without being formed.
      const int cosine = cosine_line(grid, axis, static_cast<int>(index));
      for (const int line : {cosine, cosine + 1}) {
        scale_line(line, axis == 0 ? 2 : 4, axis == 0 ? length : std::sqrt(length));
      }
    });
  }
}

/// Gives the line that 2-norm or 4-norm, or a little less.
void Separation::scale_line(int line, int power, double norm) {
  const auto raised = [&](double x) { return power == 2 ? x * x : gemmi::sq(x * x); };
  const double* waves = &operands_.waves[static_cast<std::size_t>(line) * operands_.atoms()];
  std::vector<double> of_element(operands_.elements);
  for (int atom = 0; atom < operands_.atoms(); ++atom) {
    of_element[operands_.element_of_strip[atom / kStrip]] += raised(waves[atom]);
  }
  const std::span gaussians(&operands_.gaussians[line * of_element.size() * kTerms],
                            of_element.size() * kTerms);
  double sum = 0;
  for (std::size_t n = 0; n < gaussians.size(); ++n) sum += of_element[n / kTerms] * raised(gaussians[n]);
  double scale = sum > 0 ? norm / (power == 2 ? std::sqrt(sum) : std::sqrt(std::sqrt(sum))) : 0;
  // The row at j = k = 0 is constant, so its round-off would add up over the atoms. A whole scale has none.
  const bool constant = line == cosine_line(grid_, 1, 0) || line == cosine_line(grid_, 2, 0);
  if (constant && scale > 1) scale = std::floor(scale);
  unscale_[line] = sum > 0 ? 1 / scale : 0;
  for (double& gaussian : gaussians) gaussian *= scale;
}

template <typename Real>
void Separation::combine(std::size_t first_row, std::span<const double> sums, std::complex<Real>* table,
                         ThreadPool& threads) const {
  const std::size_t columns = operands_.columns.size();
  const std::size_t count = std::min(sums.size() / columns / 4, table_rows_.size() - first_row / 4);
  threads.for_each(count, [&](std::size_t n) {
    const auto [j, k] = table_rows_[first_row / 4 + n];
    const auto sum = [&](int column, int y_sine, int z_sine) {
      const std::size_t row = 4 * n + 2 * z_sine + y_sine;
      const LinePair lines = operands_.rows[first_row + row];
      return sums[row * columns + column] * unscale_[operands_.columns[column].first] *
             (unscale_[lines.first] * unscale_[lines.second]);
    };
    const int reach = row_reach(grid_, j, k);
    for (const int sign : {-1, 1}) {
      const auto along_y_and_z = [&](int column) {
        return std::complex(sum(column, 0, 0) - sign * sum(column, 1, 1),
                            sum(column, 0, 1) + sign * sum(column, 1, 0));
      };
      std::complex<Real>* row = table + grid_.index(0, sign * j, k);
      for (int i = 0; i <= reach; ++i) {
        const std::complex<double> even = along_y_and_z(2 * i);
        const std::complex<double> sine = along_y_and_z(2 * i + 1);
        const std::complex<double> odd(-sine.imag(), sine.real());
        row[-i] = std::complex<Real>(even - odd);
        row[i] = std::complex<Real>(even + odd);
      }
    }
  });
}

template void Separation::combine(std::size_t, std::span<const double>, std::complex<float>*,
                                  ThreadPool&) const;
template void Separation::combine(std::size_t, std::span<const double>, std::complex<double>*,
                                  ThreadPool&) const;

}  // namespace sixfold::exact
