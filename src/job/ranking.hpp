// A quick search for one copy, by which models are ranked.
#pragma once

#include "model_choices.hpp"
#include "sixfold/job/job.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"
#include "sixfold/mr/search/search.hpp"

namespace sixfold {

/// The data as every model meets them.
struct RankingSetup {
  const JobSettings& settings;
  const JobContext& job;
  double d_min;
  const Crystal& crystal;
  const Body* fixed_body = nullptr;
  std::optional<Pose> fixed;
};

/// Fills in the choice's row, and returns whether it stands out from chance. Throws InputError if it cannot
/// be scored. Several threads may call it at once.
bool score_choice(const RankingSetup& setup, ModelChoice& choice);

}  // namespace sixfold
