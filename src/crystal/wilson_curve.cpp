// The likelihood is that of the measured intensities, errors included. Its slope in ln Σ is (μ − 1)/w for
// each reflection, with μ the posterior mean, so Fisher scoring needs nothing but the French–Wilson tables.
#include <algorithm>
#include <cmath>

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "intensities.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/crystal/symmetry.hpp"

namespace sixfold {
namespace {

using Tensor = gemmi::SMat33<double>;

constexpr double kKnotSpacing = 0.0125;  // Å⁻¹: a sixth of the way from the dip at 6 Å to the hump at 4.3 Å.
constexpr int kFewestIntervals = 12;
constexpr int kMostIntervals = 80;
constexpr double kSampleOfInterval = 3000;
constexpr int kMostSteps = 40;
constexpr double kConverged = 0.25;       // In log likelihood.
constexpr double kAnisotropySpread = 50;  // Å²: a loose prior, for data that cannot tell.
constexpr double kMostInfluence = 10;     // The largest μ/w that counts in full.

double inner(const Tensor& a, const Tensor& b) {
  return a.u11 * b.u11 + a.u22 * b.u22 + a.u33 * b.u33 + 2 * (a.u12 * b.u12 + a.u13 * b.u13 + a.u23 * b.u23);
}

/// An orthonormal basis of the traceless tensors that the point group leaves alone.
std::vector<Tensor> invariant_tensors(const ReflectionData& data) {
  const gemmi::GroupOps ops = data.space_group->operations();
  const double third = 1 / std::sqrt(3.0);
  std::vector<Tensor> basis{{third, third, third, 0, 0, 0}};
  for (int element = 0; element < 6; ++element) {
    std::array<double, 6> u{};
    u[element] = 1.0 / ops.sym_ops.size();
    Tensor mean{};
    for (const gemmi::Op& op : ops.sym_ops) {
      const gemmi::Mat33 rotation = in_orthogonal_frame(data.cell, op);
      mean = mean + Tensor{u[0], u[1], u[2], u[3], u[4], u[5]}.transformed_by(rotation);
    }
    for (const Tensor& known : basis) mean = mean - known.scaled(inner(mean, known));
    // A cell that only nearly obeys its group leaves a small remainder.
    const double norm = std::sqrt(inner(mean, mean));
    if (norm > 0.1) basis.push_back(mean.scaled(1 / norm));
  }
  basis.erase(basis.begin());
  return basis;
}

/// The prior deviation of the spline's second difference. Macromolecules' curves bend most at low resolution.
double usual_bend(double length, double spacing) {
  const double relative = spacing / kKnotSpacing;
  return (0.025 + 0.45 * std::exp(-length * length / 0.04)) * relative * std::sqrt(relative);
}

}  // namespace

struct WilsonCurve::Terms {
  int first = 0;  ///< The first of the three spline coefficients that count here.
  std::array<double, 3> spline{};
  std::array<double, kMostTensors> tensor{};

  void place(double knots, int intervals) {
    first = std::min(static_cast<int>(knots), intervals - 1);
    const double x = knots - first;
    spline = {(1 - x) * (1 - x) / 2, 0.5 + x * (1 - x), x * x / 2};
  }
};

/// The gradient and the upper triangle of the information. Spline coefficients come first.
struct WilsonCurve::Sums {
  struct Row {
    double gradient = 0;
    std::array<double, 3> band{};
    std::array<double, kMostTensors> tensor{};
  };
  std::vector<Row> rows;
};

WilsonCurve::WilsonCurve(const ReflectionData& data, const ThinShells& shells)
    : intervals_(std::clamp(static_cast<int>(std::ceil(shells.longest() / kKnotSpacing)), kFewestIntervals,
                            kMostIntervals)),
      spacing_(shells.longest() / intervals_),
      tensors_(invariant_tensors(data)) {
  for (int k = 0; k < intervals_ + 2; ++k) {
    double sum = 0;
    double total = 0;
    for (const ThinShells::Shell& shell : shells.shells()) {
      const double knots = shell.length / spacing_ - (k - 0.5);
      const double nearness = 1 / (1 + knots * knots);
      const double weight =
          nearness * nearness * nearness * (shell.state == ThinShells::State::Sound ? 1 : 1e-6);
      sum += weight * std::log(std::max(shell.mean, shell.sigma / 4));
      total += weight;
    }
    spline_.push_back(sum / total);
  }
}

WilsonCurve::Terms WilsonCurve::terms(const Intensity& intensity) const {
  Terms result;
  result.place(intensity.length / spacing_, intervals_);
  const gemmi::Vec3 s(intensity.s[0], intensity.s[1], intensity.s[2]);
  for (std::size_t j = 0; j < tensors_.size(); ++j) result.tensor[j] = -tensors_[j].r_u_r(s) / 2;
  return result;
}

double WilsonCurve::log_expected(const Terms& terms) const {
  double sum = 0;
  for (int i = 0; i < 3; ++i) sum += terms.spline[i] * spline_[terms.first + i];
  for (std::size_t j = 0; j < tensors_.size(); ++j) sum += terms.tensor[j] * anisotropy_[j];
  // Keeps Σ, and intensities over it, finite where the curve is extrapolated.
  return std::clamp(sum, -120.0, 200.0);
}

double WilsonCurve::isotropic(double length) const {
  Terms at;
  at.place(length / spacing_, intervals_);
  return std::exp(log_expected(at));
}

double WilsonCurve::delta_b() const {
  Tensor b{};
  for (std::size_t j = 0; j < tensors_.size(); ++j) b = b + tensors_[j].scaled(anisotropy_[j]);
  const std::array<double, 3> values = b.calculate_eigenvalues();
  return std::ranges::max(values) - std::ranges::min(values);
}

/// Crowded intervals are thinned at random, since a stride could fall in step with a pseudo-centring.
std::vector<std::size_t> WilsonCurve::sample(const std::vector<Intensity>& intensities) const {
  const auto interval = [&](const Intensity& one) { return static_cast<std::size_t>(one.length / spacing_); };
  std::vector<double> counts(intervals_ + 1);
  for (const Intensity& intensity : intensities) ++counts[interval(intensity)];
  Random random(1);
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < intensities.size(); ++i) {
    const bool drawn = random.uniform() * counts[interval(intensities[i])] < kSampleOfInterval;
    if (drawn && intensities[i].typical) chosen.push_back(i);
  }
  return chosen;
}

void WilsonCurve::add(const Intensity& intensity, Sums& sums) const {
  const Terms at = terms(intensity);
  const double scale = std::exp(log_expected(at)) * intensity.tau;
  const double w = intensity.w();
  const double mean = std::min(intensity.posterior(scale).mean, kMostInfluence * w);
  const double noise = intensity.is_posterior ? 0 : intensity.sigma / scale;
  const double slope = (mean - 1) / w;
  // Half-way between the expected and the observed information: a step is then about ln μ, even from afar.
  const double information = (1 + mean) / (2 * (w + noise * noise));

  const std::size_t count = tensors_.size();
  for (int i = 0; i < 3; ++i) {
    Sums::Row& row = sums.rows[at.first + i];
    const double weighted = information * at.spline[i];
    row.gradient += slope * at.spline[i];
    for (int k = i; k < 3; ++k) row.band[k - i] += weighted * at.spline[k];
    for (std::size_t j = 0; j < count; ++j) row.tensor[j] += weighted * at.tensor[j];
  }
  for (std::size_t i = 0; i < count; ++i) {
    Sums::Row& row = sums.rows[spline_.size() + i];
    row.gradient += slope * at.tensor[i];
    for (std::size_t j = i; j < count; ++j) row.tensor[j] += information * at.tensor[i] * at.tensor[j];
  }
}

/// Takes one step, and returns the gain that it promised.
double WilsonCurve::step(const std::vector<Sums>& pieces) {
  const int knots = static_cast<int>(spline_.size());
  const int tensors = static_cast<int>(tensors_.size());
  const int size = knots + tensors;
  Eigen::VectorXd gradient = Eigen::VectorXd::Zero(size);
  // The small diagonal keeps the step finite when no reflection has any signal.
  Eigen::MatrixXd information = 1e-3 * Eigen::MatrixXd::Identity(size, size);
  for (const Sums& piece : pieces) {
    for (int i = 0; i < size; ++i) {
      gradient[i] += piece.rows[i].gradient;
      for (int k = 0; k < 3 && i + k < knots; ++k) information(i, i + k) += piece.rows[i].band[k];
      for (int j = 0; j < tensors; ++j) information(i, knots + j) += piece.rows[i].tensor[j];
    }
  }
  constexpr std::array<double, 3> kDifference{1, -2, 1};
  for (int i = 0; i + 2 < knots; ++i) {
    const double deviation = usual_bend((i + 0.5) * spacing_, spacing_);
    const double bend = spline_[i] - 2 * spline_[i + 1] + spline_[i + 2];
    for (int a = 0; a < 3; ++a) {
      const double weight = kDifference[a] / (deviation * deviation);
      gradient[i + a] -= weight * bend;
      for (int b = a; b < 3; ++b) information(i + a, i + b) += weight * kDifference[b];
    }
  }
  for (int j = 0; j < tensors; ++j) {
    gradient[knots + j] -= anisotropy_[j] / (kAnisotropySpread * kAnisotropySpread);
    information(knots + j, knots + j) += 1 / (kAnisotropySpread * kAnisotropySpread);
  }

  // Eigen's LDLT is unblocked, so its bits do not depend on the processor's cache sizes.
  const Eigen::VectorXd shift = information.selfadjointView<Eigen::Upper>().ldlt().solve(gradient);
  const double longest = spacing_ * intervals_;
  const double largest =
      std::max(shift.head(knots).cwiseAbs().maxCoeff(), shift.tail(tensors).norm() * longest * longest / 2);
  const double share = std::min(1.0, 3 / largest);
  for (int i = 0; i < knots; ++i) spline_[i] += share * shift[i];
  for (int j = 0; j < tensors; ++j) anisotropy_[j] += share * shift[knots + j];
  return gradient.dot(shift) / 2;
}

void WilsonCurve::fit(std::vector<Intensity>& intensities, ThreadPool& threads) {
  const std::vector<std::size_t> chosen = sample(intensities);
  std::vector<Sums> pieces((chosen.size() + kReflectionGrain - 1) / kReflectionGrain);
  for (int steps = 0; steps < kMostSteps; ++steps) {
    threads.for_ranges(chosen.size(), kReflectionGrain, [&](std::size_t begin, std::size_t end) {
      Sums& sums = pieces[begin / kReflectionGrain];
      sums.rows.assign(spline_.size() + tensors_.size(), {});
      for (std::size_t i = begin; i < end; ++i) add(intensities[chosen[i]], sums);
    });
    if (step(pieces) < kConverged) break;
  }
  threads.for_ranges(intensities.size(), kReflectionGrain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      intensities[i].expected = std::exp(log_expected(terms(intensities[i])));
    }
  });
}

}  // namespace sixfold
