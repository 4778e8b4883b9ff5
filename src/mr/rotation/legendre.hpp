// Sums over points of Y_lm(θ, 0), for even l. Y is orthonormal, and has the Condon–Shortley phase.
#pragma once

#include <array>
#include <vector>

#include "quad.hpp"

namespace sixfold::harmonics {

/// Beyond it, sinᵐθ would underflow single precision where it still matters.
inline constexpr int kHighestOrder = 160;

/// The recurrence from l to l + 2, in cos²θ, for each m.
class LegendreRecurrence {
 public:
  struct Step {
    float slope = 0;
    float offset = 0;
    float back = 0;  ///< Multiplies the term at l − 2.
  };

  explicit LegendreRecurrence(int order);

  /// The least even l that has `m`.
  static int first_order(int m) { return m + m % 2; }
  /// Y at that l, over sinᵐθ, and for odd m over cos θ too.
  double seed(int m) const { return seeds_[m]; }
  const Step& step(int m, int l) const { return steps_[m][(l - m) / 2]; }

 private:
  std::vector<double> seeds_;
  std::vector<std::vector<Step>> steps_;
};

/// Polar angles, taken through m = 0, stride, 2·stride, … in turn.
class LegendreProjector {
 public:
  using Pair = std::array<float, 2>;

  LegendreProjector(const LegendreRecurrence& recurrence, const std::vector<double>& cosines, int stride);

  /// For each even l from m to `order`, adds Σ weight·Y_lm(θ, 0) to sums[l/2], for two sets of weights.
  /// The weights should be of order 1.
  void project(const std::vector<Quad>& first, const std::vector<Quad>& second, int order, Pair* sums);
  void next_m();

 private:
  const LegendreRecurrence& recurrence_;
  int stride_;
  int m_ = 0;
  std::vector<Quad> cosines_;
  std::vector<Quad> sine_steps_;
  std::vector<Quad> sine_powers_;
  std::vector<Quad> squared_cosines_;
  std::vector<Quad> current_;
  std::vector<Quad> previous_;
};

struct GaussNode {
  double cosine = 0;
  double weight = 0;
};

/// The positive half of the Gauss–Legendre rule with 2·count nodes.
std::vector<GaussNode> positive_gauss_nodes(int count);

}  // namespace sixfold::harmonics
