// BFGS for many fits at once, with no line search and no word from the host. Every step lies in the span of
// the gradients so far, so the method needs only their products with one another (Chen et al. 2014).
#pragma once

#include "sixfold/compute/in_lanes.hpp"

namespace sixfold::kernels {

constexpr int kMostSteps = 12;
/// The variables of a fit are a multiple of this.
constexpr int kProductColumns = 4 * kMostLanes;

/// Steps are given as sums of the gradients g.
struct StepHistory {
  double products[kMostSteps][kMostSteps];  ///< gᵢ·gⱼ
  double steps[kMostSteps][kMostSteps];
  double slopes[kMostSteps][kMostSteps];  ///< sᵢ·gⱼ
  float latest[kMostSteps];
};

struct Gradients {
  float* values;  ///< [step][fit][variable]
  int fits;
  int variables;

  SIXFOLD_HD float* of(int step, int fit) const { return values + (1LL * step * fits + fit) * variables; }
};

/// For each fit, each gradient up to that of `step`, and each column: a part of its product with the last.
struct MultiplyGradients : InLanes<MultiplyGradients> {
  Gradients gradients;
  int step;
  float* columns;

  template <typename R>
  SIXFOLD_HD void lanes(int index) const {
    const int pair = index / kProductColumns;
    const float* earlier = gradients.of(pair % (step + 1), pair / (step + 1));
    const float* last = gradients.of(step, pair / (step + 1));
    R sum(0.0F);
    for (int i = index % kProductColumns; i < gradients.variables; i += kProductColumns)
      sum = mul_add(read<R>(earlier, i), read<R>(last, i), sum);
    store(columns + index, sum);
  }
};

/// For each fit and each gradient up to that of `step`.
struct SumProducts {
  const float* columns;
  int step;
  StepHistory* histories;

  SIXFOLD_HD void operator()(int index) const {
    double sum = 0;
    for (int c = 0; c < kProductColumns; ++c) sum += columns[1LL * index * kProductColumns + c];
    StepHistory& history = histories[index / (step + 1)];
    history.products[step][index % (step + 1)] = history.products[index % (step + 1)][step] = sum;
  }
};

/// For each fit: the two-loop recursion (Nocedal 1980).
struct ChooseStep {
  /// A step along which the function curves less than this says nothing that is safe to use.
  static constexpr double kLeastCurvature = 1e-3;

  int step;
  double first_size;      ///< Over the gradient.
  double longest_square;  ///< Of any step.
  StepHistory* histories;

  SIXFOLD_HD double product(const double* a, const double* b, int count) const {
    double sum = 0;
    for (int j = 0; j < count; ++j) sum = mul_add(a[j], b[j], sum);
    return sum;
  }

  /// 1/(sᵢ·yᵢ), or zero if the pair is not used.
  SIXFOLD_HD double weight_of(const StepHistory& h, int i) const {
    const double curvature = h.slopes[i][i + 1] - h.slopes[i][i];
    return curvature > kLeastCurvature * product(h.steps[i], h.slopes[i], i + 1) ? 1 / curvature : 0;
  }

  SIXFOLD_HD void operator()(int fit) const {
    StepHistory& h = histories[fit];
    const int count = step + 1;
    double q[kMostSteps], alphas[kMostSteps], weights[kMostSteps];
    double size = first_size;
    for (int i = 0; i < step; ++i) {
      q[i] = 0;
      h.slopes[i][step] = product(h.steps[i], h.products[step], i + 1);
      weights[i] = weight_of(h, i);
      const double change = h.products[i + 1][i + 1] - 2 * h.products[i][i + 1] + h.products[i][i];
      if (weights[i] > 0 && change > 0) size = 1 / (weights[i] * change);
    }
    q[step] = -1;
    for (int i = step - 1; i >= 0; --i) {
      alphas[i] = weights[i] * product(h.slopes[i] + i + 1, q + i + 1, step - i);
      q[i + 1] -= alphas[i];
      q[i] += alphas[i];
    }
    for (int j = 0; j < count; ++j) q[j] *= size;
    for (int i = 0; i < step; ++i) {
      const double beta =
          weights[i] * (product(h.products[i + 1], q, count) - product(h.products[i], q, count));
      for (int j = 0; j <= i; ++j) q[j] = mul_add(alphas[i] - beta, h.steps[i][j], q[j]);
    }
    for (int j = 0; j < count; ++j) alphas[j] = product(h.products[j], q, count);
    const double square = product(alphas, q, count);
    const double cut = square > longest_square ? square_root(longest_square / square) : 1;
    for (int j = 0; j < count; ++j) {
      h.steps[step][j] = cut * q[j];
      h.slopes[step][j] = cut * alphas[j];
      h.latest[j] = static_cast<float>(cut * q[j]);
    }
  }
};

/// For each variable of each fit. With no gradients, it only sets the fields.
struct TakeStep : InLanes<TakeStep> {
  Gradients gradients;
  int count;
  const StepHistory* histories;
  const float* scales;
  float* values;
  float* fields;

  template <typename R>
  SIXFOLD_HD void lanes(int index) const {
    const int fit = index / gradients.variables;
    const int variable = index % gradients.variables;
    R value = read<R>(values, index);
    for (int j = 0; j < count; ++j)
      value = mul_add(R(histories[fit].latest[j]), read<R>(gradients.of(j, fit), variable), value);
    store(values + index, value);
    store(fields + index, value * read<R>(scales, variable));
  }
};

}  // namespace sixfold::kernels
