// Twinning, judged with a model: its laws and fractions, and a twin's R factors and map coefficients.
#pragma once

#include "sixfold/crystal/dataset.hpp"
#include "sixfold/maps/model_fit.hpp"

namespace sixfold {

/// By how much one account of the intensities beats another in cross-validated log-likelihood.
struct LlgDifference {
  double llg = 0;
  double error = 0;  ///< Its standard error, from the scatter among reflections.
};

/// The domains that cross-validation supports, if any, without R factors. `fit` is `scale_model`'s.
std::optional<TwinFit> find_twin(const Dataset& dataset, const ModelFit& fit, ThreadPool& threads);

/// As `scale_model`, for a twin with the laws of `twin`. Its fractions are fitted again.
ModelFit scale_twinned_model(const gemmi::Structure& model, const Dataset& dataset, const TwinFit& twin,
                             ThreadPool& threads, SigmaASource source = SigmaASource::WorkSet);

/// For each reflection, the logarithm of the density of its measured intensity, on the data's scale, given
/// the model as a twin of just these domains, or of none. σA is fitted to other folds, and never to the free
/// set. NaN for a reflection that is not usable, or lacks a twin mate.
std::vector<double> intensity_log_likelihoods(const Dataset& dataset, const ModelFit& fit,
                                              const std::vector<TwinDomain>& domains, ThreadPool& threads);

/// `low` holds the data of `high`, expanded to a subgroup of index up to 8, and the indexings of both start
/// from the same indices. Compares its model, as a twin that only mimics the point group of `high`, with the
/// model of `high`. Each measurement counts once. If `high` is itself a twin, both have its domains as well.
LlgDifference llg_of_subgroup(const Dataset& high, const ModelFit& high_fit, const Dataset& low,
                              const ModelFit& low_fit, ThreadPool& threads);

}  // namespace sixfold
