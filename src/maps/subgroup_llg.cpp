// A point group against a twin that mimics it, by the likelihood of the same measured intensities.
#include <algorithm>

#include "fourier.hpp"
#include "sixfold/crystal/french_wilson.hpp"
#include "sixfold/crystal/symmetry.hpp"
#include "twin_target.hpp"

namespace sixfold {
namespace {

/// An LLG is over Wilson's distribution, which differs between two groups wherever ε or centricity does.
double wilson_log_likelihood(const Measurement& measured, Quantity quantity, const Observation& value) {
  double intensity = measured.value;
  double sigma = measured.sigma;
  if (quantity == Quantity::Amplitude) {
    intensity = gemmi::sq(double{value.f});
    sigma *= 2 * value.f + sigma;
  }
  const double expected = gemmi::sq(double{value.wilson_f});
  return wilson_log_density(intensity / expected, sigma / expected, value.centric) - std::log(expected);
}

/// For each reflection, the logarithm of the density of its measured intensity, on the data's scale, given
/// the model as a twin of just these domains, or of none. σA is fitted to other folds, and never to the free
/// set. NaN for a reflection that is not usable, or lacks a twin mate.
std::vector<double> intensity_log_likelihoods(const Dataset& dataset, const ModelFit& fit,
                                              const std::vector<TwinDomain>& domains, ThreadPool& threads) {
  std::vector<double> values = best_account({dataset, fit.terms, INFINITY}, domains, false, threads).llg;
  threads.for_ranges(values.size(), kTermsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      values[i] += wilson_log_likelihood(dataset.data.reflections[i].mean, dataset.data.quantity,
                                         dataset.observations.values[i]);
    }
  });
  return values;
}

/// Takes the indices of `low` to those of `high`, as a row vector.
gemmi::Mat33 basis_change(const Dataset& low, const Dataset& high) {
  return gemmi::rot_as_mat33(low.indexing.op).inverse().multiply(gemmi::rot_as_mat33(high.indexing.op));
}

/// Each domain of `high`, its own included, is shared equally among the domains of `low` that it merges.
std::vector<TwinDomain> domains_in_subgroup(const Dataset& high, std::vector<TwinDomain> of_high,
                                            const Dataset& low) {
  const std::vector<gemmi::Op> rotations = high.data.space_group->operations().sym_ops;
  const std::size_t index = rotations.size() / low.data.space_group->operations().sym_ops.size();
  of_high.push_back({gemmi::Op::identity(), own_fraction(of_high)});
  const gemmi::Mat33 change = basis_change(low, high);
  std::vector<TwinDomain> domains;
  for (const gemmi::Op& law : twin_laws(low.data.cell, *low.data.space_group)) {
    const gemmi::Mat33 turn = change.inverse().multiply(gemmi::rot_as_mat33(law)).multiply(change);
    for (const TwinDomain& domain : of_high) {
      const auto gives_law = [&](const gemmi::Op& rotation) {
        return gemmi::rot_as_mat33(domain.law).multiply(gemmi::rot_as_mat33(rotation)).approx(turn, 1e-3);
      };
      if (std::ranges::any_of(rotations, gives_law)) domains.push_back({law, domain.fraction / index});
    }
  }
  if (domains.size() + 1 != index * of_high.size())
    throw std::logic_error("the subgroup's indexing does not lead back to the group's");
  return domains;
}

/// Errors that σ(I) omits narrow the spread of real intensities as a little twinning would. So the group may
/// have as many domains as the subgroup, of phantoms, for as much as such errors can add.
LlgDifference lead_over_group(const std::vector<double>& of_subgroup, const Dataset& high,
                              const ModelFit& fit, std::vector<TwinDomain> domains,
                              std::size_t subgroup_domains, ThreadPool& threads) {
  constexpr double kMostOfErrors = 0.04;  // For each reflection.
  // Copies that are free to differ make up for some of a poor model's errors, in any crystal.
  constexpr double kMostOfFreedom = 0.01;
  const TwinEvidence evidence(high, fit.terms, INFINITY);
  const std::vector<double> plain = intensity_log_likelihoods(high, fit, domains, threads);
  const std::size_t phantoms = subgroup_domains - domains.size();
  domains.insert(domains.end(), phantoms, {gemmi::Op::identity(), own_fraction(domains) / (phantoms + 1)});
  const std::vector<double> narrowed = intensity_log_likelihoods(high, fit, domains, threads);
  const double of_phantom = evidence.difference(narrowed, plain).llg;
  LlgDifference lead = evidence.difference(of_subgroup, of_phantom > 0 ? narrowed : plain);
  lead.llg += std::max(of_phantom - kMostOfErrors * plain.size(), 0.0) - kMostOfFreedom * plain.size();
  return lead;
}

}  // namespace

LlgDifference llg_of_subgroup(const Dataset& high, const ModelFit& high_fit, const Dataset& low,
                              const ModelFit& low_fit, ThreadPool& threads) {
  const TwinFit of_high = find_twin(high, high_fit, threads).value_or(TwinFit());
  const std::vector<TwinDomain> of_low = domains_in_subgroup(high, of_high.domains, low);
  if (of_low.size() >= kernels::kMostDomains) return {};
  const std::vector<double> in_low = intensity_log_likelihoods(low, low_fit, of_low, threads);

  const gemmi::Mat33 change = basis_change(low, high);
  const TwinMates mates(high.data, high_fit.terms);
  std::vector<double> low_by_high(high.data.reflections.size(), NAN);
  for (std::size_t i = 0; i < in_low.size(); ++i) {
    const gemmi::Vec3 moved = change.left_multiply(gemmi::Vec3(low.data.reflections[i].hkl));
    const int term = mates.term({gemmi::iround(moved.x), gemmi::iround(moved.y), gemmi::iround(moved.z)},
                                gemmi::Op::identity());
    if (term >= 0 && high_fit.terms[term].reflection >= 0 && std::isfinite(in_low[i]))
      low_by_high[high_fit.terms[term].reflection] = in_low[i];
  }
  LlgDifference lead = lead_over_group(low_by_high, high, high_fit, of_high.domains, of_low.size(), threads);
  lead.llg -= kShareOfFurtherDomains * of_high.llg;
  return lead;
}

}  // namespace sixfold
