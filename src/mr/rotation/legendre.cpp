#include "legendre.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sixfold::harmonics {
namespace {

// Powers of the sine are carried this much too large, and dropped before their products could turn denormal,
// which is slow. What is dropped would not have grown beyond 10⁻⁴ by the highest order.
constexpr float kLift = 0x1p40F;
constexpr float kNegligible = 1e-30F * kLift;

/// cos θ·Y_l = coupling(l + 1)·Y_(l+1) + coupling(l)·Y_(l−1).
double coupling(int l, int m) { return l <= m ? 0 : std::sqrt((1.0 * l * l - m * m) / (4.0 * l * l - 1)); }

}  // namespace

LegendreRecurrence::LegendreRecurrence(int order) : steps_(order + 1) {
  double diagonal = 0.5 * std::numbers::inv_sqrtpi;
  for (int m = 0; m <= order; ++m) {
    if (m > 0) diagonal *= -std::sqrt((2 * m + 1.0) / (2 * m));
    seeds_.push_back(m % 2 == 0 ? diagonal : diagonal / coupling(m + 1, m));
    for (int l = first_order(m); l <= order; l += 2) {
      const double here = coupling(l, m);
      const double above = coupling(l + 1, m);
      const double slope = 1 / (above * coupling(l + 2, m));
      steps_[m].push_back({static_cast<float>(slope),
                           static_cast<float>(-slope * (above * above + here * here)),
                           static_cast<float>(-slope * here * coupling(l - 1, m))});
    }
  }
}

LegendreProjector::LegendreProjector(const LegendreRecurrence& recurrence, const std::vector<double>& cosines,
                                     int stride)
    : recurrence_(recurrence),
      stride_(stride),
      cosines_(quads_for(cosines.size())),
      sine_steps_(cosines_.size()),
      sine_powers_(cosines_.size()),
      squared_cosines_(cosines_.size()),
      current_(cosines_.size()),
      previous_(cosines_.size()) {
  for (std::size_t i = 0; i < cosines.size(); ++i) {
    const double sine = std::sqrt(std::max(1 - cosines[i] * cosines[i], 0.0));
    double step = 1;
    for (int k = 0; k < stride; ++k) step *= sine;
    cosines_[i / kLanes][i % kLanes] = static_cast<float>(cosines[i]);
    squared_cosines_[i / kLanes][i % kLanes] = static_cast<float>(cosines[i] * cosines[i]);
    sine_steps_[i / kLanes][i % kLanes] = static_cast<float>(step);
    sine_powers_[i / kLanes][i % kLanes] = kLift;
  }
}

void LegendreProjector::project(const std::vector<Quad>& first, const std::vector<Quad>& second, int order,
                                Pair* sums) {
  const std::size_t count = cosines_.size();
  Quad* current = current_.data();
  Quad* previous = previous_.data();
  const auto seed = static_cast<float>(recurrence_.seed(m_));
  for (std::size_t i = 0; i < count; ++i) {
    current[i] = m_ % 2 == 0 ? seed * sine_powers_[i] : seed * sine_powers_[i] * cosines_[i];
    previous[i] = Quad{};
  }
  const Quad* const squares = squared_cosines_.data();
  const Quad* const first_weights = first.data();
  const Quad* const second_weights = second.data();
  for (int l = LegendreRecurrence::first_order(m_); l <= order; l += 2) {
    const auto [slope, offset, back] = recurrence_.step(m_, l);
    Quad first_sum{};
    Quad second_sum{};
    for (std::size_t i = 0; i < count; ++i) {
      const Quad y = current[i];
      first_sum += y * first_weights[i];
      second_sum += y * second_weights[i];
      previous[i] = (slope * squares[i] + offset) * y + back * previous[i];
    }
    std::swap(current, previous);
    sums[l / 2][0] += total(first_sum) * (1 / kLift);
    sums[l / 2][1] += total(second_sum) * (1 / kLift);
  }
}

void LegendreProjector::next_m() {
  m_ += stride_;
  for (std::size_t i = 0; i < sine_powers_.size(); ++i) {
    const Quad power = sine_powers_[i] * sine_steps_[i];
    sine_powers_[i] = power > kNegligible ? power : Quad{};
  }
}

std::vector<GaussNode> positive_gauss_nodes(int count) {
  const int n = 2 * count;
  std::vector<double> shares(n + 1);
  for (int l = 1; l <= n; ++l) shares[l] = (l - 1.0) / l;
  std::vector<GaussNode> nodes;
  for (int i = 0; i < count; ++i) {
    // Tricomi's estimate is so near that two Newton steps finish it.
    double x = (1 - (n - 1.0) / (8.0 * n * n * n)) * std::cos(std::numbers::pi * (i + 0.75) / (n + 0.5));
    double slope = 0;
    for (int step = 0; step < 2; ++step) {
      double below = 1;
      double value = x;
      for (int l = 2; l <= n; ++l) {
        const double next = (1 + shares[l]) * x * value - shares[l] * below;
        below = value;
        value = next;
      }
      slope = n * (below - x * value) / (1 - x * x);
      x -= value / slope;
    }
    nodes.push_back({x, 2 / ((1 - x * x) * slope * slope)});
  }
  return nodes;
}

}  // namespace sixfold::harmonics
