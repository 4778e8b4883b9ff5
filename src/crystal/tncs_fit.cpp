// τ = 1 + Σ over sets of ρ·exp(−βs²)·(G − 1), with G = Σ_k |Σ_j exp(2πi hS_k·u_j)|²/(nm) for m copies at u_j:
// a simpler form of the model of Read, Adams & McCoy (2013). It is positive while Σρ < 1.
#include "tncs_fit.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "sixfold/core/random.hpp"

namespace sixfold {
namespace {

constexpr double kLargestRho = 0.98;  // Of all the sets together.
constexpr double kLargestBeta = 500;
constexpr double kSampleSize = 6000;
constexpr std::size_t kGrain = 512;
constexpr int kMostTncsSteps = 30;

using Sets = std::vector<TncsSet>;

/// A set's parameters are ρ, β, and then each shift in Å along the cell's edges.
int parameters_of(const TncsSet& set) { return 2 + 3 * (set.order() - 1); }

int parameters_of(std::span<const TncsSet> sets) {
  int count = 0;
  for (const TncsSet& set : sets) count += parameters_of(set);
  return count;
}

double total_rho(const Sets& sets) {
  double total = 0;
  for (const TncsSet& set : sets) total += set.rho;
  return total;
}

/// exp(2πi h·u), one axis at a time.
class ShiftPhases {
 public:
  ShiftPhases(const gemmi::Fractional& shift, int reach) : reach_(reach) {
    for (int i = 0; i < 3; ++i) {
      for (int h = -reach; h <= reach; ++h)
        phases_[i].push_back(std::polar(1.0, 2 * gemmi::pi() * h * shift.at(i)));
    }
  }

  std::complex<double> at(const gemmi::Miller& hkl) const {
    return phases_[0][hkl[0] + reach_] * phases_[1][hkl[1] + reach_] * phases_[2][hkl[2] + reach_];
  }

 private:
  int reach_;
  std::array<std::vector<std::complex<double>>, 3> phases_;
};

/// τ and its derivatives for one choice of parameters.
class Modulation {
 public:
  /// `longest` is the largest |s| that will be asked for.
  Modulation(const ReflectionData& data, std::span<const TncsSet> sets, double longest)
      : sets_(sets),
        edges_(data.cell.a, data.cell.b, data.cell.c),
        ops_(data.space_group->operations().sym_ops) {
    // A mate's index is at most a sum of three, even in a cell that only nearly obeys its group.
    const int reach = static_cast<int>(longest * (edges_.x + edges_.y + edges_.z)) + 3;
    for (const TncsSet& set : sets) {
      std::vector<ShiftPhases>& phases = phases_.emplace_back();
      for (const gemmi::Fractional& shift : set.shifts) phases.emplace_back(shift, reach);
    }
  }

  int parameters() const { return parameters_of(sets_); }

  double tau(const gemmi::Miller& hkl, double s2, Eigen::VectorXd& slope) const {
    slope.setZero();
    double tau = 1;
    double* own = slope.data();
    for (std::size_t i = 0; i < sets_.size(); own += parameters_of(sets_[i++]))
      tau += excess(sets_[i], phases_[i], hkl, s2, own);
    return tau;
  }

 private:
  /// One set's part of τ − 1.
  double excess(const TncsSet& set, std::span<const ShiftPhases> phases, const gemmi::Miller& hkl, double s2,
                double* slope) const {
    double power = 0;
    std::array<std::complex<double>, kMostTncsOrder> terms;
    for (const gemmi::Op& op : ops_) {
      const gemmi::Miller mate = op.apply_to_hkl(hkl);
      std::complex<double> sum = 1;
      for (std::size_t j = 0; j < phases.size(); ++j) sum += terms[j] = phases[j].at(mate);
      power += std::norm(sum);
      for (std::size_t j = 0; j < phases.size(); ++j) {
        const double sine = (std::conj(sum) * terms[j]).imag();
        for (int i = 0; i < 3; ++i) slope[2 + 3 * j + i] += sine * mate[i];
      }
    }
    const double fall = std::exp(-set.beta * s2);
    const double count = static_cast<double>(ops_.size()) * set.order();
    for (int n = 2; n < parameters_of(set); ++n)
      slope[n] *= -4 * gemmi::pi() * set.rho * fall / (count * edges_.at((n - 2) % 3));
    slope[0] = fall * (power / count - 1);
    slope[1] = -s2 * set.rho * slope[0];
    return set.rho * slope[0];
  }

  std::span<const TncsSet> sets_;
  gemmi::Vec3 edges_;
  std::vector<gemmi::Op> ops_;
  std::vector<std::vector<ShiftPhases>> phases_;
};

Sets moved(Sets sets, const Eigen::VectorXd& step, const gemmi::UnitCell& cell) {
  const double* next = step.data();
  for (TncsSet& set : sets) {
    set.rho = std::max(set.rho + next[0], 0.0);
    set.beta = std::clamp(set.beta + next[1], 0.0, kLargestBeta);
    next += 2;
    for (gemmi::Fractional& shift : set.shifts) {
      shift += gemmi::Vec3(next[0] / cell.a, next[1] / cell.b, next[2] / cell.c);
      next += 3;
    }
  }
  const double scale = kLargestRho / std::max(total_rho(sets), kLargestRho);
  for (TncsSet& set : sets) set.rho *= scale;
  return sets;
}

/// Up to kSampleSize reflections to `longest`, spread evenly over |s|² so that the fall-off is seen.
TncsFit::Sample draw_sample(const ReflectionData& data, const std::vector<Intensity>& intensities,
                            double longest) {
  const auto eligible = [&](const Intensity& one) { return one.typical && one.length <= longest; };
  double total = 0;
  for (const Intensity& intensity : intensities) total += eligible(intensity) ? 1 / intensity.length : 0;
  Random random(2);
  TncsFit::Sample sample{longest, {}};
  for (std::size_t i = 0; i < intensities.size(); ++i) {
    const Intensity& one = intensities[i];
    if (!eligible(one) || random.uniform() * total * one.length > kSampleSize) continue;
    const Posterior posterior = one.posterior(one.expected);
    const auto [e, weight] = effective_amplitude(posterior.mean, posterior.variance, one.centric);
    sample.reflections.push_back({data.reflections[i].hkl, one.length * one.length,
                                  std::min(e * e, 12 * one.w()), weight * weight, one.w()});
  }
  return sample;
}

struct Score {
  explicit Score(int parameters)
      : gradient(Eigen::VectorXd::Zero(parameters)),
        information(Eigen::MatrixXd::Zero(parameters, parameters)) {}

  double llg = 0;  ///< Over τ = 1.
  Eigen::VectorXd gradient;
  Eigen::MatrixXd information;
};

Score score(const Modulation& modulation, std::span<const TncsFit::Reflection> sample, ThreadPool& threads) {
  Score total(modulation.parameters());
  std::vector<Score> pieces((sample.size() + kGrain - 1) / kGrain, total);
  threads.for_ranges(sample.size(), kGrain, [&](std::size_t begin, std::size_t end) {
    Score& sum = pieces[begin / kGrain];
    Eigen::VectorXd slope(modulation.parameters());
    for (const TncsFit::Reflection& one : sample.subspan(begin, end - begin)) {
      // Only the share D² of an effective intensity is signal.
      const double expected = 1 + one.weight2 * (modulation.tau(one.hkl, one.s2, slope) - 1);
      slope *= one.weight2 / expected;
      sum.llg += (one.e2 - one.e2 / expected - std::log(expected)) / one.w;
      sum.gradient += slope * ((one.e2 / expected - 1) / one.w);
      for (int n = 0; n < slope.size(); ++n) sum.information.col(n) += slope * (slope[n] / one.w);
    }
  });
  for (const Score& piece : pieces) {
    total.llg += piece.llg;
    total.gradient += piece.gradient;
    total.information += piece.information;
  }
  return total;
}

/// A damped Fisher-scoring step that stays at a bound if the gradient presses it there.
Eigen::VectorXd damped_step(Score at, const Sets& sets, double damping) {
  constexpr double kStiff = 1e10;
  Eigen::VectorXd natural_step = Eigen::VectorXd::Constant(at.gradient.size(), 0.5);
  Eigen::VectorXd along_rho = Eigen::VectorXd::Zero(at.gradient.size());
  int first = 0;
  for (const TncsSet& set : sets) {
    along_rho[first] = 1;
    natural_step[first] = 0.2;
    natural_step[first + 1] = 10;
    if (set.beta <= 0 && at.gradient[first + 1] < 0) at.information(first + 1, first + 1) += kStiff;
    first += parameters_of(set);
  }
  if (total_rho(sets) > kLargestRho - 1e-6 && at.gradient.dot(along_rho) > 0)
    at.information += kStiff * along_rho * along_rho.transpose();
  at.information.diagonal() += damping * natural_step.cwiseAbs2().cwiseInverse();
  return at.information.ldlt().solve(at.gradient);
}

/// Levenberg–Marquardt. Returns the LLG.
double refine_on(const TncsFit::Sample& sample, const ReflectionData& data, Sets& sets, ThreadPool& threads) {
  Score best = score(Modulation(data, sets, sample.longest), sample.reflections, threads);
  double damping = 10;
  for (int steps = 0; steps < kMostTncsSteps; ++steps) {
    const Eigen::VectorXd step = damped_step(best, sets, damping);
    if (step.dot(best.gradient) < 0.2) break;
    Sets next = moved(sets, step, data.cell);
    Score trial = score(Modulation(data, next, sample.longest), sample.reflections, threads);
    damping *= trial.llg > best.llg ? 0.4 : 8;
    if (trial.llg > best.llg) {
      best = std::move(trial);
      sets = std::move(next);
    }
  }
  return best.llg;
}

}  // namespace

TncsFit::TncsFit(const ReflectionData& data, const std::vector<Intensity>& intensities, double resolution,
                 ThreadPool& threads)
    : data_(data),
      coarse_(draw_sample(data, intensities, 1 / resolution)),
      fine_(draw_sample(data, intensities, 2.5 / resolution)),
      threads_(threads) {}

double TncsFit::refine(Sets& sets) const {
  // On a symmetry element of the map, such as a half-integer u, the gradient is zero: the newest shift starts
  // just off it.
  Eigen::VectorXd nudge = Eigen::VectorXd::Zero(parameters_of(sets));
  nudge.tail<3>() << 0.23, 0.19, 0.29;
  sets = moved(sets, nudge, data_.cell);
  const double coarse_llg = refine_on(coarse_, data_, sets, threads_);
  return std::max(coarse_llg, refine_on(fine_, data_, sets, threads_));
}

void set_tau(const ReflectionData& data, std::span<const TncsSet> sets, std::vector<Intensity>& intensities,
             ThreadPool& threads) {
  const Modulation modulation(data, sets, std::ranges::max(intensities, {}, &Intensity::length).length);
  threads.for_ranges(intensities.size(), kReflectionGrain, [&](std::size_t begin, std::size_t end) {
    Eigen::VectorXd slope(modulation.parameters());
    for (std::size_t i = begin; i < end; ++i) {
      const double length = intensities[i].length;
      intensities[i].tau =
          static_cast<float>(modulation.tau(data.reflections[i].hkl, length * length, slope));
    }
  });
}

}  // namespace sixfold
