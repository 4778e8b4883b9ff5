// In each shell, E is taken to be Gaussian about c·√(1 + σA²D²(Z − 1)), for the calculated normalised
// intensity Z. The poses are fitted by Levenberg–Marquardt, with c, σA and the variance fitted anew at each
// step.
#include "sixfold/mr/symmetry/twinned_fit.hpp"

#include <algorithm>

#include <Eigen/Cholesky>
#include <gemmi/stats.hpp>

#include "sixfold/core/random.hpp"
#include "twinned_intensities.hpp"

namespace sixfold {
namespace {

constexpr int kNoFold = -1;
constexpr std::size_t kMostPiecesFitted = 32;
constexpr double kLongestMove = 0.4;
/// Copies that obey the law are at a saddle of the likelihood, so fits also start this far from it.
constexpr double kShake = 0.15;
constexpr int kShakenStarts = 3;
constexpr int kStepsOfAStart = 12;
constexpr int kStepsOfAFold = 2;
constexpr double kLeastLlgOfAStep = 0.2;

struct ShellScale {
  double mean_intensity = 1;
  double sigma_a_sq = 0;
  double c = 1;
  double variance = 1;
  double count = 0;

  double expected(const ReflectionSample::Row& row, double intensity) const {
    return c * std::sqrt(1 + sigma_a_sq * row.weight_sq * (intensity / mean_intensity - 1));
  }
  double log_likelihood(const ReflectionSample::Row& row, double intensity) const {
    return -(gemmi::sq(row.e - expected(row, intensity)) / variance + std::log(variance)) / 2;
  }
};

/// A crystal, with its scales fitted to all folds but one.
struct ScaledTwin {
  TwinnedCrystal crystal;
  TwinnedIntensities intensities;
  std::vector<ShellScale> scales;
  double log_likelihood = 0;
};

class FoldFitter {
 public:
  FoldFitter(const ReflectionSample& sample, int left_out, ThreadPool& threads)
      : sample_(sample), threads_(threads), shells_(sample.shells) {
    for (std::size_t i = 0; i < sample.rows.size(); ++i) {
      if (sample.rows[i].fold != left_out) shells_[sample.rows[i].shell].push_back(i);
    }
  }

  ScaledTwin scaled(TwinnedCrystal crystal) const {
    TwinnedIntensities intensities = intensities_of(crystal, sample_, threads_);
    ScaledTwin twin{std::move(crystal), std::move(intensities)};
    for (const std::vector<std::size_t>& shell : shells_) {
      const ShellScale& scale = twin.scales.emplace_back(best_scale(shell, twin.intensities.values));
      twin.log_likelihood -= scale.count * std::log(scale.variance) / 2;
    }
    return twin;
  }

  ScaledTwin fitted(TwinnedCrystal start, int steps) const {
    ScaledTwin best = scaled(std::move(start));
    double damping = 0.02;
    for (int step = 0; step < steps && best.crystal.pieces.size() <= kMostPiecesFitted; ++step) {
      ScaledTwin next = scaled(with_moves(best.crystal, moves_from(best, damping)));
      const double rise = next.log_likelihood - best.log_likelihood;
      damping *= rise > 0 ? 0.5 : 8;
      if (rise > 0) best = std::move(next);
      if (std::abs(rise) < kLeastLlgOfAStep) break;
    }
    return best;
  }

  /// With c and the variance that suit this σA.
  ShellScale scale_at(double sigma_a_sq, int shell, const std::vector<float>& intensities) const {
    return scale_at({.sigma_a_sq = sigma_a_sq}, shells_[shell], intensities);
  }

 private:
  ShellScale scale_at(ShellScale scale, std::span<const std::size_t> shell,
                      const std::vector<float>& intensities) const {
    double ee = 0;
    double em = 0;
    double mm = 0;
    for (const std::size_t i : shell) {
      const double m = scale.expected(sample_.rows[i], intensities[i]);
      ee += gemmi::sq(sample_.rows[i].e);
      em += sample_.rows[i].e * m;
      mm += m * m;
    }
    if (shell.empty()) return scale;
    scale.count = static_cast<double>(shell.size());
    scale.c = em / mm;
    scale.variance = std::max((ee - em * scale.c) / scale.count, 1e-4);
    return scale;
  }

  ShellScale best_scale(std::span<const std::size_t> shell, const std::vector<float>& intensities) const {
    gemmi::Variance mean;
    for (const std::size_t i : shell) mean.add_point(intensities[i]);
    const auto at = [&](double sigma_a_sq) {
      return scale_at({std::max(mean.mean_x, 1e-9), sigma_a_sq}, shell, intensities);
    };
    double low = 0;
    double high = 0.99;
    while (high - low > 0.004) {
      const double middle = (low + high) / 2;
      (at(middle + 1e-3).variance < at(middle).variance ? low : high) = middle;
    }
    return at(low);
  }

  std::vector<double> moves_from(const ScaledTwin& twin, double damping) const {
    const auto count = static_cast<Eigen::Index>(twin.crystal.pieces.size() * kMovesOfAPiece);
    const auto rows = std::ssize(twin.intensities.values);
    Eigen::VectorXf weights = Eigen::VectorXf::Zero(rows);
    Eigen::VectorXf residuals = Eigen::VectorXf::Zero(rows);
    for (std::size_t n = 0; n < shells_.size(); ++n) {
      const ShellScale& s = twin.scales[n];
      const double per_error = 1 / std::sqrt(s.variance);
      for (const std::size_t i : shells_[n]) {
        const ReflectionSample::Row& row = sample_.rows[i];
        const double expected = std::max(s.expected(row, twin.intensities.values[i]), 1e-6);
        weights[i] = s.c * s.c * s.sigma_a_sq * row.weight_sq / (2 * expected * s.mean_intensity) * per_error;
        residuals[i] = (row.e - expected) * per_error;
      }
    }
    const Eigen::MatrixXf slopes =
        weights.asDiagonal() * Eigen::MatrixXf::Map(twin.intensities.slopes.data(), rows, count);
    // Eigen's matrix product would add in an order that depends on the CPU's caches.
    Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(count, count);
    Eigen::VectorXd gradient(count);
    for (Eigen::Index j = 0; j < count; ++j) {
      gradient[j] = slopes.col(j).dot(residuals);
      for (Eigen::Index k = 0; k <= j; ++k) normal(j, k) = slopes.col(j).dot(slopes.col(k));
    }
    normal.diagonal().array() += damping * normal.diagonal().mean() + 1;
    Eigen::VectorXd moves = normal.ldlt().solve(gradient);
    moves /= std::max(moves.cwiseAbs().maxCoeff() / kLongestMove, 1.0);
    return {moves.begin(), moves.end()};
  }

  const ReflectionSample& sample_;
  ThreadPool& threads_;
  std::vector<std::vector<std::size_t>> shells_;
};

TwinnedCrystal shaken(const TwinnedCrystal& crystal, std::size_t seed) {
  Random random(4, seed);
  std::vector<double> moves(crystal.pieces.size() * kMovesOfAPiece);
  for (double& move : moves) move = kShake * random.normal();
  return with_moves(crystal, moves);
}

}  // namespace

TwinnedCrystal without_surplus(const TwinnedCrystal& crystal, const ReflectionSample& sample,
                               ThreadPool& threads) {
  constexpr std::size_t kMostPiecesTested = 12;
  constexpr double kClearlyBetter = 20;
  if (crystal.domains.size() == 1 || crystal.pieces.size() > kMostPiecesTested) return crystal;
  const FoldFitter whole(sample, kNoFold, threads);
  TwinnedCrystal best = crystal;
  double to_beat = whole.scaled(crystal).log_likelihood + kClearlyBetter;
  // Images prop each other up, so the score may rise only when the last has gone.
  for (TwinnedCrystal left = crystal;
       (left.pieces.size() - 1) * crystal.domains.size() >= crystal.pieces.size();) {
    std::vector<TwinnedCrystal> fewer(left.pieces.size(), left);
    std::vector<double> scores(fewer.size());
    threads.for_each(fewer.size(), [&](std::size_t i) {
      fewer[i].pieces.erase(fewer[i].pieces.begin() + static_cast<std::ptrdiff_t>(i));
      scores[i] = whole.scaled(fewer[i]).log_likelihood;
    });
    const auto top = std::ranges::max_element(scores);
    left = fewer[top - scores.begin()];
    if (*top < to_beat) continue;
    best = left;
    to_beat = *top;
  }
  return best;
}

TwinnedFit fit_twinned(const TwinnedCrystal& start, const ReflectionSample& sample, ThreadPool& threads) {
  const bool may_obey_the_law =
      start.domains.size() > 1 && start.pieces.size() > 1 && start.pieces.size() <= kMostPiecesFitted;
  const FoldFitter whole(sample, kNoFold, threads);
  std::vector<ScaledTwin> tries(may_obey_the_law ? 1 + kShakenStarts : 1);
  threads.for_each(tries.size(), [&](std::size_t n) {
    tries[n] = whole.fitted(n == 0 ? start : shaken(start, n), kStepsOfAStart);
  });
  TwinnedFit fit{std::ranges::max_element(tries, {}, &ScaledTwin::log_likelihood)->crystal,
                 std::vector<double>(sample.rows.size())};

  threads.for_each(ReflectionSample::kFolds, [&](std::size_t fold) {
    const FoldFitter others(sample, static_cast<int>(fold), threads);
    const ScaledTwin twin = others.fitted(fit.crystal, kStepsOfAFold);
    const std::vector<float>& intensities = twin.intensities.values;
    std::vector<ShellScale> with_no_model;
    with_no_model.reserve(sample.shells);
    for (int shell = 0; shell < sample.shells; ++shell)
      with_no_model.push_back(others.scale_at(0, shell, intensities));
    for (std::size_t i = 0; i < sample.rows.size(); ++i) {
      const ReflectionSample::Row& row = sample.rows[i];
      if (row.fold != static_cast<int>(fold)) continue;
      fit.llgs[i] = twin.scales[row.shell].log_likelihood(row, intensities[i]) -
                    with_no_model[row.shell].log_likelihood(row, intensities[i]);
    }
  });
  return fit;
}

}  // namespace sixfold
