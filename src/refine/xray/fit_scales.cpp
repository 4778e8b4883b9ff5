#include "fit_scales.hpp"

#include <algorithm>
#include <numbers>

#include <Eigen/Cholesky>
#include <gemmi/scaling.hpp>

namespace sixfold::refine {
namespace {

constexpr double kExponentPerB = -std::numbers::log2e / 4;
/// In e/Å³. The prior decides k_mask where the solvent hardly scatters.
constexpr double kUsualKMask = 0.35;
constexpr double kSigmaOfKMask = 0.15;
constexpr double kLargestKMask = 0.8;
/// Shells below this 1/d² say more of the solvent than of B.
constexpr double kLeastS2ForB = 1 / 36.0;

/// The ladder is even in atanh σA, whose standard error hardly depends on its value.
constexpr double kRungHeight = 0.065;
/// How far atanh σA wanders in 1 Å⁻¹, on average.
constexpr double kWander = 0.55;

constexpr int kResidual = ScaleProducts::kTerms - 1;
using Products = Eigen::Matrix<double, ScaleProducts::kTerms, ScaleProducts::kTerms>;

Products products_of(std::span<const double> sums, std::size_t shell) {
  Products products;
  const double* next = &sums[shell * ScaleProducts::kCount];
  for (int i = 0; i < ScaleProducts::kTerms; ++i)
    for (int j = 0; j <= i; ++j) products(i, j) = products(j, i) = *next++;
  return products;
}

/// Columns that span the traceless tensors which the symmetry allows, as terms of Scales::exponent in base e.
Eigen::MatrixXd anisotropies(const FactorPlan& crystal) {
  const std::vector<gemmi::Vec6> allowed = gemmi::adp_symmetry_constraints(crystal.space_group);
  Eigen::MatrixXd columns(6, allowed.size());
  for (std::size_t j = 0; j < allowed.size(); ++j) {
    const gemmi::Vec6& c = allowed[j];
    const auto whole =
        gemmi::SMat33<double>{c[0], c[1], c[2], c[3], c[4], c[5]}.transformed_by(crystal.cell.orth.mat);
    const auto t = whole.added_kI(-whole.trace() / 3)
                       .scaled(1 / std::sqrt(whole.as_mat33().multiply(whole.as_mat33()).trace()));
    columns.col(j) << t.u11, t.u22, t.u33, 2 * t.u12, 2 * t.u13, 2 * t.u23;
  }
  return columns;
}

/// Moves the trend of ln k into the isotropic B, which then also acts within each shell.
void level_shells(std::span<const DataShell> shells, Scales& scales) {
  const double least_s2 = std::min(kLeastS2ForB, shells.back().s2 / 3);
  Eigen::Matrix2d normal = Eigen::Matrix2d::Zero();
  Eigen::Vector2d right = Eigen::Vector2d::Zero();
  int used = 0;
  for (std::size_t n = 0; n < shells.size(); ++n) {
    if (shells[n].s2 < least_s2) continue;
    const Eigen::Vector2d x(1, -shells[n].s2 / 4);
    normal += shells[n].weight_sq * x * x.transpose();
    right += shells[n].weight_sq * std::log(double{scales.k[n]}) * x;
    ++used;
  }
  if (used < 2) return;
  const double b = normal.ldlt().solve(right)[1];
  add_isotropic_b(b, scales);
  for (std::size_t n = 0; n < shells.size(); ++n) scales.k[n] *= std::exp(b * shells[n].s2 / 4);
}

}  // namespace

Scales first_scales() {
  Scales scales{};
  std::ranges::fill(scales.k, 1);
  std::ranges::fill(scales.k_mask, kUsualKMask);
  return scales;
}

double isotropic_b(const Scales& scales) {
  return (scales.exponent[0] + scales.exponent[1] + scales.exponent[2]) / (3 * kExponentPerB);
}

void add_isotropic_b(double b, Scales& scales) {
  for (int i = 0; i < 3; ++i) scales.exponent[i] += b * kExponentPerB;
}

void fit_levels(std::span<const DataShell> shells, std::span<const double> products, Scales& scales) {
  for (std::size_t n = 0; n < shells.size(); ++n) {
    // By their powers: the residual's product with the model would lose data on a tiny scale to rounding.
    const double power = products_of(products, n)(0, 0);
    if (power > 0) scales.k[n] *= std::sqrt(shells[n].power / power);
  }
  level_shells(shells, scales);
}

void improve_scales(const DataPlan& plan, std::span<const double> products, Scales& scales) {
  const std::vector<DataShell>& shells = plan.table.shells;
  const Eigen::MatrixXd tensors = anisotropies(plan.factors);
  const Eigen::Index shared = tensors.cols();
  const Eigen::Index size = 2 * shells.size() + shared;
  Eigen::MatrixXd normal = Eigen::MatrixXd::Identity(size, size) * 1e-3;
  Eigen::VectorXd descent = Eigen::VectorXd::Zero(size);
  for (std::size_t n = 0; n < shells.size(); ++n) {
    Products p = products_of(products, n);
    p *= shells[n].fitted / (p(kResidual, kResidual) + 1e-4 * shells[n].power);
    const Eigen::Index own = 2 * n;
    normal.block<2, 2>(own, own) += p.topLeftCorner<2, 2>();
    normal.block(size - shared, own, shared, 2) = tensors.transpose() * p.block<6, 2>(2, 0);
    normal.bottomRightCorner(shared, shared) += tensors.transpose() * p.block<6, 6>(2, 2) * tensors;
    descent.segment<2>(own) = p.block<2, 1>(0, kResidual);
    descent.tail(shared) += tensors.transpose() * p.block<6, 1>(2, kResidual);
    normal(own + 1, own + 1) += 1 / gemmi::sq(kSigmaOfKMask);
    descent[own + 1] += (kUsualKMask - scales.k_mask[n]) / gemmi::sq(kSigmaOfKMask);
    const bool at_bound = descent[own + 1] < 0 ? scales.k_mask[n] <= 0 : scales.k_mask[n] >= kLargestKMask;
    if (at_bound) normal(own + 1, own + 1) *= 1e6;
  }
  const Eigen::VectorXd step = normal.selfadjointView<Eigen::Lower>().ldlt().solve(descent);
  if (!step.allFinite()) return;
  for (std::size_t n = 0; n < shells.size(); ++n) {
    scales.k[n] *= std::clamp(1 + step[2 * n], 0.5, 2.0);
    scales.k_mask[n] =
        std::clamp(scales.k_mask[n] + std::clamp(step[2 * n + 1], -0.15, 0.15), 0.0, kLargestKMask);
  }
  const Eigen::VectorXd change = tensors * step.tail(shared) * std::numbers::log2e;
  for (int j = 0; j < 6; ++j) scales.exponent[j] += change[j];
  level_shells(shells, scales);
}

double sigma_a_at(double rung) { return std::tanh((rung + 0.5) * kRungHeight); }

// The posterior mean under a random walk from shell to shell, by the forward–backward algorithm. It follows a
// large free set shell by shell, and draws a smooth curve through a small one.
void smooth_sigma_a(std::span<const DataShell> shells, std::span<const double> profiles, Scales& scales) {
  constexpr int kRungs = SigmaAProfile::kCount;
  using Ladder = Eigen::Array<double, kRungs, 1>;
  const auto likelihood = [&](std::size_t n) -> Ladder {
    const Eigen::Map<const Ladder> llg(&profiles[n * kRungs]);
    return (llg - llg.maxCoeff()).max(-200).exp();
  };
  // Steps have a two-sided exponential distribution, which one sweep each way applies.
  const auto walk = [&](const Ladder& from, std::size_t later) -> Ladder {
    const double apart = std::sqrt(shells[later].s2) - std::sqrt(shells[later - 1].s2);
    const double decay = std::exp(-kRungHeight / (kWander * std::sqrt(apart)));
    Ladder up = from, down = from;
    for (int j = 1; j < kRungs; ++j) {
      up[j] += decay * up[j - 1];
      down[kRungs - 1 - j] += decay * down[kRungs - j];
    }
    const Ladder both = up + down - from;
    return both / both.sum() + 1e-100;
  };
  std::vector<Ladder> forward{likelihood(0)};
  for (std::size_t n = 1; n < shells.size(); ++n)
    forward.emplace_back(walk(forward.back(), n) * likelihood(n));
  Ladder backward = Ladder::Ones();
  for (std::size_t n = shells.size(); n-- > 0;) {
    const Ladder posterior = forward[n] * backward;
    scales.sigma_a[n] = sigma_a_at((posterior * Ladder::LinSpaced(0, kRungs - 1)).sum() / posterior.sum());
    if (n > 0) backward = walk(backward * likelihood(n), n);
  }
}

}  // namespace sixfold::refine
