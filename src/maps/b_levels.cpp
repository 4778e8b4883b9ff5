// Least squares of Fo against k·|Σ exp(−ΔB·s²/4)·Fc|, with one ΔB for each body.
#include "sixfold/maps/b_levels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <gemmi/stats.hpp>

#include "scaling.hpp"
#include "structure_factors.hpp"

namespace sixfold {
namespace {

constexpr double kLeastShiftedB = 1;
/// Finer data change a level by less than 1 or 2 Å², and cost a larger transform for each body.
constexpr double kLevelResolution = 2.2;
/// Large cells with many bodies are fitted at lower resolution, down to this.
constexpr double kCoarsestLevelResolution = 3.5;
constexpr double kLevelVoxels = 1e6;
constexpr std::size_t kMostLevelTerms = 12000;
constexpr std::size_t kFewestLevelTerms = 30;
/// Bodies of one crystal differ in mean B by about this much, in Å². One with no density would go on for
/// ever.
constexpr double kLevelDeviation = 30;
constexpr double kMostLevelDifference = 120;
/// A model's errors are correlated, so no number of reflections outweighs the restraint by more than these
/// do.
constexpr double kMostIndependentTerms = 2000;

/// Working reflections, beyond the reach of most of the bulk solvent.
std::vector<MapTerm> level_terms(const ReflectionData& data, const Observations& observations, double d_min) {
  const double d_max = std::max(5.0, 2 * d_min);
  std::vector<MapTerm> terms;
  for (std::size_t i = 0; i < data.reflections.size(); ++i) {
    const Observation& observation = observations.values[i];
    if (observation.usable() && data.reflections[i].flag != FreeFlag::Free &&
        observation.s2 * d_min * d_min <= 1.0001 && observation.s2 * d_max * d_max >= 1)
      terms.push_back({.hkl = data.reflections[i].hkl, .reflection = static_cast<int>(i)});
  }
  const std::size_t count = std::min(terms.size(), kMostLevelTerms);
  for (std::size_t i = 0; i < count; ++i) terms[i] = terms[i * terms.size() / count];
  terms.resize(count);
  return terms;
}

double mean_b_of(const std::vector<Site>& sites) {
  double sum = 0;
  for (const Site& site : sites) sum += site.atom->b_iso;
  return sites.empty() ? 0 : sum / static_cast<double>(sites.size());
}

/// The lowest shift that leaves every atom at the floor or above, in every direction, or no further below it.
double lowest_shift_of(const std::vector<Site>& sites) {
  double least = INFINITY;
  for (const Site& site : sites) {
    const gemmi::Atom& atom = *site.atom;
    least = std::min<double>(least, atom.b_iso);
    if (atom.aniso.nonzero())
      least = std::min(least, std::ranges::min(atom.aniso.calculate_eigenvalues()) * gemmi::u_to_b());
  }
  return std::min(kLeastShiftedB - least, 0.0);
}

/// By elimination; `matrix` is positive definite.
std::vector<double> solve_levels(std::vector<std::vector<double>> matrix, std::vector<double> right) {
  const std::size_t n = right.size();
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t row = i + 1; row < n; ++row) {
      const double factor = matrix[i][row] / matrix[i][i];
      for (std::size_t column = row; column < n; ++column) matrix[row][column] -= factor * matrix[i][column];
      right[row] -= factor * right[i];
    }
  }
  for (std::size_t i = n; i-- > 0;) {
    for (std::size_t column = i + 1; column < n; ++column) right[i] -= matrix[i][column] * right[column];
    right[i] /= matrix[i][i];
  }
  return right;
}

/// The parameters are each body's mean B less the common level, then that level, then ln k.
class LevelFit {
 public:
  LevelFit(std::vector<std::vector<Complex>> factors, std::vector<double> own_b,
           std::span<const MapTerm> terms, const Observations& observations)
      : factors_(std::move(factors)), own_b_(std::move(own_b)), parameters_(own_b_.size() + 2) {
    for (const MapTerm& term : terms) observed_.push_back(&observations.values[term.reflection]);
    // Residuals are divided by the data's own falloff, so that every resolution counts alike.
    const auto [intercept, slope] = line_through([&](std::size_t i) { return observed_[i]->f; });
    for (const Observation* one : observed_) weights_.push_back(std::exp(-intercept - slope * one->s2));
    std::vector<double> slopes(parameters_.size());
    const auto [model_intercept, model_slope] =
        line_through([&](std::size_t i) { return amplitude(i, slopes); });
    parameters_[bodies()] = 4 * (model_slope - slope);
    parameters_.back() = intercept - model_intercept;
  }

  /// One Gauss–Newton step. Returns the largest change of a B.
  double step() {
    constexpr double kLongestStep = 20;
    const std::size_t n = parameters_.size();
    std::vector<std::vector<double>> upper(n, std::vector<double>(n));
    std::vector<double> right(n);
    std::vector<double> slopes(n);
    double squares = 0;
    for (std::size_t i = 0; i < observed_.size(); ++i) {
      const double residual = observed_[i]->f - amplitude(i, slopes);
      const double weight = weights_[i] * weights_[i];
      squares += weight * residual * residual;
      for (std::size_t row = 0; row < n; ++row) {
        right[row] += weight * slopes[row] * residual;
        for (std::size_t column = row; column < n; ++column)
          upper[row][column] += weight * slopes[row] * slopes[column];
      }
    }
    const double variance = squares / std::min(static_cast<double>(observed_.size()), kMostIndependentTerms);
    const double restraint = std::max(variance, 1e-6) / gemmi::sq(kLevelDeviation);
    for (std::size_t j = 0; j < bodies(); ++j) {
      upper[j][j] += restraint;
      right[j] -= restraint * parameters_[j];
    }
    const std::vector<double> change = solve_levels(std::move(upper), std::move(right));
    double largest = 0;
    for (std::size_t j = 0; j <= bodies(); ++j) largest = std::max(largest, std::fabs(change[j]));
    if (!std::isfinite(std::accumulate(change.begin(), change.end(), 0.0))) return 0;
    for (std::size_t j = 0; j < n; ++j) parameters_[j] += change[j] * std::min(1.0, kLongestStep / largest);
    for (std::size_t j = 0; j < bodies(); ++j)
      parameters_[j] = std::clamp(parameters_[j], -kMostLevelDifference, kMostLevelDifference);
    return largest;
  }

  double shift(std::size_t body) const { return parameters_[bodies()] + parameters_[body] - own_b_[body]; }

 private:
  std::size_t bodies() const { return own_b_.size(); }

  /// Also its slope along each parameter.
  double amplitude(std::size_t i, std::vector<double>& slopes) {
    const double quarter_s2 = observed_[i]->s2 / 4;
    // What is left of the bulk solvent, by Babinet's principle with its usual constants.
    const double scale = std::exp(parameters_.back()) * (1 - 0.8 * std::exp(-250 * quarter_s2));
    parts_.clear();
    for (std::size_t j = 0; j < bodies(); ++j)
      parts_.push_back(std::complex<double>(factors_[j][i]) * (scale * std::exp(-shift(j) * quarter_s2)));
    const std::complex<double> sum = std::accumulate(parts_.begin(), parts_.end(), std::complex<double>());
    const double f = std::max(modulus(sum), 1e-30);
    for (std::size_t j = 0; j < bodies(); ++j)
      slopes[j] = -quarter_s2 * (sum.real() * parts_[j].real() + sum.imag() * parts_[j].imag()) / f;
    slopes[bodies()] = -quarter_s2 * f;
    slopes.back() = f;
    return f;
  }

  /// The intercept and slope of ln f against s².
  template <typename AmplitudeAt>
  std::pair<double, double> line_through(AmplitudeAt f) const {
    gemmi::Correlation line;
    for (std::size_t i = 0; i < observed_.size(); ++i) {
      if (const double value = f(i); value > 1e-20) line.add_point(observed_[i]->s2, std::log(value));
    }
    if (line.n < 2 || line.x_variance() <= 0) return {0, 0};
    return {line.intercept(), line.slope()};
  }

  std::vector<std::vector<Complex>> factors_;
  std::vector<double> own_b_;
  std::vector<double> parameters_;
  std::vector<const Observation*> observed_;
  std::vector<double> weights_;
  std::vector<std::complex<double>> parts_;
};

}  // namespace

std::vector<double> fit_b_shifts(std::span<const std::vector<Site>> bodies, const ReflectionData& data,
                                 const Observations& observations, ThreadPool& threads) {
  const double affordable = std::cbrt(data.cell.volume * static_cast<double>(bodies.size()) / kLevelVoxels);
  const double d_min =
      std::max(1 / std::sqrt(double{std::ranges::max(observations.values, {}, &Observation::s2).s2}),
               std::clamp(affordable, kLevelResolution, kCoarsestLevelResolution));
  const std::vector<MapTerm> terms = level_terms(data, observations, d_min);
  std::vector<double> shifts(bodies.size());
  if (terms.size() < kFewestLevelTerms) return shifts;

  std::vector<std::vector<Complex>> factors;
  std::vector<double> own_b;
  for (const std::vector<Site>& sites : bodies) {
    factors.push_back(atomic_structure_factors(sites, data, d_min, terms, threads));
    own_b.push_back(mean_b_of(sites));
  }
  LevelFit fit(std::move(factors), std::move(own_b), terms, observations);
  constexpr int kMostLevelSteps = 20;
  for (int step = 0; step < kMostLevelSteps && fit.step() > 0.05;) ++step;

  double raise = 0;
  for (std::size_t j = 0; j < bodies.size(); ++j)
    raise = std::max(raise, lowest_shift_of(bodies[j]) - fit.shift(j));
  // In hundredths, as files give B, so that rounding them changes no difference.
  for (std::size_t j = 0; j < bodies.size(); ++j) shifts[j] = std::ceil(100 * (fit.shift(j) + raise)) / 100;
  return shifts;
}

}  // namespace sixfold
