// The likelihood of a data set as a twin, and the fractions and σA that maximise it.
#pragma once

#include <span>

#include "sixfold/crystal/dataset.hpp"
#include "sixfold/maps/kernels/twin_likelihood.hpp"
#include "sixfold/maps/twins.hpp"

namespace sixfold {

/// A model's terms against the data, which must both outlive it.
struct TwinEvidence {
  static constexpr int kLots = 250;

  /// To save time, about `most` terms at the most are weighed.
  TwinEvidence(const Dataset& data, std::span<const MapTerm> model, double most);
  /// Of the differences between two sets of values by reflection, where neither is NaN.
  LlgDifference difference(const std::vector<double>& first, const std::vector<double>& second) const;

  const Dataset& dataset;
  std::span<const MapTerm> terms;
  std::vector<std::uint8_t>
      lots;       ///< Of each reflection: drawn at random, and shared with its lattice mates.
  int lots_used;  ///< The others are left out.
};

/// NCS near the twin axis makes the domains' errors alike, and so the sum of their intensities is spread as
/// widely as if there were fewer. The coherence is the share of the other domains that joins the model's own.
/// At 1 the crystal is no twin, and the model's twin mate is only a second opinion on the same reflection.
using Coherence = std::array<double, 2>;  ///< At the two ends of 1/d².

struct TwinHypothesis {
  /// One whose law is the identity is a phantom: it has the model's own intensities, with errors of its own.
  std::vector<TwinDomain> domains;
  Coherence coherence{};
  bool fits_fractions = false;  ///< Otherwise they stay as given, as with the next.
  bool fits_coherence = false;
};

/// A domain's amplitude is Gaussian about √`model_factor`·F_model, with the share 1 − σA² of Wilson's
/// variance.
struct TwinShell {
  double s2 = 0;  ///< The mean.
  double sigma_a = 0;
  double model_factor = 0;
};

struct TwinEstimate {
  std::vector<TwinDomain> domains;
  Coherence coherence{};
  double fraction_error = 0;      ///< The standard error of the first domain's, if it was fitted.
  std::vector<TwinShell> shells;  ///< Those that have reflections.
  std::vector<double> llg;        ///< Of each reflection, by the fit to the other folds; or NaN.
};

/// Fits the working set, or the free set if `source` says so and it is large enough. Leaves `llg` empty.
TwinEstimate fit_twin(const TwinEvidence& evidence, const TwinHypothesis& hypothesis, SigmaASource source,
                      ThreadPool& threads);
TwinEstimate cross_validate_twin(const TwinEvidence& evidence, const TwinHypothesis& hypothesis,
                                 ThreadPool& threads);

/// Cross-validated, and with coherence only if that is supported.
TwinEstimate best_account(const TwinEvidence& evidence, const std::vector<TwinDomain>& domains,
                          bool fits_fractions, ThreadPool& threads);

}  // namespace sixfold
