#include "euler_grid.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sixfold::harmonics {
namespace {

using std::numbers::pi;

/// Four grid points along one axis, and their weights in Catmull and Rom's cubic.
struct Taps {
  int first = 0;
  std::array<double, 4> weights{};

  explicit Taps(double place) {
    const double below = std::floor(place);
    const double x = place - below;
    const double y = 1 - x;
    first = static_cast<int>(below) - 1;
    weights = {-x * y * y / 2, y * (1 + x * (1 - 1.5 * x)), x * (1 + y * (1 - 1.5 * y)), -y * x * x / 2};
  }

  std::array<int, 4> wrapped(int period) const {
    std::array<int, 4> indices{(first % period + period) % period};
    for (int i = 1; i < 4; ++i) indices[i] = indices[i - 1] + 1 == period ? 0 : indices[i - 1] + 1;
    return indices;
  }
};

}  // namespace

double EulerGrid::step() const { return 2 * pi / turn_; }

Rotation EulerGrid::rotation_at(const Point& point) const {
  const double alpha = 2 * pi * point.alpha / (alphas_ * fold_);
  const double gamma = point.gamma * step();
  const std::complex<double> tilt = std::polar(1.0, point.beta * step() / 2);
  const std::complex<double> sum = tilt.real() * std::polar(1.0, (alpha + gamma) / 2);
  const std::complex<double> difference = tilt.imag() * std::polar(1.0, (gamma - alpha) / 2);
  return {sum.real(), difference.imag(), difference.real(), sum.imag()};
}

double EulerGrid::interpolate(const Rotation& rotation) const {
  const auto upright = [](const Rotation& q) { return q.w() * q.w() + q.z() * q.z(); };  // cos²(β/2).
  const Rotation q = dihedral_ && upright(rotation) < 0.5 ? Rotation(0, 0, 1, 0) * rotation : rotation;
  const double half_sum = std::atan2(q.z(), q.w());
  const double half_difference = std::atan2(q.x(), q.y());
  const double beta = 2 * std::atan2(std::sqrt(q.x() * q.x() + q.y() * q.y()), std::sqrt(upright(q)));
  const Taps alpha_taps((half_sum - half_difference) * alphas_ * fold_ / (2 * pi));
  const Taps beta_taps(std::min(beta / step(), last_beta_ + 0.999));
  const Taps gamma_taps((half_sum + half_difference) / step());
  const std::array<int, 4> alphas = alpha_taps.wrapped(alphas_);
  const std::array<int, 4> gammas = gamma_taps.wrapped(turn_);

  std::array<double, 4> along_gamma{};
  for (int b = 0; b < 4; ++b) {
    for (int a = 0; a < 4; ++a) {
      const float* const values = row(alphas[a], beta_taps.first + b);
      const double weight = beta_taps.weights[b] * alpha_taps.weights[a];
      for (int g = 0; g < 4; ++g) along_gamma[g] += weight * values[gammas[g]];
    }
  }
  double sum = 0;
  for (int g = 0; g < 4; ++g) sum += gamma_taps.weights[g] * along_gamma[g];
  return sum;
}

bool EulerGrid::is_local_maximum(const Point& point) const {
  const int before = point.gamma == 0 ? turn_ - 1 : point.gamma - 1;
  const int after = point.gamma + 1 == turn_ ? 0 : point.gamma + 1;
  for (const int beta : {point.beta, point.beta - 1, point.beta + 1}) {
    for (const int alpha : {point.alpha, point.alpha == 0 ? alphas_ - 1 : point.alpha - 1,
                            point.alpha + 1 == alphas_ ? 0 : point.alpha + 1}) {
      const float* const values = row(alpha, beta);
      if (std::max({values[before], values[point.gamma], values[after]}) > point.value) return false;
    }
  }
  return true;
}

std::vector<EulerGrid::Point> EulerGrid::local_maxima(float floor, ThreadPool& threads) const {
  // One section past the end catches a peak whose symmetry mate falls between grid points.
  std::vector<std::vector<Point>> found(last_beta_ + 2);
  threads.for_each(found.size(), [&](std::size_t section) {
    const int beta = static_cast<int>(section);
    for (int alpha = 0; alpha < alphas_; ++alpha) {
      const float* const values = row(alpha, beta);
      for (int gamma = 0; gamma < turn_; ++gamma) {
        const Point point{values[gamma], alpha, beta, gamma};
        if (point.value > floor && is_local_maximum(point)) found[section].push_back(point);
      }
    }
  });
  std::vector<Point> all;
  for (const std::vector<Point>& points : found) all.insert(all.end(), points.begin(), points.end());
  return all;
}

}  // namespace sixfold::harmonics
