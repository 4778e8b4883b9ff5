#include <algorithm>
#include <cmath>
#include <numbers>

#include "expansion.hpp"
#include "sixfold/core/fft.hpp"
#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {
namespace {

using harmonics::kLanes;
using harmonics::LegendreProjector;
using harmonics::Quad;
using harmonics::quads_for;
using std::numbers::pi;

// A vector u between two atoms gives orders up to 2π·u·|s|. Few are longer than kReach rms radii. The orders
// beyond those of kResolvedReach hold a few percent of the function's variance, and most of its cost.
constexpr double kReach = 2.6;
constexpr double kResolvedReach = 2;
constexpr int kLeastOrder = 12;
constexpr double kShellsPerWave = 4;

int even_above(double x) { return 2 * static_cast<int>(std::ceil(x / 2)); }

/// |T|², as the kernels see it but without their packing.
float intensity(const MolecularTransform& transform, double x, double y, double z) {
  const TransformGrid& grid = transform.grid;
  const std::array<double, 3> place{x * grid.box[0] + grid.reach[0], y * grid.box[1] + grid.reach[1],
                                    z * grid.box[2]};
  std::array<int, 3> cell{};
  std::array<float, 3> share{};
  for (int axis = 0; axis < 3; ++axis) {
    cell[axis] = static_cast<int>(place[axis]);
    share[axis] = static_cast<float>(place[axis] - cell[axis]);
  }
  const std::complex<float>* corner =
      &transform.values[grid.index(cell[0] - grid.reach[0], cell[1] - grid.reach[1], cell[2])];
  const std::size_t row = grid.size(0);
  const std::size_t plane = row * grid.size(1);
  const auto pair = [&](std::size_t at) {
    return Quad{corner[at].real(), corner[at].imag(), corner[at + 1].real(), corner[at + 1].imag()};
  };
  const auto between = [](Quad low, Quad high, float part) { return low + (high - low) * part; };
  const Quad ends = between(between(pair(0), pair(row), share[1]),
                            between(pair(plane), pair(plane + row), share[1]), share[2]);
  const float real = ends[0] + (ends[2] - ends[0]) * share[0];
  const float imaginary = ends[1] + (ends[3] - ends[1]) * share[0];
  return real * real + imaginary * imaginary;
}

/// The Fourier series in φ of each ring of the upper hemisphere, with `points`/2 + 1 terms.
std::vector<std::complex<float>> ring_series(const MolecularTransform& transform, double radius,
                                             const std::vector<double>& cosines, std::size_t points) {
  std::vector<std::complex<double>> around(points);
  for (std::size_t i = 0; i < points; ++i) around[i] = std::polar(radius, 2 * pi * i / points);
  std::vector<float> values;
  values.reserve(cosines.size() * points);
  for (const double cosine : cosines) {
    const double sine = std::sqrt(1 - cosine * cosine);
    for (const std::complex<double>& point : around) {
      values.push_back(intensity(transform, point.real() * sine, point.imag() * sine, radius * cosine));
    }
  }
  const std::size_t terms = points / 2 + 1;
  std::vector<std::complex<float>> series(cosines.size() * terms);
  fft::from_real({cosines.size(), points, {1, points}}, {1, terms}, fft::Sign::Minus, values.data(),
                 series.data());
  return series;
}

/// `content` is the highest order present, which the quadrature must not alias onto those that are kept.
void expand_shell(const MolecularTransform& transform, int shell, int content, ModelExpansion::Terms& terms) {
  const int order = terms.shell_orders[shell];
  const int degree = order + std::max(order, content);
  const std::vector<harmonics::GaussNode> nodes = harmonics::positive_gauss_nodes(degree / 4 + 1);
  std::vector<double> cosines(nodes.size());
  std::ranges::transform(nodes, cosines.begin(), &harmonics::GaussNode::cosine);
  const std::size_t points = fft::good_size(degree + 1);
  const std::vector<std::complex<float>> series =
      ring_series(transform, shell * terms.spacing, cosines, points);

  LegendreProjector projector(terms.legendre, cosines, 1);
  std::vector<Quad> real(quads_for(nodes.size()));
  std::vector<Quad> imaginary(real.size());
  std::vector<LegendreProjector::Pair> sums;
  std::vector<Quad*> rows;
  for (int l = 0; l <= order; l += 2) {
    rows.push_back(&terms.rows[l / 2][2 * quads_for(l + 1) * (shell - terms.first_shell(l))]);
  }
  for (int m = 0; m <= order; ++m, projector.next_m()) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const auto term =
          series[i * (points / 2 + 1) + m] * static_cast<float>(4 * pi / points * nodes[i].weight);
      real[i / kLanes][i % kLanes] = term.real();
      imaginary[i / kLanes][i % kLanes] = term.imag();
    }
    sums.assign(order / 2 + 1, {});
    projector.project(real, imaginary, order, sums.data());
    for (int l = harmonics::LegendreRecurrence::first_order(m); l <= order; l += 2) {
      rows[l / 2][m / kLanes][m % kLanes] = sums[l / 2][0];
      rows[l / 2][quads_for(l + 1) + m / kLanes][m % kLanes] = sums[l / 2][1];
    }
  }
}

/// The highest order in a shell, for vectors up to `reach` long.
int content_of(int shell, double spacing, double reach) {
  return even_above(2 * pi * reach * shell * spacing) + 2;
}

/// With every coefficient zero.
std::shared_ptr<ModelExpansion::Terms> make_terms(double reach, double rms_radius, double longest,
                                                  ThreadPool& threads) {
  const int highest = std::clamp(even_above(2 * pi * kResolvedReach * rms_radius * longest), kLeastOrder,
                                 harmonics::kHighestOrder);
  const int gaps = std::max(static_cast<int>(std::ceil(kShellsPerWave * reach * longest)), kLeastOrder);
  auto terms = std::make_shared<ModelExpansion::Terms>(
      ModelExpansion::Terms{longest / gaps,
                            {},
                            {},
                            harmonics::LegendreRecurrence(highest),
                            harmonics::RightAngleWigner(highest, threads)});
  for (int shell = 0; shell < gaps; ++shell)
    terms->shell_orders.push_back(std::min(content_of(shell, terms->spacing, reach), highest));
  terms->shell_orders.push_back(highest);

  terms->rows.resize(highest / 2 + 1);
  threads.for_each(terms->rows.size(), [&](std::size_t index) {
    const int l = 2 * static_cast<int>(index);
    terms->rows[index].resize(2 * quads_for(l + 1) * (terms->shells() - terms->first_shell(l)));
  });
  return terms;
}

/// A shell's sum over reflections stands for its integral times r². Smoothing across the shells, by a
/// Gaussian of `width` shells, fades out the long vectors of the Patterson map.
void copy_order(const harmonics::DataExpansion& data, int l, double width, ModelExpansion::Terms& terms) {
  const int first = terms.first_shell(l);
  const std::size_t quads = quads_for(l + 1);
  for (int shell = std::max(first, 1); shell < terms.shells(); ++shell) {
    Quad* const row = &terms.rows[l / 2][2 * quads * (shell - first)];
    for (int other = std::max(first, 1); other < terms.shells(); ++other) {
      const double apart = (other - shell) / width;
      if (std::abs(apart) > 3) continue;
      const auto weight = static_cast<float>(std::exp(-apart * apart / 2) / (shell * other));
      for (int m = 0; m <= l; ++m) {
        const std::complex<float> term = data.at(other, l, m) * weight;
        row[m / kLanes][m % kLanes] += term.real();
        row[quads + m / kLanes][m % kLanes] -= term.imag();
      }
    }
  }
}

}  // namespace

int ModelExpansion::Terms::first_shell(int l) const {
  return static_cast<int>(std::ranges::lower_bound(shell_orders, l) - shell_orders.begin());
}

ModelExpansion::ModelExpansion(const MolecularTransform& transform, double diameter, double rms_radius,
                               double d_min, ThreadPool& threads) {
  const double reach = std::min(diameter, kReach * rms_radius);
  const auto terms = make_terms(reach, rms_radius, 1 / std::max(d_min, transform.grid.d_min), threads);
  // The outer shells take longest, so they start first.
  threads.for_each(terms->shells(), [&](std::size_t task) {
    const int shell = terms->shells() - 1 - static_cast<int>(task);
    expand_shell(transform, shell, content_of(shell, terms->spacing, reach), *terms);
  });
  terms_ = terms;
}

ModelExpansion::ModelExpansion(std::span<const WeightedVector> vectors,
                               std::span<const gemmi::Mat33> point_group, double rms_radius, double d_min,
                               ThreadPool& threads) {
  const auto terms = make_terms(kReach * rms_radius, rms_radius, 1 / d_min, threads);
  std::vector<WeightedVector> mates;
  for (const WeightedVector& vector : vectors) {
    for (const gemmi::Mat33& rotation : point_group) {
      const gemmi::Vec3 s = rotation.multiply({vector.s[0], vector.s[1], vector.s[2]});
      mates.push_back(
          {{static_cast<float>(s.x), static_cast<float>(s.y), static_cast<float>(s.z)}, vector.weight});
    }
  }
  const harmonics::DataExpansion data(*terms, mates, harmonics::SymmetryFrame({}), threads);
  const double width = 1 / (pi * std::numbers::sqrt2 * kResolvedReach * rms_radius * terms->spacing);
  threads.for_each(terms->rows.size(),
                   [&](std::size_t index) { copy_order(data, 2 * static_cast<int>(index), width, *terms); });
  terms_ = terms;
}

int ModelExpansion::order() const { return terms_->order(); }

}  // namespace sixfold
