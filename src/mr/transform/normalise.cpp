// Scales a transform so that its interpolated values have a mean square of 1 on every sphere.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "sixfold/mr/transform/transform_steps.hpp"

namespace sixfold {
namespace {

using Sample = std::complex<float>;

/// Below this knot a shell holds few samples and the transform falls steeply, so spheres are integrated.
constexpr std::size_t kInnerKnots = 16;
constexpr int kInnerRounds = 3;
constexpr int kOuterDirections = 128;

/// A function of |q| that is linear between knots about one table step apart.
struct RadialScale {
  explicit RadialScale(const TransformGrid& grid)
      : knots_per_q(std::cbrt(grid.box[0] * grid.box[1] * grid.box[2])) {
    for (int axis = 0; axis < 3; ++axis) step[axis] = static_cast<float>(knots_per_q / grid.box[axis]);
    values.resize(static_cast<std::size_t>(radius(grid.reach[0], grid.reach[1], grid.reach[2])) + 3);
  }

  /// A sample's |q|, in knots.
  float radius(int i, int j, int k) const {
    return std::sqrt(gemmi::sq(i * step[0]) + (gemmi::sq(j * step[1]) + gemmi::sq(k * step[2])));
  }
  float at(int i, int j, int k) const {
    const float place = radius(i, j, k);
    const int knot = static_cast<int>(place);
    return values[knot] + (place - knot) * (values[knot + 1] - values[knot]);
  }

  double knots_per_q;
  std::array<float, 3> step{};
  std::vector<float> values;
};

float power_of(Sample value) { return value.real() * value.real() + value.imag() * value.imag(); }

/// Calls `visit(i, j, k, weight)` on the corners of the cell that holds q, which has q_z ≥ 0.
template <typename Visit>
void for_corners(const TransformGrid& grid, const std::array<double, 3>& q, const Visit& visit) {
  std::array<int, 3> cell{};
  std::array<std::array<double, 2>, 3> weight{};
  for (int axis = 0; axis < 3; ++axis) {
    const double place = q[axis] * grid.box[axis];
    cell[axis] = static_cast<int>(std::floor(place));
    weight[axis] = {cell[axis] + 1 - place, place - cell[axis]};
  }
  for (int k = 0; k < 2; ++k) {
    for (int j = 0; j < 2; ++j) {
      for (int i = 0; i < 2; ++i) {
        visit(cell[0] + i, cell[1] + j, cell[2] + k, weight[0][i] * weight[1][j] * weight[2][k]);
      }
    }
  }
}

struct Shell {
  double power = 0;
  double weight = 0;
};

/// The samples (±i, ±j, k) share a radius, and are binned together.
std::vector<Shell> shells_of_plane(const MolecularTransform& transform, const RadialScale& scale, int k) {
  const TransformGrid& grid = transform.grid;
  std::vector<Shell> shells(scale.values.size());
  for (int j = 0; j <= grid.reach[1]; ++j) {
    const Sample* above = &transform.values[grid.index(0, j, k)];
    const Sample* below = &transform.values[grid.index(0, -j, k)];
    const float row_share = (j == 0 ? 0.5F : 1) * (k == 0 ? 0.5F : 1);
    const int reach = row_reach(grid, j, k);
    for (int i = 0; i <= reach; ++i) {
      const float power = power_of(above[i]) + power_of(above[-i]) + power_of(below[i]) + power_of(below[-i]);
      const float share = i == 0 ? row_share / 2 : row_share;
      const float place = scale.radius(i, j, k);
      const int knot = static_cast<int>(place);
      const float upper = share * (place - knot);
      shells[knot].power += (share - upper) * power;
      shells[knot].weight += (share - upper) * 4;
      shells[knot + 1].power += upper * power;
      shells[knot + 1].weight += upper * 4;
    }
  }
  return shells;
}

/// The scale that gives the samples themselves a mean square of 1.
RadialScale scale_of_samples(const MolecularTransform& transform, ThreadPool& threads) {
  RadialScale scale(transform.grid);
  std::vector<std::vector<Shell>> planes(transform.grid.size(2));
  threads.for_each(planes.size(), [&](std::size_t k) {
    planes[k] = shells_of_plane(transform, scale, static_cast<int>(k));
  });
  float last = 1;
  for (std::size_t knot = 0; knot < scale.values.size(); ++knot) {
    Shell sum;
    for (const std::vector<Shell>& plane : planes) {
      sum.power += plane[knot].power;
      sum.weight += plane[knot].weight;
    }
    if (sum.power > 0) last = static_cast<float>(std::sqrt(sum.weight / sum.power));
    scale.values[knot] = last;
  }
  return scale;
}

/// The mean square of the interpolated, scaled values on a knot's sphere. An outer sphere has too much
/// detail to integrate, but its samples have a mean square of 1 already, and a few directions tell what
/// share of that survives interpolation.
double interpolated_power(const MolecularTransform& transform, const RadialScale& scale, std::size_t knot) {
  const bool inner = knot < kInnerKnots;
  const int directions = inner ? static_cast<int>(32 + 3 * knot * knot) : kOuterDirections;
  const double radius = static_cast<double>(knot) / scale.knots_per_q;
  const std::complex<double> golden_turn = std::polar(1.0, std::numbers::pi * (3 - std::sqrt(5.0)));
  std::complex<double> azimuth = 1;
  double power = 0;
  double sample_power = 0;
  for (int n = 0; n < directions; ++n, azimuth *= golden_turn) {
    const double z = (n + 0.5) / directions;
    const std::complex<double> xy = azimuth * (radius * std::sqrt(1 - z * z));
    Sample value = 0;
    for_corners(transform.grid, {xy.real(), xy.imag(), radius * z}, [&](int i, int j, int k, double weight) {
      const Sample sample = transform.values[transform.grid.index(i, j, k)] * scale.at(i, j, k);
      value += sample * static_cast<float>(weight);
      sample_power += power_of(sample) * weight;
    });
    power += power_of(value);
  }
  return power > 0 ? power / (inner ? directions : sample_power) : 1;
}

void correct_for_interpolation(const MolecularTransform& transform, RadialScale& scale, ThreadPool& threads) {
  const auto measurable = static_cast<std::size_t>(scale.knots_per_q / transform.grid.d_min) + 1;
  for (int round = 0; round < kInnerRounds; ++round) {
    std::vector<double> power(round == 0 ? measurable : std::min(measurable, kInnerKnots));
    threads.for_each(power.size(),
                     [&](std::size_t knot) { power[knot] = interpolated_power(transform, scale, knot); });
    // Knots beyond d_min follow the last one within it.
    const std::size_t corrected = power.size() == measurable ? scale.values.size() : power.size();
    for (std::size_t knot = 0; knot < corrected; ++knot) {
      scale.values[knot] /= static_cast<float>(std::sqrt(power[std::min(knot, power.size() - 1)]));
    }
  }
}

void scale_plane(MolecularTransform& transform, const RadialScale& scale, int k) {
  const TransformGrid& grid = transform.grid;
  std::vector<float> factors(grid.size(0));
  float* factor = &factors[grid.reach[0]];
  for (int j = 0; j <= grid.reach[1]; ++j) {
    const int reach = row_reach(grid, j, k);
    for (int i = 0; i <= reach; ++i) factor[i] = factor[-i] = scale.at(i, j, k);
    const auto scale_row = [&](Sample* row) {
      for (int i = -reach; i <= reach; ++i) row[i] *= factor[i];
    };
    scale_row(&transform.values[grid.index(0, j, k)]);
    if (j > 0) scale_row(&transform.values[grid.index(0, -j, k)]);
  }
}

}  // namespace

void normalise(MolecularTransform& transform, ThreadPool& threads) {
  RadialScale scale = scale_of_samples(transform, threads);
  correct_for_interpolation(transform, scale, threads);
  threads.for_each(transform.grid.size(2),
                   [&](std::size_t k) { scale_plane(transform, scale, static_cast<int>(k)); });
}

std::complex<double> interpolate(const MolecularTransform& transform, const std::array<double, 3>& q) {
  if (q[2] < 0) return std::conj(interpolate(transform, {-q[0], -q[1], -q[2]}));
  std::complex<double> value = 0;
  for_corners(transform.grid, q, [&](int i, int j, int k, double weight) {
    value += weight * std::complex<double>(transform.values[transform.grid.index(i, j, k)]);
  });
  return value;
}

}  // namespace sixfold
