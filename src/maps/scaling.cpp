#include "scaling.hpp"

#include <algorithm>

#include <Eigen/Cholesky>
#include <gemmi/scaling.hpp>

namespace sixfold {
namespace {

/// The parameters: ln k, k_sol, B_sol, and the weight of each tensor that the symmetry allows.
enum Parameter { kLogScale, kSolventDensity, kSolventB, kFirstTensor, kParameters = kFirstTensor + 6 };
using Vector = Eigen::Matrix<double, kParameters, 1>;
using Matrix = Eigen::Matrix<double, kParameters, kParameters>;

struct Bounds {
  Parameter parameter;
  double least, start, most;
};
constexpr std::array kSolventBounds{Bounds{kSolventDensity, 0, 0.35, 0.6}, Bounds{kSolventB, 10, 46, 300}};
constexpr double kMostSolventFactor = 1.5;
constexpr int kSolventSteps = 30;
constexpr int kMostSteps = 30;
constexpr double kConvergence = 1e-5;
/// Keeps the scale of a meaningless model within what a float can hold.
constexpr double kLargestExponent = 40;

struct NormalEquations {
  Matrix curvature = Matrix::Zero();
  Vector descent = Vector::Zero();
  double residual = 0;
};

/// A scaled structure factor.
struct Parts {
  std::complex<double> atoms;
  std::complex<double> solvent;

  std::complex<double> total(double solvent_factor = 1) const { return atoms + solvent_factor * solvent; }
};

class ScaleProblem {
 public:
  ScaleProblem(const ReflectionData& data, std::span<const MapTerm> terms,
               const std::vector<Amplitude>& amplitudes, const std::vector<Complex>& f_atoms,
               const std::vector<Complex>& f_mask)
      : cell_(data.cell), terms_(terms), amplitudes_(amplitudes), f_atoms_(f_atoms), f_mask_(f_mask) {
    for (const gemmi::Vec6& c : gemmi::adp_symmetry_constraints(data.space_group))
      tensors_.push_back({c[0], c[1], c[2], c[3], c[4], c[5]});
  }

  /// The usual solvent, with k and an isotropic B from a straight line through the shells' mean ratios.
  Vector start(const std::vector<Shell>& shells, ThreadPool& threads) const;
  NormalEquations equations(const Vector& p, ThreadPool& threads) const;
  Parts model(const Vector& p, std::size_t i) const {
    const double k = scale(p, tensor_slopes(i));
    return {k * std::complex<double>(f_atoms_[i]), k * p[kSolventDensity] * solvent(p, i)};
  }
  gemmi::SMat33<double> cartesian_b(const Vector& p) const {
    gemmi::SMat33<double> sum{};
    for (std::size_t j = 0; j < tensors_.size(); ++j) sum = sum + tensors_[j].scaled(p[kFirstTensor + j]);
    return sum.transformed_by(cell_.orth.mat);
  }

 private:
  /// The derivatives of the overall scale's logarithm.
  Vector tensor_slopes(std::size_t i) const {
    Vector slopes = Vector::Unit(kLogScale);
    for (std::size_t j = 0; j < tensors_.size(); ++j)
      slopes[kFirstTensor + j] = -tensors_[j].r_u_r(terms_[i].hkl) / 4;
    return slopes;
  }
  static double scale(const Vector& p, const Vector& slopes) {
    return std::exp(std::clamp(p.dot(slopes), -kLargestExponent, kLargestExponent));
  }
  std::complex<double> solvent(const Vector& p, std::size_t i) const {
    if (f_mask_[i] == Complex()) return {};
    return std::exp(-p[kSolventB] * amplitudes_[i].s2 / 4) * std::complex<double>(f_mask_[i]);
  }
  void add_term(const Vector& p, std::size_t i, NormalEquations& sums) const;

  const gemmi::UnitCell& cell_;
  std::span<const MapTerm> terms_;
  const std::vector<Amplitude>& amplitudes_;
  const std::vector<Complex>& f_atoms_;
  const std::vector<Complex>& f_mask_;
  std::vector<gemmi::SMat33<double>> tensors_;  ///< Orthonormal, and acting on hkl.
};

Vector ScaleProblem::start(const std::vector<Shell>& shells, ThreadPool& threads) const {
  Vector p = Vector::Zero();
  for (const Bounds& bounds : kSolventBounds) p[bounds.parameter] = bounds.start;
  struct Sums {
    double count = 0, s2 = 0, observed = 0, model = 0;
  };
  std::vector<Sums> sums(shells.size());
  threads.for_each(shells.size(), [&](std::size_t n) {
    Sums sum;
    for (const std::uint32_t i : shells[n]) {
      if (!amplitudes_[i].fitted) continue;
      sum = {sum.count + 1, sum.s2 + amplitudes_[i].s2, sum.observed + amplitudes_[i].f,
             sum.model + modulus(model(p, i).total())};
    }
    sums[n] = sum;
  });
  gemmi::Correlation line;
  for (const Sums& sum : sums)
    if (sum.observed > 0 && sum.model > 0)
      line.add_point(sum.s2 / sum.count, std::log(sum.observed / sum.model));
  const double slope = line.sum_xx > 0 ? line.slope() : 0;
  p[kLogScale] = line.mean_y - slope * line.mean_x;
  const gemmi::SMat33<double> b = cell_.reciprocal_metric_tensor().scaled(-4 * slope);
  for (std::size_t j = 0; j < tensors_.size(); ++j) {
    const gemmi::SMat33<double>& t = tensors_[j];
    p[kFirstTensor + j] =
        b.u11 * t.u11 + b.u22 * t.u22 + b.u33 * t.u33 + b.u12 * t.u12 + b.u13 * t.u13 + b.u23 * t.u23;
  }
  return p;
}

void ScaleProblem::add_term(const Vector& p, std::size_t i, NormalEquations& sums) const {
  Vector slopes = tensor_slopes(i);
  const double k = scale(p, slopes);
  const std::complex<double> bulk = solvent(p, i);
  const std::complex<double> f = std::complex<double>(f_atoms_[i]) + p[kSolventDensity] * bulk;
  const double length = modulus(f);
  const double error = amplitudes_[i].f - k * length;
  sums.residual += error * error;
  if (length == 0) return;
  slopes *= k * length;
  slopes[kSolventDensity] = k * (f.real() * bulk.real() + f.imag() * bulk.imag()) / length;
  slopes[kSolventB] = -slopes[kSolventDensity] * p[kSolventDensity] * amplitudes_[i].s2 / 4;
  sums.descent += error * slopes;
  for (std::size_t j = 0; j < kFirstTensor + tensors_.size(); ++j)
    sums.curvature.col(j) += slopes[j] * slopes;
}

NormalEquations ScaleProblem::equations(const Vector& p, ThreadPool& threads) const {
  std::vector<NormalEquations> parts(terms_.size() / kTermsPerTask + 1);
  threads.for_ranges(terms_.size(), kTermsPerTask, [&](std::size_t begin, std::size_t end) {
    NormalEquations sums;
    for (std::size_t i = begin; i < end; ++i)
      if (amplitudes_[i].fitted) add_term(p, i, sums);
    parts[begin / kTermsPerTask] = sums;
  });
  NormalEquations total;
  for (const NormalEquations& part : parts) {
    total.curvature += part.curvature;
    total.descent += part.descent;
    total.residual += part.residual;
  }
  return total;
}

/// One Levenberg–Marquardt step. Parameters that have no effect, or that press on a bound, stay.
Vector take_step(const Vector& p, const NormalEquations& at_p, double damping) {
  Vector units = Vector::Zero();
  for (int j = 0; j < kParameters; ++j)
    if (at_p.curvature(j, j) > 0) units[j] = 1 / std::sqrt(at_p.curvature(j, j));
  for (const auto& [j, least, start, most] : kSolventBounds)
    if (at_p.descent[j] < 0 ? p[j] <= least : p[j] >= most) units[j] = 0;
  Matrix scaled = units.asDiagonal() * at_p.curvature * units.asDiagonal();
  scaled.diagonal().setConstant(1 + damping);
  Vector next = p + units.cwiseProduct(scaled.ldlt().solve(units.cwiseProduct(at_p.descent)));
  for (const auto& [j, least, start, most] : kSolventBounds) next[j] = std::clamp(next[j], least, most);
  return next;
}

Vector minimize(const ScaleProblem& problem, Vector p, ThreadPool& threads) {
  NormalEquations current = problem.equations(p, threads);
  double damping = 1e-3;
  for (int step = 0; step < kMostSteps; ++step) {
    const Vector next = take_step(p, current, damping);
    if (!next.allFinite()) break;
    const NormalEquations trial = problem.equations(next, threads);
    const double fall = current.residual - trial.residual;
    damping *= fall > 0 ? 0.2 : 10;
    if (fall > 0) {
      p = next;
      current = trial;
    }
    if (std::fabs(fall) <= kConvergence * current.residual) break;
  }
  return p;
}

struct ShellScale {
  double solvent_factor = 1;
  double k = 0;
  double explained = 0;  ///< The fall in the sum of squares.
};

/// What the smooth curves leave over in one shell (after Afonine et al. 2013).
ShellScale scale_shell(Shell shell, const std::vector<Parts>& parts,
                       const std::vector<Amplitude>& amplitudes) {
  const auto with_solvent = [&](double factor) {
    double cross = 0;
    double power = 0;
    for (std::size_t j = 0; j < shell.size(); ++j) {
      if (!amplitudes[shell[j]].fitted) continue;
      const double length = modulus(parts[j].total(factor));
      cross += amplitudes[shell[j]].f * length;
      power += length * length;
    }
    return power > 0 ? ShellScale{factor, cross / power, cross * cross / power} : ShellScale();
  };
  ShellScale best = with_solvent(1);
  if (parts.empty() || parts.front().solvent == 0.0) return best;
  for (int step = 0; step <= kSolventSteps; ++step) {
    const ShellScale trial = with_solvent(kMostSolventFactor * step / kSolventSteps);
    if (trial.explained > best.explained) best = trial;
  }
  return best;
}

}  // namespace

void fit_scales(const ReflectionData& data, const std::vector<Amplitude>& amplitudes,
                const std::vector<Shell>& shells, const std::vector<Complex>& f_atoms,
                const std::vector<Complex>& f_mask, ModelFit& fit, ThreadPool& threads) {
  const ScaleProblem problem(data, fit.terms, amplitudes, f_atoms, f_mask);
  const Vector p = minimize(problem, problem.start(shells, threads), threads);
  fit.k_solvent = p[kSolventDensity];
  fit.b_solvent = p[kSolventB];
  fit.b_scale = problem.cartesian_b(p).elements_pdb();

  threads.for_each(shells.size(), [&](std::size_t n) {
    std::vector<Parts> parts;
    parts.reserve(shells[n].size());
    for (const std::uint32_t i : shells[n]) parts.push_back(problem.model(p, i));
    const ShellScale scale = scale_shell(shells[n], parts, amplitudes);
    for (std::size_t j = 0; j < parts.size(); ++j)
      fit.terms[shells[n][j]].f_model = Complex(scale.k * parts[j].total(scale.solvent_factor));
  });
}

}  // namespace sixfold
