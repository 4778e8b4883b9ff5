// Twinning, judged with a model: its laws and fractions, and a twin's R factors and map coefficients.
#pragma once

#include <span>

#include "sixfold/crystal/dataset.hpp"
#include "sixfold/maps/model_fit.hpp"

namespace sixfold {

/// Twin mates differ by this share of their intensity for reasons that σ(I) omits, such as an error in the
/// fraction. It bounds what detwinning can amplify.
inline constexpr double kErrorBetweenTwinMates = 0.04;

/// Of the model's own domain.
inline double own_fraction(std::span<const TwinDomain> domains) {
  double own = 1;
  for (const TwinDomain& domain : domains) own -= domain.fraction;
  return own;
}

/// The sum of the squared fractions: the variance of a twin's intensities over a single crystal's.
inline double independent_share(std::span<const TwinDomain> domains) {
  double sum = gemmi::sq(own_fraction(domains));
  for (const TwinDomain& domain : domains) sum += gemmi::sq(domain.fraction);
  return sum;
}

/// Finds the twin mates of a reflection.
class TwinMates {
 public:
  explicit TwinMates(const ReflectionData& data, std::span<const MapTerm> terms = {})
      : asu_(data.space_group), operations_(data.space_group->operations()), terms_(terms) {}

  gemmi::Miller index(const gemmi::Miller& hkl, const gemmi::Op& law) const {
    return asu_.to_asu(law.apply_to_hkl(hkl), operations_).first;
  }
  /// Its place among the sorted terms, or −1.
  int term(const gemmi::Miller& hkl, const gemmi::Op& law) const;

 private:
  gemmi::ReciprocalAsu asu_;
  gemmi::GroupOps operations_;
  std::span<const MapTerm> terms_;
};

/// By how much one account of the intensities beats another in cross-validated log-likelihood.
struct LlgDifference {
  double llg = 0;
  double error = 0;  ///< Its standard error, from the scatter among reflections.
};

/// Errors narrow a twin's intensities further, as more domains would. So these must add this share of the LLG
/// that the first ones brought.
inline constexpr double kShareOfFurtherDomains = 0.15;

/// The domains that cross-validation supports, if any, without R factors. `fit` is `scale_model`'s.
std::optional<TwinFit> find_twin(const Dataset& dataset, const ModelFit& fit, ThreadPool& threads);

/// As `scale_model`, for a twin with the laws of `twin`. Its fractions are fitted again.
ModelFit scale_twinned_model(const gemmi::Structure& model, const Dataset& dataset, const TwinFit& twin,
                             ThreadPool& threads, SigmaASource source = SigmaASource::WorkSet);

/// `low` holds the data of `high`, expanded to a subgroup of index up to 8, and the indexings of both start
/// from the same indices. Compares its model, as a twin that only mimics the point group of `high`, with the
/// model of `high`. Each measurement counts once, and a spread of intensities as little narrowed as errors
/// make it counts for nothing. If `high` is itself a twin, both have its domains as well; with too many in
/// all, there is no lead.
LlgDifference llg_of_subgroup(const Dataset& high, const ModelFit& high_fit, const Dataset& low,
                              const ModelFit& low_fit, ThreadPool& threads);

}  // namespace sixfold
