// The ways in which each component could be modelled: its files, pruned to the sequences, and their ensemble.
#pragma once

#include <algorithm>

#include "sixfold/job/inputs.hpp"
#include "sixfold/job/result.hpp"
#include "sixfold/model/search_model.hpp"
#include "sixfold/mr/rigid_body/contents.hpp"

namespace sixfold {

struct ModelChoice : PreparedModel {
  ExpectedError weighting;
  Component component;  ///< Its body has no number yet.
  SearchedModel row;
};

/// For one component, the likeliest first. Those that the cell cannot hold come last, with an obstacle.
using ModelChoices = std::vector<ModelChoice>;

inline std::size_t count_usable(const ModelChoices& choices) {
  return std::ranges::count_if(choices,
                               [](const ModelChoice& choice) { return choice.row.obstacle.empty(); });
}

struct PreparedComponents {
  std::vector<ModelChoices> components;
  Remarks remarks;                ///< The inputs', with what was done to each model.
  std::vector<std::string> said;  ///< Of that, what came of the sequences, alternatives and PAEs.
};

/// Throws InputError.
PreparedComponents prepare_components(std::span<const InputModel> models, std::span<const Sequence> sequences,
                                      Remarks remarks, double asu_volume);

/// If the first is an ensemble, makes its best-ranked member the one that is written and refined.
void lead_with_best_member(ModelChoices& ranked);

double expected_rms(const Body& body, const ModelSettings& settings, double identity = 1);

}  // namespace sixfold
