// τ = 1 + ρ·exp(−βs²)·Σ_k cos(2π hS_k·u)/n, a simpler form of the model of Read, Adams & McCoy (2013).
#include <algorithm>
#include <cmath>
#include <complex>

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "patterson.hpp"
#include "sixfold/core/random.hpp"

namespace sixfold {
namespace {

/// The LLG that five parameters and a search of the whole map do not reach by chance.
constexpr double kLeastTncsLlg = 25;
/// A low peak counts only if the copies are this alike at 5 Å. Parallel helices and strands are not.
constexpr double kLeastPairRho = 0.45;
constexpr double kPairS2 = 1.0 / 25;
constexpr double kLargestRho = 0.98;
constexpr double kLargestBeta = 500;
constexpr double kSampleSize = 6000;
constexpr std::size_t kGrain = 512;
constexpr int kMostTncsSteps = 30;

using Vector = Eigen::Matrix<double, 5, 1>;  // u in Å along each cell edge, then ρ and β.
using Matrix = Eigen::Matrix<double, 5, 5>;

/// τ and its derivatives for one set of parameters.
class Modulation {
 public:
  /// `longest` is the largest |s| that will be asked for.
  Modulation(const ReflectionData& data, const TranslationalNcs& ncs, double longest)
      : ncs_(ncs),
        edges_(data.cell.a, data.cell.b, data.cell.c),
        ops_(data.space_group->operations().sym_ops) {
    // A mate's index is at most a sum of three, even in a cell that only nearly obeys its group.
    reach_ = static_cast<int>(longest * (edges_.x + edges_.y + edges_.z)) + 3;
    for (int i = 0; i < 3; ++i) {
      for (int h = -reach_; h <= reach_; ++h) {
        phases_[i].push_back(std::polar(1.0, 2 * gemmi::pi() * h * ncs.shift.at(i)));
      }
    }
  }

  double tau(const gemmi::Miller& hkl, double s2, Vector& slope) const {
    double cosines = 0;
    gemmi::Vec3 sines;
    for (const gemmi::Op& op : ops_) {
      const auto [h, k, l] = op.apply_to_hkl(hkl);
      const std::complex<double> phase =
          phases_[0][h + reach_] * phases_[1][k + reach_] * phases_[2][l + reach_];
      cosines += phase.real();
      sines += gemmi::Vec3(h, k, l) * phase.imag();
    }
    const double fall = std::exp(-ncs_.beta * s2) / ops_.size();
    for (int i = 0; i < 3; ++i) slope[i] = -2 * gemmi::pi() * ncs_.rho * fall * sines.at(i) / edges_.at(i);
    slope[3] = fall * cosines;
    slope[4] = -s2 * ncs_.rho * slope[3];
    return 1 + ncs_.rho * slope[3];
  }

 private:
  TranslationalNcs ncs_;
  gemmi::Vec3 edges_;
  std::vector<gemmi::Op> ops_;
  int reach_ = 0;
  std::array<std::vector<std::complex<double>>, 3> phases_;  ///< exp(2πi h·u), one axis at a time.
};

TranslationalNcs moved(TranslationalNcs ncs, const Vector& step, const gemmi::UnitCell& cell) {
  ncs.shift += gemmi::Vec3(step[0] / cell.a, step[1] / cell.b, step[2] / cell.c);
  ncs.rho = std::clamp(ncs.rho + step[3], 0.0, kLargestRho);
  ncs.beta = std::clamp(ncs.beta + step[4], 0.0, kLargestBeta);
  return ncs;
}

struct Sample {
  gemmi::Miller hkl;
  double s2;
  double e2;
  double weight2;
  double w;
};

/// Up to kSampleSize reflections to `longest`, spread evenly over |s|² so that the fall-off is seen.
std::vector<Sample> draw_sample(const ReflectionData& data, const std::vector<Intensity>& intensities,
                                double longest) {
  const auto eligible = [&](const Intensity& one) { return one.typical && one.length <= longest; };
  double total = 0;
  for (const Intensity& intensity : intensities) total += eligible(intensity) ? 1 / intensity.length : 0;
  Random random(2);
  std::vector<Sample> sample;
  for (std::size_t i = 0; i < intensities.size(); ++i) {
    const Intensity& one = intensities[i];
    if (!eligible(one) || random.uniform() * total * one.length > kSampleSize) continue;
    const Posterior posterior = one.posterior(one.expected);
    const auto [e, weight] = effective_amplitude(posterior.mean, posterior.variance, one.centric);
    sample.push_back({data.reflections[i].hkl, one.length * one.length, std::min(e * e, 12 * one.w()),
                      weight * weight, one.w()});
  }
  return sample;
}

struct Score {
  double llg = 0;  ///< Over τ = 1.
  Vector gradient = Vector::Zero();
  Matrix information = Matrix::Zero();
};

Score score(const Modulation& modulation, const std::vector<Sample>& sample, ThreadPool& threads) {
  std::vector<Score> pieces((sample.size() + kGrain - 1) / kGrain);
  threads.for_ranges(sample.size(), kGrain, [&](std::size_t begin, std::size_t end) {
    Score& sum = pieces[begin / kGrain];
    Vector slope;
    for (std::size_t i = begin; i < end; ++i) {
      const Sample& one = sample[i];
      // Only the share D² of an effective intensity is signal.
      const double expected = 1 + one.weight2 * (modulation.tau(one.hkl, one.s2, slope) - 1);
      slope *= one.weight2 / expected;
      sum.llg += (one.e2 - one.e2 / expected - std::log(expected)) / one.w;
      sum.gradient += slope * ((one.e2 / expected - 1) / one.w);
      sum.information.noalias() += (slope / one.w) * slope.transpose();
    }
  });
  Score total;
  for (const Score& piece : pieces) {
    total.llg += piece.llg;
    total.gradient += piece.gradient;
    total.information += piece.information;
  }
  return total;
}

/// A damped Fisher-scoring step that leaves a parameter at its bound if the gradient presses it there.
Vector damped_step(Score at, const TranslationalNcs& ncs, double damping) {
  const auto hold = [&](int i) {
    at.gradient[i] = 0;
    at.information.row(i).setZero();
    at.information.col(i).setZero();
  };
  if (ncs.rho >= kLargestRho && at.gradient[3] > 0) hold(3);
  if (ncs.beta <= 0 && at.gradient[4] < 0) hold(4);
  const Vector natural_step(0.5, 0.5, 0.5, 0.2, 10);
  at.information.diagonal() += damping * natural_step.cwiseAbs2().cwiseInverse();
  return at.information.ldlt().solve(at.gradient);
}

/// Levenberg–Marquardt, on the data to `longest`. Returns the LLG.
double refine(const ReflectionData& data, const std::vector<Intensity>& intensities, double longest,
              TranslationalNcs& ncs, ThreadPool& threads) {
  const std::vector<Sample> sample = draw_sample(data, intensities, longest);
  Score best = score(Modulation(data, ncs, longest), sample, threads);
  double damping = 10;
  for (int steps = 0; steps < kMostTncsSteps; ++steps) {
    const Vector step = damped_step(best, ncs, damping);
    if (step.dot(best.gradient) < 0.2) break;
    const TranslationalNcs next = moved(ncs, step, data.cell);
    const Score trial = score(Modulation(data, next, longest), sample, threads);
    damping *= trial.llg > best.llg ? 0.4 : 8;
    if (trial.llg > best.llg) {
      best = trial;
      ncs = next;
    }
  }
  return best.llg;
}

}  // namespace

std::optional<TranslationalNcs> find_translational_ncs(const ReflectionData& data,
                                                       std::vector<Intensity>& intensities,
                                                       ThreadPool& threads) {
  const std::optional<PattersonPeak> peak = find_patterson_peak(data, intensities, threads);
  if (!peak) return {};

  // On a symmetry element of the map, such as a half-integer u, the gradient is zero: start just off it.
  const Vector nudge(0.23, 0.19, 0.29, 0, 0);
  TranslationalNcs ncs = moved({peak->position, peak->height, std::min(peak->rho, 0.9), 5}, nudge, data.cell);
  const double coarse_llg = refine(data, intensities, 1 / peak->resolution, ncs, threads);
  const double fine_llg = refine(data, intensities, 2.5 / peak->resolution, ncs, threads);
  if (std::max(coarse_llg, fine_llg) < kLeastTncsLlg) return {};
  if (peak->height < kHighPeak && ncs.rho * std::exp(-ncs.beta * kPairS2) < kLeastPairRho) return {};

  const Modulation modulation(data, ncs, std::ranges::max(intensities, {}, &Intensity::length).length);
  threads.for_ranges(intensities.size(), kReflectionGrain, [&](std::size_t begin, std::size_t end) {
    Vector slope;
    for (std::size_t i = begin; i < end; ++i) {
      const double length = intensities[i].length;
      intensities[i].tau =
          static_cast<float>(modulation.tau(data.reflections[i].hkl, length * length, slope));
    }
  });
  ncs.shift = ncs.shift.wrap_to_unit();
  return ncs;
}

}  // namespace sixfold
