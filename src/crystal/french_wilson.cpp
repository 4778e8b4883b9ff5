// With y = J/σ, the posterior is y^(k−1)·exp(−(y − t)²/2), where k = 1/w and t = z/σ − kσ. Its moments
// depend on t alone, so they are tabulated, with asymptotic series beyond the table.
#include "sixfold/crystal/french_wilson.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace sixfold {
namespace {

constexpr int kReach = 16;
constexpr int kStepsPerUnit = 16;
constexpr int kRows = 2 * kReach * kStepsPerUnit + 1;
constexpr double kLargestE = 10;

using Table = std::array<Posterior, kRows>;

/// From the integrals of y⁰, √y, y and y².
Posterior from_integrals(double total, double root, double first, double second) {
  const double mean = first / total;
  const double root_mean = root / total;
  return {mean, second / total - mean * mean, root_mean, mean - root_mean * root_mean};
}

struct RootIntegrals {
  std::array<double, 6> sums{};  ///< Of xⁿ·exp(y·(t − y/2)) over x = √y.
  double step = 0;               ///< The factor that they all lack.
};

/// Simpson's rule in √y, where neither integrand is singular.
RootIntegrals integrate_over_root(double t) {
  constexpr int kIntervals = 64;
  const double low = std::sqrt(std::max(t - 6.5, 0.0));
  const double high = std::sqrt(t > 0 ? t + 6.5 : t + std::sqrt(t * t + 42.25));
  RootIntegrals integrals{.step = (high - low) / (3 * kIntervals)};
  for (int i = 0; i <= kIntervals; ++i) {
    const double x = low + (high - low) * i / kIntervals;
    const int simpson = i == 0 || i == kIntervals ? 1 : 2 + 2 * (i % 2);
    double term = simpson * std::exp(x * x * (t - x * x / 2));
    for (double& sum : integrals.sums) {
      sum += term;
      term *= x;
    }
  }
  return integrals;
}

/// The centric table is the second.
std::array<Table, 2> integrate_tables() {
  std::array<Table, 2> tables;
  for (int row = 0; row < kRows; ++row) {
    const auto [sums, step] = integrate_over_root(static_cast<double>(row) / kStepsPerUnit - kReach);
    tables[0][row] = from_integrals(sums[1], sums[2], sums[3], sums[5]);
    tables[1][row] = from_integrals(sums[0], sums[1], sums[2], sums[4]);
  }
  return tables;
}

const Table& table(bool centric) {
  static const std::array<Table, 2> tables = integrate_tables();
  return tables[centric ? 1 : 0];
}

/// For t = −a far below zero: a gamma distribution, with exp(−y²/2) expanded in powers.
Posterior weak_limit(double a, bool centric) {
  const double k = centric ? 0.5 : 1;
  const double x = 1 / (2 * a * a);
  const auto series = [&](double p) {
    return 1 - p * (p + 1) * x * (1 - (p + 2) * (p + 3) * x / 2 * (1 - (p + 4) * (p + 5) * x / 3));
  };
  const double gamma_ratio = centric ? std::numbers::inv_sqrtpi : 0.5 / std::numbers::inv_sqrtpi;
  return from_integrals(series(k), gamma_ratio / std::sqrt(a) * series(k + 0.5), k / a * series(k + 1),
                        k * (k + 1) / (a * a) * series(k + 2));
}

/// For t far above zero: nearly a Gaussian.
Posterior strong_limit(double t, bool centric) {
  const double skew = centric ? 0.5 / t : 0;
  const double mean = t - skew;
  const double variance = 1 + skew / t;
  const double root_variance = variance / (4 * mean) * (1 + 0.875 / (t * t));
  return {mean, variance, std::sqrt(mean - root_variance), root_variance};
}

double between(double low, double high, double share) { return low + (high - low) * share; }

Posterior moments_of_y(double t, bool centric) {
  if (t <= -kReach) return weak_limit(-t, centric);
  if (!(t < kReach)) return strong_limit(t, centric);
  const double place = (t + kReach) * kStepsPerUnit;
  const int row = std::min(static_cast<int>(place), kRows - 2);
  const double share = place - row;
  const Table& rows = table(centric);
  const Posterior& low = rows[row];
  const Posterior& high = rows[row + 1];
  return {between(low.mean, high.mean, share), between(low.variance, high.variance, share),
          between(low.root_mean, high.root_mean, share),
          between(low.root_variance, high.root_variance, share)};
}

double squared_f_over_sigma(const Posterior& p) { return p.root_mean * p.root_mean / p.root_variance; }
double relative_variance(const Posterior& p) { return p.variance / (p.mean * p.mean); }

}  // namespace

Posterior intensity_posterior(double z, double sigma, bool centric) {
  const Posterior y = moments_of_y(z / sigma - (centric ? sigma / 2 : sigma), centric);
  return {y.mean * sigma, y.variance * sigma * sigma, y.root_mean * std::sqrt(sigma),
          y.root_variance * sigma};
}

double wilson_log_density(double z, double sigma, bool centric) {
  const double k = centric ? 0.5 : 1;
  const double t = z / sigma - k * sigma;
  const double half_log_two_pi = std::log(2 * std::numbers::pi) / 2;
  const double of_prior = (k - 1) * std::log(sigma) - (centric ? half_log_two_pi : 0);
  if (t > kReach) return of_prior + (k - 1) * std::log(t) - k * z + k * k * sigma * sigma / 2;
  const auto [sums, step] = integrate_over_root(std::max(t, -1e6));
  return of_prior + std::log(2 * step * sums[centric ? 0 : 1]) - z * z / (2 * sigma * sigma) -
         half_log_two_pi;
}

double relative_variance_of_amplitude(double f_over_sigma, bool centric) {
  const Table& rows = table(centric);
  const double squared = f_over_sigma * f_over_sigma;
  if (squared >= squared_f_over_sigma(rows.back())) return 4 / squared;
  const auto high = std::ranges::upper_bound(rows, squared, {}, squared_f_over_sigma);
  if (high == rows.begin()) return centric ? 2 : 1;  // The prior itself: the measurement said nothing.
  const Posterior& low = *(high - 1);
  const double share =
      (squared - squared_f_over_sigma(low)) / (squared_f_over_sigma(*high) - squared_f_over_sigma(low));
  return between(relative_variance(low), relative_variance(*high), share);
}

EffectiveAmplitude effective_amplitude(double mean, double variance, bool centric) {
  const double spread = std::min(centric ? variance / 2 : variance, mean * mean);
  double signal = std::sqrt(mean * mean - spread);
  // This is 1 − mean + signal, without its cancellation.
  double weight2 = mean > 0 ? 1 - spread / (mean + signal) : 1;
  if (weight2 < kLeastWeight * kLeastWeight) {
    weight2 = kLeastWeight * kLeastWeight;
    signal = std::max(mean - 1 + weight2, 0.0);
  }
  return {std::min(std::sqrt(signal / weight2), kLargestE), std::sqrt(weight2)};
}

}  // namespace sixfold
