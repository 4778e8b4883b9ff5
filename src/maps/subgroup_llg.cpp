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

/// Takes the indices of `low` to those of `high`, as a row vector.
gemmi::Mat33 basis_change(const Dataset& low, const Dataset& high) {
  return gemmi::rot_as_mat33(low.indexing.op).inverse().multiply(gemmi::rot_as_mat33(high.indexing.op));
}

/// Each domain of `high`, its own included, is shared equally among the domains of `low` that it merges.
std::vector<TwinDomain> domains_in_subgroup(const Dataset& high, std::vector<TwinDomain> of_high,
                                            const Dataset& low) {
  const std::vector<gemmi::Op> rotations = high.data.space_group->operations().sym_ops;
  const std::size_t index = rotations.size() / low.data.space_group->operations().sym_ops.size();
  double own = 1;
  for (const TwinDomain& domain : of_high) own -= domain.fraction;
  of_high.push_back({gemmi::Op::identity(), own});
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

}  // namespace

std::vector<double> intensity_log_likelihoods(const Dataset& dataset, const ModelFit& fit,
                                              const std::vector<TwinDomain>& domains, ThreadPool& threads) {
  std::vector<double> values =
      cross_validate_twin({dataset, fit.terms}, {domains, TwinKind::Given}, threads).llg;
  threads.for_ranges(values.size(), kTermsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      values[i] += wilson_log_likelihood(dataset.data.reflections[i].mean, dataset.data.quantity,
                                         dataset.observations.values[i]);
    }
  });
  return values;
}

LlgDifference llg_of_subgroup(const Dataset& high, const ModelFit& high_fit, const Dataset& low,
                              const ModelFit& low_fit, ThreadPool& threads) {
  std::vector<TwinDomain> of_high = find_twin(high, high_fit, threads).value_or(TwinFit()).domains;
  if (domains_in_subgroup(high, of_high, low).size() >= kernels::kMostDomains) of_high.clear();
  const std::vector<double> in_low =
      intensity_log_likelihoods(low, low_fit, domains_in_subgroup(high, of_high, low), threads);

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
  return TwinEvidence(high, high_fit.terms)
      .difference(low_by_high, intensity_log_likelihoods(high, high_fit, of_high, threads));
}

}  // namespace sixfold
