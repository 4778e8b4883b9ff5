// A twin's scales, R factors and map coefficients.
#include <algorithm>
#include <set>

#include <Eigen/Cholesky>
#include <gemmi/stats.hpp>

#include "coefficients.hpp"
#include "term_table.hpp"
#include "twin_target.hpp"

namespace sixfold {
namespace {

constexpr int kTwinScalingRounds = 3;
constexpr double kMostTermsForFractions = 20000;

/// The twin mates of observed terms that are not among the terms, sorted.
std::vector<MapTerm> missing_mates(const ReflectionData& data, const std::vector<MapTerm>& terms,
                                   const std::vector<TwinDomain>& domains) {
  const TwinMates mates(data, terms);
  std::set<gemmi::Miller> missing;
  for (const MapTerm& term : terms) {
    for (const TwinDomain& domain : domains)
      if (term.reflection >= 0 && mates.term(term.hkl, domain.law) < 0)
        missing.insert(mates.index(term.hkl, domain.law));
  }
  std::vector<MapTerm> added;
  added.reserve(missing.size());
  for (const gemmi::Miller& hkl : missing) added.push_back({.hkl = hkl});
  return added;
}

/// The terms that make up each observed term's intensity, its own first, and their fractions.
class TwinMixing {
 public:
  TwinMixing(const ReflectionData& data, const std::vector<MapTerm>& terms,
             const std::vector<TwinDomain>& domains)
      : domains_(domains.size() + 1), parts_(terms.size() * domains_), fractions_{own_fraction(domains)} {
    const TwinMates mates(data, terms);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      parts_[i * domains_] = static_cast<int>(i);
      for (std::size_t d = 1; d < domains_ && terms[i].reflection >= 0; ++d)
        parts_[i * domains_ + d] = mates.term(terms[i].hkl, domains[d - 1].law);
    }
    for (const TwinDomain& domain : domains) fractions_.push_back(domain.fraction);
  }

  std::span<const int> parts(std::size_t term) const { return {&parts_[term * domains_], domains_}; }
  /// The mean of `value(part)` over the domains.
  double mix(std::size_t term, const auto& value) const {
    double sum = 0;
    for (std::size_t d = 0; d < domains_; ++d) sum += fractions_[d] * value(parts(term)[d]);
    return sum;
  }
  double share(std::size_t term, int part) const {
    return mix(term, [&](int other) { return other == part ? 1.0 : 0.0; });
  }
  double amplitude(std::size_t term, const std::vector<MapTerm>& terms) const {
    return std::sqrt(mix(term, [&](int part) { return gemmi::sq(modulus(terms[part].f_model)); }));
  }

 private:
  std::size_t domains_;
  std::vector<int> parts_;
  std::vector<double> fractions_;
};

/// Each round shares the observed amplitudes out as the model's are, and fits a single crystal's scales to
/// that.
void fit_twinned_scales(const ReflectionData& data, const TermTable& table, const TwinMixing& mixing,
                        ModelFit& fit, ThreadPool& threads) {
  for (int round = 0; round < kTwinScalingRounds; ++round) {
    std::vector<Amplitude> shared = table.amplitudes;
    for (std::size_t i = 0; i < shared.size(); ++i) {
      const double mixed = shared[i].fitted ? mixing.amplitude(i, fit.terms) : 0;
      if (mixed > 0) shared[i].f *= modulus(fit.terms[i].f_model) / mixed;
    }
    fit_scales(data, shared, table.shells, table.f_atoms, table.f_mask, fit, threads);
  }
}

TwinShell shell_at(const std::vector<TwinShell>& shells, double s2) {
  if (shells.empty()) return {};
  const auto above = std::ranges::lower_bound(shells, s2, {}, &TwinShell::s2);
  if (above == shells.begin()) return shells.front();
  if (above == shells.end()) return shells.back();
  const TwinShell& below = *(above - 1);
  const double t = (s2 - below.s2) / (above->s2 - below.s2);
  return {s2, std::lerp(below.sigma_a, above->sigma_a, t),
          std::lerp(below.model_factor, above->model_factor, t)};
}

/// The best linear estimate of a term's own intensity, from the model and from the observations of it and its
/// mates. It passes from algebraic detwinning at a small fraction to sharing out by the model at a half.
double detwinned_intensity(int term, const std::vector<MapTerm>& terms, const Observations& observations,
                           const TwinMixing& mixing, const std::vector<TwinShell>& shells) {
  const Observation& own = observations.values[terms[term].reflection];
  const TwinShell shell = shell_at(shells, own.s2);
  const double unit = gemmi::sq(double{own.wilson_f});
  const double spread = 1 - shell.sigma_a * shell.sigma_a;
  const auto mean = [&](int part) {
    return shell.model_factor * gemmi::sq(modulus(terms[part].f_model)) / unit + spread;
  };
  const auto variance = [&](int part) { return spread * (2 * mean(part) - spread) * (own.centric ? 2 : 1); };

  constexpr int kMost = kernels::kMostDomains;
  std::array<int, kMost> seen{};
  int count = 0;
  for (const int part : mixing.parts(term)) {
    const bool is_new = std::count(seen.begin(), seen.begin() + count, part) == 0;
    if (is_new && terms[part].reflection >= 0 && !observations.values[terms[part].reflection].outlier)
      seen[count++] = part;
  }
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMost, kMost> covariance(count, count);
  Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMost> residual(count), with_own(count);
  for (int i = 0; i < count; ++i) {
    const Observation& value = observations.values[terms[seen[i]].reflection];
    const double intensity = (gemmi::sq(double{value.f}) + gemmi::sq(double{value.sigma_f})) / unit;
    residual[i] = intensity - mixing.mix(seen[i], mean);
    with_own[i] = mixing.share(seen[i], term) * variance(term);
    for (int j = 0; j < count; ++j)
      covariance(i, j) =
          mixing.mix(seen[i], [&](int part) { return mixing.share(seen[j], part) * variance(part); });
    covariance(i, i) += intensity * (4 * gemmi::sq(double{value.sigma_f}) / unit +
                                     gemmi::sq(kErrorBetweenTwinMates) * intensity);
  }
  return unit * std::max(mean(term) + with_own.dot(covariance.ldlt().solve(residual)), 0.0);
}

/// Sets the figures of merit and the coefficients, and returns the σA of each of the table's shells.
std::vector<double> weigh_twinned_terms(const Dataset& dataset, const TermTable& table,
                                        const TwinMixing& mixing, const std::vector<TwinShell>& shells,
                                        std::vector<MapTerm>& terms, ThreadPool& threads) {
  Observations detwinned{dataset.observations.values};
  threads.for_ranges(terms.size(), kTermsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      if (terms[i].reflection < 0 || dataset.observations.values[terms[i].reflection].outlier) continue;
      detwinned.values[terms[i].reflection].f =
          std::sqrt(detwinned_intensity(static_cast<int>(i), terms, dataset.observations, mixing, shells));
    }
  });
  return weigh_terms_by([&](double s) { return shell_at(shells, s * s).sigma_a; }, table.shells, dataset.data,
                        detwinned, table.amplitudes, terms, threads);
}

struct Estimate {
  double value = 0;
  double error = 0;
};

/// From the data alone: H = (I₁ − I₂)/(I₁ + I₂) of acentric mates is even between ±(1 − 2α) (Yeates 1988).
std::optional<Estimate> fraction_by_h_test(const TwinEvidence& evidence, const TwinMixing& mixing) {
  constexpr double kMostNoise = 0.15;  // In H.
  constexpr int kFewestPairs = 200;
  /// For faint NCS, and for errors that σ(I) omits.
  constexpr double kBias = 0.01;
  const auto observed = [&](int term) -> const Observation* {
    const int reflection = evidence.terms[term].reflection;
    return reflection < 0 ? nullptr : &evidence.dataset.observations.values[reflection];
  };
  gemmi::Variance squares;
  for (std::size_t i = 0; i < evidence.terms.size(); ++i) {
    const std::span<const int> pair = mixing.parts(i);
    if (pair[1] <= pair[0] || mixing.parts(pair[1])[1] != pair[0]) continue;
    const Observation *first = observed(pair[0]), *second = observed(pair[1]);
    if (second == nullptr || first->centric || !first->usable() || !second->usable()) continue;
    const double sum = gemmi::sq(double{first->f}) + gemmi::sq(double{second->f});
    const double noise =
        2 * std::hypot(double{first->f} * first->sigma_f, double{second->f} * second->sigma_f) / sum;
    if (noise < kMostNoise)
      squares.add_point(gemmi::sq(2 * gemmi::sq(double{first->f}) / sum - 1) - noise * noise);
  }
  if (squares.n < kFewestPairs) return {};
  const auto fraction_at = [](double square) { return (1 - std::sqrt(3 * std::max(square, 0.0))) / 2; };
  const double fraction = fraction_at(squares.mean_x);
  const double error = fraction - fraction_at(squares.mean_x + std::sqrt(squares.for_sample() / squares.n));
  return Estimate{fraction, std::hypot(error, kBias)};
}

/// The likelihood takes one reflection at a time, so with a poor model the H-test has much to add, unless NCS
/// makes the two disagree. A model in the smaller domain has a fraction above a half.
double fraction_of_two(const TwinEstimate& twin, const std::optional<Estimate>& of_data) {
  constexpr double kMostOfPerfect = 0.52;
  double fraction = twin.domains[0].fraction;
  if (of_data && twin.coherence == Coherence{}) {
    const double apart = (fraction > 0.5 ? 1 - of_data->value : of_data->value) - fraction;
    const double variance = gemmi::sq(twin.fraction_error) + gemmi::sq(of_data->error);
    if (apart * apart < 16 * variance) fraction += apart * gemmi::sq(twin.fraction_error) / variance;
  }
  return fraction < kMostOfPerfect ? std::min(fraction, 0.5) : fraction;
}

}  // namespace

ModelFit scale_twinned_model(const gemmi::Structure& model, const Dataset& dataset, const TwinFit& twin,
                             ThreadPool& threads, SigmaASource source) {
  const auto& [data, observations, indexing] = dataset;
  ModelFit fit;
  double d_min = resolution_of(dataset);
  const std::vector<MapTerm> listed = list_terms(data, observations, d_min);
  const std::vector<MapTerm> missing = missing_mates(data, listed, twin.domains);
  std::ranges::merge(listed, missing, std::back_inserter(fit.terms), {}, &MapTerm::hkl, &MapTerm::hkl);
  for (const MapTerm& term : missing) d_min = std::min(d_min, data.cell.calculate_d(term.hkl));
  const TermTable table(model, data, observations, fit.terms, d_min * (1 - 1e-6), threads);
  fit_scales(data, table.amplitudes, table.shells, table.f_atoms, table.f_mask, fit, threads);
  weigh_terms(table.shells, data, observations, table.amplitudes, source, fit.terms, threads);

  ModelFit twinned{.terms = fit.terms};
  const TwinEvidence evidence(dataset, twinned.terms, kMostTermsForFractions);
  TwinMixing mixing(data, twinned.terms, twin.domains);
  fit_twinned_scales(data, table, mixing, twinned, threads);
  const TwinEstimate estimate = best_account(evidence, twin.domains, true, threads);
  std::vector<TwinDomain> domains = estimate.domains;
  if (domains.size() == 1)
    domains[0].fraction = fraction_of_two(estimate, fraction_by_h_test(evidence, mixing));
  std::ranges::stable_sort(domains, std::greater(), &TwinDomain::fraction);
  mixing = TwinMixing(data, twinned.terms, domains);
  fit_twinned_scales(data, table, mixing, twinned, threads);
  const std::vector<TwinShell> shells =
      fit_twin({dataset, twinned.terms, INFINITY}, {domains, estimate.coherence}, source, threads).shells;
  const std::vector<double> sigma_a =
      weigh_twinned_terms(dataset, table, mixing, shells, twinned.terms, threads);

  ModelFit mixed{.terms = twinned.terms};
  for (std::size_t i = 0; i < fit.terms.size(); ++i) {
    if (fit.terms[i].reflection >= 0) mixed.terms[i].f_model = mixing.amplitude(i, twinned.terms);
    fit.terms[i].figure_of_merit = twinned.terms[i].figure_of_merit;
    fit.terms[i].weighted = twinned.terms[i].weighted;
    fit.terms[i].difference = twinned.terms[i].difference;
  }
  add_statistics(table, sigma_a, data, mixed, threads);
  add_statistics(table, sigma_a, data, fit, threads);
  fit.twin = {std::move(domains), twin.llg, mixed.r_work, mixed.r_free};
  std::erase_if(fit.terms, [&](const MapTerm& term) {
    return std::ranges::binary_search(missing, term.hkl, {}, &MapTerm::hkl);
  });
  return fit;
}

}  // namespace sixfold
