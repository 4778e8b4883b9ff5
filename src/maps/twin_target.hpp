// The likelihood of a data set as a twin, and the fractions and σA that maximise it.
#pragma once

#include <span>

#include "sixfold/crystal/dataset.hpp"
#include "sixfold/maps/kernels/twin_likelihood.hpp"
#include "sixfold/maps/twins.hpp"

namespace sixfold {

/// Finds the twin mates of a reflection among sorted terms.
class TwinMates {
 public:
  TwinMates(const ReflectionData& data, std::span<const MapTerm> terms)
      : asu_(data.space_group), operations_(data.space_group->operations()), terms_(terms) {}

  gemmi::Miller index(const gemmi::Miller& hkl, const gemmi::Op& law) const {
    return asu_.to_asu(law.apply_to_hkl(hkl), operations_).first;
  }
  /// −1 if it is not among them.
  int term(const gemmi::Miller& hkl, const gemmi::Op& law) const;

 private:
  gemmi::ReciprocalAsu asu_;
  gemmi::GroupOps operations_;
  std::span<const MapTerm> terms_;
};

/// A model's terms against the data, which must both outlive it.
struct TwinEvidence {
  static constexpr int kLots = 250;

  TwinEvidence(const Dataset& data, std::span<const MapTerm> model);
  /// Of the differences between two sets of values by reflection, where neither is NaN.
  LlgDifference difference(const std::vector<double>& first, const std::vector<double>& second) const;

  const Dataset& dataset;
  std::span<const MapTerm> terms;
  std::vector<std::uint8_t>
      lots;               ///< Of each reflection: drawn at random, and shared with its lattice mates.
  int lots_used = kLots;  ///< The others are left out, to save time.
};

enum class TwinKind {
  Given,   ///< The fractions stay as they are.
  Fitted,  ///< They are only a start.
  /// As Fitted, but the model's intensities are mixed for a single domain. This suits an untwinned crystal
  /// with NCS near the twin axis, where the model's twin mate is a second opinion on the same reflection.
  PseudoSymmetric
};

struct TwinHypothesis {
  std::vector<TwinDomain> domains;
  TwinKind kind = TwinKind::Fitted;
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
  std::vector<TwinShell> shells;  ///< Those that have reflections.
  std::vector<double> llg;        ///< Of each reflection, by the fit to the other folds; or NaN.
};

/// Fits the working set, or the free set if `source` says so and it is large enough. Leaves `llg` empty.
TwinEstimate fit_twin(const TwinEvidence& evidence, const TwinHypothesis& hypothesis, SigmaASource source,
                      ThreadPool& threads);
TwinEstimate cross_validate_twin(const TwinEvidence& evidence, const TwinHypothesis& hypothesis,
                                 ThreadPool& threads);

}  // namespace sixfold
